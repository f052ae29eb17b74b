"""Finds sea and lakes in an elevation model, as ground that is level and lies below its shore.

A plain whose heights are rounded is level too, but it steps up and down by no more than the rounding.
Land that is taken for water would lose its zones, so a doubtful patch stays land.
"""

from collections.abc import Callable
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
_RIPPLES_M = 0.2  # between neighbours on water that a laser or a drone has measured
_RIPPLED_RELIEF_M = 0.4  # across the whole of such water
_RIPPLED_BANK_M = 0.5
_MOST_LOWER_SHORE_OF_LAKE = 0.1  # its dam or its outlet
_MOST_LOWER_SHORE_OF_SEA = 0.25  # noise takes a low coast below 0 m
_LEAST_BANK_SHARE = 0.5
_SHORE_CELLS = 2  # from a level cell to the nearest that can have another height
_INLAND_CELLS = 4  # past the dip that an earlier cubic resampling leaves along a coast


@dataclass(frozen=True)
class _Patches:
    """What is known of each level patch, by its number. Number 0 stands for all other ground."""

    cells: Array
    level: Array  # its lowest height
    relief: Array  # and how far its highest is above that
    shore_patch: Array  # for each point of a shore, the number of its patch
    shore_rise: Array  # and its height above that patch
    inland_rise: Array  # and that of the ground a little behind it

    def shore_share(self, is_counted: Array) -> Array:
        """Return the share of each patch's shore that is counted, or NaN if it has no shore."""
        counted = np.bincount(self.shore_patch[is_counted], minlength=len(self.cells))
        with np.errstate(invalid="ignore"):
            return counted / np.bincount(self.shore_patch, minlength=len(self.cells))


@dataclass(frozen=True)
class Surface:
    """One way in which water shows in an elevation model."""

    least_relief: float  # among a cell and its eight neighbours
    most_relief: float
    are_water: Callable[[_Patches, float], Array]

    def marks(self, heights: Array) -> Array:
        """Mark the cells that lie on such a surface. The halo is 1."""
        highest = np.maximum(np.maximum(heights[:-2], heights[1:-1]), heights[2:])
        highest = np.maximum(np.maximum(highest[:, :-2], highest[:, 1:-1]), highest[:, 2:])
        lowest = np.minimum(np.minimum(heights[:-2], heights[1:-1]), heights[2:])
        lowest = np.minimum(np.minimum(lowest[:, :-2], lowest[:, 1:-1]), lowest[:, 2:])
        relief = highest - lowest
        return np.asarray((relief >= self.least_relief) & (relief <= self.most_relief))


def surfaces_in(dem: Raster, progress: Progress) -> list[Surface]:
    """Tell quickly which surfaces cover enough ground to be worth a search."""
    surfaces = [Surface(0, _LEVEL_WITHIN, _are_level_water), Surface(_LEVEL_WITHIN, _RIPPLES_M, _are_rippled_water)]

    def count(tile: Window) -> list[int]:
        heights = dem.read(tile, 1)
        return [int(np.count_nonzero(surface.marks(heights))) for surface in surfaces]

    counts = np.sum(list(in_parallel(count, dem.grid.tiles(), progress)), axis=0)
    least_cells = _least_cells(dem, dem.grid.cell_m) / 4  # interpolation ruffles the water near its shore
    return [surface for surface, cells in zip(surfaces, counts, strict=True) if cells >= least_cells]


def find_water(heights: Raster, surfaces: list[Surface], source_cell_m: float, progress: Progress) -> Raster:
    """Return a mask of the sea and the lakes.

    `heights` are the file's own numbers, neither interpolated nor scaled, so that their rounding still shows.
    """
    least_cells = _least_cells(heights, source_cell_m)
    is_water = np.zeros((heights.grid.height + 2, heights.grid.width + 2), bool)
    for position, surface in enumerate(surfaces):
        is_water |= _water_cells(heights, surface, least_cells, progress.part(0, 0.8).step(position, len(surfaces)))

    def water(tile: Window) -> Array:
        # A level cell's neighbours share its height, so they are water too.
        rows = slice(tile.row_off, tile.row_off + tile.height + 2)
        cols = slice(tile.col_off, tile.col_off + tile.width + 2)
        return np.logical_or.reduce(_neighbourhood(is_water[rows, cols]))

    return make_raster(heights.grid, water, progress.part(0.8, 1), "uint8")


