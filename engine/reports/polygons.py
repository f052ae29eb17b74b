"""The zoning as polygons."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from scipy import ndimage

from engine.core.files import atomic_write
from engine.core.giving_way import give_way
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.maps.coded import NOT_ASSESSED
from engine.maps.legend import LegendEntry, action_behind_defence
from engine.maps.rings import polygons_of_rings, trace_rings
from engine.maps.zoning import RELIES_ON_DEFENCE
from engine.reports.zone_edges import OFF_GRID, STEPS_PER_CELL, smooth_rings

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_FOR_OLDER_QGIS = {".gpkg": {"VERSION": "1.2"}}
_BATCH_POINTS = 50_000  # pyogrio holds the GIL while it writes
_BORDER_CELLS = 2
_RELIES_BIT = 64  # above every code of a zoning


@dataclass(frozen=True)
class ZonePolygons:
    """Smooth polygons that share their edges. Each holds the centres of exactly the cells of one patch."""

    shapes: Array
    codes: Array
    areas_ha: Array  # of the cells, so that the polygons add up to the tables
    relies_on_defence: Array | None  # None where there is no defence


def trace_zones(zones: Raster, progress: Progress, defended: Raster | None = None) -> ZonePolygons:
    """Returns a polygon for each patch, split where it starts to rely on a defence.

    GDAL's tracer would hold the GIL, and so the window, throughout.
    """
    grid = zones.grid
    kinds = np.full((grid.height + 2 * _BORDER_CELLS, grid.width + 2 * _BORDER_CELLS), OFF_GRID, np.uint8)
    on_grid = kinds[_BORDER_CELLS:-_BORDER_CELLS, _BORDER_CELLS:-_BORDER_CELLS]
    is_present = np.zeros(OFF_GRID, bool)
    for tile in grid.tiles():
        codes = zones.read(tile)
        if defended is not None:
            codes[(defended.read(tile) == RELIES_ON_DEFENCE) & (codes != NOT_ASSESSED)] |= _RELIES_BIT
        on_grid[tile.toslices()] = codes
        is_present[codes] = True
    is_present[NOT_ASSESSED] = False
    present = np.flatnonzero(is_present).tolist()

    patches = np.empty(kinds.shape, np.int32)
    shapes = [np.empty(0, object)]
    cell_counts = [np.empty(0, int)]
    kinds_of_shapes = [np.empty(0, int)]
    for position, kind in enumerate(present):
        progress(position / len(present))
        patch_count = ndimage.label(kinds == kind, output=patches)
        shapes.append(_polygons_of(kinds, patches, grid))
        cell_counts.append(_cell_counts(patches, patch_count))
        kinds_of_shapes.append(np.full(patch_count, kind))
    kind_of_shape = np.concatenate(kinds_of_shapes)
    return ZonePolygons(
        shapes=np.concatenate(shapes),
        codes=kind_of_shape % _RELIES_BIT,
        areas_ha=np.concatenate(cell_counts) * grid.cell_m**2 / 1e4,
        relies_on_defence=None if defended is None else kind_of_shape >= _RELIES_BIT,
    )


def _polygons_of(kinds: Array, patches: Array, grid: Grid) -> Array:
    """Returns a polygon for each numbered patch."""
    corners, patch_of_ring = trace_rings(patches)
    vertices, ring_of_vertex = smooth_rings(kinds, corners)
    coordinates = (vertices / STEPS_PER_CELL - _BORDER_CELLS) * (grid.cell_m, -grid.cell_m) + (grid.west, grid.north)
    return polygons_of_rings(coordinates, ring_of_vertex, patch_of_ring)


@kernel
def _cell_counts(patches: Array, patch_count: int) -> Array:
    """`np.bincount` would copy the whole grid at twice the size."""
    counts = np.zeros(patch_count + 1, np.int64)
    for patch in patches.ravel():
        if patch:
            counts[patch] += 1
    return counts[1:]


def save_zones(
    zones: ZonePolygons,
    entries: Sequence[LegendEntry],
    crs: str,
    path: Path,
    edition: str | None,
    defended_action: str = "",
) -> None:
    """Writes the zones as a GeoPackage or a shapefile, by the file's ending.

    Each carries the name of its `edition`, or else says that it is a draft, since a layer travels without its sheet.
    """
    polygons = zones.shapes
    fields = _attribute_table(zones, entries, defended_action)
    fields["edition"] = np.full(len(polygons), _("DRAFT") if edition is None else edition, object)
    batch_of_row = shapely.get_num_coordinates(polygons).cumsum() // _BATCH_POINTS
    batch_starts = np.flatnonzero(np.diff(batch_of_row)) + 1
    batches = np.split(np.arange(len(polygons)), batch_starts)
    suffixes = _SHAPEFILE_PARTS if path.suffix == ".shp" else (path.suffix,)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / f"zones{path.suffix}"
        for number, rows in enumerate(batches):
            give_way()
            pyogrio.raw.write(
                draft,
                shapely.to_wkb(polygons[rows]),
                [values[rows] for values in fields.values()],
                list(fields),
                layer="zones",
                crs=crs,
                geometry_type="Polygon",
                encoding="UTF-8",
                append=number > 0,
                dataset_options=_FOR_OLDER_QGIS.get(path.suffix),
            )
        for suffix in suffixes:
            with atomic_write(path.with_suffix(suffix)) as file:
                shutil.copyfile(draft.with_suffix(suffix), file)


def _attribute_table(zones: ZonePolygons, entries: Sequence[LegendEntry], defended_action: str) -> dict[str, Array]:
    entry_by_code = {entry.code: entry for entry in entries}
    row_entries = [entry_by_code[code] for code in zones.codes]
    fields = {
        "class": zones.codes.astype(np.int32),
        "name": np.array([entry.name for entry in row_entries], object),
        "colour": np.array([entry.colour for entry in row_entries], object),
        "action": np.array([entry.action for entry in row_entries], object),
        "area_ha": zones.areas_ha,
    }
    if zones.relies_on_defence is not None:
        fields["defended"] = zones.relies_on_defence
        class_count = sum(not entry.is_mark for entry in entries)
        for row in np.flatnonzero(zones.relies_on_defence):
            fields["action"][row] = action_behind_defence(row_entries[row], defended_action, class_count)
    return fields
