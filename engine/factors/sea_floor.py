"""Ground below 0 m, which may be the floor of the sea or a dry depression. Only the user can tell."""

import numpy as np
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array

DEEP_M = 5  # noise and polders take a low coast less far below 0 m
_NOTABLE_SHARE = 0.05  # so much easy ground adds at most 0.025 to an AUC


def ask_about_sea_floor(name: str, dem: Raster, land: Raster, land_cells: int) -> None:
    """Ask, if enough of the land lies deep enough below 0 m to change a score."""

    def count(tile: Window) -> int:
        return int(np.count_nonzero((dem.read(tile) < -DEEP_M) & (land.read(tile) > 0)))

    deep_cells = sum(in_parallel(count, dem.grid.tiles()))
    if deep_cells > _NOTABLE_SHARE * land_cells:
        problem = _("In {file}, {share:.0f}% of the area lies more than {depth} m below sea level. Is that the sea?")
        raise InputError(
            problem.format(file=name, share=100 * deep_cells / land_cells, depth=DEEP_M),
            _("Say whether ground below 0 m is sea or land (below_zero)."),
            {_("It is the sea"): ("area.below_zero", "sea"), _("It is dry land"): ("area.below_zero", "land")},
        )


def with_sea_floor(water: Raster | None, dem: Raster, progress: Progress) -> Raster:
    """Return the mask of the water, with all ground below 0 m."""

    def compute(tile: Window) -> Array:
        is_sea = dem.read(tile) < 0
        return is_sea if water is None else is_sea | (water.read(tile) > 0)

    return make_raster(dem.grid, compute, progress, "uint8")
