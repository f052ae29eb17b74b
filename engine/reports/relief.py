"""Lays the hillshade on colours so softly that each class still looks like its own patch in the legend."""

from collections.abc import Sequence

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array
from engine.maps.legend import GREY_WEIGHTS, LegendEntry, rgb

_SUN = (-0.5, 0.5, 0.5**0.5)  # east, north, up: from the north-west, 45° high
_LEVEL = 0.88  # the brightness of bare, level ground
_DARKEST = 0.45
_BRIGHTEST = 0.975  # a gap is 1
_MOST_DARKENING = 0.3
_MOST_LIGHTENING = 0.12
_LEAST_SHARE = 0.05  # colours that are all but alike would otherwise leave no relief
_MOST_GUARDED_CLASSES = 12


@kernel(inline="always")
def _rise(ahead: float, centre: float, behind: float) -> np.float32:
    """Returns the rise over two cells. Beside a gap, it goes by the side that is known."""
    rise_ahead = np.float32(ahead - centre)
    rise_behind = np.float32(centre - behind)
    rise_ahead = rise_behind if np.isnan(rise_ahead) else rise_ahead
    rise_behind = rise_ahead if np.isnan(rise_behind) else rise_behind
    return np.float32(0) if np.isnan(rise_ahead) else rise_ahead + rise_behind


@kernel
def brightness_of(heights: Array, cell_m: float, exaggeration: float) -> Array:
    """Returns the grey of bare ground, from heights with a halo of 1. A gap is white."""
    sun_east = np.float32(_SUN[0])  # all in single precision, so that a vector holds eight cells
    sun_north = np.float32(_SUN[1])
    sun_up = np.float32(_SUN[2])
    per_rise = np.float32(exaggeration / (2 * cell_m))
    per_shadow = np.float32((_LEVEL - _DARKEST) / sun_up)
    per_sun = np.float32((_BRIGHTEST - _LEVEL) / (1 - sun_up))
    brightness = np.empty((heights.shape[0] - 2, heights.shape[1] - 2), np.float32)
    for row in range(brightness.shape[0]):
        above = heights[row]
        level = heights[row + 1]
        below = heights[row + 2]
        line = brightness[row]
        for col in range(len(line)):
            centre = level[col + 1]
            east = _rise(level[col + 2], centre, level[col]) * per_rise
            north = _rise(above[col + 1], centre, below[col + 1]) * per_rise
            length = np.sqrt(np.float32(1) + east * east + north * north)
            light = (sun_up - east * sun_east - north * sun_north) / length
            gain = max(light, np.float32(0)) - sun_up
            grey = np.float32(_LEVEL) + gain * (per_sun if gain > 0 else per_shadow)
            line[col] = np.float32(1) if np.isnan(centre) else grey
    return brightness


def shading_limits(entries: Sequence[LegendEntry], in_grey: bool = False) -> tuple[float, float]:
    """Returns how far a legend's colours may move towards black, and towards white, and stay nearest their own."""
    colours = np.array([rgb(entry.colour) for entry in entries if not entry.hatch], float)
    if not 0 < len(colours) <= _MOST_GUARDED_CLASSES:
        return _MOST_DARKENING, _MOST_LIGHTENING
    if in_grey:
        colours = (colours @ GREY_WEIGHTS)[:, None]
    return _safe_share(colours, 0, _MOST_DARKENING), _safe_share(colours, 255, _MOST_LIGHTENING)


def _safe_share(colours: Array, target_level: int, most: float) -> float:
    to_others = colours[None] - colours[:, None]
    approach = (to_others * (target_level - colours)[:, None]).sum(axis=2)
    is_nearing = approach > 0
    halfway_shares = (to_others**2).sum(axis=2)[is_nearing] / (2 * approach[is_nearing])
    return float(np.clip(0.92 * halfway_shares.min(initial=1), _LEAST_SHARE, most))


@kernel
def shade(pixels: Array, brightness: Array, darkening: float, lightening: float) -> None:
    """Makes packed pixels darker in the shade and lighter in the sun. On level ground they stay as they are."""
    zero = np.float32(0)
    one = np.float32(1)
    for index in range(len(pixels)):
        pixel = int(np.int64(pixels[index]))
        above_level = brightness[index] - np.float32(_LEVEL)
        # The deepest shade is reached early, or gentle hills would not show.
        depth = min(max(above_level * np.float32(-1.5 / (_LEVEL - _DARKEST)), zero), one)
        sun = max(above_level, zero) * np.float32(lightening / (_BRIGHTEST - _LEVEL))
        kept = np.int32(np.float32(256) * (one - np.float32(darkening) * depth - sun) + np.float32(0.5))
        added = np.int32(np.float32(255 * 256) * sun) + 128
        red = min(np.int32(np.int32((pixel & 255) * kept + added) >> 8), np.int32(255))
        green = min(np.int32(np.int32((pixel >> 8 & 255) * kept + added) >> 8), np.int32(255))
        blue = min(np.int32(np.int32((pixel >> 16 & 255) * kept + added) >> 8), np.int32(255))
        is_unshaded = (pixel == 0) | (brightness[index] > np.float32(_BRIGHTEST + 0.001))
        pixels[index] = pixel if is_unshaded else (pixel & 0xFF000000) | blue << 16 | green << 8 | red
