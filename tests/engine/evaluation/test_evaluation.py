import itertools
import math
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import shap
from matplotlib._pylab_helpers import Gcf
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.evaluation.capture import rate_curve
from engine.evaluation.explanation import background_rows, explain, explain_run, permutation_importance
from engine.evaluation.permutation_shap import permutation_shap
from engine.evaluation.scores import grade, score_runs
from engine.evaluation.tree_shap import tree_shap
from engine.evaluation.trust import outside_applicability
from engine.models import cat_boosting, gradient_boosting
from engine.models.catalogue import FAMILIES, fixed_params
from engine.models.fitted import Calibration, Ensemble, ModelFitter
from engine.reports.explanation_topics import beeswarm
from engine.reports.geotiff import save_geotiff
from engine.reports.items import ReportContext, render
from engine.reports.place_card import describe_place
from engine.results import Results
from engine.search.training import train
from engine.study.method import FeatureSettings, TrainingSettings
from engine.study.products import EvaluationSettings
from engine.study.settings import Study
from engine.workflow.runner import Runner
from tests.engine.models.libraries import library_forest
from tests.makers import (
    POINTS,
    mixed_samples,
    points_at,
    run_steps,
    samples_of,
    small_study,
    write_raster,
    write_shapes,
)

SAMPLES = mixed_samples()
ROWS = SAMPLES.training_rows(~SAMPLES.is_test)


def params_of(name):
    return fixed_params(name, TrainingSettings()) | {"trees": 15}


def fitted(name, **features):
    return (
        ModelFitter(name, FeatureSettings(**features), 0)
        .fit(ROWS, params_of(name))
        .but(calibration=Calibration(slope=1.7, offset=0.3))
    )


@pytest.mark.filterwarnings("ignore:LightGBM binary")
@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("sgb", gradient_boosting.library_booster),
        ("rf", library_forest),
        ("catboost", cat_boosting.library_catboost),
    ],
)
def test_tree_shap_equals_the_shap_library(name, library):
    problem = ModelFitter(name, FeatureSettings(), 0).prepare(ROWS)[1]
    params = params_of(name) | {"depth": 4 if name == "catboost" else 8}
    expected = shap.TreeExplainer(library(problem, params)).shap_values(problem.inputs[:40])
    found = tree_shap(FAMILIES[name].fit(problem, params), np.ascontiguousarray(problem.inputs[:40].T)).T
    np.testing.assert_allclose(
        found, expected[..., 1] if name == "rf" else expected, atol=0.02 if name == "catboost" else 1e-8
    )


@pytest.mark.parametrize("features", [{}, {"pca": True}, {"encoding": "grouped_woe"}], ids=["raw", "pca", "grouped"])
@pytest.mark.parametrize("name", [*FAMILIES, "ensemble"])
def test_contributions_add_up_to_the_models_output(name, features):
    model = (
        Ensemble(members=[fitted("lr", **features), fitted("sgb", **features)])
        if name == "ensemble"
        else fitted(name, **features)
    )
    found = explain(model, ROWS.values[:20], SAMPLES)
    np.testing.assert_allclose(1 / (1 + np.exp(-found.log_odds)), model.index(ROWS.values[:20].T), atol=1e-5)


def test_permutation_shap_is_close_to_the_shapley_values_by_their_definition():
    model, row = fitted("svm"), ROWS.values[0]
    background = background_rows(SAMPLES)

    def worth(present):
        return model.calibration.log_odds(model.raw(np.where(np.isin(range(5), present), row, background).T)).mean()

    exact = [
        sum(
            (worth([*others, own]) - worth(others)) / math.comb(4, size) / 5
            for size in range(5)
            for others in itertools.combinations(set(range(5)) - {own}, size)
        )
        for own in range(5)
    ]
    np.testing.assert_allclose(explain(model, row[None], SAMPLES).contributions[0], exact, atol=0.03)


def global_random_state():
    _name, key, *rest = np.random.get_state()  # noqa: NPY002
    return key.tolist(), rest


def test_an_additive_model_gets_its_exact_shapley_values():
    model = fitted("gam")
    row = ROWS.values[0]
    background = background_rows(SAMPLES)
    exact = []
    for factor in range(len(row)):
        without_factor = np.where(np.arange(len(row)) == factor, background, row)
        exact.append(model.raw(row[:, None])[0] - model.raw(without_factor.T).mean())
    contributions = explain(model, row[None], SAMPLES).contributions[0]
    np.testing.assert_allclose(contributions, np.array(exact) * model.calibration.slope, atol=1e-6)


