"""The columns of a table, or the attributes of shapes, read as numbers, coordinates, dates or labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources import dates
from engine.sources.values import (
    DecimalMark,
    as_text,
    is_blank,
    marks_that_fit,
    plain_name,
    reads_either_way,
    to_degrees,
    to_label,
    to_number,
)


def listed(names: Any, most: int = 30) -> str:
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def _each(values: Array, convert: Callable[[Any], Any], dtype: Any = np.float64) -> Array:
    places, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([convert(value) for value in distinct], dtype)[places]


@dataclass(frozen=True)
class Columns:
    file: str
    cells: dict[str, Array]
    lines: Array  # where each row stands in the file, counted from 1
    decimal: DecimalMark | None = None  # as the user set it
    separator: str = ""

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its case, accents or spaces."""
        for name in names:
            alike = [known for known in self.cells if plain_name(known) == plain_name(name)]
            if name in self.cells or len(alike) == 1:
                return name if name in self.cells else alike[0]
        return None

    def name_of(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(
                _("{file} has no column {name}.").format(file=self.file, name=name),
                _("Choose one of: {names}.").format(names=listed(self.cells)),
            )
        return found

    def raw(self, name: str) -> Array:
        return self.cells[self.name_of(name)]

    def texts(self, name: str) -> Array:
        return _each(self.raw(name), as_text, object)

    def loose_numbers(self, name: str) -> Array:
        """NaN wherever a cell is not a number."""
        values = self.raw(name)
        if values.dtype.kind in "biuf":
            return values.astype(np.float64)
        mark = self._mark_for(name)
        return _each(values, lambda value: to_number(value, mark))

    def numbers(self, name: str) -> Array:
        """NaN where a cell is empty. Other text is refused."""
        numbers = self.loose_numbers(name)
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            if not is_blank(self.raw(name)[row]):
                raise self._fault(name, row, _("which is not a number"), _("Correct it, or leave the cell empty."))
        return numbers

    def coordinates(self, name: str) -> Array:
        """Numbers or degrees, minutes and seconds; NaN for anything else."""
        numbers = self.loose_numbers(name)
        others = np.isnan(numbers)
        numbers[others] = _each(self.raw(name)[others], lambda value: to_degrees(as_text(value)))
        return numbers

    def dates(self, name: str, order: str | None) -> Array:
        """Days; NaT where there is none."""
        day_first, month_first = _each(self.raw(name), dates.readings, "datetime64[D]").reshape(-1, 2).T
        fits_day, fits_month = ~np.isnat(day_first), ~np.isnat(month_first)
        if order:
            return day_first if order == "day_first" else month_first
        only_day, only_month = (fits_day & ~fits_month).any(), (fits_month & ~fits_day).any()
        doubtful = np.flatnonzero(fits_day & fits_month & (day_first != month_first))
        if only_day == only_month and len(doubtful):
            remedy = _("Set the date order (date_order) to day_first or month_first.")
            raise self._fault(name, doubtful[0], _("whose day and month could be either way round"), remedy)
        return np.where(fits_month, month_first, day_first) if only_month else day_first

    def labels(self, name: str, event_value: str | None) -> Array:
        """1 for an event, 0 for a non-event, and NaN where the cell is empty."""
        texts = self.texts(name)
        blank = _each(texts, is_blank, bool)
        if event_value is not None:
            labels = _each(texts, lambda text: text.casefold() == as_text(event_value).casefold())
        else:
            labels = _each(texts, to_label)
            if len(unclear := np.flatnonzero(np.isnan(labels) & ~blank)):
                remedy = _("Use 1 and 0, or say which label marks events (event_value).")
                raise self._fault(name, unclear[0], _("which says neither event nor non-event"), remedy)
        return np.where(blank, np.nan, labels)

    def _fault(self, name: str, row: int, what: str, remedy: str) -> InputError:
        problem = _("In {file}, row {line}, the column {name} holds “{value}”, {what}.")
        value = as_text(self.raw(name)[row])[:60]
        return InputError(
            problem.format(file=self.file, line=self.lines[row], name=name, value=value, what=what), remedy
        )

    def _marks_seen(self, values: Array) -> set[DecimalMark]:
        fits = (marks_that_fit(value) for value in pd.unique(values)[:2000] if isinstance(value, str))
        return {marks[0] for marks in fits if len(marks) == 1}

    @cached_property
    def _marks_in_file(self) -> set[DecimalMark]:
        return set().union(*map(self._marks_seen, self.cells.values()))

    def _mark_for(self, name: str) -> DecimalMark:
        """The column's other numbers tell how to read 1,234; failing that, the file's do."""
        values = self.raw(name)
        doubtful = [row for row, value in enumerate(values) if isinstance(value, str) and reads_either_way(value)]
        if self.decimal or not doubtful:
            return self.decimal or "point"
        marks = self._marks_seen(values) or self._marks_in_file
        if len(marks) == 1:
            return next(iter(marks))
        if not marks and self.separator != ";" and not any("," in values[row] for row in doubtful):
            return "point"
        remedy = _("Set the decimal mark (decimal) to point or comma.")
        raise self._fault(name, doubtful[0], _("which could be thousands or decimals"), remedy)
