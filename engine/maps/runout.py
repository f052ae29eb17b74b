"""Follows falls from their sources, for as long as they stay under the angle of reach as seen from the source.

A fall passes to each lower neighbour that is nearly as steep as the steepest. Where the ground ahead falls less than
the angle it also runs straight on, so that it crosses flats and climbs the opposite slope. Where falls meet, the one
with the most height to spare goes on.
"""

import heapq
from collections import defaultdict

import numpy as np

from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.records import Array

SPREAD = 0.85  # of the steepest gradient
RUN_ON_COSINE = 0.7  # within 45° of the line from the source

_TILE_CELLS = 256  # falls are followed a tile at a time, which stays in the processor's cache
_ROW_STEPS, _COL_STEPS = np.array([0, 0, -1, 1, -1, -1, 1, 1]), np.array([-1, 1, 0, 0, -1, 1, -1, 1])
_LENGTHS = np.hypot(_ROW_STEPS, _COL_STEPS)


def follow_falls(heights: Array, source: Array, drop_m_per_cell: float, progress: Progress) -> None:
    """`source` holds a source cell's own flat index, and -1 elsewhere. Each cell within reach gets its source's.

    Both arrays have a border, which is NaN in `heights`.
    """
    width, side = heights.shape[1], _TILE_CELLS
    corners = [(top, left) for top in range(0, len(heights), side) for left in range(0, width, side)]
    tops_m = {
        (top, left): np.fmax.reduce(heights[top : top + side, left : left + side], None, initial=-np.inf)
        for top, left in corners
    }
    entering: dict[tuple[int, int], list[Array]] = defaultdict(list)

    def visit(top: int, left: int, starts: list[Array]) -> None:
        left_over = _follow_in_tile(heights, source, np.concatenate(starts), top, left, drop_m_per_cell)
        tiles = np.array(np.divmod(left_over, width)) // side * side
        for tile in np.unique(tiles, axis=1).T:
            entering[tuple(tile.tolist())].append(left_over[(tiles == tile[:, None]).all(axis=0)])

    for done, (top, left) in enumerate(sorted(corners, key=tops_m.__getitem__, reverse=True)):
        progress(0.9 * done / len(corners))
        entering.pop((top, left), None)
        rows, cols = np.nonzero(source[top : top + side, left : left + side] >= 0)
        visit(top, left, [(rows + top) * width + cols + left])
    while entering:
        progress(0.9)
        corner = next(iter(entering))
        visit(*corner, entering.pop(corner))


@kernel(inline="always")
def _line_m(z: Array, width: int, origin: int, row: int, col: int, drop_m: float) -> float:
    """The height, over a cell, of the line that falls from a source at the angle of reach."""
    origin_row = np.uint32(origin) // np.uint32(width)
    down, right = row - np.int64(origin_row), col - (origin - np.int64(origin_row) * width)
    return float(z[origin] - drop_m * np.sqrt(down * down + right * right))


@kernel
def _follow_in_tile(heights: Array, sources: Array, starts: Array, top: int, left: int, drop_m: float) -> Array:
    """Returns the cells of other tiles that falls have entered."""
    z, source, width = heights.reshape(-1), sources.reshape(-1), heights.shape[1]
    waiting = [(-_line_m(z, width, source[cell], cell // width, cell % width, drop_m), cell) for cell in starts]
    heapq.heapify(waiting)
    left_over, falls, ahead = [0 for _ in range(0)], np.empty(8), np.empty(8, np.bool_)
    while waiting:
        rank, cell = heapq.heappop(waiting)
        origin, row, col = source[cell], cell // width, cell % width
        if -rank < _line_m(z, width, origin, row, col, drop_m):
            continue  # a higher fall has been here since
        down, right = row - origin // width, col - origin % width
        least_ahead = RUN_ON_COSINE * np.sqrt(down * down + right * right) if cell != origin else np.inf
        steepest, runs_on = 0.0, True
        for side in range(8):
            falls[side] = (z[cell] - z[cell + _ROW_STEPS[side] * width + _COL_STEPS[side]]) / _LENGTHS[side]
            steepest = falls[side] if falls[side] > steepest else steepest
            ahead[side] = down * _ROW_STEPS[side] + right * _COL_STEPS[side] >= least_ahead * _LENGTHS[side]
            runs_on &= not (ahead[side] and falls[side] >= drop_m)
        for side in range(8):
            to_row, to_col, is_ahead = row + _ROW_STEPS[side], col + _COL_STEPS[side], runs_on and ahead[side]
            neighbour = to_row * width + to_col
            if source[neighbour] == origin or not (is_ahead or 0 < falls[side] >= SPREAD * steepest):
                continue
            line_m, other = _line_m(z, width, origin, to_row, to_col, drop_m), source[neighbour]
            if line_m >= z[neighbour] and (other < 0 or line_m > _line_m(z, width, other, to_row, to_col, drop_m)):
                source[neighbour] = origin
                if 0 <= to_row - top < _TILE_CELLS and 0 <= to_col - left < _TILE_CELLS:
                    heapq.heappush(waiting, (-line_m, neighbour))
                else:
                    left_over.append(neighbour)
    return np.array(left_over)
