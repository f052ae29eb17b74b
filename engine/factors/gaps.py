"""Finds values that stand for gaps although the file does not say so."""

import threading

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array, Notice, notice

_ALWAYS = (-9999.0, -99999.0, -999999.0, -32768.0, -32767.0)
# These are gaps only where they stand far apart from all other values.
_IF_APART = (-9998, -8888, -1000, -999, -888, -500, -128, -99, -1, 0, 255, 999, 9999, 32767, 65535, 99999)
_HUGE = 1e30
_LOWEST_LAND_ABOVE_COLLAR_M = 40  # real ground rises from 0 m gradually


class GapFinder:
    """Blanks the sure cases in each window that it is shown, and keeps a tally that tells the doubtful ones."""

    def __init__(self, is_height: bool, also: tuple[float, ...] = ()) -> None:
        self.is_height = is_height
        self._marks = np.array([_HUGE, *_ALWAYS, *also, *_IF_APART], np.float32)
        self._sure = 1 + len(_ALWAYS) + len(also)
        self._seen = np.zeros(len(self._marks), bool)
        self.low, self.high = np.inf, -np.inf  # of the ordinary values
        self._lock = threading.Lock()

    def clean(self, values: Array) -> Array:
        low, high = _blank_and_tally(values.reshape(-1), self._marks, self._sure, self._seen)
        with self._lock:
            self.low, self.high = min(self.low, low), max(self.high, high)
        return values

    def notices(self, name: str) -> tuple[Notice, ...]:
        return tuple(
            notice(
                "{file} holds the value {value}, which is not declared as no-data but cannot be real. It counts as a "
                "gap.",
                file=name,
                value=f"{value:g}",
            )
            for value in self._marks[: self._sure][self._seen[: self._sure]]
        )

    def apart(self) -> tuple[float, ...]:
        """The doubtful values that turned out to be gaps."""
        found = []
        for value in self._marks[self._sure :][self._seen[self._sure :]].tolist():
            distance, spread = max(self.low - value, value - self.high), self.high - self.low
            if self.is_height:
                is_gap = distance > (_LOWEST_LAND_ABOVE_COLLAR_M if value <= 0 else max(spread, 1000))
            else:
                is_gap = (abs(value) > 1 and distance > spread) or (value <= -99 and self.low >= 0)
            if is_gap and spread > 0:
                found.append(value)
        return tuple(found)


def without_gap_marks(numbers: Array, name: str) -> tuple[Array, tuple[Notice, ...]]:
    """For a field or a column."""
    first = GapFinder(is_height=False)
    with np.errstate(over="ignore"):
        first.clean(numbers.astype(np.float32))
        second = GapFinder(False, first.apart())
        return second.clean(numbers.astype(np.float32)), second.notices(name)


@kernel
def _blank_and_tally(values: Array, marks: Array, sure: int, seen: Array) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for index in range(len(values)):
        value = values[index]
        if np.isnan(value) or (low <= value <= high and value > -9999):
            continue
        mark = 0 if abs(value) >= _HUGE else -1
        for candidate in range(len(marks) - 1, 0, -1):
            if value == marks[candidate]:
                mark = candidate
        if mark < 0:
            low, high = min(low, value), max(high, value)
            continue
        seen[mark] = True
        if mark < sure:
            values[index] = np.nan
    return low, high
