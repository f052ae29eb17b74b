"""The samples of a study that starts from a ready table."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array, Notice, notice
from engine.factors.gaps import without_gap_marks
from engine.factors.layers import MAX_CLASSES, few_enough
from engine.factors.records import Column
from engine.factors.stack import SAMPLE_FIELDS
from engine.samples.records import MAX_SAMPLES, MIN_EVENTS, Cells, EventStatus, EventTally, Samples
from engine.samples.sampled_events import too_many_samples
from engine.samples.splits import LabelledRows, split_at_random, split_by_space
from engine.samples.table_columns import coordinate_pairs, is_bookkeeping, numbers_the_rows
from engine.sources.columns import Columns, listed
from engine.sources.inputs import file_kind
from engine.sources.tables import read_table
from engine.sources.values import class_codes, is_aspect, is_blank, name_key
from engine.sources.vectors import coordinate_columns
from engine.study.inputs import MAX_FACTORS, TableSettings
from engine.study.settings import Study


@dataclass(frozen=True)
class _TableFactor:
    """A column of the table, read as a factor."""

    column: Column
    values: Array
    notices: tuple[Notice, ...] = ()


def table_samples(study: Study) -> Samples:
    """Read the study's table as samples, leave out its incomplete rows, and split the rest."""
    settings = study.table
    assert settings
    table, label_column = _read_labelled_table(settings)
    if study.validation.split == "time":
        raise InputError(_("A table of samples cannot be split by time."), _("Split it by space or at random."))
    labels = table.labels(label_column, settings.event_value)
    xy_pairs = coordinate_pairs(table)
    xy_columns = coordinate_columns(table, settings) or next(iter(xy_pairs), None)
    not_factors = {table.name_of(label_column)}.union(*xy_pairs)
    if xy_columns:
        x, y = map(table.coordinates, xy_columns)
        not_factors.update(xy_columns)
    else:
        x, y = np.full((2, len(labels)), np.nan)
    columns, values, notices = _read_factors(table, settings, not_factors)

    status = np.where(np.isfinite(values).all(axis=1), EventStatus.USED, EventStatus.NO_VALUE)
    if xy_columns:
        status[np.isnan(x + y)] = EventStatus.NO_PLACE
    status[np.isnan(labels)] = EventStatus.NO_LABEL
    may_be_event = labels != 0
    events = EventTally(x=x[may_be_event], y=y[may_be_event], status=status[may_be_event])
    is_kept = status == EventStatus.USED
    needed = {column.name: values[:, index] for index, column in enumerate(columns)} | {label_column: labels}
    if xy_columns:
        needed.update(zip(xy_columns, (x, y), strict=True))
    gaps = _columns_with_gaps(needed)
    if gaps:
        notices.append(
            notice(
                "{count} rows of {file} are left out, since they lack a value in: {names}.",
                count=(~is_kept).sum(),
                file=table.file,
                names=gaps,
            )
        )
    x = x[is_kept]
    y = y[is_kept]
    values = values[is_kept]
    is_event = labels[is_kept] == 1
    _check_label_counts(is_event, table.file, gaps)

    group = _group_rows(table, settings, is_kept, identity=np.column_stack([x, y]) if xy_columns else values)
    labelled = LabelledRows(is_event, group, events.used)
    wants_space = study.validation.split == "spatial"
    by_space = wants_space and bool(xy_columns)
    if by_space:
        split = split_by_space(labelled, _planar_xy(x, y), study.validation, study.seed)
    else:
        split = split_at_random(labelled, study.validation, study.seed)
        if wants_space:
            notices.append(
                notice("The table has no coordinates, so it is split at random. Its scores are likely too high.")
            )
    return Samples(
        columns=columns,
        rows=Cells(x=x, y=y, values=values, slope_deg=np.full(len(x), np.nan)),
        is_event=is_event,
        event_weight=is_event,
        group=group,
        is_test=split.is_test,
        folds=split.folds,
        split="spatial" if by_space else "random",
        is_random_test=split.is_random_test,
        area=None,
        area_nearest_row=np.zeros(0, int),
        spare=None,
        surveyed=None,
        events=events,
        notices=(*notices, *split.notices),
    )


def _read_labelled_table(settings: TableSettings) -> tuple[Columns, str]:
    """Return the table, and the name of the column that marks its events."""
    if file_kind(settings.path) != "table":
        raise InputError(_("{file} is not a table.").format(file=settings.path.name), _("Choose another file."))
    table = read_table(settings)
    if len(table.lines) > MAX_SAMPLES:
        raise too_many_samples(table.file)
    if not settings.label:
        raise InputError(
            _("Which column of {file} marks the events?").format(file=table.file),
            _("Set the label to one of: {names}.").format(names=listed(table.cells)),
        )
    return table, settings.label


