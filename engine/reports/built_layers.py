"""The layers of the buildings and the roads whose exposure is counted."""

from functools import lru_cache

import numpy as np

from engine.core.batches import let_go
from engine.core.cache import key_of
from engine.core.grid import Grid
from engine.core.kernels import kernel
from engine.core.records import Array
from engine.factors.outlines import Outlines
from engine.maps.legend import LegendEntry
from engine.reports.painting import MapLayer, palette
from engine.reports.strokes import draw_path, in_pixels
from engine.sources.vectors import read_shapes
from engine.study.inputs import Source

BUILDING_COLOUR = "#22262b"
ROAD_COLOUR = "#3c4148"
_POINT_SIDE_M = 8  # of a building that is given as a point
_LEAST_OUTLINED_PX = 3
_CASED_BELOW_M_PER_PT = 12


@lru_cache(maxsize=2)
def _outlines(source: Source, crs: str, _content: str) -> Outlines:
    """They are kept, since every new result makes the layers anew."""
    shapes = read_shapes(source, crs).geometry
    outlines = Outlines.of(shapes)
    let_go(shapes)
    return outlines


def roads_layer(key: str, label: str, source: Source, grid: Grid) -> MapLayer:
    """Returns a layer of roads: thin lines from afar, and white between dark edges from near."""
    _points, path = _outlines(source, grid.crs, key_of(source)).drawn()
    edge, surface = palette([ROAD_COLOUR, "#ffffff"])

    def paint(frame: Grid, pixels_per_point: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        on_frame = in_pixels(path, frame)
        if frame.cell_m * pixels_per_point < _CASED_BELOW_M_PER_PT:
            draw_path(pixels, on_frame, edge, 1.4 * pixels_per_point)
            draw_path(pixels, on_frame, surface, 0.6 * pixels_per_point)
        else:
            draw_path(pixels, on_frame, edge, 0.35 * pixels_per_point)
        return pixels

    return MapLayer(key, label, paint, [LegendEntry(1, label, ROAD_COLOUR)], "lines")


def buildings_layer(key: str, label: str, source: Source, grid: Grid) -> MapLayer:
    """Returns a layer of filled footprints. From afar they fade to specks, through which the zones still show."""
    outlines = _outlines(source, grid.crs, key_of(source))
    points = outlines.points
    part_of_point = outlines.part_of_path[outlines.path_of_point]
    starts = np.flatnonzero(np.diff(part_of_point, prepend=-1, append=-1))
    boxes = _boxes_around(points, starts)
    is_polygon = outlines.dimension_of_part[part_of_point[starts[:-1]]] == 2
    boxes[~is_polygon] = np.tile(points[starts[:-1][~is_polygon]], 2) + np.array([-1, -1, 1, 1]) * _POINT_SIDE_M / 2
    ink = int(palette([BUILDING_COLOUR])[0]) & 0xFFFFFF

    def paint(frame: Grid, _pixels_per_point: float) -> Array:
        pixels = np.zeros((frame.height, frame.width), np.uint32)
        view = (frame.west, frame.north, frame.cell_m)
        _draw_buildings(pixels, view, boxes, is_polygon, starts, points, outlines.path_of_point, ink)
        return pixels

    return MapLayer(key, label, paint, [LegendEntry(1, label, BUILDING_COLOUR)], "points")


@kernel
def _boxes_around(points: Array, starts: Array) -> Array:
    """Returns the west, south, east and north of each run of points. numpy's `reduceat` would hold the GIL."""
    boxes = np.empty((len(starts) - 1, 4))
    for part in range(len(boxes)):
        for axis in range(2):
            places = points[starts[part] : starts[part + 1], axis]
            boxes[part, axis] = places.min()
            boxes[part, axis + 2] = places.max()
    return boxes


@kernel(inline="always")
def _is_within(x: float, y: float, points: Array, ring_of_point: Array, start: int, end: int) -> bool:
    is_within = False
    for index in range(start, end - 1):
        from_y = points[index, 1]
        to_y = points[index + 1, 1]
        if (from_y > y) != (to_y > y) and ring_of_point[index] == ring_of_point[index + 1]:
            along = (y - from_y) / (to_y - from_y)
            is_within ^= x < points[index, 0] + along * (points[index + 1, 0] - points[index, 0])
    return is_within


@kernel(_nrt=False)
def _draw_buildings(
    pixels: Array,
    view: tuple[float, float, float],
    boxes: Array,
    is_polygon: Array,
    starts: Array,
    points: Array,
    ring_of_point: Array,
    ink: int,
) -> None:
    west, north, pixel_m = view
    height, width = pixels.shape
    east = west + width * pixel_m
    south = north - height * pixel_m
    for part in range(len(boxes)):
        is_beside = (boxes[part, 2] < west) | (boxes[part, 0] >= east)
        is_above_or_below = (boxes[part, 1] > north) | (boxes[part, 3] <= south)
        if is_beside | is_above_or_below:
            continue
        left = (boxes[part, 0] - west) / pixel_m
        bottom = (north - boxes[part, 1]) / pixel_m
        right = (boxes[part, 2] - west) / pixel_m
        top = (north - boxes[part, 3]) / pixel_m
        is_outlined = is_polygon[part] and max(right - left, bottom - top) >= _LEAST_OUTLINED_PX
        for row in range(max(int(top), 0), min(int(bottom) + 1, height)):
            for col in range(max(int(left), 0), min(int(right) + 1, width)):
                if is_outlined:
                    share = 0.0
                    for offset in (0.25, 0.75):
                        x = west + (col + offset) * pixel_m
                        y = north - (row + offset) * pixel_m
                        share += 0.5 * _is_within(x, y, points, ring_of_point, starts[part], starts[part + 1])
                else:  # the root keeps a lone house in sight
                    share = np.sqrt((min(right, col + 1) - max(left, col)) * (min(bottom, row + 1) - max(top, row)))
                alpha = max(int(235 * share), int(np.int64(pixels[row, col]) >> 24))
                if alpha:
                    pixels[row, col] = ink | alpha << 24
