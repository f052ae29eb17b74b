"""Reads what lies under a frame, which is a `Grid` whose cells are pixels.

Large rasters are read from overviews, so a frame costs the same whatever the size of the study.
"""

import numpy as np
from rasterio.windows import Window

from engine.core.cache import cached
from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.core.turns import lock_for
from engine.reports.zone_edges import smooth_codes_at

_OVERVIEW_STEP = 3
_LEAST_SMOOTHED_CELL_PX = 2  # on smaller cells, smoothing moves an edge by less than a pixel


@cached
def _overview(raster: Raster) -> Raster:
    def compute(tile: Window) -> Array:
        fine_window = Window(*(length * _OVERVIEW_STEP for length in tile.flatten()))
        middles = slice(_OVERVIEW_STEP // 2, None, _OVERVIEW_STEP)
        return raster.read(fine_window)[middles, middles]

    return make_raster(raster.grid.coarser(_OVERVIEW_STEP), compute, dtype=raster.dtype)


def read_under_frame(
    raster: Raster, frame: Grid, halo: int, least_cell_px: float = 0
) -> tuple[Array, float, Array, Array]:
    """Returns the cells under a frame, their size, and where its rows and columns of pixels fall among them.

    With `least_cell_px`, the cells are those of an overview in which they span about so many pixels.
    """
    while raster.grid.cell_m * _OVERVIEW_STEP <= max(1.3, 2 * least_cell_px) * frame.cell_m and raster.grid.cells > 1:
        with lock_for(raster.name):  # layers that are painted side by side would each make it
            raster = _overview(raster)
    grid = raster.grid
    x, y = frame.centres(np.arange(frame.height), np.arange(frame.width))
    rows = ((grid.north - y) / grid.cell_m).clip(-1.5, grid.height + 0.5)
    cols = ((x - grid.west) / grid.cell_m).clip(-1.5, grid.width + 0.5)
    top = int(np.floor(rows[0]))
    bottom = int(np.floor(rows[-1]))
    left = int(np.floor(cols[0]))
    right = int(np.floor(cols[-1]))
    window = Window(left, top, right - left + 1, bottom - top + 1)
    return raster.read(window, halo), grid.cell_m, rows - top, cols - left


def sample(raster: Raster, frame: Grid) -> Array:
    """Returns the raster's value under each pixel of a frame."""
    values, _cell_m, rows, cols = read_under_frame(raster, frame, 0)
    return values.take(rows.astype(int), 0).take(cols.astype(int), 1)


def smooth_sample(raster: Raster, frame: Grid, is_wanted: Array | None = None) -> Array:
    """Returns the code under each pixel that is wanted, between the smooth edges that the zoning's polygons have."""
    grid = raster.grid
    if grid.cell_m < _LEAST_SMOOTHED_CELL_PX * frame.cell_m:
        return sample(raster, frame)
    x, y = frame.centres(np.arange(frame.height), np.arange(frame.width))
    rows = (grid.north - y[:, None]) / grid.cell_m
    cols = (x[None] - grid.west) / grid.cell_m
    return smooth_codes_at(raster, rows, cols, is_wanted)


def heights_on_frame(dem: Raster, frame: Grid) -> Array:
    """Returns the height under each pixel of a frame, interpolated between the cells."""
    heights, _cell_m, rows, cols = read_under_frame(dem, frame, 1)
    return np.asarray(interpolated(heights, rows + 0.5, cols + 0.5))


@kernel
def interpolated(values: Array, rows: Array, cols: Array) -> Array:
    """Returns an image's values at fractional rows and columns, by bilinear interpolation."""
    result = np.empty((len(rows), len(cols)), np.float32)
    lefts = cols.astype(np.uint32)
    across = (cols - lefts).astype(np.float32)
    line = np.empty(values.shape[1], np.float32)
    one = np.float32(1)
    for y in range(len(rows)):
        top = int(rows[y])
        down = np.float32(rows[y] - top)
        for col in range(len(line)):
            line[col] = values[top, col] * (one - down) + values[top + 1, col] * down
        for x in range(len(cols)):
            result[y, x] = line[lefts[x]] * (one - across[x]) + line[lefts[x] + 1] * across[x]
    return result
