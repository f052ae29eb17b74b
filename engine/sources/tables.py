"""Text tables and workbooks, as people save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.sources.columns import Columns
from engine.sources.inputs import WORKBOOK_SUFFIXES, choose_layer, unreadable
from engine.sources.values import DecimalMark, as_text, marks_that_fit, plain_name
from engine.study.inputs import Source

MAX_TABLE_BYTES = 200 * 10**6
MAX_COLUMNS = 1000

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1254"]  # those of the languages that Versant speaks
_SEPARATORS = "\t;|, "  # by how surely each one separates: a comma may be a decimal mark
_HEAD_ROWS = 200
_TOTALS = ("total", "totals", "grandtotal", "sum", "somme", "totaux", "suma", "toplam")

Row = Sequence[Any]


def read_table(source: Source) -> Columns:
    path, separator = source.path, ""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(
                _("{file} is larger than {limit} MB.").format(file=path.name, limit=MAX_TABLE_BYTES // 10**6),
                _("Keep only the rows and columns that the study needs."),
            )
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            sheets = _sheets(path)
            rows = list(enumerate(sheets[choose_layer(path, list(sheets), source.layer)], 1))
        else:
            encodings = [source.encoding] if source.encoding else _ENCODINGS
            text = str(charset_normalizer.from_path(path, cp_isolation=encodings, threshold=math.inf).best() or "")
            separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
            reader = _reader(text, separator)
            rows = [(reader.line_num, row) for row in reader]
    except (OSError, csv.Error, CalamineError) as error:
        raise unreadable(path, error) from error
    return _columns(path, [(line, row) for line, row in rows if _filled(row)], source.decimal, separator)


def _sheets(path: Path) -> dict[str, list[Any]]:
    """Without those that hold only notes."""
    with CalamineWorkbook.from_path(path) as book:
        sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    return {
        name: rows
        for name, rows in sheets.items()
        if any(_filled(row) > 1 and _has_digits(row) for row in rows[1:_HEAD_ROWS])
    }


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _filled(row: Row) -> int:
    return sum(cell.strip() not in ("", "\x1a") if isinstance(cell, str) else 1 for cell in row)


def _regularity(text: str, separator: str) -> int:
    """2 if nearly all of the first rows split into equally many cells, 1 if most split at all."""
    widths = [len(row) for row in islice(filter(_filled, _reader(text[:100_000], separator)), _HEAD_ROWS)]
    split = Counter(width for width in widths if width > 1)
    if split.total() <= len(widths) / 2:
        return 0
    return 2 if separator != " " and (separator != "," or max(split.values()) >= 0.8 * len(widths)) else 1


def _words(row: Row) -> int:
    return _filled([cell for cell in row if isinstance(cell, str) and not marks_that_fit(cell)])


def _has_digits(row: Row) -> bool:
    return any(re.search(r"(?<![a-zA-Z])\d", str(cell)) for cell in row)  # but not the 2 of m2


def _columns(path: Path, rows: list[tuple[int, Row]], decimal: DecimalMark | None, separator: str) -> Columns:
    # The header has more words than a title above it, and no fewer than any row below.
    start = max(range(min(len(rows), 50)), key=lambda index: _words(rows[index][1]), default=0)
    if len(rows) < start + 2 or _words(rows[start][1]) < max(2, _filled(rows[start][1]) / 2):
        raise InputError(
            _("{file} holds no table with a header and rows below it.").format(file=path.name),
            _("Put the names of the columns in a row above the data."),
        )
    header = list(rows[start][1])
    # A lone cell is a note or a heading. A second header comes from joining two exports.
    body = [(line, row) for line, row in rows[start + 1 :] if row != header and _filled(row) > 1]
    if len(body) > 1 and _has_digits(body[1][1]) and not _has_digits(body[0][1]):
        del body[0]  # units
    if body and plain_name(next(filter(as_text, body[-1][1]))) in _TOTALS:
        del body[-1]
    if len(header) > MAX_COLUMNS:
        raise InputError(
            _("{file} has more than {limit} columns.").format(file=path.name, limit=MAX_COLUMNS),
            _("Keep only the rows and columns that the study needs."),
        )
    cells = np.full((len(body), len(header)), "", object)
    for index, (line, row) in enumerate(body):
        if len(row) > len(header) and _filled(row[len(header) :]):
            raise InputError(
                _("In {file}, row {line} has more cells than the header.").format(file=path.name, line=line),
                _("Put quotes around text or numbers that hold the separator."),
            )
        cells[index, : len(row)] = row[: len(header)]
    named: dict[str, Any] = {}
    for name, values in zip(map(as_text, header), cells.T, strict=True):
        if name in named and not np.array_equal(named[name], values):
            raise InputError(
                _("{file} has two columns named {name}.").format(file=path.name, name=name), _("Rename one of them.")
            )
        if name:
            named[name] = values
    return Columns(path.name, named, np.array([line for line, _row in body], int), decimal, separator)
