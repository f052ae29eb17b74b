"""The columns of a table, or the attributes of shapes, read as numbers, coordinates, dates or labels."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources import dates
from engine.sources.values import (
    DecimalMark,
    as_text,
    is_blank,
    marks_that_fit,
    name_key,
    reads_either_way,
    to_degrees,
    to_label,
    to_number,
)

_VALUES_CHECKED_FOR_MARKS = 2000


class AmbiguousColumnError(InputError):
    """Some rows of a column can be read in two ways. One setting of the file's source says which is meant."""

    def __init__(self, problem: str, remedy: str, setting: str, answers: dict[str, str], rows: Array) -> None:
        super().__init__(problem, remedy)
        self.setting = setting
        self.answers = answers  # each label with its value of the setting
        self.rows = rows


@contextmanager
def answers_set(section: str) -> Iterator[None]:
    """Offer the answers to an ambiguous column as fixes, given the section of the study that names the file."""
    try:
        yield
    except AmbiguousColumnError as error:
        error.fixes = {label: (f"{section}.{error.setting}", value) for label, value in error.answers.items()}
        raise


def listed(names: Iterable[object], most: int = 30) -> str:
    """Join names with commas for a message, ending in an ellipsis after the first `most`."""
    texts = [str(name) for name in names]
    ellipsis = ", …" if len(texts) > most else ""
    return ", ".join(texts[:most]) + ellipsis


def _convert_cells(values: Array, convert: Callable[[Any], object], dtype: DTypeLike = np.float64) -> Array:
    """Convert every cell, calling `convert` only once for each distinct value."""
    indices, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([convert(value) for value in distinct], dtype)[indices]


def _marks_proven_by(values: Array) -> set[DecimalMark]:
    """Return the decimal marks of those cells that can be read in only one way."""
    proven = set()
    for value in pd.unique(values)[:_VALUES_CHECKED_FOR_MARKS]:
        if isinstance(value, str):
            marks = marks_that_fit(value)
            if len(marks) == 1:
                proven.add(marks[0])
    return proven


