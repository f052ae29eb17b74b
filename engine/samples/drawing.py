"""Draws cells at random from a mask, a tile at a time, and reads the factors there."""

import numpy as np
from rasterio.windows import Window

from engine.core.parallel import in_parallel
from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.records import FactorStack
from engine.samples.records import Cells


def draw_cells(strata: Raster, wanted: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows and columns in random order: `wanted[s - 1]` distinct cells of each value s, or all that there are."""
    tiles = strata.grid.tiles()

    def count(tile: Window) -> list[int]:
        values = strata.read(tile)
        return [int(np.count_nonzero(values == stratum)) for stratum in range(1, len(wanted) + 1)]

    counts = np.array(list(in_parallel(count, tiles)))
    ends = counts.cumsum(axis=0)
    ranks = [np.sort(rng.choice(total, min(total, most), False)) for total, most in zip(ends[-1], wanted, strict=True)]

    def locate(index: int) -> Array:
        tile, found = tiles[index], []
        values = strata.read(tile)
        for stratum, chosen in enumerate(ranks):
            first, end = ends[index, stratum] - counts[index, stratum], ends[index, stratum]
            here = chosen[slice(*np.searchsorted(chosen, [first, end]))] - first
            found.append(np.flatnonzero(values == stratum + 1)[here] if len(here) else here)
        return np.divmod(np.concatenate(found), tile.width) + np.array([[tile.row_off], [tile.col_off]])

    rows, cols = rng.permutation(np.hstack(list(in_parallel(locate, range(len(tiles))))), axis=1)
    return rows, cols


def read_cells(stack: FactorStack, rows: Array, cols: Array) -> Cells:
    values = np.column_stack(list(in_parallel(lambda factor: factor.raster.at(rows, cols), stack.factors)))
    x, y = stack.grid.centres(rows, cols)
    return Cells(x=x, y=y, values=values, slope_deg=stack.slope.at(rows, cols) if stack.slope else x * np.nan)
