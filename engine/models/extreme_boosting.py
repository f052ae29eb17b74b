"""XGBoost."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem, SharedWork
from engine.models.scorers.trees import Tree, Trees


def library_xgboost(problem: Problem, params: Params) -> Any:
    import xgboost

    settings = {"objective": "binary:logistic", "eta": params["rate"], "max_depth": params["depth"], "base_score": 0.5}
    data = xgboost.DMatrix(problem.inputs, problem.is_event, weight=problem.weights, nthread=1)
    return xgboost.train(settings | {"nthread": 1, "seed": problem.seed}, data, params["trees"])


def xgboost_trees(booster: Any) -> Trees:
    trees = []
    for nodes in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        numbers = np.array(nodes["split_conditions"], np.float32)  # a split's threshold, or a leaf's value
        links = (np.array(nodes[name]) for name in ("left_children", "right_children", "split_indices"))
        at_most = np.nextafter(numbers, np.float32(-np.inf))  # XGBoost tests "less than"
        trees.append(Tree(*links, at_most, numbers, np.array(nodes["sum_hessian"])))  # type: ignore[call-arg]
    return Trees.of(trees, booster.num_features(), 0)


def _score_stages(
    problem: Problem, held_out: Array, params: Params, _wanted: list[int], counts: list[int]
) -> Iterator[tuple[int, Array]]:
    booster, rows = library_xgboost(problem, params | {"trees": max(counts)}), np.ascontiguousarray(held_out.T)
    for count in counts:
        yield count, booster.inplace_predict(rows, iteration_range=(0, count), predict_type="margin")


XGBOOST = Family(
    N_("XGBoost"),
    N_("Boosted trees with a penalty on complexity."),
    lambda problem, params: xgboost_trees(library_xgboost(problem, params)),
    {
        "trees": Parameter(N_("Trees"), 100, (1, 5000), range(25, 301, 25)),
        "rate": Parameter(N_("Learning rate"), 0.3, (1e-4, 1), (0.01, 0.03, 0.1, 0.3)),
        "depth": Parameter(N_("Depth"), 6, (1, 14), (2, 3, 4, 6, 8)),
    },
    SharedWork("trees", _score_stages),
)
