"""Dates as people type them. A bare year stands for its first day."""

import datetime
import re
from functools import cache

import numpy as np
from babel.dates import get_month_names

from engine.core.i18n import LANGUAGES
from engine.core.records import Array
from engine.sources.values import as_text, name_key

NO_DATE = np.datetime64("NaT", "D")

_TIME = re.compile(r"[T\s]+\d{1,2}:\d\d.*")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d\d)")
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/. ]+(\d{1,2})(?:[-/. ]+(\d{1,2}))?|(\d\d)(\d\d))?")
_MONTH_AND_YEAR = re.compile(r"(\d{1,2})[-/. ]([12]\d{3})")
_TWO_YEARS = re.compile(r"([12]\d{3})[-/–](\d\d|\d{4})")
_UNIX_MILLISECONDS = re.compile(r"-?\d{11,13}")  # as ArcGIS exports dates
_SPREADSHEET_DAYS = re.compile(r"[1-5]\d{4}(\.\d+)?")
_SPREADSHEET_DAY_0 = np.datetime64("1899-12-30")
_YEAR_WITH_EXTRA_DIGIT = re.compile(r"[12]\d{4}")
_EARLIEST_DATE = np.datetime64("1000-01-01")


@cache
def _month_numbers() -> dict[str, int]:
    """Map the names of the months, in each of Versant's languages, to their numbers."""
    return {
        name_key(name): number
        for code in LANGUAGES
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=code).items()
    }


def _date(year: int, month: int = 1, day: int = 1) -> np.datetime64:
    if year < 100:  # an event cannot lie in the future
        year += 2000 if 2000 + year <= datetime.date.today().year else 1900
    try:
        return np.datetime64(datetime.date(year, month, day))
    except (ValueError, OverflowError):
        return NO_DATE


def readings(value: object) -> tuple[np.datetime64, np.datetime64]:
    """Return the date if the day comes first, and the date if the month does.

    They differ only for dates such as 01/02/2020.
    """
    text = _TIME.sub("", as_text(value))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        day_first = _date(year, second, first)
        month_first = day_first if "." in text else _date(year, first, second)
        return day_first, month_first
    date = _unambiguous_date(text)
    return date, date


def are_mistyped(texts: Array, days: Array) -> Array:
    """Mark the cells of a column whose reading in `days` must come from a slip in the year.

    Such a year has three digits, or has yet to come. Or it has five, such as 20144, which is a spreadsheet's day in
    1955 only if most of the column's dates are day numbers.
    """
    latest_date = np.datetime64("today", "D") + np.timedelta64(366, "D")  # the computer's clock may be behind
    is_mistyped = (days < _EARLIEST_DATE) | (days > latest_date)
    day_number_count = sum(bool(_SPREADSHEET_DAYS.fullmatch(text)) for text in texts)
    if 0 < day_number_count <= (~np.isnat(days)).sum() / 2:
        is_mistyped |= [bool(_YEAR_WITH_EXTRA_DIGIT.fullmatch(text)) for text in texts]
    return is_mistyped


def _unambiguous_date(text: str) -> np.datetime64:
    """Read any spelling in which the day cannot be taken for the month."""
    if _is_winter(text):
        return _date(int(text[:4]), 12)
    if _UNIX_MILLISECONDS.fullmatch(text):
        return np.datetime64(int(text), "ms").astype("datetime64[D]")
    if match := _YEAR_FIRST.fullmatch(text):
        year, *month_and_day = (int(part) for part in match.groups() if part)
        if not month_and_day or month_and_day[0] == 0:
            return _date(year)
        return _date(year, *month_and_day)
    if match := _MONTH_AND_YEAR.fullmatch(text):
        return _date(int(match[2]), int(match[1]))
    if _SPREADSHEET_DAYS.fullmatch(text):
        return _SPREADSHEET_DAY_0 + np.timedelta64(int(float(text)), "D")
    return _date_with_month_name(text)


def _is_winter(text: str) -> bool:
    """Tell whether the text names two years in a row, such as 2012/13. But 2011-12 is a month."""
    match = _TWO_YEARS.fullmatch(text)
    if not match:
        return False
    first, second = match.groups()
    is_next_year = int(second[-2:]) == (int(first) + 1) % 100
    return is_next_year and (int(second) > 12 or "/" in text)


def _date_with_month_name(text: str) -> np.datetime64:
    words = map(name_key, re.findall(r"[^\W\d]+", text))
    months = [_month_numbers()[word] for word in words if word in _month_numbers()]
    if not months:
        return NO_DATE
    month = months[-1]  # the last such word, since "mar" is also a Tuesday
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _date(int(year), month, int(day))
    if len(numbers) == 1 and len(numbers[0]) == 4:
        return _date(int(numbers[0]), month)
    return NO_DATE


def first_day(moment: str) -> np.datetime64:
    """Return the first day of a year, month or day that is written as in ISO 8601."""
    return np.datetime64(moment).astype("datetime64[D]")


def last_day(moment: str) -> np.datetime64:
    """Return the last day of a year, month or day that is written as in ISO 8601."""
    period = np.datetime64(moment)
    unit, _count = np.datetime_data(period.dtype)
    following = period + np.ones((), f"timedelta64[{unit}]")
    return first_day(str(following)) - np.timedelta64(1, "D")
