"""The one way in which hot loops are compiled.

Kernels that call each other must share a file, or numba's cache serves stale code.
"""

from collections.abc import Callable
from typing import Any

import numba
import numba.extending

intrinsic: Any = numba.extending.intrinsic  # for the few vector instructions that numba does not find by itself


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba, so that it is cached on disk and releases the GIL.

    Use as `@kernel`, or with more of numba's options as `@kernel(inline="always")`.
    """
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return compiler(function) if function else compiler
