"""The columns of a table of samples that say where a row is, or which row it is.

A model would learn from them where the events were mapped, or that they are listed first, so they are no factors.
"""

import re

import numpy as np

from engine.core.records import Array
from engine.sources.columns import Columns
from engine.sources.values import name_key, name_words

_FULL_X_WORDS = {"longitude", "longitud", "boylam"}
_X_WORDS = _FULL_X_WORDS | {"lon", "long", "lng", "x", "xcoord", "coordx", "utmx", "easting", "east", "este", "e"}
_Y_WORDS = {"latitude", "latitud", "enlem", "lat", "y", "ycoord", "coordy", "utmy", "northing", "north", "norte", "n"}
_PLACE_WORD = re.compile(r"coord.*|koord.*|cent(er|re|roid)|utm|wgs|point|site|pos|loc|gps|dd|deg|m|\d+")
_NO_FACTOR = re.compile(
    r"(id|fid|oid|gid|objectid|pointid|index|rowid|row|col|no|nr|unnamed)\d*|(remark|note|comment)s?\d*"
)
_NUMBERING_WORDS = {"id", "fid", "no", "nr", "num", "number", "numero", "sira", "serial", "code"}
_LEAST_ROWS_TO_TELL = 20


def coordinate_pairs(table: Columns) -> list[tuple[str, str]]:
    """Return each x and y column whose names differ only in the axis, such as site_lon and site_lat."""
    x_columns = _by_other_words(table, _X_WORDS)
    y_columns = _by_other_words(table, _Y_WORDS)
    pairs = []
    for other_words, x_column in x_columns.items():
        y_column = y_columns.get(other_words)
        if y_column and _are_coordinates(table, x_column, y_column, other_words):
            pairs.append((x_column, y_column))
    return pairs + [pair for pair in _bare_pairs(table) if pair not in pairs]


def _by_other_words(table: Columns, axis_words: set[str]) -> dict[tuple[str, ...], str]:
    """Return the columns that name an axis beside other words, each under those other words."""
    columns = {}
    for name in table.cells:
        words = name_words(name)
        other_words = tuple(word for word in words if word not in axis_words)
        if 0 < len(other_words) < len(words):
            columns[other_words] = name
    return columns


def _bare_pairs(table: Columns) -> list[tuple[str, str]]:
    """Pair the columns that are named by an axis alone, in the file's order. A table may hold both x and longitude."""
    x_columns = [name for name in table.cells if name_key(name) in _X_WORDS]
    y_columns = [name for name in table.cells if name_key(name) in _Y_WORDS]
    pairs = zip(x_columns, y_columns, strict=False)
    return [pair for pair in pairs if _are_coordinates(table, *pair, other_words=())]


def _are_coordinates(table: Columns, x_column: str, y_column: str, other_words: tuple[str, ...]) -> bool:
    """Tell coordinates from pairs such as gradient_x and gradient_y: by their names, or else by their size."""
    x = table.coordinates(x_column)
    y = table.coordinates(y_column)
    has_place = np.isfinite(x + y)
    if not has_place.any():
        return False
    x = x[has_place]
    y = y[has_place]
    if _FULL_X_WORDS.intersection(name_words(x_column)):
        return True
    if max(abs(x).max(), abs(y).max()) <= 1:  # the sine and cosine of the aspect
        return False
    if all(map(_PLACE_WORD.fullmatch, other_words)):
        return True
    is_in_metres = min(np.median(abs(x)), np.median(abs(y))) > 10_000
    is_in_degrees = "lat" in name_words(y_column) and abs(np.median(y)) > y.std() and abs(y).max() <= 90
    return bool(is_in_metres or is_in_degrees)


def is_bookkeeping(name: str) -> bool:
    """Tell whether the name is that of a row number or of notes."""
    return bool(_NO_FACTOR.fullmatch(name_key(name)))


def numbers_the_rows(name: str, numbers: Array) -> bool:
    """Tell whether a column counts the rows, even if they were since shuffled or thinned, or the count restarts."""
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < _LEAST_ROWS_TO_TELL or (numbers % 1).any():
        return False
    steps = np.diff(numbers)
    if max((steps == 1).mean(), (steps == -1).mean()) > 0.8:
        return True
    distinct_count = len(np.unique(numbers))
    if _NUMBERING_WORDS.intersection(name_words(name)):
        return distinct_count >= len(numbers) / 2  # a code of classes repeats
    # Measurements that lie this close together would repeat.
    return bool(distinct_count == len(numbers) and np.ptp(numbers) < 2 * len(numbers))
