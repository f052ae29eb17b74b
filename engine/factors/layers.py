"""The user's own layers as factors: rasters, polygons with a field, and distances to shapes."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.cache import cached
from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Notice, notice
from engine.factors.align import Content, align
from engine.factors.area import open_layer, raster_facts
from engine.factors.distances import distance_to_shapes
from engine.factors.gaps import without_gap_marks
from engine.factors.rasterize import CellSpans
from engine.factors.records import Column, Factor, LayerFacts
from engine.sources.columns import listed
from engine.sources.crs import crs_name
from engine.sources.inputs import file_kind
from engine.sources.values import class_codes, is_aspect
from engine.sources.vectors import Shapes, read_polygons, read_shapes
from engine.study.inputs import FactorSettings, LayerSource, Source

MAX_CLASSES = 250
UNKNOWN_CLASS = "unknown"
_FARTHEST_SHAPE_M = 200_000


@dataclass(frozen=True)
class Layer:
    """One of the user's files on the grid. If it holds classes, `classes` names each code."""

    raster: Raster
    facts: LayerFacts
    classes: dict[int, str] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()


def load_layer(source: LayerSource, grid: Grid, as_classes: bool, progress: Progress) -> Layer:
    """Put a raster, or a field of polygons, on the grid."""
    if file_kind(source.path) == "raster":
        return _raster_layer(source, grid, "classes" if as_classes else "numbers", progress)
    return _polygon_layer(source, grid, as_classes, progress)


@cached
def layer_factor(settings: FactorSettings, grid: Grid, progress: Progress) -> Factor:
    """Put one of the user's layers on the grid as a factor."""
    kind = _column_kind(settings)
    if settings.kind == "distance":
        layer = _distance_layer(settings, grid, progress)
    elif kind == "aspect" and file_kind(settings.path) == "raster":
        layer = _raster_layer(settings, grid, "angles", progress)
    else:
        layer = load_layer(settings, grid, kind == "categorical", progress)
    if kind == "categorical" and settings.gaps == "unknown":
        layer = _with_gaps_as_a_class(layer)
    unit = "m" if settings.kind == "distance" else settings.unit
    return Factor(
        column=Column(name=settings.name, kind=kind, unit=unit, classes=layer.classes),
        raster=layer.raster,
        facts=layer.facts.but(name=settings.name),
        notices=layer.notices,
    )


def _column_kind(settings: FactorSettings) -> Literal["continuous", "categorical", "aspect"]:
    if settings.kind == "categorical":
        return "categorical"
    if settings.kind == "aspect" or (settings.kind == "continuous" and is_aspect(settings.name)):
        return "aspect"
    return "continuous"


def _with_gaps_as_a_class(layer: Layer) -> Layer:
    code = max(layer.classes, default=0) + 1
    raster = make_raster(layer.raster.grid, lambda tile: np.nan_to_num(layer.raster.read(tile), nan=code))
    return replace(layer, raster=raster, classes=layer.classes | {code: UNKNOWN_CLASS})


def _raster_layer(source: LayerSource, grid: Grid, content: Content, progress: Progress) -> Layer:
    files = open_layer(source)
    name = source.path.name
    aligned = align(files, grid, content, progress)
    notices = aligned.notices
    if files[0].band_count > 1 and not source.band and not source.months:
        notices += (notice("{file} has {count} bands, and the first is used.", file=name, count=files[0].band_count),)
    if content == "angles" and not 2 * np.pi < aligned.high <= 360:
        raise InputError(
            _("{file} is taken for an aspect, but is not in degrees.").format(file=name),
            _("Convert it, or give the factor another name and kind."),
        )
    classes = _raster_classes(aligned.raster, name) if content == "classes" else {}
    return Layer(aligned.raster, raster_facts(name, files, 0), classes, notices)


