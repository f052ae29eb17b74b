"""The one way in which the window runs anything slow.

A job's thread never touches Qt: it fills a queue that a timer empties. Cancelling detaches the job at once, and
whatever it still produces is discarded.
"""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, Literal, TypeVar

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal

from engine.core.errors import InputError
from engine.core.giving_way import PULSE_MS, give_way, pulse, start_pulses, stop_pulses
from engine.core.progress import Cancelled, Progress

Result = TypeVar("Result")
Work = Callable[[Progress], Result]
_MessageKind = Literal["news", "done", "failed", "bug"]
_USUAL_POLL_MS = 15
_SLOW_NICENESS = 10  # so that the window and its maps come first
_THREAD_NAME = "versant job"


def is_any_job_running() -> bool:
    """Tells whether the thread of any job is at work, be that job cancelled or not."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


@cache
def _pulse_timer() -> QTimer:
    """One serves all jobs, since two would fire in a row after a long event, and make the window seem on time."""
    timer = QTimer(QCoreApplication.instance(), timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(_pulse_while_jobs_run)
    return timer


def _keep_pulsing() -> None:
    if not _pulse_timer().isActive():
        start_pulses()
        _pulse_timer().start(0)  # so the work begins as soon as the event that asked for it is over


def _pulse_while_jobs_run() -> None:
    if is_any_job_running():
        pulse()
        _pulse_timer().setInterval(PULSE_MS)
    else:
        stop_pulses()
        _pulse_timer().stop()


class Job(QObject):
    """Starts `work` on a thread of its own, and reports on it by signals on the main thread."""

    done = Signal(object)
    failed = Signal(object)  # an InputError
    broke = Signal(object)  # any other exception, which then goes to the application's hook
    news = Signal(object)
    ended = Signal()  # after any of the above, or a cancel
    moved = Signal()  # at each poll, for those who show the progress

    def __init__(self, parent: QObject, work: Work[object], poll_ms: int = _USUAL_POLL_MS) -> None:
        """Work that is polled more often than usual is awaited on screen, and keeps the window's own priority."""
        super().__init__(parent)
        state = _ThreadState()
        self._state = state
        self.started_at = time.monotonic()
        self._timer = QTimer(self, interval=poll_ms)
        self._timer.timeout.connect(self._deliver)
        self._timer.start()
        _keep_pulsing()
        self.destroyed.connect(lambda: state.cancelled.set())
        is_slow = poll_ms >= _USUAL_POLL_MS
        threading.Thread(target=state.run, args=[work, is_slow], daemon=True, name=_THREAD_NAME).start()

    @property
    def fraction(self) -> float:
        return self._state.fraction

    @property
    def text(self) -> str:
        return self._state.text

    @property
    def seconds_left(self) -> float | None:
        """Estimates the time left from the pace so far, or returns None while it is too early to tell."""
        elapsed_s = time.monotonic() - self.started_at
        if self.fraction > 0.03 and elapsed_s > 2:
            return elapsed_s * (1 - self.fraction) / self.fraction
        return None

    def cancel(self) -> None:
        """Ends the job at once. Its thread stops at its next report of progress."""
        self._state.cancelled.set()
        self._end()

    def _end(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self.ended.emit()
            self.deleteLater()

    def _deliver(self) -> None:
        self.moved.emit()
        outbox = self._state.outbox
        for _message in range(outbox.qsize()):
            if not self._timer.isActive() or outbox.empty():  # a handler may cancel, or open a dialog
                return
            kind, value = outbox.get()
            if kind == "news":
                self.news.emit(value)
            elif kind == "done":
                self.done.emit(value)
                self._end()
            elif kind == "failed":
                self.failed.emit(value)
                self._end()
            else:
                self.broke.emit(value)
                self._end()
                raise value


class _ThreadState:
    """The part of a job that its thread may touch."""

    def __init__(self) -> None:
        self.fraction = 0.0
        self.text = ""
        self.cancelled = threading.Event()
        self.outbox: queue.SimpleQueue[tuple[_MessageKind, Any]] = queue.SimpleQueue()

    def run(self, work: Work[object], is_slow: bool) -> None:
        """Does the work, and puts its result or its error in the outbox."""
        with suppress(Cancelled):
            give_way()
            if is_slow and sys.platform == "linux":  # where this holds for one thread, and those that it starts
                with suppress(OSError):
                    os.nice(_SLOW_NICENESS)
            try:
                result = work(Progress(self._report, self._publish))
                self.outbox.put(("done", result))
            except InputError as problem:
                self.outbox.put(("failed", problem))
            except Exception as error:
                self.outbox.put(("bug", error))

    def _publish(self, news: object) -> None:
        self.outbox.put(("news", news))

    def _report(self, fraction: float, text: str) -> None:
        give_way()
        if self.cancelled.is_set():
            raise Cancelled
        self.fraction = max(self.fraction, fraction)
        if text:
            self.text = text


class LatestJob(QObject):
    """Runs one piece of work at a time, and of those that queue up only the last. For drawing."""

    done = Signal(object)
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._queued: Work[object] | None = None
        self._is_result_wanted = False
        self._job: Job | None = None
        self.is_busy = False

    def ask(self, work: Work[object], is_running_of_use: bool = False) -> None:
        """Runs `work` as soon as it can, in place of all that was asked before.

        With `is_running_of_use`, the work that is running still gives its result meanwhile.
        """
        self._queued = work
        if not is_running_of_use:
            self._is_result_wanted = False
        if not self.is_busy:
            self._start_next()

    def forget(self) -> None:
        """Drops the queued work, and the result of the work that is running."""
        self._queued = None
        self._is_result_wanted = False

    def cancel(self) -> None:
        """Forgets all work, and stops that which is running. For work that takes seconds."""
        self.forget()
        if self._job:
            self._job.cancel()

    def _start_next(self) -> None:
        work = self._queued
        self._queued = None
        self.is_busy = work is not None
        self._is_result_wanted = work is not None
        self._job = Job(self, work, poll_ms=3) if work else None
        if self._job:
            self._job.done.connect(self._pass_on_result)
            self._job.failed.connect(self._pass_on_problem)
            self._job.ended.connect(self._start_next)

    def _pass_on_result(self, result: object) -> None:
        if self._is_result_wanted:
            self.done.emit(result)

    def _pass_on_problem(self, problem: InputError) -> None:
        if self._is_result_wanted:
            self.failed.emit(problem)
