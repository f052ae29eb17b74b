import json
import shutil
import socket
import zipfile

import numpy as np
import pytest
import rasterio.shutil
import shapely
from rasterio.transform import from_origin
from scipy.io import netcdf_file

from engine.core.errors import InputError, MissingCrsError
from engine.results import Results
from engine.sources.crs import LONLAT, parse_crs, reproject_shapes
from engine.sources.describe import describe
from engine.sources.vectors import read_shapes
from engine.study.inputs import Source
from tests.makers import HILLS, POINTS, UTM, run_steps, small_study, write_raster, write_shapes


def dem_of(tmp_path, path, **area):
    return run_steps(small_study(tmp_path, area={"dem": path, **area}), Results.area).area.dem.read()


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("a.asc", "AAIGrid"),
        ("a.img", "HFA"),
        ("a.sdat", "SAGA"),
        ("a.vrt", "VRT"),
        ("a.nc", "netCDF"),
        ("A.TIFF", "GTiff"),
    ],
)
def test_raster_formats(tmp_path, name, driver):
    rasterio.shutil.copy(write_raster(tmp_path / "source.tif", HILLS), tmp_path / name, driver=driver)
    np.testing.assert_allclose(dem_of(tmp_path, tmp_path / name), HILLS, atol=1e-3)


def test_an_srtm_tile(tmp_path):
    np.repeat(np.arange(1201, dtype=">i2")[::-1], 1201).tofile(tmp_path / "N46E015.hgt")
    heights = dem_of(tmp_path, tmp_path / "N46E015.hgt", cell_size_m=500)
    assert np.nanmedian(-np.diff(heights, axis=0)) == pytest.approx(500 / 92.6, rel=0.01)


def test_an_esri_grid_folder(tmp_path):
    """Written by hand, as GDAL only reads them: one uncompressed float tile."""
    folder = tmp_path / "heights"
    folder.mkdir()
    header = bytearray(308)
    header[:8] = b"GRID1.2\0"
    header[16:24] = np.array([2, 1], ">i4").tobytes()  # floats, uncompressed
    header[256:272] = np.array([30, 30], ">f8").tobytes()  # the cell size
    header[288:308] = np.array([1, 1, 80, 1, 80], ">i4").tobytes()  # one tile of 80 by 80 cells
    start = b"\x00\x00\x27\x0a\xff\xff".ljust(24, b"\0")
    words = HILLS.size * 2  # of 16 bits
    files = {
        "hdr.adf": header,
        "dblbnd.adf": np.array([498_810, 5_097_600, 501_210, 5_100_000], ">f8").tobytes(),
        "sta.adf": np.array([HILLS.min(), HILLS.max(), 0, 0], ">f8").tobytes(),
        "w001001x.adf": (start + np.array(54, ">i4").tobytes()).ljust(100, b"\0")
        + np.array([50, words], ">i4").tobytes(),
        "w001001.adf": start.ljust(100, b"\0") + np.array(words, ">u2").tobytes() + HILLS.astype(">f4").tobytes(),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    np.testing.assert_array_equal(dem_of(tmp_path, folder, dem_crs=UTM), HILLS)


def test_the_winter_mean_of_a_netcdf_file(tmp_path):
    with netcdf_file(tmp_path / "climate.nc", "w") as file:
        axes = {
            "time": (np.arange(24) * 30.4 + 15, "days since 2001-07-01"),
            "lat": (np.linspace(45, 47, 9), "degrees_north"),
            "lon": (np.linspace(14, 16, 9), "degrees_east"),
        }
        for name, (values, units) in axes.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "d", [name])[:] = values
            file.variables[name].units = units
        for name in ("snow", "wind"):
            file.createVariable(name, "h", list(axes))[:] = np.arange(24)[:, None, None]
            file.variables[name].scale_factor = 0.5
    factor = {"name": "snow", "path": tmp_path / "climate.nc"}
    for keys, words in (({}, "snow, wind"), ({"layer": "snow"}, "24 time steps")):
        with pytest.raises(InputError, match=words):
            run_steps(small_study(tmp_path, factors=[factor | keys]), Results.factors)
    stack = run_steps(
        small_study(tmp_path, factors=[factor | {"layer": "snow", "months": [12, 1, 2]}]), Results.factors
    ).factors
    np.testing.assert_allclose(stack.factors[-1].raster.read(), 0.5 * np.mean([5, 6, 7, 17, 18, 19]))


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.kml", "a.gpx", "a.gdb", "a.zip", "a.kmz"])
def test_vector_formats(tmp_path, name):
    path = tmp_path / name
    in_degrees = reproject_shapes(POINTS, UTM, LONLAT)
    inner = {".zip": "in.shp", ".kmz": "doc.kml"}.get(path.suffix)
    if inner:
        (tmp_path / "parts").mkdir()
        write_shapes(tmp_path / "parts" / inner, in_degrees, LONLAT, driver="KML" if "kml" in inner else None)
        shutil.move(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "parts"), path)
        assert zipfile.is_zipfile(path)
    else:
        write_shapes(
            path,
            in_degrees,
            LONLAT,
            driver={".gdb": "OpenFileGDB", ".kml": "KML"}.get(path.suffix),
            name=["x"] * len(POINTS),
        )
    assert shapely.distance(read_shapes(Source(path=path), UTM).geometry, POINTS).max() < 0.05


