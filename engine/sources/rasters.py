"""Raster files as users have them: one file or many tiles, read as float32 with NaN for gaps."""

import math
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.enums import MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.transform import Affine
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.files import vrt_source_names
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.crs import LONLAT, checked_crs, vertical_unit
from engine.sources.inputs import RASTER_DRIVERS, choose_layer, file_kind, unreadable
from engine.sources.netcdf import band_months
from engine.study.inputs import LayerSource

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)  # we refuse such files in our own words

_MAX_VRT_DEPTH = 4
_NOT_TILES = (".vrt", ".sgrd", ".png", ".jpg")  # they repeat or merely picture the tiles


@dataclass(frozen=True)
class RasterFile:
    """Reads one file's wanted bands, which are those whose mean the user asked for."""

    path: Path
    address: str  # what GDAL opens
    driver: str
    crs: CRS
    transform: Affine
    width: int
    height: int
    bands: tuple[int, ...]
    band_count: int
    nodata: float | None  # as the user set it, on top of the file's own
    declared_unit: str
    _idle: list[rasterio.DatasetReader] = field(default_factory=list, compare=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, compare=False)

    @property
    def corners(self) -> tuple[Array, Array]:
        """Return the x and y of the four corners, in the file's CRS."""
        cols = np.array([0, 1, 1, 0]) * self.width
        rows = np.array([0, 0, 1, 1]) * self.height
        return self.transform * (cols, rows)

    def read(self, window: Window, step: int = 1) -> Iterator[Array]:
        """Yield each wanted band in turn, of a window that lies on the file. With a step, read every step-th cell."""
        shape = (math.ceil(window.height / step), math.ceil(window.width / step))
        with self._borrow() as dataset:
            for band in self.bands:
                yield self._read_band(dataset, band, window, shape)

    def _read_band(self, dataset: rasterio.DatasetReader, band: int, window: Window, shape: tuple[int, int]) -> Array:
        raw = dataset.read(band, window=window, out_shape=shape)
        gaps = ~np.isfinite(raw)
        for nodata in (dataset.nodatavals[band - 1], self.nodata):
            if nodata is not None:
                with np.errstate(over="ignore"):
                    gaps |= raw == nodata
        if MaskFlags.per_dataset in dataset.mask_flag_enums[band - 1]:
            gaps |= dataset.read_masks(band, window=window, out_shape=shape) == 0
        values = _as_float32(raw)
        values[gaps] = np.nan
        scale = dataset.scales[band - 1]
        offset = dataset.offsets[band - 1]
        if scale == 1 and offset == 0:
            return values
        # Once scaled, the usual marks of a gap could not be told from data.
        values[(raw == -9999) | (raw == -32768)] = np.nan
        return values * np.float32(scale) + np.float32(offset)

    @contextmanager
    def _borrow(self) -> Iterator[rasterio.DatasetReader]:
        """Lend a handle, since threads must not share one. Reusing one keeps the blocks that it has unpacked."""
        try:
            with self._lock:
                dataset = self._idle.pop() if self._idle else rasterio.open(self.address, driver=self.driver)
            yield dataset
            self._idle.append(dataset)
        except RasterioError as error:
            raise unreadable(self.path, error) from error

    def close(self) -> None:
        """Close the idle handles. A later read opens the file again."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()


def _as_float32(raw: Array) -> Array:
    if raw.itemsize < 8:
        return raw.astype(np.float32, copy=False)
    return raw.clip(-3e38, 3e38).astype(np.float32)  # larger values would overflow


def raster_paths(paths: Sequence[Path]) -> list[Path]:
    """Return the rasters, with each folder replaced by its tiles. An Esri grid folder is one raster."""
    rasters = []
    for path in paths:
        if file_kind(path) != "raster":
            raise InputError(_("{file} is not a raster.").format(file=path.name), _("Choose another file."))
        if path.is_dir() and not _is_esri_grid(path):
            rasters += _tiles_in(path)
        else:
            rasters.append(path)
    return rasters


def _tiles_in(folder: Path) -> list[Path]:
    tile_suffixes = RASTER_DRIVERS.keys() - _NOT_TILES
    visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    tiles = [path for path in visible if path.suffix.lower() in tile_suffixes]
    tiles += filter(_is_esri_grid, visible)
    if not tiles:
        raise InputError(_("{file} holds no data.").format(file=folder.name), _("Choose another file."))
    return tiles


def _is_esri_grid(path: Path) -> bool:
    return (path / "hdr.adf").exists() or (path / "HDR.ADF").exists()


def _address_and_driver(path: Path) -> tuple[str, str]:
    if path.is_dir():
        return str(path), "AIG"
    suffix = path.suffix.lower()
    data_file = path.with_suffix(".sdat") if suffix == ".sgrd" else path
    return str(data_file), RASTER_DRIVERS[suffix]


def _require_local_sources(vrt: Path, depth: int = 0) -> None:
    """Refuse a VRT unless each of its sources is a raster on this computer.

    GDAL opens a VRT's sources with any driver, wherever they are, and reads a missing one as a gap.
    """
    for name in vrt_source_names(vrt):
        source = vrt.parent / name
        is_remote = re.match(r"(?i)[a-z_]{2,}:|[/\\]{2}|/vsi|<", name)
        if is_remote or depth > _MAX_VRT_DEPTH or not source.exists() or file_kind(source) != "raster":
            raise InputError(
                _("{file} points to {source}, which is not a raster on this computer.").format(
                    file=vrt.name, source=name[:100]
                ),
                _("Versant never goes online. Copy the data beside the file, or choose the tiles themselves."),
            )
        address, driver = _address_and_driver(source)
        if driver == "VRT":
            _require_local_sources(source, depth + 1)
        rasterio.open(address, driver=driver).close()


def variable_names(path: Path) -> list[str]:
    """Return the variables of a NetCDF file that has several, and nothing for any other file."""
    address, driver = _address_and_driver(path)
    if driver != "netCDF":
        return []
    with rasterio.open(address, driver=driver) as dataset:
        names = [name.rpartition(":")[2] for name in dataset.subdatasets]
    return [name for name in names if not name.endswith(("bnds", "bounds"))]


def open_raster(source: LayerSource) -> RasterFile:
    """Check one raster file's position, CRS and bands, and return its reader. No cells are read yet."""
    path = source.path
    address, driver = _address_and_driver(path)
    try:
        if driver == "VRT":
            _require_local_sources(path)
        if variables := variable_names(path):
            variable = choose_layer(path, variables, source.layer)
            address = f'NETCDF:"{path}":{variable}'
        with rasterio.open(address, driver=driver) as dataset:
            return _checked_file(source, dataset, address, driver)
    except (RasterioError, OSError) as error:
        raise unreadable(path, error) from error


