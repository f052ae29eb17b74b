"""An index from 0 to 1 on the grid."""

import threading
from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import model_validator
from rasterio.windows import Window

from engine.core.breaks import natural_breaks
from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Floats, Notice, Record, require

LEVELS = 2**16


class IndexMap(Record):
    """An index from 0 to 1 at each assessed cell."""

    raster: Raster
    histogram: Floats  # of every cell, so that class breaks never need the grid again
    notices: tuple[Notice, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.histogram.shape == (LEVELS,) and (self.histogram >= 0).all(), "bad histogram")
        return self

    @property
    def uppers(self) -> Array:
        """The highest value that falls in each level."""
        return np.arange(1, LEVELS + 1) / LEVELS

    def breaks_under(self, shares: Array) -> Array:
        """Returns the breaks with as nearly as possible these shares of the cells below them.

        They lie between levels, and under the highest: of a few rock types, the worst still gets the top class.
        """
        is_used = self.histogram > 0
        levels = self.uppers[is_used]
        counts = self.histogram[is_used]
        below = (counts.cumsum() - counts) / counts.sum()
        between = np.maximum((np.append(0, levels[:-1]) + levels - 1 / LEVELS) / 2, 0)
        return np.asarray(between[abs(below - shares[:, None]).argmin(axis=1)])

    def quantile_breaks(self, count: int) -> Array:
        """Returns the breaks of `count` classes of equal area."""
        return self.breaks_under(np.arange(1, count) / count)

    def natural_breaks(self, count: int) -> Array:
        """Returns the breaks of least variance within `count` classes. With too few levels, the lowest is repeated."""
        breaks = natural_breaks(self.uppers, self.histogram, count)
        if not len(breaks):
            return self.quantile_breaks(count)
        return np.pad(breaks, (count - 1 - len(breaks), 0), "edge")


def make_index_map(grid: Grid, compute: Callable[[Window], Array], progress: Progress) -> IndexMap:
    """Makes an index from the values that `compute` gives for each tile, which are NaN where it is not assessed."""
    histogram = np.zeros(LEVELS)
    lock = threading.Lock()

    def counted(tile: Window) -> Array:
        values = compute(tile).astype(np.float32, copy=False)
        with lock:
            _count_levels(values.reshape(-1), histogram)
        return values

    return IndexMap(raster=make_raster(grid, counted, progress), histogram=histogram)


@kernel
def _count_levels(values: Array, histogram: Array) -> None:
    for value in values:
        if 0 <= value <= 1:
            histogram[max(int(np.ceil(value * LEVELS)) - 1, 0)] += 1


def histogram_of(index: Array) -> Array:
    """Counts the values of an index in each level."""
    histogram = np.zeros(LEVELS)
    _count_levels(index, histogram)
    return histogram
