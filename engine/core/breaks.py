"""Class breaks: the rising upper limits of all classes but the last. A value on a break is in the class below it."""

from typing import Literal

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

BreakMethod = Literal["quantiles", "equal", "natural_breaks"]


def classify(values: Array, breaks: Array) -> Array:
    """The class of each value, counted from 0. NaN falls in class 0, so mask it."""
    classes = np.zeros(values.shape, np.uint8)
    for upper in np.asarray(breaks, np.float64):
        classes += values > upper
    return classes


def find_breaks(values: Array, method: BreakMethod, count: int) -> Array:
    """At most `count - 1` distinct breaks; fewer where the values have too few levels."""
    values = np.asarray(values, np.float64)
    if method == "natural_breaks":
        levels, counts = np.unique(values, return_counts=True)
        return natural_breaks(levels, counts, count)
    shares = np.arange(1, count) / count
    breaks = np.quantile(values, shares) if method == "quantiles" else values.min() + shares * np.ptp(values)
    lower = values[values < values.max()]  # a break on the very top would part nothing, so it moves below
    return np.unique(np.where(breaks < values.max(), breaks, lower.max())) if len(lower) else lower


def natural_breaks(levels: Array, counts: Array, count: int) -> Array:
    """Fisher's breaks of least within-class variance, for rising `levels` that occur `counts` times."""
    levels, counts = levels[counts > 0].astype(np.float64), counts[counts > 0].astype(np.float64)
    centred = levels - np.average(levels, weights=counts)  # keeps the sums of squares accurate
    total, moment = (np.append(0, part.cumsum()) for part in (counts, counts * centred))
    return levels[_best_ends(total, moment, min(count, len(levels))) - 1]


@kernel
def _best_ends(total: Array, moment: Array, count: int) -> Array:
    """Dynamic programming over prefix sums. The best cut only moves right, so each class costs n log n."""
    size = len(total) - 1
    gain = np.zeros(size + 1)
    gain[1:] = moment[1:] ** 2 / total[1:]
    cuts = np.zeros((count, size + 1), np.int64)
    for classes in range(1, count):
        previous, gain = gain, np.zeros(size + 1)
        spans = [(classes + 1, size, classes, size - 1)]
        while spans:
            first, last, first_cut, last_cut = spans.pop()
            if first > last:
                continue
            end = (first + last) // 2
            best, best_cut = -1.0, first_cut
            for cut in range(first_cut, min(last_cut, end - 1) + 1):
                found = previous[cut] + (moment[end] - moment[cut]) ** 2 / (total[end] - total[cut])
                if found > best:
                    best, best_cut = found, cut
            gain[end], cuts[classes, end] = best, best_cut
            spans.append((first, end - 1, first_cut, best_cut))
            spans.append((end + 1, last, best_cut, last_cut))
    ends = np.zeros(count - 1, np.int64)
    end = size
    for classes in range(count - 1, 0, -1):
        end = ends[classes - 1] = cuts[classes, end]
    return ends
