import numpy as np
import pytest

from engine.core.progress import SILENT
from engine.maps.classes import make_classes
from engine.maps.index import make_index_map
from engine.maps.scenarios import make_scenarios
from engine.study.products import ScenarioSettings
from tests.makers import COL, HILLS, ROW, area_of, points_at, write_raster, write_shapes

INDEX = (COL + 0.5) / 80
BREAKS = np.array([0.2, 0.4, 0.6, 0.8])
CLASSES = 1 + COL // 16


def scenario_of(**settings):
    area = area_of(HILLS)
    index = make_index_map(area.grid, lambda tile: INDEX[tile.toslices()], SILENT)
    classes = make_classes(index, BREAKS, area, SILENT)
    return make_scenarios(
        (ScenarioSettings(name="storm", **settings),), area, index, classes, classes.map.raster, SILENT
    ).scenarios[0]


@pytest.mark.parametrize("settings", [{}, {"weight": 0.6}, {"form": "product"}, {"low": 200, "high": 300}])
def test_a_storm_raises_some_classes_and_lowers_none(tmp_path, settings):
    storm = scenario_of(trigger=write_raster(tmp_path / "rain.tif", 100 + 3.0 * ROW), **settings)
    rise = storm.classes.map.raster.read().astype(int) - CLASSES
    assert rise.min() == 0
    assert not rise[0].any()
    assert rise[-1].any()


def test_a_full_trigger_adds_a_third_to_the_index(tmp_path):
    storm = scenario_of(trigger=write_raster(tmp_path / "rain.tif", 100 + 3.0 * ROW))
    np.testing.assert_array_equal(storm.classes.map.raster.read()[-1], 1 + np.digitize(INDEX[-1] + 1 / 3, BREAKS))


def test_gauges_make_a_trigger(tmp_path):
    gauges = write_shapes(tmp_path / "gauges.gpkg", points_at([10, 70], [40, 40]), mm=[50.0, 250.0])
    storm = scenario_of(trigger=gauges)
    assert storm.limits == pytest.approx((50, 250))
    np.testing.assert_allclose(storm.index.read()[40], 0.75 * INDEX[40] + 0.25 * 0.5, atol=1e-6)
