"""Shapes as plain arrays, for records and for drawing."""

from typing import Self

import numpy as np
import shapely
from pydantic import model_validator

from engine.core.batches import let_go, pieces_in_batches
from engine.core.records import Array, Floats, Ints, Record, require
from engine.factors.rasterize import simple_parts


def _names_each(index: Array, count: int) -> bool:
    """Tell whether an index holds each number under a count, and no other. `np.unique` would hold the GIL."""
    if index.ndim != 1 or ((index < 0) | (index >= count)).any():
        return False
    return bool(np.bincount(index, minlength=count).all())


class Outlines(Record):
    """Points, lines and polygons as arrays: a shape has parts, a part has paths, and a path has points."""

    points: Floats  # x and y
    path_of_point: Ints  # a path is a single point, a line or a ring
    part_of_path: Ints  # a polygon's first path is its shell
    shape_of_part: Ints
    dimension_of_part: Ints

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.points.shape == (len(self.path_of_point), 2) and np.isfinite(self.points).all(), "bad points")
        require(self.shape_of_part.shape == self.dimension_of_part.shape, "lengths differ")
        for index, target in ((self.path_of_point, self.part_of_path), (self.part_of_path, self.shape_of_part)):
            require(_names_each(index, len(target)), "bad index")
        return self

    @classmethod
    def of(cls, shapes: Array) -> "Outlines":
        """Take an array of shapely geometries apart. Missing and empty ones leave nothing."""
        parts, shape_of_part = simple_parts(shapes)
        is_filled = ~shapely.is_empty(parts)
        parts = parts[is_filled]
        dimension = shapely.get_dimensions(parts)
        rings, part_of_ring = pieces_in_batches(shapely.get_rings, parts)
        points_and_lines = np.flatnonzero(dimension < 2)
        paths = np.append(rings, parts[points_and_lines])
        points, path_of_point = pieces_in_batches(shapely.get_coordinates, paths)
        del rings
        let_go(paths)
        return cls(
            points=points,
            path_of_point=path_of_point,
            part_of_path=np.append(part_of_ring, points_and_lines),
            shape_of_part=shape_of_part[is_filled],
            dimension_of_part=dimension,
        )

    @property
    def dimension_of_point(self) -> Array:
        return self.dimension_of_part[self.part_of_path[self.path_of_point]]

    def parts(self) -> Array:
        """Return the single points, lines and polygons, in the order of `shape_of_part`."""
        paths = np.full(len(self.part_of_path), None, object)
        for dimension, build in enumerate((shapely.points, shapely.linestrings, shapely.linearrings)):
            is_of_dimension = self.dimension_of_point == dimension
            if is_of_dimension.any():
                build(self.points[is_of_dimension], indices=self.path_of_point[is_of_dimension], out=paths)
        parts = np.full(len(self.shape_of_part), None, object)
        is_ring = self.dimension_of_part[self.part_of_path] == 2
        parts[self.part_of_path[~is_ring]] = paths[~is_ring]
        if is_ring.any():
            shapely.polygons(paths[is_ring], indices=self.part_of_path[is_ring], out=parts)
        return parts

    def drawn(self) -> tuple[Array, Array]:
        """Return the single points, and all lines and rings as one path that is broken by NaN."""
        is_single = self.dimension_of_point == 0
        breaks = np.flatnonzero(np.diff(self.path_of_point[~is_single])) + 1
        return self.points[is_single], np.insert(self.points[~is_single], breaks, np.nan, axis=0)
