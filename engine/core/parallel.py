"""Runs single-threaded calls side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from engine.core.progress import SILENT, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8  # each holds a few tiles, and field laptops have 8 GB


def thread_count() -> int:
    return int(os.environ.get("VERSANT_THREADS") or min(os.cpu_count() or 1, MAX_THREADS))


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], progress: Progress = SILENT, ahead: int = 3
) -> Iterator[Result]:
    """Yield `work(item)` in the items' order. At most `ahead` results a thread wait in memory."""
    items = list(items)
    waiting, threads = iter(items), thread_count()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="versant")
    try:
        progress(0)
        running: deque[Future[Result]] = deque(pool.submit(work, item) for item in islice(waiting, ahead * threads))
        for done in range(1, len(items) + 1):
            result = running.popleft().result()
            running.extend(pool.submit(work, item) for item in islice(waiting, 1))
            progress(done / len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
