"""The zoning as polygons."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely
from scipy import ndimage

from engine.core.files import replacing
from engine.core.kernels import kernel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.maps.legend import LegendEntry

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_FOR_OLDER_QGIS = {".gpkg": {"VERSION": "1.2"}}
_BATCH_POINTS = 200_000  # pyogrio holds the GIL while it writes


def trace_zones(zones: Raster, progress: Progress) -> tuple[Array, Array]:
    """The polygon and the code of each patch. GDAL's tracer would hold the GIL, and so the window, throughout."""
    grid = zones.grid
    codes, polygons = np.zeros((grid.height + 2, grid.width + 2), np.uint8), {}
    for tile in grid.tiles():
        codes[1:-1, 1:-1][tile.toslices()] = zones.read(tile)
    patches, highest = np.empty(codes.shape, np.int32), int(codes.max())
    for code in range(1, highest + 1):
        progress((code - 1) / highest)
        if ndimage.label(codes == code, output=patches):
            corners, ring_of_corner, patch_of_ring = _trace_rings(patches)
            rings = shapely.linearrings(
                (corners - 1) * (grid.cell_m, -grid.cell_m) + (grid.west, grid.north), indices=ring_of_corner
            )
            order = np.argsort(patch_of_ring, kind="stable")  # each patch's shell was found before its holes
            polygons[code] = shapely.polygons(rings[order], indices=patch_of_ring[order] - 1)
    return np.concatenate(list(polygons.values())), np.repeat(list(polygons), [len(own) for own in polygons.values()])


@kernel
def _trace_rings(patches: Array) -> tuple[Array, Array, Array]:
    """Walks along cell edges with the patch on the right. Turning left where it can keeps each ring simple."""
    walked = np.zeros(patches.shape, np.bool_)  # the top edge of a cell
    corners, patch_of_ring = [(0, 0, 0) for _ in range(0)], [np.int64(0) for _ in range(0)]
    for top in range(1, len(patches)):
        for left in range(patches.shape[1]):
            patch = patches[top, left]
            if not patch or patches[top - 1, left] == patch or walked[top, left]:
                continue
            row, col, down, right = top, left, 0, 1
            while not (right == 1 and walked[row, col]):
                if right == 1:
                    walked[row, col] = True
                row, col = row + down, col + right
                if patches[row + (down - right - 1) // 2, col + (right + down - 1) // 2] == patch:
                    down, right = -right, down
                elif patches[row + (down + right - 1) // 2, col + (right - down - 1) // 2] != patch:
                    down, right = right, -down
                else:
                    continue
                corners.append((col, row, len(patch_of_ring)))
            patch_of_ring.append(np.int64(patch))
    found = np.array(corners)
    return found[:, :2], found[:, 2], np.array(patch_of_ring)


def save_zones(polygons: Array, codes: Array, entries: Sequence[LegendEntry], crs: str, path: Path) -> None:
    """As GeoPackage or shapefile, by the file's ending."""
    of_code = {entry.code: entry for entry in entries}
    texts = {
        name: np.array([getattr(of_code[code], name) for code in codes], object)
        for name in ("name", "colour", "action")
    }
    fields = {"class": codes.astype(np.int32), **texts, "area_ha": shapely.area(polygons) / 1e4}
    batch = shapely.get_num_coordinates(polygons).cumsum() // _BATCH_POINTS
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder) / f"zones{path.suffix}"
        for number, rows in enumerate(np.split(np.arange(len(codes)), np.flatnonzero(np.diff(batch)) + 1)):
            pyogrio.raw.write(
                whole, shapely.to_wkb(polygons[rows]), [values[rows] for values in fields.values()], list(fields),
                layer="zones", crs=crs, geometry_type="Polygon", encoding="UTF-8", append=number > 0,
                dataset_options=_FOR_OLDER_QGIS.get(path.suffix),
            )  # fmt: skip
        for suffix in _SHAPEFILE_PARTS if path.suffix == ".shp" else (path.suffix,):
            with replacing(path.with_suffix(suffix)) as file:
                shutil.copyfile(whole.with_suffix(suffix), file)
