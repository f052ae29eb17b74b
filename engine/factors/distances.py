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
    """Return the distance in metres to the nearest shape, which is 0 inside polygons."""
    parts, _shape_of_part = simple_parts(shapes)
    dimension = shapely.get_dimensions(parts)
    lines = np.concatenate([parts[dimension == 1], shapely.get_rings(parts[dimension == 2])])
    start, end, _line = edges_of(lines)
    points = shapely.get_coordinates(parts[dimension == 0])
    segments_m = np.vstack([np.hstack([start, end]), np.hstack([points, points])])  # a point is a segment of no length
    corner = np.tile([grid.west, grid.north], 2)
    cell_size = np.tile([grid.cell_m, -grid.cell_m], 2)
    segments = (segments_m - corner) / cell_size - 0.5
    return distance_to_segments(segments, grid, progress, CellSpans.of_polygons(parts, grid))


def distance_to_segments(segments: Array, grid: Grid, progress: Progress, inside: CellSpans | None = None) -> Raster:
    """Return the distance in metres to the nearest segment, and 0 on the cells of `inside`.

    Each segment is a column, a row, a column and a row, where whole numbers are cell centres.
    """
    bundle_starts = np.arange(0, len(segments), _BUNDLE)
    bundle_low = np.minimum.reduceat(np.minimum(segments[:, :2], segments[:, 2:]), bundle_starts)
    bundle_high = np.maximum.reduceat(np.maximum(segments[:, :2], segments[:, 2:]), bundle_starts)

    def segments_near(tile: Window) -> Array:
        """Return the segments that may be nearest to one of the tile's cells, in its own columns and rows."""
        origin = np.array([tile.col_off, tile.row_off])
        half_size = np.array([tile.width, tile.height]) / 2
        centre = origin + half_size
        offset_to_box = np.maximum(np.maximum(bundle_low - centre, centre - bundle_high), 0)
        bundle_at_least = np.hypot(*offset_to_box.T)
        nearest_at_most = np.hypot(*(segments[bundle_starts, :2] - centre).T).min()
        is_near = bundle_at_least <= nearest_at_most + 2 * np.hypot(*half_size)
        indices = (bundle_starts[is_near, None] + np.arange(_BUNDLE)).ravel()
        return segments[indices[indices < len(segments)]] - np.tile(origin, 2).astype(float)

    def compute(tile: Window) -> Array:
        squares = _squared_distances(segments_near(tile), tile.width, tile.height)
        metres = np.sqrt(squares[: tile.height, : tile.width]) * grid.cell_m
        return metres if inside is None else np.where(inside.paint(tile), 0, metres)

    return make_raster(grid, compute, progress)


@kernel(inline="always")
def _squared_distance(x: float, y: float, x0: float, y0: float, dx: float, dy: float, per_length2: float) -> float:
    """Return the squared distance from (x, y) to the segment that runs from (x0, y0) by (dx, dy)."""
    along = min(max(((x - x0) * dx + (y - y0) * dy) * per_length2, 0.0), 1.0)
    return (x - x0 - along * dx) ** 2 + (y - y0 - along * dy) ** 2


@kernel(fastmath=True)
def _squared_distances(segments: Array, width: int, height: int) -> Array:
    """Return the squared distance in cells to the nearest segment, on a square that is at least as large as the tile.

    It quarters the square again and again. Each part keeps only the segments that can be nearest to one of its cells.
    """
    side = _LEAF_CELLS
    levels = 2
    while side < max(width, height):
        side *= 2
        levels += 1
    out = np.empty((side, side))

    count = len(segments)
    x0 = segments[:, 0].copy()
    y0 = segments[:, 1].copy()
    dx = segments[:, 2] - x0
    dy = segments[:, 3] - y0
    per_length2 = 1 / np.maximum(dx * dx + dy * dy, 1e-12)

    kept = np.empty((levels, count), np.uint32)  # the segments that are left at each level of quartering
    kept_count = np.empty(levels, np.int64)
    kept[0] = np.arange(count)
    kept_count[0] = count
    squares = np.empty(count)
    leaf = np.empty(_LEAF_CELLS**2)
    leaf_y = np.arange(_LEAF_CELLS**2) // _LEAF_CELLS * 1.0
    leaf_x = np.arange(_LEAF_CELLS**2) % _LEAF_CELLS * 1.0

    waiting = [(0, 0, side, 0)]
    while waiting:
        top, left, size, level = waiting.pop()
        x = left + (size - 1) / 2
        y = top + (size - 1) / 2
        nearest = 1e300
        for index in range(kept_count[level]):
            segment = kept[level, index]
            squares[index] = _squared_distance(
                x, y, x0[segment], y0[segment], dx[segment], dy[segment], per_length2[segment]
            )
            nearest = min(nearest, squares[index])
        limit = (np.sqrt(nearest) + (size - 1) * 1.4143) ** 2  # a diagonal farther than the nearest
        near_count = 0
        for index in range(kept_count[level]):
            kept[level + 1, near_count] = kept[level, index]
            near_count += squares[index] <= limit
        kept_count[level + 1] = near_count

        if size > _LEAF_CELLS:
            half = size // 2
            for quarter in range(4):
                row = top + quarter // 2 * half
                col = left + quarter % 2 * half
                if row < height and col < width:
                    waiting.append((row, col, half, level + 1))
            continue

        leaf[:] = 1e300
        for segment in kept[level + 1, :near_count]:
            from_x = x0[segment] - left
            from_y = y0[segment] - top
            by_x = dx[segment]
            by_y = dy[segment]
            scale = per_length2[segment]
            for cell in range(len(leaf)):
                square = _squared_distance(leaf_x[cell], leaf_y[cell], from_x, from_y, by_x, by_y, scale)
                leaf[cell] = min(leaf[cell], square)
        for cell in range(_LEAF_CELLS**2):
            out[top + cell // _LEAF_CELLS, left + cell % _LEAF_CELLS] = leaf[cell]
    return out
