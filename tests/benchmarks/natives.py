"""Models of the sizes that the targets name, each as our scorer and as its library's own predictor."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from engine.models.catalogue import fixed_params
from engine.models.extreme_boosting import library_xgboost, xgboost_trees
from engine.models.gradient_boosting import booster_trees, library_booster
from engine.study.method import TrainingSettings
from tests.benchmarks.harness import timed

BOOSTED = fixed_params("sgb", TrainingSettings())  # 250 trees of depth 8
LIMA_FOREST = fixed_params("rf", TrainingSettings()) | {"trees": 360, "depth": 11, "rows_per_leaf": 1}


def fastest_booster(problem, rows):
    """Our scorer of LightGBM's model, that model's predictor, and the fastest predictor of a model of that size."""
    light = library_booster(problem, BOOSTED)
    hist = HistGradientBoostingClassifier(
        max_iter=250, max_depth=8, max_leaf_nodes=None, learning_rate=BOOSTED["rate"], early_stopping=False
    ).fit(problem.inputs, problem.is_event)
    extreme = library_xgboost(problem, BOOSTED)
    predictors = {
        "LightGBM": lambda rows: light.predict(rows, raw_score=True, num_threads=1),
        "scikit-learn": hist.decision_function,
        "XGBoost": lambda rows: extreme.inplace_predict(rows, predict_type="margin"),
    }
    fastest = min(predictors, key=lambda name: timed(predictors[name], rows[:50_000], repeats=2)[1])
    # Where it can be, the very same model is on both sides.
    ours, own = (xgboost_trees(extreme), "XGBoost") if fastest == "XGBoost" else (booster_trees(light), "LightGBM")
    return ours, predictors[own], fastest, predictors[fastest]


def agreement(ours, theirs):
    return f"largest difference {np.nanmax(abs(ours - theirs)):.1e}"
