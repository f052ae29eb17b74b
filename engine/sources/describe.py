"""A first look at a file: what it holds, and what it is probably for. The user confirms each guess."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
from rasterio.windows import Window

from engine.core.errors import InputError, MissingCrsError
from engine.sources.columns import Columns
from engine.sources.inputs import SeveralLayersError, file_kind
from engine.sources.rasters import open_raster, raster_paths
from engine.sources.tables import read_table
from engine.sources.values import class_codes, plain_name, to_label
from engine.sources.vectors import read_shapes
from engine.study.inputs import FactorSettings, InventorySettings, LayerSource, Source, TableSettings
from engine.study.settings import Study

Role = Literal["dem", "boundary", "inventory", "continuous", "categorical", "distance", "districts", "table"]

ROLES_OF_KIND: dict[str, tuple[Role, ...]] = {
    "raster": ("dem", "continuous", "categorical"),
    "vector": ("inventory", "boundary", "categorical", "continuous", "distance", "districts"),
    "table": ("inventory", "table", "distance"),
}
_NAME_HINTS: dict[Role, str] = {
    "dem": r"dem|dtm|dsm|mnt|mde|elev|srtm|aw3d|alos|(?<![rem])(?<!dis)aster|alti|height|yuksek",
    "inventory": r"slide|avalan|rockfall|invent|envanter|event|glissement|desliz|heyelan",
    "boundary": r"bound|mask|outline|limit|aoi|extent|sinir|departement",
    "districts": r"distri|commune|admin|municip|ilce",
}
NAME_FIELDS = ("name", "nom", "nombre", "ad", "district", "commune", "distrito", "ilce")
_CLASS_HINT = r"formation|litho|rock|class|cover"
_DATE_HINT = r"(?<!up)(?<!vali)date|year|annee|fecha|^ano$|tarih|^yil$"
_LABEL_HINT = rf"label|target|class$|presence|occurr|^lsl|^(is)?({_NAME_HINTS['inventory']}|landslide|avalanche)s?$"
_HAZARD_HINTS = {"avalanche": r"avalan|^cig", "rockfall": r"rockfall"}
_FEW_CLASSES = 40


@dataclass(frozen=True)
class Description:
    source: Source
    kind: str
    role: Role
    layers: tuple[str, ...] = ()  # where the file has several
    columns: tuple[str, ...] = ()
    field: str | None = None  # the likeliest column of classes
    label: str | None = None
    date: str | None = None

    @property
    def inventory_label(self) -> str | None:
        """Only if its name says so. Under another, such as "damage", a "no" is still an event."""
        return self.label if self.label and re.search(_LABEL_HINT, plain_name(self.label)) else None


def describe(source: Source) -> list[Description]:
    """One for each layer of the file, or for the chosen layer."""
    try:
        return [_describe_layer(source)]
    except SeveralLayersError as error:
        return [replace(_describe_layer(source.but(layer=name)), layers=error.names) for name in error.names[:50]]


def _describe_layer(source: Source) -> Description:
    kind, name = file_kind(source.path), plain_name(f"{source.path.stem} {source.layer or ''}")
    hinted = next(
        (role for role, hint in _NAME_HINTS.items() if re.search(hint, name) and role in ROLES_OF_KIND[kind]), None
    )
    if kind == "table":
        columns = read_table(source)
        found = _with_columns(Description(source, kind, "inventory"), columns)
        return replace(found, role="table") if found.label and not hinted else found
    try:
        if kind == "raster":
            return Description(source, kind, _raster_role(source, hinted))
        shapes = read_shapes(source)
    except MissingCrsError:  # it is asked for once the file has a role. Here any CRS that fits will do
        if source.crs:
            raise
        return replace(_describe_layer(source.but(crs="EPSG:3857")), source=source)
    present = shapes.geometry[~shapely.is_missing(shapes.geometry)]
    is_scattered = shapely.area(present).sum() < 0.2 * shapely.box(*shapes.bounds).area
    by_shape: Role = (
        "distance"
        if shapes.dimension == 1
        else "inventory"
        if is_scattered
        else "boundary"
        if len(present) == 1
        else "categorical"
    )
    return _with_columns(Description(source, kind, hinted or by_shape), shapes.columns)


def zone_names(source: LayerSource) -> list[str]:
    """Its distinct values, if they are few enough for a map of zones."""
    if file_kind(source.path) == "raster":
        file = open_raster(source.but(path=raster_paths([source.path])[0], band=source.band or 1))
        values = next(file.read(Window(0, 0, file.width, file.height), max(file.width, file.height) // 600 + 1))
        file.close()
        levels = np.unique(values[~np.isnan(values)])
        names = [str(int(level)) for level in levels[: _FEW_CLASSES + 1]] if (levels == levels.round()).all() else []
    else:
        names = list(class_codes(read_shapes(source).columns.raw(source.field))[1].values()) if source.field else []
    return names if len(names) <= _FEW_CLASSES else []


def _raster_role(source: Source, hinted: Role | None) -> Role:
    is_tiled = len(raster_paths([source.path])) > 1
    if not (hinted and is_tiled) and zone_names(LayerSource(**dict(source))):  # a DEM's first tile may be all sea
        return "categorical"
    return "dem" if hinted or is_tiled else "continuous"


def _with_columns(found: Description, columns: Columns) -> Description:
    levels = {name: set(columns.texts(name)) - {""} for name in columns.cells}
    classes = [name for name, texts in levels.items() if 1 < len(texts) <= _FEW_CLASSES]
    labels = [name for name in classes if sorted(map(to_label, levels[name])) == [0, 1]]
    worded = [name for name in classes if columns.raw(name).dtype == object]
    dates = [name for name in levels if re.search(_DATE_HINT, plain_name(name)) and _reads_as_dates(columns, name)]
    labels.sort(key=lambda name: not re.search(_LABEL_HINT, plain_name(name)))
    worded.sort(key=lambda name: not re.search(_CLASS_HINT, plain_name(name)))
    if found.role == "districts" and (named := columns.find(*NAME_FIELDS)):
        worded = [named]
    field, label, date = (names[0] if names else None for names in (worded or classes or list(levels), labels, dates))
    return replace(found, columns=tuple(levels), field=field, label=label, date=date)


def _reads_as_dates(columns: Columns, name: str) -> bool:
    try:
        return bool(np.isnat(columns.dates(name, None)).mean() < 0.5)
    except InputError:
        return False


def with_likely_dem(study: Study, found: list[Description]) -> list[Description]:
    """A study has one DEM. If no name suggests it, it is the first raster of numbers."""
    if study.area.dem:
        return [replace(own, role="continuous") if own.role == "dem" else own for own in found]
    numbers = [own for own in found if own.kind == "raster" and own.role == "continuous"]
    if not numbers or any(own.role == "dem" for own in found):
        return found
    return [replace(own, role="dem") if own is numbers[0] else own for own in found]


def add_to_study(study: Study, found: Description, role: Role, column: str | None) -> Study:
    """`column` is the field of a factor or of districts, or the label of an inventory or a table."""
    source = dict(found.source)
    if role == "dem":
        return study.set("area.dem", tuple(dict.fromkeys((*study.area.dem, found.source.path))))
    if role == "boundary":
        return study.set("area.boundary", found.source)
    if role == "inventory":
        named = (
            hazard for hazard, hint in _HAZARD_HINTS.items() if re.search(hint, plain_name(found.source.path.stem))
        )
        hazard = next(named, study.hazard) if study.hazard == Study().hazard else study.hazard
        return study.but(hazard=hazard, inventory=InventorySettings(**source, date=found.date, label=column))
    if role == "table":
        return study.but(table=TableSettings(**source, label=column))
    if role == "districts":
        return study.but(districts=source | {"field": column})
    taken = [factor.name for factor in study.factors]
    factor = FactorSettings(
        **source, name=free_name(found.source, taken), kind=role, field=None if role == "distance" else column
    )
    return study.but(factors=(*study.factors, factor))


def free_name(source: Source, taken: list[str]) -> str:
    stem = re.sub(r"[\W_]+", " ", source.layer or Path(source.path).stem).strip()[:60] or "layer"
    names = (stem if number == 1 else f"{stem} {number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name.casefold() not in map(str.casefold, taken))
