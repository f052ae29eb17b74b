"""Finds sea and lakes in an elevation model, as ground that is dead level and lies below its shore.

A plain whose heights are rounded is level too, but it steps up and down by no more than the rounding.
Land that is taken for water would lose its zones, so a doubtful patch stays land.
"""

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window
from scipy import ndimage

from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array

LEAST_WATER_M2 = 100_000  # smaller level patches are as often yards, pitches or filled hollows
LEAST_WATER_CELLS = 100

_LEVEL_WITHIN = 0.001  # what arithmetic leaves of equal heights
_MOST_LOWER_SHORE_OF_LAKE = 0.1  # its dam or its outlet
_MOST_LOWER_SHORE_OF_SEA = 0.25  # noise takes a low coast below 0 m
_LEAST_BANK_SHARE = 0.5
_SHORE_CELLS = 2  # from a level cell to the nearest that can have another height
_INLAND_CELLS = 4  # past the dip that an earlier cubic resampling leaves along a coast


@dataclass(frozen=True)
class _Patches:
    """What is known of each level patch, by its number. Number 0 stands for all other ground."""

    cells: Array
    level: Array
    shore_patch: Array  # for each point of a shore, the number of its patch
    shore_rise: Array  # and its height above that patch
    inland_rise: Array  # and that of the ground a little behind it

    def shore_share(self, is_counted: Array) -> Array:
        """Return the share of each patch's shore that is counted, or NaN if it has no shore."""
        counted = np.bincount(self.shore_patch[is_counted], minlength=len(self.cells))
        with np.errstate(invalid="ignore"):
            return counted / np.bincount(self.shore_patch, minlength=len(self.cells))


def may_hold_water(dem: Raster, progress: Progress) -> bool:
    """Tell quickly whether enough ground is level to be worth a search."""
    counts = in_parallel(lambda tile: int(_is_level(dem.read(tile, 1)).sum()), dem.grid.tiles(), progress)
    # Interpolation ruffles the water near its shore.
    return sum(counts) >= _least_cells(dem, dem.grid.cell_m) / 4


def find_water(heights: Raster, source_cell_m: float, progress: Progress) -> Raster:
    """Return a mask of the sea and the lakes.

    `heights` are the file's own numbers, neither interpolated nor scaled, so that their rounding still shows.
    """
    patch_of_cell, count = _number_level_patches(heights, progress.part(0, 0.4))
    patches = _measure(heights, patch_of_cell, count, progress.part(0.4, 0.8))
    is_water = _are_water(patches, _least_cells(heights, source_cell_m))

    def water(tile: Window) -> Array:
        # A level cell's neighbours share its height, so they are water too.
        rows = slice(tile.row_off, tile.row_off + tile.height + 2)
        cols = slice(tile.col_off, tile.col_off + tile.width + 2)
        return np.logical_or.reduce(_neighbourhood(is_water[patch_of_cell[rows, cols]]))

    return make_raster(heights.grid, water, progress.part(0.8, 1), "uint8")


def _least_cells(heights: Raster, source_cell_m: float) -> float:
    cell_m = heights.grid.cell_m
    return max(LEAST_WATER_M2, LEAST_WATER_CELLS * max(cell_m, source_cell_m) ** 2) / cell_m**2


def _neighbourhood(values: Array) -> list[Array]:
    """Return the tile within a halo of 1, and its eight shifts."""
    height = values.shape[0] - 2
    width = values.shape[1] - 2
    return [values[down : down + height, right : right + width] for down in range(3) for right in range(3)]


def _is_level(heights: Array) -> Array:
    """Mark the cells that are as high as all eight neighbours. The halo is 1."""
    highest = np.maximum(np.maximum(heights[:-2], heights[1:-1]), heights[2:])
    highest = np.maximum(np.maximum(highest[:, :-2], highest[:, 1:-1]), highest[:, 2:])
    lowest = np.minimum(np.minimum(heights[:-2], heights[1:-1]), heights[2:])
    lowest = np.minimum(np.minimum(lowest[:, :-2], lowest[:, 1:-1]), lowest[:, 2:])
    return highest - lowest <= _LEVEL_WITHIN


