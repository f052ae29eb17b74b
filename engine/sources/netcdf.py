"""What GDAL leaves to its caller in a NetCDF variable: the order of its axes, its levels, its months and its gaps."""

import re

import numpy as np
import rasterio
from rasterio.transform import Affine

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.cf_time import month_of
from engine.sources.columns import listed
from engine.sources.questions import LayerQuestionError

_DEGREES_EAST = r"degrees?_?e(ast)?"
# For each attribute of an axis, the values that mark its direction. The empty attribute is its name.
_NORTHWARD = {
    "units": r"degrees?_?n(orth)?",
    "axis": "y",
    "standard_name": "latitude|projection_y_coordinate",
    "": "y|lat|latitude|northing",
}
_EASTWARD = {
    "units": _DEGREES_EAST,
    "axis": "x",
    "standard_name": "longitude|projection_x_coordinate",
    "": "x|lon|long|longitude|easting",
}
_VERTICAL = {
    "units": "[hk]?pa|mb|mbar|millibars?|[ck]?m|meters?|metres?|level|layer|sigma_level",
    "axis": "z",
    "positive": "up|down",
    "": ".*(lev|depth|height|pressure|layer).*",
}
_TEMPORAL = {"units": r"\w+ +(since|after|from|as) .*", "axis": "t", "": ".*(time|month|date).*"}


def _is_axis(name: str, marks: dict[str, str], tags: dict[str, str]) -> bool:
    for attribute, pattern in marks.items():
        text = tags.get(f"{name}#{attribute}", "") if attribute else name
        if re.fullmatch(pattern, text.strip(), re.IGNORECASE):
            return True
    return False


def _read_variable(dataset: rasterio.DatasetReader, file: str, name: str) -> Array:
    with rasterio.open(f'NETCDF:"{file}":{name}', driver=dataset.driver) as variable:
        return variable.read(1) * variable.scales[0] + variable.offsets[0]


def is_in_degrees(dataset: rasterio.DatasetReader) -> bool:
    """Tell whether the variable has an axis of longitude."""
    return any(re.fullmatch(_DEGREES_EAST, text, re.IGNORECASE) for text in dataset.tags().values())


def x_first_transform(dataset: rasterio.DatasetReader, file: str) -> Affine | None:
    """Return where the variable lies once transposed, if x is its first axis. GDAL takes the last one for x."""
    given = dataset.transform
    if given.is_identity:
        return _transform_from_coordinates(dataset)
    if _columns_run_northward(dataset, file):
        return Affine(given.e, 0, given.f, 0, given.a, given.c)
    return None


def _transform_from_coordinates(dataset: rasterio.DatasetReader) -> Affine | None:
    """GDAL gives no transform to a variable that names its even coordinates and has longitude first.

    It then turns the rows so that they run westward, and leaves the columns as they are stored.
    """
    addresses = dataset.tags(ns="GEOLOCATION")
    axes = []
    for key, length in (("X_DATASET", dataset.height), ("Y_DATASET", dataset.width)):
        if key not in addresses:
            return None
        with rasterio.open(addresses[key], driver="netCDF") as variable:
            if variable.shape != (1, length) or length < 2:
                return None
            places = variable.read(1)[0].astype(float)
        step = (places[-1] - places[0]) / (length - 1)
        if np.ptp(np.diff(places)) > min(1e-4, 0.01 * abs(step)):
            return None
        axes.append((places, step))
    (lon, lon_step), (lat, lat_step) = axes
    return Affine(-abs(lon_step), 0, lon.max() + abs(lon_step) / 2, 0, lat_step, lat[0] - lat_step / 2)


def _columns_run_northward(dataset: rasterio.DatasetReader, file: str) -> bool:
    tags = dataset.tags()
    names = {key.partition("#")[0] for key in tags if "#" in key} - {dataset.tags(1).get("NETCDF_VARNAME")}
    column_centres = dataset.transform.c + dataset.transform.a * (np.arange(dataset.width) + 0.5)

    def gives_the_columns(marks: dict[str, str]) -> bool:
        for name in sorted(names):
            if _is_axis(name, marks, tags):
                values = _read_variable(dataset, file, name).ravel()
                if len(values) == dataset.width:
                    misfit = abs(np.sort(values) - np.sort(column_centres))
                    return bool(np.median(misfit) < 0.05 * abs(dataset.transform.a))
        return False

    return gives_the_columns(_NORTHWARD) and not gives_the_columns(_EASTWARD)


