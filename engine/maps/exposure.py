"""Buildings, roads and people in each zone and within reach."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.batches import let_go
from engine.core.cache import cached
from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Floats, Ints, Record
from engine.factors.area import open_layer
from engine.factors.layers import chosen_field, outside_area_error
from engine.factors.rasterize import CellSpans, simple_parts
from engine.factors.records import Area
from engine.maps.kept_spans import KeptSpans
from engine.maps.population import people_on_grid
from engine.maps.ranking.footprints import Footprints
from engine.maps.ranking.stretches import ground_distances_m
from engine.maps.reach import WITHIN_REACH, Reach
from engine.maps.shore import Shore, shore_of
from engine.maps.zoning import Zoning
from engine.sources.inputs import file_kind
from engine.sources.vectors import read_shapes
from engine.study.inputs import LayerSource, Source
from engine.study.products import ExposureSettings


class Exposure(Record):
    """Each field holds an amount for each code of the zoning from 0, and last the amount within reach in any zone."""

    buildings: Floats | None = None
    roads_km: Floats | None = None
    people: Floats | None = None


class _Buildings(Record):
    cells: KeptSpans
    count: int


class _RoadPieces(Record):
    rows: Ints
    cols: Ints
    lengths_km: Floats


@dataclass(frozen=True)
class _Places:
    """What the map says of some cells or shapes."""

    is_inside: Array
    zone: Array
    is_reached: Array


@dataclass(frozen=True)
class _Map:
    area: Area
    zoning: Zoning
    reach: Reach | None
    shore: Shore | None

    def on_land_at(self, rows: Array, cols: Array) -> _Places:
        """Nobody lives on the water, so what a coarse cell or outline puts there counts on the nearest shore."""
        if self.shore is not None:
            rows, cols = self.shore.landed(rows, cols)
        return self.at(rows, cols)

    def at(self, rows: Array, cols: Array) -> _Places:
        is_reached = np.zeros(len(rows), bool)
        if self.reach is not None:
            is_reached = self.reach.map.raster.at(rows, cols) == WITHIN_REACH
        return _Places(self.area.inside.at(rows, cols) > 0, self.zoning.map.raster.at(rows, cols), is_reached)

    def add_up(self, places: _Places, amounts: Array) -> Array:
        by_zone = np.bincount(places.zone, amounts * places.is_inside, self.zoning.codes.highest + 1)
        return np.append(by_zone, amounts[places.is_reached].sum())


def measure_exposure(
    settings: ExposureSettings, area: Area, zoning: Zoning, reach: Reach | None, progress: Progress
) -> Exposure:
    """Counts what lies in each zone of the zoning."""
    zone_map = _Map(area, zoning, reach, shore_of(area))
    amounts = {}
    if settings.buildings is not None:
        amounts["buildings"] = _unless_empty(_count_buildings(settings.buildings, zone_map), settings.buildings)
    if settings.roads is not None:
        amounts["roads_km"] = _unless_empty(_measure_roads_km(settings.roads, zone_map), settings.roads)
    if settings.population is not None:
        amounts["people"] = _unless_empty(_count_people(settings.population, zone_map, progress), settings.population)
    return Exposure(**amounts)


def _unless_empty(amounts: Array, source: Source) -> Array:
    if not amounts.any():
        raise outside_area_error(source.path.name)
    return amounts


@cached  # an edit of the zoning moves no building
def _place_buildings(source: Source, grid: Grid) -> _Buildings:
    shapes = read_shapes(source, grid.crs).geometry
    cells = KeptSpans.of(CellSpans.of_any(shapes, grid))
    let_go(shapes)
    return _Buildings(cells=cells, count=len(shapes))


def _count_buildings(source: Source, zone_map: _Map) -> Array:
    """Each counts once, in the worst zone under it."""
    buildings = _place_buildings(source, zone_map.area.grid)
    rows, cols, building = buildings.cells.spans.cells()
    cells = zone_map.on_land_at(rows, cols)
    zones_by_severity = np.argsort(zone_map.zoning.codes.severities())
    worst_rank = np.zeros(buildings.count, int)
    np.maximum.at(worst_rank, building, np.argsort(zones_by_severity)[cells.zone])
    places = _Places(
        is_inside=np.bincount(building, cells.is_inside, buildings.count) > 0,
        zone=zones_by_severity[worst_rank],
        is_reached=np.bincount(building, cells.is_reached, buildings.count) > 0,
    )
    return zone_map.add_up(places, np.ones(buildings.count))


def _measure_roads_km(source: Source, zone_map: _Map) -> Array:
    pieces = _place_roads(source, zone_map.area.grid)
    return zone_map.add_up(zone_map.at(pieces.rows, pieces.cols), pieces.lengths_km)


@cached
def _place_roads(source: Source, grid: Grid) -> _RoadPieces:
    """Roads are measured as the ranked stretches are, so that the two tables agree."""
    shapes = read_shapes(source, grid.crs).geometry
    if 1 not in shapely.get_dimensions(shapes):
        raise InputError(_("{file} has no lines.").format(file=source.path.name), _("Choose another file."))
    clipped = shapely.clip_by_rect(shapes, *grid.bounds)
    lines = simple_parts(clipped[shapely.get_dimensions(clipped) == 1])[0]
    if not len(lines):
        raise outside_area_error(source.path.name)
    courses = np.split(shapely.get_coordinates(lines), shapely.get_num_coordinates(lines).cumsum()[:-1])
    lengths_km = np.array([distances_m[-1] for distances_m in ground_distances_m(courses, grid.crs)]) / 1000
    pieces = Footprints.of(lines, grid).runs
    return _RoadPieces(rows=pieces.row, cols=pieces.col, lengths_km=pieces.amount * lengths_km[pieces.site])


def people_by_tile(source: LayerSource, grid: Grid, progress: Progress) -> Callable[[Window], Array]:
    """Returns a function that gives the people in each cell of a tile."""
    if file_kind(source.path) == "raster":
        return people_on_grid(open_layer(source), grid, progress).read
    return _people_of_shapes(source, grid)


def _count_people(source: LayerSource, zone_map: _Map, progress: Progress) -> Array:
    grid = zone_map.area.grid
    people_in = people_by_tile(source, grid, progress)

    def count(tile: Window) -> Array:
        people = people_in(tile)
        rows, cols = np.nonzero(people > 0)
        places = zone_map.on_land_at(rows + tile.row_off, cols + tile.col_off)
        return zone_map.add_up(places, people[rows, cols].astype(float))

    return np.asarray(sum(in_parallel(count, grid.tiles())))


def _people_of_shapes(source: LayerSource, grid: Grid) -> Callable[[Window], Array]:
    """They are spread evenly over each shape, also over its part off the grid."""
    shapes = read_shapes(source, grid.crs)
    people = shapes.columns.numbers(chosen_field(shapes, source.field))
    spans = CellSpans.of_any(shapes.geometry, grid)
    cell_counts = np.bincount(spans.shape, spans.end - spans.start, len(people))
    whole_m2 = shapely.area(shapes.geometry)
    on_grid_m2 = shapely.area(shapely.clip_by_rect(shapes.geometry, *grid.bounds))
    share_on_grid = np.divide(on_grid_m2, whole_m2, np.ones(len(people)), where=whole_m2 > 0)
    people_per_cell = np.nan_to_num(people * share_on_grid) / cell_counts.clip(1)
    return lambda tile: spans.add_up(tile, people_per_cell)
