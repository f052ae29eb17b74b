import numpy as np
import pytest
import shapely

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.factors.gauges import Gauges
from engine.factors.layers import load_layer
from engine.results import Results
from engine.study.inputs import LayerSource
from tests.makers import COL, HILLS, ROW, UTM, grid_of, points_at, run_steps, small_study, write_shapes

ROWS = np.array([5, 20, 70, 60, -30])
COLS = np.array([8, 66, 30, 75, 40])
RAIN_MM = np.array([900.0, 1400, 1000, 1250, 1100])


def by_inverse_distance(rows, cols, gauge_rows=ROWS, gauge_cols=COLS):
    weights = 1 / ((rows[..., None] - gauge_rows) ** 2 + (cols[..., None] - gauge_cols) ** 2 + 1e-12)
    return (weights * RAIN_MM).sum(axis=-1) / weights.sum(axis=-1)


def write_table(path, header, *columns):
    x, y = shapely.get_coordinates(points_at(ROWS, COLS)).T
    rows = [",".join(map(str, row)) for row in zip(x, y, *columns, strict=True)]
    path.write_text("\n".join([f"x,y,{header}", *rows]), "utf-8")
    return path


def test_a_table_of_gauges_is_weighted_by_inverse_squared_distance(tmp_path):
    path = write_table(tmp_path / "rain.csv", "id,station,mm", range(5), "ABCDE", RAIN_MM)
    layer = load_layer(LayerSource(path=path, crs=UTM), grid_of(HILLS), False, SILENT)
    np.testing.assert_allclose(layer.raster.read(), by_inverse_distance(ROW, COL), atol=0.01)


def test_silent_gauges_are_passed_over_and_repeated_ones_averaged(tmp_path):
    points = points_at([*ROWS, 5, 40, 41], [*COLS, 8, 40, 41])
    path = write_shapes(tmp_path / "rain.gpkg", points, mm=[800, *RAIN_MM[1:], 1000, np.nan, -9999])
    layer = load_layer(LayerSource(path=path), grid_of(HILLS), False, SILENT)
    np.testing.assert_allclose(layer.raster.read(), by_inverse_distance(ROW, COL), atol=0.01)
    assert "5 places, from 6 of its 8 rows" in str(layer.notices[-1])


def test_far_apart_gauges_give_the_same_surface_across_tiles():
    rows, cols = np.mgrid[:600, :700]
    xy = shapely.get_coordinates(points_at(ROWS * 20, COLS * 20))
    surface = Gauges.of(xy, RAIN_MM).surface(grid_of(rows), SILENT).read()
    np.testing.assert_allclose(surface, by_inverse_distance(rows, cols, ROWS * 20, COLS * 20), atol=0.1)


def test_many_gauges_give_a_surface_without_steps():
    rng = np.random.default_rng(0)
    gauges = Gauges.of(rng.uniform(0, 1000, (60, 2)), rng.uniform(0, 1, 60))
    along = gauges.at(np.column_stack([np.linspace(0, 1000, 100_000), np.full(100_000, 500)]))
    assert abs(np.diff(along)).max() < 1e-3
    np.testing.assert_allclose(gauges.at(gauges.tree.data), gauges.values, atol=1e-6)


def test_of_two_measurements_the_user_chooses(tmp_path):
    path = write_table(tmp_path / "rain.csv", "height,mm", [10, 20, 30, 40, 50], RAIN_MM)
    study = small_study(tmp_path, factors=[{"name": "rain", "path": path, "crs": UTM}])
    with pytest.raises(InputError, match=r"height \(10, 20, …\), mm") as refusal:
        run_steps(study, Results.factors)
    stack = run_steps(study.set(*refusal.value.fixes["mm"]), Results.factors).factors
    np.testing.assert_allclose(stack.factors[-1].raster.read(), by_inverse_distance(ROW, COL), atol=0.01)


@pytest.mark.parametrize("kind", ["categorical", "aspect"])
def test_classes_and_angles_are_not_interpolated(tmp_path, kind):
    path = write_shapes(tmp_path / "points.gpkg", points_at(ROWS, COLS), value=[10, 350, 20, 340, 30])
    with pytest.raises(InputError, match="no polygons"):
        run_steps(small_study(tmp_path, factors=[{"name": "layer", "path": path, "kind": kind}]), Results.factors)
