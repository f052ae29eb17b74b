"""Dates as people type them. A bare year stands for its first day."""

import datetime
import re
from functools import cache

import numpy as np
from babel.dates import get_month_names

from engine.core.i18n import LANGUAGES
from engine.sources.values import as_text, plain_name

NO_DATE = np.datetime64("NaT", "D")

_TIME = re.compile(r"[T\s]+\d{1,2}:\d\d.*")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d\d)")
_SPREADSHEET_DAY_0 = np.datetime64("1899-12-30")


@cache
def _months() -> dict[str, int]:
    return {
        plain_name(name): number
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
    """The date if the day comes first, and if the month does. They differ only for dates such as 01/02/2020."""
    text = _TIME.sub("", as_text(value))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        day_first = _date(year, second, first)
        return day_first, day_first if "." in text else _date(year, first, second)
    date = _plain_date(text)
    return date, date


def _plain_date(text: str) -> np.datetime64:
    if (
        (match := re.fullmatch(r"([12]\d{3})[-/–](\d\d|\d{4})", text))
        and int(match[2][-2:]) == (int(match[1]) + 1) % 100
        and (int(match[2]) > 12 or "/" in text)
    ):
        return _date(int(match[1]), 12)  # a winter, such as 2012/13
    if re.fullmatch(r"-?\d{11,13}", text):  # milliseconds, as ArcGIS exports them
        return np.datetime64(int(text), "ms").astype("datetime64[D]")
    if match := re.fullmatch(r"([12]\d{3})(?:[-/. ]+(\d{1,2})(?:[-/. ]+(\d{1,2}))?|(\d\d)(\d\d))?", text):
        year, *rest = (int(part) for part in match.groups() if part)
        return _date(year, *(rest if any(rest[:1]) else ()))
    if match := re.fullmatch(r"(\d{1,2})[-/. ]([12]\d{3})", text):
        return _date(int(match[2]), int(match[1]))
    if re.fullmatch(r"[1-5]\d{4}(\.\d+)?", text):
        return _SPREADSHEET_DAY_0 + int(float(text))
    # The last such word, since "mar" is also a Tuesday.
    months = [_months()[word] for word in map(plain_name, re.findall(r"[^\W\d]+", text)) if word in _months()]
    numbers = re.findall(r"\d+", text)
    if months and len(numbers) == 2:
        day, year_text = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _date(int(year_text), months[-1], int(day))
    return _date(int(numbers[0]), months[-1]) if months and len(numbers) == 1 and len(numbers[0]) == 4 else NO_DATE


def first_day(moment: str) -> np.datetime64:
    return np.datetime64(moment).astype("datetime64[D]")


def last_day(moment: str) -> np.datetime64:
    return (np.datetime64(moment) + 1).astype("datetime64[D]") - 1
