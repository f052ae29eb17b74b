"""The zoning as polygons."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from scipy import ndimage

from engine.core.files import atomic_write
from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.maps.legend import LegendEntry

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_FOR_OLDER_QGIS = {".gpkg": {"VERSION": "1.2"}}
_BATCH_POINTS = 200_000  # pyogrio holds the GIL while it writes


def trace_zones(zones: Raster, progress: Progress) -> tuple[Array, Array]:
    """Returns the polygon and the code of each patch.

    GDAL's tracer would hold the GIL, and so the window, throughout.
    """
    grid = zones.grid
    codes = np.zeros((grid.height + 2, grid.width + 2), np.uint8)  # with an empty border
    for tile in grid.tiles():
        codes[1:-1, 1:-1][tile.toslices()] = zones.read(tile)
    patches = np.empty(codes.shape, np.int32)
    highest_code = int(codes.max())
    polygons_by_code = {}
    for code in range(1, highest_code + 1):
        progress((code - 1) / highest_code)
        patch_count = ndimage.label(codes == code, output=patches)
        if patch_count:
            polygons_by_code[code] = _polygons_of(patches, grid)
    if not polygons_by_code:
        return np.empty(0, object), np.empty(0, int)
    counts = [len(polygons) for polygons in polygons_by_code.values()]
    return np.concatenate(list(polygons_by_code.values())), np.repeat(list(polygons_by_code), counts)


def _polygons_of(patches: Array, grid: Grid) -> Array:
    """Returns a polygon for each numbered patch. `patches` has a border of one cell around the grid."""
    corners, ring_of_corner, patch_of_ring = _trace_rings(patches)
    coordinates = (corners - 1) * (grid.cell_m, -grid.cell_m) + (grid.west, grid.north)
    rings = shapely.linearrings(coordinates, indices=ring_of_corner)
    order = np.argsort(patch_of_ring, kind="stable")  # each patch's shell was traced before its holes
    return shapely.polygons(rings[order], indices=patch_of_ring[order] - 1)


@kernel
def _trace_rings(patches: Array) -> tuple[Array, Array, Array]:
    """Walks along cell edges with the patch on the right. Turning left where it can keeps each ring simple."""
    walked = np.zeros(patches.shape, np.bool_)  # the top edge of a cell
    # Empty lists, written so that numba can tell their types.
    corners = [(0, 0, 0) for _ in range(0)]
    patch_of_ring = [np.int64(0) for _ in range(0)]
    for top in range(1, len(patches)):
        for left in range(patches.shape[1]):
            patch = patches[top, left]
            if not patch or patches[top - 1, left] == patch or walked[top, left]:
                continue
            row = top
            col = left
            down = 0
            right = 1
            while not (right == 1 and walked[row, col]):
                if right == 1:
                    walked[row, col] = True
                row += down
                col += right
                if patches[row + (down - right - 1) // 2, col + (right + down - 1) // 2] == patch:
                    down, right = -right, down  # turn left
                elif patches[row + (down + right - 1) // 2, col + (right - down - 1) // 2] != patch:
                    down, right = right, -down  # turn right
                else:
                    continue
                corners.append((col, row, len(patch_of_ring)))
            patch_of_ring.append(np.int64(patch))
    corner_table = np.array(corners)
    return corner_table[:, :2], corner_table[:, 2], np.array(patch_of_ring)


def save_zones(
    polygons: Array, codes: Array, entries: Sequence[LegendEntry], crs: str, path: Path, edition: str | None
) -> None:
    """Writes the zones as a GeoPackage or a shapefile, by the file's ending.

    Each carries the name of its `edition`, or else says that it is a draft, since a layer travels without its sheet.
    """
    fields = _attribute_table(polygons, codes, entries)
    fields["edition"] = np.full(len(codes), _("DRAFT") if edition is None else edition, object)
    batch_of_row = shapely.get_num_coordinates(polygons).cumsum() // _BATCH_POINTS
    batch_starts = np.flatnonzero(np.diff(batch_of_row)) + 1
    batches = np.split(np.arange(len(codes)), batch_starts)
    suffixes = _SHAPEFILE_PARTS if path.suffix == ".shp" else (path.suffix,)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder) / f"zones{path.suffix}"
        for number, rows in enumerate(batches):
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


def _attribute_table(polygons: Array, codes: Array, entries: Sequence[LegendEntry]) -> dict[str, Array]:
    entry_by_code = {entry.code: entry for entry in entries}
    row_entries = [entry_by_code[code] for code in codes]
    return {
        "class": codes.astype(np.int32),
        "name": np.array([entry.name for entry in row_entries], object),
        "colour": np.array([entry.colour for entry in row_entries], object),
        "action": np.array([entry.action for entry in row_entries], object),
        "area_ha": shapely.area(polygons) / 1e4,
    }