def _columns_with_gaps(columns: dict[str, Array]) -> str:
    """List the columns that lack values, each with how many it lacks, the worst first."""
    gap_counts = Counter({name: int((~np.isfinite(values)).sum()) for name, values in columns.items()})
    return listed(f"{name} ({count})" for name, count in gap_counts.most_common() if count)


def _check_label_counts(is_event: Array, name: str, gaps: str) -> None:
    if min(is_event.sum(), (~is_event).sum()) < MIN_EVENTS:
        remedy = _("At least {least} of each are needed.").format(least=MIN_EVENTS)
        if gaps:
            remedy += " " + _("Fill in these columns, or ignore them (ignore): {names}.").format(names=gaps)
        raise InputError(
            _("{file} has {events} complete rows of events and {others} of non-events.").format(
                file=name, events=is_event.sum(), others=(~is_event).sum()
            ),
            remedy,
        )


def _group_rows(table: Columns, settings: TableSettings, is_kept: Array, identity: Array) -> Array:
    """Return the group of each kept row: as the table states it, or else one for each distinct row of `identity`.

    Rows of one place, or with the very same values, must not lie on both sides of a split.
    """
    group_column = table.find("group")
    if group_column and group_column not in map(table.name_of, settings.categorical):
        names = table.texts(group_column)[is_kept]
        single_groups = -1 - np.arange(len(names))
        return np.where(names == "", single_groups, pd.factorize(names)[0])
    return np.unique(identity, axis=0, return_inverse=True)[1]


def _planar_xy(x: Array, y: Array) -> Array:
    """Return coordinates in which a unit is as long to the east as to the north."""
    in_degrees = abs(x).max() <= 360 and abs(y).max() <= 90
    if in_degrees:
        x = x * np.cos(np.radians(y.mean()))
    return np.column_stack([x, y])


def _read_factors(
    table: Columns, settings: TableSettings, not_factors: set[str]
) -> tuple[tuple[Column, ...], Array, list[Notice]]:
    """Return the columns that are factors, their values as rows by factors, and the notices."""
    categorical = {table.name_of(name) for name in settings.categorical}
    ignored = {table.name_of(name) for name in settings.ignore}
    factors = []
    skipped = []
    notices: list[Notice] = []
    for name in table.cells:
        if name in not_factors or name in ignored:
            continue
        factor: _TableFactor | None
        if name in categorical:
            factor = _categorical_factor(name, *class_codes(table.texts(name)))
        else:
            factor = _guess_factor(table, name)
        if factor and name in table.twins:  # it may be a second label, or a coordinate
            raise InputError(
                _("{file} has two columns named {name}.").format(file=table.file, name=table.twins[name]),
                _("Rename one of them."),
            )
        if factor:
            factors.append(factor)
            notices += factor.notices
        else:
            skipped.append(name)

    if not 0 < len(factors) <= MAX_FACTORS:
        raise InputError(
            _("{file} has {count} columns of factors.").format(file=table.file, count=len(factors)),
            _("A study needs from 1 to {limit}.").format(limit=MAX_FACTORS),
        )
    if skipped:
        notices.append(
            notice(
                "These columns are row numbers, notes or mostly empty, and are no factors: {names}.",
                names=listed(skipped),
            )
        )
    values = np.column_stack([factor.values for factor in factors]).astype(np.float32)
    return tuple(factor.column for factor in factors), values, notices


def _guess_factor(table: Columns, name: str) -> _TableFactor | None:
    """Read a column as numbers or as classes, by what it holds. Return None for row numbers, notes and the like."""
    if name_key(name) in SAMPLE_FIELDS or is_bookkeeping(name):
        return None
    texts = table.texts(name)
    blanks = [text for text in pd.unique(texts) if is_blank(text)]
    is_filled = ~pd.Series(texts).isin(blanks).to_numpy()
    if is_filled.mean() < 0.5:
        return None
    if np.isfinite(table.numbers_or_nan(name)).sum() > is_filled.sum() / 2:
        numbers = table.numbers(name)
        return None if numbers_the_rows(name, numbers) else _numeric_factor(name, numbers)
    codes, classes = class_codes(texts)
    if len(classes) > min(MAX_CLASSES, len(texts) / 2):
        return None
    return _categorical_factor(name, codes, classes)


def _numeric_factor(name: str, numbers: Array) -> _TableFactor:
    values, notices = without_gap_marks(numbers, name)
    in_degrees = is_aspect(name) and 10 < np.nanmax(values, initial=0) <= 360
    return _TableFactor(Column(name=name, kind="aspect" if in_degrees else "continuous"), values, notices)


def _categorical_factor(name: str, codes: Array, classes: dict[int, str]) -> _TableFactor:
    unused_name = f"{name}_" if name_key(name) in SAMPLE_FIELDS else name
    return _TableFactor(Column(name=unused_name, kind="categorical", classes=few_enough(classes, name)), codes)
