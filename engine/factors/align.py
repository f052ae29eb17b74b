"""Puts raster files on the study's grid. Numbers are interpolated, classes never, and a gap stays a gap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Notice
from engine.factors.gaps import GapFinder
from engine.sources.crs import move_points
from engine.sources.rasters import RasterFile

# In counts, such as of people, a gap means none. Angles are not interpolated: between 358° and 2° does not lie 180°.
Content = Literal["heights", "numbers", "counts", "classes", "angles"]
_ORDERS = {"heights": 3, "numbers": 1, "counts": 1, "classes": 0, "angles": 0}  # of the interpolation

SNAP_CELLS = 1e-3  # a shift this small is rounding in the file's header
_LATTICE_CELLS = 16  # cells between exactly transformed points; in between the error is far under a millimetre
_TILES_AGREE_M = 100
_MAX_READ_CELLS = 4096  # a side; a much finer source is thinned before it is averaged


@dataclass(frozen=True)
class Aligned:
    raster: Raster
    low: float
    high: float
    notices: tuple[Notice, ...]


def _fill(values: Array, more: Array, file: RasterFile, gaps: GapFinder) -> None:
    """Fills the gaps of `values`. Tiles of heights must agree where they overlap: a folder may also hold masks."""
    is_gap = np.isnan(values)
    if gaps.is_height and not is_gap.all():
        steps = abs(values - more)
        if (steps > _TILES_AGREE_M).sum() > max((steps <= _TILES_AGREE_M).sum(), 100):
            raise InputError(
                _("{file} overlaps another tile, but holds very different heights.").format(file=file.path.name),
                _("Choose only the tiles of one elevation model, without masks or other layers."),
            )
    np.copyto(values, more, where=is_gap)


class _Mosaic:
    """Files whose cells lie on one lattice, read as one, so that interpolation crosses their seams."""

    def __init__(self, first: RasterFile) -> None:
        self.first, self.crs, self.transform = first, first.crs, first.transform
        self._files: list[tuple[RasterFile, int, int]] = []
        self._place(first, 0, 0)

    def _place(self, file: RasterFile, row: int, col: int) -> None:
        """In degrees it also lies one turn to the east and west, for an area across the seam of a global file."""
        self._files.append((file, row, col))
        if self.crs.is_geographic and not self.transform.b:
            turn_cells = 360 / abs(self.transform.a)
            if abs(turn_cells - round(turn_cells)) < 10 * SNAP_CELLS:
                self._files += [(file, row, col + turn * round(turn_cells)) for turn in (-1, 1)]

    def adopt(self, file: RasterFile) -> bool:
        cols, rows = ~self.transform * file.corners
        col, row = round(cols[0]), round(rows[0])
        misfit = max(abs(cols[2] - col - file.width), abs(rows[2] - row - file.height), abs(cols[0] - col))
        fits = file.crs == self.crs and max(misfit, abs(rows[0] - row)) < 10 * SNAP_CELLS
        if fits:
            self._place(file, row, col)
        return fits

    def read(self, top: int, left: int, height: int, width: int, step: int, gaps: GapFinder) -> Array:
        """Every step-th cell of a window that may reach past the files."""
        values = np.full((height, width), np.nan, np.float32)
        for file, row, col in self._files:
            first_row, end_row = max(-((top - row) // step), 0), min((row + file.height - top) // step, height)
            first_col, end_col = max(-((left - col) // step), 0), min((col + file.width - left) // step, width)
            if first_row < end_row and first_col < end_col:
                size = (end_col - first_col) * step, (end_row - first_row) * step
                window = Window(left + first_col * step - col, top + first_row * step - row, *size)
                bands = map(gaps.clean, file.read(window, step))
                mean = next(bands) if len(file.bands) == 1 else sum(bands) / len(file.bands)
                target = values[first_row:end_row, first_col:end_col]
                _fill(target, np.asarray(mean), file, gaps)
        return values

    def on(self, tile: Grid, content: Content, gaps: GapFinder) -> Array:
        cols, rows = self._lattice(tile)
        if np.isnan(cols).any():
            return np.full((tile.height, tile.width), np.nan, np.float32)
        steps = np.indices(cols.shape) * _LATTICE_CELLS
        top, left = round(rows[0, 0] - 0.5), round(cols[0, 0] - 0.5)
        if max(abs(rows - 0.5 - top - steps[0]).max(), abs(cols - 0.5 - left - steps[1]).max()) < SNAP_CELLS:
            return self.read(top, left, tile.height, tile.width, 1, gaps)

        spans = [np.hypot(*(axis[at] - axis[0, 0] for axis in (cols, rows))) for at in ((0, 1), (1, 0))]
        finer = min(spans) / _LATTICE_CELLS  # source cells across one of ours
        step = max(int(max(np.ptp(cols), np.ptp(rows)) / _MAX_READ_CELLS), 1)
        block = max(int(finer / step + SNAP_CELLS), 1) if _ORDERS[content] else 1
        size = step * block
        top, left = (int(axis.min() // size - 3) * size for axis in (rows, cols))
        height, width = int((rows.max() - top) / size) + 4, int((cols.max() - left) / size) + 4
        source = self.read(top, left, height * block, width * block, step, gaps)
        if content == "counts":
            source = np.nan_to_num(source)
        if block > 1:
            source = _block_means(source, block)
        values = np.empty((tile.height, tile.width), np.float32)
        order = 0 if content == "counts" and finer < 1 else _ORDERS[content]  # people stay within their own cell
        _resample(source, (rows - top) / size, (cols - left) / size, order, values)
        return values

    def _lattice(self, tile: Grid) -> tuple[Array, Array]:
        """Where some of the tile's cell centres lie in the source, in its columns and rows."""
        rows, cols = np.indices((tile.height // _LATTICE_CELLS + 2, tile.width // _LATTICE_CELLS + 2)) * _LATTICE_CELLS
        x, y = move_points(*tile.centres(rows, cols), tile.crs, self.crs)
        if self.crs.is_geographic:  # the file may count longitude from 0 to 360
            middle = self.first.corners[0].mean()
            x = x + 360 * np.round((middle - x[0, 0]) / 360) + 360 * np.round((x[0, 0] - x) / 360)
        inverse: Affine = ~self.transform
        return inverse * (x, y)


def _mosaics(files: Sequence[RasterFile]) -> list[_Mosaic]:
    mosaics: list[_Mosaic] = []
    for file in files:
        if not any(mosaic.adopt(file) for mosaic in mosaics):
            mosaics.append(_Mosaic(file))
    return mosaics


def _read_on(mosaics: list[_Mosaic], grid: Grid, content: Content, gaps: GapFinder) -> Array:
    values = mosaics[0].on(grid, content, gaps)
    for mosaic in mosaics[1:]:
        _fill(values, mosaic.on(grid, content, gaps), mosaic.first, gaps)
    return values


def glance(files: Sequence[RasterFile], frame: Grid) -> Array:
    """The nearest values on a small grid, for display."""
    return _read_on(_mosaics(files), frame, "classes", GapFinder(is_height=False))


def align(files: Sequence[RasterFile], grid: Grid, content: Content, progress: Progress, scale: float = 1) -> Aligned:
    mosaics = _mosaics(files)

    def compute(tile: Window) -> Array:
        values = _read_on(mosaics, grid.part(tile), content, gaps)
        return values if scale == 1 else values * scale

    try:
        gaps = GapFinder(content == "heights")
        raster = make_raster(grid, compute, progress)
        if apart := gaps.apart():
            gaps = GapFinder(content == "heights", apart)
            raster = make_raster(grid, compute, progress.part(1, 1))
    finally:
        for file in files:
            file.close()
    return Aligned(raster, gaps.low * scale, gaps.high * scale, gaps.notices(files[0].path.name))


def _block_means(values: Array, side: int) -> Array:
    """A block that is mostly gap is a gap."""
    blocks = values.reshape(len(values) // side, side, -1, side)
    counts = np.isfinite(blocks).sum(axis=(1, 3))
    means = np.nansum(blocks, axis=(1, 3), dtype=np.float64) / np.maximum(counts, 1)
    return np.where(2 * counts > side * side, means, np.nan).astype(np.float32)


@kernel
def _between(lattice: Array, row: int, col: int) -> float:
    top, left = row // _LATTICE_CELLS, col // _LATTICE_CELLS
    down, right = row % _LATTICE_CELLS / _LATTICE_CELLS, col % _LATTICE_CELLS / _LATTICE_CELLS
    upper = lattice[top, left] * (1 - right) + lattice[top, left + 1] * right
    lower = lattice[top + 1, left] * (1 - right) + lattice[top + 1, left + 1] * right
    return upper * (1 - down) + lower * down


@kernel
def _cubic(before: float, start: float, end: float, after: float, at: float) -> float:
    """Catmull-Rom. Linear interpolation would print the source's cells into the curvature."""
    bend = 2 * before - 5 * start + 4 * end - after + at * (3 * (start - end) + after - before)
    return start + 0.5 * at * (end - before + at * bend)


@kernel
def _cubic_row(source: Array, row: int, col: int, at: float) -> float:
    return _cubic(source[row, col - 1], source[row, col], source[row, col + 1], source[row, col + 2], at)


@kernel
def _resample(source: Array, rows: Array, cols: Array, order: int, out: Array) -> None:
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            y, x = _between(rows, row, col), _between(cols, row, col)
            nearest = out[row, col] = source[int(y + 1e-6), int(x + 1e-6)]
            if order == 0 or np.isnan(nearest):
                continue
            top, left = int(y - 0.5), int(x - 0.5)
            down, right = y - 0.5 - top, x - 0.5 - left
            value = np.nan
            if order == 3:
                value = _cubic(
                    _cubic_row(source, top - 1, left, right), _cubic_row(source, top, left, right),
                    _cubic_row(source, top + 1, left, right), _cubic_row(source, top + 2, left, right), down,
                )  # fmt: skip
            if np.isnan(value):
                total = weights = 0.0
                for below in range(2):
                    for beside in range(2):
                        corner = source[top + below, left + beside]
                        if np.isnan(corner) and order == 3:  # continue the slope past the edge, rather than level it
                            corner = 2 * nearest - source[2 * int(y) - top - below, 2 * int(x) - left - beside]
                        if not np.isnan(corner):
                            weight = (down if below else 1 - down) * (right if beside else 1 - right)
                            total, weights = total + weight * corner, weights + weight
                value = total / weights
            out[row, col] = value
