import heapq
import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from engine.core.progress import SILENT
from engine.factors.flow import accumulate, fill_sinks
from engine.factors.terrain import TERRAIN, derive
from engine.study.method import TerrainSettings
from tests.makers import HILLS, raster_of, write_raster

EAST, NORTH = np.meshgrid(np.arange(-30, 31) * 10.0, np.arange(30, -31, -1) * 10.0)


def terrain(heights, *names, cell_m=10, **settings):
    made = derive(raster_of(heights.astype("float32"), cell_m), names, TerrainSettings(**settings), SILENT)
    return [made[name].read() for name in names]


def plane(angle_deg, facing_deg):
    facing = np.radians(facing_deg)
    return -(EAST * np.sin(facing) + NORTH * np.cos(facing)) * np.tan(np.radians(angle_deg))


@pytest.mark.parametrize(("angle", "facing"), [(12, 90), (38, 215), (60, 10)])
def test_a_plane_has_its_tilt_up_to_its_edges_and_beside_a_void(angle, facing):
    heights = plane(angle, facing)
    heights[20:25, 20:25] = np.nan
    slope, aspect, curvature = terrain(heights, "slope", "aspect", "curvature")
    np.testing.assert_allclose(slope, angle + 0 * heights, atol=1e-3)
    np.testing.assert_allclose(aspect, facing + 0 * heights, atol=1e-2)
    np.testing.assert_allclose(curvature, 0 * heights, atol=1e-5)


def test_a_flat_has_no_aspect_and_no_curvature():
    aspect, plan, profile, position, direction = terrain(
        0 * EAST, "aspect", "plan_curvature", "profile_curvature", "relative_position", "flow_direction"
    )
    assert (aspect == -1).all()
    assert (plan == 0).all()
    assert (profile == 0).all()
    assert (position == 0.5).all()
    assert (direction == 9).all()


def test_a_dome_is_convex_as_geometry_says():
    radius = np.hypot(EAST, NORTH)
    plan, profile, general, tpi = terrain(
        -0.001 * radius**2, "plan_curvature", "profile_curvature", "curvature", "tpi", tpi_radius_m=100
    )
    ring = (radius > 50) & (radius < 190)
    np.testing.assert_allclose(plan[ring], 1 / radius[ring], rtol=1e-3)
    np.testing.assert_allclose(profile[ring], 0.002 / (1 + (0.002 * radius[ring]) ** 2) ** 1.5, rtol=1e-3)
    np.testing.assert_allclose(general[ring], 0.008, rtol=1e-3)
    np.testing.assert_allclose(tpi[ring], 0.001 * (radius[radius <= 100] ** 2).mean(), rtol=1e-3)


def test_water_on_a_plane():
    catchment, wetness, ls, direction = (
        values[10, 30] for values in terrain(plane(20, 180), "catchment_area", "twi", "ls_factor", "flow_direction")
    )
    assert (catchment, direction) == (pytest.approx(11 * 100), 5)
    assert wetness == pytest.approx(np.log(110 / np.tan(np.radians(20))), 1e-4)
    assert ls == pytest.approx(1.4 * (110 / 22.13) ** 0.4 * (np.sin(np.radians(20)) / 0.0896) ** 1.3, 1e-4)


def test_distance_to_the_stream_of_a_valley():
    (distance,) = terrain(0.5 * abs(EAST) + 0.05 * NORTH, "distance_to_drainage", drainage_km2=0.02)
    np.testing.assert_allclose(distance[30:55], abs(EAST)[30:55], atol=1e-3)


def test_sun_and_wind():
    north, level, south = (
        terrain(plane(angle, facing), "solar_exposure")[0][30, 30] for angle, facing in ((30, 0), (0, 0), (30, 180))
    )
    assert north == 0 < 0.9 < level < 1.6 < 2 * level < south  # at 46° N
    lee, windward = (terrain(plane(20, facing), "wind_shelter", wind_distance_m=100)[0][30, 30] for facing in (90, 270))
    along_rays = np.degrees(np.arctan(np.tan(np.radians(20)) * np.cos(np.radians([-15, 0, 15])))).mean()
    assert (lee, windward) == pytest.approx((along_rays, -along_rays), abs=0.01)


