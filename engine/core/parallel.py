"""Runs single-threaded calls side by side, on joblib's threads.

The calls go straight to joblib's threading backend. `joblib.Parallel` would break three promises of `in_parallel`: it
starts a task whenever one ends, however many results lie untaken; it raises while other workers still run; and it
looks for results only every 10 ms, which is longer than most of our calls take.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from joblib.parallel import ThreadingBackend

from engine.core.giving_way import give_way
from engine.core.progress import SILENT, Cancelled, Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Job = Callable[[Progress], object]

MAX_THREADS = 8  # each holds a few tiles, and field laptops have 8 GB


def thread_count() -> int:
    """Return how many calls run at once: one for each core, unless VERSANT_THREADS says otherwise."""
    return int(os.environ.get("VERSANT_THREADS") or min(os.cpu_count() or 1, MAX_THREADS))


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], progress: Progress = SILENT, ahead: int = 3
) -> Iterator[Result]:
    """Yield `work(item)` in the items' order. At most `ahead` results a thread wait in memory.

    An exception from `work` is raised in its item's turn. By the time that the caller sees it, or one from `progress`,
    no work is running, so the files that it used can be closed. `work` may itself call `in_parallel`.
    """
    items = list(items)
    backend = _JoinedThreads()
    threads = backend.effective_n_jobs(min(thread_count(), len(items)) or 1)
    if threads > 1:
        backend.configure(n_jobs=threads)
        results = _on_threads(backend, work, items, max_waiting=ahead * threads)
    else:
        results = (work(item) for item in items)
    progress(0)
    with closing(results):
        for done, result in enumerate(results, start=1):
            progress(done / len(items))
            yield result


class _JoinedThreads(ThreadingBackend):
    """joblib's threads, which by themselves would run on after `terminate`."""

    def terminate(self) -> None:
        """Wait for the calls that are running, and end the threads."""
        if self._pool is not None and not sys.is_finalizing():  # at exit they are stopped, and would never answer
            self._pool.close()
            self._pool.join()
        super().terminate()


def _on_threads(
    backend: _JoinedThreads, work: Callable[[Item], Result], items: Sequence[Item], max_waiting: int
) -> Generator[Result, None, None]:
    """Yield the results in order, and submit one more item for each result that is taken."""
    unsubmitted = iter(items)
    futures: deque[Future[Result]] = deque()

    def submit(count: int) -> None:
        for item in islice(unsubmitted, count):
            future: Future[Result] = Future()
            futures.append(future)
            backend.submit(partial(_fulfil, future, work, item))

    try:
        submit(max_waiting)
        while futures:
            result = futures.popleft().result()
            submit(1)
            yield result
    finally:
        for future in futures:
            future.cancel()
        backend.terminate()


def _fulfil(future: Future[Result], work: Callable[[Item], Result], item: Item) -> None:
    """Put the outcome of `work(item)` in `future`, unless that was cancelled before its turn came."""
    if not future.set_running_or_notify_cancel():
        return
    give_way()
    try:
        future.set_result(work(item))
    except BaseException as error:  # `Cancelled` too
        future.set_exception(error)


def side_by_side(jobs: Sequence[Job], progress: Progress) -> None:
    """Run a few long jobs at once, the first on this thread. Each is given `progress`.

    An error in one, or an interrupt, stops the others at their next report, and is raised once all have ended.
    """
    if thread_count() == 1:
        for job in jobs:
            job(progress)
        return
    errors: list[BaseException] = []

    def report(fraction: float, text: str) -> None:
        if errors:
            raise Cancelled
        progress.report(fraction, text)

    def attempt(job: Job) -> None:
        try:
            job(replace(progress, report=report))
        except BaseException as error:
            errors.append(error)

    with ThreadPoolExecutor(len(jobs)) as pool:
        others = [pool.submit(attempt, job) for job in jobs[1:]]
        attempt(jobs[0])
        attempt(lambda _progress: wait(others))  # an interrupt may come while it waits
    if errors:
        raise errors[0]
