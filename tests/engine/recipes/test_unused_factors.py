import numpy as np
import pytest

from engine.core.errors import InputError
from engine.project.project import Project
from engine.results import Results
from engine.workflow.batch import run_to_folder
from tests.makers import COL, ROW, run_steps, small_study, write_raster

SETTINGS = {"training": {"runs": "lr"}}


def rain(folder, width):
    return {"name": "rain", "path": write_raster(folder / f"rain{width}.tif", (800.0 + ROW * COL)[:, :width])}


def test_a_left_out_layer_gives_the_map_and_the_samples_of_a_study_without_it(tmp_path):
    without = run_steps(small_study(tmp_path, **SETTINGS), Results.index)
    features = {"exclude": "rain", "groups": {"weather": "rain"}}
    study = small_study(tmp_path, factors=[rain(tmp_path, 50)], features=features, **SETTINGS)
    results = run_to_folder(Project(study), tmp_path / "out").plan.results()
    np.testing.assert_array_equal(results.samples.rows.values, without.samples.rows.values)
    np.testing.assert_array_equal(results.index.raster.read(), without.index.raster.read())
    assert not results.factors.notices

    used = run_steps(study.set("features.exclude", []), Results.index)
    np.testing.assert_array_equal(np.isnan(used.index.raster.read()), COL >= 50)


@pytest.mark.parametrize("is_in_lender", [False, True])
def test_a_layer_that_a_borrowed_model_does_not_use_blanks_nothing(tmp_path, is_in_lender):
    layers = {"factors": [rain(tmp_path, 80)], "features": {"exclude": "rain"}} if is_in_lender else {}
    study = small_study(tmp_path, **layers, **SETTINGS)
    own = run_to_folder(Project(study), tmp_path / "out", "map").plan.results()
    borrowing = study.but(factors=[rain(tmp_path, 50)], map={"model_from": tmp_path / "out" / "project.versant"})
    borrowed = run_steps(borrowing, Results.index, Results.trust)
    np.testing.assert_array_equal(borrowed.index.raster.read(), own.index.raster.read())
    assert borrowed.trust.applicability.read().all()


def test_the_gaps_of_a_left_out_layer_are_a_stratum(tmp_path):
    settings = {"features": {"exclude": "rain"}, "sampling": {"strata": "rain"}}
    results = run_steps(small_study(tmp_path, factors=[rain(tmp_path, 50)], **settings), Results.samples)
    samples = results.samples
    _rows, cols = results.area.grid.cells_at(samples.rows.x, samples.rows.y)
    assert (cols[samples.is_event] >= 50).mean() == 3 / 8
    assert (cols[~samples.is_event] >= 50).mean() == pytest.approx(3 / 8, abs=0.15)


def test_a_misspelt_name_is_refused(tmp_path):
    with pytest.raises(InputError, match="no factor rian"):
        run_steps(small_study(tmp_path, factors=[rain(tmp_path, 50)], features={"exclude": "rian"}), Results.samples)


def test_edges_for_an_aspect_are_refused_with_a_fix(tmp_path):
    study = small_study(tmp_path, features={"manual_bins": {"Aspect": [90, 180], "slope": [10]}}, **SETTINGS)
    with pytest.raises(InputError, match="cannot be cut at bin edges") as refusal:
        run_steps(study, Results.training)
    assert study.set(*refusal.value.fixes["Remove the edges"]).features.manual_bins == {"slope": (10,)}
