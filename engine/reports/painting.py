"""Turns layers into pixels, for the viewer, the figures, the sheet and the KMZ alike.

A frame is a `Grid` whose cells are the pixels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.parallel import in_parallel
from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.outlines import Outlines
from engine.maps.coded import NOT_ASSESSED
from engine.maps.legend import NOT_ASSESSED_COLOUR, LegendEntry, ramp, rgb, water_entry
from engine.reports.blending import cover, darken, fade, lay_ink
from engine.reports.frame_reading import interpolated, read_under_frame, sample, smooth_sample
from engine.reports.hatching import ink_on_frame, ink_shares
from engine.reports.relief import brightness_of, shade, shading_limits
from engine.reports.strokes import count_in_view, draw_dots, draw_path, in_pixels

SCREEN_PIXELS_PER_POINT = 1.33
_DRAWING_ORDER = ("shade", "fill", "lines", "points")
_LEAST_SHADED_CELL_PX = 0.85  # finer cells would cost much, and hardly show
OPACITY_OVER_BACKDROP = 0.55  # an opaque fill would hide it


@dataclass(frozen=True)
class ColourRamp:
    """The legend of a layer of numbers."""

    low: float
    high: float
    colours: tuple[str, ...]
    unit: str = ""
    log_words: tuple[str, ...] = ()  # one for each colour, if the scale is logarithmic and 0 is clear


@dataclass(frozen=True)
class MapLayer:
    """A layer of a map, which can paint itself on any frame."""

    key: str
    label: str
    paint: Callable[[Grid, float], Array]  # from a frame and its pixels per point, to new RGBA, or a shade's brightness
    legend: Sequence[LegendEntry] | ColourRamp = ()
    kind: Literal["fill", "shade", "lines", "points"] = "fill"
    legend_width_pt: float = 1.2  # of a line
    rescaled: Callable[[ColourRamp], "MapLayer"] | None = None  # makes a layer of numbers anew, on another scale
    is_backdrop: bool = False  # a picture, which lies under the other fills and has shadows of its own
    shading: tuple[float, float] | None = None  # how far the relief darkens and lightens it, if not as usual


def palette(colours: Sequence[str | None]) -> Array:
    """Returns packed RGBA for each colour. None is clear."""
    rgba = [(*rgb(colour), 255) if colour else (0, 0, 0, 0) for colour in colours]
    return np.array(rgba, np.uint8).view(np.uint32)[:, 0]


def coded_layer(
    key: str,
    label: str,
    raster: Raster,
    entries: Sequence[LegendEntry],
    inside: Raster | None = None,
    *,
    beneath: Sequence[Raster] = (),
    water: Raster | None = None,
    is_smooth: bool = False,
) -> MapLayer:
    """Returns a layer that colours or hatches each code. With `inside`, code 0 is drawn too, within the study area.

    A hatch lies over the colour of the worst class in `beneath`, up to the class whose colour is its own ground.
    A ground that is no class's colour stays as it is.
    """
    grounds = {entry.code: entry.hatch.ground if entry.hatch else entry.colour for entry in entries}
    grounds.setdefault(NOT_ASSESSED, NOT_ASSESSED_COLOUR if beneath else None)
    table = palette([grounds.get(code) for code in range(256)])
    hatches = {entry.code: entry.hatch for entry in entries if entry.hatch}

    def read(source: Raster, frame: Grid, is_wanted: Array | None = None) -> Array:
        return smooth_sample(source, frame, is_wanted) if is_smooth else sample(source, frame)

    def paint(frame: Grid, pixels_per_point: float) -> Array:
        codes = read(raster, frame)
        pixels = _looked_up(table, codes)
        for code, hatch in hatches.items():
            is_hatched = codes == code
            if not is_hatched.any():
                continue
            ground_class = min(other for other, colour in grounds.items() if colour == hatch.ground)
            if beneath and hatch.ground is not None and ground_class not in hatches:
                classes = _worst_class(np.array([read(each, frame, is_hatched) for each in beneath]))
                np.copyto(pixels, _looked_up(table, classes), where=is_hatched & (classes < ground_class))
            shares = ink_on_frame(hatch.pattern, frame, pixels_per_point)
            lay_ink(pixels.reshape(-1), is_hatched.reshape(-1), shares.reshape(-1), palette([hatch.colour])[0])
        if inside:
            is_in_doubt = (codes == NOT_ASSESSED) | (not is_smooth)
            if is_in_doubt.any():
                pixels[is_in_doubt & (read(inside, frame, is_in_doubt) == 0)] = 0
        if water:
            pixels[read(water, frame) > 0] = palette([water_entry().colour])[0]
        return pixels

    return MapLayer(key, label, paint, [*entries, water_entry()] if water else entries)


@kernel
def _looked_up(table: Array, codes: Array) -> Array:
    """numpy would first widen each code to eight bytes."""
    pixels = np.empty(codes.shape, np.uint32)
    for row in range(codes.shape[0]):
        for col in range(codes.shape[1]):
            pixels[row, col] = table[codes[row, col]]
    return pixels


def _worst_class(classes: Array) -> Array:
    """Ground that one analysis does not assess is not known to be low."""
    return np.asarray(classes.max(axis=0) * classes.all(axis=0))


def swatch(entry: LegendEntry, shape: tuple[int, int], pixels_per_point: float) -> Array:
    """Returns packed RGBA for a patch of an entry's colour or hatch."""
    hatch = entry.hatch
    if hatch is None:
        return np.full(shape, palette([entry.colour])[0])
    # No kernel here: the window's own thread calls this, and would wait for whatever numba is compiling.
    ground, ink = palette([hatch.ground or "#ffffff", hatch.colour]).copy().view(np.uint8).reshape(2, 4)
    shares = ink_shares(hatch.pattern, shape, pixels_per_point)[..., None] / 255
    levels = (ground * (1 - shares) + ink * shares + 0.5).astype(np.uint8)
    return np.asarray(levels.view(np.uint32)[..., 0])


