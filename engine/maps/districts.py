"""The area of each class in each district."""

from typing import Self

import numpy as np
import pandas as pd
import shapely
from pydantic import model_validator
from rasterio.windows import Window

from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Floats, Record, require
from engine.factors.layers import field_of, misses_area
from engine.factors.outlines import Outlines
from engine.factors.rasterize import CellSpans
from engine.maps.classes import Classes, CodedMap
from engine.sources.describe import NAME_FIELDS
from engine.sources.vectors import read_polygons
from engine.study.products import DistrictSettings


class Districts(Record):
    names: tuple[str, ...]
    maps: tuple[str, ...]  # "susceptibility", then each scenario
    areas_km2: Floats  # maps by districts by classes. Class 0 is the rest of the district, also off the grid
    zoning_km2: Floats  # districts by the codes of the zoning
    outlines: Outlines

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.areas_km2.ndim == 3 and self.areas_km2.shape[:2] == (len(self.maps), len(self.names)), "bad areas")
        return self


def top_share(areas_km2: Array, top_classes: int = 2) -> Array:
    """The share of the assessed area that lies in the top classes. The last axis runs from class 0 up."""
    with np.errstate(invalid="ignore"):
        return np.asarray(areas_km2[..., 1:][..., -top_classes:].sum(axis=-1) / areas_km2[..., 1:].sum(axis=-1))


def tabulate_districts(
    settings: DistrictSettings, maps: dict[str, Classes], zoning: CodedMap, progress: Progress
) -> Districts:
    first = next(iter(maps.values()))
    grid = first.map.raster.grid
    shapes = read_polygons(settings, grid.crs)
    texts = shapes.columns.texts(field_of(shapes, settings.field or shapes.columns.find(*NAME_FIELDS)))
    district, names = pd.factorize(np.where(texts == "", _("unnamed"), texts), sort=True)
    runs, frame = CellSpans.of_polygons(shapes.geometry, grid), shapely.box(*grid.bounds)
    if not len(runs.row):
        raise misses_area(settings.path.name)

    coded = [*(classes.map for classes in maps.values()), zoning]

    def count(tile: Window) -> Array:
        return np.array([runs.tally(tile, own.raster.read(tile), len(district)) for own in coded])

    per_shape = np.asarray(sum(in_parallel(count, grid.tiles(2048), progress))) * grid.cell_km2
    per_shape[..., 0] += (
        np.nan_to_num(shapely.area(shapely.difference(shapely.make_valid(shapes.geometry), frame))) / 1e6
    )
    areas = np.zeros((len(coded), len(names), per_shape.shape[2]))
    np.add.at(areas.swapaxes(0, 1), district, per_shape.swapaxes(0, 1))
    touches = np.isin(np.arange(len(names)), district[runs.shape])
    outlines = Outlines.of(shapes.geometry[touches[district]])
    return Districts(
        names=tuple(names[touches]),
        maps=tuple(maps),
        areas_km2=areas[:-1, touches, : first.count + 1],
        zoning_km2=areas[-1, touches, : first.count + 3],
        outlines=outlines,
    )
