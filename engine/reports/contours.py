"""Contours of the DEM, drawn afresh for each frame at an interval that suits its scale."""

import math
from functools import lru_cache

import numpy as np
from PIL import Image

from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.raster import Raster
from engine.core.records import Array
from engine.maps.legend import LegendEntry
from engine.reports.frame_reading import read_under_frame
from engine.reports.lettering import text_image
from engine.reports.painting import MapLayer, palette

CONTOUR_COLOUR = "#4d3a28"
_INDEX_EVERY = 5
_LEAST_SPACING_PT = 7  # on a steep slope of this DEM
_LEAST_CELL_PT = 2  # finer cells would make the lines tremble
_LABEL_SPACING_PT = 170
_LABEL_SIZE_PT = 8.5
_PLAIN_OPACITY = 0.26
_INDEX_OPACITY = 0.5


def contour_interval_m(steep_gradient: float, cell_m: float, metres_per_point: float) -> float:
    """Returns the least round interval at which lines stay apart, and claim no more detail than the cells have."""
    least_m = max(steep_gradient * max(_LEAST_SPACING_PT * metres_per_point, cell_m / 3), 0.5)
    unit = 10.0 ** math.floor(math.log10(least_m))
    return unit * min(step for step in (1, 2, 5, 10) if step * unit >= least_m)


@lru_cache(maxsize=4)
def steep_gradient(dem: Raster) -> float:
    """Returns the gradient that a quarter of the sloping ground exceeds."""
    step = max(dem.grid.width, dem.grid.height) // 600 + 1
    heights = dem.thinned(step)
    rises = np.hypot(np.diff(heights, axis=0)[:, 1:], np.diff(heights, axis=1)[1:])
    sloping = rises[rises > 0]
    return float(np.quantile(sloping, 0.75)) / (step * dem.grid.cell_m) if len(sloping) else 0.0