def test_several_layers_are_named(tmp_path):
    for layer in ("scars", "roads"):
        path = write_shapes(tmp_path / "all.gpkg", POINTS, layer=layer)
    with pytest.raises(InputError, match="scars, roads"):
        read_shapes(Source(path=path))
    assert [description.source.layer for description in describe(Source(path=path))] == ["scars", "roads"]


def test_a_code_page_file_in_another_letter_case(tmp_path):
    path = write_shapes(tmp_path / "slides.shp", POINTS[:1], kind=["Çığ"])
    path.with_suffix(".cpg").rename(tmp_path / "Slides.cpg")
    assert read_shapes(Source(path=path)).columns.texts("kind")[0] == "Çığ"


def test_a_crs_that_is_missing_or_cannot_be_right(tmp_path):
    mislabelled = write_shapes(tmp_path / "a.gpkg", reproject_shapes(POINTS, UTM, LONLAT))
    with pytest.raises(MissingCrsError, match="look like degrees"):
        read_shapes(Source(path=mislabelled))
    assert shapely.distance(read_shapes(Source(path=mislabelled, crs="4326"), UTM).geometry, POINTS).max() < 0.01
    with pytest.raises(MissingCrsError, match="too large"):
        read_shapes(Source(path=write_shapes(tmp_path / "b.gpkg", POINTS, LONLAT)))
    with pytest.raises(MissingCrsError, match=r"bare\.tif"):
        dem_of(tmp_path, write_raster(tmp_path / "bare.tif", HILLS, crs=None))


def test_unreadable_and_oversized_rasters_are_refused_by_name(tmp_path):
    cut = write_raster(tmp_path / "cut.tif", HILLS)
    cut.write_bytes(cut.read_bytes()[:9000])
    layout = {"tiled": True, "blockxsize": 4096, "blockysize": 4096, "sparse_ok": True}
    rasterio.open(
        tmp_path / "vast.tif", "w", "GTiff", 10**5, 10**5, 1, UTM, from_origin(5e5, 5e6, 0.1, 0.1), "int16", **layout
    ).close()
    for name, words in (("cut.tif", "cannot be read"), ("vast.tif", "the limit is"), ("gone.tif", "not found")):
        with pytest.raises(InputError, match=f"{name}.*{words}"):
            dem_of(tmp_path, tmp_path / name)


def test_nothing_that_a_file_says_opens_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/x"
        rasterio.shutil.copy(write_raster(tmp_path / "source.tif", HILLS), tmp_path / "a.vrt", driver="VRT")
        local = (tmp_path / "a.vrt").read_text().replace('relativeToVRT="1"', "")
        (tmp_path / "inner.tif").write_text(local.replace("source.tif", url))
        for source in (url, f"/vsicurl/{url}", f'NETCDF:"{url}":z', tmp_path / "inner.tif"):
            for name in ("b.vrt", "b.tif"):
                (tmp_path / name).write_text(local.replace("source.tif", str(source)))
                with pytest.raises(InputError):
                    dem_of(tmp_path, tmp_path / name)
        link = {"type": "link", "properties": {"href": url}}
        linked = json.dumps({"type": "Point", "coordinates": [15, 46], "crs": link})
        (tmp_path / "linked.geojson").write_text(linked)
        assert read_shapes(Source(path=tmp_path / "linked.geojson")).geometry[0] == shapely.Point(15, 46)
        (tmp_path / "layer.geojson").write_text(
            f"<OGRVRTDataSource><OGRVRTLayer name='x'><SrcDataSource>{url}</SrcDataSource>"
            "</OGRVRTLayer></OGRVRTDataSource>"
        )
        with pytest.raises(InputError):
            read_shapes(Source(path=tmp_path / "layer.geojson"))
        with pytest.raises(InputError):
            parse_crs(url)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("name", "is_heights", "role"),
    [
        ("geology_raster", False, "categorical"),
        ("academy_soils", False, "categorical"),
        ("rain_raster", True, "continuous"),
        ("eastern_rain", True, "continuous"),
        ("ASTER_N46", True, "dem"),
    ],
)
def test_a_hint_within_another_word_makes_no_elevation_model(tmp_path, name, is_heights, role):
    path = write_raster(tmp_path / f"{name}.tif", HILLS if is_heights else (HILLS // 200).astype("uint8"))
    assert describe(Source(path=path))[0].role == role


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("damage,checked", None),
        ("landslide_damage,reactivated", None),
        ("damage,Label", "Label"),
        ("landslide,a", "landslide"),
    ],
)
def test_only_a_column_named_as_a_label_turns_events_into_non_events(tmp_path, header, label):
    rows = [f"{row},{row},2024-05-01,{1990 + row},{row % 2},{'yes' if row % 3 else 'no'}" for row in range(20)]
    (tmp_path / "landslides.csv").write_text("\n".join([f"x,y,last_update,year,{header}", *rows]))
    (description,) = describe(Source(path=tmp_path / "landslides.csv"))
    assert (description.role, description.inventory_label, description.date) == ("inventory", label, "year")