def shaded_numbers(values: Array, scale: ColourRamp) -> Array:
    """Returns packed RGBA for numbers, from the scale's colour ramp. NaN is clear."""
    span = scale.high - scale.low
    if span == 0:
        span = 1
    levels = (values - np.float32(scale.low)) * np.float32(254 / span)
    codes = np.nan_to_num(levels.clip(0, 254) + 1.5).astype(np.uint8)  # 1 to 255, and 0 for a gap
    return palette([None, *ramp(255, scale.colours)])[codes]


def number_layer(key: str, label: str, raster: Raster, scale: ColourRamp) -> MapLayer:
    """Returns a layer that colours a raster's numbers by a ramp."""

    def paint(frame: Grid, _pixels_per_point: float) -> Array:
        return shaded_numbers(sample(raster, frame), scale)

    return MapLayer(key, label, paint, scale, rescaled=partial(number_layer, key, label, raster))


def hillshade_layer(key: str, label: str, dem: Raster) -> MapLayer:
    """Returns a layer that darkens the slopes that face away from the sun."""

    def paint(frame: Grid, _pixels_per_point: float) -> Array:
        heights, cell_m, rows, cols = read_under_frame(dem, frame, 2, _LEAST_SHADED_CELL_PX)
        exaggeration = max(cell_m / 60, 1) ** 0.35  # coarse cells flatten
        return np.asarray(interpolated(brightness_of(heights, cell_m, exaggeration), rows + 0.5, cols + 0.5))

    return MapLayer(key, label, paint, kind="shade")


