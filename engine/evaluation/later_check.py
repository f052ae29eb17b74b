"""Holds the finished map against later events, an official map or an earlier edition. The map stays as it is."""

import numpy as np
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array, Floats, Notice, Record, notice
from engine.core.seeds import random_stream
from engine.evaluation.capture import Capture, count_by_class, rate_curve
from engine.factors.layers import load_layer, misses_area
from engine.factors.records import Area
from engine.maps.classes import Classes, CodedMap, make_coded_map
from engine.maps.index import IndexMap
from engine.samples.events import CellRule, EventCells, choose_cells, repeats_of
from engine.samples.inventory import read_inventory
from engine.samples.records import Inventory
from engine.sources.columns import listed
from engine.sources.values import as_text
from engine.study.inputs import LayerSource
from engine.study.settings import Study

LOWER, SAME, HIGHER = 1, 2, 3


class Verdict(Record):
    capture: Capture
    class_names: tuple[str, ...] = ()  # of an official map, from the lowest
    area_share: Floats  # its rate curve
    event_share: Floats


class LaterCheck(Record):
    on_later_events: bool  # otherwise on the study's own, which favours our map
    ours: Verdict | None
    official: Verdict | None
    change: CodedMap | None
    notices: tuple[Notice, ...] = ()


def check_map(
    study: Study, area: Area, own: Inventory | None, surface: IndexMap, classes: Classes, progress: Progress
) -> LaterCheck:
    settings, ours, official, notices = study.check, None, None, list[Notice]()
    inventory = read_inventory(settings.events, area) if settings.events else own
    if inventory and (settings.events or settings.official_map):
        parts, owner = inventory.outlines.parts(), inventory.outlines.shape_of_part
        if settings.events:
            # An updated inventory usually holds the old events too, and the map was fitted to those.
            old = np.unique(owner[repeats_of(parts, own.outlines.parts(), area.grid)]) if own else owner[:0]
            parts, owner = (values[~np.isin(owner, old)] for values in (parts, owner))
            notices = _later_notices(inventory, len(old))
        rng = random_stream(study.seed, "check")
        events = choose_cells(parts, owner, area.inside, CellRule.of(study, area), rng, inventory.file)
        scores = surface.raster.at(events.rows, events.cols)
        capture = Capture(
            areas_km2=classes.map.areas_km2, events=count_by_class(scores, events.weight, np.array(classes.breaks))
        )
        known, levels = ~np.isnan(scores), surface.histogram > 0
        curve = rate_curve(scores[known], events.weight[known], surface.uppers[levels], surface.histogram[levels])
        ours = Verdict(capture=capture, area_share=curve[0], event_share=curve[1])
        if settings.official_map:
            official = _judge_official(
                settings.official_map, settings.official_order, area, events, progress.part(0, 0.5)
            )
    change = settings.earlier_edition and _change(settings.earlier_edition, area, classes, progress.part(0.5, 1))
    return LaterCheck(
        on_later_events=bool(settings.events), ours=ours, official=official, change=change, notices=notices
    )


def _later_notices(inventory: Inventory, old_count: int) -> list[Notice]:
    tally = inventory.events
    if old_count == tally.used:
        raise InputError(
            _("Every event of {file} lies on one of the study's own.").format(file=inventory.file),
            _("Choose an inventory with events that the map has not seen."),
        )
    left_out = notice(
        "{count} events of {file} are left out of the check: {old} lie on the study's own, and {other} are outside the "
        "area or the filters.",
        count=tally.read - tally.used + old_count, file=inventory.file, old=old_count, other=tally.read - tally.used,
    )  # fmt: skip
    return [left_out] if old_count or tally.dropped() else []


def _judge_official(
    source: LayerSource, order: tuple[str, ...], area: Area, events: EventCells, progress: Progress
) -> Verdict:
    layer, name = load_layer(source, area.grid, True, progress), source.path.name
    classes = dict(sorted(layer.classes.items()))
    if not classes:
        raise misses_area(name)
    if not order and all(str(code) == text for code, text in classes.items()):
        order = tuple(classes.values())
    ranks = {as_text(text).casefold(): rank for rank, text in enumerate(order, 1)}
    if any(text.casefold() not in ranks for text in classes.values()):
        raise InputError(
            _("The order of the classes of {file} is not known.").format(file=name),
            _("List them from the lowest to the highest (official_order): {names}.").format(
                names=listed(classes.values())
            ),
        )
    rank_of = np.array([*(ranks[text.casefold()] for text in classes.values()), 0])

    def count(codes: Array, weights: Array) -> Array:
        return np.bincount(rank_of[np.searchsorted(list(classes), codes.ravel())], weights.ravel(), len(order) + 1)

    cells = sum(in_parallel(lambda tile: count(layer.raster.read(tile), area.inside.read(tile)), area.grid.tiles()))
    capture = Capture(
        areas_km2=cells * area.grid.cell_km2, events=count(layer.raster.at(events.rows, events.cols), events.weight)
    )
    curve = rate_curve(np.arange(len(order)), capture.events[1:], np.arange(len(order)), capture.areas_km2[1:])
    return Verdict(capture=capture, class_names=order, area_share=curve[0], event_share=curve[1])


def _change(source: LayerSource, area: Area, classes: Classes, progress: Progress) -> CodedMap:
    layer = load_layer(source, area.grid, True, progress.part(0, 0.6))
    earlier: Raster = layer.raster
    if not layer.classes or any(
        str(code) != text or not 0 <= code <= classes.count for code, text in layer.classes.items()
    ):
        raise InputError(
            _("{file} does not hold classes from 1 to {count} in this area.").format(
                file=source.path.name, count=classes.count
            ),
            _("Choose the classes.tif of the earlier edition."),
        )

    def compute(tile: Window) -> Array:
        before, now = np.nan_to_num(earlier.read(tile)), classes.map.raster.read(tile)
        return (SAME + np.sign(now - before)) * ((before > 0) & (now > 0))

    return make_coded_map(area, HIGHER, compute, progress.part(0.6, 1))
