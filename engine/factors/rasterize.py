"""Which cells a shape covers, as spans along rows, so that memory follows its outline and not its area."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.batches import in_batches, let_go, pieces_in_batches
from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.records import Array


def ragged_range(counts: Array) -> tuple[Array, Array]:
    """Return `counts[i]` entries for each item i: the item's index, and 0, 1, 2 ...

    The counts [2, 0, 1] give [0, 0, 2] and [0, 1, 0].
    """
    item_of_entry = np.repeat(np.arange(len(counts)), counts)
    first_entries = np.cumsum(counts) - counts
    return item_of_entry, np.arange(len(item_of_entry)) - first_entries[item_of_entry]


def simple_parts(shapes: Array) -> tuple[Array, Array]:
    """Return the single points, lines and polygons of the shapes, and the index of each one's shape."""
    shape_of_part = np.flatnonzero(~shapely.is_missing(shapes))
    parts = np.asarray(shapes, object)[shape_of_part]
    while (shapely.get_type_id(parts) > shapely.GeometryType.POLYGON).any():  # collections may be nested
        parts, collection_of_part = pieces_in_batches(shapely.get_parts, parts)
        shape_of_part = shape_of_part[collection_of_part]
    return parts, shape_of_part


def edges_of(lines: Array) -> tuple[Array, Array, Array]:
    """Return the start, the end and the line of each straight piece."""
    points, line = pieces_in_batches(shapely.get_coordinates, lines)
    joined = line[1:] == line[:-1]
    return points[:-1][joined], points[1:][joined], line[1:][joined]


def _in_cells(points: Array, grid: Grid) -> Array:
    """Return points as a column and a row, where whole numbers are cell centres."""
    return (points - (grid.west, grid.north)) / (grid.cell_m, -grid.cell_m) - 0.5


def _row_crossings(start: Array, end: Array, grid: Grid) -> tuple[Array, Array, Array]:
    """Return each crossing of an edge with a row of cell centres: the row, the first column past it, and the edge."""
    # Every edge is followed southwards, so that one which two polygons share gives both the very same crossings.
    runs_south = (start[:, 1] > end[:, 1])[:, None]
    upper = _in_cells(np.where(runs_south, start, end), grid)
    lower = _in_cells(np.where(runs_south, end, start), grid)
    first_row = np.ceil(upper[:, 1]).clip(0, grid.height).astype(np.int64)
    end_row = np.ceil(lower[:, 1]).clip(0, grid.height).astype(np.int64)
    edge, offset = ragged_range(end_row - first_row)
    row = first_row[edge] + offset

    upper_col, upper_row = upper[edge].T
    lower_col, lower_row = lower[edge].T
    exact_col = upper_col + (row - upper_row) * (lower_col - upper_col) / (lower_row - upper_row)
    return row, np.ceil(exact_col).clip(0, grid.width).astype(np.int64), edge


def _marks_of(parts: Array, grid: Grid) -> Array:
    """Return each line with a vertex in every cell that it crosses, and a point within each other part."""
    marks = shapely.clip_by_rect(parts, *grid.part(grid.window, 1).bounds)
    is_line = shapely.get_dimensions(marks) == 1
    marks[is_line] = shapely.segmentize(marks[is_line], grid.cell_m / 2)
    marks[~is_line] = shapely.point_on_surface(parts[~is_line])
    return np.asarray(marks)


def _cells_under(parts: Array, grid: Grid) -> Array:
    """Return the row, the column and the part of each cell under a line, a point, or a polygon's middle."""
    marks = in_batches(partial(_marks_of, grid=grid), parts)
    points, part_of_point = pieces_in_batches(shapely.get_coordinates, marks)
    let_go(marks)
    rows, cols = grid.cells_at(points[:, 0], points[:, 1])
    is_on_grid = rows >= 0
    cells = np.array([rows, cols, part_of_point])[:, is_on_grid]
    cells = cells[:, np.lexsort(cells[::-1])]  # `np.unique` along an axis would hold the GIL
    return np.asarray(cells[:, np.diff(cells, prepend=-1).any(axis=0)])


