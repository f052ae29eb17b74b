"""Which cells stand for each event, and which events belong together."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from engine.core.grid import Grid
from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.rasterize import CellSpans, ragged_range
from engine.factors.records import Area
from engine.samples.inventory import covered_cells
from engine.study.settings import Study

TOP_SHARE = 1 / 3


@dataclass(frozen=True)
class EventCells:
    rows: Array
    cols: Array
    group: Array
    weight: Array  # how many events each cell stands for
    shapes: Array  # those that have a sample, perhaps one that they share
    headless: Array  # the shapes of which only the runout is usable


@dataclass(frozen=True)
class CellRule:
    how: str  # one, several, all or top
    most: int
    dem: Raster | None

    @classmethod
    def of(cls, study: Study, area: Area) -> "CellRule":
        # Avalanche and rockfall polygons include their runout, which says nothing of where they start.
        usual = "one" if study.hazard == "landslide" else "top"
        return cls(study.sampling.cells or usual, study.sampling.max_cells, area.dem)


def choose_cells(
    parts: Array, shape_of_part: Array, usable: Raster, rule: CellRule, rng: np.random.Generator, name: str
) -> EventCells:
    """One sample a cell at most. Every point counts, whatever the rule for polygons and lines."""
    grid = usable.grid
    rows, cols, part = covered_cells(CellSpans.of_any(parts, grid), name)
    # The top is that of the whole polygon. That of its usable part may well be runout.
    is_top = _top_part(shape_of_part[part], rule.dem.at(rows, cols)) if rule.how == "top" and rule.dem else part >= 0
    kept = usable.at(rows, cols) > 0
    rows, cols, part, is_top = rows[kept], cols[kept], part[kept], is_top[kept]
    shape, cell = shape_of_part[part], rows * grid.width + cols
    group_of_shape = _groups(parts, shape_of_part, shape, cell)

    if rule.how == "one":
        marks = shapely.point_on_surface(parts)
        x, y = grid.centres(rows, cols)
        off_centre = np.hypot(x - shapely.get_x(marks)[part], y - shapely.get_y(marks)[part])
        chosen = _first_of_each(shape, (off_centre, -shapely.area(parts)[part]), 1)
    elif rule.how == "all":
        chosen = np.ones(len(cell), bool)
    else:
        chosen = is_top
        chosen[chosen] = _first_of_each(shape[chosen], (rng.random(chosen.sum()),), rule.most)
    chosen |= shapely.get_dimensions(parts)[part] == 0
    _cells, first, place = np.unique(cell[chosen], return_index=True, return_inverse=True)
    distinct, weight = np.flatnonzero(chosen)[first], np.bincount(place, 1 / np.bincount(shape[chosen])[shape[chosen]])
    sampled = np.unique(shape[chosen])
    return EventCells(
        rows[distinct], cols[distinct], group_of_shape[shape[distinct]], weight, sampled, np.setdiff1d(shape, sampled)
    )


def _first_of_each(shape: Array, sort_keys: tuple[Array, ...], count: int) -> Array:
    chosen = np.zeros(len(shape), bool)
    chosen[np.lexsort((*sort_keys, shape))] = ragged_range(np.bincount(shape))[1] < count
    return chosen


def _top_part(shape: Array, heights: Array) -> Array:
    top, toe = np.full((2, shape.max(initial=0) + 1), [[-np.inf], [np.inf]])
    np.fmax.at(top, shape, heights)
    np.fmin.at(toe, shape, heights)
    with np.errstate(invalid="ignore"):  # a shape with no heights at all
        return np.asarray(heights >= top[shape] - TOP_SHARE * (top[shape] - toe[shape]))


def overlapping(parts: Array, others: Array) -> Array:
    """Pairs of indices of shapes that share more than an edge."""
    pairs = shapely.STRtree(others).query(parts, "intersects")
    if parts is others:
        pairs = pairs[:, pairs[0] < pairs[1]]
    return pairs[:, ~shapely.touches(parts[pairs[0]], others[pairs[1]])]


def repeats_of(parts: Array, earlier: Array, grid: Grid) -> Array:
    """The indices of the parts that overlap an earlier one, or share a cell with it."""
    (rows, cols, part), taken = CellSpans.of_any(parts, grid).cells(), CellSpans.of_any(earlier, grid).cells()
    shares_cell = np.isin(rows * grid.width + cols, taken[0] * grid.width + taken[1])
    return np.union1d(overlapping(parts, earlier)[0], part[shares_cell])


def _groups(parts: Array, shape_of_part: Array, shape: Array, cell: Array) -> Array:
    """Shapes that overlap or share a cell are one group."""
    order = np.argsort(cell)
    shared = np.flatnonzero(np.diff(cell[order]) == 0)
    extended = np.flatnonzero(shapely.get_dimensions(parts) > 0)  # a heap of points would make every pair
    polygons = parts[extended]
    overlaps = shape_of_part[extended[overlapping(polygons, polygons)]]
    links = np.hstack([[shape[order[shared]], shape[order[shared + 1]]], overlaps])
    size = shape_of_part.max(initial=0) + 1
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (size, size))
    return np.asarray(connected_components(graph, directed=False)[1])
