"""The samples of a study with an area, factors and an inventory."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array, Notice, notice
from engine.core.seeds import random_stream
from engine.factors.outlines import Outlines
from engine.factors.records import Area, FactorStack
from engine.samples.drawing import draw_cells, read_cells
from engine.samples.events import CellRule, EventCells, choose_cells, overlapping
from engine.samples.inventory import needs_dates
from engine.samples.non_events import draw_non_events, hull_of, within
from engine.samples.records import MAX_SAMPLES, MIN_EVENTS, EventTally, Fate, Inventory, Samples
from engine.samples.splits import split_rows
from engine.sources.dates import first_day
from engine.sources.vectors import read_polygons
from engine.study.settings import Study

AREA_SAMPLE_CELLS = 50_000
REFIT_RATIO = 5
_MAX_SPARE_CELLS = 100_000  # past this, more non-events only cost time


@dataclass(frozen=True)
class _Block:
    """Rows of one label on one side of a split in time."""

    rows: Array
    cols: Array
    is_event: bool
    is_later: bool = False
    group: Array | None = None  # by default each row is its own


def draw_samples(study: Study, area: Area, inventory: Inventory, stack: FactorStack, progress: Progress) -> Samples:
    grid, settings, name = stack.grid, study.sampling, inventory.file
    surveyed = read_polygons(study.area.surveyed, grid.crs).geometry if study.area.surveyed else None
    usable = ground = within(stack.assessed, surveyed)
    how = settings.cells or ("one" if study.hazard == "landslide" else "top")
    rule, notices = CellRule(how, settings.max_cells, area.dem), list[Notice]()

    def cells_of(parts: Array, owner: Array, purpose: str) -> EventCells:
        return choose_cells(parts, owner, usable, rule, random_stream(study.seed, purpose), name)

    parts, owner = inventory.outlines.parts(), inventory.outlines.shape_of_part
    fate, is_earlier, is_later = _sort_by_time(study, inventory, parts)
    events = cells_of(parts[is_earlier], owner[is_earlier], "events")
    later = cells_of(parts[is_later], owner[is_later], "later events")
    tally = _tally(inventory.events, fate, np.append(events.shapes, later.shapes), surveyed)
    _check_size(events, later, tally, study, name)
    progress(0.2)

    wanted = max(round(settings.ratio * len(events.rows)), 1)
    blocks, spare = [_Block(events.rows, events.cols, True, group=events.group)], None
    if inventory.stable:
        stable = cells_of(inventory.stable.parts(), inventory.stable.shape_of_part, "stable")
        blocks.append(_apart_from(_Block(stable.rows, stable.cols, False, group=stable.group), blocks, usable))
    else:
        if surveyed is None and not study.area.boundary:
            surveyed = hull_of(parts[is_earlier & np.isin(owner, events.shapes)], grid.cell_m)
            ground = within(usable, surveyed)
        extra = min(max((REFIT_RATIO - settings.ratio) * len(events.rows), 0), _MAX_SPARE_CELLS)
        rng = random_stream(study.seed, "non-events")
        rows, cols = draw_non_events(stack, ground, parts[is_earlier], events, round(wanted + extra), settings, rng)
        blocks.append(_Block(rows[:wanted], cols[:wanted], False))
        spare = read_cells(stack, rows[wanted:], cols[wanted:]) if len(rows) > wanted else None
        if len(rows) < wanted:
            notices.append(notice("Only {found} cells can be non-events, of {wanted} wanted.", found=len(rows), wanted=wanted))
    if len(blocks[1].rows) < MIN_EVENTS:
        raise InputError(
            _("With the events of {file}, too little ground is left for non-events.").format(file=name),
            _("Remove any polygon that covers the whole area, narrow the buffer, or check your own non-events."),
        )
    if len(later.rows):
        blocks.append(_apart_from(_Block(later.rows, later.cols, True, True, later.group), blocks[:1], usable))
        count = np.array([round(settings.ratio * len(later.rows)) + MIN_EVENTS])
        anywhere = _Block(*draw_cells(usable, count, random_stream(study.seed, "later area")), False, True)
        blocks.append(_apart_from(anywhere, blocks, usable))
    progress(0.5)

    def joined(of_block: list[Array]) -> Array:
        return np.concatenate([np.broadcast_to(values, b.rows.shape) for values, b in zip(of_block, blocks, strict=True)])

    cells = read_cells(stack, joined([b.rows for b in blocks]), joined([b.cols for b in blocks]))
    is_event, in_future = joined([np.array(b.is_event) for b in blocks]), joined([np.array(b.is_later) for b in blocks])
    own_groups = [np.arange(len(b.rows)) if b.group is None else b.group for b in blocks]
    group = np.unique(joined([own + number * 2**32 for number, own in enumerate(map(np.int64, own_groups))]), return_inverse=True)[1]
    places, split_by = np.column_stack([cells.x, cells.y]), study.validation.split
    split = split_rows(
        None if split_by == "random" else places, is_event, group, len(events.shapes), study.validation, study.seed,
        in_future if split_by == "time" else None,
    )  # fmt: skip
    progress(0.7)

    rows, cols = draw_cells(stack.assessed, np.array([AREA_SAMPLE_CELLS]), random_stream(study.seed, "area"))
    whole, is_surveyed = read_cells(stack, rows, cols), ground.at(rows, cols) > 0
    nearest = KDTree(places[~in_future]).query(np.column_stack([whole.x, whole.y]))[1]  # earlier rows come first
    if ground is not usable:
        notices.append(
            notice(
                "No boundary or surveyed area is given, so non-events come from within the outline of the inventory. "
                "On the other {share} of the area the map is extrapolated.",
                share=f"{1 - is_surveyed.mean():.0%}",
            )
        )
    return Samples(
        columns=stack.columns, rows=cells, is_event=is_event, group=group, is_test=split.is_test, folds=split.folds,
        split=split_by, is_random_test=split.is_random_test, area=whole, spare=spare, events=tally,
        area_nearest_row=np.where(is_surveyed, nearest, -1), notices=(*notices, *split.notices),
        surveyed=None if surveyed is None else Outlines.of(surveyed),
    )  # fmt: skip


def _apart_from(block: _Block, others: list[_Block], mask: Raster) -> _Block:
    taken = np.concatenate([other.rows * mask.grid.width + other.cols for other in others])
    free = ~np.isin(block.rows * mask.grid.width + block.cols, taken)
    group = None if block.group is None else block.group[free]
    return _Block(block.rows[free], block.cols[free], block.is_event, block.is_later, group)


def _sort_by_time(study: Study, inventory: Inventory, parts: Array) -> tuple[Array, Array, Array]:
    """The fate of each event, the parts that train, and the parts that test a split by time."""
    fate, owner = inventory.events.fate.copy(), inventory.outlines.shape_of_part
    if study.validation.split != "time":
        return fate, owner >= 0, owner < 0
    if np.isnan(inventory.days).all():
        raise needs_dates(inventory.file)
    if not study.validation.test_from:
        raise InputError(_("A split by time needs a date."), _("Set the date from which events are for the test (test_from)."))
    start = first_day(study.validation.test_from).astype(np.int64)
    is_earlier, is_later = inventory.days[owner] < start, inventory.days[owner] >= start
    fate[owner[~is_earlier & ~is_later]] = Fate.NO_DATE
    fate[owner[is_later][overlapping(parts[is_later], parts[is_earlier])[0]]] = Fate.REACTIVATED
    return fate, is_earlier, is_later & (fate[owner] == Fate.USED)


def _tally(events: EventTally, fate: Array, sampled: Array, surveyed: Array | None) -> EventTally:
    lost = np.setdiff1d(np.flatnonzero(fate == Fate.USED), sampled)
    fate[lost] = Fate.IN_GAP
    if surveyed is not None:
        inside = shapely.STRtree(surveyed).query(shapely.points(events.x[lost], events.y[lost]), "intersects")[0]
        fate[np.delete(lost, inside)] = Fate.UNSURVEYED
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
