"""Hazard scenarios: the susceptibility index joined with a trigger. The result is an index, not a probability."""

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array, Notice, Record, notice
from engine.factors.layers import load_layer, misses_area
from engine.factors.records import Area
from engine.maps.classes import Classes, make_classes
from engine.maps.index import IndexMap, make_index_map
from engine.sources.columns import listed
from engine.sources.values import as_text
from engine.study.fields import FileName
from engine.study.products import ScenarioSettings

_NEUTRAL_TRIGGER = 0.5  # under it, a scenario repeats the classes of the susceptibility map
_ALIKE_SCALES = 20


class Scenario(Record):
    name: FileName
    index: Raster
    classes: Classes
    limits: tuple[float, float] | None  # the trigger's values that count as 0 and 1; none for rated zones


class Scenarios(Record):
    scenarios: tuple[Scenario, ...]
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class _Trigger:
    settings: ScenarioSettings
    raster: Raster
    low: float
    high: float
    ratings: dict[int, float]
    notices: tuple[Notice, ...]


def combine(index: Array, trigger: Array | float, weight: float, form: str) -> Array:
    return index * trigger if form == "product" else (1 - weight) * index + weight * trigger


def make_scenarios(
    wanted: tuple[ScenarioSettings, ...], area: Area, surface: IndexMap, classes: Classes, progress: Progress
) -> Scenarios:
    names = ["susceptibility", *(own.name.casefold() + ending for own in wanted for ending in ("", "_classes"))]
    for name in names:
        if names.count(name) > 1:
            raise InputError(_("The name {name} is already taken.").format(name=name), _("Rename that scenario."))
    triggers = [_load(own, area, surface, progress.part(0, 0.5).step(at, len(wanted))) for at, own in enumerate(wanted)]
    scenarios, notices = [], list[Notice]()
    for place, trigger in enumerate(triggers):
        own, part = trigger.settings, progress.part(0.5, 1).step(place, len(wanted))
        limits = None if trigger.ratings else _limits(trigger, triggers)
        index = _index(trigger, limits, surface, part.part(0, 0.7))
        shared = combine(np.array(classes.breaks), _NEUTRAL_TRIGGER, own.weight, own.form)
        breaks = index.quantile_breaks(classes.count) if own.own_breaks else shared
        scenario_classes = make_classes(index, breaks, area, part.part(0.7, 1))
        scenarios.append(Scenario(name=own.name, index=index.raster, classes=scenario_classes, limits=limits))
        notices += trigger.notices
        if limits and None in (own.low, own.high):
            notices.append(
                notice(
                    "The trigger of {name} is scaled from {low} to {high}, as its group is. State its limits to keep "
                    "them fixed.",
                    name=own.name,
                    low=f"{limits[0]:g}",
                    high=f"{limits[1]:g}",
                )
            )
        if (missed := 1 - index.histogram.sum() / surface.histogram.sum()) >= 0.005:
            notices.append(
                notice(
                    "The trigger of {name} misses {share}% of the assessed area. There it is not assessed.",
                    name=own.name,
                    share=round(100 * missed),
                )
            )
    return Scenarios(scenarios=tuple(scenarios), notices=tuple(notices))


def _load(settings: ScenarioSettings, area: Area, surface: IndexMap, progress: Progress) -> _Trigger:
    layer, name = load_layer(settings.trigger, area.grid, bool(settings.ratings), progress), settings.trigger.path.name

    def extremes(tile: Window) -> tuple[float, float]:
        values = layer.raster.read(tile)[~np.isnan(surface.raster.read(tile))]
        return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)

    lows, highs = np.array(list(in_parallel(extremes, area.grid.tiles()))).T
    if lows.min() > highs.max():
        raise misses_area(name)
    rated = {as_text(zone).casefold(): rating for zone, rating in settings.ratings.items()}
    if unrated := [zone for zone in layer.classes.values() if zone.casefold() not in rated]:
        raise InputError(
            _("These zones of {file} have no rating: {names}.").format(file=name, names=listed(unrated)),
            _("Rate each zone from 0 to 1."),
        )
    ratings = {code: rated[zone.casefold()] for code, zone in sorted(layer.classes.items())}
    return _Trigger(settings, layer.raster, float(lows.min()), float(highs.max()), ratings, layer.notices)


def _limits(trigger: _Trigger, triggers: list[_Trigger]) -> tuple[float, float]:
    """Its own; else those stated elsewhere in its group; else the extremes of the whole group."""
    own = trigger.settings
    group = [other for other in triggers if other.settings.group == own.group and not other.ratings]
    lows = [other.settings.low for other in (trigger, *group) if other.settings.low is not None]
    highs = [other.settings.high for other in (trigger, *group) if other.settings.high is not None]
    low, high = (
        lows[0] if lows else min(other.low for other in group),
        highs[0] if highs else max(other.high for other in group),
    )
    size = max(abs(trigger.low), abs(trigger.high))
    if own.high is None and 0 < size * _ALIKE_SCALES < max(abs(low), abs(high)):
        raise InputError(
            _("The trigger of {name} is on a far smaller scale than the others of its group.").format(name=own.name),
            _("Give each kind of trigger its own group, or set its limits (low and high)."),
        )
    if low >= high:
        raise InputError(
            _("The trigger of {name} has no range to be scaled by.").format(name=own.name),
            _("Set the values at which it counts as 0 and as 1 (low and high)."),
        )
    return low, high


def _index(trigger: _Trigger, limits: tuple[float, float] | None, surface: IndexMap, progress: Progress) -> IndexMap:
    places, levels = (limits, (0.0, 1.0)) if limits else (list(trigger.ratings), list(trigger.ratings.values()))

    def compute(tile: Window) -> Array:
        values = trigger.raster.read(tile)
        level = np.interp(values, places, levels) + 0 * values
        return combine(surface.raster.read(tile), level, trigger.settings.weight, trigger.settings.form)

    return make_index_map(surface.raster.grid, compute, progress)
