"""Lets threads take turns, so that two never make the same thing."""

import threading
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def one_at_a_time(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make threads take turns at a function. `functools.cache` alone lets two make the same thing, and drops one."""
    lock = threading.RLock()

    @wraps(function)
    def in_turn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with lock:
            return function(*args, **kwargs)

    return in_turn


@one_at_a_time
@lru_cache(maxsize=1024)
def lock_for(_subject: Hashable) -> threading.Lock:
    """Return the lock of one file or layer, at which threads take turns while others work on other things."""
    return threading.Lock()
