"""Proposes the study's grid: the DEM's own where that is in true metres with north about up, otherwise UTM."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from rasterio.crs import CRS

from engine.core.errors import InputError
from engine.core.grid import MAX_CELLS, MAX_SIDE_CELLS, Grid
from engine.core.i18n import _
from engine.core.records import Array
from engine.factors.align import SNAP_CELLS
from engine.sources.crs import (
    LONLAT,
    axis_bearings_deg,
    crs_name,
    crs_text,
    ground_steps_m,
    parse_crs,
    reproject_points,
    reproject_shapes,
)
from engine.sources.rasters import RasterFile
from engine.sources.vectors import Shapes
from engine.study.inputs import AreaSettings

MAX_SCALE_ERROR = 0.01
MAX_TURN_DEG = 20  # national grids stay within it, and polar ones would show a map on its side
_MARGIN_M = 2000  # kept around a boundary, for the slopes and catchments that reach into it


def choose_grid(files: Sequence[RasterFile], boundary: Shapes | None, settings: AreaSettings) -> Grid:
    """Return a grid in true metres over the files, or over their part around the boundary."""
    first = files[0]
    lon, lat = _lonlat_points(files, boundary)
    crs = _choose_crs(first.crs, settings.crs, lon, lat)
    if settings.cell_size_m:
        cell_m = settings.cell_size_m
    elif crs == first.crs and _has_upright_square_cells(first):
        cell_m = first.transform.a
    else:
        cell_m = _ground_cell_m(first, lon.mean(), lat.mean())

    x, y = _points_over_files(files, crs)
    extent = np.array([np.nanmin(x), np.nanmin(y), np.nanmax(x), np.nanmax(y)])
    if boundary is not None:
        extent = _cut_to(extent, boundary, crs, max(_MARGIN_M, 5 * cell_m), first.path.name)
    west, south, east, north = extent

    # In the file's own CRS the cells are counted from its corner, so that they can coincide with its own.
    origin_x = first.transform.c if crs == first.crs else 0.0
    origin_y = first.transform.f if crs == first.crs else 0.0
    left = math.floor((west - origin_x) / cell_m + SNAP_CELLS)
    top = math.floor((origin_y - north) / cell_m + SNAP_CELLS)
    width = math.ceil((east - origin_x) / cell_m - SNAP_CELLS) - left
    height = math.ceil((origin_y - south) / cell_m - SNAP_CELLS) - top
    if width * height > MAX_CELLS or max(width, height) > MAX_SIDE_CELLS:
        raise InputError(
            _("{file} would make a grid of {width} × {height} cells, and the limit is {limit} million.").format(
                file=first.path.name, width=width, height=height, limit=MAX_CELLS // 10**6
            ),
            _("Choose a larger cell size or a smaller boundary."),
        )
    return Grid(
        crs=crs_text(crs),
        west=origin_x + left * cell_m,
        north=origin_y - top * cell_m,
        cell_m=cell_m,
        width=max(width, 1),
        height=max(height, 1),
    )


def _has_upright_square_cells(file: RasterFile) -> bool:
    cell_x, skew, _west, tilt, cell_y, _north = file.transform[:6]
    return not skew and not tilt and math.isclose(cell_x, -cell_y, rel_tol=1e-7)


def _lonlat_points(files: Sequence[RasterFile], boundary: Shapes | None) -> tuple[Array, Array]:
    """Return the longitudes and latitudes of points spread over the boundary, or else over the files."""
    if boundary is None:
        lon, lat = _points_over_files(files, LONLAT)
    else:
        lon, lat = _points_over_bounds(shapely.total_bounds(reproject_shapes(boundary.geometry, boundary.crs, LONLAT)))
    is_on_earth = ~np.isnan(lon)
    if not is_on_earth.any():
        first = files[0]
        raise InputError(
            _("{file} lies nowhere on Earth in the CRS {crs}.").format(file=first.path.name, crs=crs_name(first.crs)),
            _("Set its true CRS, and check that x and y are not swapped."),
        )
    lon = lon[is_on_earth]
    lon = (lon - lon[0] + 180) % 360 - 180 + lon[0]  # unbroken across the date line
    return lon, lat[is_on_earth]


def _points_over_bounds(bounds: Array) -> tuple[Array, Array]:
    west, south, east, north = bounds
    x, y = np.meshgrid(np.linspace(west, east, 3), np.linspace(south, north, 3))
    return x.ravel(), y.ravel()


def _points_over_files(files: Sequence[RasterFile], crs: CRS | str) -> tuple[Array, Array]:
    fractions = np.linspace(0, 1, 11)
    across, down = np.meshgrid(fractions, fractions)
    points = []
    for file in files:
        x, y = file.transform * (across.ravel() * file.width, down.ravel() * file.height)
        points.append(reproject_points(x, y, file.crs, crs))
    x, y = np.hstack(points)
    return x, y


def _cut_to(extent: Array, boundary: Shapes, crs: CRS, margin_m: float, dem_name: str) -> Array:
    """Cut the extent of a DEM that is far larger than the boundary, to save time."""
    wanted = boundary.to_crs(crs.to_wkt()).bounds + np.array([-1, -1, 1, 1]) * margin_m
    south_west = np.maximum(extent[:2], wanted[:2])
    north_east = np.minimum(extent[2:], wanted[2:])
    if not (north_east > south_west).all():
        raise boundary_misses(boundary.columns.file, dem_name)
    cut_m2 = np.prod(north_east - south_west)
    whole_m2 = np.prod(extent[2:] - extent[:2])
    return np.concatenate([south_west, north_east]) if cut_m2 < whole_m2 / 2 else extent


def boundary_misses(boundary_name: str, dem_name: str) -> InputError:
    """Return the error for a boundary that lies off the DEM."""
    return InputError(
        _("The boundary {file} does not overlap {dem}.").format(file=boundary_name, dem=dem_name),
        _("Check that both belong to this area, and that their CRS is right."),
    )


def _scale_error(crs: CRS, lon: Array, lat: Array) -> float:
    """Return how far a unit of the CRS is from a metre on the ground, at worst."""
    if not crs.is_projected:
        return math.inf
    extremes = np.array([np.argmin(lon), np.argmax(lon), np.argmin(lat), np.argmax(lat), len(lon) // 2])
    points = zip(*reproject_points(lon[extremes], lat[extremes], LONLAT, crs), strict=True)
    errors = abs(np.array([ground_steps_m(crs, x, y, 100) for x, y in points]) / 100 - 1)
    return float(np.nan_to_num(errors, nan=math.inf).max())


def _turn_deg(crs: CRS, lon: Array, lat: Array) -> float:
    """Return how far the CRS's north is from true north amid the area. It is infinite if the CRS mirrors the ground."""
    x, y = reproject_points(lon.mean(keepdims=True), lat.mean(keepdims=True), LONLAT, crs)
    x_bearing_deg, y_bearing_deg = axis_bearings_deg(crs, x[0], y[0])
    is_mirrored = (x_bearing_deg - y_bearing_deg) % 360 > 180
    return math.inf if is_mirrored else float(abs(y_bearing_deg))


