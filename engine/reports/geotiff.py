"""Layers as cloud-optimised GeoTIFFs, each with a style that QGIS picks up."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import rasterio.shutil
from rasterio._err import CPLE_BaseError

from engine.core.files import replacing, require_disk_space
from engine.core.parallel import thread_count
from engine.core.raster import Raster
from engine.maps.legend import LegendEntry, rgb
from engine.reports.painting import Scale
from engine.reports.word import xml_safe

_NO_REACH_DATA = 255


def _described(raster: Raster, name: str, entries: Sequence[LegendEntry], from_zero: bool) -> str:
    """A virtual raster that adds the colours and names, so that the cached layer is copied only once."""
    grid = raster.grid
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    SubElement(root, "SRS").text = grid.crs
    SubElement(root, "GeoTransform").text = ",".join(map(repr, grid.transform.to_gdal()))
    band = SubElement(root, "VRTRasterBand", dataType="Byte" if raster.dtype == "uint8" else "Float32", band="1")
    SubElement(band, "Description").text = xml_safe(name)
    SubElement(band, "NoDataValue").text = str(_NO_REACH_DATA if from_zero else raster.missing)
    names = SubElement(band, "Metadata")
    for entry in entries:
        SubElement(names, "MDI", key=f"CLASS_{entry.code}").text = xml_safe(entry.name)
    if entries and raster.dtype == "uint8":
        table, colours = SubElement(band, "ColorTable"), {entry.code: (*rgb(entry.colour), 255) for entry in entries}
        for code in range(max(colours) + 1):
            SubElement(
                table, "Entry", {f"c{at}": str(level) for at, level in enumerate(colours.get(code, (0,) * 4), 1)}
            )
    source = SubElement(band, "ComplexSource" if from_zero else "SimpleSource")
    SubElement(source, "SourceFilename").text = str(raster.path.absolute())
    if from_zero:
        SubElement(source, "LUT").text = f"0:{_NO_REACH_DATA},1:0,2:1"
    return tostring(root, "unicode")


def save_geotiff(
    raster: Raster,
    path: Path,
    legend: Sequence[LegendEntry] | Scale = (),
    from_zero: bool = False,
    overviews: bool = True,
) -> None:
    """With `from_zero`, the codes 1 and 2 are written as 0 and 1."""
    entries = () if isinstance(legend, Scale) else legend
    # Any other resampling would invent classes in the overviews.
    layout = (
        {"driver": "COG", "overview_resampling": "nearest", "level": 1}
        if overviews
        else {"driver": "GTiff", "tiled": True, "zlevel": 1}
    )
    with replacing(path) as file:
        require_disk_space(path.parent, raster.path.stat().st_size)
        try:
            rasterio.shutil.copy(
                _described(raster, path.stem, entries, from_zero),
                file,
                compress="deflate",
                bigtiff="if_safer",
                num_threads=thread_count(),
                **layout,
            )
        except CPLE_BaseError as error:
            raise OSError(str(error)) from error
    path.with_name(path.name + ".aux.xml").unlink(missing_ok=True)  # a GIS's statistics of the file before
    if legend and overviews:
        with replacing(path.with_suffix(".qml")) as file:
            file.write_bytes(_qgis_style(legend))


def _qgis_style(legend: Sequence[LegendEntry] | Scale) -> bytes:
    root = Element("qgis", version="3.22", styleCategories="Symbology")
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", band="1", opacity="1", alphaBand="-1")
    if isinstance(legend, Scale):
        renderer.attrib |= {
            "type": "singlebandpseudocolor",
            "classificationMin": str(legend.low),
            "classificationMax": str(legend.high),
        }
        shader = SubElement(
            SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="INTERPOLATED", clip="0"
        )
        for place, colour in enumerate(legend.colours):
            value = f"{legend.low + (legend.high - legend.low) * place / (len(legend.colours) - 1):g}"
            SubElement(shader, "item", value=value, label=value, color=colour, alpha="255")
    else:
        renderer.set("type", "paletted")
        colours = SubElement(renderer, "colorPalette")
        for entry in legend:
            SubElement(
                colours,
                "paletteEntry",
                value=str(entry.code),
                label=xml_safe(entry.name),
                color=entry.colour,
                alpha="255",
            )
    return bytes(tostring(root, "utf-8"))
