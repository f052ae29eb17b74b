"""Backdrops, the relief, the base layers and the oblique view, each against geometry."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from rasterio.transform import from_origin
from rasterio.warp import transform
from scipy import ndimage

from engine.core.progress import SILENT
from engine.maps.legend import LegendEntry, ramp, rgb
from engine.reports.backdrops import backdrop_layer, prepare_backdrop
from engine.reports.built_layers import buildings_layer, roads_layer
from engine.reports.contours import contour_interval_m, contours_layer
from engine.reports.oblique import Camera, Scene
from engine.reports.oblique_picture import north_direction
from engine.reports.painting import coded_layer, compose, frame_around, hillshade_layer
from engine.reports.streams import streams_layer, trace_streams
from engine.sources.describe import describe, with_likely_dem
from engine.study.inputs import Source
from engine.study.settings import Study
from tests.makers import COL, HILLS, NORTH, ROW, UTM, WEST, grid_of, raster_of, write_raster, write_shapes

GRID = grid_of(HILLS)
FRAME = frame_around(GRID, 240)  # pixels of 10 m
GREEN, BROWN = (40, 200, 60), (150, 90, 20)
PHOTO = np.where(COL < 40, np.reshape(GREEN, (3, 1, 1)), np.reshape(BROWN, (3, 1, 1))).astype("uint8")


def painted(layer, frame=FRAME):
    return compose([(layer, 1.0)], frame)[..., :3].astype(int)


def opacity_of(layer, frame=FRAME):
    return layer.paint(frame, 1.33) >> 24


def with_palette(path, codes, colours):
    write_raster(path, codes.astype("uint8"), photometric="palette")
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, dict(enumerate(colours)))
    return path


def as_mbtiles(folder):
    fine = write_raster(folder / "a.tif", PHOTO.repeat(4, 1).repeat(4, 2), from_origin(WEST, NORTH, 7.5, 7.5))
    rasterio.shutil.copy(fine, folder / "a.mbtiles", driver="MBTiles")
    return folder / "a.mbtiles"


PICTURES = {
    "rgb": lambda folder: write_raster(folder / "dem_area.tif", PHOTO),
    "rgba": lambda folder: write_raster(folder / "a.tif", np.vstack([PHOTO, [(ROW < 70) * 255]]).astype("uint8")),
    "palette": lambda folder: with_palette(folder / "scan.tif", COL >= 40, [GREEN, BROWN]),
    "mbtiles": as_mbtiles,
}


@pytest.mark.parametrize("kind", PICTURES)
def test_a_picture_is_a_backdrop_in_its_own_colours(tmp_path, kind):
    source = Source(path=PICTURES[kind](tmp_path))
    assert [each.role for each in with_likely_dem(Study(), describe(source))] == ["backdrop"]
    image = painted(backdrop_layer("b", "b", source))
    assert abs(image[100, 115] - GREEN).max() <= 1
    assert abs(image[100, 125] - BROWN).max() <= 1
    assert (image[225, 100] == 255).all() == (kind == "rgba")


def test_a_backdrop_is_interpolated_between_its_pixels_and_stays_opaque(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, PHOTO.shape, np.uint8)
    layer = backdrop_layer("b", "b", Source(path=write_raster(tmp_path / "a.tif", noise)))
    places = (np.indices((FRAME.height, FRAME.width)) + 0.5) / 3 - 0.5
    expected = np.dstack([ndimage.map_coordinates(band.astype(float), places, order=1) for band in noise])
    assert abs(painted(layer) - expected)[2:-2, 2:-2].max() < 4
    assert (opacity_of(layer) == 255).all()


def test_a_picture_is_the_same_on_all_cores(tmp_path):
    dem = raster_of(HILLS)
    layers = [
        (contours_layer("c", "c", dem), 1),
        (coded_layer("z", "z", raster_of((COL > ROW).astype("uint8")), [LegendEntry(1, "a", "#aa3311")]), 0.7),
        (hillshade_layer("h", "h", dem), 1),
        (backdrop_layer("b", "b", Source(path=PICTURES["rgba"](tmp_path))), 1),
    ]
    assert np.array_equal(compose(layers, FRAME, on_all_cores=True), compose(layers, FRAME))


def test_sixteen_bits_keep_their_hues(tmp_path):
    source = Source(path=write_raster(tmp_path / "a.tif", PHOTO.astype("uint16") * 20))
    assert describe(source)[0].role == "backdrop"
    assert painted(backdrop_layer("b", "b", source))[100, 200] == pytest.approx(np.multiply(BROWN, 255 / 200), abs=1)


def test_a_palette_of_patches_is_classes_and_one_of_ink_on_paper_a_scan(tmp_path):
    colours = [(255, 255, 255), BROWN]
    assert describe(Source(path=with_palette(tmp_path / "a.tif", COL > 50, colours)))[0].role == "categorical"
    assert describe(Source(path=with_palette(tmp_path / "b.tif", COL % 9 == 0, colours)))[0].role == "backdrop"


def test_a_backdrop_in_degrees_is_warped_and_lies_under_the_fills(tmp_path):
    (lon,), (lat,) = transform(UTM, "EPSG:4326", [WEST + 700], [NORTH - 1000])
    source = Source(path=write_raster(tmp_path / "a.tif", PHOTO, from_origin(lon, lat, 1e-4, 1e-4), "EPSG:4326"))
    backdrop = backdrop_layer("b", "b", source)
    assert np.argwhere(opacity_of(backdrop)).min(axis=0).tolist() == [100, 70]
    black = coded_layer("z", "z", raster_of(np.ones((80, 80), "uint8")), [LegendEntry(1, "a", "#000000")])
    assert compose([(black, 1), (backdrop, 1)], FRAME)[110, 80, :3] == pytest.approx(np.multiply(GREEN, 0.45), abs=1)
    assert not compose([(black, 1), (backdrop, 1)], FRAME)[20, 20, :3].any()  # beside it, the fill is not faded


@pytest.mark.parametrize("is_tiled", [True, False])
def test_a_large_picture_gets_its_overviews_once_in_the_cache(tmp_path, monkeypatch, is_tiled):
    monkeypatch.setenv("VERSANT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "own").mkdir()
    large = PHOTO.repeat(30, 1).repeat(30, 2)
    large[:, 1800:] = 7
    source = Source(path=write_raster(tmp_path / "own/a.tif", large, from_origin(WEST, NORTH, 1, 1), tiled=is_tiled))
    layer = backdrop_layer("b", "b", source)
    prepare_backdrop(source, SILENT)
    (pyramid,) = (tmp_path / "cache").glob("*.rgba")
    first_file = pyramid.stat().st_ino
    prepare_backdrop(source, SILENT)
    assert pyramid.stat().st_ino == first_file
    assert list((tmp_path / "own").iterdir()) == [source.path]
    for frame in (FRAME, FRAME.but(west=WEST + 1080, north=NORTH - 1620, cell_m=1)):
        assert painted(layer, frame)[[178, 178, 181], [118, 121, 50]].tolist() == [[*GREEN], [*BROWN], [7, 7, 7]]


@pytest.mark.parametrize("count", [2, 3, 5, 7])
def test_a_class_keeps_its_colour_on_level_ground_and_stays_nearest_to_it_on_any_slope(count):
    bowl = np.maximum(np.hypot(ROW - 40, COL - 40) - 8, 0) ** 2 * 3  # level in the middle, 80° at the rim
    shade = hillshade_layer("h", "h", raster_of(bowl.astype("float32")))
    entries = [LegendEntry(code, "", colour) for code, colour in enumerate(ramp(count), 1)]
    colours = np.array([rgb(entry.colour) for entry in entries])
    for index, entry in enumerate(entries):
        layer = coded_layer("z", "z", raster_of(np.full((80, 80), entry.code, "uint8")), entries)
        image = compose([(layer, 1), (shade, 1)], FRAME)[..., :3].astype(int)
        assert (image[120, 120] == colours[index]).all()
        assert (np.linalg.norm(image[:, :, None] - colours, axis=3).argmin(axis=2) == index).all()
        assert image[50, 50].sum() < image[120, 120].sum() < image[150, 150].sum()
    assert painted(shade)[6:-6, 6:-6].max() <= 250


def test_contours_lie_at_round_heights_and_every_fifth_is_heavier():
    plane = (0.5 * 30 * (COL + 0.5)).astype("float32")  # half the distance from the west edge
    assert [contour_interval_m(0.5, 30, scale) for scale in (0.1, 4, 13.3, 100)] == [5, 20, 50, 500]
    layer = contours_layer("c", "c", raster_of(plane))
    opacity = opacity_of(layer)
    across = np.median(opacity, axis=0)[5:-5]
    assert set((np.flatnonzero(across) + 5) % 10) == {9, 0}  # each 100 m across is 50 m up
    assert across[45] > 1.5 * across[35]
    _rows, label_cols = np.nonzero(opacity_of(layer, frame_around(GRID, 480)) > 200)
    assert len(label_cols) > 0
    assert abs((label_cols + 50) % 100 - 50).max() < 9  # 250 m up is 100 of these pixels across


def test_a_stream_follows_the_valley_and_grows_downstream():
    dem = raster_of((1000 + 9 * abs(COL - 30) - ROW).astype("float32"))
    streams = trace_streams(dem, None)
    assert set(streams.ends[:, 0]) == {WEST + 30.5 * 30}
    assert streams.catchment_m2.max() == pytest.approx(2400**2, rel=0.03)
    opacity = opacity_of(streams_layer("s", "s", dem, None))
    assert opacity[220].argmax() == 91
    assert opacity[220].sum() > 1.4 * opacity[15].sum() > 0


def test_buildings_are_filled_but_for_their_yards_and_roads_are_drawn(tmp_path):
    block = shapely.box(WEST + 100, NORTH - 400, WEST + 400, NORTH - 100)
    shapes = [block.difference(block.buffer(-100)), shapely.Point(WEST + 1005, NORTH - 1005)]
    opacity = opacity_of(buildings_layer("b", "b", Source(path=write_shapes(tmp_path / "b.gpkg", shapes)), GRID))
    assert (opacity > 0).sum() == 30**2 - 10**2 + 1
    assert (opacity[[15, 25, 100], [15, 25, 100]] > 0).tolist() == [True, False, True]
    road = shapely.LineString([(WEST, NORTH - 505), (WEST + 2400, NORTH - 505)])
    opacity = opacity_of(roads_layer("r", "r", Source(path=write_shapes(tmp_path / "r.gpkg", [road])), GRID))
    assert (opacity.argmax(axis=0) == 50).all()


def scene_with_red_spot(heights):
    spot = (abs(ROW - 20) < 3) & (abs(COL - 60) < 3)
    layer = coded_layer("z", "z", raster_of(spot.astype("uint8")), [LegendEntry(1, "a", "#ff0000")])
    return Scene.of(raster_of(heights.astype("float32")), GRID, [(layer, 1)], 240)


def red_pixels(scene, camera):
    image = scene.render(camera, (400, 400))
    return np.argwhere((image[..., 0] > 100) & (image[..., 1] == 0))


@pytest.mark.parametrize(("heading_deg", "right_m", "ahead_m"), [(0, 615, 585), (90, -585, 615), (180, -615, -585)])
def test_a_point_appears_where_geometry_puts_it(heading_deg, right_m, ahead_m):
    scene = scene_with_red_spot(np.where(COL > 40, 400, 0))  # the spot is 200 m above the middle height
    camera = Camera(heading_deg, tilt_deg=30, exaggeration=2)
    scale = 0.94 * 400 / np.hypot(2400, 2400)
    expected = (200 - scale * (ahead_m / 2 + 2 * 200 * 0.75**0.5), 200 + scale * right_m)
    assert red_pixels(scene, camera).mean(axis=0) + 0.5 == pytest.approx(expected, abs=1)


def test_a_nearer_ridge_hides_what_is_behind_it():
    scene = scene_with_red_spot(np.maximum(400 - 100 * abs(ROW - 30), 0))  # 300 m south of the spot, so 53° above it
    assert len(red_pixels(scene, Camera(0, 40, exaggeration=1))) == 0
    assert len(red_pixels(scene, Camera(0, 70, exaggeration=1))) > 100
    assert len(red_pixels(scene, Camera(180, 40, exaggeration=1))) > 100


def test_north_is_ahead_or_to_the_left_as_the_view_turns():
    assert north_direction(Camera(0), 0) == pytest.approx((0, -1))
    assert north_direction(Camera(90), 0) == pytest.approx((-1, 0))
