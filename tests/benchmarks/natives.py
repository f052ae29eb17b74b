"""Models of the sizes that the targets name, each as our scorer and as its library's own predictor."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from engine.models.catalogue import fixed_params
from engine.models.extreme_boosting import library_xgboost, xgboost_trees
from engine.models.gradient_boosting import booster_trees, library_booster
from engine.study.method import TrainingSettings
from tests.benchmarks.harness import timed

BOOSTED = fixed_params("sgb", TrainingSettings())  # 250 trees of depth 8
LIMA_FOREST = fixed_params("rf", TrainingSettings()) | {"trees": 360, "depth": 11, "rows_per_leaf": 1}


@dataclass(frozen=True)
class BoosterContest:
    """Our scorer of boosted trees, and the libraries' predictors that it is measured against."""

    scorer: object
    predict_same_model: Callable  # the values should agree with this one's
    fastest_library: str
    predict_fastest: Callable  # the time to beat is this one's


def fastest_booster(problem, rows):
    """Fits boosted trees of one size in three libraries, and returns our scorer with the fastest of them."""
    lightgbm = library_booster(problem, BOOSTED)
    scikit_learn = HistGradientBoostingClassifier(
        max_iter=250, max_depth=8, max_leaf_nodes=None, learning_rate=BOOSTED["rate"], early_stopping=False
    ).fit(problem.inputs, problem.is_event)
    xgboost = library_xgboost(problem, BOOSTED)
    predictors = {
        "LightGBM": lambda rows: lightgbm.predict(rows, raw_score=True, num_threads=1),
        "scikit-learn": scikit_learn.decision_function,
        "XGBoost": lambda rows: xgboost.inplace_predict(rows, predict_type="margin"),
    }
    seconds = {name: timed(predict, rows[:50_000], repeats=2)[1] for name, predict in predictors.items()}
    fastest = min(seconds, key=seconds.get)
    # Where it can be, the very same model is on both sides.
    if fastest == "XGBoost":
        return BoosterContest(xgboost_trees(xgboost), predictors["XGBoost"], fastest, predictors[fastest])
    return BoosterContest(booster_trees(lightgbm), predictors["LightGBM"], fastest, predictors[fastest])


def agreement(ours, theirs):
    """Returns a note of the largest difference between two arrays."""
    return f"largest difference {np.nanmax(abs(ours - theirs)):.1e}"