@dataclass(frozen=True)
class CellSpans:
    """Stretches of cells along rows, sorted by row and then by shape."""

    row: Array
    start: Array
    end: Array  # one past the last column
    shape: Array  # the index of the shape that covers each span

    @classmethod
    def of_polygons(cls, shapes: Array, grid: Grid) -> "CellSpans":
        """Find the cells whose centre lies in a polygon. Neighbours that share an edge never share or miss a cell."""
        parts, shape_of_part = simple_parts(shapes)
        rings, part_of_ring = pieces_in_batches(shapely.get_rings, parts)
        start, end, ring_of_edge = edges_of(rings)
        let_go(rings)
        row, col, edge = _row_crossings(start, end, grid)
        part = part_of_ring[ring_of_edge[edge]]

        # Along a row, the crossings of a polygon enter and leave it by turns.
        order = np.lexsort((col, part, row))
        entering = order[::2]
        leaving = order[1::2]
        has_cells = col[entering] < col[leaving]
        entering = entering[has_cells]
        leaving = leaving[has_cells]
        return cls(row[entering], col[entering], col[leaving], shape_of_part[part[entering]])

    @classmethod
    def of_any(cls, shapes: Array, grid: Grid) -> "CellSpans":
        """Find the cells of polygons, those under points and lines, and one for each polygon that holds no centre."""
        parts, shape_of_part = simple_parts(shapes)
        spans = cls.of_polygons(parts, grid)
        missed_parts = np.flatnonzero(np.bincount(spans.shape, minlength=len(parts)) == 0)
        rows, cols, missed_index = _cells_under(parts[missed_parts], grid)

        row = np.concatenate([spans.row, rows])
        start = np.concatenate([spans.start, cols])
        end = np.concatenate([spans.end, cols + 1])
        shape = shape_of_part[np.concatenate([spans.shape, missed_parts[missed_index]])]
        order = np.lexsort((shape, row))
        return cls(row[order], start[order], end[order], shape[order])

    def paint(self, window: Window, values: Array | None = None, halo: int = 0) -> Array:
        """Return for each cell the value of the last shape over it, or NaN. Without values, whether there is one."""
        shape_of_cell = np.full((window.height + 2 * halo, window.width + 2 * halo), -1, np.int32)
        _paint(*self._within(window, halo), shape_of_cell)
        if values is None:
            return shape_of_cell >= 0
        return np.append(values, np.nan).astype(np.float32)[shape_of_cell]  # -1 picks the NaN

    def add_up(self, window: Window, values: Array) -> Array:
        """Return for each cell the sum of the values of all shapes over it."""
        sums = np.zeros((window.height, window.width))
        _add_up(*self._within(window), values, sums)
        return sums

    def tally(self, window: Window, codes: Array, shape_count: int) -> Array:
        """Count for each shape its cells in the window that hold each code below 16. Shapes may overlap."""
        counts = np.zeros((shape_count, 16), np.int64)
        _tally(*self._within(window), codes, counts)
        return counts

    def _within(self, window: Window, halo: int = 0) -> tuple[Array, Array, Array, Array]:
        """Return the spans in the window's own rows and columns. Those beside it are left empty."""
        top = window.row_off - halo
        left = window.col_off - halo
        near = slice(*np.searchsorted(self.row, [top, top + window.height + 2 * halo]))
        width = window.width + 2 * halo
        start = (self.start[near] - left).clip(0, width)
        end = (self.end[near] - left).clip(0, width)
        return self.row[near] - top, start, end, self.shape[near]

    def cells(self) -> tuple[Array, Array, Array]:
        """Return the row, the column and the shape of every cell."""
        span, offset = ragged_range(self.end - self.start)
        return self.row[span], self.start[span] + offset, self.shape[span]

    @property
    def cell_count(self) -> int:
        return int((self.end - self.start).sum())


@kernel
def _paint(rows: Array, starts: Array, ends: Array, shapes: Array, out: Array) -> None:
    for span in range(len(rows)):
        for col in range(starts[span], ends[span]):
            out[rows[span], col] = shapes[span]


@kernel
def _add_up(rows: Array, starts: Array, ends: Array, shapes: Array, values: Array, out: Array) -> None:
    for span in range(len(rows)):
        for col in range(starts[span], ends[span]):
            out[rows[span], col] += values[shapes[span]]


@kernel
def _tally(rows: Array, starts: Array, ends: Array, shapes: Array, codes: Array, counts: Array) -> None:
    for span in range(len(rows)):
        for col in range(starts[span], ends[span]):
            counts[shapes[span], codes[rows[span], col] & 15] += 1
