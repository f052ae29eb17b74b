"""The zoning as a KMZ for a phone: image tiles in longitude and latitude, and a legend."""

import html
import io
import math
import zipfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from PIL import Image
from rasterio.windows import Window
from scipy.ndimage import zoom

from engine.core.files import replacing
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.maps.legend import LegendEntry, rgb
from engine.reports.word import xml_safe
from engine.sources.crs import LONLAT, move_points

_TILE_PIXELS = 1024
_MOST_PIXELS = 60_000_000  # phones give up beyond about this
_LATTICE = 33


def save_kmz(
    zones: Raster, entries: Sequence[LegendEntry], title: str, note: str, path: Path, progress: Progress
) -> None:
    grid = zones.grid
    edge = np.linspace(-0.5, np.array([grid.height, grid.width]) - 0.5, _LATTICE)
    lon, lat = move_points(*grid.centres(*np.meshgrid(edge[:, 0], edge[:, 1])), grid.crs, LONLAT)
    lon = (lon - lon[0, 0] + 180) % 360 - 180 + lon[0, 0]
    pixel_m = grid.cell_m * max(math.sqrt(grid.cells / _MOST_PIXELS), 0.5 if grid.cells < 4e6 else 1)
    tile_lat = _TILE_PIXELS * pixel_m / 111_200
    tile_lon = tile_lat / math.cos(math.radians(lat.mean()))
    corners = [
        (west, north)
        for north in np.arange(lat.max(), lat.min(), -tile_lat)
        for west in np.arange(lon.min(), lon.max(), tile_lon)
    ]
    colours = {entry.code: (*rgb(entry.colour), 170) for entry in entries}
    palette = bytes(level for code in range(16) for level in colours.get(code, (0,) * 4))

    def picture(corner: tuple[float, float]) -> bytes | None:
        steps = np.linspace(0.5, _TILE_PIXELS - 0.5, _LATTICE) / _TILE_PIXELS
        lattice = move_points(
            *np.meshgrid(corner[0] + steps * tile_lon, corner[1] - steps * tile_lat), LONLAT, grid.crs
        )
        rows, cols = grid.cells_at(*(zoom(axis, _TILE_PIXELS / _LATTICE, order=1, mode="nearest") for axis in lattice))
        on_grid, codes = rows >= 0, np.zeros(rows.shape, np.uint8)
        if on_grid.any():
            rows, cols = rows[on_grid], cols[on_grid]
            window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
            codes[on_grid] = zones.read(window)[rows - rows.min(), cols - cols.min()]
        if not codes.any():
            return None
        image, stream = Image.fromarray(codes), io.BytesIO()
        image.putpalette(palette, "RGBA")
        image.save(stream, "PNG", compress_level=3)
        return stream.getvalue()

    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = xml_safe(title).replace("<", "‹").replace(">", "›")  # some viewers render names
    lines = [
        f'<font color="{entry.colour}">■</font> {html.escape(": ".join(filter(None, (entry.name, entry.action))))}'
        for entry in entries[::-1]
    ]
    SubElement(document, "description").text = xml_safe("<br/>".join([*lines, html.escape(note)]))
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        pictures = {
            f"tiles/{number}.png": pair
            for number, pair in enumerate(zip(corners, in_parallel(picture, corners, progress), strict=True))
            if pair[1]
        }
        for name, ((west, north), _png) in pictures.items():
            overlay = SubElement(document, "GroundOverlay")
            SubElement(SubElement(overlay, "Icon"), "href").text = name
            box = SubElement(overlay, "LatLonBox")
            for side, degrees in {
                "north": north,
                "south": north - tile_lat,
                "east": west + tile_lon,
                "west": west,
            }.items():
                SubElement(box, side).text = f"{degrees:.8f}"
        archive.writestr("doc.kml", tostring(root, "utf-8", xml_declaration=True))  # viewers open the first file
        for name, (_corner, png) in pictures.items():
            archive.writestr(name, png or b"")