@dataclass(frozen=True)
class Columns:
    """Holds the cells of a file by column, and converts a column when it is asked for."""

    file: str
    cells: dict[str, Array]
    lines: Array  # where each row stands in the file, counted from 1
    decimal: DecimalMark | None = None  # as the user set it
    separator: str = ""
    twins: dict[str, str] = field(default_factory=dict)  # columns that were numbered, each with the name they shared

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names, whatever its case, accents or spaces."""
        for name in names:
            if name in self.cells:
                return name
            alike = [column for column in self.cells if name_key(column) == name_key(name)]
            if len(alike) == 1:
                return alike[0]
        return None

    def name_of(self, name: str) -> str:
        """Return a column's name as the file spells it. A column that is absent is refused."""
        column = self.find(name)
        if column is None:
            twins = [twin for twin, shared_name in self.twins.items() if name_key(shared_name) == name_key(name)]
            if twins:
                raise InputError(
                    _("{file} has two columns named {name}.").format(file=self.file, name=name),
                    _("Choose one of: {names}.").format(names=listed(twins)),
                )
            raise InputError(
                _("{file} has no column {name}.").format(file=self.file, name=name),
                _("Choose one of: {names}.").format(names=listed(self.cells)),
            )
        return column

    def raw(self, name: str) -> Array:
        """Return a column's cells as they were read."""
        return self.cells[self.name_of(name)]

    def texts(self, name: str) -> Array:
        """Return a column as tidy text, which is empty where a cell holds nothing."""
        return _convert_cells(self.raw(name), as_text, object)

    def numbers_or_nan(self, name: str) -> Array:
        """Return a column as numbers, with NaN wherever a cell is not a number."""
        values = self.raw(name)
        if values.dtype.kind in "biuf":
            return values.astype(np.float64)
        mark = self._decimal_mark(name)
        return _convert_cells(values, lambda value: to_number(value, mark))

    def numbers(self, name: str) -> Array:
        """Return a column as numbers, with NaN where a cell is empty. Other text is refused."""
        numbers = self.numbers_or_nan(name)
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            if not is_blank(self.raw(name)[row]):
                raise self._cell_error(name, row, _("which is not a number"), _("Correct it, or leave the cell empty."))
        return numbers

    def coordinates(self, name: str) -> Array:
        """Return a column of numbers or of degrees, minutes and seconds, with NaN for anything else."""
        numbers = self.numbers_or_nan(name)
        not_numbers = np.isnan(numbers)
        numbers[not_numbers] = _convert_cells(self.raw(name)[not_numbers], lambda value: to_degrees(as_text(value)))
        return numbers

    def dates(self, name: str, order: str | None) -> Array:
        """Return a column as days, with NaT where there is none or its year is mistyped.

        Without an `order`, dates that can be read in only one way tell how to read the rest.
        """
        days = self._days_as_written(name, order)
        return np.where(dates.are_mistyped(self.texts(name), days), dates.NO_DATE, days)

    def _days_as_written(self, name: str, order: str | None) -> Array:
        readings = _convert_cells(self.raw(name), dates.readings, "datetime64[D]")
        day_first, month_first = readings.reshape(-1, 2).T
        if order:
            return day_first if order == "day_first" else month_first
        fits_day_first = ~np.isnat(day_first)
        fits_month_first = ~np.isnat(month_first)
        needs_day_first = (fits_day_first & ~fits_month_first).any()
        needs_month_first = (fits_month_first & ~fits_day_first).any()
        ambiguous_rows = np.flatnonzero(fits_day_first & fits_month_first & (day_first != month_first))
        if needs_day_first == needs_month_first and len(ambiguous_rows):
            raise AmbiguousColumnError(
                self._cell_problem(name, ambiguous_rows[0], _("whose day and month could be either way round")),
                _("Set the date order (date_order) to day_first or month_first."),
                setting="date_order",
                answers={_("Day first"): "day_first", _("Month first"): "month_first"},
                rows=ambiguous_rows,
            )
        if needs_month_first:
            return np.where(fits_month_first, month_first, day_first)
        return day_first

    def labels(self, name: str, event_value: str | None) -> Array:
        """Return a column as 1 for an event, 0 for a non-event, and NaN where the cell is empty."""
        texts = self.texts(name)
        blank = _convert_cells(texts, is_blank, bool)
        if event_value is not None:
            labels = _convert_cells(texts, lambda text: text.casefold() == as_text(event_value).casefold())
        else:
            labels = _convert_cells(texts, to_label)
            unclear_rows = np.flatnonzero(np.isnan(labels) & ~blank)
            if len(unclear_rows):
                remedy = _("Use 1 and 0, or say which label marks events (event_value).")
                raise self._cell_error(name, unclear_rows[0], _("which says neither event nor non-event"), remedy)
        return np.where(blank, np.nan, labels)

    def _cell_error(self, name: str, row: int, what: str, remedy: str) -> InputError:
        return InputError(self._cell_problem(name, row, what), remedy)

    def _cell_problem(self, name: str, row: int, what: str) -> str:
        """Return a sentence that quotes one cell and says where it is."""
        problem = _("In {file}, row {line}, the column {name} holds “{value}”, {what}.")
        value = as_text(self.raw(name)[row])[:60]
        return problem.format(file=self.file, line=self.lines[row], name=name, value=value, what=what)

    @cached_property
    def _marks_in_file(self) -> set[DecimalMark]:
        return set().union(*map(_marks_proven_by, self.cells.values()))

    def _decimal_mark(self, name: str) -> DecimalMark:
        """Decide how to read 1,234. The column's other numbers tell; failing that, the file's do."""
        if self.decimal:
            return self.decimal
        values = self.raw(name)
        ambiguous_rows = [row for row, value in enumerate(values) if isinstance(value, str) and reads_either_way(value)]
        if not ambiguous_rows:
            return "point"
        marks = _marks_proven_by(values) or self._marks_in_file
        if len(marks) == 1:
            return next(iter(marks))
        has_commas = any("," in values[row] for row in ambiguous_rows)
        if not marks and self.separator != ";" and not has_commas:
            return "point"
        raise AmbiguousColumnError(
            self._cell_problem(name, ambiguous_rows[0], _("which could be thousands or decimals")),
            _("Set the decimal mark (decimal) to point or comma."),
            setting="decimal",
            answers={_("Decimal point"): "point", _("Decimal comma"): "comma"},
            rows=np.array(ambiguous_rows),
        )
