"""The geologist's corrections, laid over the classes."""

from collections.abc import Callable

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.records import Array
from engine.factors.rasterize import CellSpans
from engine.sources.crs import move_shapes, parse_crs
from engine.study.products import Correction

Overlay = Callable[[Array, Window], Array]  # lays something over a tile's codes


def correction_shapes(corrections: tuple[Correction, ...], grid: Grid) -> Array:
    """Returns the polygon of each correction, in the grid's CRS."""
    shapes = np.full(len(corrections), None, object)
    for position, correction in enumerate(corrections):
        is_nested = correction.wkt.count("COLLECTION") > 1  # deep nesting would overflow the parser's stack
        shape = [None] if is_nested else shapely.from_wkt([correction.wkt], "ignore")
        if shapely.get_dimensions(shape)[0] < 2 or not np.isfinite(shapely.get_coordinates(shape)).all():
            raise InputError(
                _("Correction {number} is not a polygon.").format(number=position + 1),
                _("Remove it, and draw it again."),
            )
        shapes[position] = move_shapes(shapely.make_valid(shape), parse_crs(correction.crs), grid.crs)[0]
    return shapes


def corrections_overlay(corrections: tuple[Correction, ...], grid: Grid, class_count: int) -> Overlay:
    """Returns what gives corrected ground its class. A later correction overrides an earlier one."""
    for correction in corrections:
        if correction.to_class > class_count or correction.of_classes not in (None, class_count):
            problem = _("The correction “{reason}” was made for another number of classes.")
            raise InputError(
                problem.format(reason=correction.reason[:60]),
                _("Choose its class again, or restore the number of classes."),
            )
    spans = CellSpans.of_any(correction_shapes(corrections, grid), grid)
    off_grid = np.setdiff1d(np.arange(len(corrections)), spans.shape)
    if len(off_grid):
        problem = _("The correction “{reason}” lies outside the study area.")
        raise InputError(problem.format(reason=corrections[off_grid[0]].reason[:60]), _("Check its CRS, or remove it."))
    new_classes = np.array([correction.to_class for correction in corrections])

    def correct(codes: Array, tile: Window) -> Array:
        if not corrections:
            return codes
        corrected = spans.paint(tile, new_classes)
        return np.where(np.isnan(corrected), codes, corrected)

    return correct
