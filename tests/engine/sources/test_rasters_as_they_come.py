import zipfile

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.enums import ColorInterp
from rasterio.windows import Window
from scipy.io import netcdf_file

from engine.core.errors import InputError
from engine.core.grid import Grid
from engine.core.progress import Progress
from engine.factors.align import align
from engine.sources import raster_copies
from engine.sources.cf_time import month_of
from engine.sources.crs import parse_crs
from engine.sources.inputs import file_kind
from engine.sources.questions import LayerQuestionError
from engine.sources.rasters import open_raster, raster_paths
from engine.study.inputs import LayerSource
from tests.makers import HILLS, TRANSFORM, UTM, write_raster

ROW, COL = np.indices(HILLS.shape)
SIDE = len(HILLS)
RAIN = (300 + 20 * ROW + COL).astype("float32")
OUTSIDE = np.hypot(ROW - SIDE / 2, COL - SIDE / 2) > SIDE / 2 - 2
LON = ("lon", np.arange(40.0, 45), {"units": "degrees_east"})
LAT = ("lat", np.arange(39.0, 44), {"units": "degrees_north"})


def aligned(path, content="heights", **keys):
    files = [open_raster(LayerSource(path=tile, **keys)) for tile in raster_paths([path])]
    grid = Grid(crs=UTM, west=TRANSFORM.c, north=TRANSFORM.f, cell_m=TRANSFORM.a, width=SIDE, height=SIDE)
    return align(files, grid, content, Progress()).raster.read()


def cells(path, **keys):
    """Return the mean of the wanted bands, and the x and y of the cells."""
    file = open_raster(LayerSource(path=path, **keys))
    values = np.mean(list(file.read(Window(0, 0, file.width, file.height))), axis=0)
    file.close()
    rows, cols = np.indices(values.shape)
    return values, *(file.transform * (cols + 0.5, rows + 0.5))


def write_bands(path, bands, colours=None):
    profile = {"crs": UTM, "transform": TRANSFORM, "dtype": bands[0].dtype}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, len(bands), **profile) as file:
        if colours:
            file.colorinterp = colours
        file.write(np.array(bands))
    return path


def write_netcdf(path, axes, value_at, dtype="f", time_bounds=None, **attributes):
    with netcdf_file(path, "w") as file:
        for name, places, axis_attributes in axes:
            file.createDimension(name, len(places))
            file.createVariable(name, "d", [name])[:] = places
            for key, text in axis_attributes.items():
                setattr(file.variables[name], key, text)
        names = [axis[0] for axis in axes]
        places = np.meshgrid(*(axis[1] for axis in axes), indexing="ij")
        file.createVariable("value", dtype, names)[:] = value_at(**dict(zip(names, places, strict=True)))
        for key, value in attributes.items():
            setattr(file.variables["value"], key, value)
        if time_bounds is not None:
            file.createDimension("ends", 2)
            file.createVariable("time_bnds", "d", ["time", "ends"])[:] = time_bounds
    return path


