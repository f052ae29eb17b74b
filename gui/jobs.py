"""The one way in which the window runs anything slow.

A job's thread never touches Qt: it fills a queue that a timer empties. Cancelling detaches the job at once, and
whatever it still produces is discarded.
"""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from engine.core.errors import InputError
from engine.core.progress import Cancelled, Progress

Work = Callable[[Progress], Any]


class Job(QObject):
    done = Signal(object)
    failed = Signal(object)  # an InputError; any other exception goes to the application's hook
    news = Signal(object)
    ended = Signal()  # after any of the above, or a cancel
    moved = Signal()

    def __init__(self, parent: QObject, work: Work, poll_ms: int = 15) -> None:
        super().__init__(parent)
        self._state = state = _State()
        self.started_at = time.monotonic()
        self._timer = QTimer(self, interval=poll_ms)
        self._timer.timeout.connect(self._deliver)
        self._timer.start()
        self.destroyed.connect(lambda: state.cancelled.set())
        threading.Thread(target=state.run, args=[work], daemon=True, name="versant job").start()

    @property
    def fraction(self) -> float:
        return self._state.fraction

    @property
    def text(self) -> str:
        return self._state.text

    @property
    def seconds_left(self) -> float | None:
        elapsed = time.monotonic() - self.started_at
        return elapsed * (1 - self.fraction) / self.fraction if self.fraction > 0.03 and elapsed > 2 else None

    def cancel(self) -> None:
        self._state.cancelled.set()
        self._end()

    def _end(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
            self.ended.emit()
            self.deleteLater()

    def _deliver(self) -> None:
        self.moved.emit()
        for _message in range(self._state.outbox.qsize()):
            if not self._timer.isActive() or self._state.outbox.empty():  # a handler may cancel, or open a dialog
                return
            kind, value = self._state.outbox.get()
            if kind == "bug":
                self._end()
                raise value
            getattr(self, kind).emit(value)
            if kind != "news":
                self._end()


class _State:
    """The part of a job that its thread may touch."""

    def __init__(self) -> None:
        self.fraction, self.text = 0.0, ""
        self.cancelled, self.outbox = threading.Event(), queue.SimpleQueue[tuple[str, Any]]()

    def run(self, work: Work) -> None:
        with suppress(Cancelled):
            try:
                self.outbox.put(("done", work(Progress(self._report, lambda news: self.outbox.put(("news", news))))))
            except Exception as error:
                self.outbox.put(("failed" if isinstance(error, InputError) else "bug", error))

    def _report(self, fraction: float, text: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.fraction, self.text = max(self.fraction, fraction), text or self.text


class Latest(QObject):
    """Runs one piece of work at a time, and of those that queue up only the last. For drawing."""

    done = Signal(object)
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._next: Work | None = None
        self._wanted = False
        self.is_busy = False

    def ask(self, work: Work) -> None:
        self._next, self._wanted = work, False
        if not self.is_busy:
            self._start_next()

    def forget(self) -> None:
        self._next, self._wanted = None, False

    def _start_next(self) -> None:
        work, self._next = self._next, None
        self.is_busy = self._wanted = work is not None
        if work:
            job = Job(self, work, poll_ms=5)
            job.done.connect(lambda result: self.done.emit(result) if self._wanted else None)
            job.failed.connect(lambda error: self.failed.emit(error) if self._wanted else None)
            job.ended.connect(self._start_next)
