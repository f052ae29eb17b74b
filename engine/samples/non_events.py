"""Where non-events may lie, and their draw."""

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.breaks import classify, find_breaks
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.factors.rasterize import CellSpans
from engine.factors.records import FactorStack
from engine.factors.surface import disc_sums
from engine.factors.terrain import radius_in_cells
from engine.samples.drawing import draw_cells
from engine.samples.events import EventCells
from engine.sources.columns import listed
from engine.study.method import SamplingSettings

_STRATA_OF_NUMBERS = 5


def within(mask: Raster, polygons: Array | None) -> Raster:
    if polygons is None:
        return mask
    runs = CellSpans.of_polygons(polygons, mask.grid)
    return make_raster(mask.grid, lambda tile: mask.read(tile) * runs.paint(tile), dtype="uint8")


def clear_of(mask: Raster, parts: Array) -> Raster:
    runs = CellSpans.of_any(parts, mask.grid)
    return make_raster(mask.grid, lambda tile: mask.read(tile) * ~runs.paint(tile), dtype="uint8")


def hull_of(parts: Array, cell_m: float) -> Array:
    hull = shapely.convex_hull(shapely.linestrings(np.vstack([shapely.get_coordinates(parts)] * 2)))
    return np.array([hull.buffer(3 * cell_m)])


def draw_non_events(
    stack: FactorStack,
    ground: Raster,
    event_parts: Array,
    events: EventCells,
    count: int,
    settings: SamplingSettings,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Up to `count` cells of `ground`, away from all of each event and not only from its samples."""
    grid, taken = stack.grid, CellSpans.of_any(event_parts, stack.grid)
    radius = 0.0 if settings.buffer_m == 0 else radius_in_cells(settings.buffer_m or 0, grid.cell_m)
    by_slope = (settings.min_slope_deg, settings.max_slope_deg) != (0, 90)
    if by_slope and not stack.slope:
        raise InputError(
            _("Non-events cannot be chosen by slope without an elevation model."), _("Add one, or reset the limits.")
        )
    strata = _Strata(stack, settings.strata, events) if settings.strata else None

    def eligible(tile: Window) -> Array:
        cells, on_event = ground.read(tile) > 0, taken.paint(tile, halo=int(radius))
        if on_event.any():
            cells &= disc_sums(on_event.astype(np.float32), radius) == 0
        if by_slope and stack.slope:
            slope = stack.slope.read(tile)
            cells &= (slope >= settings.min_slope_deg) & (slope <= settings.max_slope_deg)
        return cells * strata.of(strata.raster.read(tile)) if strata else cells

    shares = strata.event_shares if strata else np.ones(1)
    return draw_cells(make_raster(grid, eligible, dtype="uint8"), np.ceil(shares * count).astype(int), rng)


class _Strata:
    """A factor's classes, or quintiles of its values at the events, numbered from 1."""

    def __init__(self, stack: FactorStack, name: str, events: EventCells) -> None:
        factors = {factor.column.name: factor for factor in stack.factors}
        if name not in factors:
            raise InputError(
                _("There is no factor {name}.").format(name=name),
                _("Choose one of: {names}.").format(names=listed(factors)),
            )
        self.raster, column = factors[name].raster, factors[name].column
        values = self.raster.at(events.rows, events.cols)
        self._breaks = (
            np.array(sorted(column.classes)[:-1])
            if column.classes
            else find_breaks(values, "quantiles", _STRATA_OF_NUMBERS)
        )
        self.event_shares = np.bincount(self.of(values))[1:] / len(values)

    def of(self, values: Array) -> Array:
        return classify(values, self._breaks) + 1
