"""Paints a picture of the ground under the map, at a cost that does not grow with the picture.

A large file with no overviews gets a pyramid in the cache: copies of it, each half as fine as the last.
"""

import math
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from engine.core.cache import cache_folder, key_of
from engine.core.files import atomic_write, require_disk_space
from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.records import Array
from engine.core.turns import one_at_a_time
from engine.reports.painting import MapLayer
from engine.sources.crs import reproject_points
from engine.sources.inputs import RASTER_DRIVERS, file_kind
from engine.sources.pictures import Colouring, open_pictures
from engine.sources.rasters import RasterFile
from engine.study.inputs import Source

BACKDROP_KEY = "backdrop "  # and then the file's path
_LATTICE_PX = 32  # places are reprojected this far apart, and interpolated between
_MOST_DIRECT_PIXELS = 4_000_000  # more than these are not read for one frame
_LEVEL_COUNT = 9
_STRIP_ROWS = 2 ** (_LEVEL_COUNT - 1)


def is_backdrop(source: Source) -> bool:
    """Tells, by its name alone, whether a layer of the user's is a raster, which lies under the map."""
    path = source.path
    if path.exists() and (path.is_dir() or path.suffix.lower() == ".zip"):
        return file_kind(path) == "raster"
    return path.suffix.lower() in RASTER_DRIVERS


def _stamp(path: Path) -> str:
    """Hashing the content of an orthophoto would take longer than showing it."""
    status = path.stat()
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"


class _Sheet:
    """One file of a backdrop. Level n has a pixel for each 2ⁿ by 2ⁿ of the file's."""

    def __init__(self, file: RasterFile, colouring: Colouring, is_alone: bool) -> None:
        self._file = file
        self._colouring = colouring
        with file.borrow() as dataset:
            coarsest_step = max(dataset.overviews(1), default=1)
            is_tiled = file.driver == "GTiff" and dataset.block_shapes[0][1] < file.width
        is_quick = file.width * file.height / coarsest_step**2 <= _MOST_DIRECT_PIXELS and is_alone
        self._needs_pyramid = not (is_quick or file.driver == "MBTiles")
        # A window of a tiled file is quick to read, so its finest level needs no copy.
        self._shapes = {
            level: (math.ceil(file.height / 2**level), math.ceil(file.width / 2**level))
            for level in range(1 if is_tiled else 0, _LEVEL_COUNT)
        }
        self._levels: dict[int, Array] = {}
        self._whole_levels: dict[int, Array] = {}  # the small ones of a file's own, which are read only once
        self._lock = threading.Lock()

    def prepare(self, progress: Progress) -> None:
        """Maps the pyramid into memory, and first builds it if the cache has none. A quick file needs none."""
        for level in range(_LEVEL_COUNT):
            if self._is_read_whole(level) and self._file.driver == "GTiff":
                self._whole_level(level)
        with self._lock:
            if self._levels or not self._needs_pyramid:
                return
            sizes = [height * width for height, width in self._shapes.values()]
            starts = dict(zip(self._shapes, np.cumsum([0, *sizes]).tolist(), strict=False))
            key = key_of("pyramid", _stamp(self._file.path), self._colouring.stretch, sizes)
            path = cache_folder() / f"{key}.rgba"
            if not path.exists() or path.stat().st_size != 4 * sum(sizes):
                require_disk_space(path.parent, 4 * sum(sizes))
                self._write_pyramid(path, starts, progress)
            os.utime(path)
            self._levels = {
                level: np.asarray(np.memmap(path, np.uint32, "c", 4 * starts[level], shape))
                for level, shape in self._shapes.items()
            }

    def _write_pyramid(self, path: Path, starts: dict[int, int], progress: Progress) -> None:
        file = self._file
        with atomic_write(path) as partial, partial.open("wb") as target:
            for top in range(0, file.height, _STRIP_ROWS):
                progress(top / file.height)
                strip = self._colouring.read(file, Window(0, top, file.width, min(_STRIP_ROWS, file.height - top)))
                for level in range(_LEVEL_COUNT):
                    if level in starts:
                        target.seek(4 * (starts[level] + (top >> level) * strip.shape[1]))
                        target.write(strip.data)
                    strip = _halved(strip)

    def _is_read_whole(self, level: int) -> bool:
        return not self._needs_pyramid and self._file.width * self._file.height / 4**level <= _MOST_DIRECT_PIXELS

    def _whole_level(self, level: int) -> Array:
        if level not in self._whole_levels:
            self._whole_levels[level] = self._read_level(Window(0, 0, self._file.width, self._file.height), level)
        return self._whole_levels[level]

    def _read_level(self, window: Window, level: int) -> Array:
        """Reads from the file's own overviews, which are barred everywhere else since they may average data."""

        def read() -> Array:
            with rasterio.Env(GDAL_OVERVIEW_OVERSAMPLING_THRESHOLD="1.2"):
                return self._colouring.read(self._file, window, 2**level)

        # On the main thread, rasterio would lift the bar for all threads.
        with ThreadPoolExecutor(1) as own_thread:
            return own_thread.submit(read).result()

    def paint(self, pixels: Array, x: Array, y: Array) -> None:
        """Paints its part of a frame, whose lattice lies at `x` and `y` in the file's CRS."""
        file = self._file
        cols, rows = ~file.transform * (x, y)
        steps = np.hypot(np.diff(cols), np.diff(rows)) / _LATTICE_PX
        if np.isnan(steps).all():
            return
        left, right = np.clip([np.nanmin(cols) - 1, np.nanmax(cols) + 2], 0, file.width).astype(int).tolist()
        top, bottom = np.clip([np.nanmin(rows) - 1, np.nanmax(rows) + 2], 0, file.height).astype(int).tolist()
        if left == right or top == bottom:
            return
        level = max(round(math.log2(np.nanmedian(steps))), 0)
        stored_level = min(level, _LEVEL_COUNT - 1)
        if stored_level in self._levels:
            _warp(pixels, self._levels[stored_level], cols / 2**stored_level, rows / 2**stored_level)
            return
        if self._is_read_whole(level):
            whole = self._whole_level(level)
            _warp(pixels, whole, cols * whole.shape[1] / file.width, rows * whole.shape[0] / file.height)
            return
        # GDAL copies whole pixels of an overview much faster than it resamples them.
        step = 2**level
        left -= left % step
        top -= top % step
        right = min(right + -right % step, file.width)
        bottom = min(bottom + -bottom % step, file.height)
        window = Window(left, top, right - left, bottom - top)
        is_waiting = self._needs_pyramid and not self._levels
        if is_waiting and window.width * window.height > _MOST_DIRECT_PIXELS:
            return  # the rest of the map must not wait for the pyramid
        image = self._read_level(window, level)
        height, width = image.shape
        _warp(pixels, image, (cols - left) * width / window.width, (rows - top) * height / window.height)


