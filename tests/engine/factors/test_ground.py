"""The unit of heights, unknown datums, and grids whose north is turned."""

import numpy as np
import pytest
import rasterio.warp
import shapely
from rasterio.crs import CRS
from rasterio.transform import from_origin

from engine.core.errors import InputError
from engine.core.progress import SILENT
from engine.factors.area import build_area
from engine.factors.terrain import derive
from engine.results import Results
from engine.sources.datums import has_unknown_datum
from engine.study.inputs import AreaSettings
from engine.study.method import TerrainSettings
from tests.makers import COL, HILLS, ROW, run_steps, small_study, write_raster, write_shapes

BARE_ELLIPSOID = "+proj=utm +zone=18 +south +ellps=intl +units=m"
LIMA = from_origin(282_000, 8_684_000, 30, 30)
IN_LIMA = [shapely.box(282_600, 8_682_200, 283_800, 8_683_400)]


def area_with(dem, **settings):
    return build_area(AreaSettings(dem=dem, **settings), None, SILENT)


def test_feet_that_show_in_the_slopes_are_asked_about(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", HILLS / 0.3048)
    with pytest.raises(InputError, match="height_unit") as refusal:
        area_with(dem)
    assert refusal.value.fixes["Heights are in feet"] == ("area.height_unit", "ft")
    np.testing.assert_allclose(area_with(dem, height_unit="ft").dem.read(), HILLS, atol=0.01)
    np.testing.assert_allclose(area_with(dem, height_unit="m").dem.read(), HILLS / 0.3048, atol=0.01)


def test_a_sea_does_not_hide_feet(tmp_path):
    heights = (np.maximum(COL - 74, 0) * 15 / 0.3048).astype("float32")
    with pytest.raises(InputError, match="height_unit"):
        area_with(write_raster(tmp_path / "dem.tif", heights))


def test_feet_are_read_from_an_arcinfo_projection_file(tmp_path):
    dem = write_raster(tmp_path / "dem.asc", HILLS / 5 / 0.3048, driver="AAIGrid")
    dem.with_suffix(".prj").write_text("Projection UTM\nZone 33\nDatum WGS84\nZunits FEET\nUnits METERS\nParameters\n")
    np.testing.assert_allclose(area_with(dem).dem.read(), HILLS / 5, atol=0.01)


@pytest.mark.parametrize(
    ("crs", "lon", "lat", "is_unknown"),
    [
        (BARE_ELLIPSOID, -77, -12, True),
        ("EPSG:24370", 73, 35.8, True),
        ("EPSG:4610", 104, 31, True),
        ("EPSG:24878", -77, -12, False),
        ("EPSG:23037", 40.5, 41, False),
        ("EPSG:27572", 6, 45, False),
        ("EPSG:4490", 104, 31, False),
        (f"{BARE_ELLIPSOID} +towgs84=0,0,0", -77, -12, False),
        ("+proj=sinu +R=6371007.181", 10, 45, False),
    ],
)
def test_which_datums_are_unknown(crs, lon, lat, is_unknown):
    (x,), (y,) = rasterio.warp.transform("EPSG:4326", crs, [lon], [lat])
    assert has_unknown_datum(CRS.from_user_input(crs), x, y) == is_unknown


@pytest.mark.parametrize(("dem_crs", "boundary_crs"), [("EPSG:32718", BARE_ELLIPSOID), (BARE_ELLIPSOID, "EPSG:32718")])
def test_an_unknown_datum_is_not_mixed_with_another(tmp_path, dem_crs, boundary_crs):
    dem = write_raster(tmp_path / "dem.tif", HILLS, LIMA, dem_crs)
    with pytest.raises(InputError, match="datum"):
        area_with(dem, boundary=write_shapes(tmp_path / "edge.shp", IN_LIMA, boundary_crs))


def test_events_and_layers_on_an_unknown_datum_are_refused(tmp_path):
    area = {"dem": write_raster(tmp_path / "dem.tif", HILLS, LIMA, "EPSG:32718")}
    events = write_shapes(tmp_path / "slides.shp", IN_LIMA, BARE_ELLIPSOID)
    rain = {"name": "rain", "path": write_raster(tmp_path / "rain.tif", HILLS, LIMA, BARE_ELLIPSOID)}
    study = small_study(tmp_path, area=area, inventory=events, factors=[rain])
    with pytest.raises(InputError, match=r"slides\.shp.*datum"):
        run_steps(study, Results.inventory)
    with pytest.raises(InputError, match=r"rain\.tif.*datum"):
        run_steps(study, Results.factors)


def test_files_on_one_unknown_datum_agree(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", HILLS, LIMA, BARE_ELLIPSOID)
    area = area_with(dem, boundary=write_shapes(tmp_path / "edge.shp", IN_LIMA, BARE_ELLIPSOID))
    assert area.inside.read()[20:60, 20:60].sum() == area.inside_cells == 1600
    assert "KMZ" in str(area.notices[0])


@pytest.mark.parametrize("shift", ["-288,175,-376", "0,0,0"])
def test_a_stated_shift_settles_the_datum(tmp_path, shift):
    dem_crs = f"{BARE_ELLIPSOID} +towgs84={shift}"
    x, y = rasterio.warp.transform(dem_crs, "EPSG:32718", *shapely.get_coordinates(IN_LIMA).T)
    boundary = write_shapes(tmp_path / "edge.shp", [shapely.Polygon(zip(x, y, strict=True))], "EPSG:32718")
    area = area_with(
        write_raster(tmp_path / "dem.tif", HILLS, LIMA, BARE_ELLIPSOID), dem_crs=dem_crs, boundary=boundary
    )
    assert area.inside.read()[20:60, 20:60].sum() == area.inside_cells == 1600


def slope_to_the_south(path, crs, lon, lat):
    """Write ground that rises at 30° with the latitude."""
    (west,), (north,) = rasterio.warp.transform("EPSG:4326", crs, [lon], [lat])
    transform = from_origin(west, north, 30, 30)
    _lons, lats = rasterio.warp.transform(crs, "EPSG:4326", *(transform * (COL.ravel(), ROW.ravel())))
    north_m = (np.reshape(lats, ROW.shape) - lat) * 111_400
    return write_raster(path, (3000 + north_m * np.tan(np.radians(30))).astype("float32"), transform, crs)


def directed_factors(area):
    names = ["aspect", "flow_direction", "wind_shelter", "solar_exposure"]
    rasters = derive(area.dem, names, TerrainSettings(wind_from_deg=0), SILENT)
    return [rasters[name].read()[area.grid.height // 2, area.grid.width // 2] for name in names]


@pytest.mark.parametrize(
    ("crs", "lon", "lat", "is_kept"),
    [
        ("EPSG:3413", 19, 69.65, False),
        ("EPSG:3413", 19, 69.65, True),
        ("EPSG:3035", -19, 64, True),
        ("EPSG:25833", 6, 61, False),
        ("EPSG:2048", 19, -33.9, True),
        ("EPSG:2065", 15, 50, False),
    ],
)
def test_directions_are_from_true_north(tmp_path, crs, lon, lat, is_kept):
    turned = area_with(slope_to_the_south(tmp_path / "turned.tif", crs, lon, lat), crs=crs if is_kept else None)
    upright_crs = f"+proj=tmerc +lon_0={lon} +datum=WGS84"
    upright = area_with(slope_to_the_south(tmp_path / "upright.tif", upright_crs, lon, lat))
    aspect_deg, flow_direction, shelter_deg, sun_kwh = directed_factors(turned)
    assert aspect_deg == pytest.approx(180, abs=2)  # an equal-area grid also shears a little
    assert flow_direction == 5
    assert shelter_deg == pytest.approx(29.4, abs=0.5)  # the mean of 30° and twice atan(tan 30° cos 15°)
    assert sun_kwh == pytest.approx(directed_factors(upright)[-1], rel=0.03, abs=0.001)  # the polar night has none


def test_a_polar_dem_is_mapped_with_north_up(tmp_path):
    assert area_with(slope_to_the_south(tmp_path / "dem.tif", "EPSG:3413", 19, 69.65)).grid.crs == "EPSG:32634"


def test_a_mirrored_grid_is_refused(tmp_path):
    with pytest.raises(InputError, match="mirror"):
        area_with(slope_to_the_south(tmp_path / "dem.tif", "EPSG:32633", 15, 50), crs="EPSG:2065")
