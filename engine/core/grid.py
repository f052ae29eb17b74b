"""The one metric grid of a study: north up, square cells, row 0 in the north."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator
from rasterio.transform import Affine
from rasterio.windows import Window

from engine.core.records import Array, Record, require

MAX_CELLS = 400_000_000  # flow routing holds 9 bytes a cell, and field laptops have 8 GB
MAX_SIDE_CELLS = 200_000
TILE_CELLS = 512


class Grid(Record):
    crs: str  # "EPSG:32633", or WKT where no code fits
    west: float = Field(allow_inf_nan=False)
    north: float = Field(allow_inf_nan=False)
    cell_m: float = Field(gt=0, allow_inf_nan=False)
    width: int = Field(gt=0, le=MAX_SIDE_CELLS)
    height: int = Field(gt=0, le=MAX_SIDE_CELLS)

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        require(self.cells <= MAX_CELLS, "too many cells")
        return self

    @property
    def cells(self) -> int:
        return self.width * self.height

    @property
    def cell_km2(self) -> float:
        return self.cell_m**2 / 1e6

    @property
    def transform(self) -> Affine:
        return Affine(self.cell_m, 0, self.west, 0, -self.cell_m, self.north)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north."""
        return self.west, self.north - self.height * self.cell_m, self.west + self.width * self.cell_m, self.north

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def tiles(self, side: int = TILE_CELLS) -> list[Window]:
        """Row by row, from the north-west."""
        return [
            Window(col, row, min(side, self.width - col), min(side, self.height - row))
            for row in range(0, self.height, side)
            for col in range(0, self.width, side)
        ]

    def part(self, window: Window, halo: int = 0) -> "Grid":
        """The grid of a window, grown by `halo` cells on each side."""
        return self.but(
            west=self.west + (window.col_off - halo) * self.cell_m,
            north=self.north - (window.row_off - halo) * self.cell_m,
            width=window.width + 2 * halo,
            height=window.height + 2 * halo,
        )

    def coarser(self, step: int) -> "Grid":
        """Covers the same ground with cells `step` times as wide."""
        return self.but(cell_m=self.cell_m * step, width=-(-self.width // step), height=-(-self.height // step))

    def centres(self, rows: Array, cols: Array) -> tuple[Array, Array]:
        """The x and y of cells."""
        return self.west + (cols + 0.5) * self.cell_m, self.north - (rows + 0.5) * self.cell_m

    def cells_at(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The row and column under points. Both are -1 off the grid."""
        rows, cols = np.floor((self.north - y) / self.cell_m), np.floor((x - self.west) / self.cell_m)
        on_grid = (rows >= 0) & (rows < self.height) & (cols >= 0) & (cols < self.width)
        return np.where(on_grid, rows, -1).astype(np.int64), np.where(on_grid, cols, -1).astype(np.int64)
