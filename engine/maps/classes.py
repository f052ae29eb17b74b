"""Cuts an index into classes, numbered from 1. Class 0 is "not assessed"."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from rasterio.windows import Window

from engine.core.breaks import classify
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Floats, Notice, Record, notice, require
from engine.factors.records import Area
from engine.maps.index import IndexMap
from engine.samples.records import Samples
from engine.search.records import TrainingRun
from engine.study.products import MAX_CLASSES, ClassSettings

BEYOND_REACH, WITHIN_REACH = 1, 2
EVENT_SHARES = (0.01, 0.04, 0.15, 0.30, 0.50)


class CodedMap(Record):
    """A layer of small codes, with the area of each within the study area."""

    raster: Raster
    areas_km2: Floats  # from code 0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.areas_km2.ndim == 1 and 2 < len(self.areas_km2) <= MAX_CLASSES + 3, "bad areas")
        return self


class Classes(Record):
    breaks: tuple[float, ...] = Field(min_length=1, max_length=MAX_CLASSES - 1)
    map: CodedMap

    @property
    def count(self) -> int:
        return len(self.breaks) + 1

    @property
    def notices(self) -> list[Notice]:
        if not (empty := np.count_nonzero(self.map.areas_km2[1:] == 0)):
            return []
        return [notice("No ground falls in {empty} of the {count} classes.", empty=empty, count=self.count)]


class Reach(Record):
    angle_deg: float = Field(gt=0, lt=90)
    map: CodedMap


def make_coded_map(area: Area, highest_code: int, compute: Callable[[Window], Array], progress: Progress) -> CodedMap:
    counts = []

    def counted(tile: Window) -> Array:
        codes = compute(tile).astype(np.uint8, copy=False)
        counts.append([np.count_nonzero(codes == code) for code in range(1, highest_code + 1)])
        return codes

    raster = make_raster(area.grid, counted, progress, "uint8")
    cells = np.sum(counts, axis=0)
    return CodedMap(raster=raster, areas_km2=np.append(area.inside_cells - cells.sum(), cells) * area.grid.cell_km2)


def make_classes(surface: IndexMap, breaks: Array, area: Area, progress: Progress) -> Classes:
    def compute(tile: Window) -> Array:
        index = surface.raster.read(tile)
        return (classify(index, breaks) + 1) * ~np.isnan(index)

    return Classes(breaks=breaks.tolist(), map=make_coded_map(area, len(breaks) + 1, compute, progress))


def class_breaks(settings: ClassSettings, surface: IndexMap, run: TrainingRun, samples: Samples) -> Array:
    """`surface` is only asked for its histogram."""
    count = settings.count
    if settings.method == "manual":
        if not 0 < len(settings.breaks) < MAX_CLASSES or (np.diff(settings.breaks) < 0).any():
            raise InputError(
                _("Manual classes need from 1 to {most} breaks, in rising order.").format(most=MAX_CLASSES - 1),
                _("Give the upper limit of each class but the highest."),
            )
        return np.array(settings.breaks)
    if settings.method == "event_share":
        events = samples.is_event & ~samples.is_test
        scores, weights = run.held_out[:, events].ravel(), np.tile(samples.event_weight[events], len(run.held_out))
        return np.quantile(scores, _shares_below(settings), weights=weights, method="inverted_cdf").astype(np.float64)
    if settings.method == "equal":
        return np.arange(1, count) / count
    return surface.quantile_breaks(count) if settings.method == "quantiles" else surface.natural_breaks(count)


def delivered_breaks(settings: ClassSettings, surface: IndexMap, run: TrainingRun, samples: Samples) -> Array:
    """Shares of events are known only for the tested model. The map's classes get as much ground as that one's."""
    breaks = class_breaks(settings, surface, run, samples)
    if settings.method != "event_share":
        return breaks
    tested = run.model.index((samples.area or samples.rows).values.T)
    return surface.breaks_under((tested <= breaks[:, None]).mean(axis=1))


def _shares_below(settings: ClassSettings) -> Array:
    if not settings.shares:
        usual = np.cumsum([0, *EVENT_SHARES])
        return np.interp(np.arange(1, settings.count) / settings.count, np.linspace(0, 1, len(usual)), usual)
    if len(settings.shares) != settings.count or abs(sum(settings.shares) - 1) > 0.011:
        raise InputError(
            _("The shares of events must be {count} numbers that add up to 1.").format(count=settings.count),
            _("Give one for each class, from the lowest up, or leave them empty."),
        )
    return np.cumsum(settings.shares)[:-1].clip(0, 1)
