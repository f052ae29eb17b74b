import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.shutil
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.enums import Resampling
from rasterio.transform import Affine, from_origin

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.progress import SILENT
from engine.factors.distances import distance_to_shapes
from engine.factors.layers import load_layer
from engine.factors.outlines import Outlines
from engine.factors.rasterize import CellSpans
from engine.results import Results
from engine.sources.crs import LONLAT, reproject_points
from engine.study.inputs import LayerSource
from tests.makers import (
    COL,
    HILLS,
    NORTH,
    POINTS,
    ROW,
    TRANSFORM,
    WEST,
    grid_of,
    run_steps,
    small_study,
    write_raster,
    write_shapes,
)

VOID = (ROW >= 25) & (ROW < 40) & (COL >= 17) & (COL < 40)


def factors_of(study):
    stack = run_steps(study, Results.factors).factors
    return {factor.column.name: factor.raster.read() for factor in stack.factors}, stack


def with_layer(tmp_path, values, transform=TRANSFORM, **keys):
    layer = {"name": "layer", "path": write_raster(tmp_path / "layer.tif", values, transform), **keys}
    values, stack = factors_of(small_study(tmp_path, factors=[layer]))
    return values["layer"], stack


@pytest.mark.parametrize(
    ("crs", "transform", "metres_per_unit"),
    [
        (LONLAT, from_origin(14.99, 60.01, 1 / 3600, 1 / 3600), 1),
        ("EPSG:3857", from_origin(1_668_200, 5_782_000, 40, 40), 1),
        ("EPSG:2232+6360", from_origin(2_996_000, 1_650_000, 100, 100), 1200 / 3937),
        ("EPSG:32633", from_origin(499_200, 5_100_000, 20, 40), 1),
        ("EPSG:32633", Affine(30, 0, 499_200, 0, 30, 5_100_000), 1),
        ("EPSG:32633", TRANSFORM * Affine.rotation(25), 1),
    ],
)
def test_any_crs_and_cell_shape_gives_true_slopes(tmp_path, crs, transform, metres_per_unit):
    lon, lat = reproject_points(*(transform * (COL + 0.5, ROW + 0.5)), crs.split("+")[0], LONLAT)
    east, north = reproject_points(lon, lat, LONLAT, f"+proj=aeqd +lon_0={lon.mean()} +lat_0={lat.mean()} +datum=WGS84")
    heights = (2000 - (east - north) * 0.5**0.5 * np.tan(np.radians(30))) / metres_per_unit
    values, _stack = factors_of(
        small_study(
            tmp_path, area={"dem": write_raster(tmp_path / "dem.tif", heights.astype("float32"), transform, crs)}
        )
    )
    assert np.nanquantile(abs(values["slope"] - 30), 0.9) < 0.05
    assert np.nanmedian(values["aspect"]) == pytest.approx(135, abs=0.6)
    assert np.nanmedian(values["elevation"]) == pytest.approx(2000, abs=15)


@pytest.mark.parametrize(
    ("mark", "declared"),
    [
        (np.nan, None),
        (-9999, None),
        (-32768, -32768),
        (0, None),
        (-1, None),
        (-8888, None),
        (32767, None),
        (-3.4e38, None),
    ],
)
def test_a_void_stays_a_void_and_makes_no_cliff(tmp_path, mark, declared):
    dem = write_raster(tmp_path / "dem.tif", np.where(VOID, np.float32(mark), HILLS), nodata=declared)
    results = run_steps(small_study(tmp_path, area={"dem": dem}), Results.factors)
    np.testing.assert_array_equal(results.area.dem.read(), np.where(VOID, np.nan, HILLS))
    assert np.nanmax(results.factors.slope.read()) < 35
    assert bool(results.area.notices) == (declared is None and not np.isnan(mark))


def test_sea_level_and_below_are_real_heights(tmp_path):
    coast = (10 * (COL - 3)).astype("int16")
    np.testing.assert_array_equal(factors_of(small_study(tmp_path, coast))[0]["elevation"], coast)


def test_heights_in_doubt_are_refused(tmp_path):
    in_feet = write_raster(tmp_path / "feet.tif", HILLS, from_origin(2_996_000, 1_650_000, 100, 100), "EPSG:2232")
    for dem in (in_feet, write_raster(tmp_path / "cm.tif", HILLS * 100)):
        with pytest.raises(InputError, match="height_unit"):
            factors_of(small_study(tmp_path, area={"dem": dem}))


