"""Puts a raster of people on the grid. Each of its cells is shared out, so that nobody is lost or counted twice."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from rasterio.windows import Window

from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.factors.bands import require_chosen_band
from engine.factors.gaps import GapFinder
from engine.sources.crs import reproject_points
from engine.sources.rasters import RasterFile

_BLOCK_CELLS = 1024  # a side of what is read at once
_DECIMALS_OF_A_CELL = 6  # finer than this is rounding, which would spill people over an edge that both grids share


def people_on_grid(files: Sequence[RasterFile], grid: Grid, progress: Progress) -> Raster:
    """Returns the people in each cell of the grid, and closes the files. Where tiles overlap, the first one counts."""
    try:
        for file in files:
            require_chosen_band(file, is_dem=False)
        gaps = GapFinder(is_height=False)
        people = _share_out_files(files, grid, gaps, progress)
        if more_marks := gaps.marks_that_stand_apart():
            gaps = GapFinder(is_height=False, more_marks=more_marks)
            people = _share_out_files(files, grid, gaps, progress.part(1, 1))
    finally:
        for file in files:
            file.close()
    return people


def _share_out_files(files: Sequence[RasterFile], grid: Grid, gaps: GapFinder, progress: Progress) -> Raster:
    sides_by_file = [_cell_sides(file, grid) for file in files]

    def compute(tile: Window) -> Array:
        people = np.zeros((tile.height, tile.width))
        for position, (file, sides) in enumerate(zip(files, sides_by_file, strict=True)):
            for block in _blocks_over(file, grid.part(tile)):
                x, y, amounts = _inhabited_cells(file, block, gaps)
                for earlier in files[:position]:
                    amounts[_has_value(earlier, *reproject_points(x, y, file.crs, earlier.crs), gaps)] = 0
                cols, rows = _in_cells(*reproject_points(x, y, file.crs, grid.crs), grid)
                _share_out(cols - tile.col_off, rows - tile.row_off, amounts, sides, people)
        return people

    return make_raster(grid, compute, progress)


def _in_cells(x: Array, y: Array, grid: Grid) -> Array:
    """Returns the columns and the rows of points, where whole numbers are the edges of cells."""
    cells = np.array([x - grid.west, grid.north - y]) / grid.cell_m
    return cells.round(_DECIMALS_OF_A_CELL)


def _cell_sides(file: RasterFile, grid: Grid) -> Array:
    """Returns the two sides of a file's cell at the middle of the grid, each as so many columns and rows."""
    middle = grid.centres(np.array([grid.height / 2]), np.array([grid.width / 2]))
    x, y = reproject_points(*middle, grid.crs, file.crs)
    steps = file.transform
    corners_x = x + np.array([0, steps.a, steps.b])
    corners_y = y + np.array([0, steps.d, steps.e])
    corners = _in_cells(*reproject_points(corners_x, corners_y, file.crs, grid.crs), grid).T
    return np.ascontiguousarray(corners[1:] - corners[0])


def _blocks_over(file: RasterFile, tile: Grid) -> Iterator[Window]:
    """Yields windows of the file that together hold each of its cells on the tile once."""
    west, south, east, north = tile.bounds
    lattice_x, lattice_y = np.meshgrid(np.linspace(west, east, 9), np.linspace(south, north, 9))
    x, y = reproject_points(lattice_x.ravel(), lattice_y.ravel(), tile.crs, file.crs)
    if np.isnan(x).any():
        return
    shifts = [0]
    if file.crs.is_geographic:  # the file may count longitude from 0 to 360, and the tile may lie across its seam
        x = np.unwrap(x, period=360)
        shifts = [-360, 0, 360]
    for shift in shifts:
        cols, rows = ~file.transform * (x + shift, y)
        for top, height in _stretches(rows, file.height):
            for left, width in _stretches(cols, file.width):
                yield Window(left, top, width, height)


def _stretches(positions: Array, size: int) -> list[tuple[int, int]]:
    """Returns the start and the length of each block that covers these rows or columns, with one more on each side."""
    first = max(math.floor(positions.min()) - 1, 0)
    end = min(math.ceil(positions.max()) + 1, size)
    return [(start, min(_BLOCK_CELLS, end - start)) for start in range(first, end, _BLOCK_CELLS)]


def _read(file: RasterFile, window: Window, gaps: GapFinder) -> Array:
    return np.asarray(sum(map(gaps.clean, file.read(window))) / len(file.bands))


def _inhabited_cells(file: RasterFile, block: Window, gaps: GapFinder) -> tuple[Array, Array, Array]:
    """Returns the x and y of each centre, in the file's CRS, and its people."""
    values = _read(file, block, gaps)
    rows, cols = np.nonzero(values > 0)
    x, y = file.transform * (cols + block.col_off + 0.5, rows + block.row_off + 0.5)
    return x, y, values[rows, cols].astype(float)


def _has_value(file: RasterFile, x: Array, y: Array, gaps: GapFinder) -> Array:
    cols, rows = np.floor(~file.transform * (x, y))
    is_on_file = (cols >= 0) & (cols < file.width) & (rows >= 0) & (rows < file.height)
    has_value = np.zeros(len(x), bool)
    if is_on_file.any():
        rows = rows[is_on_file].astype(int)
        cols = cols[is_on_file].astype(int)
        window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
        values = _read(file, window, gaps)
        has_value[is_on_file] = ~np.isnan(values[rows - rows.min(), cols - cols.min()])
    return has_value


@kernel
def _share_out(cols: Array, rows: Array, amounts: Array, sides: Array, people: Array) -> None:
    """Cuts each cell into upright pieces no larger than the grid's cells, so that a turned cell keeps its shape."""
    width = np.hypot(sides[0, 0], sides[1, 0])
    height = np.hypot(sides[0, 1], sides[1, 1])
    if not (width > 0 and height > 0):  # the grid lies where the file's CRS does not reach
        return
    cuts = math.ceil(max(width, height))
    for cell in range(len(amounts)):
        if np.isnan(cols[cell]):
            continue
        for along in range(cuts):
            for across in range(cuts):
                first_share = (along + 0.5) / cuts - 0.5
                second_share = (across + 0.5) / cuts - 0.5
                col = cols[cell] + first_share * sides[0, 0] + second_share * sides[1, 0]
                row = rows[cell] + first_share * sides[0, 1] + second_share * sides[1, 1]
                _add_piece(col, row, width / cuts, height / cuts, amounts[cell] / cuts**2, people)


@kernel
def _add_piece(col: float, row: float, width: float, height: float, amount: float, people: Array) -> None:
    """Gives each cell under a piece its share by area. The piece is centred on this column and row."""
    left = col - width / 2
    top = row - height / 2
    for target_row in range(max(math.floor(top), 0), min(math.ceil(top + height), people.shape[0])):
        row_share = (min(top + height, target_row + 1) - max(top, target_row)) / height
        for target_col in range(max(math.floor(left), 0), min(math.ceil(left + width), people.shape[1])):
            col_share = (min(left + width, target_col + 1) - max(left, target_col)) / width
            people[target_row, target_col] += amount * row_share * col_share
