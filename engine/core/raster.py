"""A layer on a grid, kept in the cache and read or written a window at a time.

Float layers mark missing cells with NaN, and byte layers with 0.
"""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import rasterio
from pydantic import Field
from rasterio.windows import Window

from engine.core.cache import CachedFile, cache_folder
from engine.core.errors import InputError
from engine.core.files import require_disk_space
from engine.core.grid import TILE_CELLS, Grid
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import SILENT, Progress
from engine.core.records import Array

Dtype = Literal["float32", "uint8"]

# Uncompressed, since floats barely shrink. Blocks that hold no data are never written.
_BLOCK_CELLS = 256


class Raster(CachedFile):
    name: str = Field(pattern=r"^[0-9a-f]{32}$")
    grid: Grid
    dtype: Dtype = "float32"

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.name}.tif"

    @property
    def missing(self) -> float:
        return np.nan if self.dtype == "float32" else 0

    def read(self, window: Window | None = None, halo: int = 0) -> Array:
        """A window, grown by `halo` cells. Cells off the grid are missing. Safe on any thread."""
        window = window or self.grid.window
        top, left = window.row_off - halo, window.col_off - halo
        height, width = window.height + 2 * halo, window.width + 2 * halo
        first_row, first_col = max(top, 0), max(left, 0)
        end_row, end_col = min(top + height, self.grid.height), min(left + width, self.grid.width)
        if first_row >= end_row or first_col >= end_col:
            return np.full((height, width), self.missing, self.dtype)
        with self._open() as dataset:
            window = Window(first_col, first_row, end_col - first_col, end_row - first_row)
            values = dataset.read(1, window=window, out_dtype=self.dtype)
        if values.shape == (height, width):
            return values
        margins = (first_row - top, top + height - end_row), (first_col - left, left + width - end_col)
        return np.pad(values, margins, constant_values=self.missing)

    def at(self, rows: Array, cols: Array) -> Array:
        """The values of single cells. A row of -1 gives the missing value."""
        values = np.full(len(rows), self.missing, self.dtype)
        wanted = np.flatnonzero(rows >= 0)
        blocks = rows[wanted] // TILE_CELLS * self.grid.width + cols[wanted] // TILE_CELLS
        order = np.argsort(blocks)
        for group in filter(len, np.split(wanted[order], np.flatnonzero(np.diff(blocks[order])) + 1)):
            top, left = int(rows[group].min()), int(cols[group].min())
            window = Window(left, top, int(cols[group].max()) - left + 1, int(rows[group].max()) - top + 1)
            values[group] = self.read(window)[rows[group] - top, cols[group] - left]
        return values

    def thinned(self, step: int) -> Array:
        """The middle cell of each cell of `grid.coarser(step)`."""
        if step == 1:
            return self.read()
        coarse = self.grid.coarser(step)
        values = np.empty((coarse.height, coarse.width), self.dtype)
        for tile in coarse.tiles(max(2 * TILE_CELLS // step, 1)):
            fine = Window(tile.col_off * step, tile.row_off * step, tile.width * step, tile.height * step)
            values[tile.toslices()] = self.read(fine)[step // 2 :: step, step // 2 :: step]
        return values

    @contextmanager
    def _open(self) -> Iterator[rasterio.DatasetReader]:
        """GDAL handles must not be shared between threads, so each read borrows an idle one or opens its own."""
        with _idle_lock:
            place = next((place for place, (name, _dataset) in enumerate(_idle) if name == self.name), None)
            dataset = None if place is None else _idle.pop(place)[1]
        try:
            if dataset is None:
                with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR", GTIFF_DIRECT_IO="YES"):
                    dataset = rasterio.open(self.path, driver="GTiff")
            yield dataset
        except rasterio.errors.RasterioIOError as error:
            raise InputError(
                _("A working file in {folder} is missing or damaged.").format(folder=cache_folder()),
                _("Empty that folder, then run the step again."),
            ) from error
        with _idle_lock:
            _idle.append((self.name, dataset))
            if len(_idle) > _MAX_IDLE_HANDLES:
                _idle.pop(0)[1].close()


_MAX_IDLE_HANDLES = 384
_idle: list[tuple[str, rasterio.DatasetReader]] = []
_idle_lock = threading.Lock()


def close_idle_handles() -> None:
    """Windows cannot delete a file that is open."""
    with _idle_lock:
        while _idle:
            _idle.pop()[1].close()


class RasterWriter:
    """Use in a `with` block. `raster` can be read once the block has ended without an error."""

    def __init__(self, grid: Grid, dtype: Dtype = "float32") -> None:
        require_disk_space(cache_folder(), grid.cells * np.dtype(dtype).itemsize)
        self.raster = Raster(name=uuid.uuid4().hex, grid=grid, dtype=dtype)
        self._lock = threading.Lock()
        self._dataset = rasterio.open(
            self.raster.path, "w", "GTiff", grid.width, grid.height, 1, grid.crs, grid.transform, dtype,
            self.raster.missing, tiled=True, blockxsize=_BLOCK_CELLS, blockysize=_BLOCK_CELLS, sparse_ok=True,
        )  # fmt: skip

    def write(self, window: Window, values: Array) -> None:
        """Safe on any thread. Cells that are never written are missing."""
        bands = np.ascontiguousarray(values, self.raster.dtype)[None]
        with self._lock:
            self._dataset.write(bands, window=window)

    def __enter__(self) -> "RasterWriter":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_details: object) -> None:
        with self._lock:
            self._dataset.close()
        try:
            # GDAL only logs a block that it could not write while closing, and that block would read as missing.
            require_disk_space(cache_folder(), 0)
        except InputError:
            self.raster.path.unlink()
            raise
        if failure:
            self.raster.path.unlink()


def make_rasters(
    grid: Grid,
    dtypes: Sequence[Dtype],
    compute: Callable[[Window], Sequence[Array]],
    progress: Progress = SILENT,
    tile_cells: int = TILE_CELLS,
) -> list[Raster]:
    """Fill several layers from one pass over the tiles, on all cores."""
    with ExitStack() as stack:
        writers = [stack.enter_context(RasterWriter(grid, dtype)) for dtype in dtypes]

        def fill(tile: Window) -> None:
            for writer, values in zip(writers, compute(tile), strict=True):
                writer.write(tile, values)

        list(in_parallel(fill, grid.tiles(tile_cells), progress))
    return [writer.raster for writer in writers]


def make_raster(
    grid: Grid,
    compute: Callable[[Window], Array],
    progress: Progress = SILENT,
    dtype: Dtype = "float32",
    tile_cells: int = TILE_CELLS,
) -> Raster:
    return make_rasters(grid, [dtype], lambda tile: [compute(tile)], progress, tile_cells)[0]


def raster_from(grid: Grid, values: Array) -> Raster:
    """For layers that are small enough to be made whole."""
    dtype: Dtype = "uint8" if values.dtype in (np.uint8, np.bool_) else "float32"
    return make_raster(grid, lambda tile: values[tile.toslices()], dtype=dtype)
