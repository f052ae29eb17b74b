"""Proposes the study's grid: the DEM's own where that is in true metres, otherwise UTM."""

import math
from collections.abc import Sequence

import numpy as np
from rasterio.crs import CRS

from engine.core.errors import InputError
from engine.core.grid import MAX_CELLS, MAX_SIDE_CELLS, Grid
from engine.core.i18n import _
from engine.core.records import Array
from engine.factors.align import SNAP_CELLS
from engine.sources.crs import LONLAT, crs_name, crs_text, ground_steps_m, move_points, parse_crs
from engine.sources.rasters import RasterFile
from engine.sources.vectors import Shapes
from engine.study.inputs import AreaSettings

MAX_SCALE_ERROR = 0.01
_MARGIN_M = 2000  # kept around a boundary, for the slopes and catchments that reach into it


def choose_grid(files: Sequence[RasterFile], boundary: Shapes | None, settings: AreaSettings) -> Grid:
    first = files[0]
    lon, lat = _outline(files, LONLAT) if boundary is None else _frame(boundary.moved_to(LONLAT).bounds)
    if np.isnan(lon).all():
        raise InputError(
            _("{file} lies nowhere on Earth in the CRS {crs}.").format(file=first.path.name, crs=crs_name(first.crs)),
            _("Set its true CRS, and check that x and y are not swapped."),
        )
    lon, lat = lon[~np.isnan(lon)], lat[~np.isnan(lon)]
    lon = (lon - lon[0] + 180) % 360 - 180 + lon[0]  # unbroken across the date line
    crs = _choose_crs(first.crs, settings.crs, lon, lat)

    cell_x, skew, west, tilt, cell_y, north = first.transform[:6]
    is_own = crs == first.crs and not skew and not tilt and math.isclose(cell_x, -cell_y, rel_tol=1e-7)
    cell_m = settings.cell_size_m or (cell_x if is_own else _ground_cell_m(first, lon.mean(), lat.mean()))
    if crs != first.crs:
        west = north = 0.0

    x, y = _outline(files, crs)
    extent = np.array([np.nanmin(x), np.nanmin(y), np.nanmax(x), np.nanmax(y)])
    if boundary is not None:
        extent = _cut_to(extent, boundary, crs, max(_MARGIN_M, 5 * cell_m), first.path.name)
    left, top = (math.floor(cells / cell_m + SNAP_CELLS) for cells in (extent[0] - west, north - extent[3]))
    right, bottom = (math.ceil(cells / cell_m - SNAP_CELLS) for cells in (extent[2] - west, north - extent[1]))
    width, height = right - left, bottom - top
    if width * height > MAX_CELLS or max(width, height) > MAX_SIDE_CELLS:
        raise InputError(
            _("{file} would make a grid of {width} × {height} cells, and the limit is {limit} million.").format(
                file=first.path.name, width=width, height=height, limit=MAX_CELLS // 10**6
            ),
            _("Choose a larger cell size or a smaller boundary."),
        )
    return Grid(
        crs=crs_text(crs), west=west + left * cell_m, north=north - top * cell_m, cell_m=cell_m,
        width=max(width, 1), height=max(height, 1),
    )  # fmt: skip


def _frame(bounds: Array) -> tuple[Array, Array]:
    x, y = np.meshgrid(np.linspace(bounds[0], bounds[2], 3), np.linspace(bounds[1], bounds[3], 3))
    return x.ravel(), y.ravel()


def _outline(files: Sequence[RasterFile], crs: CRS | str) -> tuple[Array, Array]:
    across, down = (axis.ravel() for axis in np.meshgrid(*[np.linspace(0, 1, 11)] * 2))
    outlines = [(file.transform * (across * file.width, down * file.height), file.crs) for file in files]
    moved = [move_points(x, y, own, crs) for (x, y), own in outlines]
    return tuple(np.hstack(moved))


def _cut_to(extent: Array, boundary: Shapes, crs: CRS, margin_m: float, dem_name: str) -> Array:
    """A DEM that is far larger than the boundary is cut, to save time."""
    wanted = boundary.moved_to(crs.to_wkt()).bounds + np.array([-1, -1, 1, 1]) * margin_m
    cut = np.concatenate([np.maximum(extent[:2], wanted[:2]), np.minimum(extent[2:], wanted[2:])])
    if not (cut[2:] > cut[:2]).all():
        raise boundary_misses(boundary.columns.file, dem_name)
    return cut if np.prod(cut[2:] - cut[:2]) < np.prod(extent[2:] - extent[:2]) / 2 else extent


def boundary_misses(boundary_name: str, dem_name: str) -> InputError:
    return InputError(
        _("The boundary {file} does not overlap {dem}.").format(file=boundary_name, dem=dem_name),
        _("Check that both belong to this area, and that their CRS is right."),
    )


def _scale_error(crs: CRS, lon: Array, lat: Array) -> float:
    """How far a unit of the CRS is from a metre on the ground, at worst."""
    if not crs.is_projected:
        return math.inf
    extremes = np.array([np.argmin(lon), np.argmax(lon), np.argmin(lat), np.argmax(lat), len(lon) // 2])
    points = zip(*move_points(lon[extremes], lat[extremes], LONLAT, crs), strict=True)
    errors = abs(np.array([ground_steps_m(crs, x, y, 100) for x, y in points]) / 100 - 1)
    return float(np.nan_to_num(errors, nan=math.inf).max())


def _choose_crs(own: CRS, wanted: str | None, lon: Array, lat: Array) -> CRS:
    if wanted:
        if _scale_error(crs := parse_crs(wanted), lon, lat) > 2 * MAX_SCALE_ERROR:
            raise InputError(
                _("The grid cannot be in {crs}: its units are not true metres in this area.").format(crs=crs_name(crs)),
                _("Leave the grid's CRS empty. If you meant the elevation model's own CRS, set that (dem_crs)."),
            )
        return crs
    if _scale_error(own, lon, lat) <= MAX_SCALE_ERROR:
        return own
    middle_lon, middle_lat = ((lon.min() + lon.max()) / 2 + 180) % 360 - 180, (lat.min() + lat.max()) / 2
    utm = CRS.from_epsg((32601 if middle_lat >= 0 else 32701) + int((middle_lon + 180) // 6))
    local = CRS.from_proj4(f"+proj=laea +lon_0={middle_lon:.1f} +lat_0={middle_lat:.1f} +datum=WGS84 +units=m")
    for crs in (utm, local):
        if _scale_error(crs, lon, lat) <= MAX_SCALE_ERROR:
            return crs
    raise InputError(
        _("The area is too large for one grid in true metres."), _("Choose a larger cell size or a smaller boundary.")
    )


def _ground_cell_m(file: RasterFile, lon: float, lat: float) -> float:
    """The side of a square as large as the file's cells, to two figures."""
    step = math.sqrt(abs(file.transform.determinant))
    x, y = move_points(np.array([lon]), np.array([lat]), LONLAT, file.crs)
    return float(f"{math.sqrt(ground_steps_m(file.crs, x[0], y[0], step).prod()):.2g}")
