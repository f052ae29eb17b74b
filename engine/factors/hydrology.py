"""Catchment areas, and what follows from them."""

import numpy as np
from rasterio.windows import Window

from engine.core.cache import cached
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.factors.distances import distance_to_segments
from engine.factors.flow import accumulate, fill_sinks
from engine.factors.surface import with_gaps_of

_LEAST_GRADIENT = 0.001  # keeps the wetness of flats finite


def read_with_border(raster: Raster) -> Array:
    """Return the whole layer, with a border of NaN."""
    grid = raster.grid
    whole = np.full((grid.height + 2, grid.width + 2), np.nan, np.float32)
    for tile in grid.tiles():
        whole[1:-1, 1:-1][tile.toslices()] = raster.read(tile)
    return whole


@cached
def catchment_area_m2(dem: Raster, progress: Progress) -> Raster:
    """Return the area that drains through each cell, once the sinks are filled."""
    filled = read_with_border(dem)
    progress(0.05)
    fill_sinks(filled)
    progress(0.45)
    cells = accumulate(filled)[1:-1, 1:-1]
    heights = filled[1:-1, 1:-1]

    def compute(tile: Window) -> Array:
        area_m2 = cells[tile.toslices()] * np.float32(dem.grid.cell_m**2)
        return with_gaps_of(heights[tile.toslices()], area_m2)

    return make_raster(dem.grid, compute, progress.part(0.9, 1))


def wetness_index(catchment_m2: Array, gradient: Array, cell_m: float) -> Array:
    """Return the topographic wetness index: the logarithm of the specific catchment area over the gradient."""
    return np.log(catchment_m2 / np.float32(cell_m) / np.maximum(gradient, _LEAST_GRADIENT))


def ls_factor(catchment_m2: Array, gradient: Array, cell_m: float) -> Array:
    """Return the slope length and steepness factor of Moore, Grayson and Ladson (1991)."""
    sine = gradient / np.sqrt(1 + gradient**2)
    return 1.4 * (catchment_m2 / np.float32(cell_m * 22.13)) ** 0.4 * (sine / 0.0896) ** 1.3


@cached
def distance_to_drainage(dem: Raster, drainage_km2: float, progress: Progress) -> Raster:
    """Return the distance in metres to the nearest cell that drains at least `drainage_km2`."""
    catchment = catchment_area_m2(dem, progress.part(0, 0))
    least_m2 = max(drainage_km2 * 1e6, 10 * dem.grid.cell_m**2)  # on a coarse grid every cell would be a stream

    def stream_cells(tile: Window) -> Array:
        """Return the tile's stream cells as segments of no length."""
        rows, cols = np.nonzero(catchment.read(tile) >= least_m2)
        points = np.column_stack([cols + tile.col_off, rows + tile.row_off])
        return np.hstack([points, points]).astype(np.float32)

    streams = np.vstack(list(in_parallel(stream_cells, dem.grid.tiles(), progress.part(0, 0.1))))
    if not len(streams):
        raise InputError(
            _("No catchment in this area is as large as {area:g} km², so there are no streams.").format(
                area=drainage_km2
            ),
            _("Lower the area at which streams start, or leave out the distance to drainage."),
        )
    return distance_to_segments(streams, dem.grid, progress.part(0.1, 1))
