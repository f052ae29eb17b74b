"""Tidies the classes into zones, on the safe side. The index is never smoothed."""

import math

import numpy as np
from rasterio.windows import Window
from scipy import ndimage

from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.maps.coded import NOT_ASSESSED
from engine.maps.zone_codes import lowest_high_class

_MAX_HALO_CELLS = 256


def tidy(classes: Raster, class_count: int, min_area_ha: float, progress: Progress) -> Raster:
    """Joins patches under the least area to the ground around them, where that is safe.

    A small hollow rises to its rim. A small peak sinks by one class at most, and the high classes never sink. So a
    crag or a gully stays, however small.
    """
    least_cells = math.ceil(min_area_ha * 1e4 / classes.grid.cell_m**2 - 1e-9)
    halo = min(2 * least_cells, _MAX_HALO_CELLS)  # room for a small patch, and for a small one beside it

    def compute(tile: Window) -> Array:
        if least_cells <= 1:
            return classes.read(tile)
        codes = classes.read(tile, halo)
        if codes.any():
            codes = _with_hollows_raised(codes, class_count, least_cells)
            codes = _with_peaks_lowered(codes, class_count, least_cells)
        return codes[halo:-halo, halo:-halo]

    return make_raster(classes.grid, compute, progress, "uint8")


def _with_hollows_raised(codes: Array, class_count: int, least_cells: int) -> Array:
    raised = codes.copy()
    is_assessed = codes != NOT_ASSESSED
    for level in range(2, class_count + 1):
        is_rim = codes >= level
        patches, is_small = _patches(is_assessed & ~is_rim, least_cells)
        is_hollow = is_small & _touches(patches, len(is_small), is_rim)
        raised[is_hollow[patches]] = level
    return raised


def _with_peaks_lowered(codes: Array, class_count: int, least_cells: int) -> Array:
    """A peak sinks only into a zone of the next class that is large enough itself."""
    lowered = codes.copy()
    patches, is_small = _patches(codes != NOT_ASSESSED, least_cells)
    for level in range(2, lowest_high_class(class_count)):
        is_zone_below = (codes == level - 1) & ~is_small[patches]
        patches, is_small = _patches(codes >= level, least_cells)
        is_peak = is_small & _touches(patches, len(is_small), is_zone_below)
        lowered[is_peak[patches] & (codes == level)] = level - 1
    return lowered


def _patches(is_in_patch: Array, least_cells: int) -> tuple[Array, Array]:
    """Returns the number of each cell's patch, or 0, and for each number whether that patch is too small."""
    patches, _count = ndimage.label(is_in_patch)
    is_small = np.bincount(patches.ravel()) < least_cells
    is_small[0] = False
    # A patch that leaves the window may go on for any distance.
    is_small[patches[[0, -1], :]] = False
    is_small[patches[:, [0, -1]]] = False
    return patches, is_small


def _touches(patches: Array, number_count: int, ground: Array) -> Array:
    """Returns for each number of a patch whether it shares an edge with this ground."""
    is_beside = np.zeros_like(ground)
    is_beside[1:] |= ground[:-1]
    is_beside[:-1] |= ground[1:]
    is_beside[:, 1:] |= ground[:, :-1]
    is_beside[:, :-1] |= ground[:, 1:]
    touches = np.zeros(number_count, bool)
    touches[patches[is_beside]] = True
    return touches