def contours_layer(key: str, label: str, dem: Raster) -> MapLayer:
    """Returns a layer of contours. Every fifth is heavier, and carries its height."""
    gradient = steep_gradient(dem)
    ink = int(palette([CONTOUR_COLOUR])[0]) & 0xFFFFFF

    def paint(frame: Grid, pixels_per_point: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        interval_m = contour_interval_m(gradient, dem.grid.cell_m, frame.cell_m * pixels_per_point)
        heights, cell_m, rows, cols = read_under_frame(dem, frame, 2, _LEAST_CELL_PT * pixels_per_point)
        # The halo adds two cells, and a height lies in the middle of its cell.
        surface = (heights / np.float32(interval_m), rows + 1.5, cols + 1.5, frame.cell_m / cell_m)
        _draw_contours(pixels, *surface, ink, pixels_per_point)
        spacing_px = round(_LABEL_SPACING_PT * pixels_per_point)
        # The labels are tied to the ground, so that they stay put in a pan.
        for row in range(round(frame.north / frame.cell_m) % spacing_px, frame.height, spacing_px):
            for col in range(round(-frame.west / frame.cell_m) % spacing_px, frame.width, spacing_px):
                x, y, level, turn_deg = _label_place(*surface, col, row, spacing_px // 4, 12 * pixels_per_point)
                if not math.isnan(level):
                    text = _text_image(f"{level * interval_m:g}", round(_LABEL_SIZE_PT * pixels_per_point))
                    _stamp(pixels, text.rotate(turn_deg, Image.Resampling.BICUBIC, expand=True), x, y)
        return pixels

    return MapLayer(key, label, paint, [LegendEntry(1, label, CONTOUR_COLOUR)], "lines", 0.6)


@lru_cache(maxsize=256)
def _text_image(text: str, size_px: int) -> Image.Image:
    return text_image(text, size_px, CONTOUR_COLOUR, halo_px=2)


def _stamp(pixels: Array, image: Image.Image, x: int, y: int) -> None:
    """Centres an image on a pixel, unless the frame would cut it."""
    left = x - image.width // 2
    top = y - image.height // 2
    under = pixels[max(top, 0) : top + image.height, max(left, 0) : left + image.width]
    if under.shape == (image.height, image.width):
        over = np.array(image).view(np.uint32)[..., 0]
        np.copyto(under, over, where=over >> 24 > 24)


@kernel(inline="always")
def _surface_at(levels: Array, row: float, col: float) -> tuple[float, float, float]:
    """Returns the interpolated level, and its rise for each cell to the right and down."""
    top = int(row)
    left = int(col)
    upper_rise = levels[top, left + 1] - levels[top, left]
    lower_rise = levels[top + 1, left + 1] - levels[top + 1, left]
    upper = levels[top, left] + upper_rise * (col - left)
    lower = levels[top + 1, left] + lower_rise * (col - left)
    return upper + (lower - upper) * (row - top), upper_rise + (lower_rise - upper_rise) * (row - top), lower - upper


@kernel
def _draw_contours(
    pixels: Array, levels: Array, rows: Array, cols: Array, cells_per_px: float, ink: int, pixels_per_point: float
) -> None:
    """Inks each pixel by its distance from the nearest whole level.

    The surface is read once for each row of cells, so that the rows of pixels between can run on vectors.
    """
    upper = np.empty(len(cols), np.float32)
    rise_down = np.empty(len(cols), np.float32)
    upper_rise_right = np.empty(len(cols), np.float32)
    twist = np.empty(len(cols), np.float32)
    top = -1
    for y in range(len(rows)):
        if int(rows[y]) != top:
            top = int(rows[y])
            for x in range(len(cols)):
                level, upper_rise_right[x], rise_down[x] = _surface_at(levels, top, cols[x])
                upper[x] = level - np.floor(level / _INDEX_EVERY) * _INDEX_EVERY  # small, so that it stays exact
                left = int(cols[x])
                twist[x] = levels[top + 1, left + 1] - levels[top + 1, left] - upper_rise_right[x]
        down = np.float32(rows[y] - top)
        line = pixels[y]
        for x in range(len(cols)):
            rise_right = upper_rise_right[x] + twist[x] * down
            rise_per_px = np.sqrt(rise_right * rise_right + rise_down[x] * rise_down[x]) * np.float32(cells_per_px)
            alpha = _contour_alpha(upper[x] + rise_down[x] * down, rise_per_px, pixels_per_point)
            line[x] = ink | alpha << 24 if alpha else 0


@kernel(inline="always")
def _contour_alpha(level: np.float32, rise_per_px: np.float32, pixels_per_point: float) -> np.int32:
    """Returns the ink of a pixel, from 0 to 255. Level ground and gaps have none."""
    nearest = np.rint(level)
    is_index = np.rint(nearest * np.float32(1 / _INDEX_EVERY)) * np.float32(_INDEX_EVERY) == nearest
    reach_px = np.float32(0.5 + 0.42 * pixels_per_point) if is_index else np.float32(0.5 + 0.3 * pixels_per_point)
    full_alpha = np.float32(255 * _INDEX_OPACITY) if is_index else np.float32(255 * _PLAIN_OPACITY)
    inside_px = reach_px - abs(level - nearest) / rise_per_px
    share = min(inside_px, np.float32(1)) if inside_px > np.float32(0) else np.float32(0)
    return np.int32(full_alpha * share)


@kernel
def _label_place(
    levels: Array, rows: Array, cols: Array, cells_per_px: float, col: int, row: int, reach_px: int, half_px: float
) -> tuple[int, int, float, float]:
    """Returns the pixel, level and turn of the straightest stretch of an index contour nearby. NaN if there is none."""
    best = (0, 0, np.nan, 0.0)
    least_bend_px = half_px / 5
    margin = int(half_px) + 1
    for y in range(max(row - reach_px, margin), min(row + reach_px, len(rows) - margin), 2):
        for x in range(max(col - reach_px, margin), min(col + reach_px, len(cols) - margin), 2):
            level, rise_right, rise_down = _surface_at(levels, rows[y], cols[x])
            nearest = np.floor(level / _INDEX_EVERY + 0.5) * _INDEX_EVERY
            rise = np.sqrt(rise_right**2 + rise_down**2)
            if not abs(level - nearest) < 0.7 * rise * cells_per_px:
                continue
            along_x = int(half_px * rise_down / rise)
            along_y = int(-half_px * rise_right / rise)
            ahead = _surface_at(levels, rows[y + along_y], cols[x + along_x])[0]
            behind = _surface_at(levels, rows[y - along_y], cols[x - along_x])[0]
            bend_px = (abs(ahead - nearest) + abs(behind - nearest)) / (2 * rise * cells_per_px)
            if bend_px < least_bend_px:
                least_bend_px = bend_px
                best = (x, y, nearest + 0.0, np.degrees(np.arctan(rise_right / rise_down)))
    return best
