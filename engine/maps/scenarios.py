"""Hazard scenarios: the susceptibility index joined with a trigger. The result is an index, not a probability."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from engine.core.breaks import classify
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array, Notice, Record, notice
from engine.factors.layers import load_layer, offering_fields, outside_area_error
from engine.factors.records import Area
from engine.maps.classes import Classes, make_classes
from engine.maps.coded import make_coded_map
from engine.maps.index import IndexMap, make_index_map
from engine.sources.columns import listed
from engine.sources.values import as_text
from engine.study.fields import FileName
from engine.study.products import ScenarioSettings

# The trigger at which a scenario repeats the classes of the susceptibility map. At 0, a product tells no cells apart.
_NEUTRAL_TRIGGERS = {"sum": 0.0, "product": 0.5}
_ALIKE_SCALES = 20


class Scenario(Record):
    """The susceptibility under one trigger."""

    name: FileName
    index: Raster
    classes: Classes
    limits: tuple[float, float] | None  # the trigger's values that count as 0 and 1; none for rated zones


class Scenarios(Record):
    """All of a study's scenarios, in its order."""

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
    """Joins an index with a trigger from 0 to 1, as their product or their weighted sum."""
    if form == "product":
        return index * trigger
    return (1 - weight) * index + weight * trigger


def make_scenarios(
    wanted: tuple[ScenarioSettings, ...],
    area: Area,
    index: IndexMap,
    classes: Classes,
    zones: Raster,
    progress: Progress,
) -> Scenarios:
    """Makes the index and the classes of each scenario. `zones` holds the codes of the zoning."""
    _check_names(wanted)
    triggers = []
    for position, settings in enumerate(wanted):
        with offering_fields(f"scenarios.{position}.trigger.field"):
            triggers.append(_load_trigger(settings, area, index, progress.part(0, 0.5).step(position, len(wanted))))
    scenarios = []
    notices: list[Notice] = []
    for position, trigger in enumerate(triggers):
        settings = trigger.settings
        part = progress.part(0.5, 1).step(position, len(wanted))
        limits = None if trigger.ratings else _limits(trigger, triggers)
        triggered = _triggered_index(trigger, limits, index, part.part(0, 0.7))
        if settings.own_breaks:
            breaks = triggered.quantile_breaks(classes.count)
            triggered_classes = make_classes(triggered, breaks, area, part.part(0.7, 1))
        else:
            triggered_classes = _raised_classes(settings, triggered, classes, zones, area, part.part(0.7, 1))
        scenarios.append(Scenario(name=settings.name, index=triggered.raster, classes=triggered_classes, limits=limits))
        notices += trigger.notices
        notices += _scenario_notices(settings, limits, 1 - triggered.histogram.sum() / index.histogram.sum())
    return Scenarios(scenarios=tuple(scenarios), notices=tuple(notices))


def _raised_classes(
    settings: ScenarioSettings, triggered: IndexMap, classes: Classes, zones: Raster, area: Area, progress: Progress
) -> Classes:
    """A trigger only adds to the hazard, so no cell gets a lower class than it has without one, or in the zoning."""
    breaks = combine(np.array(classes.breaks), _NEUTRAL_TRIGGERS[settings.form], settings.weight, settings.form)

    def compute(tile: Window) -> Array:
        values = triggered.raster.read(tile)
        codes = np.maximum(classify(values, breaks) + 1, classes.map.raster.read(tile))
        zone_codes = zones.read(tile)
        is_class = zone_codes <= classes.count  # and no mark, such as the reach
        codes = np.maximum(codes, zone_codes * is_class)
        return np.asarray(codes * ~np.isnan(values))

    return Classes(breaks=breaks.tolist(), map=make_coded_map(area, classes.count, compute, progress))


def _check_names(wanted: tuple[ScenarioSettings, ...]) -> None:
    """Each name becomes two files, and a map's name in districts.csv."""
    taken = {"susceptibility"}
    for settings in wanted:
        for name in (settings.name.casefold(), f"{settings.name.casefold()}_classes"):
            if name in taken:
                raise InputError(_("The name {name} is already taken.").format(name=name), _("Rename that scenario."))
            taken.add(name)


