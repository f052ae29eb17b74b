"""Puts the elevation model on the grid in metres, and asks for its unit where that is in doubt."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import N_, _
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.factors import surface
from engine.factors.align import Aligned, align
from engine.sources.rasters import RasterFile
from engine.sources.values import name_key

HIGHEST_GROUND_M = 8900
LOWEST_GROUND_M = -11_000

# By percentile, the slope that real ground stays under. The steepest of our study areas reach 37°, 44° and 54°.
_STEEPEST_DEG = {50: 48, 75: 58, 90: 65}
_SAMPLED_TILES = 64
_SAMPLED_TILE_CELLS = 128

_RANGES_OF_PRODUCTS = {
    r"slope|pente|pendiente|egim": (0, 90),
    r"shade|ombrage|sombra|golge": (0, 255),
    r"aspect|exposition|orientacion|baki": (-1, 360),
}

_METRES_PER = {"m": 1.0, "ft": 0.3048, "us_ft": 1200 / 3937, "dm": 0.1, "cm": 0.01}
_UNIT_SPELLINGS = {
    "m": ("m", "metre", "metres", "meter", "meters"),
    "ft": ("ft", "foot", "feet", "internationalfoot"),
    "us_ft": ("usft", "ftus", "ussurveyfoot", "ussurveyfeet", "footus"),
    "dm": ("dm", "decimetre", "decimetres", "decimeter", "decimeters"),
    "cm": ("cm", "centimetre", "centimetres", "centimeter", "centimeters"),
}
_ANSWERS = {
    "m": N_("Heights are in metres"),
    "ft": N_("Heights are in feet"),
    "dm": N_("Heights are in decimetres"),
    "cm": N_("Heights are in centimetres"),
}


def align_heights(files: Sequence[RasterFile], grid: Grid, chosen_unit: str | None, progress: Progress) -> Aligned:
    """Return the heights on the grid in metres. The unit that the user chose overrides the files'."""
    name = files[0].path.name
    units = {chosen_unit or _declared_unit(file) for file in files}
    scales = {_METRES_PER[unit or "m"] for unit in units}
    if len(scales) > 1:
        raise InputError(
            _("The tiles beside {file} differ in the unit of their heights.").format(file=name),
            _("Convert them to one unit."),
        )
    heights = align(files, grid, "heights", progress, scales.pop())
    _check_range(name, heights)
    if None in units:
        _check_is_no_product(name, heights)
        _check_slopes(name, heights)
    return heights


def _declared_unit(file: RasterFile) -> str | None:
    """Return the unit that the file names, or None where metres are a fair guess."""
    declared = name_key(file.declared_unit or _esri_z_unit(file))
    for unit, spellings in _UNIT_SPELLINGS.items():
        if declared in spellings:
            return unit
    if file.crs.is_projected and file.crs.linear_units_factor[1] != 1:
        raise InputError(
            _("{file} has its coordinates in feet, and does not say whether its heights are in feet too.").format(
                file=file.path.name
            ),
            _("Set the unit of its heights (height_unit)."),
            _unit_fixes("ft", "m"),
        )
    return None


def _esri_z_unit(file: RasterFile) -> str:
    """Return the `Zunits` of an ArcInfo projection file, which GDAL does not pass on."""
    path = file.path
    for sidecar in (path.with_suffix(".prj"), path.with_suffix(".PRJ"), path / "prj.adf", path / "PRJ.ADF"):
        if sidecar.is_file():
            line = re.search(r"(?im)^\s*Zunits[ \t]+(\w+)", sidecar.read_text("latin-1"))
            return line[1] if line else ""
    return ""


def _unit_fixes(*units: str) -> dict[str, tuple[str, object]]:
    return {_(_ANSWERS[unit]): ("area.height_unit", unit) for unit in units}


def _check_range(name: str, heights: Aligned) -> None:
    if heights.low >= heights.high:
        raise InputError(
            _("{file} has no relief in this area: it is empty, or of one height.").format(file=name),
            _("Check that it is an elevation model, and that its no-data value is right."),
        )
    if heights.high > HIGHEST_GROUND_M or heights.low < LOWEST_GROUND_M:
        raise InputError(
            _("{file} has heights from {low:g} to {high:g}, which cannot be metres.").format(
                file=name, low=heights.low, high=heights.high
            ),
            _("Set the unit of its heights (height_unit), or the value that marks its gaps (nodata)."),
            _unit_fixes("ft", "dm", "cm"),
        )


def _check_is_no_product(name: str, heights: Aligned) -> None:
    """Ask about a file that is named for something made from heights, and has the range of it too."""
    for words, (low, high) in _RANGES_OF_PRODUCTS.items():
        if re.search(words, name_key(name)) and low <= heights.low and heights.high <= high:
            problem = _("{file} holds values from {low:.0f} to {high:.0f}. By its name, they may be no heights at all.")
            raise InputError(
                problem.format(file=name, low=heights.low, high=heights.high),
                _("Choose the elevation model itself or, if this is one, set the unit of its heights (height_unit)."),
                _unit_fixes("m"),
            )


def _check_slopes(name: str, heights: Aligned) -> None:
    """Ask for the unit if metres would make the ground steeper than mountains are."""
    for percentile, slope_deg in _slope_percentiles_deg(heights.raster).items():
        if slope_deg > _STEEPEST_DEG[percentile]:
            in_feet_deg = np.degrees(np.arctan(np.tan(np.radians(slope_deg)) * _METRES_PER["ft"]))
            raise InputError(
                _(
                    "{file} does not name the unit of its heights, which run from {low:.0f} to {high:.0f}. In metres, "
                    "{share}% of its slopes would be steeper than {metres:.0f}°; in feet, than {feet:.0f}°."
                ).format(
                    file=name,
                    low=heights.low,
                    high=heights.high,
                    share=100 - percentile,
                    metres=slope_deg,
                    feet=in_feet_deg,
                ),
                _("Set the unit of its heights (height_unit)."),
                _unit_fixes("ft", "m", "dm", "cm"),
            )


def _slope_percentiles_deg(dem: Raster) -> dict[int, float]:
    """Return percentiles of the slope, from windows all over the grid. Level ground, such as the sea, is left out."""
    tiles = dem.grid.tiles(_SAMPLED_TILE_CELLS)
    samples = []
    for index in np.random.default_rng(0).permutation(len(tiles)):
        slopes_deg = surface.slope_deg(surface.derivatives(dem.read(tiles[index], 1), dem.grid.cell_m))
        slopes_deg = slopes_deg[slopes_deg > 0]
        if len(slopes_deg):
            samples.append(slopes_deg)
        if len(samples) == _SAMPLED_TILES:
            break
    if not samples:
        return {}
    percentiles = np.percentile(np.concatenate(samples), list(_STEEPEST_DEG))
    return dict(zip(_STEEPEST_DEG, percentiles.tolist(), strict=True))
