"""Shapes with their attributes, from vector files and from tables with coordinates."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.crs import CRS

from engine.core.errors import InputError
from engine.core.files import companion_files
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.columns import Columns, listed
from engine.sources.crs import LONLAT, checked_crs, reproject_shapes
from engine.sources.inputs import choose_layer, file_kind, unreadable
from engine.sources.tables import read_table
from engine.study.inputs import Source

MAX_SHAPES = 5_000_000

_DRIVERS = ("ESRI Shapefile", "GPKG", "GeoJSON", "ESRIJSON", "KML", "LIBKML", "GPX", "OpenFileGDB", "FlatGeobuf")
_LONGITUDE_NAMES = ("longitude", "lon", "long", "lng", "longitud", "boylam")
_LATITUDE_NAMES = ("latitude", "lat", "latitud", "enlem")
_EASTING_NAMES = ("x", "easting", "east", "este", "pointx", "xcoord", "coordx", "utmx")
_NORTHING_NAMES = ("y", "northing", "north", "norte", "pointy", "ycoord", "coordy", "utmy")


@dataclass(frozen=True)
class Shapes:
    """Holds one geometry for each row of a file, with the rows' attributes."""

    geometry: Array  # flat and valid; None where a row has none
    columns: Columns
    crs: CRS

    def to_crs(self, crs: str) -> "Shapes":
        """Return the shapes reprojected to another CRS."""
        return replace(self, geometry=reproject_shapes(self.geometry, self.crs, crs), crs=CRS.from_user_input(crs))

    @property
    def bounds(self) -> Array:
        """Return the west, south, east and north limits of all shapes."""
        return np.asarray(shapely.total_bounds(self.geometry))

    @property
    def dimension(self) -> int:
        """Return 2 if there are polygons, else 1 if there are lines, else 0."""
        return int(shapely.get_dimensions(self.geometry).max(initial=0))


def mask_geometry(kept: Array, geometry: Array) -> Array:
    """Replace the shapes that are not kept by None, so that each shape keeps its index."""
    return np.where(kept, geometry, np.array(None))


def read_shapes(source: Source, crs: str | None = None) -> Shapes:
    """Read a vector file, or a table with coordinates, in `crs` or else in the file's own CRS."""
    kind = file_kind(source.path)
    if kind == "raster":
        raise InputError(
            _("{file} is a raster, but points, lines or polygons are needed here.").format(file=source.path.name),
            _("Choose another file."),
        )
    shapes = _read_vector(source) if kind == "vector" else _read_points(source)
    return shapes.to_crs(crs) if crs else shapes


def read_polygons(source: Source, crs: str | None = None) -> Shapes:
    """Read shapes as `read_shapes` does, and refuse a file that has no polygons."""
    shapes = read_shapes(source, crs)
    if shapes.dimension < 2:
        raise InputError(
            _("{file} has no polygons.").format(file=source.path.name), _("Choose a file of polygons for this layer.")
        )
    return shapes


def layer_names(path: Path) -> list[str]:
    """Return the names of the layers that hold shapes."""
    names = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
    if len(names) > 1:
        names = [name for name in names if pyogrio.read_info(path, name, force_feature_count=True)["features"]]
    return [name for name in names if name not in ("track_points", "route_points")]  # GPX repeats its lines as these


def _read_vector(source: Source) -> Shapes:
    path = source.path
    try:
        with warnings.catch_warnings(action="ignore"):
            layer = choose_layer(path, layer_names(path), source.layer)
            _require_readable_layer(path, layer)
            encoding = source.encoding or _declared_encoding(path)
            meta, _ids, wkb, fields = pyogrio.raw.read(path, layer, encoding, force_2d=True, datetime_as_string=True)
    except (DataSourceError, DataLayerError, UnicodeError, LookupError, OSError) as error:
        raise unreadable(path, error) from error
    geometry = _valid_geometry(wkb)
    if shapely.is_missing(geometry).all():
        raise InputError(_("{file} holds no data.").format(file=path.name), _("Choose another file."))
    west, south = shapely.bounds(geometry).T[:2]
    cells = {name: _without_lists(values) for name, values in zip(meta["fields"], fields, strict=True)}
    columns = Columns(path.name, cells, np.arange(len(geometry)) + 1, source.decimal)
    return Shapes(geometry, columns, checked_crs(path.name, meta["crs"], source.crs, west, south))


def _require_readable_layer(path: Path, layer: str) -> None:
    info = pyogrio.read_info(path, layer)
    if info["driver"] not in _DRIVERS:
        raise unreadable(path, _("its content is of another kind than its name says"))
    if info["features"] > MAX_SHAPES:
        raise InputError(
            _("{file} has more than {limit} shapes.").format(file=path.name, limit=f"{MAX_SHAPES:,}"),
            _("Cut it to the study area first."),
        )


def _valid_geometry(wkb: Array) -> Array:
    """Decode shapes, repairing the invalid ones. Empty ones become None."""
    geometry = shapely.from_wkb(wkb, on_invalid="fix")
    broken = ~shapely.is_valid(geometry)
    geometry[broken] = shapely.make_valid(geometry[broken], method="structure", keep_collapsed=True)
    geometry[shapely.is_empty(geometry)] = None
    return geometry


def _without_lists(values: Array) -> Array:
    """Turn each attribute that is a list into text, in place."""
    if values.dtype == object:
        for row, value in enumerate(values):
            if isinstance(value, list | np.ndarray):
                values[row] = ", ".join(map(str, value))
    return values


def _declared_encoding(path: Path) -> str | None:
    """Read a .cpg whose name differs in case from the shapefile's. GDAL misses it, except on Windows."""
    if path.suffix.lower() != ".shp":
        return None
    for file in companion_files(path):
        if file.suffix.lower() == ".cpg" and file.stem != path.stem:
            name = file.read_text("ascii", "ignore").strip()
            return f"cp{name}" if name.isdigit() else name
    return None


def coordinate_columns(table: Columns, source: Source) -> tuple[str, str] | None:
    """Return the x and y columns that the user named, or else the ones with the usual names."""
    usual_names = [(_LONGITUDE_NAMES, _LATITUDE_NAMES), (_EASTING_NAMES, _NORTHING_NAMES)]
    in_degrees = source.crs is None or "4326" in source.crs
    if not in_degrees:
        usual_names.reverse()
    for x_names, y_names in usual_names:
        x_column = table.name_of(source.x) if source.x else table.find(*x_names)
        y_column = table.name_of(source.y) if source.y else table.find(*y_names)
        if x_column and y_column:
            return x_column, y_column
    return None


def _read_points(source: Source) -> Shapes:
    table = read_table(source)
    names = coordinate_columns(table, source)
    if names is None:
        raise InputError(
            _("{file} has no columns that are named like coordinates.").format(file=table.file),
            _("Set x and y to two of: {names}.").format(names=listed(table.cells)),
        )
    x_column, y_column = names
    x = table.coordinates(x_column)
    y = table.coordinates(y_column)
    has_coordinates = np.isfinite(x) & np.isfinite(y)
    if not has_coordinates.any():
        raise InputError(
            _("In {file}, no row has coordinates in {x} and {y}.").format(file=table.file, x=x_column, y=y_column),
            _("Set x and y to two of: {names}.").format(names=listed(table.cells)),
        )
    implied_crs = LONLAT if table.find(*_LONGITUDE_NAMES) == x_column else None
    geometry = mask_geometry(has_coordinates, shapely.points(np.nan_to_num(x), np.nan_to_num(y)))
    return Shapes(geometry, table, checked_crs(table.file, implied_crs, source.crs, x, y))
