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
from engine.sources.values import name_key
from engine.sources.vectors import mask_geometry, read_shapes
from engine.study.inputs import InventorySettings

MAX_EVENT_CELLS = 30_000_000
_DOMINANT_SHARE = 0.5


def read_inventory(settings: InventorySettings, area: Area) -> Inventory:
    """Read the events and any known stable sites, and note why each event that is left out is so."""
    shapes = read_shapes(settings)
    name = settings.path.name
    geometry = shapes.to_crs(area.grid.crs).geometry
    table = shapes.columns
    labels = table.labels(settings.label, settings.event_value) if settings.label else np.ones(len(geometry))
    dates = table.dates(settings.date, settings.date_order) if settings.date else np.full(len(geometry), "NaT", "M8[D]")

    # Of several reasons to leave an event out, the last one here is given.
    status = _status_by_date(settings, dates, table.file)
    if settings.types:
        status[~_is_of_chosen_type(settings, table)] = EventStatus.OTHER_TYPE
    status[np.isnan(labels)] = EventStatus.NO_LABEL
    status[shapely.is_missing(shapes.geometry)] = EventStatus.NO_PLACE
    is_wanted = status == EventStatus.USED
    is_inside = _reaches_into(area, mask_geometry(is_wanted, geometry), name)
    status[is_wanted & ~is_inside] = EventStatus.OUTSIDE

    is_stable = labels == 0
    stable = geometry[is_stable]
    if settings.non_events:
        stable = np.append(stable, read_shapes(settings.non_events, area.grid.crs).geometry)

    geometry = geometry[~is_stable]
    status = status[~is_stable]
    dates = dates[~is_stable]
    middles = shapely.point_on_surface(geometry)
    events = EventTally(x=shapely.get_x(middles), y=shapely.get_y(middles), status=status)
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
        outlines=Outlines.of(mask_geometry(status == EventStatus.USED, geometry)),
        days=np.where(np.isnat(dates), np.nan, dates.astype(np.int64)),
        stable=Outlines.of(stable) if len(stable) else None,
        notices=(*events.notices(), *_date_notices(dates[status == EventStatus.USED])),
    )


def covered_cells(spans: CellSpans, name: str) -> tuple[Array, Array, Array]:
    """Return the row, the column and the shape of every cell, unless the file `name` covers too many."""
    if spans.cell_count > MAX_EVENT_CELLS:
        raise InputError(
            _("The shapes of {file} cover more than {limit} million cells.").format(
                file=name, limit=MAX_EVENT_CELLS // 10**6
            ),
            _("Remove any polygon that outlines the whole area, or choose a larger cell size."),
        )
    return spans.cells()


def _reaches_into(area: Area, geometry: Array, name: str) -> Array:
    """Mark the shapes that have a cell inside the area."""
    rows, cols, shape_of_cell = covered_cells(CellSpans.of_any(geometry, area.grid), name)
    return np.isin(np.arange(len(geometry)), shape_of_cell[area.inside.at(rows, cols) > 0])


def _status_by_date(settings: InventorySettings, dates: Array, name: str) -> Array:
    """Return the status of each event after the filter by date."""
    status = np.full(len(dates), EventStatus.USED)
    if settings.date_from or settings.date_to:
        if not settings.date:
            raise needs_dates(name)
        status[np.isnat(dates)] = EventStatus.NO_DATE
        status[dates < first_day(settings.date_from or "0001")] = EventStatus.OTHER_DATE
        status[dates > last_day(settings.date_to or "9998")] = EventStatus.OTHER_DATE
    return status


def _is_of_chosen_type(settings: InventorySettings, table: Columns) -> Array:
    if not settings.type:
        raise InputError(
            _("Types of events are chosen, but not their column in {file}.").format(file=table.file),
            _("Set the type column to one of: {names}.").format(names=listed(table.cells)),
        )
    texts = table.texts(settings.type)
    types = np.array([name_key(text) for text in texts])
    for wanted in settings.types:
        if name_key(wanted) not in types:
            raise InputError(
                _("{file} has no event of the type {name}.").format(file=table.file, name=wanted),
                _("Choose one of: {names}.").format(names=listed(sorted(set(texts) - {""}))),
            )
    return np.isin(types, [name_key(wanted) for wanted in settings.types])


def needs_dates(name: str) -> InputError:
    """Return the error for an inventory that lacks the dates which a setting needs."""
    return InputError(
        _("The events of {file} have no dates.").format(file=name), _("Choose the inventory's date column.")
    )


def _date_notices(dates: Array) -> tuple[Notice, ...]:
    """Warn if most of the events date from one day."""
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
