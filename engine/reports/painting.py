"""Turns layers into pixels, for the viewer, the figures, the sheet and the KMZ alike.

A frame is a `Grid` whose cells are the pixels. Large rasters are read from overviews, so a frame costs the same
whatever the size of the study.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from rasterio.windows import Window

from engine.core.cache import cached
from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.factors.outlines import Outlines
from engine.factors.surface import derivatives
from engine.maps.legend import LegendEntry, ramp, rgb

_OVERVIEW_STEP = 3
_SHADE_ON_COLOUR = 0.55  # any darker, and a class in shadow looks like the next one up
_SUN = (-0.5, 0.5, 0.5**0.5)  # east, north, up: from the north-west, 45° high


@dataclass(frozen=True)
class Scale:
    """The legend of a layer of numbers."""

    low: float
    high: float
    colours: tuple[str, ...]
    unit: str = ""


@dataclass(frozen=True)
class MapLayer:
    key: str
    label: str
    paint: Callable[[Grid, float], Array]  # from a frame and its pixels per point, to RGBA or, for a shade, brightness
    legend: Sequence[LegendEntry] | Scale = ()
    kind: Literal["fill", "shade", "lines", "points"] = "fill"


@cached
def _overview(raster: Raster) -> Raster:
    def compute(tile: Window) -> Array:
        fine = Window(*(length * _OVERVIEW_STEP for length in tile.flatten()))
        return raster.read(fine)[_OVERVIEW_STEP // 2 :: _OVERVIEW_STEP, _OVERVIEW_STEP // 2 :: _OVERVIEW_STEP]

    return make_raster(raster.grid.coarser(_OVERVIEW_STEP), compute, dtype=raster.dtype)


def _under(raster: Raster, frame: Grid, halo: int) -> tuple[Array, float, Array, Array]:
    """The cells under a frame, their size, and where its rows and columns of pixels fall among them."""
    while raster.grid.cell_m * _OVERVIEW_STEP <= 1.3 * frame.cell_m and raster.grid.cells > 1:
        raster = _overview(raster)
    grid, (x, y) = raster.grid, frame.centres(np.arange(frame.height), np.arange(frame.width))
    rows, cols = (
        ((grid.north - y) / grid.cell_m).clip(-1.5, grid.height + 0.5),
        ((x - grid.west) / grid.cell_m).clip(-1.5, grid.width + 0.5),
    )
    top, left = int(np.floor(rows[0])), int(np.floor(cols[0]))
    window = Window(left, top, int(np.floor(cols[-1])) - left + 1, int(np.floor(rows[-1])) - top + 1)
    return raster.read(window, halo), grid.cell_m, rows - top, cols - left


def sample(raster: Raster, frame: Grid) -> Array:
    values, _cell_m, rows, cols = _under(raster, frame, 0)
    return values.take(rows.astype(int), 0).take(cols.astype(int), 1)


def palette(colours: Sequence[str | None]) -> Array:
    """Packed RGBA for each colour. None is clear."""
    return np.array([(*rgb(colour), 255) if colour else (0, 0, 0, 0) for colour in colours], np.uint8).view(np.uint32)[
        :, 0
    ]


def coded_layer(
    key: str, label: str, raster: Raster, entries: Sequence[LegendEntry], inside: Raster | None = None
) -> MapLayer:
    """With `inside`, code 0 is drawn too, within the study area."""
    colours = {entry.code: entry.colour for entry in entries}
    table = palette([colours.get(code) for code in range(256)])

    def paint(frame: Grid, _weight: float) -> Array:
        pixels = table[sample(raster, frame)]
        return pixels * sample(inside, frame) if inside else pixels

    return MapLayer(key, label, paint, entries)


def shaded_numbers(values: Array, scale: Scale) -> Array:
    levels = (values - np.float32(scale.low)) * np.float32(254 / (scale.high - scale.low or 1))
    return palette([None, *ramp(255, scale.colours)])[np.nan_to_num(levels.clip(0, 254) + 1.5).astype(np.uint8)]


def number_layer(key: str, label: str, raster: Raster, scale: Scale) -> MapLayer:
    return MapLayer(key, label, lambda frame, _weight: shaded_numbers(sample(raster, frame), scale), scale)


def hillshade_layer(key: str, label: str, dem: Raster) -> MapLayer:
    def paint(frame: Grid, _weight: float) -> Array:
        heights, cell_m, rows, cols = _under(dem, frame, 2)
        east, north = derivatives(heights, cell_m)[:2] * np.float32(max(cell_m / 60, 1) ** 0.35)  # coarse cells flatten
        light = (_SUN[2] - east * _SUN[0] - north * _SUN[1]) / np.sqrt(1 + east**2 + north**2)
        shade = np.nan_to_num(0.42 + 0.76 * light.clip(0, 0.8), nan=1).clip(0, 1)
        for axis, places in enumerate((rows + 0.5, cols + 0.5)):
            share = np.expand_dims(places % 1, 1 - axis).astype(np.float32)
            shade = (
                shade.take(places.astype(int), axis) * (1 - share) + shade.take(places.astype(int) + 1, axis) * share
            )
        return np.asarray(shade, np.float32)

    return MapLayer(key, label, paint, kind="shade")


def shapes_layer(key: str, label: str, outlines: Outlines, colour: str, width_pt: float = 0.6) -> MapLayer:
    points, path = outlines.drawn()
    ink, halo = palette([colour, "#ffffff"])

    def paint(frame: Grid, weight: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        _draw_path(pixels, _in_pixels(path, frame), ink, width_pt * weight / 2)
        for colour, radius_pt in ((halo, 2.3), (ink, 1.6)):
            _draw_dots(pixels, _in_pixels(points, frame), colour, radius_pt * weight)
        return pixels

    return MapLayer(
        key, label, paint, [LegendEntry(1, label, colour)], "points" if len(points) > len(path) else "lines"
    )


def dots_layer(key: str, label: str, x: Array, y: Array, codes: Array, entries: Sequence[LegendEntry]) -> MapLayer:
    points = np.column_stack([x, y])

    def paint(frame: Grid, weight: float) -> Array:
        pixels, places = np.zeros((frame.height, frame.width), np.uint32), _in_pixels(points, frame)
        in_view = ((places >= 0) & (places < (frame.width, frame.height))).all(axis=1).sum()
        radius = np.clip(0.2 * np.sqrt(frame.cells / max(in_view, 1)), 0.8, 2.2 * weight)
        for entry in entries:
            _draw_dots(pixels, places[codes == entry.code], palette([entry.colour])[0], radius)
        return pixels

    return MapLayer(key, label, paint, entries, "points")


def _in_pixels(points: Array, frame: Grid) -> Array:
    return np.asarray((points - (frame.west, frame.north)) / (frame.cell_m, -frame.cell_m))


def compose(layers: Sequence[tuple[MapLayer, float]], frame: Grid, weight: float = 1.33) -> Array:
    """RGBA of layers and opacities: the fills in their order, the hillshade over them, then lines and points."""
    image = np.full((frame.height, frame.width, 4), 255, np.uint8)
    has_fill = any(layer.kind == "fill" for layer, _opacity in layers)
    for layer, opacity in sorted(layers, key=lambda pair: ("fill", "shade", "lines", "points").index(pair[0].kind)):
        blend = _darken if layer.kind == "shade" else _cover
        blend(
            image.reshape(-1).view(np.uint32),
            np.ascontiguousarray(layer.paint(frame, weight)).reshape(-1),
            opacity * (_SHADE_ON_COLOUR if layer.kind == "shade" and has_fill else 1.0),
        )
    return image


def frame_around(grid: Grid, longest_px: int) -> Grid:
    pixel_m = max(grid.width, grid.height) * grid.cell_m / longest_px
    width, height = (max(round(cells * grid.cell_m / pixel_m), 1) for cells in (grid.width, grid.height))
    return grid.but(cell_m=pixel_m, width=width, height=height)


@kernel(inline="always")
def _mixed(under: int, over: int, share: float) -> int:
    mixed = 255 << 24
    for shift in (0, 8, 16):
        mixed |= int((under >> shift & 255) * (1 - share) + (over >> shift & 255) * share + 0.5) << shift
    return mixed


@kernel
def _cover(image: Array, pixels: Array, opacity: float) -> None:
    for place in range(len(image)):
        if pixels[place]:
            image[place] = _mixed(
                np.int64(image[place]), np.int64(pixels[place]), opacity * (pixels[place] >> 24) / 255
            )


@kernel
def _darken(image: Array, brightness: Array, opacity: float) -> None:
    for place in range(len(image)):
        image[place] = _mixed(np.int64(image[place]), 0, opacity * (1 - brightness[place]))


@kernel
def _dab(pixels: Array, x: float, y: float, colour: int, radius: float) -> None:
    """A disc with a soft edge."""
    for row in range(max(int(y - radius - 0.5), 0), min(int(y + radius + 1.5), pixels.shape[0])):
        for col in range(max(int(x - radius - 0.5), 0), min(int(x + radius + 1.5), pixels.shape[1])):
            alpha = int(255 * min(radius + 0.5 - np.sqrt((col + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2), 1))
            before: Any = np.int64(pixels[row, col]) >> 24
            if alpha >= max(min(before, 128), 1):
                pixels[row, col] = np.int64(colour) & 0xFFFFFF | max(alpha, before) << 24


@kernel
def _draw_dots(pixels: Array, points: Array, colour: int, radius: float) -> None:
    for x, y in points:
        if -radius < x < pixels.shape[1] + radius and -radius < y < pixels.shape[0] + radius:
            _dab(pixels, x, y, colour, radius)


@kernel
def _draw_path(pixels: Array, path: Array, colour: int, radius: float) -> None:
    for place in range(len(path) - 1):
        start, step = path[place], (path[place + 1, 0] - path[place, 0], path[place + 1, 1] - path[place, 1])
        length, first, last = np.hypot(step[0], step[1]), 0.0, 1.0
        for axis in range(2):  # only the part within the frame
            enters, leaves = (-2 - start[axis]) / step[axis], (pixels.shape[1 - axis] + 2 - start[axis]) / step[axis]
            first, last = max(first, min(enters, leaves)), min(last, max(enters, leaves))
        if first <= last and length < 1e12:
            count = int((last - first) * length * 1.5) + 1
            for dab in range(count):
                along = first + (last - first) * dab / count
                _dab(pixels, start[0] + along * step[0], start[1] + along * step[1], colour, radius)
