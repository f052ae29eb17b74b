"""Inputs that resemble something else: they are read as what they are, or asked about."""

import zipfile

import numpy as np
import pytest
import shapely

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.factors.area import build_area
from engine.factors.class_names import named
from engine.project.project import Project
from engine.sources.describe import describe
from engine.sources.inputs import SeveralLayersError
from engine.sources.patches import read_patches
from engine.sources.questions import LayerQuestionError
from engine.sources.vectors import read_shapes
from engine.study.inputs import AreaSettings, InventorySettings, Source
from tests.engine.samples.test_inventory import halves, inventory_of
from tests.engine.sources.test_rasters_as_they_come import OUTSIDE, RAIN, aligned
from tests.engine.sources.test_vector_files import kml_source
from tests.makers import COL, HILLS, POINTS, ROW, small_study, write_raster, write_shapes

POINT = "<Point><coordinates>15,46</coordinates></Point>"


@pytest.mark.parametrize("names", [["rockfall"], ["slide"], ["flow"], ["slide", "flow"], ["landslide", "rockfall"]])
def test_a_flag_for_a_kind_of_event_is_asked_about(tmp_path, names):
    with pytest.raises(InputError, match="may tell events from non-events"):
        inventory_of(tmp_path, {name: halves("yes", "no") for name in names})


@pytest.mark.parametrize("name", ["damage_class", "reoccurrence", "rockfall", "Label"])
def test_the_window_proposes_only_the_label_that_a_run_would_take(tmp_path, name):
    path = write_shapes(tmp_path / "landslides.gpkg", POINTS, **{name: halves(0, 1)})
    assert describe(Source(path=path))[0].inventory_label == (name if name == "Label" else None)


@pytest.mark.parametrize("name", ["event", "label"])
def test_counts_are_no_label_unless_many_are_0(tmp_path, name):
    assert inventory_of(tmp_path, {name: [0, 1, 2, 3] * 16}).events.used == 64
    with pytest.raises(InputError, match='label = "none"'):
        inventory_of(tmp_path, {name: [0, 0, 1, 2] * 16})


@pytest.mark.parametrize(
    "types",
    [
        ["shallow", "deep-seated landslide", "debris flow", "rockfall"],
        ["rotational", "earth flow", "complex", "snow avalanche"],
        ["slab", "loose", "glide", "wet flow", "debris flow"],
    ],
)
def test_only_a_type_that_is_clearly_another_hazard_leaves_the_zoning(tmp_path, types):
    shapes = POINTS[: len(types)]
    inventory = inventory_of(tmp_path, {"kind": types}, shapes, type="kind", types=types[:1])
    assert list(inventory.outlines.parts()) == list(shapes[:-1])


@pytest.mark.parametrize("unknown", [9999, "9999", "1:25000", "1/25 000", "orthophoto 2019"])
def test_an_accuracy_that_is_no_distance_keeps_the_event(tmp_path, unknown):
    inventory = inventory_of(tmp_path, {"accuracy": halves(unknown, type(unknown)(5000))})
    assert list(inventory.outlines.parts()) == list(POINTS[:32])


@pytest.mark.parametrize(
    "name", ["non_landslides", "stable_points", "NonLandslide", "Heyelan yok", "Villages", "Köyler"]
)
def test_a_folder_of_something_else_is_not_merged_with_the_events(tmp_path, name):
    with pytest.raises(SeveralLayersError):
        read_shapes(kml_source(tmp_path, ("landslides", POINT), (name, POINT)))


@pytest.mark.parametrize("name", ["training", "ukraine", "moraine", "august_rain", "MeanRainfall"])
def test_only_rain_is_proposed_as_gauges(tmp_path, name):
    role = describe(Source(path=write_shapes(tmp_path / f"{name}.gpkg", POINTS)))[0].role
    assert role == ("continuous" if name in ("august_rain", "MeanRainfall") else "inventory")


