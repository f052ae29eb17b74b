"""Which cells a shape covers, as runs along rows, so that memory follows its outline and not its area."""

from dataclasses import dataclass

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.records import Array


def ragged_range(counts: Array) -> tuple[Array, Array]:
    """For each item, `count` entries: the item's index, and 0, 1, 2 ..."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def simple_parts(shapes: Array) -> tuple[Array, Array]:
    """Single points, lines and polygons, each with the index of its shape."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > 3).any():
        parts, inner = shapely.get_parts(parts, return_index=True)
        owner = owner[inner]
    return parts, owner


def edges_of(lines: Array) -> tuple[Array, Array, Array]:
    """The start, the end and the line of each straight piece."""
    points, line = shapely.get_coordinates(lines, return_index=True)
    joined = line[1:] == line[:-1]
    return points[:-1][joined], points[1:][joined], line[1:][joined]


@dataclass(frozen=True)
class CellSpans:
    """Stretches of cells, sorted by row and then by shape."""

    row: Array
    start: Array
    end: Array  # one past the last column
    shape: Array

    @classmethod
    def of_polygons(cls, shapes: Array, grid: Grid) -> "CellSpans":
        """The cells whose centre lies in a polygon. Neighbours that share an edge never share or miss a cell."""
        parts, owner = simple_parts(shapes)
        rings, part_of_ring = shapely.get_rings(parts, return_index=True)
        start, end, ring = edges_of(rings)
        falls = (start[:, 1] > end[:, 1])[:, None]
        upper, lower = (
            (np.where(falls, one, other) - (grid.west, grid.north)) / (grid.cell_m, -grid.cell_m) - 0.5
            for one, other in ((start, end), (end, start))
        )
        first, past = (np.ceil(tip[:, 1]).clip(0, grid.height).astype(np.int64) for tip in (upper, lower))
        edge, offset = ragged_range(past - first)
        row, (upper, lower) = first[edge] + offset, (upper[edge], lower[edge])
        across = upper[:, 0] + (row - upper[:, 1]) * (lower[:, 0] - upper[:, 0]) / (lower[:, 1] - upper[:, 1])
        col, part = np.ceil(across).clip(0, grid.width).astype(np.int64), part_of_ring[ring[edge]]
        order = np.lexsort((col, part, row))
        entering, leaving = order[::2], order[1::2]
        entering, leaving = (side[col[entering] < col[leaving]] for side in (entering, leaving))
        return cls(row[entering], col[entering], col[leaving], owner[part[entering]])

    @classmethod
    def of_any(cls, shapes: Array, grid: Grid) -> "CellSpans":
        """Also the cells under points and lines, and one cell for each polygon that holds no centre."""
        parts, owner = simple_parts(shapes)
        runs = cls.of_polygons(parts, grid)
        missed = np.setdiff1d(np.arange(len(parts)), runs.shape)
        marks = shapely.clip_by_rect(parts[missed], *grid.part(grid.window, 1).bounds)
        is_line = shapely.get_dimensions(marks) == 1
        marks[is_line] = shapely.segmentize(marks[is_line], grid.cell_m / 2)
        marks[~is_line] = shapely.point_on_surface(parts[missed][~is_line])
        points, mark = shapely.get_coordinates(marks, return_index=True)
        rows, cols = grid.cells_at(points[:, 0], points[:, 1])
        rows, cols, part = np.unique(np.array([rows, cols, missed[mark]])[:, rows >= 0], axis=1)
        joined = np.hstack([[runs.row, runs.start, runs.end, owner[runs.shape]], [rows, cols, cols + 1, owner[part]]])
        return cls(*np.ascontiguousarray(joined[:, np.lexsort((joined[3], joined[0]))]))

    def paint(self, window: Window, values: Array | None = None, halo: int = 0) -> Array:
        """Each cell takes the value of the last shape over it, or NaN. Without values, whether there is one."""
        shape_at = np.full((window.height + 2 * halo, window.width + 2 * halo), -1, np.int32)
        _paint(*self._within(window, halo), shape_at)
        return shape_at >= 0 if values is None else np.append(values, np.nan).astype(np.float32)[shape_at]

    def add_up(self, window: Window, values: Array) -> Array:
        """Each cell takes the sum of the values of all shapes over it."""
        sums = np.zeros((window.height, window.width))
        _add_up(*self._within(window), values, sums)
        return sums

    def tally(self, window: Window, codes: Array, shape_count: int) -> Array:
        """For each shape, how many of its cells in the window hold each code below 16. Shapes may overlap."""
        counts = np.zeros((shape_count, 16), np.int64)
        _tally(*self._within(window), codes, counts)
        return counts

    def _within(self, window: Window, halo: int = 0) -> tuple[Array, Array, Array, Array]:
        """The runs in the window's own rows and columns. Those beside it are left empty."""
        top, left = window.row_off - halo, window.col_off - halo
        near = slice(*np.searchsorted(self.row, [top, top + window.height + 2 * halo]))
        start, end = ((cols[near] - left).clip(0, window.width + 2 * halo) for cols in (self.start, self.end))
        return self.row[near] - top, start, end, self.shape[near]

    def cells(self) -> tuple[Array, Array, Array]:
        """The row, the column and the shape of every cell."""
        run, offset = ragged_range(self.end - self.start)
        return self.row[run], self.start[run] + offset, self.shape[run]

    @property
    def cell_count(self) -> int:
        return int((self.end - self.start).sum())


@kernel
def _paint(rows: Array, starts: Array, ends: Array, shapes: Array, out: Array) -> None:
    for run in range(len(rows)):
        for col in range(starts[run], ends[run]):
            out[rows[run], col] = shapes[run]


@kernel
def _add_up(rows: Array, starts: Array, ends: Array, shapes: Array, values: Array, out: Array) -> None:
    for run in range(len(rows)):
        for col in range(starts[run], ends[run]):
            out[rows[run], col] += values[shapes[run]]


@kernel
def _tally(rows: Array, starts: Array, ends: Array, shapes: Array, codes: Array, counts: Array) -> None:
    for run in range(len(rows)):
        for col in range(starts[run], ends[run]):
            counts[shapes[run], codes[rows[run], col] & 15] += 1