@pytest.mark.parametrize("declared", ["-9999", "NA"])
@pytest.mark.parametrize("word", ["nan", "-nan", "NA", "*", "-1.#IND", "null"])
def test_a_word_in_a_grid_of_whole_numbers_is_a_gap(tmp_path, word, declared):
    path = tmp_path / "rain.asc"
    header = f"ncols 3\nnrows 2\nxllcorner 500000\nyllcorner 5000000\ncellsize 30\nNODATA_value {declared}\n"
    path.write_text(f"{header}{word} 2 0\n4 {word} 1e3\n")
    path.with_suffix(".prj").write_text(parse_crs(UTM).to_wkt())
    np.testing.assert_array_equal(cells(path)[0], [[np.nan, 2, 0], [4, np.nan, 1000]])


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("numbers", RAIN),
        ("numbers", RAIN - 700.25),
        ("heights", HILLS - HILLS[~OUTSIDE].min() + 2),
        ("heights", HILLS - HILLS[~OUTSIDE].min() - 30.5),
        ("heights", 9 + ROW / 20),
    ],
)
def test_a_collar_of_zeros_is_a_gap(tmp_path, content, values):
    values = values.astype("float32")
    clipped = np.where(OUTSIDE, 0, values)
    path = write_raster(tmp_path / "clipped.tif", clipped)
    np.testing.assert_array_equal(aligned(path, content), np.where(OUTSIDE, np.nan, values))
    np.testing.assert_array_equal(aligned(path, content, nodata=-5000), clipped)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("heights", 40 * (SIDE / 2 - 5 - np.hypot(ROW - SIDE / 2, COL - SIDE / 2)).clip(0)),  # a steep island
        ("heights", np.where(COL > 20, 2 + COL // 30, 0)),  # a low shore
        ("numbers", (COL - 20).clip(0) // 2),  # days of snow
        ("numbers", 100 * ~OUTSIDE),  # a mask
        ("numbers", np.where((ROW // 5 + COL // 5) % 3 == 0, 0, RAIN)),  # forest with clearings
    ],
)
def test_true_zeros_stay(tmp_path, content, values):
    values = values.astype("float32")
    np.testing.assert_array_equal(aligned(write_raster(tmp_path / "real.tif", values), content), values)


def test_a_code_0_around_the_classes_is_asked_about(tmp_path):
    codes = np.where(OUTSIDE, 0, 1 + COL // 20).astype("uint8")
    path = write_raster(tmp_path / "rock.tif", codes)
    with pytest.raises(LayerQuestionError, match="nodata") as question:
        aligned(path, "classes")
    as_gap, as_class = question.value.answers.values()
    np.testing.assert_array_equal(aligned(path, "classes", nodata=as_gap), np.where(OUTSIDE, np.nan, codes))
    np.testing.assert_array_equal(aligned(path, "classes", nodata=as_class), codes)
    stripes = (COL // 20).astype("uint8")
    np.testing.assert_array_equal(aligned(write_raster(tmp_path / "stripes.tif", stripes), "classes"), stripes)


def test_overlapping_tiles_fill_each_others_collars(tmp_path):
    write_raster(tmp_path / "west.tif", np.where(COL > 45, 0, HILLS))
    write_raster(tmp_path / "east.tif", np.where(COL < 40, 0, HILLS))
    np.testing.assert_array_equal(aligned(tmp_path), HILLS)


def test_an_alpha_band_of_floats_marks_gaps(tmp_path):
    bands = [np.where(OUTSIDE, 950, HILLS), np.where(OUTSIDE, 0, 255).astype("float32")]
    path = write_bands(tmp_path / "dem.tif", bands, [ColorInterp.gray, ColorInterp.alpha])
    np.testing.assert_array_equal(aligned(path), np.where(OUTSIDE, np.nan, HILLS))


def test_the_band_of_a_stack_is_asked_for(tmp_path):
    path = write_bands(tmp_path / "stack.tif", [COL.astype("float32"), HILLS])
    with pytest.raises(InputError, match=rf"1 \(0 … {SIDE - 1}\)") as refusal:
        aligned(path)
    assert list(refusal.value.fixes.values()) == [("area.band", 2), ("area.band", 1)]
    with pytest.raises(InputError, match="Which band"):
        aligned(path, "numbers")
    np.testing.assert_array_equal(aligned(path, band=2), HILLS)


@pytest.mark.parametrize("band_count", [1, 3])
def test_a_picture_is_no_dem(tmp_path, band_count):
    shade = (150 + 100 * np.sin(COL / 5)).astype("uint8")
    path = write_bands(tmp_path / "dem.tif", [shade] * band_count)
    with pytest.raises(InputError, match="picture"):
        aligned(path)
    np.testing.assert_array_equal(aligned(path, band=1), shade)


@pytest.mark.parametrize("attributes", [{}, {"coordinates": "lon lat"}])
@pytest.mark.parametrize(("lon_order", "lat_order"), [(1, 1), (1, -1), (-1, 1)])
@pytest.mark.parametrize("order", ["xy", "yx", "txy", "tyx"])
def test_netcdf_axes_in_either_order(tmp_path, order, lon_order, lat_order, attributes):
    axes = {
        "x": ("lon", LON[1][::lon_order], LON[2]),
        "y": ("lat", LAT[1][::lat_order], LAT[2]),
        "t": ("time", [0], {"units": "days since 2020-1-1"}),
    }
    path = write_netcdf(
        tmp_path / "a.nc", [axes[key] for key in order], lambda lon, lat, **_: 100 * lon + lat, **attributes
    )
    values, lon, lat = cells(path)
    assert (lon.min(), lat.min()) == (40, 39)
    np.testing.assert_allclose(values, 100 * lon + lat)


def test_packed_netcdf_has_only_the_gaps_that_it_declares(tmp_path):
    stored = np.array([-32767, -9999, -5, 100, 30_001])
    marks = {"_FillValue": np.int16(-32767), "missing_value": np.int16(-5), "valid_max": np.int16(30_000)}
    path = write_netcdf(
        tmp_path / "a.nc", [LAT, LON], lambda **_: stored, "h", scale_factor=0.001, add_offset=280.0, **marks
    )
    np.testing.assert_allclose(cells(path)[0][0], [np.nan, 270.001, np.nan, 280.1, np.nan], atol=1e-3)


def test_levels_are_not_averaged_with_time_steps(tmp_path):
    time = ("time", [0, 31, 60], {"units": "Days since 2020-01-01"})
    levels = ("plev", [850, 500], {"units": "hPa"})
    path = write_netcdf(tmp_path / "a.nc", [time, levels, LAT, LON], lambda time, plev, **_: plev + time)
    for keys in ({}, {"months": [2]}, {"level": 700}):
        with pytest.raises(InputError, match=r"\(level\).*850, 500"):
            cells(path, **keys)
    with pytest.raises(InputError, match="3 time steps"):
        cells(path, level=500)
    np.testing.assert_allclose(cells(path, level=500, months=[2, 3])[0], 500 + (31 + 60) / 2)


def test_twelve_levels_are_not_the_months(tmp_path):
    path = write_netcdf(tmp_path / "a.nc", [("depth", np.arange(12), {}), LAT, LON], lambda depth, **_: depth)
    with pytest.raises(InputError, match="level"):
        cells(path, months=[1])
    np.testing.assert_array_equal(cells(path, level=3)[0], 3)


def test_a_mean_stamped_with_its_end_belongs_to_its_own_month(tmp_path):
    time = ("time", [31, 59, 90], {"units": "days since 2001-01-01", "bounds": "time_bnds"})
    bounds = [[0, 31], [31, 59], [59, 90]]
    path = write_netcdf(tmp_path / "a.nc", [time, LAT, LON], lambda time, **_: time, time_bounds=bounds)
    np.testing.assert_array_equal(cells(path, months=[1])[0], 31)


@pytest.mark.parametrize(
    ("offset", "units", "calendar", "month"),
    [
        (17_067_072, "hours since 1-1-1 00:00:0.0", "standard", 1),  # NCEP's 1 January 1948
        (17_067_071, "hours since 1-1-1 00:00:0.0", "standard", 12),
        (30, "min since 2001-01-31T23:30:00Z", "gregorian", 2),
        (1, "days since 1900-02-28", "julian", 2),
        (1, "days since 1900-02-28", "proleptic_gregorian", 3),
        (1, "d since 2000-02-28", "NOLEAP", 3),
        (30, "days since 2000-01-01", "360_day", 2),
        (0.5, "years since 2000", "standard", 7),
        (20_010_315.5, "day as %Y%m%d.%f", "standard", 3),
        (1, "fortnights since 2000-01-01", "standard", None),
        (1, "days since 2000-01-01", "none", None),
    ],
)
def test_time_units_and_calendars(offset, units, calendar, month):
    assert month_of(offset, units, calendar) == month


def test_netcdf_4_under_an_accent_is_opened_from_memory_on_windows(tmp_path, monkeypatch):
    plain = tmp_path / "rain.nc"
    rasterio.shutil.copy(write_raster(tmp_path / "rain.tif", RAIN), plain, driver="netCDF", FORMAT="NC4")
    path = plain.rename(tmp_path / "yağış.nc")
    monkeypatch.setattr(raster_copies, "_IS_WINDOWS", True)
    assert open_raster(LayerSource(path=path)).address.isascii()
    np.testing.assert_array_equal(aligned(path, "numbers"), RAIN)


def test_a_zipped_dem_is_read_without_its_quality_layer(tmp_path):
    path = tmp_path / "Tile [1]!.ZIP"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(write_raster(tmp_path / "a.tif", HILLS), "N46/N46_dem.tif")
        archive.write(write_raster(tmp_path / "b.tif", RAIN), "N46/N46_num.tif")
        archive.writestr("__MACOSX/N46/._N46_dem.tif", "")
    np.testing.assert_array_equal(aligned(path), HILLS)
    with zipfile.ZipFile(path, "a") as archive:
        archive.write(tmp_path / "b.tif", "rain.tif")
    with pytest.raises(InputError, match=r"N46_dem\.tif, rain\.tif"):
        aligned(path)


@pytest.mark.parametrize(("header", "separator"), [("", " "), ("X,Y,Z", ",")])
def test_xyz_in_any_order_and_with_holes(tmp_path, header, separator):
    points = np.dstack([*(TRANSFORM * (COL + 0.5, ROW + 0.5)), HILLS])[ROW != COL]
    path = tmp_path / "dem.xyz"
    np.savetxt(path, np.random.default_rng(0).permutation(points), delimiter=separator, header=header, comments="")
    np.testing.assert_array_equal(aligned(path, crs=UTM), np.where(ROW == COL, np.nan, HILLS))


def test_xyz_and_a_zip_of_one_tile_are_rasters(tmp_path):
    with zipfile.ZipFile(tmp_path / "tile.zip", "w") as archive:
        archive.write(write_raster(tmp_path / "tile.tif", HILLS), "tile.tif")
    (tmp_path / "tile.xyz").touch()
    assert file_kind(tmp_path / "tile.zip") == file_kind(tmp_path / "tile.xyz") == "raster"


def test_scattered_points_are_no_raster(tmp_path):
    np.savetxt(tmp_path / "cloud.xyz", np.random.default_rng(0).uniform(0, 1000, (500, 3)))
    with pytest.raises(InputError, match="regular grid"):
        aligned(tmp_path / "cloud.xyz", crs=UTM)