def test_the_sea_around_an_island_is_water(tmp_path):
    heights = (5 * (30 - np.hypot(ROW - 40, COL - 40))).clip(0).astype("float32")
    area = build_area(AreaSettings(dem=write_raster(tmp_path / "dem.tif", heights)), None, SILENT)
    assert area.inside_cells == (heights > 0).sum()


def test_open_ground_around_woods_stays_0_and_a_few_patches_are_asked_about(tmp_path):
    canopy = (20 + ROW / 10 + COL / 70).astype("float32")
    woods = np.where((ROW % 16 > 8) & (COL % 16 > 8), canopy, 0)
    np.testing.assert_array_equal(aligned(write_raster(tmp_path / "woods.tif", woods), "numbers"), woods)
    few = np.where((ROW % 40 > 20) & (COL % 40 > 20), canopy, 0)
    path = write_raster(tmp_path / "few.tif", few)
    with pytest.raises(LayerQuestionError, match="77% of the cells") as question:
        aligned(path, "numbers")
    np.testing.assert_array_equal(aligned(path, "numbers", nodata=question.value.answers["0 is a true value"]), few)


def test_a_sea_cliff_is_asked_about_and_nodata_keeps_it(tmp_path):
    cliff = np.where(COL > 20, 70 + COL / 10, 0).astype("float32")
    partly = np.where(ROW < 50, cliff, (COL - 20).clip(0) / 2).astype("float32")
    with pytest.raises(InputError, match="sea cliff") as question:
        aligned(write_raster(tmp_path / "partly.tif", partly))
    assert list(question.value.fixes.values()) == [("area.nodata", 0), ("area.nodata", -9999)]
    for index, heights in enumerate((cliff, partly)):
        np.testing.assert_array_equal(aligned(write_raster(tmp_path / f"{index}.tif", heights), nodata=-9999), heights)


def test_an_attribute_table_does_not_outdate_a_digest_that_was_made_without_it(tmp_path):
    project = Project(small_study(tmp_path)).with_inputs_checked()
    (tmp_path / "dem.tif.vat.dbf").write_bytes(b"names")
    assert project.with_inputs_checked().fingerprints == project.fingerprints
    with_table = Project(project.study).with_inputs_checked()
    (tmp_path / "dem.tif.vat.dbf").write_bytes(b"other names")
    assert with_table.with_inputs_checked().fingerprints != with_table.fingerprints
    write_raster(tmp_path / "dem.tif", HILLS + 1)
    assert project.with_inputs_checked().fingerprints != project.fingerprints


def test_an_undeclared_collar_is_no_event(tmp_path):
    marks = np.where(OUTSIDE, 65535, 0).astype("uint16")
    marks[40, 20:56:3] = np.arange(1, 13)
    patches = read_patches(InventorySettings(path=write_raster(tmp_path / "slides.tif", marks)))
    assert list(shapely.area(patches.geometry)) == [30 * 30] * 12


def test_a_class_has_the_same_name_in_every_area():
    assert named({1: "1", 3: "3"}, {1: "Marl", 2: "Marl", 3: "Granite"}) == {1: "Marl (1)", 3: "Granite"}


def test_a_zipped_dem_with_a_preview_is_a_dem(tmp_path):
    with zipfile.ZipFile(tmp_path / "dem.zip", "w") as archive:
        archive.write(write_raster(tmp_path / "dem.tif", HILLS), "DEM/dem.tif")
        archive.write(kml_source(tmp_path, ("footprint", POINT)).path, "PREVIEW/dem.kml")
    assert [(layer.kind, layer.role) for layer in describe(Source(path=tmp_path / "dem.zip"))] == [("raster", "dem")]


def test_factors_of_the_same_ground_are_no_tiles(tmp_path):
    write_raster(tmp_path / "rain.tif", RAIN)
    write_raster(tmp_path / "snow.tif", RAIN / 2)
    with pytest.raises(InputError, match=r"same ground: rain\.tif, snow\.tif"):
        aligned(tmp_path, "numbers")
