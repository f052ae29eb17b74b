"""Scoring cells and SHAP, on one core but for SHAP, which is timed as the product runs it."""

import numpy as np
import shap
from rasterio.windows import Window
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from engine.evaluation.explanation import explain
from engine.models.catalogue import FAMILIES
from engine.models.fitted import ModelFitter, SingleModel
from engine.models.forest import forest_trees, library_forest
from engine.models.gradient_boosting import booster_trees, library_booster
from engine.study.method import FeatureSettings
from tests.benchmarks.harness import Row, empty_cache, timed
from tests.benchmarks.inputs import WASATCH, planted_samples, seventeen_factors
from tests.benchmarks.natives import BOOSTED, LIMA_FOREST, agreement, fastest_booster


def run():
    with empty_cache():
        stack = seventeen_factors(WASATCH / "dem_tricanyon.tif")
        samples = planted_samples(stack, 5000)
        cells = np.array([factor.raster.read(Window(800, 900, 512, 512)).ravel() for factor in stack.factors])
    pipeline, problem = ModelFitter("sgb", FeatureSettings(), 0).prepare(samples.training_rows(samples.group >= 0))
    inputs = pipeline.inputs(cells)
    rows = np.ascontiguousarray(inputs.T)

    def compare(job, scorer, baseline, target, count, reference=None):
        some = np.ascontiguousarray(inputs[:, :count])
        ours, seconds = timed(scorer.score, some, repeats=3)
        theirs, baseline_seconds = timed(baseline, rows[:count], repeats=2)
        note = f"{count / seconds / 1e6:.2f} M cells/s; "
        note += agreement(ours, reference(rows[:count]) if reference else theirs)
        return Row(f"score {count} cells, {job}", seconds, baseline_seconds, target, note)

    trees, own, fastest, predictor = fastest_booster(problem, rows)
    yield compare(f"boosted trees against {fastest}", trees, predictor, 5, len(rows), own)
    forest = library_forest(problem, LIMA_FOREST)
    yield compare("RF", forest_trees(forest), lambda rows: forest.predict_proba(rows)[:, 1] - 0.5, 4, len(rows))
    svm = SVC(C=150, gamma=2**-7, tol=1e-3).fit(problem.inputs, problem.is_event)
    scorer = FAMILIES["svm"].fit(problem, {"kernel": "rbf", "gamma": 2**-7, "c": 150})
    scorer = scorer.but(vectors=svm.support_vectors_, weights=svm.dual_coef_[0], base=svm.intercept_[0])
    yield compare("RBF SVM", scorer, svm.decision_function, 10, 30_000)
    for metric in ("manhattan", "euclidean"):
        knn = KNeighborsClassifier(11, metric=metric).fit(problem.inputs.astype(float), problem.is_event)
        scorer = FAMILIES["knn"].fit(problem, {"metric": metric, "neighbours": 11})
        yield compare(
            f"KNN {metric}", scorer, lambda rows, knn=knn: knn.predict_proba(rows.astype(float))[:, 1] - 0.5, 3, 30_000
        )

    booster, values = library_booster(problem, BOOSTED), samples.rows.values[:2000]
    model = SingleModel(pipeline=pipeline, scorer=booster_trees(booster))
    ours, seconds = timed(explain, model, values, samples, repeats=2)
    theirs, baseline_seconds = timed(lambda: shap.TreeExplainer(booster).shap_values(problem.inputs[:2000]))
    yield Row("SHAP, 2000 rows", seconds, baseline_seconds, 1, agreement(ours.contributions, theirs))