def test_a_factor_whose_values_lie_close_together_still_gets_its_part():
    def score(factors):
        return 1e9 * factors[0] + factors[1]

    parts = permutation_shap(score, np.array([[3e-9, 5]]), np.array([[1e-9, 1]]), seed=0)
    np.testing.assert_allclose(parts, [[2, 4]])


@pytest.mark.parametrize("factor_count", [1, 2, 7])
def test_permutation_shap_is_exact_where_factors_act_in_pairs(factor_count):
    """An order and its reverse put each of a pair first once, so each gets half of what the two do together."""
    rng = np.random.default_rng(factor_count)
    pairs = rng.normal(size=(factor_count, factor_count))
    pairs += pairs.T
    rows = rng.normal(size=(5, factor_count))
    background = rng.normal(size=(3, factor_count))
    exact = np.mean([(rows - start) * ((rows + start) @ pairs) for start in background], axis=0)
    parts = permutation_shap(lambda factors: (factors * (pairs @ factors)).sum(axis=0), rows, background, seed=0)
    np.testing.assert_allclose(parts, exact, atol=1e-10)


def test_a_row_equal_to_the_background_has_no_contributions():
    rows = np.ones((1, 3))
    parts = permutation_shap(lambda factors: factors.sum(axis=0), rows, np.ones((4, 3)), seed=0)
    assert parts.tolist() == [[0, 0, 0]]


def test_permutation_shap_ignores_the_thread_count_and_the_global_random_state(monkeypatch, capsys):
    model = fitted("knn")
    monkeypatch.setenv("VERSANT_THREADS", "1")
    state = global_random_state()
    alone = explain(model, ROWS.values[:70], SAMPLES)
    assert global_random_state() == state

    finished = threading.Event()

    def draw_meanwhile():
        while not finished.wait(0.0005):
            np.random.random()  # noqa: NPY002

    monkeypatch.setenv("VERSANT_THREADS", "4")
    other_thread = threading.Thread(target=draw_meanwhile)
    other_thread.start()
    try:
        side_by_side = explain(model, ROWS.values[:70], SAMPLES)
    finally:
        finished.set()
        other_thread.join()
    np.testing.assert_array_equal(side_by_side.contributions, alone.contributions)
    assert capsys.readouterr() == ("", "")


def test_an_explanation_can_be_cancelled_part_of_the_way():
    fractions = []

    def cancel(fraction, _text):
        fractions.append(fraction)
        if fraction > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        explain(fitted("svm"), ROWS.values[:200], SAMPLES, Progress(cancel))
    assert 0 < fractions[-1] < 0.1


