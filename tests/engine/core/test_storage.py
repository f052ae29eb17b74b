import os
import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window

from engine.core import cache
from engine.core.errors import InputError
from engine.core.files import atomic_write, fingerprint, require_disk_space
from engine.core.parallel import in_parallel
from engine.core.progress import Cancelled, Progress
from engine.core.raster import make_raster
from tests.makers import HILLS, POINTS, grid_of, raster_of, write_raster, write_shapes

VALUES = np.random.default_rng(0).random((700, 600), np.float32)
VALUES[:256, :256] = np.nan


@pytest.fixture(scope="module")
def raster():
    return raster_of(VALUES)


@given(top=st.integers(-50, 750), left=st.integers(-50, 650), halo=st.integers(0, 9))
def test_any_window_reads_as_the_array_with_gaps_around_it(raster, top, left, halo):
    padded = np.pad(VALUES, 400, constant_values=np.nan)
    expected = padded[400 + top - halo : 700 + top + halo, 400 + left - halo : 440 + left + halo]
    np.testing.assert_array_equal(raster.read(Window(left, top, 40, 300), halo), expected)


def test_single_cells_and_thinning(raster):
    rows, cols = np.random.default_rng(1).integers(600, size=(2, 500))
    np.testing.assert_array_equal(raster.at(np.append(rows, -1), np.append(cols, -1)), [*VALUES[rows, cols], np.nan])
    np.testing.assert_array_equal(raster.thinned(5), VALUES[2::5, 2::5])


def test_a_cancelled_raster_leaves_no_file_and_no_thread(empty_cache):
    def cancel(fraction, _text):
        if fraction:
            raise Cancelled

    empty_cache()
    threads = threading.active_count()
    with pytest.raises(Cancelled):
        make_raster(grid_of(VALUES), lambda tile: VALUES[tile.toslices()], Progress(cancel))
    assert not list(cache.cache_folder().iterdir())
    assert threading.active_count() <= threads


def test_parallel_results_keep_their_order():
    assert list(in_parallel(lambda number: number**2, range(50))) == [number**2 for number in range(50)]


def test_a_fingerprint_follows_sidecars_but_not_the_folder(tmp_path):
    (tmp_path / "a").mkdir()
    path = write_shapes(tmp_path / "a" / "slides.shp", POINTS)
    before = fingerprint(path)
    assert fingerprint(shutil.copytree(path.parent, tmp_path / "b") / path.name) == before
    path.with_suffix(".prj").unlink()
    assert fingerprint(path) not in (before, None)


def test_a_fingerprint_sees_edits_that_a_gis_has_not_yet_merged(tmp_path):
    path = write_shapes(tmp_path / "slides.gpkg", POINTS)
    with closing(sqlite3.connect(path)) as gis:
        gis.execute("pragma journal_mode = wal")
        before = fingerprint(path)
        with gis:
            gis.execute("delete from slides where fid > 9")
        assert fingerprint(path) != before


def test_a_failed_write_leaves_the_last_good_file(tmp_path):
    target = tmp_path / "kept.txt"
    target.write_text("good")
    with pytest.raises(InputError, match="No space"), atomic_write(target) as partial:
        partial.write_text("ha")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["good"]


def test_too_little_disk_is_refused_beforehand(tmp_path):
    with pytest.raises(InputError, match="are free"):
        require_disk_space(tmp_path, 1e18)


def test_pruning_takes_the_least_recently_used_and_only_our_own_files(empty_cache):
    empty_cache()
    old = raster_of(VALUES)
    new = raster_of(VALUES)
    foreign = cache.cache_folder() / "notes.txt"
    foreign.write_text("mine")
    for file in (old.path, foreign):
        os.utime(file, (1, 1))
    cache.prune(limit_bytes=new.path.stat().st_size)
    assert (old.path.exists(), new.path.exists(), foreign.exists()) == (False, True, True)


def test_a_fingerprint_ignores_a_gis_s_statistics_but_not_its_no_data(tmp_path):
    path = write_raster(tmp_path / "dem.tif", HILLS)
    before = fingerprint(path)
    notes = tmp_path / "dem.tif.aux.xml"
    with rasterio.open(path) as dataset:
        dataset.stats()
    assert "STATISTICS_MEAN" in notes.read_text()
    assert fingerprint(path) == before
    notes.write_text(notes.read_text().replace("<Metadata>", "<NoDataValue>900</NoDataValue><Metadata>"))
    assert fingerprint(path) != before


def test_a_folder_of_tiles_counts_without_the_project_and_exports_saved_in_it(tmp_path):
    write_raster(tmp_path / "a.tif", HILLS)
    before = fingerprint(tmp_path)
    (tmp_path / "study.versant").write_text("saved")
    (tmp_path / "exports").mkdir()
    write_raster(tmp_path / "exports" / "classes.tif", HILLS)
    assert fingerprint(tmp_path) == before
    (tmp_path / "exports" / "HDR.ADF").write_text("now it is an Esri grid")
    assert fingerprint(tmp_path) != before
