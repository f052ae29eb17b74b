"""Every layer that a study's results can show."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib import colormaps, colors

from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.raster import Raster
from engine.core.records import Array
from engine.evaluation.later_check import HIGHER, LOWER
from engine.evaluation.results import Results
from engine.evaluation.trust import UNFAMILIAR
from engine.factors.align import glance
from engine.factors.area import open_layer
from engine.factors.outlines import Outlines
from engine.factors.records import Factor
from engine.factors.terrain import factor_label
from engine.features.classing import class_label
from engine.maps.classes import WITHIN_REACH, CodedMap
from engine.maps.legend import REACH_COLOUR, LegendEntry, class_legend, not_assessed, ramp, top_down, zoning_legend
from engine.maps.scoring import ModelInputs
from engine.maps.zoning import correction_shapes
from engine.models.fitted import Model
from engine.reports.items import SERIES
from engine.reports.painting import (
    MapLayer,
    Scale,
    coded_layer,
    dots_layer,
    frame_around,
    hillshade_layer,
    number_layer,
    palette,
    sample,
    shaded_numbers,
    shapes_layer,
)  # fmt: skip
from engine.samples.records import EVENT_STATUS_LABELS, EventStatus, EventTally, Samples
from engine.search.catalogue import run_label
from engine.sources.inputs import file_kind
from engine.sources.vectors import read_shapes
from engine.study.inputs import LayerSource, Source
from engine.study.settings import Study

INDEX_SCALE = Scale(0, 1, tuple(ramp(5)))
_SIGNED = ("plan_curvature", "profile_curvature", "curvature", "tpi", "wind_shelter")
_LIVE_CELLS = 250_000

Makers = dict[str, tuple[str, Callable[[], MapLayer]]]  # each key's label, and what makes its layer


def _stops(name: str, count: int = 9) -> tuple[str, ...]:
    return tuple(colors.to_hex(colour) for colour in colormaps[name](np.linspace(0, 1, count)))


def stretched_scale(values: Array, is_signed: bool, unit: str = "") -> Scale:
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [0.02, 0.98]).tolist() if len(known) else (0, 1)
    if is_signed:
        return Scale(-max(-low, high), max(-low, high), _stops("RdBu_r"), unit)
    return Scale(low, high, _stops("viridis"), unit)


def factor_layer(key: str, label: str, factor: Factor) -> MapLayer:
    column, raster = factor.column, factor.raster
    if column.kind == "aspect":
        return number_layer(key, label, raster, Scale(0, 360, _stops("twilight"), column.unit))
    if column.kind == "continuous":
        is_signed = column.is_terrain and column.name in _SIGNED
        return number_layer(
            key, label, raster, stretched_scale(sample(raster, frame_around(raster.grid, 300)), is_signed, column.unit)
        )
    codes, tints = sorted(column.classes), [*_stops("Set3", 12), *_stops("tab20", 20)]
    entries = [
        LegendEntry(code, class_label(column, code), tints[place % len(tints)]) for place, code in enumerate(codes)
    ]
    table = palette([*(entry.colour for entry in entries), None])
    return MapLayer(key, label, lambda frame, _weight: table[np.searchsorted(codes, sample(raster, frame))], entries)


def computed_layer(
    key: str, label: str, inputs: ModelInputs, assessed: Raster, compute: Callable[[Array], Array], scale: Scale | None
) -> MapLayer:
    """Computed from the factors under the pixels, so that it needs no raster of its own."""

    def values(frame: Grid) -> Array:
        wanted, out = sample(assessed, frame) > 0, np.full((frame.height, frame.width), np.nan, np.float32)
        out[wanted] = compute(inputs.read(lambda raster: sample(raster, frame)[wanted], int(wanted.sum())))
        return out

    def paint(frame: Grid, _weight: float) -> Array:
        step = max(int(np.ceil(np.sqrt(frame.cells / _LIVE_CELLS))), int(assessed.grid.cell_m / frame.cell_m / 2))
        pixels = shaded_numbers(values(frame.coarser(step)), legend)
        return pixels.take(np.arange(frame.height) // step, 0).take(np.arange(frame.width) // step, 1)

    legend = scale or stretched_scale(values(frame_around(assessed.grid, 150)), is_signed=True)
    return MapLayer(key, label, paint, legend)


def _class_layer(key: str, label: str, coded: CodedMap, entries: list[LegendEntry], inside: Raster) -> MapLayer:
    return coded_layer(
        key, label, coded.raster, top_down(entries) + [not_assessed()] * int(coded.areas_km2[0] > 0), inside
    )


def zoning_entries(study: Study, found: Any) -> list[LegendEntry]:
    marks_steep = study.hazard == "avalanche" and bool(found.area.dem)
    return zoning_legend(study.legend, found.classes.count, bool(found.reach), marks_steep)


def _model_layer(key: str, label: str, found: Any, model: Model) -> MapLayer:
    inputs = ModelInputs.of(found.factors, found.samples.columns)
    return computed_layer(key, label, inputs, found.factors.assessed, model.index, INDEX_SCALE)


def _dropped_layer(key: str, label: str, events: EventTally) -> MapLayer:
    fates = [EventStatus(fate) for fate in np.unique(events.fate[~np.isnan(events.x)]) if fate != EventStatus.USED]
    entries = [
        LegendEntry(fate, _(EVENT_STATUS_LABELS[fate]), SERIES[(place + 1) % len(SERIES)])
        for place, fate in enumerate(fates)
    ]
    return dots_layer(key, label, events.x, events.y, events.fate, entries)


def split_layer(key: str, label: str, samples: Samples, notes: tuple[str, ...] = ()) -> MapLayer:
    names = [_("fold {number}").format(number=fold + 1) for fold in range(samples.fold_count)]
    names = [f"{name}: {note}" for name, note in zip(names, notes, strict=False)] or names
    entries = [LegendEntry(fold, name, SERIES[fold % 6]) for fold, name in enumerate(names)]
    entries += [LegendEntry(-1, _("test set"), "#111111")] * bool(samples.is_test.any())
    return dots_layer(key, label, samples.rows.x, samples.rows.y, samples.folds[0], entries)


def _own_layer(key: str, label: str, source: Source, grid: Grid, colour: str) -> MapLayer:
    if file_kind(source.path) != "raster":
        return shapes_layer(key, label, Outlines.of(read_shapes(source, grid.crs).geometry), colour, 0.9)
    image = LayerSource(**dict(source))
    is_picture = open_layer(image)[0].band_count >= 3
    bands = [open_layer(image.but(band=band)) for band in ((1, 2, 3) if is_picture else (1, 1, 1))]
    scale = stretched_scale(glance(bands[0], frame_around(grid, 300)), is_signed=False)
    low, high = (0, 255) if is_picture and scale.high <= 255 else (scale.low, scale.high)

    def paint(frame: Grid, _weight: float) -> Array:
        channels = [(glance(files, frame) - low) * (255 / (high - low or 1)) for files in bands]
        return (
            np.nan_to_num(np.dstack([*channels, 255 + 0 * channels[0]]))
            .clip(0, 255)
            .astype(np.uint8)
            .view(np.uint32)[..., 0]
        )

    return MapLayer(key, label, paint)


def available_layers(study: Study, found: Results) -> Makers:
    """From the top of a layer list to its bottom. Nothing is read until a layer is made."""
    makers: Makers = {}

    def offer(key: str, label: str, make: Callable[..., MapLayer], *args: Any) -> None:
        makers[key] = label, cache(partial(make, key, label, *args))

    if not (area := found.area):
        return makers
    samples = None if study.map.model_from else found.samples  # a borrowed model's samples lie elsewhere
    if found.inventory:
        offer("inventory", _("Inventory"), shapes_layer, found.inventory.outlines, "#15181c")
        if (events := (samples or found.inventory).events).used < events.read:
            offer("dropped", _("Events not used"), _dropped_layer, events)
    if samples:
        entries = [LegendEntry(0, _("non-event"), SERIES[0]), LegendEntry(1, _("event"), SERIES[1])]
        offer("samples", _("Samples"), dots_layer, samples.rows.x, samples.rows.y, samples.is_event, entries)
        offer("split", _("Folds and test set"), split_layer, samples)
        if samples.surveyed:
            offer("surveyed", _("Where non-events were drawn"), shapes_layer, samples.surveyed, "#6a3d9a", 1.1)
    if corrections := study.zoning.corrections:
        offer(
            "corrections",
            _("Corrections"),
            lambda key, label: shapes_layer(
                key, label, Outlines.of(correction_shapes(corrections, area.grid)), "#00897b", 1.3
            ),
        )
    if found.districts:
        offer("districts", _("Districts"), shapes_layer, found.districts.outlines, "#3e4c59", 0.9)
    if boundary := study.area.boundary:
        offer("boundary", _("Boundary"), _own_layer, boundary, area.grid, "#1f6f8b")
    for number, source in enumerate(study.overlays):
        offer(f"own {source.path}", source.path.name, _own_layer, source, area.grid, SERIES[number % len(SERIES)])
    if found.trust:
        unlike = [LegendEntry(UNFAMILIAR, _("unlike any training sample"), "#5e3c99")]
        offer("applicability", _("Outside the model's experience"), coded_layer, found.trust.applicability, unlike)
        offer(
            "stability",
            _("Agreement of the folds"),
            number_layer,
            found.trust.stability,
            Scale(0.4, 1, _stops("cividis")),
        )
    if found.check and found.check.change:
        changes = [LegendEntry(HIGHER, _("now higher"), SERIES[1]), LegendEntry(LOWER, _("now lower"), SERIES[0])]
        offer("change", _("Change since the earlier edition"), coded_layer, found.check.change.raster, changes)
    if found.reach:
        offer(
            "reach",
            _("Reach"),
            coded_layer,
            found.reach.map.raster,
            [LegendEntry(WITHIN_REACH, _("within reach"), REACH_COLOUR)],
        )
    if found.classes:
        entries = class_legend(study.legend, found.classes.count)
        if found.zoning:
            offer("zoning", _("Zoning"), _class_layer, found.zoning, zoning_entries(study, found), area.inside)
        offer("classes", _("Susceptibility classes"), _class_layer, found.classes.map, entries, area.inside)
        for scenario in found.scenarios.scenarios if found.scenarios else ():
            label = _("Scenario: {name}").format(name=scenario.name)
            offer(f"scenario {scenario.name}", label, _class_layer, scenario.classes.map, entries, area.inside)
    if found.surface:
        offer("index", _("Susceptibility index"), number_layer, found.surface.raster, INDEX_SCALE)
    for run in found.training.runs if found.training and found.factors and found.samples else ():
        offer(
            f"model {run.name}", _("Index of {model}").format(model=run_label(run.name)), _model_layer, found, run.model
        )
    for factor in found.factors.factors if found.factors else ():
        offer(f"factor {factor.column.name}", factor_label(factor.column), factor_layer, factor)
    if dem := area.dem:
        offer("hillshade", _("Hillshade"), lambda key, label: hillshade_layer(label, dem))
    return makers
