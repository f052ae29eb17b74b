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


def parse_crs(text: str | CRS) -> CRS:
    """The horizontal part of a CRS, from a code, WKT or PROJ text."""
    crs = _whole_crs(text)
    parts = crs.to_dict(projjson=True).get("components")
    return CRS.from_dict(parts[0]) if parts else crs


def vertical_unit(text: str | CRS) -> str:
    return str(_whole_crs(text).to_dict().get("vunits", ""))


def _whole_crs(text: str | CRS) -> CRS:
    if isinstance(text, str):
        text = re.sub(r"^(?:epsg[ :]*)?(\d+)$", r"EPSG:\1", text.strip(), flags=re.IGNORECASE)
        text = re.sub(r"(?i)^wgs ?(19)?84$", LONLAT, text)
    try:
        # GDAL would also take a path or an address, and fetch it.
        if isinstance(text, str) and not re.match(r'(?i)(epsg|esri|ignf|ogc):[\w+]+$|\+proj=|\w+\["', text):
            raise ValueError(text)
        with rasterio.Env():
            return CRS.from_user_input(text)
    except ValueError as error:
        raise InputError(
            _("{crs} is not a known coordinate system.").format(crs=str(text)[:60]),
            _("Give its EPSG code, for example EPSG:32643."),
        ) from error


def crs_text(crs: CRS) -> str:
    """A code where one fits exactly, otherwise WKT."""
    authority = crs.to_authority(confidence_threshold=100)
    return ":".join(authority) if authority else crs.to_wkt()


def crs_name(crs: CRS | str) -> str:
    """A short name for people, such as `WGS 84 / UTM zone 43N (EPSG:32643)`."""
    crs = parse_crs(crs)
    name, authority = crs.to_wkt().split('"')[1], crs.to_authority()
    return f"{name} ({':'.join(authority)})" if authority else crs.to_proj4() if name == "unknown" else name


def checked_crs(file: str, declared: str | CRS | None, override: str | None, x: Array, y: Array) -> CRS:
    """The file's CRS, unless it has none or its coordinates contradict it."""
    placed = np.isfinite(x) & np.isfinite(y)
    like_degrees = (abs(x[placed]) <= 366) & (abs(y[placed]) <= 95)
    chosen = override or declared
    crs = parse_crs(chosen) if chosen else None
    if crs is None or not (crs.is_projected or crs.is_geographic):
        raise MissingCrsError(
            file,
            _("{file} does not say which coordinate system (CRS) it is in.").format(file=file),
            _("Set its CRS, for example EPSG:4326 for longitude and latitude."),
            LONLAT if like_degrees.sum() > 0.9 * len(like_degrees) else "",
        )
    if placed.any() and crs.is_geographic and like_degrees.mean() < 0.5:
        raise MissingCrsError(
            file,
            _("{file} claims the CRS {crs}, which is in degrees, but its coordinates are too large for that.").format(
                file=file, crs=crs_name(crs)
            ),
            _("Set its true CRS, and check that x and y are not swapped."),
        )
    if placed.any() and crs.is_projected and like_degrees.mean() > 0.9 and not override:
        raise MissingCrsError(
            file,
            _("{file} claims the CRS {crs}, but its coordinates look like degrees.").format(
                file=file, crs=crs_name(crs)
            ),
            _("Set its CRS, for example EPSG:4326 for longitude and latitude."),
            LONLAT if like_degrees.sum() > 0.9 * len(like_degrees) else "",
        )
    return crs


def move_points(x: Array, y: Array, source: CRS | str, target: CRS | str) -> tuple[Array, Array]:
    """Points that do not exist in either system come back as NaN."""
    source, target = CRS.from_user_input(source), CRS.from_user_input(target)
    x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
    if source == target:
        return x, y
    real = np.isfinite(x) & np.isfinite(y)
    if source.is_geographic:
        real &= (abs(x) <= 360) & (abs(y) <= 90)
    moved = np.full((2, *x.shape), np.nan)
    moved[:, real] = _transform(x[real], y[real], source, target)
    moved[:, ~np.isfinite(moved).all(axis=0)] = np.nan
    return moved[0], moved[1]


def _transform(x: Array, y: Array, source: CRS, target: CRS) -> Array:
    """One point outside a projection's domain fails the whole call, so halve until it is alone."""
    half = len(x) // 2
    if len(x) <= 50_000:  # rasterio holds the GIL, and answers in lists
        try:
            return np.array(rasterio.warp.transform(source, target, x, y))
        except CPLE_BaseError:
            if not half:
                return np.full((2, len(x)), np.nan)
    return np.hstack([_transform(x[:half], y[:half], source, target), _transform(x[half:], y[half:], source, target)])


def move_shapes(shapes: Array, source: CRS | str, target: CRS | str) -> Array:
    """Shapes that do not exist in the target come back as None."""
    source = CRS.from_user_input(source)
    if source == CRS.from_user_input(target):
        return shapes
    # A long straight edge bends in another projection.
    longest = np.maximum(0.02 if source.is_geographic else 2000.0, np.nan_to_num(shapely.length(shapes)) / 2000)
    shapes = shapely.segmentize(shapes, longest)
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    moved = np.column_stack(move_points(points[:, 0], points[:, 1], source, target))
    shapes = shapely.set_coordinates(shapes, np.nan_to_num(moved))
    shapes[owner[np.isnan(moved[:, 0])]] = None
    return shapes


def ground_steps_m(crs: CRS, x: float, y: float, step: float) -> Array:
    """The true length in metres of a step along x, and of one along y, at a point."""
    lon, lat = move_points(np.array([x, x + step, x]), np.array([y, y, y + step]), crs, LONLAT)
    if np.isnan(lon).any():
        return np.full(2, np.nan)
    east, north = move_points(lon, lat, LONLAT, f"+proj=aeqd +lon_0={lon[0]} +lat_0={lat[0]} +datum=WGS84")
    return np.hypot(east[1:], north[1:])
