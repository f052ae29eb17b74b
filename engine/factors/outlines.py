"""Shapes as plain arrays, for records and for drawing."""

from typing import Self

import numpy as np
import shapely
from pydantic import model_validator

from engine.core.records import Array, Floats, Ints, Record, require
from engine.factors.rasterize import simple_parts


class Outlines(Record):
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
            require(index.ndim == 1 and np.array_equal(np.unique(index), np.arange(len(target))), "bad index")
        return self

    @classmethod
    def of(cls, shapes: Array) -> "Outlines":
        parts, owner = simple_parts(shapes)
        parts, owner = parts[~shapely.is_empty(parts)], owner[~shapely.is_empty(parts)]
        dimension = shapely.get_dimensions(parts)
        rings, part_of_ring = shapely.get_rings(parts, return_index=True)
        paths, part = np.append(rings, parts[dimension < 2]), np.append(part_of_ring, np.flatnonzero(dimension < 2))
        points, path = shapely.get_coordinates(paths, return_index=True)
        return cls(
            points=points, path_of_point=path, part_of_path=part, shape_of_part=owner, dimension_of_part=dimension
        )

    @property
    def dimension_of_point(self) -> Array:
        return self.dimension_of_part[self.part_of_path[self.path_of_point]]

    def parts(self) -> Array:
        """The single points, lines and polygons, in the order of `shape_of_part`."""
        paths = np.full(len(self.part_of_path), None, object)
        for dimension, build in enumerate((shapely.points, shapely.linestrings, shapely.linearrings)):
            if (own := self.dimension_of_point == dimension).any():
                build(self.points[own], indices=self.path_of_point[own], out=paths)
        parts, is_ring = np.full(len(self.shape_of_part), None, object), self.dimension_of_part[self.part_of_path] == 2
        parts[self.part_of_path[~is_ring]] = paths[~is_ring]
        if is_ring.any():
            shapely.polygons(paths[is_ring], indices=self.part_of_path[is_ring], out=parts)
        return parts

    def drawn(self) -> tuple[Array, Array]:
        """The single points; and all lines and rings as one path, broken by NaN."""
        single = self.dimension_of_point == 0
        breaks = np.flatnonzero(np.diff(self.path_of_point[~single])) + 1
        return self.points[single], np.insert(self.points[~single], breaks, np.nan, axis=0)
