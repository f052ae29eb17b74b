"""Sea and lakes lie outside the area, and level land stays inside it."""

import numpy as np
import pytest
import shapely
from rasterio.transform import from_origin
from rasterio.warp import Resampling, reproject
from scipy import ndimage

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.factors.area import build_area
from engine.results import Results
from engine.study.inputs import AreaSettings
from tests.makers import NORTH, TRANSFORM, UTM, WEST, run_steps, small_study, write_raster, write_shapes

ROW, COL = np.indices((120, 120))
FROM_MIDDLE = np.hypot(ROW - 60, COL - 60)
BOWL = 700 + 6 * FROM_MIDDLE
COAST = np.maximum(4 * (COL - 40 + 6 * np.sin(ROW / 9)), 0)


def area_with(folder, heights, transform=TRANSFORM, crs=UTM, **settings):
    dem = write_raster(folder / "dem.tif", heights.astype("float32"), transform, crs)
    return build_area(AreaSettings(dem=dem, **settings), None, SILENT)


def assert_water_is(area, is_water):
    """No land is lost, and water is missed only in the corners of its shore."""
    is_left_out = area.inside.read() == 0
    assert not (is_left_out & ~is_water).any()
    assert is_left_out[ndimage.binary_erosion(is_water, np.ones((3, 3)))].all()
    assert area.water.read().sum() == is_left_out.sum() == area.grid.cells - area.inside_cells


@pytest.mark.parametrize(
    ("heights", "level"),
    [
        (COAST, 0),
        ((COAST / 40).round(), 0),
        (np.maximum(BOWL, 853.27), 853.27),
        (np.maximum(BOWL, 850).round(), 850),
    ],
    ids=["sea", "sea by a plain in whole metres", "lake", "lake in whole metres"],
)
def test_level_water_is_left_out(tmp_path, heights, level):
    assert_water_is(area_with(tmp_path, heights), heights == level)


@pytest.mark.parametrize(
    "heights",
    [
        (200 + COL / 25).round(),
        (200 + FROM_MIDDLE / 25).round(),
        ndimage.uniform_filter((200 + FROM_MIDDLE / 25).round(), 2),
        (650 + FROM_MIDDLE / 25).round() * 0.3048,
        (COL / 25 - 2).round(),
        (200 + ROW / 25).round() + 9 * np.maximum(abs(COL - 60) - 20, 0),
        np.minimum(1600 - BOWL, 750.5),
        np.maximum(BOWL, 724.3),
    ],
    ids=["plain", "basin", "resampled basin", "basin once in feet", "polder", "valley floor", "mesa", "yard"],
)
def test_level_land_stays(tmp_path, heights):
    area = area_with(tmp_path, heights)
    assert area.inside_cells == heights.size
    assert not area.notices


def test_a_lake_is_found_across_tiles(tmp_path):
    rows, cols = np.indices((600, 600))
    heights = np.maximum(700 + 3 * np.hypot(rows - 510, cols - 514), 853.27)
    assert_water_is(area_with(tmp_path, heights), heights == 853.27)


def test_a_lake_is_found_in_a_dem_in_degrees(tmp_path):
    heights = np.maximum(BOWL, 850).round()
    area = area_with(tmp_path, heights, from_origin(15, 0.02, 1 / 3600, 1 / 3600), "EPSG:4326")
    lake_km2 = (heights == 850).sum() * 30.92 * 30.72 / 1e6  # a second of arc at the equator
    assert area.water.read().sum() * area.grid.cell_km2 == pytest.approx(lake_km2, rel=0.03)


def test_the_sea_is_found_after_a_cubic_resampling(tmp_path):
    heights = np.zeros(COAST.shape)
    moved = from_origin(WEST + 11, NORTH, 30, 30)
    places = {"src_transform": TRANSFORM, "dst_transform": moved, "src_crs": UTM, "dst_crs": UTM}
    reproject(COAST, heights, resampling=Resampling.cubic, **places)
    assert heights.min() < 0
    assert area_with(tmp_path, heights).water.read().sum() == pytest.approx((COAST == 0).sum(), rel=0.06)


def test_the_user_is_told_how_much_is_water(tmp_path):
    (told,) = area_with(tmp_path, 5 * np.maximum(COL - 29, 0)).notices
    assert str(told).startswith("3.24 km² (25.0% of the area)")


def test_level_ground_can_be_called_land(tmp_path):
    assert area_with(tmp_path, COAST, level_is_land=True).inside_cells == COAST.size


def test_outlines_add_to_the_water(tmp_path):
    river = write_shapes(tmp_path / "river.gpkg", [shapely.box(WEST, NORTH - 300, WEST + 3600, NORTH)])
    heights = 5 * np.maximum(COL - 29, 0)
    area = area_with(tmp_path, heights, water=river)
    assert_water_is(area, (ROW < 10) | (heights == 0))
    assert "1.08 km²" in str(area.notices[0])


def test_water_is_no_gap_in_the_boundary(tmp_path):
    boundary = write_shapes(tmp_path / "edge.gpkg", [shapely.box(WEST, NORTH - 3600, WEST + 3600, NORTH)])
    area = area_with(tmp_path, COAST, boundary=boundary)
    assert area.facts[0].coverage == 1
    assert len(area.notices) == 1


def test_an_area_of_water_alone_is_refused(tmp_path):
    boundary = write_shapes(tmp_path / "edge.gpkg", [shapely.box(WEST, NORTH - 3600, WEST + 600, NORTH)])
    with pytest.raises(InputError, match="whole area is water"):
        area_with(tmp_path, COAST, boundary=boundary)


def test_no_sample_is_drawn_from_the_sea(tmp_path):
    heights = (5 * np.maximum(COL - 9, 0) * (1 + ROW / 200)).astype("float32")
    samples = run_steps(small_study(tmp_path, heights), Results.samples).samples
    assert samples.rows.x.min() > WEST + 10 * 30


def test_a_lake_with_the_ripples_of_a_laser_survey_is_water(tmp_path):
    is_lake = BOWL < 900
    ripples = np.random.default_rng(0).normal(0, 0.03, BOWL.shape)
    is_left_out = area_with(tmp_path, np.where(is_lake, 900 + ripples, BOWL)).inside.read() == 0
    assert is_left_out[is_lake].mean() > 0.97
    assert not is_left_out[BOWL > 900.5].any()


def test_a_valley_floor_that_falls_a_metre_a_kilometre_is_land(tmp_path):
    ripples = np.random.default_rng(0).normal(0, 0.03, BOWL.shape)
    assert area_with(tmp_path, np.maximum(BOWL, 900 + 0.03 * ROW + ripples)).water is None


def test_ground_far_below_sea_level_is_asked_about(tmp_path):
    heights = 4 * (COL - 39.5) + np.sin(ROW / 9)
    with pytest.raises(InputError, match="below_zero"):
        area_with(tmp_path, heights)
    np.testing.assert_array_equal(area_with(tmp_path, heights, below_zero="sea").inside.read(), heights > 0)
    assert area_with(tmp_path, heights, below_zero="land").inside.read().all()
