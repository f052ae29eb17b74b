"""The samples of a study with an area, factors and an inventory."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.records import Array, notice
from engine.core.seeds import random_stream
from engine.factors.outlines import Outlines
from engine.factors.records import Area, FactorStack
from engine.samples.drawing import draw_cells, read_cells
from engine.samples.events import CellRule, EventCells, choose_cells, repeats_of
from engine.samples.inventory import needs_dates
from engine.samples.non_events import clear_of, draw_non_events, hull_of, within
from engine.samples.records import MAX_SAMPLES, MIN_EVENTS, EventStatus, EventTally, Inventory, Samples
from engine.samples.splits import split_rows
from engine.sources.dates import first_day
from engine.sources.vectors import read_polygons
from engine.study.settings import Study

AREA_SAMPLE_CELLS = 50_000
REFIT_RATIO = 5
_MAX_SPARE_CELLS = 100_000  # past this, more non-events only cost time


def draw_samples(study: Study, area: Area, inventory: Inventory, stack: FactorStack, progress: Progress) -> Samples:
    grid, settings, name = stack.grid, study.sampling, inventory.file
    surveyed = read_polygons(study.area.surveyed, grid.crs).geometry if study.area.surveyed else None
    usable = ground = within(stack.assessed, surveyed)
    rule = CellRule.of(study, area)

    def cells_of(parts: Array, owner: Array, purpose: str) -> EventCells:
        return choose_cells(parts, owner, usable, rule, random_stream(0, purpose), name)  # the split hangs on them

    parts, owner = inventory.outlines.parts(), inventory.outlines.shape_of_part
    fate, is_earlier, is_later = _sort_by_time(study, inventory, parts, grid)
    events = cells_of(parts[is_earlier], owner[is_earlier], "events")
    later = cells_of(parts[is_later], owner[is_later], "later events")
    fate[np.append(events.headless, later.headless)] = EventStatus.NO_START
    tally = _tally(inventory.events, fate, np.append(events.shapes, later.shapes), surveyed)
    _check_size(events, later, tally, study, name)
    progress(0.2)

    wanted, spare, notices = (
        round(settings.ratio * len(events.rows)),
        None,
        tally.notices(inventory.events.read - inventory.events.used),
    )
    if rule.how == "top" and not area.dem and shapely.get_dimensions(parts).any():
        raise InputError(
            _("Without an elevation model, the starting zones of the polygons of {file} cannot be found.").format(
                file=name
            ),
            _("Add one or, if the polygons hold no runout, choose other cells per polygon (cells)."),
        )
    known = parts[is_earlier | np.isnan(inventory.days[owner])]  # no non-event lies on them
    if inventory.stable:
        sites, site = inventory.stable.parts(), inventory.stable.shape_of_part
        anywhere_on = replace(rule, how="several") if rule.how == "top" else rule  # stable ground has no runout
        stable = choose_cells(sites, site, clear_of(usable, known), anywhere_on, random_stream(0, "stable"), name)
        if lost := len(np.unique(site)) - len(stable.shapes):
            notices.append(
                notice(
                    "{count} of your non-events lie on an event, outside the area or in a gap, and are left out.",
                    count=lost,
                )
            )
        others, scatter = _rows(stable.rows, stable.cols, group=stable.group), None
    else:
        if by_outline := surveyed is None and not study.area.boundary:
            surveyed = hull_of(parts[is_earlier & np.isin(owner, events.shapes)], grid.cell_m)
            ground = within(usable, surveyed)
        extra = min(max(REFIT_RATIO * (len(events.rows) + len(later.rows)) - wanted, 0), _MAX_SPARE_CELLS)
        rng = random_stream(study.seed, "non-events")
        rows, cols = draw_non_events(
            stack, ground, known, events, wanted + extra * (not len(later.rows)), settings, rng
        )
        others = _rows(rows[:wanted], cols[:wanted])
        like_non_events = np.array([len(np.unique(events.group))])
        scatter = np.column_stack(grid.centres(*draw_cells(ground, like_non_events, random_stream(0, "layout"))))
        more = rows[wanted:], cols[wanted:]
        if len(later.rows):  # the refit knows the later events too, and the ground on which they lie
            sampled = parts[np.isin(owner, np.append(events.shapes, later.shapes))]
            wider = within(usable, hull_of(sampled, grid.cell_m)) if by_outline else ground
            more = draw_non_events(stack, wider, parts, events, extra, settings, rng)
        spare = read_cells(stack, *more) if len(more[0]) else None
        if len(rows) < wanted:
            notices.append(
                notice("Only {found} cells can be non-events, of {wanted} wanted.", found=len(rows), wanted=wanted)
            )
    table = _joined(_rows(events.rows, events.cols, events.weight, events.group), others)
    if (table.weight == 0).sum() < MIN_EVENTS:
        raise InputError(
            _("With the events of {file}, too little ground is left for non-events.").format(file=name),
            _("Remove any polygon that covers the whole area, narrow the buffer, or check your own non-events."),
        )
    earlier_count = len(table)
    if len(later.rows):  # they are tested against the whole area
        count = np.array([round(settings.ratio * len(later.rows)) + MIN_EVENTS])
        anywhere = _rows(*draw_cells(usable, count, random_stream(study.seed, "later area")))
        table = _joined(table, _rows(later.rows, later.cols, later.weight, later.group), anywhere)
    progress(0.5)

    cells, split_by = read_cells(stack, table.row.to_numpy(), table.col.to_numpy()), study.validation.split
    places, is_event, group = np.column_stack([cells.x, cells.y]), table.weight.to_numpy() > 0, table.group.to_numpy()
    split = split_rows(
        None if split_by == "random" else places, is_event, group, len(events.shapes), study.validation, study.seed,
        np.arange(len(table)) >= earlier_count if split_by == "time" else None, scatter,
    )  # fmt: skip
    progress(0.7)

    rows, cols = draw_cells(stack.assessed, np.array([AREA_SAMPLE_CELLS]), random_stream(study.seed, "area"))
    whole, is_surveyed = read_cells(stack, rows, cols), ground.at(rows, cols) > 0
    nearest = KDTree(places[:earlier_count]).query(np.column_stack([whole.x, whole.y]))[1]
    if ground is not usable:
        notices.append(
            notice(
                "No boundary or surveyed area is given, so non-events come from within the outline of the inventory. "
                "On the other {share}% of the area the map is extrapolated.",
                share=round(100 * (1 - is_surveyed.mean())),
            )
        )
    return Samples(
        columns=stack.columns, rows=cells, is_event=is_event, event_weight=table.weight.to_numpy(), group=group,
        is_test=split.is_test, folds=split.folds, split=split_by, is_random_test=split.is_random_test, area=whole,
        area_nearest_row=np.where(is_surveyed, nearest, -1), spare=spare, events=tally,
        surveyed=None if surveyed is None else Outlines.of(surveyed), notices=(*notices, *split.notices),
    )  # fmt: skip


def _rows(rows: Array, cols: Array, weight: Array | float = 0.0, group: Array | None = None) -> pd.DataFrame:
    """By default non-events, each a group of its own."""
    return pd.DataFrame(
        {"row": rows, "col": cols, "weight": weight, "group": np.arange(len(rows)) if group is None else group}
    )


def _joined(*tables: pd.DataFrame) -> pd.DataFrame:
    """A non-event in a cell that is already taken goes. Groups are numbered anew."""
    table = pd.concat(tables, keys=range(len(tables)), names=["origin"])
    table = table[(table.weight > 0) | ~table.duplicated(["row", "col"])]
    return table.assign(group=table.groupby(["origin", "group"]).ngroup()).reset_index(drop=True)


def _sort_by_time(study: Study, inventory: Inventory, parts: Array, grid: Grid) -> tuple[Array, Array, Array]:
    """The fate of each event, the parts that train, and the parts that test a split by time."""
    fate, owner = inventory.events.fate.copy(), inventory.outlines.shape_of_part
    if study.validation.split != "time":
        return fate, owner >= 0, owner < 0
    if np.isnan(inventory.days).all():
        raise needs_dates(inventory.file)
    if not study.validation.test_from:
        raise InputError(_("A split by time needs a date."), _("Set the date from which events are for the test."))
    start = first_day(study.validation.test_from).astype(np.int64)
    is_earlier, is_later = inventory.days[owner] < start, inventory.days[owner] >= start
    fate[owner[~is_earlier & ~is_later]] = EventStatus.NO_DATE
    fate[owner[is_later][repeats_of(parts[is_later], parts[is_earlier], grid)]] = EventStatus.REACTIVATED
    return fate, is_earlier, is_later & (fate[owner] == EventStatus.USED)


def _tally(events: EventTally, fate: Array, sampled: Array, surveyed: Array | None) -> EventTally:
    lost = np.setdiff1d(np.flatnonzero(fate == EventStatus.USED), sampled)
    fate[lost] = EventStatus.IN_GAP
    if surveyed is not None:
        inside = shapely.STRtree(surveyed).query(shapely.points(events.x[lost], events.y[lost]), "intersects")[0]
        fate[np.delete(lost, inside)] = EventStatus.UNSURVEYED
    return events.but(fate=fate)


def _check_size(events: EventCells, later: EventCells, tally: EventTally, study: Study, name: str) -> None:
    if study.validation.split == "time" and min(len(events.rows), len(later.rows)) < MIN_EVENTS:
        raise InputError(
            _("{file} has {earlier} usable events before {date}, and {later} from then on.").format(
                file=name, earlier=len(events.shapes), later=len(later.shapes), date=study.validation.test_from
            ),
            _("Choose a date with at least {least} on each side.").format(least=MIN_EVENTS),
        )
    if len(events.rows) < MIN_EVENTS:
        raise InputError(
            _("{file} gives only {count} event samples, and at least {least} are needed.").format(
                file=name, count=len(events.rows), least=MIN_EVENTS
            )
            + (f" ({tally.reasons()})" if tally.dropped() else ""),
            _("Map more events, or check the boundary, the filters and the gaps of your layers."),
        )
    if (len(events.rows) + len(later.rows)) * (1 + study.sampling.ratio) > MAX_SAMPLES:
        raise too_many_samples(name)


def too_many_samples(name: str) -> InputError:
    return InputError(
        _("{file} would give more than {limit} million samples.").format(file=name, limit=MAX_SAMPLES // 10**6),
        _("Take fewer cells per polygon, fewer non-events or fewer rows."),
    )