def _number_level_patches(heights: Raster, progress: Progress) -> tuple[Array, int]:
    """Return the number of each cell's patch, with a border of one cell, and how many patches there are."""
    grid = heights.grid
    is_level = np.zeros((grid.height + 2, grid.width + 2), bool)

    def mark(tile: Window) -> None:
        is_level[1:-1, 1:-1][tile.toslices()] = _is_level(heights.read(tile, 1))

    list(in_parallel(mark, grid.tiles(), progress))
    patch_of_cell, count = ndimage.label(is_level, np.ones((3, 3)))
    return patch_of_cell, count


def _measure(heights: Raster, patch_of_cell: Array, count: int, progress: Progress) -> _Patches:
    cells = np.zeros(count + 1, np.int64)
    level = np.full(count + 1, np.nan, np.float32)
    shore_patches = [np.empty(0, patch_of_cell.dtype)]
    shore_rises = [np.empty(0, np.float32)]
    inland_rises = [np.empty(0, np.float32)]
    tiles = heights.grid.tiles()
    for index, tile in enumerate(tiles):
        progress(index / len(tiles))
        patch_in_tile = patch_of_cell[1:-1, 1:-1][tile.toslices()]
        is_level = patch_in_tile > 0
        if not is_level.any():
            continue
        around = heights.read(tile, _INLAND_CELLS)
        patch = patch_in_tile[is_level]
        centre = _moved(around, 0, 0)[is_level]
        np.add.at(cells, patch, 1)
        level[patch] = centre
        for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            rise = _moved(around, down * _SHORE_CELLS, right * _SHORE_CELLS)[is_level] - centre
            is_shore = abs(rise) > _LEVEL_WITHIN
            shore_patches.append(patch[is_shore])
            shore_rises.append(rise[is_shore])
            inland = _moved(around, down * _INLAND_CELLS, right * _INLAND_CELLS)[is_level]
            inland_rises.append((inland - centre)[is_shore])
    return _Patches(cells, level, *map(np.concatenate, (shore_patches, shore_rises, inland_rises)))


def _moved(heights: Array, down: int, right: int) -> Array:
    """Return the tile within a halo of `_INLAND_CELLS`, moved by some cells."""
    top = _INLAND_CELLS + down
    left = _INLAND_CELLS + right
    height = heights.shape[0] - 2 * _INLAND_CELLS
    width = heights.shape[1] - 2 * _INLAND_CELLS
    return heights[top : top + height, left : left + width]


def _rounding(patches: _Patches) -> Array:
    """Return the coarsest step, up to 1, to which the heights at each patch may have been rounded."""
    step = np.ones(len(patches.cells), np.float32)
    np.minimum.at(step, patches.shore_patch, abs(patches.shore_rise))
    # A plain that was rounded and then resampled has smaller rises, but keeps its round level.
    for decimals in (0, 1):
        is_round = abs(patches.level - patches.level.round(decimals)) <= _LEVEL_WITHIN
        step[is_round] = np.maximum(step[is_round], 10.0**-decimals)
    return step


def _are_water(patches: _Patches, least_cells: float) -> Array:
    lower_share = patches.shore_share(patches.shore_rise < 0)
    bank_share = patches.shore_share(patches.shore_rise > 1.5 * _rounding(patches)[patches.shore_patch])
    sunken_share = patches.shore_share((patches.shore_rise < 0) & (patches.inland_rise < 0))
    like_sea = (abs(patches.level) <= _LEVEL_WITHIN) & (sunken_share <= _MOST_LOWER_SHORE_OF_SEA)
    like_lake = (lower_share <= _MOST_LOWER_SHORE_OF_LAKE) & (bank_share >= _LEAST_BANK_SHARE)
    like_water = like_sea | like_lake
    # A strait or a bridge cuts small bays off from water of the same level.
    water_levels = patches.level[like_water & (patches.cells >= least_cells)]
    return like_water & np.isin(patches.level, water_levels)