def test_no_factor_has_a_seam_at_a_tile_edge():
    heights = 1000 + 3000 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(600, 600)), 12)
    names = [name for name, factor in TERRAIN.items() if not factor.needs_flow and name != "solar_exposure"]
    around = np.s_[412:, 412:]
    for name, whole, part in zip(names, terrain(heights, *names), terrain(heights[around], *names), strict=True):
        np.testing.assert_allclose(whole[around][40:, 40:], part[40:, 40:], atol=1e-4, err_msg=name)


def plain_priority_flood(heights):
    filled = heights.copy()
    seen = np.isnan(heights)
    is_outlet = ndimage.binary_dilation(seen, np.ones((3, 3))) & ~seen
    waiting = [(filled[row, col], (row, col)) for row, col in np.argwhere(is_outlet)]
    seen |= is_outlet
    heapq.heapify(waiting)
    while waiting:
        level, (row, col) = heapq.heappop(waiting)
        for cell in ((row + down, col + right) for down in (-1, 0, 1) for right in (-1, 0, 1)):
            if not seen[cell]:
                seen[cell] = True
                filled[cell] = max(filled[cell], level)
                heapq.heappush(waiting, (filled[cell], cell))
    return filled


@given(st.integers(0, 10**6), st.sampled_from([0.5, 1.5, 3]))
def test_filling_equals_the_plain_method_and_all_water_leaves(seed, smoothness):
    rng = np.random.default_rng(seed)
    heights = np.round(100 * ndimage.gaussian_filter(rng.normal(size=(40, 50)), smoothness)).astype("float32")
    heights[rng.random(heights.shape) < 0.002] = np.nan
    filled = np.pad(heights, 1, constant_values=np.nan)
    expected = plain_priority_flood(filled)
    fill_sinks(filled)
    np.testing.assert_allclose(filled, expected, atol=2e-3)
    is_outlet = filled == ndimage.minimum_filter(np.nan_to_num(filled, nan=np.inf), 3)
    assert not (is_outlet & ~ndimage.binary_dilation(np.isnan(filled), np.ones((3, 3)))).any()
    assert accumulate(filled)[is_outlet].sum() == pytest.approx(np.isfinite(heights).sum(), rel=1e-4)


def test_ecuadors_published_terrain_which_saga_made(real_data):
    with rasterio.open(real_data / "ecuador" / "ta.tif") as source:
        published = source.read()
    slope, plan, profile, catchment = terrain(
        published[3], "slope", "plan_curvature", "profile_curvature", "catchment_area"
    )
    inner = ndimage.binary_erosion(np.isfinite(published[3]), np.ones((3, 3)))
    assert abs(slope - published[0])[inner].max() < 0.001
    assert abs(plan - published[1])[inner & (slope > 1)].max() < 1e-4
    assert abs(profile - published[2])[inner & (slope > 1)].max() < 1e-4
    assert np.nanquantile(abs(np.log10(catchment) - published[4]), 0.9) < 0.01


@pytest.mark.skipif(not shutil.which("gdaldem"), reason="gdaldem is not installed")
@pytest.mark.parametrize(("name", "options"), [("tri", ["TRI"]), ("aspect", ["aspect", "-alg", "ZevenbergenThorne"])])
def test_against_gdaldem(tmp_path, name, options):
    subprocess.run(
        ["gdaldem", *options, write_raster(tmp_path / "dem.tif", HILLS), tmp_path / "theirs.tif", "-q"], check=True
    )
    with rasterio.open(tmp_path / "theirs.tif") as source:
        np.testing.assert_allclose(
            terrain(HILLS, name, cell_m=30)[0][1:-1, 1:-1], source.read(1)[1:-1, 1:-1], atol=1e-3
        )
