"""Class breaks: the rising upper limits of all classes but the last. A value on a break is in the class below it."""

from typing import Literal

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

BreakMethod = Literal["quantiles", "equal", "natural_breaks"]


def classify(values: Array, breaks: Array) -> Array:
    """Return the class of each value, counted from 0. NaN falls in class 0, so mask it."""
    classes = np.zeros(values.shape, np.uint8)
    for upper in np.asarray(breaks, np.float64):
        classes += values > upper
    return classes


def find_breaks(values: Array, method: BreakMethod, count: int) -> Array:
    """Return at most `count - 1` distinct breaks. There are fewer where the values have too few levels."""
    values = np.asarray(values, np.float64)
    if method == "natural_breaks":
        levels, counts = np.unique(values, return_counts=True)
        return natural_breaks(levels, counts, count)
    shares = np.arange(1, count) / count
    if method == "quantiles":
        return _distinct_below_maximum(np.quantile(values, shares), values)
    equal_intervals = values.min() + shares * np.ptp(values)
    return _distinct_below_maximum(equal_intervals, values)


def _distinct_below_maximum(breaks: Array, values: Array) -> Array:
    """Drop repeated breaks. A break on the very top would part nothing, so it moves to the next value below."""
    maximum = values.max()
    lower_values = values[values < maximum]
    if not len(lower_values):
        return np.empty(0)
    return np.unique(np.where(breaks < maximum, breaks, lower_values.max()))


def natural_breaks(levels: Array, counts: Array, count: int) -> Array:
    """Return Fisher's breaks of least within-class variance, for rising `levels` that occur `counts` times."""
    occurs = counts > 0
    levels = levels[occurs].astype(np.float64)
    counts = counts[occurs].astype(np.float64)
    centred = levels - np.average(levels, weights=counts)  # keeps the sums of squares accurate
    count_sums = np.append(0, counts.cumsum())
    value_sums = np.append(0, (counts * centred).cumsum())
    class_ends = _best_ends(count_sums, value_sums, min(count, len(levels)))
    return levels[class_ends - 1]


@kernel
def _best_ends(count_sums: Array, value_sums: Array, count: int) -> Array:
    """Return the index after the last level of each class but the top one.

    This is dynamic programming over prefix sums. The best cut only moves right, so each class costs n log n.
    `gain[end]` is the largest between-class sum of squares that the first `end` levels can reach.
    """
    size = len(count_sums) - 1
    gain = np.zeros(size + 1)
    gain[1:] = value_sums[1:] ** 2 / count_sums[1:]
    cuts = np.zeros((count, size + 1), np.int64)
    for cut_count in range(1, count):
        previous_gain = gain
        gain = np.zeros(size + 1)
        spans = [(cut_count + 1, size, cut_count, size - 1)]
        while spans:
            first, last, first_cut, last_cut = spans.pop()
            if first > last:
                continue
            end = (first + last) // 2
            best_gain = -1.0
            best_cut = first_cut
            for cut in range(first_cut, min(last_cut, end - 1) + 1):
                last_class_gain = (value_sums[end] - value_sums[cut]) ** 2 / (count_sums[end] - count_sums[cut])
                cut_gain = previous_gain[cut] + last_class_gain
                if cut_gain > best_gain:
                    best_gain = cut_gain
                    best_cut = cut
            gain[end] = best_gain
            cuts[cut_count, end] = best_cut
            spans.append((first, end - 1, first_cut, best_cut))
            spans.append((end + 1, last, best_cut, last_cut))
    ends = np.zeros(count - 1, np.int64)
    end = size
    for cut_count in range(count - 1, 0, -1):
        end = cuts[cut_count, end]
        ends[cut_count - 1] = end
    return ends
