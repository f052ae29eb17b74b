"""The study area: its grid, its elevation model in metres, and the cells that the map is to cover."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.cache import cached
from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Notice, notice
from engine.factors.align import align
from engine.factors.choose_grid import boundary_misses, choose_grid
from engine.factors.rasterize import CellSpans
from engine.factors.records import Area, LayerFacts
from engine.sources.crs import crs_name
from engine.sources.inputs import file_kind
from engine.sources.rasters import RasterFile, open_raster, raster_paths
from engine.sources.values import name_key
from engine.sources.vectors import read_polygons
from engine.study.inputs import AreaSettings, FactorSettings, LayerSource
from engine.study.settings import Study

HIGHEST_GROUND_M = 8900
LOWEST_GROUND_M = -11_000
COARSE_CELL_M = 100

_METRES_PER = {"m": 1.0, "ft": 0.3048, "us_ft": 1200 / 3937, "dm": 0.1, "cm": 0.01}
_UNIT_SPELLINGS = {
    "m": ("m", "metre", "metres", "meter", "meters"),
    "ft": ("ft", "foot", "feet", "internationalfoot"),
    "us_ft": ("usft", "ftus", "ussurveyfoot", "ussurveyfeet", "footus"),
    "dm": ("dm", "decimetre", "decimeter"),
    "cm": ("cm", "centimetre", "centimeter"),
}


def grid_layer(study: Study) -> FactorSettings | None:
    """Return the factor that sets the grid where there is no DEM."""
    if study.area.dem:
        return None
    return next((factor for factor in study.factors if file_kind(factor.path) == "raster"), None)


def open_layer(source: LayerSource) -> list[RasterFile]:
    """Open a raster file, or each of the tiles in a folder."""
    return [open_raster(source.but(path=path)) for path in raster_paths([source.path])]


def raster_facts(name: str, files: Sequence[RasterFile], coverage: float) -> LayerFacts:
    """Describe a raster, or a set of tiles, for the data check."""
    first = files[0]
    cell_x = math.hypot(first.transform.a, first.transform.d)
    cell_y = math.hypot(first.transform.b, first.transform.e)
    size = f"{cell_x:.4g}" if math.isclose(cell_x, cell_y, rel_tol=1e-4) else f"{cell_x:.4g} × {cell_y:.4g}"
    if first.crs.is_geographic:
        unit = "°"
    elif first.crs.linear_units_factor[1] == 1:
        unit = " m"
    else:
        unit = " ft"
    file = first.path.name
    if len(files) > 1:
        file += f" (+{len(files) - 1})"
    return LayerFacts(name=name, file=file, crs=crs_name(first.crs), cell_size=size + unit, coverage=coverage)


@cached
def build_area(settings: AreaSettings, base: FactorSettings | None, progress: Progress) -> Area:
    """Choose the grid, put the DEM on it, and mark the cells inside. Without a DEM, the layer `base` sets the grid."""
    files = _open_grid_files(settings, base)
    name = files[0].path.name
    boundary = read_polygons(settings.boundary) if settings.boundary else None
    grid = choose_grid(files, boundary, settings)
    polygons = boundary.to_crs(grid.crs).geometry if boundary else None

    dem = None
    notices: list[Notice] = []
    if settings.dem:
        dem, notices = _align_dem(files, grid, settings, progress.part(0, 0.85))

    inside, wanted_cells, inside_cells = _mark_inside(grid, polygons, dem, progress.part(0.85, 1))
    if boundary:
        if not inside_cells:
            raise boundary_misses(boundary.columns.file, name)
        boundary_m2 = shapely.union_all(shapely.make_valid(polygons)).area  # it may reach past the grid
        wanted_cells = max(wanted_cells, boundary_m2 / grid.cell_m**2)
        if inside_cells < 0.95 * wanted_cells:
            share = round(100 * inside_cells / wanted_cells)
            notices.append(notice("{file} covers only {share}% of the boundary.", file=name, share=share))
    facts = (raster_facts("elevation", files, min(inside_cells / wanted_cells, 1)),) if dem else ()
    return Area(grid=grid, dem=dem, inside=inside, inside_cells=inside_cells, facts=facts, notices=tuple(notices))


def _open_grid_files(settings: AreaSettings, base: FactorSettings | None) -> list[RasterFile]:
    if settings.dem:
        band = () if settings.band is None else (settings.band,)
        return [
            open_raster(LayerSource(path=path, crs=settings.dem_crs, band=band, nodata=settings.nodata))
            for path in raster_paths(settings.dem)
        ]
    if base:
        return open_layer(base)
    raise InputError(_("The study has no area yet."), _("Add an elevation model, or at least one factor raster."))


def _align_dem(
    files: Sequence[RasterFile], grid: Grid, settings: AreaSettings, progress: Progress
) -> tuple[Raster, list[Notice]]:
    """Return the heights on the grid, in metres, and the notices about them."""
    name = files[0].path.name
    scales = {_metres_per_unit(file, settings) for file in files}
    if len(scales) > 1:
        raise InputError(
            _("The tiles beside {file} differ in the unit of their heights.").format(file=name),
            _("Convert them to one unit."),
        )
    heights = align(files, grid, "heights", progress, scales.pop())
    _check_heights(name, heights.low, heights.high)
    notices = list(heights.notices)
    if grid.cell_m > COARSE_CELL_M:
        notices.append(
            notice(
                "Cells of {size} m are too coarse to show single slopes. Take the map as an overview only.",
                size=f"{grid.cell_m:g}",
            )
        )
    return heights.raster, notices


def _mark_inside(grid: Grid, polygons: Array | None, dem: Raster | None, progress: Progress) -> tuple[Raster, int, int]:
    """Return the mask of the area, the count of cells within the boundary, and the count of those with a height."""
    spans = None if polygons is None else CellSpans.of_polygons(polygons, grid)
    counts = []

    def inside(tile: Window) -> Array:
        is_wanted = spans.paint(tile) if spans else np.ones((tile.height, tile.width), bool)
        is_inside = is_wanted & np.isfinite(dem.read(tile)) if dem else is_wanted
        counts.append((int(is_wanted.sum()), int(is_inside.sum())))
        return is_inside

    mask = make_raster(grid, inside, progress, "uint8")
    wanted_cells, inside_cells = np.sum(counts, axis=0).tolist()
    return mask, wanted_cells, inside_cells


def _declared_unit(file: RasterFile) -> str | None:
    declared = name_key(file.declared_unit)
    for unit, spellings in _UNIT_SPELLINGS.items():
        if declared in spellings:
            return unit
    return None


def _metres_per_unit(file: RasterFile, settings: AreaSettings) -> float:
    unit = settings.height_unit or _declared_unit(file)
    if unit is None and file.crs.is_projected and file.crs.linear_units_factor[1] != 1:
        raise InputError(
            _("{file} has its coordinates in feet, and does not say whether its heights are in feet too.").format(
                file=file.path.name
            ),
            _("Set the unit of its heights (height_unit)."),
        )
    return _METRES_PER[unit or "m"]


def _check_heights(name: str, low_m: float, high_m: float) -> None:
    if low_m >= high_m:
        raise InputError(
            _("{file} has no relief in this area: it is empty, or of one height.").format(file=name),
            _("Check that it is an elevation model, and that its no-data value is right."),
        )
    if high_m > HIGHEST_GROUND_M or low_m < LOWEST_GROUND_M:
        raise InputError(
            _("{file} has heights from {low:g} to {high:g}, which cannot be metres.").format(
                file=name, low=low_m, high=high_m
            ),
            _("Set the unit of its heights (height_unit), or the value that marks its gaps (nodata)."),
        )