def _raster_classes(raster: Raster, name: str) -> dict[int, str]:
    def codes_in(tile: Window) -> Array:
        values = raster.read(tile).ravel()
        changes = values[np.append(True, values[1:] != values[:-1])]  # far fewer to sort
        return np.unique(changes[~np.isnan(changes)])[: MAX_CLASSES + 1]

    codes = np.unique(np.concatenate(list(in_parallel(codes_in, raster.grid.tiles()))))
    if (codes != np.round(codes)).any() or (abs(codes) >= 2**24).any():
        raise InputError(
            _("{file} is set to hold classes, but its values are not whole numbers below 16 million.").format(
                file=name
            ),
            _("Use it as numbers (kind continuous), or choose the original raster of classes."),
        )
    return few_enough({int(code): str(int(code)) for code in codes}, name)


def few_enough(classes: dict[int, str], name: str) -> dict[int, str]:
    """Return the classes of the file or column `name`, or refuse them if they are too many."""
    if len(classes) > MAX_CLASSES:
        raise InputError(
            _("{file} has more than {limit} classes.").format(file=name, limit=MAX_CLASSES),
            _("Choose a field with broader classes, or use it as numbers (kind continuous)."),
        )
    return classes


def chosen_field(shapes: Shapes, wanted: str | None) -> str:
    """Return the field to use, which goes without saying only where there is just one."""
    names = list(shapes.columns.cells)
    if wanted is None and len(names) != 1:
        raise InputError(
            _("Which field of {file} is to be used?").format(file=shapes.columns.file),
            _("Set the field to one of: {names}.").format(names=listed(names)),
        )
    return wanted or names[0]


def _shape_facts(shapes: Shapes) -> LayerFacts:
    name = shapes.columns.file
    return LayerFacts(name=name, file=name, crs=crs_name(shapes.crs), cell_size="", coverage=0)


def _polygon_layer(source: LayerSource, grid: Grid, as_classes: bool, progress: Progress) -> Layer:
    shapes = read_polygons(source)
    field_name = chosen_field(shapes, source.field)
    polygons = shapes.to_crs(grid.crs).geometry
    classes: dict[int, str] = {}
    if as_classes:
        values, classes = class_codes(shapes.columns.raw(field_name))
    else:
        values = shapes.columns.numbers(field_name)
    if source.nodata is not None:
        values[shapes.columns.numbers_or_nan(field_name) == source.nodata] = np.nan
    values, notices = without_gap_marks(values, source.path.name)

    order = np.argsort(-np.nan_to_num(shapely.area(polygons)), kind="stable")  # a small patch shows on a large unit
    order = order[~np.isnan(values[order])]
    values = values[order]
    spans = CellSpans.of_polygons(polygons[order], grid)
    codes_on_grid = set(values[np.unique(spans.shape)].tolist())
    classes = few_enough({code: text for code, text in classes.items() if code in codes_on_grid}, source.path.name)
    raster = make_raster(grid, lambda tile: spans.paint(tile, values), progress)
    return Layer(raster, _shape_facts(shapes), classes, notices)


def _distance_layer(source: Source, grid: Grid, progress: Progress) -> Layer:
    if file_kind(source.path) == "raster":
        raise InputError(
            _("{file} is a raster, but distances are measured to points, lines or polygons.").format(
                file=source.path.name
            ),
            _("If it already holds distances, use it as numbers (kind continuous)."),
        )
    shapes = read_shapes(source)
    geometry = shapes.to_crs(grid.crs).geometry
    if not shapely.dwithin(shapely.envelope(geometry), shapely.box(*grid.bounds), _FARTHEST_SHAPE_M).any():
        raise outside_area_error(source.path.name)
    return Layer(distance_to_shapes(geometry, grid, progress), _shape_facts(shapes))


def outside_area_error(name: str) -> InputError:
    """Return the error for a file that has nothing in the study area."""
    return InputError(
        _("{file} has nothing in the study area.").format(file=name),
        _("Check that it belongs to this area, and that its CRS is right."),
    )
