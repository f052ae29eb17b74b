"""The time axis of a NetCDF file, after the CF conventions."""

import re

import numpy as np
import rasterio

_TIME_UNITS = re.compile(r"(day|hour|minute|second|month)s? since (\d+)-(\d+)-(\d+)(?:[ T](\d+))?")
_DAYS_PER_UNIT = {"day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_MONTH_DAYS = {
    "360_day": [30] * 12,
    "365_day": [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
    "366_day": [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
}
_MONTH_DAYS |= {"noleap": _MONTH_DAYS["365_day"], "all_leap": _MONTH_DAYS["366_day"]}


def band_months(dataset: rasterio.DatasetReader) -> dict[int, int]:
    """Return the month, from 1 to 12, of each band that has a date. Twelve undated bands are the twelve months."""
    tags = dataset.tags()
    for key, text in tags.items():
        time_units = _TIME_UNITS.match(text)
        axis = key.removesuffix("#units")
        offset_tag = f"NETCDF_DIM_{axis}"
        if time_units and offset_tag in dataset.tags(1):
            calendar = tags.get(f"{axis}#calendar", "standard")
            offsets = {band: float(dataset.tags(band)[offset_tag]) for band in dataset.indexes}
            return {band: _month(offset, time_units, calendar) for band, offset in offsets.items()}
    if dataset.count == 12:
        return {band: band for band in dataset.indexes}
    return {}


def _month(offset: float, time_units: re.Match[str], calendar: str) -> int:
    """Return the month that lies `offset` units after the origin, for units such as "days since 2001-07-01"."""
    unit, *origin = time_units.groups()
    year, month, day, hour = (int(part or 0) for part in origin)
    if unit == "month":
        return (month - 1 + int(offset)) % 12 + 1
    days_after_origin = int(np.floor(offset * _DAYS_PER_UNIT[unit] + hour / 24 + 1e-9))
    days_after_month_start = days_after_origin + day - 1
    if month_lengths := _MONTH_DAYS.get(calendar):
        day_of_year = (sum(month_lengths[: month - 1]) + days_after_month_start) % sum(month_lengths)
        return int(np.searchsorted(np.cumsum(month_lengths), day_of_year, side="right")) + 1
    date = np.datetime64(f"{year:04}-{month:02}-01") + days_after_month_start
    months_since_1970 = int(date.astype("datetime64[M]").astype(int))
    return months_since_1970 % 12 + 1
