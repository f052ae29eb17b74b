"""Reads the inventory, filters it, and places it on the grid."""

import numpy as np
import shapely

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array, Notice, notice
from engine.factors.outlines import Outlines
from engine.factors.rasterize import CellSpans
from engine.factors.records import Area
from engine.samples.records import EventStatus, EventTally, Inventory
from engine.sources.columns import Columns, listed
from engine.sources.crs import crs_name
from engine.sources.dates import first_day, last_day
from engine.sources.values import plain_name
from engine.sources.vectors import only_where, read_shapes
from engine.study.inputs import InventorySettings

MAX_EVENT_CELLS = 30_000_000
_DOMINANT_SHARE = 0.5


def read_inventory(settings: InventorySettings, area: Area) -> Inventory:
    shapes, name = read_shapes(settings), settings.path.name
    geometry, table = shapes.moved_to(area.grid.crs).geometry, shapes.columns
    labels = table.labels(settings.label, settings.event_value) if settings.label else np.ones(len(geometry))
    dates = table.dates(settings.date, settings.date_order) if settings.date else np.full(len(geometry), "NaT", "M8[D]")

    fate = _filter(settings, table, dates)
    fate[np.isnan(labels)] = EventStatus.NO_LABEL
    fate[shapely.is_missing(shapes.geometry)] = EventStatus.NO_PLACE
    rows, cols, shape = covered_cells(CellSpans.of_any(only_where(fate == EventStatus.USED, geometry), area.grid), name)
    is_inside = np.isin(np.arange(len(fate)), shape[area.inside.at(rows, cols) > 0])
    fate[(fate == EventStatus.USED) & ~is_inside] = EventStatus.OUTSIDE

    stable = geometry[labels == 0]
    if settings.non_events:
        stable = np.append(stable, read_shapes(settings.non_events, area.grid.crs).geometry)
    geometry, fate, dates = (values[labels != 0] for values in (geometry, fate, dates))
    marks = shapely.point_on_surface(geometry)
    events = EventTally(x=shapely.get_x(marks), y=shapely.get_y(marks), fate=fate)
    if not events.used:
        raise InputError(
            _("{file} has no event inside the study area ({reasons}).").format(
                file=name, reasons=events.reasons() or _("no row is marked as an event")
            ),
            _("Check its CRS and filters, and that x and y are not swapped."),
        )
    return Inventory(
        file=name,
        crs=crs_name(shapes.crs),
        events=events,
        outlines=Outlines.of(only_where(fate == EventStatus.USED, geometry)),
        days=np.where(np.isnat(dates), np.nan, dates.astype(np.int64)),
        stable=Outlines.of(stable) if len(stable) else None,
        notices=(*events.notices(), *_date_notices(dates[fate == EventStatus.USED])),
    )


def covered_cells(runs: CellSpans, name: str) -> tuple[Array, Array, Array]:
    if runs.cell_count > MAX_EVENT_CELLS:
        raise InputError(
            _("The shapes of {file} cover more than {limit} million cells.").format(
                file=name, limit=MAX_EVENT_CELLS // 10**6
            ),
            _("Remove any polygon that outlines the whole area, or choose a larger cell size."),
        )
    return runs.cells()


def _filter(settings: InventorySettings, table: Columns, dates: Array) -> Array:
    fate = np.full(len(dates), EventStatus.USED)
    if settings.date_from or settings.date_to:
        if not settings.date:
            raise needs_dates(table.file)
        fate[np.isnat(dates)] = EventStatus.NO_DATE
        fate[dates < first_day(settings.date_from or "0001")] = EventStatus.OTHER_DATE
        fate[dates > last_day(settings.date_to or "9998")] = EventStatus.OTHER_DATE
    if settings.types:
        if not settings.type:
            raise InputError(
                _("Types of events are chosen, but not their column in {file}.").format(file=table.file),
                _("Set the type column to one of: {names}.").format(names=listed(table.cells)),
            )
        texts = table.texts(settings.type)
        kinds = np.array([plain_name(text) for text in texts])
        for wanted in settings.types:
            if plain_name(wanted) not in kinds:
                raise InputError(
                    _("{file} has no event of the type {name}.").format(file=table.file, name=wanted),
                    _("Choose one of: {names}.").format(names=listed(sorted(set(texts) - {""}))),
                )
        fate[~np.isin(kinds, [plain_name(wanted) for wanted in settings.types])] = EventStatus.OTHER_TYPE
    return fate


def needs_dates(name: str) -> InputError:
    return InputError(
        _("The events of {file} have no dates.").format(file=name), _("Choose the inventory's date column.")
    )


def _date_notices(dates: Array) -> tuple[Notice, ...]:
    days, counts = np.unique(dates[~np.isnat(dates)], return_counts=True)
    if not len(days) or counts.max() <= _DOMINANT_SHARE * len(dates):
        return ()
    return (
        notice(
            "{share}% of the events date from {date}. The map may show the footprint of that one storm or earthquake.",
            share=round(100 * counts.max() / len(dates)),
            date=str(days[counts.argmax()]).removesuffix("-01-01"),
        ),
    )