def test_tiles_are_interpolated_across_their_seam(tmp_path):
    tiles = tmp_path / "tiles"
    tiles.mkdir()
    for left in (0, 40):
        write_raster(tiles / f"{left}.tif", HILLS[:, left : left + 40], TRANSFORM * Affine.translation(left, 0))
    whole, tiled = (
        factors_of(small_study(tmp_path, area={"dem": dem, "cell_size_m": 21}))[0]["slope"]
        for dem in (write_raster(tmp_path / "dem.tif", HILLS), tiles)
    )
    np.testing.assert_array_equal(tiled, whole)


def test_numbers_are_interpolated_or_averaged_and_classes_are_not(tmp_path):
    rain = 1000.0 + 10 * COL + 4 * ROW
    np.testing.assert_allclose(
        with_layer(tmp_path, rain, TRANSFORM * Affine.translation(0.5, 0.5))[0][2:, 2:], rain[2:, 2:] - 7, atol=1e-3
    )
    noise = np.random.default_rng(0).random((240, 240))
    np.testing.assert_allclose(
        with_layer(tmp_path, noise, TRANSFORM * Affine.scale(1 / 3))[0],
        noise.reshape(80, 3, 80, 3).mean(axis=(1, 3)),
        atol=1e-6,
    )
    np.testing.assert_array_equal(with_layer(tmp_path, rain, Affine.translation(5e-5, 0) * TRANSFORM)[0], rain)
    codes = np.where((ROW // 3 + COL // 3) % 2, 1, 5).astype("uint8")
    assert np.unique(
        with_layer(tmp_path, codes, from_origin(WEST - 99, NORTH + 99, 47, 47), kind="categorical")[0]
    ).tolist() == [1, 5]


def test_a_layer_that_covers_part_leaves_the_rest_not_assessed_or_unknown(tmp_path):
    codes = (1 + ROW % 3).astype("int16")[:, :60]
    values, stack = with_layer(tmp_path, codes)
    assert np.isnan(values[:, 60:]).all()
    assert (stack.assessed_cells, stack.gap_cells["layer"], stack.factors[-1].facts.coverage) == (4800, 1600, 0.75)
    assert "25%" in str(stack.notices[0])
    values, stack = with_layer(tmp_path, codes, kind="categorical", gaps="unknown")
    assert (stack.assessed_cells, stack.columns[-1].classes[values[0, 70]]) == (6400, "unknown")
    with pytest.raises(InputError, match=r"layer\.tif has nothing"):
        with_layer(tmp_path, codes, TRANSFORM * Affine.translation(500, 0))


def test_undeclared_gaps_in_numbers_and_in_fields(tmp_path):
    rain = 300.0 + 25 * ROW
    np.testing.assert_array_equal(with_layer(tmp_path, np.where(VOID, -999, rain))[0], np.where(VOID, np.nan, rain))
    np.testing.assert_array_equal(with_layer(tmp_path, ROW - 1.0)[0], ROW - 1)
    path = write_shapes(tmp_path / "soil.gpkg", shapely.buffer(POINTS[[0, 63]], 300), depth=[2.5, -9999])
    assert np.nanmin(factors_of(small_study(tmp_path, factors=[{"name": "soil", "path": path}]))[0]["soil"]) == 2.5


def test_a_mask_among_the_tiles_is_refused(tmp_path):
    tiles = [
        write_raster(tmp_path / name, values)
        for name, values in (("DSM.tif", HILLS), ("MSK.tif", VOID * np.float32(1)))
    ]
    with pytest.raises(InputError, match=r"MSK\.tif overlaps"):
        factors_of(small_study(tmp_path, area={"dem": tiles}))


def test_the_users_own_aspect_is_an_angle(tmp_path):
    values, stack = with_layer(
        tmp_path, np.where(COL % 2, 358.0, 2), TRANSFORM * Affine.translation(-0.5, 0), kind="aspect"
    )
    assert (np.unique(values[:, :-1]).tolist(), stack.columns[-1].kind) == ([2, 358], "aspect")


def test_without_a_dem_the_first_raster_sets_the_grid(tmp_path):
    layers = {"cover": (1 + COL // 20).astype("uint8"), "ndvi": (0.1 + ROW / 100).astype("float32")}
    factors = [
        {"name": name, "path": write_raster(tmp_path / f"{name}.tif", values)} for name, values in layers.items()
    ]
    values, stack = factors_of(small_study(tmp_path, area={}, factors=factors))
    assert (list(values), stack.slope) == (["cover", "ndvi"], None)
    np.testing.assert_array_equal(values["ndvi"], layers["ndvi"])


def test_polygons_keep_their_class_names_and_a_patch_shows_on_its_unit(tmp_path):
    path = write_shapes(
        tmp_path / "rock.gpkg", [POINTS[0].buffer(70), POINTS[0].buffer(9000)], rock=["Şeyl", "granite"]
    )
    values, stack = factors_of(small_study(tmp_path, factors=[{"name": "rock", "path": path, "kind": "categorical"}]))
    assert [stack.columns[-1].classes[values["rock"][cell]] for cell in ((12, 12), (70, 70))] == ["Şeyl", "granite"]


def random_shapes(seed, side_m):
    rng = np.random.default_rng(seed)
    corners = (WEST, NORTH) + rng.uniform(-0.2, 1.2, (3, 6, 2)) * (side_m, -side_m)
    return np.array(
        [
            shapely.make_valid(shapely.Polygon(corners[0])),
            shapely.LineString(corners[1]),
            shapely.MultiPoint(corners[2]),
        ]
    )


@given(st.integers(0, 10**6))
def test_polygons_cover_the_cells_that_gdal_burns(seed):
    shape = random_shapes(seed, 2400)[0].difference(POINTS[27].buffer(200))
    grid = grid_of(HILLS)
    burned = rasterio.features.rasterize([shape], HILLS.shape, transform=TRANSFORM)
    np.testing.assert_array_equal(CellSpans.of_polygons(np.array([shape]), grid).paint(grid.window), burned)


@pytest.mark.parametrize("seed", range(3))
def test_distances_equal_shapelys_also_to_shapes_outside(seed):
    grid = grid_of(np.empty((600, 530)))
    shapes = shapely.segmentize(random_shapes(seed, 17_000), 40)
    shapes[0] = shapes[0].intersection(POINTS[0].buffer(7000))
    rows, cols = np.random.default_rng(0).integers(530, size=(2, 800))
    expected = shapely.distance(shapely.points(*grid.centres(rows, cols)), shapely.union_all(shapes))
    np.testing.assert_allclose(distance_to_shapes(shapes, grid, SILENT).at(rows, cols), expected, atol=0.01)


def test_outlines_give_back_their_shapes():
    shapes = np.array([POINTS[0], None, POINTS[1].buffer(90) - POINTS[1].buffer(30), *random_shapes(0, 999)])
    outlines = Outlines.of(shapes)
    assert all(
        shapely.union_all(outlines.parts()[outlines.shape_of_part == index]).equals(shapely.union_all(shape))
        for index, shape in enumerate(shapes)
        if shape
    )


def test_balakots_land_cover_equals_its_published_raster(real_data, tmp_path):
    folder = real_data / "balakot"
    layer = {"name": "cover", "path": folder / "Landcover.shp", "kind": "categorical", "field": "LANDCOVE_G"}
    with rasterio.open(folder / "Landcover.tif") as source:
        np.testing.assert_array_equal(
            factors_of(small_study(tmp_path, area={"dem": folder / "AW3D30.tif"}, factors=[layer]))[0]["cover"],
            source.read(1),
        )


def test_a_global_raster_is_read_across_its_own_seam(tmp_path):
    waves = np.tile(5 + np.sin(np.radians(np.arange(1440) / 4)), (40, 1))
    path = write_raster(tmp_path / "rain.tif", waves, from_origin(-0.125, 48, 0.25, 0.25), LONLAT)
    grid = Grid(crs="EPSG:32630", west=720_000, north=4_750_000, cell_m=500, width=80, height=20)
    longitudes = reproject_points(*grid.centres(*np.indices((20, 80))), grid.crs, LONLAT)[0]
    assert longitudes.min() < -0.25 < 0 < longitudes.max()
    values = load_layer(LayerSource(path=path), grid, False, SILENT).raster.read()
    np.testing.assert_allclose(values, 5 + np.sin(np.radians(longitudes)), atol=1e-5)


@pytest.mark.parametrize("name", ["cover.tif", "cover.vrt"])
def test_averaged_overviews_invent_no_class(tmp_path, name):
    codes = np.random.default_rng(0).choice([10, 50], (60, 3000)).astype("uint8").repeat(3, 0).repeat(3, 1)
    path = write_raster(tmp_path / "cover.tif", codes, from_origin(WEST, NORTH, 1, 1))
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4], Resampling.average)
    rasterio.shutil.copy(path, tmp_path / "cover.vrt", driver="VRT")
    layer = load_layer(LayerSource(path=tmp_path / name), grid_of(np.zeros((6, 300))), True, SILENT)
    assert list(layer.classes) == [10, 50]


def test_a_slope_raster_is_not_taken_for_the_elevation_model(tmp_path):
    slope = write_raster(tmp_path / "Slope_deg.tif", (ROW / 2 + COL / 4).astype("float32"))
    with pytest.raises(InputError, match="no heights at all"):
        factors_of(small_study(tmp_path, area={"dem": slope}))
    assert factors_of(small_study(tmp_path, area={"dem": write_raster(tmp_path / "north_slope.tif", HILLS)}))
