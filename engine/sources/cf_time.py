"""The month of a time step, from units and calendars as the CF conventions write them."""

import math
import re

import numpy as np

_SINCE = re.compile(
    r"\s*(?P<unit>[a-z_]+)\s+(?:since|after|from)\s+(?P<year>-?\d{1,4})(?:-(?P<month>\d+)(?:-(?P<day>\d+))?)?"
    r"(?:[ t]+(?P<hour>\d+)(?::(?P<minute>\d+)(?::(?P<second>\d+))?)?|\b)"
)
_SECONDS_PER = {
    **dict.fromkeys(("weeks", "week"), 604_800.0),
    **dict.fromkeys(("days", "day", "d"), 86_400.0),
    **dict.fromkeys(("hours", "hour", "hrs", "hr", "h"), 3600.0),
    **dict.fromkeys(("minutes", "minute", "mins", "min"), 60.0),
    **dict.fromkeys(("seconds", "second", "secs", "sec", "s"), 1.0),
    **dict.fromkeys(("milliseconds", "millisecond", "msec", "ms"), 1e-3),
    **dict.fromkeys(("microseconds", "microsecond", "us"), 1e-6),
    **dict.fromkeys(("nanoseconds", "nanosecond", "ns"), 1e-9),
}
_MONTHS_PER = {"months": 1, "month": 1, "years": 12, "year": 12}
_COMMON_YEAR = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
_LEAP_YEAR = [31, 29, *_COMMON_YEAR[2:]]
# The lengths of the months in each calendar's cycle, which starts in the year 0.
_MONTH_DAYS = {
    "360_day": [30] * 12,
    "365_day": _COMMON_YEAR,
    "noleap": _COMMON_YEAR,
    "366_day": _LEAP_YEAR,
    "all_leap": _LEAP_YEAR,
    "julian": _LEAP_YEAR + 3 * _COMMON_YEAR,
}
_REFORM = np.datetime64("1582-10-15")  # the standard calendar is Julian before this day
_JULIAN_YEAR_0 = np.datetime64("0000-01-01") - np.timedelta64(2, "D")


def month_of(offset: float, units: str, calendar: str) -> int | None:
    """Return the month, from 1 to 12, for units such as "days since 2001-07-01". None means that they are unknown."""
    units = units.lower()
    calendar = calendar.lower()
    if units.startswith("day as %y%m%d"):
        return int(offset) // 100 % 100
    origin = _SINCE.match(units)
    if not origin or not math.isfinite(offset):
        return None
    year, month, day = (int(origin[part] or 1) for part in ("year", "month", "day"))
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    if origin["unit"] in _MONTHS_PER:
        return (month - 1 + math.floor(offset * _MONTHS_PER[origin["unit"]] + 1e-3)) % 12 + 1
    if origin["unit"] not in _SECONDS_PER:
        return None
    hour, minute, second = (int(origin[part] or 0) for part in ("hour", "minute", "second"))
    seconds = offset * _SECONDS_PER[origin["unit"]] + 3600 * hour + 60 * minute + second
    return _month_after(year, month, day, round(seconds) // 86_400, calendar)


def _month_after(year: int, month: int, day: int, days: int, calendar: str) -> int | None:
    if calendar in _MONTH_DAYS:
        return _month_in_cycle(_day_number(year, month, day, calendar) + days, calendar)
    if calendar not in ("standard", "gregorian", "proleptic_gregorian"):
        return None
    has_reform = calendar != "proleptic_gregorian"
    origin = np.datetime64(f"{year:04}-{month:02}-01") + np.timedelta64(day - 1, "D")
    if has_reform and origin < _REFORM:
        origin = _JULIAN_YEAR_0 + np.timedelta64(_day_number(year, month, day, "julian"), "D")
    date = origin + np.timedelta64(days, "D")
    if has_reform and date < _REFORM:
        return _month_in_cycle(int((date - _JULIAN_YEAR_0).astype(int)), "julian")
    return int(date.astype("datetime64[M]").astype(int)) % 12 + 1


def _day_number(year: int, month: int, day: int, calendar: str) -> int:
    """Return the days since the start of the year 0."""
    month_days = _MONTH_DAYS[calendar]
    cycles, months = divmod(12 * year + month - 1, len(month_days))
    return cycles * sum(month_days) + sum(month_days[:months]) + day - 1


def _month_in_cycle(day_number: int, calendar: str) -> int:
    month_ends = np.cumsum(_MONTH_DAYS[calendar])
    return int(np.searchsorted(month_ends, day_number % month_ends[-1], side="right")) % 12 + 1
