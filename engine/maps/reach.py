"""The ground that falls from the source classes can reach: an empirical screening by an angle of reach."""

import numpy as np
from pydantic import Field
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array, Record
from engine.factors.hydrology import read_with_border
from engine.factors.rasterize import Runs
from engine.factors.records import Area
from engine.maps.classes import CodedMap, make_coded_map
from engine.maps.runout import follow_falls
from engine.samples.inventory import covered_cells
from engine.samples.records import MIN_EVENTS, Inventory
from engine.study.method import Hazard

DEFAULT_ANGLES_DEG: dict[Hazard, float] = {"landslide": 25, "avalanche": 25, "rockfall": 32}
BEYOND_REACH, WITHIN_REACH = 1, 2
_FITTED_SHARE = 0.9  # of the mapped events stay within the fitted angle


class Reach(Record):
    angle_deg: float = Field(gt=0, lt=90)
    map: CodedMap


def map_reach(area: Area, zones: Raster, lowest_source: int, angle_deg: float, progress: Progress) -> Reach:
    assert area.dem
    heights = read_with_border(area.dem)
    source = np.full(heights.shape, -1, np.int32)
    inner = source[1:-1, 1:-1]
    for tile in area.grid.tiles():
        rows, cols = (np.argwhere(zones.read(tile) >= lowest_source) + np.array([tile.row_off, tile.col_off])).T
        inner[rows, cols] = (rows + 1) * source.shape[1] + cols + 1
    follow_falls(heights, source, float(np.tan(np.radians(angle_deg)) * area.grid.cell_m), progress.part(0.1, 0.95))

    def compute(tile: Window) -> Array:
        return area.inside.read(tile) * np.where(inner[tile.toslices()] >= 0, WITHIN_REACH, BEYOND_REACH)

    return Reach(angle_deg=angle_deg, map=make_coded_map(area, WITHIN_REACH, compute, progress.part(0.95, 1)))


def tops_and_toes(inventory: Inventory, dem: Raster) -> tuple[Array, Array]:
    """The row, column and height of the highest and of the lowest cell of each event."""
    rows, cols, part = covered_cells(Runs.of_any(inventory.outlines.parts(), dem.grid), inventory.file)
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
