"""Finds the layers of a vector file, or of the vector files in a ZIP, and reads one of them raw."""

import codecs
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

import numpy as np
import pyogrio
from pyogrio.util import vsi_path

from engine.core.errors import InputError
from engine.core.files import companion_files
from engine.core.giving_way import give_way
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.inputs import ZIPPED_VECTOR_SUFFIXES, unreadable
from engine.sources.text import decoded
from engine.sources.zips import zip_address, zip_members
from engine.study.inputs import Source

MAX_SHAPES = 5_000_000
_BATCH_ROWS = 8_000  # pyogrio holds the GIL while it reads

_DRIVERS = ("ESRI Shapefile", "GPKG", "GeoJSON", "ESRIJSON", "KML", "LIBKML", "GPX", "OpenFileGDB", "FlatGeobuf")
_GPX_REPEATS = ("track_points", "route_points")  # GPX repeats its lines as these
_UNDECLARED_ENCODINGS = ["utf_8", "cp1254"]  # the second has every letter of the languages that Versant speaks


@dataclass(frozen=True)
class VectorLayer:
    """Says where a layer is."""

    name: str
    address: str  # what GDAL opens
    member: str  # its file within a ZIP, if it is in one
    index: int  # the folders of a KML may share a name

    @property
    def is_kml_folder(self) -> bool:
        return self.address.lower().endswith((".kml", ".kmz"))


@dataclass(frozen=True)
class RawLayer:
    """Holds a layer as GDAL gives it."""

    wkb: Array
    cells: dict[str, Array]
    crs: str | None


def vector_layers(path: Path) -> dict[str, VectorLayer]:
    """Return the layers that hold shapes, by the name under which the user can ask for each."""
    layers = []
    for member, address in _addresses(path).items():
        for index, (name, geometry_type) in enumerate(pyogrio.list_layers(address)):
            if geometry_type and name not in _GPX_REPEATS:
                layers.append(VectorLayer(name, address, member, index))
    if len(layers) > 1:
        layers = [layer for layer in layers if _shape_count(layer)]

    uses = Counter(layer.name for layer in layers)
    named: dict[str, VectorLayer] = {}
    for layer in layers:
        name = layer.name
        if uses[name] > 1:
            name = f"{layer.member or layer.index + 1}: {name}"
        named[name] = layer
    return named


def _shape_count(layer: VectorLayer) -> int:
    return int(pyogrio.read_info(layer.address, layer.index, force_feature_count=True)["features"])


def _addresses(path: Path) -> dict[str, str]:
    """Return what GDAL opens for each vector file in a ZIP, or under the empty name for the file itself."""
    if path.suffix.lower() == ".zip":
        members = zip_members(path, ZIPPED_VECTOR_SUFFIXES)
        return {member: zip_address(path, member) for member in members} or {"": zip_address(path)}
    if vsi_path(path) != str(path):  # pyogrio takes the path for a URI, and would cut it at a ! or a ;
        return {"": f"/vsicached?file={quote(str(path))}"}
    return {"": str(path)}


def read_layer(source: Source, layer: VectorLayer) -> RawLayer:
    """Read a layer's shapes and attributes."""
    _require_readable(source.path, layer)
    if source.encoding or not layer.address.lower().endswith((".shp", ".dbf")):
        return _read(layer, source.encoding)
    if _has_cpg(source.path, layer):
        return _read(layer, _declared_encoding(source.path))
    raw = _read(layer, None)
    encoding = _undeclared_encoding(raw.cells)
    return _read(layer, encoding) if encoding else raw


def read_dbf(source: Source) -> dict[str, Array]:
    """Read the columns of a .dbf that belongs to no shapes."""
    layer = VectorLayer(source.path.stem, _addresses(source.path)[""], member="", index=0)
    return read_layer(source, layer).cells


def _read(layer: VectorLayer, encoding: str | None) -> RawLayer:
    options: dict[str, Any] = {"force_2d": True, "datetime_as_string": True, "return_fids": True}
    batches = []
    for rows in _batches(layer):
        give_way()
        batches.append(pyogrio.raw.read(layer.address, layer.index, encoding, **options, **rows))
    meta, _ids, wkb, fields = batches[0]
    if len(batches) > 1:
        _metas, id_parts, wkb_parts, field_parts = zip(*batches, strict=True)
        ids = np.concatenate(id_parts)
        kept = np.arange(len(ids))
        if layer.address.lower().endswith(".shp"):  # a batch makes up for deleted rows with some of the next one's
            kept = np.unique(ids, return_index=True)[1]
        wkb = np.concatenate(wkb_parts)[kept]
        fields = [np.concatenate(parts)[kept] for parts in zip(*field_parts, strict=True)]
    cells = {name: _without_lists(values) for name, values in zip(meta["fields"], fields, strict=True)}
    return RawLayer(wkb, cells, meta["crs"])


def _batches(layer: VectorLayer) -> list[dict[str, int]]:
    """Return the options that pick each batch of rows. Zips and other formats would be parsed anew for each."""
    if layer.member or not layer.address.lower().endswith((".gpkg", ".shp")):
        return [{}]
    *starts, last_start = range(0, max(_shape_count(layer), 1), _BATCH_ROWS)
    return [*({"skip_features": start, "max_features": _BATCH_ROWS} for start in starts), {"skip_features": last_start}]


def _require_readable(path: Path, layer: VectorLayer) -> None:
    info = pyogrio.read_info(layer.address, layer.index)
    if info["driver"] not in _DRIVERS:
        raise unreadable(path, _("its content is of another kind than its name says"))
    if info["features"] > MAX_SHAPES:
        raise InputError(
            _("{file} has more than {limit} shapes.").format(file=path.name, limit=f"{MAX_SHAPES:,}"),
            _("Cut it to the study area first."),
        )


def _without_lists(values: Array) -> Array:
    """Turn each attribute that is a list into text, in place."""
    if values.dtype == object:
        for row, value in enumerate(values):
            if isinstance(value, list | np.ndarray):
                values[row] = ", ".join(map(str, value))
    return values


def _has_cpg(path: Path, layer: VectorLayer) -> bool:
    if layer.member:
        stems = [PurePosixPath(member).with_suffix("") for member in zip_members(path, (".cpg",))]
        return PurePosixPath(layer.member).with_suffix("") in stems
    return any(file.suffix.lower() == ".cpg" for file in companion_files(path))


def _declared_encoding(path: Path) -> str | None:
    """Read a .cpg whose name differs in case from the shapefile's. GDAL misses it, except on Windows."""
    if path.suffix.lower() != ".shp":
        return None
    for file in companion_files(path):
        if file.suffix.lower() == ".cpg" and file.stem != path.stem:
            name = file.read_text("ascii", "ignore").strip()
            return f"cp{name}" if name.isdigit() else name
    return None


def _undeclared_encoding(cells: dict[str, Array]) -> str | None:
    """Return the encoding of a shapefile that GDAL has read as Latin-1 for want of a .cpg, if it matters."""
    texts = set(cells)
    for values in cells.values():
        if values.dtype == object:
            texts.update(values)
    accented = " ".join(sorted(text for text in texts if isinstance(text, str) and not text.isascii()))
    if not accented or max(accented) > "\xff":  # past Latin-1, so the .dbf has named its own code page
        return None
    text = decoded(accented.encode("latin-1"), _UNDECLARED_ENCODINGS)
    return None if text is None else codecs.lookup(text.encoding).name
