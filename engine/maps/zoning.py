"""The map for signature: sieved classes, the reach, the mapped events and the geologist's corrections."""

import math
from collections.abc import Callable

import numpy as np
import rasterio.features
import shapely
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array
from engine.factors.rasterize import CellSpans
from engine.factors.records import Area
from engine.maps.classes import WITHIN_REACH, Classes, CodedMap, Reach, make_coded_map
from engine.samples.records import Inventory
from engine.sources.crs import move_shapes, parse_crs
from engine.study.products import Correction
from engine.study.settings import Study

Overlay = Callable[[Array, Window], Array]  # lays something over a tile's codes

STEEP_DEG = (30, 50)
_MAX_HALO_CELLS = 256


def sieve(classes: Raster, min_area_ha: float, progress: Progress) -> Raster:
    """Patches under the least area take the class of their largest neighbour. The index itself is never smoothed."""
    least_cells = math.ceil(min_area_ha * 1e4 / classes.grid.cell_m**2 - 1e-9)
    halo = min(least_cells, _MAX_HALO_CELLS)  # a patch that crosses this is large enough anyway

    def compute(tile: Window) -> Array:
        codes = classes.read(tile, halo)
        if least_cells > 1 and codes.any():
            codes = rasterio.features.sieve(codes, min(least_cells, codes.size - 1), mask=codes > 0)
        return codes[halo : halo + tile.height, halo : halo + tile.width]

    return make_raster(classes.grid, compute, progress, "uint8")


def lowest_source_class(study: Study, count: int) -> int:
    return max(count + 1 - study.reach.source_classes, 2)


def correction_shapes(corrections: tuple[Correction, ...], grid: Grid) -> Array:
    shapes = np.full(len(corrections), None, object)
    for place, correction in enumerate(corrections):
        shape = shapely.from_wkt([correction.wkt], "ignore") if correction.wkt.count("COLLECTION") < 2 else [None]
        if shapely.get_dimensions(shape)[0] < 2 or not np.isfinite(shapely.get_coordinates(shape)).all():
            raise InputError(
                _("Correction {number} is not a polygon.").format(number=place + 1), _("Remove it, and draw it again.")
            )
        shapes[place] = move_shapes(shapely.make_valid(shape), parse_crs(correction.crs), grid.crs)[0]
    return shapes


def corrections_of(study: Study, area: Area, count: int) -> Overlay:
    corrections = study.zoning.corrections
    corrected_to = np.array([correction.to_class for correction in corrections])
    for own in corrections:
        if own.to_class > count or own.of_classes not in (None, count):
            raise InputError(
                _("The correction “{reason}” was made for another number of classes.").format(reason=own.reason[:60]),
                _("Choose its class again, or restore the number of classes."),
            )
    corrected = CellSpans.of_any(correction_shapes(corrections, area.grid), area.grid)
    if len(missed := np.setdiff1d(np.arange(len(corrections)), corrected.shape)):
        raise InputError(
            _("The correction “{reason}” lies outside the study area.").format(
                reason=corrections[missed[0]].reason[:60]
            ),
            _("Check its CRS, or remove it."),
        )

    def correct(codes: Array, tile: Window) -> Array:
        if not corrections:
            return codes
        own = corrected.paint(tile, corrected_to)
        return np.where(np.isnan(own), codes, own)

    return correct


def _overriding(study: Study, area: Area, inventory: Inventory | None, count: int) -> Overlay:
    """The mapped events, and then the corrections."""
    correct, events = (
        corrections_of(study, area, count),
        inventory and CellSpans.of_any(inventory.outlines.parts(), area.grid),
    )

    def override(codes: Array, tile: Window) -> Array:
        if events:
            codes[events.paint(tile)] = count
        return correct(codes, tile) * area.inside.read(tile)

    return override


def make_zoning(
    study: Study, area: Area, slope: Raster | None, inventory: Inventory | None, classes: Classes, zones: Raster,
    reach: Reach | None, progress: Progress,
) -> CodedMap:  # fmt: skip
    """Codes are those of `zoning_legend`. Each layer overrides the ones before it."""
    count = classes.count
    override = _overriding(study, area, inventory, count)

    def compute(tile: Window) -> Array:
        codes = zones.read(tile)
        rates_low = codes < lowest_source_class(study, count)
        if study.hazard == "avalanche" and slope:
            angle = slope.read(tile)
            codes[(codes > 0) & (codes <= count // 2) & (angle >= STEEP_DEG[0]) & (angle <= STEEP_DEG[1])] = count + 2
        if reach:
            codes[rates_low & (reach.map.raster.read(tile) == WITHIN_REACH)] = count + 1
        return override(codes, tile)

    return make_coded_map(area, count + 2, compute, progress)


def in_mapping_units(
    study: Study, area: Area, inventory: Inventory | None, classes: Classes, zoning: CodedMap, progress: Progress
) -> Raster:
    """For polygons: without the slivers that the reach leaves. Events and corrections stay, however small."""
    sieved = sieve(zoning.raster, study.zoning.min_area_ha, progress.part(0, 0.8))
    override = _overriding(study, area, inventory, classes.count)
    return make_raster(area.grid, lambda tile: override(sieved.read(tile), tile), progress.part(0.8, 1), "uint8")