def declared_gaps(dataset: rasterio.DatasetReader, band: int, raw: Array) -> Array:
    """Return where stored values are missing or invalid. GDAL sees only to the fill value and to `valid_range`."""
    tags = dataset.tags(band)
    gaps = np.zeros(raw.shape, bool)
    for attribute, is_gap in (("missing_value", np.equal), ("valid_min", np.less), ("valid_max", np.greater)):
        for number in re.findall(r"-?\d+\.?\d*(?:[eE][-+]?\d+)?", tags.get(attribute, "")):
            with np.errstate(over="ignore"):
                gaps |= is_gap(raw, float(number))
    return gaps


def _band_axes(dataset: rasterio.DatasetReader) -> dict[str, Array]:
    """Return each band's place on each axis that is not on the ground."""
    names = re.findall(r"[^{},]+", dataset.tags().get("NETCDF_DIM_EXTRA", ""))
    band_tags = [dataset.tags(band) for band in dataset.indexes]
    return {name: np.array([float(tags.get(f"NETCDF_DIM_{name}", 0)) for tags in band_tags]) for name in names}


def _time_axis(axes: dict[str, Array], tags: dict[str, str]) -> str | None:
    """Return the axis of the time steps. An axis that says nothing of itself is one, if there is no other."""
    temporal = [name for name in axes if _is_axis(name, _TEMPORAL, tags)]
    candidates = temporal or [name for name in axes if not _is_axis(name, _VERTICAL, tags)]
    return max(candidates, key=lambda name: len(set(axes[name])), default=None)


def bands_on_level(dataset: rasterio.DatasetReader, name: str, level: float | None) -> tuple[int, ...]:
    """Return the bands on one level, which the user must choose if the file `name` has several."""
    axes = _band_axes(dataset)
    time_axis = _time_axis(axes, dataset.tags())
    is_wanted = np.ones(dataset.count, bool)
    level_axes = {axis: places for axis, places in axes.items() if axis != time_axis}
    varying_axes = [axis for axis, places in level_axes.items() if len(set(places)) > 1]
    if len(varying_axes) > 1:
        raise InputError(
            _("{file} has several axes besides time: {names}.").format(file=name, names=listed(varying_axes)),
            _("Choose its bands by number instead."),
        )
    if level is not None and not level_axes:
        raise InputError(_("{file} has no levels.").format(file=name), _("Leave the level (level) empty."))
    if varying_axes or level is not None:
        axis = (varying_axes or list(level_axes))[0]
        is_wanted = np.isclose(level_axes[axis], np.nan if level is None else level, rtol=1e-5)
        if not is_wanted.any():
            levels = {f"{place:g}": place for place in level_axes[axis].tolist()}
            raise LayerQuestionError(
                _("Which level of {file} is to be used?").format(file=name),
                _("Set the level (level) to one of: {names}.").format(names=listed(list(levels))),
                "level",
                levels,
            )
    return tuple((np.flatnonzero(is_wanted) + 1).tolist())


def band_months(dataset: rasterio.DatasetReader, file: str) -> dict[int, int | None]:
    """Return the month, from 1 to 12, of each band that has one. Twelve undated steps are the twelve months."""
    tags = dataset.tags()
    axes = _band_axes(dataset)
    if not axes:
        return {band: band for band in dataset.indexes} if dataset.count == 12 else {}
    axis = _time_axis(axes, tags)
    if axis is None:
        return {}
    steps, step_of_band = np.unique(axes[axis], return_inverse=True)
    units = tags.get(f"{axis}#units", "")
    months: list[int | None]
    if re.fullmatch(_TEMPORAL["units"], units.strip(), re.IGNORECASE):
        if dataset.driver == "netCDF" and f"{axis}#bounds" in tags:
            steps = _middles(dataset, file, tags[f"{axis}#bounds"], steps)
        months = [month_of(step, units, tags.get(f"{axis}#calendar", "standard")) for step in steps.tolist()]
    elif "month" in axis.lower() and set(steps) <= set(range(1, 13)):
        months = [int(step) for step in steps]
    elif len(steps) == 12:
        months = list(range(1, 13))
    else:
        return {}
    return {band: months[step] for band, step in zip(dataset.indexes, step_of_band, strict=True)}


def _middles(dataset: rasterio.DatasetReader, file: str, bounds_name: str, steps: Array) -> Array:
    """Return the middle of each step's period. Some models stamp January's mean with its end, 1 February."""
    try:
        middles = np.sort(_read_variable(dataset, file, bounds_name).mean(axis=1))
    except rasterio.errors.RasterioIOError:  # tools that cut out one variable leave its mention of the bounds
        return steps
    return middles if len(middles) == len(steps) else steps
