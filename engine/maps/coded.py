"""Layers of small codes, such as classes and zones, with the area of each code."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import model_validator
from rasterio.windows import Window

from engine.core.grid import Grid
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Floats, Record, require
from engine.factors.records import Area
from engine.sources.crs import reproject_points

NOT_ASSESSED = 0
_MAX_CODES = 64


class CodedMap(Record):
    """A layer of small codes, with the area of each within the study area."""

    raster: Raster
    areas_km2: Floats  # from code 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.areas_km2.ndim == 1 and 2 < len(self.areas_km2) <= _MAX_CODES, "bad areas")
        return self


def make_coded_map(area: Area, highest_code: int, compute: Callable[[Window], Array], progress: Progress) -> CodedMap:
    """Makes a layer from the codes that `compute` gives for each tile. The rest of the study area counts as code 0."""
    counts_by_tile = []

    def counted(tile: Window) -> Array:
        codes = compute(tile).astype(np.uint8, copy=False)
        counts_by_tile.append([np.count_nonzero(codes == code) for code in range(1, highest_code + 1)])
        return codes

    raster = make_raster(area.grid, counted, progress, "uint8")
    coded_cells = np.sum(counts_by_tile, axis=0)
    cells = np.append(area.inside_cells - coded_cells.sum(), coded_cells)
    return CodedMap(raster=raster, areas_km2=cells * area.grid.cell_km2)


def cells_under(grid: Grid, x: Array, y: Array, crs: str) -> tuple[Array, Array]:
    """Returns the row and column under points of any CRS. Both are -1 off the grid."""
    if crs != grid.crs and len(x):
        x, y = reproject_points(x, y, crs, grid.crs)
    return grid.cells_at(x, y)


def values_at(raster: Raster, x: Array, y: Array, crs: str) -> Array:
    """Returns a layer's values at points of any CRS."""
    return raster.at(*cells_under(raster.grid, x, y, crs))


def read_on_grid(raster: Raster, grid: Grid, tile: Window) -> Array:
    """Returns a layer's values at the centres of a tile's cells. The layer may lie on another grid."""
    if raster.grid == grid:
        return raster.read(tile)
    rows, cols = np.indices((tile.height, tile.width)).reshape(2, -1)
    x, y = grid.part(tile).centres(rows, cols)
    return values_at(raster, x, y, grid.crs).reshape(tile.height, tile.width)


def cross_tabulate(row_codes: Array, column_codes: Array, shape: tuple[int, int]) -> Array:
    """Counts the cells that have each pair of codes."""
    pairs = row_codes.astype(np.int64) * shape[1] + column_codes
    return np.bincount(pairs.ravel(), minlength=shape[0] * shape[1]).reshape(shape)
