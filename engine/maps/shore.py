"""The land at the water's edge."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from engine.core.raster import Raster
from engine.core.records import Array
from engine.factors.records import Area


@dataclass(frozen=True)
class Shore:
    """The cells of the area that lie beside its water."""

    water: Raster
    cells: KDTree  # rows and columns

    def landed(self, rows: Array, cols: Array) -> tuple[Array, Array]:
        """Returns these cells, with each one on the water moved to the nearest one of the shore."""
        cells = np.column_stack([rows, cols])
        is_on_water = self.water.at(rows, cols) > 0
        if is_on_water.any():
            _distances, nearest = self.cells.query(cells[is_on_water])
            cells[is_on_water] = self.cells.data[nearest]
        return cells[:, 0], cells[:, 1]


def shore_of(area: Area) -> Shore | None:
    """Returns the area's shore, or None if no water touches its land."""
    if area.water is None:
        return None
    parts = []
    for tile in area.grid.tiles():
        is_by_water = ndimage.maximum_filter(area.water.read(tile, 1), size=3)[1:-1, 1:-1] > 0
        cells_in_tile = np.argwhere(is_by_water & (area.inside.read(tile) > 0))
        parts.append(cells_in_tile + np.array([tile.row_off, tile.col_off]))
    cells = np.concatenate(parts)
    return Shore(area.water, KDTree(cells)) if len(cells) else None
