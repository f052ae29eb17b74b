"""The zoning as polygons."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyogrio.raw
import rasterio.features
import shapely
from rasterio.transform import Affine
from rasterio.windows import Window

from engine.core.files import replacing
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.maps.legend import Entry

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_BATCH_POINTS = 200_000  # pyogrio holds the GIL while it writes


def trace_zones(zones: Raster, progress: Progress) -> tuple[Array, Array]:
    """The polygon and the code of each patch. Tiles are traced in whole cells, so that their pieces join exactly."""

    def trace(tile: Window) -> tuple[Array, Array, Array]:
        codes = zones.read(tile)
        patches = list(
            rasterio.features.shapes(codes, codes > 0, transform=Affine.translation(tile.col_off, tile.row_off))
        )
        rings = [ring for patch, _code in patches for ring in patch["coordinates"]]
        offsets = [
            np.cumsum([0, *sizes])
            for sizes in (map(len, rings), (len(patch["coordinates"]) for patch, _code in patches))
        ]
        points = np.array([point for ring in rings for point in ring]).reshape(-1, 2)
        polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, tuple(offsets))
        frame = tile.col_off, tile.row_off, tile.col_off + tile.width, tile.row_off + tile.height
        return (
            polygons,
            np.array([code for _patch, code in patches], int),
            (shapely.bounds(polygons) == frame).any(axis=1),
        )

    polygons, codes, is_cut = map(
        np.concatenate, zip(*in_parallel(trace, zones.grid.tiles(), progress.part(0, 0.5)), strict=True)
    )
    present = np.unique(codes)
    joined = list(
        in_parallel(
            lambda code: shapely.get_parts(shapely.disjoint_subset_union_all(polygons[is_cut & (codes == code)])),
            present,
            progress.part(0.5, 1),
        )
    )
    grid = zones.grid
    whole = np.concatenate([polygons[~is_cut], *joined])
    placed = shapely.transform(whole, lambda cells: cells * (grid.cell_m, -grid.cell_m) + (grid.west, grid.north))
    return placed, np.append(codes[~is_cut], np.repeat(present, [len(parts) for parts in joined]))


def save_zones(polygons: Array, codes: Array, entries: Sequence[Entry], crs: str, path: Path) -> None:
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
            )  # fmt: skip
        for suffix in _SHAPEFILE_PARTS if path.suffix == ".shp" else (path.suffix,):
            with replacing(path.with_suffix(suffix)) as file:
                shutil.copyfile(whole.with_suffix(suffix), file)
