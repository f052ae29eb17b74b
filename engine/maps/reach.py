"""The ground that falls from the source classes can reach: an empirical screening by an angle of reach."""

from collections.abc import Callable

import numpy as np
from rasterio.windows import Window
from scipy import ndimage

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.rasterize import CellSpans
from engine.factors.records import Area, FactorStack
from engine.maps.classes import BEYOND_REACH, WITHIN_REACH, Reach, make_coded_map
from engine.maps.runout import follow_falls
from engine.maps.zoning import STEEP_DEG, corrections_of, lowest_source_class
from engine.samples.inventory import covered_cells
from engine.samples.records import MIN_EVENTS, Inventory
from engine.study.method import Hazard
from engine.study.settings import Study

DEFAULT_ANGLES_DEG: dict[Hazard, float] = {"landslide": 25, "avalanche": 25, "rockfall": 32}
_BRIDGE_CELLS = 20
_FITTED_SHARE = 0.9  # of the mapped events stay within the fitted angle


def source_cells(
    study: Study, area: Area, stack: FactorStack, inventory: Inventory | None, zones: Raster, count: int
) -> Callable[[Window], Array]:
    """The top classes as corrected, the heads of mapped events, and steep ground that was not assessed."""
    assert area.dem and stack.slope
    slope, corrected = stack.slope, corrections_of(study, area, count)
    rows, cols = tops_and_toes(inventory, area.dem)[0][:2].astype(int) if inventory else np.zeros((2, 0), int)
    order = np.argsort(rows)
    heads = CellSpans(rows[order], cols[order], cols[order] + 1, order)

    def in_tile(tile: Window) -> Array:
        codes = zones.read(tile)
        if not codes.all():  # a gap, or a slope beyond the boundary, cannot be ruled out
            codes[(codes == 0) & (slope.read(tile) >= STEEP_DEG[0])] = count
        codes[heads.paint(tile)] = count
        return corrected(codes, tile) >= lowest_source_class(study, count)

    return in_tile


def _bridged(dem: Raster, tile: Window) -> Array:
    """A narrow void takes the nearest height, so that it does not stop a fall."""
    heights = dem.read(tile, _BRIDGE_CELLS)
    if not (is_void := np.isnan(heights)).all():
        distance, nearest = ndimage.distance_transform_edt(is_void, return_indices=True)
        heights = np.where(distance <= _BRIDGE_CELLS, heights[tuple(nearest)], np.nan)
    return heights[_BRIDGE_CELLS:-_BRIDGE_CELLS, _BRIDGE_CELLS:-_BRIDGE_CELLS]


def map_reach(area: Area, sources: Callable[[Window], Array], angle_deg: float, progress: Progress) -> Reach:
    dem, grid, width = area.dem, area.grid, area.grid.width + 2
    assert dem
    heights, source = (
        np.full((grid.height + 2, width), np.nan, np.float32),
        np.full((grid.height + 2, width), -1, np.int32),
    )
    inner = source[1:-1, 1:-1]

    def prepare(tile: Window) -> None:
        own = dem.read(tile)
        rows, cols = (np.argwhere(sources(tile) & ~np.isnan(own)) + np.array([tile.row_off, tile.col_off])).T
        inner[rows, cols] = (rows + 1) * width + cols + 1
        heights[1:-1, 1:-1][tile.toslices()] = _bridged(dem, tile) if np.isnan(own).any() else own

    list(in_parallel(prepare, grid.tiles(), progress.part(0, 0.1)))
    follow_falls(heights, source, float(np.tan(np.radians(angle_deg)) * area.grid.cell_m), progress.part(0.1, 0.95))

    def compute(tile: Window) -> Array:
        return area.inside.read(tile) * np.where(inner[tile.toslices()] >= 0, WITHIN_REACH, BEYOND_REACH)

    return Reach(angle_deg=angle_deg, map=make_coded_map(area, WITHIN_REACH, compute, progress.part(0.95, 1)))


def tops_and_toes(inventory: Inventory, dem: Raster) -> tuple[Array, Array]:
    """The row, column and height of the highest and of the lowest cell of each event."""
    rows, cols, part = covered_cells(CellSpans.of_any(inventory.outlines.parts(), dem.grid), inventory.file)
    cells = np.array([rows, cols, dem.at(rows, cols), inventory.outlines.shape_of_part[part]])
    cells = cells[:, ~np.isnan(cells[2])]
    cells = cells[:, np.lexsort(cells[2:])]
    firsts = np.flatnonzero(np.diff(cells[3], prepend=-1))
    return cells[:3, np.append(firsts[1:], cells.shape[1]) - 1], cells[:3, firsts]


def fitted_angle_deg(inventory: Inventory, dem: Raster) -> float:
    top, toe = tops_and_toes(inventory, dem)
    length_cells = np.hypot(*(top - toe)[:2])
    angles = np.degrees(np.arctan2((top - toe)[2], length_cells * dem.grid.cell_m))[length_cells >= 3]
    if len(angles) < MIN_EVENTS:
        raise InputError(
            _("{file} has too few polygons that are long enough to fit an angle of reach.").format(file=inventory.file),
            _("Set the angle yourself."),
        )
    return max(round(float(np.quantile(angles, 1 - _FITTED_SHARE)), 1), 3.0)