def _choose_crs(file_crs: CRS, wanted: str | None, lon: Array, lat: Array) -> CRS:
    """Return the wanted CRS, or the first that suits the area of: the file's, UTM, and a local equal-area one."""
    if wanted:
        crs = parse_crs(wanted)
        if _scale_error(crs, lon, lat) > 2 * MAX_SCALE_ERROR:
            raise InputError(
                _("The grid cannot be in {crs}: its units are not true metres in this area.").format(crs=crs_name(crs)),
                _("Leave the grid's CRS empty. If you meant the elevation model's own CRS, set that (dem_crs)."),
            )
        if math.isinf(_turn_deg(crs, lon, lat)):
            raise InputError(
                _("The grid cannot be in {crs}: its axes mirror the ground.").format(crs=crs_name(crs)),
                _("Leave the grid's CRS empty. If you meant the elevation model's own CRS, set that (dem_crs)."),
            )
        return crs
    if _scale_error(file_crs, lon, lat) <= MAX_SCALE_ERROR and _turn_deg(file_crs, lon, lat) <= MAX_TURN_DEG:
        return file_crs
    middle_lon = ((lon.min() + lon.max()) / 2 + 180) % 360 - 180
    middle_lat = (lat.min() + lat.max()) / 2
    first_zone_epsg = 32601 if middle_lat >= 0 else 32701
    utm = CRS.from_epsg(first_zone_epsg + int((middle_lon + 180) // 6))
    local = CRS.from_proj4(f"+proj=laea +lon_0={middle_lon:.1f} +lat_0={middle_lat:.1f} +datum=WGS84 +units=m")
    for crs in (utm, local):
        if _scale_error(crs, lon, lat) <= MAX_SCALE_ERROR:
            return crs
    raise InputError(
        _("The area is too large for one grid in true metres."), _("Choose a larger cell size or a smaller boundary.")
    )


def _ground_cell_m(file: RasterFile, lon: float, lat: float) -> float:
    """Return the side of a square as large as the file's cells, to two figures."""
    step = math.sqrt(abs(file.transform.determinant))
    x, y = reproject_points(np.array([lon]), np.array([lat]), LONLAT, file.crs)
    cell_m2 = ground_steps_m(file.crs, x[0], y[0], step).prod()
    return float(f"{math.sqrt(cell_m2):.2g}")
