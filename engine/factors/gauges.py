"""A surface through values that were measured at points, such as the rain at gauges."""

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window
from scipy import ndimage
from scipy.spatial import KDTree

from engine.core.grid import Grid
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array

_NEIGHBOURS = 12
_NODES_BETWEEN_GAUGES = 100
_MAX_NODE_STEP_CELLS = 16
_LEAST_DISTANCE_M = 1e-3


@dataclass(frozen=True)
class Gauges:
    """Distinct places, each with one value."""

    tree: KDTree
    values: Array

    @classmethod
    def of(cls, xy: Array, values: Array) -> "Gauges":
        """Gather readings by place. Those of one place are averaged."""
        places, place_of_reading = np.unique(xy, axis=0, return_inverse=True)
        means = np.bincount(place_of_reading, values) / np.bincount(place_of_reading)
        return cls(KDTree(places), means)

    def at(self, xy: Array) -> Array:
        """Return the mean of the nearest gauges, weighted by inverse squared distance. It never leaves their range.

        A weight fades to 0 at the first gauge that is left out, so the surface has no step where the nearest change.
        """
        distances_m, nearest = self.tree.query(xy, _NEIGHBOURS + 1)  # infinite where the gauges run out
        closeness = 1 / np.maximum(distances_m, _LEAST_DISTANCE_M)
        weights = (closeness - closeness[:, -1:]) ** 2
        weights[~weights.any(axis=1)] = 1  # all are equally far
        values = np.append(self.values, 0)[nearest]
        return np.asarray(np.average(values, axis=1, weights=weights))

    def surface(self, grid: Grid, progress: Progress) -> Raster:
        """Return the value at each cell. Far-apart gauges give a smooth surface, so it is filled in between nodes."""
        step = self._node_step_cells(grid)

        def compute(tile: Window) -> Array:
            rows, cols = np.mgrid[tile.toslices()]
            node_rows, node_cols = np.meshgrid(_nodes(rows[:, 0], step), _nodes(cols[0], step), indexing="ij")
            xy = np.column_stack(grid.centres(node_rows.ravel(), node_cols.ravel()))
            at_nodes = self.at(xy).reshape(node_rows.shape)
            among_nodes = [(rows - node_rows[0, 0]) / step, (cols - node_cols[0, 0]) / step]
            return np.asarray(ndimage.map_coordinates(at_nodes, among_nodes, order=1), np.float32)

        return make_raster(grid, compute, progress)

    def _node_step_cells(self, grid: Grid) -> int:
        distances_m, _nearest = self.tree.query(self.tree.data, 2)
        spacing_cells = np.median(distances_m[:, 1]) / grid.cell_m
        return int(np.clip(spacing_cells / _NODES_BETWEEN_GAUGES, 1, _MAX_NODE_STEP_CELLS))


def _nodes(cells: Array, step: int) -> Array:
    """Return the multiples of `step` that enclose a run of rows or columns, so that all tiles share their nodes."""
    return np.arange(cells[0] // step, cells[-1] // step + 2) * step
