"""Vector files as they are downloaded, zipped and drawn."""

import zipfile

import numpy as np
import pyogrio.raw
import pytest
import shapely

from engine.core.errors import InputError
from engine.sources.inputs import SeveralLayersError, file_kind
from engine.sources.vectors import read_shapes
from engine.study.inputs import Source
from tests.makers import HILLS, POINTS, UTM, write_raster, write_shapes


def zipped(archive, files, *folders):
    archive.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(archive, "w") as target:
        for file in files:
            target.writestr(f"__MACOSX/._{file.name}", "resource fork")
            for folder in folders:
                target.write(file, folder + file.name)
    return archive


@pytest.mark.parametrize("name", ["a.zip", "A.ZIP", "new!/a [1].zip", "a (2) {x.zip"])
@pytest.mark.parametrize("folder", ["", "Heyelan noktaları/2020/"])
def test_a_zip_is_read_whatever_its_name_and_depth(tmp_path, name, folder):
    write_shapes(tmp_path / "slides.shp", POINTS)
    archive = zipped(tmp_path / name, list(tmp_path.glob("slides.*")), folder)
    assert list(read_shapes(Source(path=archive)).geometry) == list(POINTS)


@pytest.mark.parametrize("name", ["slides.shp", "slides.gpkg"])
def test_marks_in_a_path_are_no_uri(tmp_path, name):
    (tmp_path / "plain").mkdir()
    write_shapes(tmp_path / "plain" / name, POINTS)
    folder = (tmp_path / "plain").rename(tmp_path / "new! [ç] a+b & 5%")
    shapes = read_shapes(Source(path=folder / name))
    assert list(shapes.geometry) == list(POINTS)
    assert list(shapes.columns.numbers("number")) == list(range(64))


def test_files_of_one_name_in_a_zip_are_told_apart(tmp_path):
    write_shapes(tmp_path / "slides.shp", POINTS)
    archive = zipped(tmp_path / "a.zip", list(tmp_path.glob("slides.*")), "old/", "new/")
    with pytest.raises(SeveralLayersError) as asked:
        read_shapes(Source(path=archive))
    assert asked.value.names == ("new/slides.shp: slides", "old/slides.shp: slides")
    assert len(read_shapes(Source(path=archive, layer=asked.value.names[0])).geometry) == 64


def test_a_zip_of_rasters_is_a_raster_and_a_damaged_zip_is_refused(tmp_path):
    assert file_kind(zipped(tmp_path / "a.zip", [write_raster(tmp_path / "dem.tif", HILLS)], "x/")) == "raster"
    (tmp_path / "b.zip").write_bytes(b"PK, cut short")
    with pytest.raises(InputError, match="cannot be read"):
        read_shapes(Source(path=tmp_path / "b.zip"))


def kml_source(folder, *folders):
    body = "".join(f"<Folder><name>{name}</name><Placemark>{shape}</Placemark></Folder>" for name, shape in folders)
    (folder / "a.kml").write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>')
    return Source(path=folder / "a.kml")


def test_the_folders_of_a_kml_are_one_layer_unless_they_hold_different_things(tmp_path):
    folders = [(2018 + step, f"<Point><coordinates>{15 + step},46</coordinates></Point>") for step in range(3)]
    source = kml_source(tmp_path, *folders)
    shapes = read_shapes(source)
    assert list(shapely.get_x(shapes.geometry)) == [15, 16, 17]
    assert list(shapes.columns.texts("folder")) == ["2018", "2019", "2020"]
    assert list(shapely.get_x(read_shapes(source.but(layer="2019")).geometry)) == [16]
    road = ("road", "<LineString><coordinates>15,46 16,46</coordinates></LineString>")
    with pytest.raises(SeveralLayersError):
        read_shapes(kml_source(tmp_path, *folders, road))
    with pytest.raises(SeveralLayersError):
        read_shapes(kml_source(tmp_path, *folders, ("Stable sites", folders[0][1])))


@pytest.mark.parametrize("code_page_byte", [0, 87])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1254", "Çığ"), ("cp1254", "Şişli"), ("utf-8", "Çığ"), ("utf-8", "é"), ("cp1252", "Cœur, éboulé, año")],
)
def test_text_of_a_shapefile_with_no_cpg(tmp_path, encoding, word, code_page_byte):
    path = tmp_path / "a.shp"
    how = {"crs": UTM, "geometry_type": "Point", "encoding": encoding}
    pyogrio.raw.write(path, shapely.to_wkb(POINTS[:1]), [np.array([word], object)], ["kind"], **how)
    path.with_suffix(".cpg").unlink()
    table = bytearray(path.with_suffix(".dbf").read_bytes())
    table[29] = code_page_byte
    path.with_suffix(".dbf").write_bytes(table)
    assert list(read_shapes(Source(path=path)).columns.texts("kind")) == [word]