def test_shap_loads_only_on_need():
    script = """
import sys
import engine.reports.explanation_topics, engine.workflow.batch
assert "shap" not in sys.modules
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr


def test_the_beeswarm_is_the_same_each_time_and_leaves_no_trace(practice):
    draw = beeswarm(ReportContext(practice.project.study, practice.plan.results())).draw
    state = global_random_state()
    first = render(draw, (6, 4), 50)
    assert global_random_state() == state
    np.random.random()  # noqa: NPY002
    np.testing.assert_array_equal(render(draw, (6, 4), 50), first)
    assert not Gcf.get_all_fig_managers()


def test_the_beeswarm_shows_each_factors_values_and_greys_those_without_order(practice):
    results = practice.plan.results()
    context = ReportContext(practice.project.study, results)
    figure = Figure()
    beeswarm(context).draw(figure)
    axes = figure.axes[0]
    swarms = [dots for dots in axes.collections if len(dots.get_offsets())]
    from_the_bottom = results.explanation.ranking[::-1]
    assert {results.samples.columns[factor].kind for factor in from_the_bottom} >= {"continuous", "categorical"}
    for factor, dots, label in zip(from_the_bottom, swarms, axes.get_yticklabels(), strict=True):
        assert label.get_text() == context.factor_labels[factor]
        assert not label.get_parse_math()
        assert sorted(dots.get_offsets()[:, 0]) == sorted(results.explanation.contributions[:, factor])
        dots.update_scalarmappable()
        is_grey = not np.ptp(dots.get_facecolors()[:, :3], axis=1).any()
        assert is_grey == (results.samples.columns[factor].kind != "continuous")
    assert axes.get_xlabel() == "Effect on the index (SHAP value)"


def test_explanations_recover_the_planted_rule(practice):
    found = practice.plan.results()
    names = [column.name for column in found.samples.columns]
    geology, faults, slope = (names.index(name) for name in ("geology", "faults", "slope"))
    shale = next(code for code, name in found.samples.columns[geology].classes.items() if name == "shale")
    for run in found.training.runs:
        own = explain_run(run, found.samples, 200, SILENT)
        assert set(own.ranking[:3]) == {slope, geology, faults}, run.name
        assert found.importance.runs[run.name][names.index("roads")] < 25
        for factor, sign, values in (
            (slope, 1, own.values[:, slope]),
            (faults, -1, own.values[:, faults]),
            (geology, 1, own.values[:, geology] == shale),
        ):
            assert sign * np.corrcoef(values, own.contributions[:, factor])[0, 1] > 0.5


def test_a_clicked_cell_tells_the_map_and_its_factors(practice):
    results = practice.plan.results()
    rows = results.samples.rows
    context = ReportContext(practice.project.study, results)
    card = describe_place(context, rows.x[0], rows.y[0])
    assert card.zone == "very high"  # it is a mapped event
    assert f"index {results.map_model.model.index(rows.values[:1].T)[0]:.2f}" in card.details[0]
    assert sorted(factor.value for factor in card.factors) == sorted(rows.values[0])
    assert describe_place(context, 0, 0) is None


def test_copies_of_an_event_do_not_narrow_the_interval():
    def width(samples):
        training = train(Study.model_validate({"training": {"runs": "lr"}}), samples, SILENT)
        scores = score_runs(samples, training, EvaluationSettings(), 0, SILENT).runs["lr"]
        assert scores.low["auc"] < scores.test["auc"] < scores.high["auc"]
        return scores.high["auc"] - scores.low["auc"]

    copies = samples_of(
        np.repeat(SAMPLES.rows.values, 9, 0),
        np.repeat(SAMPLES.is_event, 9),
        SAMPLES.columns,
        np.repeat(SAMPLES.group, 9),
    )
    assert width(copies) == pytest.approx(width(SAMPLES), rel=0.25)


def test_grades_and_rate_curves():
    assert list(map(grade, (0.55, 0.65, 0.75, 0.85, 0.95))) == ["poor", "average", "good", "very good", "excellent"]
    area_share, event_share = rate_curve(np.array([4, 4, 3, 1]), np.ones(4), np.array([1, 2, 3, 4]))
    assert (area_share.tolist(), event_share.tolist()) == ([0, 0.25, 0.5, 0.75, 1], [0, 0.5, 0.75, 0.75, 1])


def test_applicability_marks_far_values_of_weighty_factors_and_unseen_classes():
    cells = np.tile(ROWS.values[0], (4, 1))
    cells[1, 0], cells[2, 1], cells[3, 4] = 40, 4000, 77
    assert outside_applicability(SAMPLES, np.array([100, 0, 10, 10, 0]), cells.T, SILENT).tolist() == [
        False,
        True,
        False,
        True,
    ]


def test_applicability_equals_a_search_of_all_training_rows(monkeypatch):
    monkeypatch.setattr("engine.evaluation.trust._BATCH_CELLS", 300)
    cells = np.tile(ROWS.values, (2, 1)).T.copy()
    cells[0] *= np.random.default_rng(0).uniform(1, 4, cells.shape[1])
    importance = np.array([100, 30, 10, 10, 0])
    monkeypatch.setattr("engine.evaluation.trust._FIRST_REFERENCE_ROWS", (4, 40, 10**6))
    in_parts = outside_applicability(SAMPLES, importance, cells, SILENT)
    monkeypatch.setattr("engine.evaluation.trust._FIRST_REFERENCE_ROWS", ())
    np.testing.assert_array_equal(in_parts, outside_applicability(SAMPLES, importance, cells, SILENT))
    assert 0.05 < in_parts.mean() < 0.95


def test_checking_against_other_events_and_maps_leaves_the_map_alone(practice, tmp_path):
    before, study = practice.plan.results(), practice.project.study
    save_geotiff(before.susceptibility.classes.map.raster, tmp_path / "classes.tif")
    check = {"official_map": tmp_path / "classes.tif", "earlier_edition": tmp_path / "classes.tif"}
    runner = Runner(replace(practice.project, study=study.but(check=check)))
    found = runner.run([Results.check])
    assert list(runner.seconds) == ["check"]
    np.testing.assert_allclose(found.check.official.capture.events, found.check.ours.capture.events)
    assert found.check.ours.capture.events.sum() == pytest.approx(before.inventory.events.used)
    assert np.trapezoid(found.check.ours.event_share, found.check.ours.area_share) > 0.75
    assert found.check.change.areas_km2 == pytest.approx([0, 0, before.susceptibility.classes.map.areas_km2.sum(), 0])


@pytest.mark.parametrize("codes", [(5, 4, 3, 2, 1), (6, 2, 3, 4, 5)], ids=["counts down", "ends in a mark"])
def test_an_official_map_whose_last_number_is_not_its_worst_is_asked_for_its_order(practice, tmp_path, codes):
    classes = practice.plan.results().susceptibility.classes.map.raster
    recoded = np.array([0, *codes], np.uint8)[classes.read()]
    path = write_raster(tmp_path / "official.tif", recoded, classes.grid.transform, crs=classes.grid.crs, nodata=0)

    def checked(**order):
        study = practice.project.study.but(check={"official_map": path, **order})
        return Runner(replace(practice.project, study=study)).run([Results.check]).check

    with pytest.raises(InputError, match="may not be the highest"):
        checked()
    check = checked(official_order=[str(code) for code in codes])
    np.testing.assert_allclose(check.official.capture.events, check.ours.capture.events)


def test_balakot_trained_up_to_2006_predicts_its_later_landslides(real_data):
    folder = real_data / "balakot"
    inventory = {"path": folder / "landslides.shp", "date": "Year_obs"}
    settings = {
        "area": {"dem": folder / "AW3D30.tif"},
        "inventory": inventory,
        "validation": {"split": "time", "test_from": 2007},
    }
    found = run_steps(Study.model_validate(settings | {"training": {"runs": "lr"}}), Results.scores)
    assert found.samples.events.read == 3820
    samples, run = found.samples, found.training.runs[0]
    later, area = run.fitted[samples.is_test & samples.is_event], run.model.index(samples.area.values.T)
    against_the_area = roc_auc_score([1] * len(later) + [0] * len(area), np.append(later, area))
    assert found.scores.runs["lr"].test["auc"] == pytest.approx(against_the_area, abs=0.02)
    assert against_the_area > 0.7


def test_an_updated_inventory_is_judged_by_its_new_events_alone(tmp_path):
    study, new = small_study(tmp_path, training={"runs": "lr"}), points_at(np.arange(15, 65, 8), np.full(7, 40))

    def check(name, events):
        return run_steps(study.but(check={"events": write_shapes(tmp_path / name, events)}), Results.check).check

    alone, updated = check("new.gpkg", new), check("all.gpkg", np.append(POINTS, new))
    assert updated.ours.capture.events.sum() == 7
    np.testing.assert_array_equal(updated.ours.event_share, alone.ours.event_share)
    assert (len(alone.notices), updated.notices[0].values["old"]) == (0, "64")
    with pytest.raises(InputError, match="study's own"):
        check("old.gpkg", POINTS)


def test_without_a_test_set_noise_that_a_model_learned_by_heart_is_not_important():
    drawn = mixed_samples(3000)  # in 400, chance alone can give noise about 5
    samples = samples_of(drawn.rows.values, drawn.is_event, drawn.columns, test_share=0, repeats=1)
    study = Study(training={"runs": "xgboost"})
    importance = permutation_importance(study, samples, train(study, samples, SILENT), SILENT).runs["xgboost"]
    assert importance[0] == pytest.approx(100)
    assert importance[1:4].max() < 5


def test_an_unseen_class_of_a_factor_that_is_left_out_is_not_unfamiliar():
    cell, importance = np.append(ROWS.values[0, :4], 77)[:, None], np.array([100, 0, 10, 10, 0])
    assert outside_applicability(SAMPLES, importance, cell, SILENT)[0]
    assert not outside_applicability(SAMPLES, importance, cell, SILENT, ["rock"])[0]
