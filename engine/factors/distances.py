"""The exact distance from each cell's centre to the nearest shape, wherever that shape lies."""

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.factors.rasterize import CellSpans, edges_of, simple_parts

_BUNDLE = 256  # segments that a tile keeps or rules out together
_LEAF_CELLS = 8


def distance_to_shapes(shapes: Array, grid: Grid, progress: Progress) -> Raster:
    """0 inside polygons."""
    parts, _owner = simple_parts(shapes)
    dimension = shapely.get_dimensions(parts)
    start, end, _line = edges_of(np.concatenate([parts[dimension == 1], shapely.get_rings(parts[dimension == 2])]))
    points = shapely.get_coordinates(parts[dimension == 0])
    corner, cell = np.tile([grid.west, grid.north], 2), np.tile([grid.cell_m, -grid.cell_m], 2)
    segments = (np.vstack([np.hstack([start, end]), np.hstack([points, points])]) - corner) / cell - 0.5
    return distance_to_segments(segments, grid, progress, CellSpans.of_polygons(parts, grid))


def distance_to_segments(segments: Array, grid: Grid, progress: Progress, inside: CellSpans | None = None) -> Raster:
    """Each segment is a column, a row, a column and a row, where whole numbers are cell centres."""
    firsts = np.arange(0, len(segments), _BUNDLE)
    low = np.minimum.reduceat(np.minimum(segments[:, :2], segments[:, 2:]), firsts)
    high = np.maximum.reduceat(np.maximum(segments[:, :2], segments[:, 2:]), firsts)

    def compute(tile: Window) -> Array:
        origin, half = np.array([tile.col_off, tile.row_off]), np.array([tile.width, tile.height]) / 2
        centre = origin + half
        at_least = np.hypot(*np.maximum(np.maximum(low - centre, centre - high), 0).T)
        at_most = np.hypot(*(segments[firsts, :2] - centre).T).min()
        wanted = (firsts[at_least <= at_most + 2 * np.hypot(*half), None] + np.arange(_BUNDLE)).ravel()
        near = segments[wanted[wanted < len(segments)]] - np.tile(origin, 2).astype(float)
        squares = _squared_distances(near, tile.width, tile.height)
        metres = np.sqrt(squares[: tile.height, : tile.width]) * grid.cell_m
        return metres if inside is None else np.where(inside.paint(tile), 0, metres)

    return make_raster(grid, compute, progress)


@kernel(inline="always")
def _squared(x: float, y: float, x0: float, y0: float, dx: float, dy: float, per_length2: float) -> float:
    along = min(max(((x - x0) * dx + (y - y0) * dy) * per_length2, 0.0), 1.0)
    return (x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2


@kernel(fastmath=True)
def _squared_distances(segments: Array, width: int, height: int) -> Array:
    """Quarter the tile again and again. Each part keeps only the segments that can be nearest to one of its cells."""
    side, levels = _LEAF_CELLS, 2
    while side < max(width, height):
        side, levels = 2 * side, levels + 1
    out = np.empty((side, side))
    count = len(segments)
    x0, y0 = segments[:, 0].copy(), segments[:, 1].copy()
    dx, dy = segments[:, 2] - x0, segments[:, 3] - y0
    per_length2 = 1 / np.maximum(dx * dx + dy * dy, 1e-12)
    kept, kept_count = np.empty((levels, count), np.uint32), np.empty(levels, np.int64)
    kept[0], kept_count[0] = np.arange(count), count
    squares, leaf = np.empty(count), np.empty(_LEAF_CELLS**2)
    leaf_y, leaf_x = np.arange(_LEAF_CELLS**2) // _LEAF_CELLS * 1.0, np.arange(_LEAF_CELLS**2) % _LEAF_CELLS * 1.0
    waiting = [(0, 0, side, 0)]
    while waiting:
        top, left, size, level = waiting.pop()
        x, y, nearest = left + (size - 1) / 2, top + (size - 1) / 2, 1e300
        for place in range(kept_count[level]):
            one = kept[level, place]
            squares[place] = _squared(x, y, x0[one], y0[one], dx[one], dy[one], per_length2[one])
            nearest = min(nearest, squares[place])
        limit, found = (np.sqrt(nearest) + (size - 1) * 1.4143) ** 2, 0
        for place in range(kept_count[level]):
            kept[level + 1, found] = kept[level, place]
            found += squares[place] <= limit
        kept_count[level + 1] = found
        if size > _LEAF_CELLS:
            half = size // 2
            for quarter in range(4):
                row, col = top + quarter // 2 * half, left + quarter % 2 * half
                if row < height and col < width:
                    waiting.append((row, col, half, level + 1))
            continue
        leaf[:] = 1e300
        for one in kept[level + 1, :found]:
            from_x, from_y, by_x, by_y, scale = x0[one] - left, y0[one] - top, dx[one], dy[one], per_length2[one]
            for cell in range(len(leaf)):
                leaf[cell] = min(leaf[cell], _squared(leaf_x[cell], leaf_y[cell], from_x, from_y, by_x, by_y, scale))
        for cell in range(_LEAF_CELLS**2):
            out[top + cell // _LEAF_CELLS, left + cell % _LEAF_CELLS] = leaf[cell]
    return out