def _checked_file(source: LayerSource, dataset: rasterio.DatasetReader, address: str, driver: str) -> RasterFile:
    if dataset.transform.is_identity or not dataset.count or not dataset.transform.determinant:
        raise InputError(
            _("{file} does not say where on the ground it lies.").format(file=source.path.name),
            _("Georeference it, or copy its world file beside it."),
        )
    declared_crs = dataset.crs
    if not declared_crs and "degrees_east" in dataset.tags().values():
        declared_crs = LONLAT
    corner_x, corner_y = dataset.transform * (np.array([0, dataset.width]), np.array([0, dataset.height]))
    bands = _wanted_bands(source, dataset)
    crs = checked_crs(source.path.name, declared_crs, source.crs, corner_x, corner_y)
    unit = dataset.units[bands[0] - 1] or vertical_unit(source.crs or declared_crs)
    return RasterFile(
        path=source.path,
        address=address,
        driver=driver,
        crs=crs,
        transform=dataset.transform,
        width=dataset.width,
        height=dataset.height,
        bands=bands,
        band_count=dataset.count,
        nodata=source.nodata,
        declared_unit=unit,
    )


def _wanted_bands(source: LayerSource, dataset: rasterio.DatasetReader) -> tuple[int, ...]:
    """Return the bands that the user chose by number or by month, or else the first."""
    name = source.path.name
    bands = source.band
    if max(bands, default=0) > dataset.count:
        raise InputError(
            _("{file} has no band {band}.").format(file=name, band=max(bands)),
            _("Choose from 1 to {count}.").format(count=dataset.count),
        )
    if source.months:
        months = band_months(dataset)
        candidates = bands or dataset.indexes
        bands = tuple(band for band in candidates if months.get(band) in source.months)
        if not bands:
            raise InputError(
                _("{file} has no time step that is dated in those months.").format(file=name),
                _("Choose its bands by number instead."),
            )
    if not bands and dataset.count > 1 and dataset.driver == "netCDF":
        raise InputError(
            _("{file} has {count} time steps.").format(file=name, count=dataset.count),
            _("Choose the months or the bands to average."),
        )
    return bands or (1,)