def shapes_layer(
    key: str, label: str, outlines: Outlines, colour: str, width_pt: float = 0.6, dot_scale: float = 1
) -> MapLayer:
    """Returns a layer of outlines and points in one colour."""
    points, path = outlines.drawn()
    ink, halo = palette([colour, "#ffffff"])

    def paint(frame: Grid, pixels_per_point: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        draw_path(pixels, in_pixels(path, frame), ink, width_pt * pixels_per_point / 2)
        centres = in_pixels(points, frame)
        draw_dots(pixels, centres, halo, 2.3 * dot_scale * pixels_per_point)
        draw_dots(pixels, centres, ink, 1.6 * dot_scale * pixels_per_point)
        return pixels

    legend = [LegendEntry(1, label, colour)]
    return MapLayer(key, label, paint, legend, "points" if len(points) > len(path) else "lines", max(width_pt, 1.2))


def dots_layer(key: str, label: str, x: Array, y: Array, codes: Array, entries: Sequence[LegendEntry]) -> MapLayer:
    """Returns a layer of dots coloured by their codes. The more are in view, the smaller they are."""
    points = np.column_stack([x, y])

    def paint(frame: Grid, pixels_per_point: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        centres = in_pixels(points, frame)
        pixels_per_dot = frame.cells / max(count_in_view(centres, frame), 1)
        radius = np.clip(0.2 * np.sqrt(pixels_per_dot), 0.8, 2.2 * pixels_per_point)
        for entry in entries:
            draw_dots(pixels, centres[codes == entry.code], palette([entry.colour])[0], radius)
        return pixels

    return MapLayer(key, label, paint, entries, "points")


def compose(
    layers: Sequence[tuple[MapLayer, float]],
    frame: Grid,
    weight: float = SCREEN_PIXELS_PER_POINT,
    *,
    on_all_cores: bool = False,
) -> Array:
    """Returns an RGBA image of layers, each with its opacity. `weight` is the pixels per point.

    The hillshade comes first, then the backdrops, the other fills, each softly shaded, and last lines and points.
    `on_all_cores` suits one picture that the user is waiting for.
    """

    def paint(layer: MapLayer) -> Array:
        return np.ascontiguousarray(layer.paint(frame, weight)).reshape(-1)

    stack = sorted(layers, key=lambda pair: (_DRAWING_ORDER.index(pair[0].kind), not pair[0].is_backdrop))
    in_order = [layer for layer, _opacity in stack]
    paintings = in_parallel(paint, in_order) if on_all_cores else map(paint, in_order)
    image = np.full((frame.height, frame.width, 4), 255, np.uint8)
    packed_image = image.reshape(-1).view(np.uint32)
    brightness = None
    relief = 0.0
    backdrop_alpha = None
    for (layer, opacity), painted in zip(stack, paintings, strict=True):
        if layer.kind == "shade":
            brightness = painted
            relief = float(opacity)
            darken(packed_image, brightness, relief)
            continue
        if layer.kind == "fill" and brightness is not None and not layer.is_backdrop:
            darkening, lightening = shading_limits(() if isinstance(layer.legend, ColourRamp) else layer.legend)
            shade(painted, brightness, *(layer.shading or (relief * darkening, relief * lightening)))
        if layer.is_backdrop and opacity > 0:
            alpha = (painted >> 24).astype(np.uint8)
            backdrop_alpha = alpha if backdrop_alpha is None else np.maximum(backdrop_alpha, alpha)
        elif layer.kind == "fill" and backdrop_alpha is not None:
            fade(painted, backdrop_alpha, OPACITY_OVER_BACKDROP)
        cover(packed_image, painted, opacity)
    return image


def frame_around(grid: Grid, longest_px: int) -> Grid:
    """Returns a frame that covers a grid, with so many pixels on its longer side."""
    pixel_m = max(grid.width, grid.height) * grid.cell_m / longest_px
    width = max(round(grid.width * grid.cell_m / pixel_m), 1)
    height = max(round(grid.height * grid.cell_m / pixel_m), 1)
    return grid.but(cell_m=pixel_m, width=width, height=height)
