"""Coordinate systems: reading them, doubting them, and moving between them. x is always east or longitude."""

import re

import numpy as np
import rasterio.warp
import shapely
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS

from engine.core.errors import InputError, MissingCrsError
from engine.core.i18n import _
from engine.core.records import Array

LONLAT = "EPSG:4326"

_CODE_PROJ_OR_WKT = re.compile(r'(?i)(epsg|esri|ignf|ogc):[\w+]+$|\+proj=|\w+\["')
_MAX_POINTS_PER_CALL = 50_000  # rasterio holds the GIL, and answers in lists


def parse_crs(text: str | CRS) -> CRS:
    """Return the horizontal part of a CRS that is given as a code, WKT or PROJ text."""
    crs = _whole_crs(text)
    parts = crs.to_dict(projjson=True).get("components")
    return CRS.from_dict(parts[0]) if parts else crs


def vertical_unit(text: str | CRS) -> str:
    """Return the unit of heights that a CRS declares, or empty text if it declares none."""
    return str(_whole_crs(text).to_dict().get("vunits", ""))


def _whole_crs(text: str | CRS) -> CRS:
    if isinstance(text, str):
        text = re.sub(r"^(?:epsg[ :]*)?(\d+)$", r"EPSG:\1", text.strip(), flags=re.IGNORECASE)
        text = re.sub(r"(?i)^wgs ?(19)?84$", LONLAT, text)
    try:
        # GDAL would also take a path or an address, and fetch it.
        if isinstance(text, str) and not _CODE_PROJ_OR_WKT.match(text):
            raise ValueError(text)
        with rasterio.Env():
            return CRS.from_user_input(text)
    except ValueError as error:
        raise InputError(
            _("{crs} is not a known coordinate system.").format(crs=str(text)[:60]),
            _("Give its EPSG code, for example EPSG:32643."),
        ) from error


def crs_text(crs: CRS) -> str:
    """Return the CRS's code where one fits exactly, and otherwise its WKT."""
    authority = crs.to_authority(confidence_threshold=100)
    return ":".join(authority) if authority else crs.to_wkt()


def crs_name(crs: CRS | str) -> str:
    """Return a short name for people, such as `WGS 84 / UTM zone 43N (EPSG:32643)`."""
    crs = parse_crs(crs)
    name = crs.to_wkt().split('"')[1]
    authority = crs.to_authority()
    if authority:
        return f"{name} ({':'.join(authority)})"
    return crs.to_proj4() if name == "unknown" else name


def checked_crs(file: str, declared: str | CRS | None, override: str | None, x: Array, y: Array) -> CRS:
    """Return the CRS that the user set, or else the file's. Refuse it if the coordinates contradict it."""
    is_finite = np.isfinite(x) & np.isfinite(y)
    like_degrees = (abs(x[is_finite]) <= 366) & (abs(y[is_finite]) <= 95)
    likely_crs = LONLAT if like_degrees.sum() > 0.9 * len(like_degrees) else ""
    chosen = override or declared
    crs = parse_crs(chosen) if chosen else None
    if crs is None or not (crs.is_projected or crs.is_geographic):
        raise MissingCrsError(
            file,
            _("{file} does not say which coordinate system (CRS) it is in.").format(file=file),
            _("Set its CRS, for example EPSG:4326 for longitude and latitude."),
            likely_crs,
        )
    if is_finite.any() and crs.is_geographic and like_degrees.mean() < 0.5:
        raise MissingCrsError(
            file,
            _("{file} claims the CRS {crs}, which is in degrees, but its coordinates are too large for that.").format(
                file=file, crs=crs_name(crs)
            ),
            _("Set its true CRS, and check that x and y are not swapped."),
        )
    if is_finite.any() and crs.is_projected and like_degrees.mean() > 0.9 and not override:
        raise MissingCrsError(
            file,
            _("{file} claims the CRS {crs}, but its coordinates look like degrees.").format(
                file=file, crs=crs_name(crs)
            ),
            _("Set its CRS, for example EPSG:4326 for longitude and latitude."),
            likely_crs,
        )
    return crs


def reproject_points(x: Array, y: Array, source: CRS | str, target: CRS | str) -> tuple[Array, Array]:
    """Reproject points. Those that do not exist in either system come back as NaN."""
    source = CRS.from_user_input(source)
    target = CRS.from_user_input(target)
    x = np.asarray(x, np.float64)
    y = np.asarray(y, np.float64)
    if source == target:
        return x, y
    is_valid = np.isfinite(x) & np.isfinite(y)
    if source.is_geographic:
        is_valid &= (abs(x) <= 360) & (abs(y) <= 90)
    moved = np.full((2, *x.shape), np.nan)
    moved[:, is_valid] = _transform(x[is_valid], y[is_valid], source, target)
    moved[:, ~np.isfinite(moved).all(axis=0)] = np.nan
    return moved[0], moved[1]


def _transform(x: Array, y: Array, source: CRS, target: CRS) -> Array:
    """Return the reprojected x and y as two rows.

    One point outside a projection's domain fails the whole call, so halve the points until it is alone.
    """
    if len(x) <= _MAX_POINTS_PER_CALL:
        try:
            return np.array(rasterio.warp.transform(source, target, x, y))
        except CPLE_BaseError:
            if len(x) <= 1:
                return np.full((2, len(x)), np.nan)
    half = len(x) // 2
    first_half = _transform(x[:half], y[:half], source, target)
    second_half = _transform(x[half:], y[half:], source, target)
    return np.hstack([first_half, second_half])


def reproject_shapes(shapes: Array, source: CRS | str, target: CRS | str) -> Array:
    """Reproject shapes. Those that do not exist in the target come back as None."""
    source = CRS.from_user_input(source)
    if source == CRS.from_user_input(target):
        return shapes
    # A long straight edge bends in another projection.
    usual_edge_length = 0.02 if source.is_geographic else 2000.0
    max_edge_length = np.maximum(usual_edge_length, np.nan_to_num(shapely.length(shapes)) / 2000)
    shapes = shapely.segmentize(shapes, max_edge_length)
    points, shape_indices = shapely.get_coordinates(shapes, return_index=True)
    moved = np.column_stack(reproject_points(points[:, 0], points[:, 1], source, target))
    shapes = shapely.set_coordinates(shapes, np.nan_to_num(moved))
    shapes[shape_indices[np.isnan(moved[:, 0])]] = None
    return shapes


def _ground_steps(crs: CRS | str, x: float, y: float, step: float) -> tuple[Array, Array]:
    """Return how many metres east and north a step along x, and one along y, lead from a point."""
    lon, lat = reproject_points(np.array([x, x + step, x]), np.array([y, y, y + step]), crs, LONLAT)
    if np.isnan(lon).any():
        return np.full(2, np.nan), np.full(2, np.nan)
    equidistant_crs = f"+proj=aeqd +lon_0={lon[0]} +lat_0={lat[0]} +datum=WGS84"
    east, north = reproject_points(lon, lat, LONLAT, equidistant_crs)
    return east[1:], north[1:]


def ground_steps_m(crs: CRS, x: float, y: float, step: float) -> Array:
    """Return the true length in metres of a step along x, and of one along y, at a point."""
    return np.hypot(*_ground_steps(crs, x, y, step))


def axis_bearings_deg(crs: CRS | str, x: float, y: float) -> Array:
    """Return the true bearings of a projection's x and y axes at a point. With north up they are 90 and 0."""
    return np.degrees(np.arctan2(*_ground_steps(crs, x, y, 100)))
