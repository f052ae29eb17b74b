"""The samples of a study that starts from a ready table."""

import re

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array, Notice, notice
from engine.factors.gaps import without_gap_marks
from engine.factors.layers import MAX_CLASSES, few_enough
from engine.factors.records import Column
from engine.factors.stack import SAMPLE_FIELDS
from engine.samples.mapped import too_many_samples
from engine.samples.records import MAX_SAMPLES, MIN_EVENTS, Cells, EventStatus, EventTally, Samples
from engine.samples.splits import split_rows
from engine.sources.columns import Columns, listed
from engine.sources.inputs import file_kind
from engine.sources.tables import read_table
from engine.sources.values import class_codes, is_aspect, is_blank, plain_name
from engine.sources.vectors import coordinate_columns
from engine.study.inputs import MAX_FACTORS, TableSettings
from engine.study.settings import Study

_NO_FACTOR = re.compile(r"(id|fid|oid|gid|objectid|pointid|index|rowid|no|nr|unnamed)\d*|(remark|note|comment)s?")


def table_samples(study: Study) -> Samples:
    settings = study.table
    assert settings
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
    if study.validation.split == "time":
        raise InputError(_("A table of samples cannot be split by time."), _("Split it by space or at random."))
    labels, axes = table.labels(settings.label, settings.event_value), coordinate_columns(table, settings)
    x, y = map(table.coordinates, axes) if axes else np.full((2, len(labels)), np.nan)
    columns, values, notices = _factors(table, settings, {table.name_of(settings.label), *(axes or ())})

    fate = np.where(np.isfinite(values).all(axis=1), EventStatus.USED, EventStatus.NO_VALUE)
    fate[bool(axes) & np.isnan(x + y)] = EventStatus.NO_PLACE
    fate[np.isnan(labels)] = EventStatus.NO_LABEL
    kept, events = fate == EventStatus.USED, EventTally(x=x[labels != 0], y=y[labels != 0], fate=fate[labels != 0])
    if not kept.all():
        notices.append(
            notice("{count} rows of {file} lack a value, and are left out.", count=(~kept).sum(), file=table.file)
        )
    x, y, values, is_event = x[kept], y[kept], values[kept], labels[kept] == 1
    if min(is_event.sum(), (~is_event).sum()) < MIN_EVENTS:
        raise InputError(
            _("{file} has {events} complete rows of events and {others} of non-events.").format(
                file=table.file, events=is_event.sum(), others=(~is_event).sum()
            ),
            _("At least {least} of each are needed.").format(least=MIN_EVENTS),
        )

    # Rows of one place, or with the very same values, must not lie on both sides of a split.
    if (stated := table.find("group")) and stated not in map(table.name_of, settings.categorical):
        names = table.texts(stated)[kept]
        group = np.where(names == "", -1 - np.arange(len(names)), pd.factorize(names)[0])
    else:
        group = np.unique(np.column_stack([x, y]) if axes else values, axis=0, return_inverse=True)[1]
    by_space = bool(axes) and study.validation.split == "spatial"
    if study.validation.split == "spatial" and not axes:
        notices.append(
            notice("The table has no coordinates, so it is split at random. Its scores are likely too high.")
        )
    split = split_rows(_places(x, y) if by_space else None, is_event, group, events.used, study.validation, study.seed)
    return Samples(
        columns=columns, rows=Cells(x=x, y=y, values=values, slope_deg=x * np.nan), is_event=is_event,
        group=group, event_weight=is_event,
        is_test=split.is_test, folds=split.folds, split="spatial" if by_space else "random", area=None, spare=None,
        is_random_test=split.is_random_test, area_nearest_row=np.zeros(0, int), surveyed=None, events=events,
        notices=(*notices, *split.notices),
    )  # fmt: skip


def _places(x: Array, y: Array) -> Array:
    in_degrees = abs(x).max() <= 360 and abs(y).max() <= 90
    return np.column_stack([x * np.cos(np.radians(y.mean())) if in_degrees else x, y])


def _factors(
    table: Columns, settings: TableSettings, taken: set[str]
) -> tuple[tuple[Column, ...], Array, list[Notice]]:
    categorical, ignored = ({*map(table.name_of, names)} for names in (settings.categorical, settings.ignore))
    columns, values, skipped, notices = [], [], [], list[Notice]()
    for name in table.cells:
        if name not in taken | ignored:
            texts, is_taken = table.texts(name), plain_name(name) in SAMPLE_FIELDS
            filled = ~pd.Series(texts).isin([text for text in pd.unique(texts) if is_blank(text)]).to_numpy()
            if name not in categorical and (is_taken or _NO_FACTOR.fullmatch(plain_name(name)) or filled.mean() < 0.5):
                skipped.append(name)
                continue
            if name not in categorical and np.isfinite(table.loose_numbers(name)).sum() > filled.sum() / 2:
                numbers, found = without_gap_marks(table.numbers(name), name)
                in_degrees = is_aspect(name) and 10 < np.nanmax(numbers, initial=0) <= 360
                columns.append(Column(name=name, kind="aspect" if in_degrees else "continuous"))
                values.append(numbers)
                notices += found
                continue
            codes, classes = class_codes(texts)
            if name not in categorical and len(classes) > min(MAX_CLASSES, len(texts) / 2):
                skipped.append(name)
            else:
                columns.append(
                    Column(name=name + "_" * is_taken, kind="categorical", classes=few_enough(classes, name))
                )
                values.append(codes)
    if not 0 < len(columns) <= MAX_FACTORS:
        raise InputError(
            _("{file} has {count} columns of factors.").format(file=table.file, count=len(columns)),
            _("A study needs from 1 to {limit}.").format(limit=MAX_FACTORS),
        )
    notices += [
        notice(
            "These columns are row numbers, notes or mostly empty, and are no factors: {names}.", names=listed(skipped)
        )
    ] * bool(skipped)
    return tuple(columns), np.column_stack(values).astype(np.float32), notices
