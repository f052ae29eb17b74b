"""Lists every layer that a study's results can show."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Concatenate, ParamSpec

from engine.core.i18n import _
from engine.evaluation.later_check import HIGHER, LOWER
from engine.evaluation.results import Results
from engine.evaluation.trust import UNFAMILIAR
from engine.factors.records import Area
from engine.factors.terrain import factor_label
from engine.maps.classes import WITHIN_REACH
from engine.maps.legend import REACH_COLOUR, LegendEntry, class_legend, zoning_legend
from engine.reports.items import SERIES
from engine.reports.layer_makers import (
    INDEX_SCALE,
    class_layer,
    colour_stops,
    corrections_layer,
    factor_layer,
    file_layer,
    model_layer,
    samples_layer,
    split_layer,
    unused_events_layer,
)
from engine.reports.painting import MapLayer, Scale, coded_layer, hillshade_layer, number_layer, shapes_layer
from engine.search.catalogue import run_label
from engine.study.settings import Study

Makers = dict[str, tuple[str, Callable[[], MapLayer]]]  # each key's label, and what makes its layer
_Offer = tuple[str, str, Callable[[], MapLayer]]  # a key, its label, and what makes its layer
_Arguments = ParamSpec("_Arguments")


def available_layers(study: Study, results: Results) -> Makers:
    """Returns the layers that the results can show, from the top of a layer list to its bottom.

    Nothing is read until a layer is made, and each is made only once.
    """
    area = results.area
    if not area:
        return {}
    offers = [
        *_sample_layers(study, results),
        *_overlay_layers(study, results, area),
        *_trust_layers(results),
        *_reach_layers(results),
        *_class_layers(study, results, area),
        *_index_layers(results),
        *_ground_layers(results, area),
    ]
    return {key: (label, cache(make)) for key, label, make in offers}


def zoning_entries(study: Study, results: Results) -> list[LegendEntry]:
    """Returns the legend of the zoning. The results must hold the area and the classes."""
    assert results.classes
    marks_steep = study.hazard == "avalanche" and bool(results.area and results.area.dem)
    return zoning_legend(study.legend, results.classes.count, bool(results.reach), marks_steep)


def _offer(
    key: str,
    label: str,
    make: Callable[Concatenate[str, str, _Arguments], MapLayer],
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> _Offer:
    """Puts off the call `make(key, label, ...)` until the layer is wanted."""
    return key, label, partial(make, key, label, *args, **kwargs)


def _sample_layers(study: Study, results: Results) -> Iterator[_Offer]:
    """Yields the inventory, and the samples that were drawn from it."""
    samples = None if study.map.model_from else results.samples  # a borrowed model's samples lie elsewhere
    if results.inventory:
        yield _offer("inventory", _("Inventory"), shapes_layer, results.inventory.outlines, "#15181c")
        events = samples.events if samples else results.inventory.events
        if events.used < events.read:
            yield _offer("dropped", _("Events not used"), unused_events_layer, events)
    if samples:
        yield _offer("samples", _("Samples"), samples_layer, samples)
        yield _offer("split", _("Folds and test set"), split_layer, samples)
        if samples.surveyed:
            yield _offer("surveyed", _("Where non-events were drawn"), shapes_layer, samples.surveyed, "#6a3d9a", 1.1)


def _overlay_layers(study: Study, results: Results, area: Area) -> Iterator[_Offer]:
    """Yields what the user lays over the map: corrections, districts, the boundary and other files."""
    if study.zoning.corrections:
        yield _offer("corrections", _("Corrections"), corrections_layer, study.zoning.corrections, area.grid)
    if results.districts:
        yield _offer("districts", _("Districts"), shapes_layer, results.districts.outlines, "#3e4c59", 0.9)
    if study.area.boundary:
        yield _offer("boundary", _("Boundary"), file_layer, study.area.boundary, area.grid, "#1f6f8b")
    for index, source in enumerate(study.overlays):
        colour = SERIES[index % len(SERIES)]
        yield _offer(f"own {source.path}", source.path.name, file_layer, source, area.grid, colour)


def _trust_layers(results: Results) -> Iterator[_Offer]:
    """Yields the layers that show where the map is in doubt, and where it has changed."""
    if trust := results.trust:
        entries = [LegendEntry(UNFAMILIAR, _("unlike any training sample"), "#5e3c99")]
        yield _offer("applicability", _("Outside the model's experience"), coded_layer, trust.applicability, entries)
        scale = Scale(0.4, 1, colour_stops("cividis"))
        yield _offer("stability", _("Agreement of the folds"), number_layer, trust.stability, scale)
    if results.check and results.check.change:
        raster = results.check.change.raster
        entries = [LegendEntry(HIGHER, _("now higher"), SERIES[1]), LegendEntry(LOWER, _("now lower"), SERIES[0])]
        yield _offer("change", _("Change since the earlier edition"), coded_layer, raster, entries)


def _reach_layers(results: Results) -> Iterator[_Offer]:
    """Yields the ground within reach of the source slopes."""
    if results.reach:
        entries = [LegendEntry(WITHIN_REACH, _("within reach"), REACH_COLOUR)]
        yield _offer("reach", _("Reach"), coded_layer, results.reach.map.raster, entries)


def _class_layers(study: Study, results: Results, area: Area) -> Iterator[_Offer]:
    """Yields the zoning, the susceptibility classes and the classes of each scenario."""
    if not results.classes:
        return
    if results.zoning:
        yield _offer("zoning", _("Zoning"), class_layer, results.zoning, zoning_entries(study, results), area.inside)
    entries = class_legend(study.legend, results.classes.count)
    yield _offer("classes", _("Susceptibility classes"), class_layer, results.classes.map, entries, area.inside)
    if results.scenarios:
        for scenario in results.scenarios.scenarios:
            label = _("Scenario: {name}").format(name=scenario.name)
            yield _offer(f"scenario {scenario.name}", label, class_layer, scenario.classes.map, entries, area.inside)


def _index_layers(results: Results) -> Iterator[_Offer]:
    """Yields the susceptibility index of the map, and that of each model."""
    if results.surface:
        yield _offer("index", _("Susceptibility index"), number_layer, results.surface.raster, INDEX_SCALE)
    if results.training and results.factors and results.samples:
        for run in results.training.runs:
            label = _("Index of {model}").format(model=run_label(run.name))
            yield _offer(f"model {run.name}", label, model_layer, results.factors, results.samples, run.model)


def _ground_layers(results: Results, area: Area) -> Iterator[_Offer]:
    """Yields the factors and the hillshade."""
    if results.factors:
        for factor in results.factors.factors:
            yield _offer(f"factor {factor.column.name}", factor_label(factor.column), factor_layer, factor)
    if area.dem:
        yield _offer("hillshade", _("Hillshade"), hillshade_layer, area.dem)
