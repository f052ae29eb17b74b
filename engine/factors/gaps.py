"""Finds values that stand for gaps although the file does not say so."""

import threading

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array, Notice, notice
from engine.factors.collar import Rim

_ALWAYS = (-9999.0, -99999.0, -999999.0, -32768.0, -32767.0)
# These are gaps only where they stand far apart from all other values.
_IF_APART = (-9998, -8888, -1000, -999, -888, -500, -128, -99, -1, 0, 255, 999, 9999, 32767, 65535, 99999)
_DECIMAL_MARKS = (-9999.9, -999.99, -999.9, -99.99, -99.9, -9.99)  # as weather services write them
_SPREADS_FROM_MINUS_ONE = 3  # -1 is often a real value, so it must stand further apart
_HUGE = 1e30
_LOWEST_LAND_ABOVE_COLLAR_M = 40  # real ground rises from 0 m gradually


class GapFinder:
    """Blanks the sure cases in each window that it is shown, and keeps a tally that tells the doubtful ones."""

    def __init__(self, is_height: bool, more_marks: tuple[float, ...] = (), has_collar: bool = False) -> None:
        """Blank `more_marks` too, and every 0 if the raster `has_collar`."""
        self.is_height = is_height
        self.has_collar = has_collar
        self.rim = Rim()
        self._marks = np.array([_HUGE, *_ALWAYS, *more_marks, *_IF_APART, *_DECIMAL_MARKS], np.float32)
        self._sure_count = 1 + len(_ALWAYS) + len(more_marks)  # the marks before the doubtful ones
        self._seen = np.zeros(len(self._marks), bool)
        # The range of the ordinary values.
        self.low = np.inf
        self.high = -np.inf
        self._lock = threading.Lock()

    def clean(self, values: Array) -> Array:
        """Set the sure marks of gaps to NaN, in place, and return the values."""
        if self.has_collar:
            values[values == 0] = np.nan
        low, high = _blank_and_tally(values.reshape(-1), self._marks, self._sure_count, self._seen)
        if values.ndim == 2:
            self.rim.tally(values)
        with self._lock:
            self.low = min(self.low, low)
            self.high = max(self.high, high)
        return values

    def notices(self, name: str) -> tuple[Notice, ...]:
        """Return a notice for each value that was blanked in the file or column `name`."""
        sure = slice(self._sure_count)
        notices = tuple(
            notice(
                "{file} holds the value {value}, which is not declared as no-data but cannot be real. It counts as a "
                "gap.",
                file=name,
                value=f"{value:g}",
            )
            for value in self._marks[sure][self._seen[sure]]
        )
        if self.has_collar:
            collar = notice(
                "{file} jumps to 0 around its data, so 0 counts as a gap. If those zeros are real, set another "
                "no-data value (nodata).",
                file=name,
            )
            return (*notices, collar)
        return notices

    def marks_that_stand_apart(self) -> tuple[float, ...]:
        """Return the doubtful values that turned out to be gaps."""
        doubtful = slice(self._sure_count, None)
        seen = self._marks[doubtful][self._seen[doubtful]].tolist()
        return tuple(value for value in seen if self._stands_apart(value))

    def _stands_apart(self, value: float) -> bool:
        spread = self.high - self.low
        if spread <= 0:
            return False
        distance = max(self.low - value, value - self.high)
        if self.is_height:
            least_distance_m = _LOWEST_LAND_ABOVE_COLLAR_M if value <= 0 else max(spread, 1000)
            return distance > least_distance_m
        if value == -1:
            return distance > _SPREADS_FROM_MINUS_ONE * spread
        is_far_off = value != 0 and distance > spread
        is_the_only_negative = value <= -99 and self.low >= 0
        return is_far_off or is_the_only_negative


def without_gap_marks(numbers: Array, name: str) -> tuple[Array, tuple[Notice, ...]]:
    """Return a field or a column as float32 with NaN for its marks of gaps, and the notices about them."""
    first_pass = GapFinder(is_height=False)
    with np.errstate(over="ignore"):
        first_pass.clean(numbers.astype(np.float32))
        second_pass = GapFinder(is_height=False, more_marks=first_pass.marks_that_stand_apart())
        cleaned = second_pass.clean(numbers.astype(np.float32))
    return cleaned, second_pass.notices(name)


@kernel
def _blank_and_tally(values: Array, marks: Array, sure_count: int, seen: Array) -> tuple[float, float]:
    """Blank the sure marks, note in `seen` each mark that occurs, and return the range of the other values."""
    low = np.inf
    high = -np.inf
    for index in range(len(values)):
        value = values[index]
        if np.isnan(value) or (low <= value <= high and value > -9999):
            continue
        mark = 0 if abs(value) >= _HUGE else -1
        for candidate in range(len(marks) - 1, 0, -1):
            if value == marks[candidate]:
                mark = candidate
        if mark < 0:
            low = min(low, value)
            high = max(high, value)
            continue
        seen[mark] = True
        if mark < sure_count:
            values[index] = np.nan
    return low, high
