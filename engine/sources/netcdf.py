"""The time axis of a NetCDF file, after the CF conventions."""

import re

import numpy as np
import rasterio

_DAYS_PER_UNIT = {"day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_MONTH_DAYS = {
    "360_day": [30] * 12,
    "365_day": [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
    "366_day": [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
}
_MONTH_DAYS |= {"noleap": _MONTH_DAYS["365_day"], "all_leap": _MONTH_DAYS["366_day"]}


def band_months(dataset: rasterio.DatasetReader) -> dict[int, int]:
    """The month, from 1 to 12, of each band that has a date."""
    tags = dataset.tags()
    for key, units in tags.items():
        match = re.match(r"(day|hour|minute|second|month)s? since (\d+)-(\d+)-(\d+)(?:[ T](\d+))?", units)
        axis = key.removesuffix("#units")
        if match and f"NETCDF_DIM_{axis}" in dataset.tags(1):
            calendar = tags.get(f"{axis}#calendar", "standard")
            offsets = {band: float(dataset.tags(band)[f"NETCDF_DIM_{axis}"]) for band in dataset.indexes}
            return {band: _month(offset, match, calendar) for band, offset in offsets.items()}
    return {band: band for band in dataset.indexes} if dataset.count == 12 else {}


def _month(offset: float, origin: re.Match[str], calendar: str) -> int:
    year, month, day, hour = (int(part or 0) for part in origin.groups()[1:])
    if origin[1] == "month":
        return (month - 1 + int(offset)) % 12 + 1
    days = int(np.floor(offset * _DAYS_PER_UNIT[origin[1]] + hour / 24 + 1e-9)) + day - 1
    if lengths := _MONTH_DAYS.get(calendar):
        day_of_year = (sum(lengths[: month - 1]) + days) % sum(lengths)
        return int(np.searchsorted(np.cumsum(lengths), day_of_year, side="right")) + 1
    date = np.datetime64(f"{year:04}-{month:02}-01") + days
    return int(date.astype("datetime64[M]").astype(int)) % 12 + 1
