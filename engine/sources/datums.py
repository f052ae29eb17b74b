"""Notices where PROJ knows no shift for a datum. It then shifts nothing and says nothing, and is up to 500 m off."""

import numpy as np
from rasterio.crs import CRS

from engine.core.errors import InputError, MissingCrsError
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.crs import LONLAT, crs_name, reproject_points

_WGS84_AXIS_M = 6_378_137  # GRS 80 has it too, and the datums on either agree within a few metres
_NO_SHIFT_DEG = 1e-9


def has_unknown_datum(crs: CRS, x: float, y: float) -> bool:
    """Tell whether the CRS is on an old ellipsoid, from which no shift to WGS 84 is known at a point."""
    description = crs.to_dict(projjson=True)
    if description["type"] == "BoundCRS":  # it states its own shift
        return False
    geographic = description.get("base_crs", description)
    ellipsoid = geographic.get("datum", {}).get("ellipsoid", {})
    # A sphere has a radius instead. Weather and satellite grids use one with the latitudes of WGS 84.
    if ellipsoid.get("semi_major_axis", _WGS84_AXIS_M) == _WGS84_AXIS_M:
        return False
    point = np.array([x]), np.array([y])
    _lon, own_lat = reproject_points(*point, crs, CRS.from_dict(geographic))
    _lon, wgs84_lat = reproject_points(*point, crs, LONLAT)
    return bool(abs(own_lat[0] - wgs84_lat[0]) < _NO_SHIFT_DEG)


def require_datum_shift(file: str, crs: CRS, grid_crs: CRS | str, x: Array, y: Array) -> None:
    """Refuse to move a file, which lies around `x` and `y`, to the grid if the shift between their datums is unknown.

    Files that all share one unknown datum agree with each other, and pass.
    """
    grid_crs = CRS.from_user_input(grid_crs)
    is_finite = np.isfinite(x) & np.isfinite(y)
    if crs == grid_crs or not is_finite.any():
        return
    middle_x = np.median(x[is_finite], keepdims=True)
    middle_y = np.median(y[is_finite], keepdims=True)
    grid_x, grid_y = reproject_points(middle_x, middle_y, crs, grid_crs)
    is_file_unknown = has_unknown_datum(crs, middle_x[0], middle_y[0])
    is_grid_unknown = has_unknown_datum(grid_crs, grid_x[0], grid_y[0])
    if is_file_unknown and is_grid_unknown and _ellipsoid(crs) == _ellipsoid(grid_crs):
        return
    if is_file_unknown:
        raise MissingCrsError(
            file,
            _("{file} is in {crs}, whose datum has no known shift. It could lie hundreds of metres off.").format(
                file=file, crs=crs_name(crs)
            ),
            _shift_remedy("crs; dem_crs", crs),
        )
    if is_grid_unknown:
        raise InputError(
            _("The grid is in {crs}, whose datum has no known shift. {file} could lie hundreds of metres off.").format(
                file=file, crs=crs_name(grid_crs)
            ),
            _shift_remedy("area.dem_crs; area.crs", grid_crs),
        )


def _ellipsoid(crs: CRS) -> list[object]:
    parameters = crs.to_dict()
    return [parameters.get(name) for name in ("ellps", "a", "b", "rf")]


def _shift_remedy(keys: str, crs: CRS) -> str:
    return _("Set its CRS ({keys}) to the EPSG code with the true datum, or give the shift in metres: {text}").format(
        keys=keys, text=f"{crs.to_proj4().replace('=True', '')} +towgs84=dx,dy,dz"
    )
