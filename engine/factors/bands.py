"""Asks which band to read, wherever the first might hold something else than what is wanted."""

import numpy as np
from rasterio.windows import Window

from engine.core.i18n import _
from engine.sources.columns import listed
from engine.sources.questions import LayerQuestionError
from engine.sources.rasters import RasterFile

_PREVIEW_SIDE_CELLS = 200
_MAX_BANDS_SHOWN = 6
_BRIGHTEST_SHADE = 240  # a hillshade fills its byte; heights that did so would have been cut off


def require_chosen_band(file: RasterFile, is_dem: bool) -> None:
    """Refuse a file of several bands, or a picture given as a DEM, until the user names the band."""
    if file.is_band_chosen:
        return
    name = file.path.name
    if is_dem and _is_picture(file):
        problem = _("{file} looks like a picture, not like heights. Its bands hold: {ranges}.")
        remedy = _("Choose an elevation model. If a band does hold heights, set it (band).")
    elif file.band_count > 1:
        problem = _("Which band of {file} is to be used? Its bands hold: {ranges}.")
        remedy = _("Set the band (band).")
    else:
        return
    ranges = _band_ranges(file)
    labels = [f"{band} ({low:g} … {high:g})" for band, (low, high) in ranges.items()]
    bands = list(ranges)
    if is_dem:  # the banner has room for a few buttons, and heights are likeliest to reach highest
        bands.sort(key=lambda band: -ranges[band][1])
    answers = {_("Use band {band}").format(band=band): band for band in bands}
    question = LayerQuestionError(problem.format(file=name, ranges=listed(labels)), remedy, "band", answers)
    if is_dem:
        question.offer_fixes("area")
    raise question


def _is_picture(file: RasterFile) -> bool:
    if not file.holds_bytes:
        return False
    if file.band_count > 1 or file.has_palette or file.driver in ("PNG", "JPEG"):
        return True
    return _band_ranges(file)[1][1] >= _BRIGHTEST_SHADE


def _band_ranges(file: RasterFile) -> dict[int, tuple[float, float]]:
    """Return the lowest and the highest value in a preview of each of the first bands."""
    bands = range(1, min(file.band_count, _MAX_BANDS_SHOWN) + 1)
    step = max(file.width, file.height) // _PREVIEW_SIDE_CELLS + 1
    previews = file.read(Window(0, 0, file.width, file.height), step, bands)
    return {
        band: (float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None)))
        for band, values in zip(bands, previews, strict=True)
    }
