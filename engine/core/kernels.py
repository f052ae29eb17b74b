"""The one way in which hot loops are compiled.

Kernels that call each other must share a file, or numba's cache serves stale code.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numba.extending
from numba.core.caching import CompileResultCacheImpl, FunctionCache

intrinsic: Any = numba.extending.intrinsic  # for the few vector instructions that numba does not find by itself


class _CheckedCode(CompileResultCacheImpl):
    """Stores machine code with a checksum, since damaged code would still unpickle, and then crash or miscalculate."""

    def reduce(self, compiled: Any) -> tuple[int, Any]:
        stored = super().reduce(compiled)
        return _checksum_of_code(stored), stored

    def rebuild(self, target_context: Any, payload: tuple[int, Any]) -> Any:
        checksum, stored = payload
        if _checksum_of_code(stored) != checksum:
            raise ValueError("a cached kernel is damaged")
        return super().rebuild(target_context, stored)


def _checksum_of_code(stored: Any) -> int:
    _name, _kind, (machine_code, bitcode) = stored[0]
    return zlib.crc32(machine_code + bitcode)


class _SelfMendingCache(FunctionCache):
    """numba does not flush its files, so a power cut can tear one. Its own cache would then fail in every run."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # a torn pickle can raise anything
            try:
                self.flush()
            except OSError:
                self.disable()  # saving would read the torn index again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk only costs the next run a compilation
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba, so that it is cached on disk and releases the GIL.

    Use as `@kernel`, or with more of numba's options as `@kernel(inline="always")`.
    """

    def compile_lazily(plain: Callable[..., Any]) -> Any:
        dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(plain)
        dispatcher._cache = _SelfMendingCache(plain)  # as `cache=True` does with numba's own
        return dispatcher

    return compile_lazily(function) if function else compile_lazily
