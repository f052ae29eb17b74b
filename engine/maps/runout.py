"""Follows falls from their sources, for as long as they stay under the angle of reach as seen from the source.

A fall passes to each lower neighbour that is nearly as steep as the steepest. Where the ground ahead falls less than
the angle it also runs straight on, so that it crosses flats and climbs the opposite slope. Where falls meet, the one
with the most height to spare goes on.
"""

import heapq
from collections import defaultdict
from itertools import product

import numpy as np

from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.records import Array

SPREAD = 0.85  # of the steepest gradient
RUN_ON_COSINE = 0.7  # within 45° of the line from the source

_TILE_CELLS = 256  # falls are followed a tile at a time, which stays in the processor's cache
_ROW_STEPS = np.array([0, 0, -1, 1, -1, -1, 1, 1])
_COL_STEPS = np.array([-1, 1, 0, 0, -1, 1, -1, 1])
_LENGTHS = np.hypot(_ROW_STEPS, _COL_STEPS)

Corner = tuple[int, int]  # the top row and the left column of a tile


def follow_falls(heights: Array, source: Array, drop_m_per_cell: float, progress: Progress) -> None:
    """Give each cell within reach of a fall the flat index of that fall's source, in place in `source`.

    At first `source` holds a source cell's own flat index, and -1 elsewhere. Both arrays have a border, which is NaN
    in `heights`.
    """
    height, width = heights.shape
    corners = list(product(range(0, height, _TILE_CELLS), range(0, width, _TILE_CELLS)))
    entering: dict[Corner, list[Array]] = defaultdict(list)  # the cells at which falls have come into each tile

    def highest_m(corner: Corner) -> float:
        return float(np.fmax.reduce(_tile_of(heights, corner), axis=None, initial=-np.inf))

    def follow_from(starts: Array, corner: Corner) -> None:
        top, left = corner
        crossed = _follow_in_tile(heights, source, starts, top, left, drop_m_per_cell)
        corner_of_cell = np.column_stack(np.divmod(crossed, width)) // _TILE_CELLS * _TILE_CELLS
        for next_corner in np.unique(corner_of_cell, axis=0):
            is_in_tile = (corner_of_cell == next_corner).all(axis=1)
            entering[tuple(next_corner.tolist())].append(crossed[is_in_tile])

    # The highest tiles go first, so that most falls enter a tile before its turn.
    for done, corner in enumerate(sorted(corners, key=highest_m, reverse=True)):
        progress(0.9 * done / len(corners))
        entering.pop(corner, None)  # they are among the cells that have a source
        top, left = corner
        rows, cols = np.nonzero(_tile_of(source, corner) >= 0)
        follow_from((rows + top) * width + cols + left, corner)
    while entering:
        progress(0.9)
        corner = next(iter(entering))
        follow_from(np.concatenate(entering.pop(corner)), corner)


def _tile_of(values: Array, corner: Corner) -> Array:
    top, left = corner
    return values[top : top + _TILE_CELLS, left : left + _TILE_CELLS]


@kernel(inline="always")
def _line_m(z: Array, width: int, origin: int, row: int, col: int, drop_m: float) -> float:
    """Return the height, over a cell, of the line that falls from a source at the angle of reach."""
    origin_row = np.uint32(origin) // np.uint32(width)
    down = row - np.int64(origin_row)
    right = col - (origin - np.int64(origin_row) * width)
    return float(z[origin] - drop_m * np.sqrt(down * down + right * right))


@kernel
def _follow_in_tile(heights: Array, sources: Array, starts: Array, top: int, left: int, drop_m: float) -> Array:
    """Follow the falls from `starts`, highest line first, and return the cells of other tiles that they enter."""
    z = heights.reshape(-1)
    source = sources.reshape(-1)
    width = heights.shape[1]
    waiting = [(-_line_m(z, width, source[cell], cell // width, cell % width, drop_m), cell) for cell in starts]
    heapq.heapify(waiting)
    crossed = [0 for _ in range(0)]  # empty, but of a type that numba can tell
    gradients = np.empty(8)
    ahead = np.empty(8, np.bool_)
    while waiting:
        negated_line_m, cell = heapq.heappop(waiting)
        origin = source[cell]
        row = cell // width
        col = cell % width
        if -negated_line_m < _line_m(z, width, origin, row, col, drop_m):
            continue  # a higher fall has been here since
        down = row - origin // width
        right = col - origin % width
        least_ahead = RUN_ON_COSINE * np.sqrt(down * down + right * right) if cell != origin else np.inf
        steepest = 0.0
        runs_on = True
        for side in range(8):
            gradients[side] = (z[cell] - z[cell + _ROW_STEPS[side] * width + _COL_STEPS[side]]) / _LENGTHS[side]
            steepest = gradients[side] if gradients[side] > steepest else steepest
            ahead[side] = down * _ROW_STEPS[side] + right * _COL_STEPS[side] >= least_ahead * _LENGTHS[side]
            runs_on &= not (ahead[side] and gradients[side] >= drop_m)
        for side in range(8):
            to_row = row + _ROW_STEPS[side]
            to_col = col + _COL_STEPS[side]
            is_ahead = runs_on and ahead[side]
            neighbour = to_row * width + to_col
            if source[neighbour] == origin:
                continue
            if not (is_ahead or (gradients[side] > 0 and gradients[side] >= SPREAD * steepest)):
                continue
            line_m = _line_m(z, width, origin, to_row, to_col, drop_m)
            rival = source[neighbour]
            if line_m >= z[neighbour] and (rival < 0 or line_m > _line_m(z, width, rival, to_row, to_col, drop_m)):
                source[neighbour] = origin
                if 0 <= to_row - top < _TILE_CELLS and 0 <= to_col - left < _TILE_CELLS:
                    heapq.heappush(waiting, (-line_m, neighbour))
                else:
                    crossed.append(neighbour)
    return np.array(crossed)