def _water_cells(heights: Raster, surface: Surface, least_cells: float, progress: Progress) -> Array:
    patch_of_cell, count = _number_patches(heights, surface, progress.part(0, 0.5))
    patches = _measure(heights, patch_of_cell, count, surface, progress.part(0.5, 1))
    return np.asarray(surface.are_water(patches, least_cells)[patch_of_cell])


def _least_cells(heights: Raster, source_cell_m: float) -> float:
    cell_m = heights.grid.cell_m
    return max(LEAST_WATER_M2, LEAST_WATER_CELLS * max(cell_m, source_cell_m) ** 2) / cell_m**2


def _neighbourhood(values: Array) -> list[Array]:
    """Return the tile within a halo of 1, and its eight shifts."""
    height = values.shape[0] - 2
    width = values.shape[1] - 2
    return [values[down : down + height, right : right + width] for down in range(3) for right in range(3)]


def _number_patches(heights: Raster, surface: Surface, progress: Progress) -> tuple[Array, int]:
    """Return the number of each cell's patch, with a border of one cell, and how many patches there are."""
    grid = heights.grid
    is_level = np.zeros((grid.height + 2, grid.width + 2), bool)

    def mark(tile: Window) -> None:
        is_level[1:-1, 1:-1][tile.toslices()] = surface.marks(heights.read(tile, 1))

    list(in_parallel(mark, grid.tiles(), progress))
    patch_of_cell, count = ndimage.label(is_level, np.ones((3, 3)))
    return patch_of_cell, count


def _measure(heights: Raster, patch_of_cell: Array, count: int, surface: Surface, progress: Progress) -> _Patches:
    cells = np.zeros(count + 1, np.int64)
    level = np.full(count + 1, np.nan, np.float32)
    highest = level.copy()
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
        np.fmin.at(level, patch, centre)
        np.fmax.at(highest, patch, centre)
        for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            rise = _moved(around, down * _SHORE_CELLS, right * _SHORE_CELLS)[is_level] - centre
            is_shore = abs(rise) > surface.most_relief
            shore_patches.append(patch[is_shore])
            shore_rises.append(rise[is_shore])
            inland = _moved(around, down * _INLAND_CELLS, right * _INLAND_CELLS)[is_level]
            inland_rises.append((inland - centre)[is_shore])
    return _Patches(cells, level, highest - level, *map(np.concatenate, (shore_patches, shore_rises, inland_rises)))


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


def _are_rippled_water(patches: _Patches, least_cells: float) -> Array:
    shore_points = np.bincount(patches.shore_patch, minlength=len(patches.cells))
    is_broad = (patches.cells >= least_cells) & (shore_points <= patches.cells / 2)  # and no strip along a slope's foot
    is_sunken = patches.shore_share(patches.shore_rise < 0) <= _MOST_LOWER_SHORE_OF_LAKE
    has_banks = patches.shore_share(patches.shore_rise > _RIPPLED_BANK_M) >= _LEAST_BANK_SHARE
    return np.asarray(is_broad & (patches.relief <= _RIPPLED_RELIEF_M) & is_sunken & has_banks)


def _are_level_water(patches: _Patches, least_cells: float) -> Array:
    lower_share = patches.shore_share(patches.shore_rise < 0)
    bank_share = patches.shore_share(patches.shore_rise > 1.5 * _rounding(patches)[patches.shore_patch])
    sunken_share = patches.shore_share((patches.shore_rise < 0) & (patches.inland_rise < 0))
    like_sea = (abs(patches.level) <= _LEVEL_WITHIN) & (sunken_share <= _MOST_LOWER_SHORE_OF_SEA)
    like_lake = (lower_share <= _MOST_LOWER_SHORE_OF_LAKE) & (bank_share >= _LEAST_BANK_SHARE)
    like_water = like_sea | like_lake
    # A strait or a bridge cuts small bays off from water of the same level.
    water_levels = patches.level[like_water & (patches.cells >= least_cells)]
    return like_water & np.isin(patches.level, water_levels)
