"""Draws cells at random from a mask, a tile at a time, and reads the factors there."""

import numpy as np
from rasterio.windows import Window

from engine.core.parallel import in_parallel
from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.records import FactorStack
from engine.samples.records import Cells


def draw_cells(strata: Raster, wanted: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the rows and columns of distinct random cells, in random order.

    It draws `wanted[s - 1]` cells of each value s, or all that there are. The cells of a stratum are ranked tile by
    tile, so that the draw is one of ranks, and the raster is never whole in memory.
    """
    tiles = strata.grid.tiles()

    def count(tile: Window) -> list[int]:
        values = strata.read(tile)
        return [int(np.count_nonzero(values == stratum)) for stratum in range(1, len(wanted) + 1)]

    counts = np.array(list(in_parallel(count, tiles)))  # tiles by strata
    end_ranks = counts.cumsum(axis=0)
    first_ranks = end_ranks - counts
    drawn_ranks = []
    for available, most in zip(end_ranks[-1], wanted, strict=True):
        drawn_ranks.append(np.sort(rng.choice(available, min(available, most), replace=False)))

    def locate(tile_index: int) -> Array:
        tile = tiles[tile_index]
        values = strata.read(tile)
        flat_cells = [np.zeros(0, np.int64)]
        for stratum_index, ranks in enumerate(drawn_ranks):
            first_rank = first_ranks[tile_index, stratum_index]
            start, stop = np.searchsorted(ranks, [first_rank, end_ranks[tile_index, stratum_index]])
            if start < stop:
                candidates = np.flatnonzero(values == stratum_index + 1)
                flat_cells.append(candidates[ranks[start:stop] - first_rank])
        tile_rows, tile_cols = np.divmod(np.concatenate(flat_cells), tile.width)
        return np.array([tile_rows + tile.row_off, tile_cols + tile.col_off])

    cells = np.hstack(list(in_parallel(locate, range(len(tiles)))))
    rows, cols = rng.permutation(cells, axis=1)
    return rows, cols


def read_cells(stack: FactorStack, rows: Array, cols: Array) -> Cells:
    """Return the coordinates, the factor values and the slope of the given cells."""
    values = np.column_stack(list(in_parallel(lambda factor: factor.raster.at(rows, cols), stack.factors)))
    x, y = stack.grid.centres(rows, cols)
    slope_deg = stack.slope.at(rows, cols) if stack.slope else np.full(len(x), np.nan)
    return Cells(x=x, y=y, values=values, slope_deg=slope_deg)
