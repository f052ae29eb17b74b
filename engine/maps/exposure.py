"""Buildings, roads and people in each class and within reach."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Floats, Record
from engine.factors.align import align
from engine.factors.area import open_layer
from engine.factors.layers import field_of, misses_area
from engine.factors.rasterize import CellSpans, edges_of, simple_parts
from engine.factors.records import Area
from engine.maps.classes import WITHIN_REACH, Classes, Reach
from engine.sources.crs import ground_steps_m, move_points
from engine.sources.inputs import file_kind
from engine.sources.vectors import read_shapes
from engine.study.inputs import LayerSource, Source
from engine.study.products import ExposureSettings


class Exposure(Record):
    """Each holds an amount for class 0 and up, and last the amount within reach, whatever its class."""

    buildings: Floats | None = None
    roads_km: Floats | None = None
    people: Floats | None = None


class _Counter:
    def __init__(self, area: Area, classes: Classes, reach: Reach | None) -> None:
        self._area, self._classes, self._reach, self._grid = area, classes, reach, area.grid

    def _look(self, rows: Array, cols: Array) -> Array:
        """For each cell: whether it is in the study area, its class, and whether it is within reach."""
        reached = self._reach.map.raster.at(rows, cols) == WITHIN_REACH if self._reach else rows < -1
        return np.array([self._area.inside.at(rows, cols), self._classes.map.raster.at(rows, cols), reached])

    def _sums(self, looks: Array, amounts: Array) -> Array:
        inside, codes, reached = looks
        return np.append(np.bincount(codes, amounts * inside, self._classes.count + 1), amounts @ reached)

    def buildings(self, source: Source) -> Array:
        """Each counts once, in the highest class under it."""
        shapes = read_shapes(source, self._grid.crs).geometry
        rows, cols, shape = CellSpans.of_any(shapes, self._grid).cells()
        worst = np.zeros((3, len(shapes)), np.uint8)
        np.maximum.at(worst.T, shape, self._look(rows, cols).T)
        return self._sums(worst, np.ones(len(shapes)))

    def roads_km(self, source: Source) -> Array:
        shapes = read_shapes(source, self._grid.crs).geometry
        if 1 not in shapely.get_dimensions(shapes):
            raise InputError(_("{file} has no lines.").format(file=source.path.name), _("Choose another file."))
        lines = shapely.clip_by_rect(shapes, *self._grid.bounds)
        lines = simple_parts(lines[shapely.get_dimensions(lines) == 1])[0]
        start, end, _line = edges_of(shapely.segmentize(lines, self._grid.cell_m / 4))
        return self._sums(self._look(*self._grid.cells_at(*(start + end).T / 2)), np.hypot(*(end - start).T) / 1000)

    def people(self, source: LayerSource, progress: Progress) -> Array:
        people_in = (
            self._raster_people(source, progress) if file_kind(source.path) == "raster" else self._shape_people(source)
        )

        def count(tile: Window) -> Array:
            people = people_in(tile)
            rows, cols = np.nonzero(people > 0)
            return self._sums(self._look(rows + tile.row_off, cols + tile.col_off), people[rows, cols].astype(float))

        return np.asarray(sum(in_parallel(count, self._grid.tiles())))

    def _raster_people(self, source: LayerSource, progress: Progress) -> Callable[[Window], Array]:
        files, grid = open_layer(source), self._grid
        x, y = move_points(
            *grid.centres(np.array([grid.height / 2]), np.array([grid.width / 2])), grid.crs, files[0].crs
        )
        source_cell_m2 = ground_steps_m(files[0].crs, x[0], y[0], abs(files[0].transform.determinant) ** 0.5).prod()
        return align(files, grid, "counts", progress, grid.cell_m**2 / source_cell_m2).raster.read

    def _shape_people(self, source: LayerSource) -> Callable[[Window], Array]:
        """Spread evenly over each shape, also over its part off the grid."""
        shapes = read_shapes(source, self._grid.crs)
        people, runs = (
            shapes.columns.numbers(field_of(shapes, source.field)),
            CellSpans.of_any(shapes.geometry, self._grid),
        )
        cells = np.bincount(runs.shape, runs.end - runs.start, len(people))
        on_grid_m2, whole_m2 = (
            shapely.area(shapely.clip_by_rect(shapes.geometry, *self._grid.bounds)),
            shapely.area(shapes.geometry),
        )
        per_cell = np.nan_to_num(
            people * np.divide(on_grid_m2, whole_m2, np.ones(len(people)), where=whole_m2 > 0)
        ) / cells.clip(1)
        return lambda tile: runs.add_up(tile, per_cell)


def measure_exposure(
    settings: ExposureSettings, area: Area, classes: Classes, reach: Reach | None, progress: Progress
) -> Exposure:
    counter = _Counter(area, classes, reach)

    def measured(source: Any, measure: Callable[[Any], Array]) -> Array | None:
        amounts = measure(source) if source else None
        if amounts is not None and not amounts.any():
            raise misses_area(source.path.name)
        return amounts

    return Exposure(
        buildings=measured(settings.buildings, counter.buildings),
        roads_km=measured(settings.roads, counter.roads_km),
        people=measured(settings.population, lambda source: counter.people(source, progress)),
    )