def _scenario_notices(
    settings: ScenarioSettings, limits: tuple[float, float] | None, missed_share: float
) -> Iterator[Notice]:
    if limits and None in (settings.low, settings.high):
        yield notice(
            "The trigger of {name} is scaled from {low} to {high}, as its group is. State its limits to keep "
            "them fixed.",
            name=settings.name,
            low=f"{limits[0]:g}",
            high=f"{limits[1]:g}",
        )
    if missed_share >= 0.005:
        yield notice(
            "The trigger of {name} misses {share}% of the assessed area. There it is not assessed.",
            name=settings.name,
            share=round(100 * missed_share),
        ).weighing("limit")


def _load_trigger(settings: ScenarioSettings, area: Area, index: IndexMap, progress: Progress) -> _Trigger:
    layer = load_layer(settings.trigger, area.grid, bool(settings.ratings), progress)
    file_name = settings.trigger.path.name

    def extremes(tile: Window) -> tuple[float, float]:
        values = layer.raster.read(tile)[~np.isnan(index.raster.read(tile))]
        return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)

    lows, highs = np.array(list(in_parallel(extremes, area.grid.tiles()))).T
    if lows.min() > highs.max():
        raise outside_area_error(file_name)
    rating_of_zone = {as_text(zone).casefold(): rating for zone, rating in settings.ratings.items()}
    unrated = [zone for zone in layer.classes.values() if zone.casefold() not in rating_of_zone]
    if unrated:
        raise InputError(
            _("These zones of {file} have no rating: {names}.").format(file=file_name, names=listed(unrated)),
            _("Rate each zone from 0 to 1."),
        )
    ratings = {code: rating_of_zone[zone.casefold()] for code, zone in sorted(layer.classes.items())}
    return _Trigger(settings, layer.raster, float(lows.min()), float(highs.max()), ratings, layer.notices)


def _limits(trigger: _Trigger, triggers: list[_Trigger]) -> tuple[float, float]:
    """Its own; else those stated elsewhere in its group; else the extremes of the whole group."""
    settings = trigger.settings
    group = [other for other in triggers if other.settings.group == settings.group and not other.ratings]
    stated_lows = [other.settings.low for other in (trigger, *group) if other.settings.low is not None]
    stated_highs = [other.settings.high for other in (trigger, *group) if other.settings.high is not None]
    low = stated_lows[0] if stated_lows else min(other.low for other in group)
    high = stated_highs[0] if stated_highs else max(other.high for other in group)
    magnitude = max(abs(trigger.low), abs(trigger.high))
    if settings.high is None and 0 < magnitude * _ALIKE_SCALES < max(abs(low), abs(high)):
        problem = _("The trigger of {name} is on a far smaller scale than the others of its group.")
        raise InputError(
            problem.format(name=settings.name),
            _("Give each kind of trigger its own group, or set its limits (low and high)."),
        )
    if low >= high:
        raise InputError(
            _("The trigger of {name} has no range to be scaled by.").format(name=settings.name),
            _("Set the values at which it counts as 0 and as 1 (low and high)."),
        )
    return low, high


def _triggered_index(
    trigger: _Trigger, limits: tuple[float, float] | None, index: IndexMap, progress: Progress
) -> IndexMap:
    level_of_value = trigger.ratings if limits is None else {limits[0]: 0.0, limits[1]: 1.0}

    def compute(tile: Window) -> Array:
        values = trigger.raster.read(tile)
        levels = np.interp(values, list(level_of_value), list(level_of_value.values()))
        levels[np.isnan(values)] = np.nan  # with a single zone, `interp` would fill the gaps
        return combine(index.raster.read(tile), levels, trigger.settings.weight, trigger.settings.form)

    return make_index_map(index.raster.grid, compute, progress)
