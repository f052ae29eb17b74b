"""The one metric grid of a study: north up, square cells, row 0 in the north."""

import math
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
    """Says where the cells lie: the north-west corner, the cell size, and how many cells there are each way."""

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
        """Return the west, south, east and north edges."""
        south = self.north - self.height * self.cell_m
        east = self.west + self.width * self.cell_m
        return self.west, south, east, self.north

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    def tiles(self, side: int = TILE_CELLS) -> list[Window]:
        """Return windows that cover the grid, row by row from the north-west."""
        return [
            Window(col, row, min(side, self.width - col), min(side, self.height - row))
            for row in range(0, self.height, side)
            for col in range(0, self.width, side)
        ]

    def part(self, window: Window, halo: int = 0) -> "Grid":
        """Return the grid of a window, grown by `halo` cells on each side."""
        return self.but(
            west=self.west + (window.col_off - halo) * self.cell_m,
            north=self.north - (window.row_off - halo) * self.cell_m,
            width=window.width + 2 * halo,
            height=window.height + 2 * halo,
        )

    def coarser(self, step: int) -> "Grid":
        """Return a grid that covers the same ground with cells `step` times as wide."""
        return self.but(
            cell_m=self.cell_m * step,
            width=math.ceil(self.width / step),
            height=math.ceil(self.height / step),
        )

    def centres(self, rows: Array, cols: Array) -> tuple[Array, Array]:
        """Return the x and y of the centres of cells."""
        x = self.west + (cols + 0.5) * self.cell_m
        y = self.north - (rows + 0.5) * self.cell_m
        return x, y

    def cells_at(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the row and column under each point. Both are -1 off the grid."""
        rows = np.floor((self.north - y) / self.cell_m)
        cols = np.floor((x - self.west) / self.cell_m)
        on_grid = (rows >= 0) & (rows < self.height) & (cols >= 0) & (cols < self.width)
        rows = np.where(on_grid, rows, -1).astype(np.int64)
        cols = np.where(on_grid, cols, -1).astype(np.int64)
        return rows, cols