@one_at_a_time
@lru_cache(maxsize=16)
def _sheets(source: Source, _version: str) -> list[tuple[str, _Sheet]]:
    """Returns each file's CRS and sheet. Stretched tiles share one stretch, or their seams would show."""
    files = open_pictures(source)
    first = Colouring.of(files[0])
    sheets = []
    for file in files:
        is_like_first = first.stretch is not None and file.band_count == files[0].band_count
        colouring = first if is_like_first else Colouring.of(file)
        sheets.append((file.crs.to_wkt(), _Sheet(file, colouring, is_alone=len(files) == 1)))
    return sheets


def _present_sheets(source: Source) -> list[tuple[str, _Sheet]]:
    file_kind(source.path)  # refuses a missing file
    return _sheets(source, _stamp(source.path))


def prepare_backdrop(source: Source, progress: Progress) -> None:
    """Builds what a large picture needs. Until then, its layer shows only in close views."""
    sheets = _present_sheets(source)
    for number, (_crs, sheet) in enumerate(sheets):
        sheet.prepare(progress.part(number / len(sheets), (number + 1) / len(sheets)))


def backdrop_layer(key: str, label: str, source: Source) -> MapLayer:
    """Returns the layer of a picture, in its own colours."""
    sheets = _present_sheets(source)

    def paint(frame: Grid, _pixels_per_point: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        rows, cols = np.mgrid[0 : frame.height + _LATTICE_PX : _LATTICE_PX, 0 : frame.width + _LATTICE_PX : _LATTICE_PX]
        x, y = frame.transform * (cols, rows)
        lattices = {crs: reproject_points(x, y, frame.crs, crs) for crs in dict(sheets)}
        for crs, sheet in sheets:
            sheet.paint(pixels, *lattices[crs])
        return pixels

    return MapLayer(key, label, paint, is_backdrop=True)


@kernel
def _halved(image: Array) -> Array:
    """Returns the mean of each two by two packed pixels, without the clear ones."""
    height, width = image.shape
    half = np.zeros(((height + 1) // 2, (width + 1) // 2), np.uint32)
    for row in range(half.shape[0]):
        for col in range(half.shape[1]):
            count = red = green = blue = alpha = 0
            for fine_row in range(2 * row, min(2 * row + 2, height)):
                for fine_col in range(2 * col, min(2 * col + 2, width)):
                    pixel = int(np.int64(image[fine_row, fine_col]))
                    count += pixel != 0
                    red += pixel & 255
                    green += pixel >> 8 & 255
                    blue += pixel >> 16 & 255
                    alpha += pixel >> 24
            if count:
                share = 1 / count
                colour = int(red * share + 0.5) | int(green * share + 0.5) << 8 | int(blue * share + 0.5) << 16
                half[row, col] = colour | int(alpha * share + 0.5) << 24
    return half


@kernel(inline="always")
def _between(one: np.uint32, other: np.uint32, share: np.uint32) -> np.uint32:
    """Mixes packed pixels, two channels at a time, by a share of 256. It keeps to 32 bits, to run on vectors."""
    kept = np.uint32(256 - share)
    even = np.uint32((one & 0xFF00FF) * kept + (other & 0xFF00FF) * share)
    odd = np.uint32((one >> 8 & 0xFF00FF) * kept + (other >> 8 & 0xFF00FF) * share)
    return np.uint32(even >> 8 & 0xFF00FF | odd & 0xFF00FF00)


@kernel
def _warp(pixels: Array, image: Array, cols: Array, rows: Array) -> None:
    """Fills pixels from an image. `cols` and `rows` say where in it each point of the lattice lies."""
    around = np.empty((6, pixels.shape[1]), np.uint32)
    upper_left, upper_right, lower_left, lower_right, across, down = around
    for y in range(pixels.shape[0]):
        _fetch_line(around, image, cols, rows, y)
        line = pixels[y]
        for x in range(len(line)):
            upper = _between(upper_left[x], upper_right[x], across[x])
            lower = _between(lower_left[x], lower_right[x], across[x])
            colour = _between(upper, lower, down[x])
            line[x] = colour if colour else line[x]


@kernel(_nrt=False)
def _fetch_line(around: Array, image: Array, cols: Array, rows: Array, y: int) -> None:
    """Notes the image's four pixels around each of a line, and how far across and down it lies, in 256ths.

    Beside a gap or the image's edge, it notes the nearest pixel alone.
    """
    height, width = image.shape
    for start in range(0, around.shape[1], _LATTICE_PX):
        col, col_step = _along_lattice(cols, y, start)
        row, row_step = _along_lattice(rows, y, start)
        for x in range(start, min(start + _LATTICE_PX, around.shape[1])):
            upper_left = upper_right = lower_left = lower_right = np.uint32(0)
            across = down = 0
            if 128 <= col < 256.0 * width - 128 and 128 <= row < 256.0 * height - 128:
                across = int(col) - 128
                down = int(row) - 128
                # Unsigned, which spares numba the test for an index from the end.
                left, right = np.uint64(across >> 8), np.uint64((across >> 8) + 1)
                top, bottom = np.uint64(down >> 8), np.uint64((down >> 8) + 1)
                upper_left, upper_right = image[top, left], image[top, right]
                lower_left, lower_right = image[bottom, left], image[bottom, right]
            is_among_four = upper_left and upper_right and lower_left and lower_right
            if not is_among_four and 0 <= col < 256.0 * width and 0 <= row < 256.0 * height:
                upper_left = image[int(row) >> 8, int(col) >> 8]
                across = down = 0
            place = np.uint64(x)
            around[0, place] = upper_left
            around[1, place] = upper_right
            around[2, place] = lower_left
            around[3, place] = lower_right
            around[4, place] = across & 255
            around[5, place] = down & 255
            col += col_step
            row += row_step


@kernel(inline="always")
def _along_lattice(places: Array, y: int, x: int) -> tuple[float, float]:
    """Returns the place of the first pixel after a column of the lattice, and the step to the next, in 256ths."""
    above = y // _LATTICE_PX
    before = x // _LATTICE_PX
    down = (y % _LATTICE_PX + 0.5) / _LATTICE_PX
    start = places[above, before] * (1 - down) + places[above + 1, before] * down
    end = places[above, before + 1] * (1 - down) + places[above + 1, before + 1] * down
    step = 256 * (end - start) / _LATTICE_PX
    return 256 * start + step / 2, step
