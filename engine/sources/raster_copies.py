"""Copies that stand in for a raster which GDAL would misread, or cannot open where it is.

Each is made once for a file as it now stands, and lasts until the program ends.
"""

import io
import re
import sys
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import rasterio
from rasterio.io import MemoryFile
from rasterio.transform import Affine

from engine.core.errors import InputError
from engine.core.files import require_disk_space
from engine.core.i18n import _
from engine.core.records import Array
from engine.core.turns import one_at_a_time
from engine.sources.inputs import unreadable

_IS_WINDOWS = sys.platform == "win32"
_HDF5_SIGNATURE = b"\x89HDF"
_GRID_HEADER = re.compile(rb"(?i)(\s*(ncols|nrows|[xy]llc\w+|cellsize|d[xy]|nodata_value)\s+\S+)*")
_NUMBER_BYTES = b"0123456789+-.,eE \t\r\n\x1a"
_WORD = re.compile(rb"(?<!\S)[-+.,\deE]*[^-+.,\deE\s\x1a]\S*")
_MAX_CELLS_PER_POINT = 100  # scattered points fit any lattice that is fine enough


def _stamp(path: Path) -> tuple[int, int, int]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def unpacked(archive: Path) -> Path:
    """Return a folder with the contents of a ZIP file."""
    try:
        return Path(_unpacked(archive, _stamp(archive)).name)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise unreadable(archive, error) from error


@one_at_a_time
@cache
def _unpacked(archive: Path, _version: object) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="versant-", ignore_cleanup_errors=True)
    with zipfile.ZipFile(archive) as contents:
        require_disk_space(Path(folder.name), sum(member.file_size for member in contents.infolist()))
        contents.extractall(folder.name)
    return folder


def readable_name(path: Path, driver: str) -> str:
    """Return the name under which GDAL reads the file's cells rightly: its own, or that of a copy in memory."""
    copy = None
    if driver == "AAIGrid":
        copy = _grid_without_words(path, _stamp(path))
    elif driver == "XYZ":
        copy = _gridded_points(path, _stamp(path))
    elif driver == "netCDF" and _IS_WINDOWS and not str(path).isascii():
        copy = _netcdf_4_in_memory(path, _stamp(path))
    return copy.name if copy is not None else str(path)


@one_at_a_time
@cache
def _netcdf_4_in_memory(path: Path, _version: object) -> MemoryFile | None:
    """On Windows, netcdf-c cannot open NetCDF-4 under a path with an accent. The user's own folders may have one."""
    with path.open("rb") as file:
        if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
            return None
    return MemoryFile(path.read_bytes(), ext=".nc")


@one_at_a_time
@cache
def _grid_without_words(path: Path, _version: object) -> MemoryFile | None:
    """Return an ASCII grid with "nan" for each word, if it has any. GDAL reads "NA", "-nan" and "*" as 0."""
    text = path.read_bytes()
    header = _GRID_HEADER.match(text)
    assert header is not None
    cells = text[header.end() :]
    if not cells.translate(None, _NUMBER_BYTES):
        return None
    # GDAL would read a word that is declared as no-data as 0, too.
    head = re.sub(rb"(?i)(nodata_value\s+)(?![-+.,\de]+(?!\S))\S+", rb"\1nan", header[0])
    return MemoryFile(head + _WORD.sub(b"nan", cells), ext=".asc")


@one_at_a_time
@cache
def _gridded_points(path: Path, _version: object) -> MemoryFile:
    """Return lines of x, y and z as a GeoTIFF. GDAL needs them sorted, refuses "nan", and may fill holes with 0."""
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf").translate(bytes.maketrans(b',;"', b"   ")).lstrip()
    has_header = text[:1].isalpha()
    try:
        x, y, z = np.loadtxt(io.BytesIO(text), skiprows=int(has_header), ndmin=2, unpack=True)
    except ValueError as error:
        raise _not_a_grid(path) from error
    if re.match(rb"(?i)y|lat|north", text):
        x, y = y, x
    cols, step_x = _lattice_places(x, path)
    rows, step_y = _lattice_places(-y, path)
    height = int(rows.max()) + 1
    width = int(cols.max()) + 1
    if height * width > _MAX_CELLS_PER_POINT * len(z) or len(np.unique(rows * width + cols)) < len(z):
        raise _not_a_grid(path)
    values = np.full((height, width), np.nan, np.float32)
    values[rows, cols] = z.clip(-3e38, 3e38)
    transform = Affine(step_x, 0, x.min() - step_x / 2, 0, -step_y, y.max() + step_y / 2)
    copy = MemoryFile(ext=".tif")
    with rasterio.open(copy.name, "w", "GTiff", width, height, 1, dtype="float32", transform=transform) as target:
        target.write(values, 1)
    return copy


def _lattice_places(coordinates: Array, path: Path) -> tuple[Array, float]:
    """Return the index of each coordinate on an even lattice, and its step. Coordinates may have been rounded."""
    lines = np.unique(coordinates)
    if len(lines) < 2 or not np.isfinite(lines).all():
        raise _not_a_grid(path)
    spacings = np.diff(lines)
    step_count = np.round(spacings / np.median(spacings)).sum()
    step = float((lines[-1] - lines[0]) / step_count)
    places = (coordinates - lines[0]) / step
    if abs(places - places.round()).max() > 0.1:
        raise _not_a_grid(path)
    return places.round().astype(np.int64), step


def _not_a_grid(path: Path) -> InputError:
    return InputError(
        _("{file} does not hold x, y and z on a regular grid.").format(file=path.name),
        _("Make a raster from its points in a GIS, and choose that."),
    )
