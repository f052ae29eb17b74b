"""How a long job reports on itself, and how it is cancelled."""

from collections.abc import Callable
from dataclasses import dataclass, replace


class Cancelled(BaseException):
    """Raised by a progress report once the job is cancelled. `except Exception` cannot swallow it."""


@dataclass(frozen=True)
class Progress:
    """Reports on one part of a job. Call it, from any thread, with the share of that part that is done."""

    report: Callable[[float, str], None] = lambda fraction, text: None
    on_news: Callable[[object], None] = lambda news: None
    start: float = 0.0
    end: float = 1.0
    text: str = ""

    def __call__(self, fraction: float) -> None:
        self.report(self._overall(fraction), self.text)

    def part(self, start: float, end: float, text: str | None = None) -> "Progress":
        """Return the progress of the stretch from `start` to `end` of this one."""
        return replace(self, start=self._overall(start), end=self._overall(end), text=text or self.text)

    def step(self, index: int, count: int, text: str | None = None) -> "Progress":
        """Return the progress of one of `count` equal parts."""
        return self.part(index / count, (index + 1) / count, text)

    def publish(self, news: object) -> None:
        """Hand the window something to show before the job ends, such as a search's history so far."""
        self.on_news(news)

    def _overall(self, fraction: float) -> float:
        return self.start + (self.end - self.start) * min(max(fraction, 0.0), 1.0)


SILENT = Progress()


def shared_progress(progress: Progress, count: int) -> list[Progress]:
    """Return a progress for each of `count` parts that run side by side. The whole reports their mean."""
    shares = [0.0] * count

    def of_part(index: int) -> Progress:
        def report(fraction: float, _text: str) -> None:
            shares[index] = fraction
            progress(sum(shares) / count)

        return Progress(report, progress.on_news)

    return [of_part(index) for index in range(count)]
