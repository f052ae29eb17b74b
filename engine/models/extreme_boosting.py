"""XGBoost."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem, SharedWork
from engine.models.scorers.trees import Tree, Trees

if TYPE_CHECKING:
    from xgboost import Booster


def library_xgboost(problem: Problem, params: Params) -> "Booster":
    """Train XGBoost, and return the library's own model."""
    import xgboost

    settings = {
        "objective": "binary:logistic",
        "eta": params["rate"],
        "max_depth": params["depth"],
        "base_score": 0.5,
        "nthread": 1,
        "seed": problem.seed,
    }
    data = xgboost.DMatrix(problem.inputs, problem.is_event, weight=problem.weights, nthread=1)
    return xgboost.train(settings, data, params["trees"])


def xgboost_trees(booster: "Booster") -> Trees:
    """Convert an XGBoost model to plain trees."""
    saved = json.loads(booster.save_raw("json"))
    trees = []
    for nodes in saved["learner"]["gradient_booster"]["model"]["trees"]:
        conditions = np.array(nodes["split_conditions"], np.float32)  # a split's threshold, or a leaf's value
        tree = Tree(
            low=np.array(nodes["left_children"]),
            high=np.array(nodes["right_children"]),
            column=np.array(nodes["split_indices"]),
            threshold=np.nextafter(conditions, np.float32(-np.inf)),  # XGBoost tests "less than"
            value=conditions,
            cover=np.array(nodes["sum_hessian"]),
        )
        trees.append(tree)
    return Trees.of(trees, width=booster.num_features(), base=0)


def _fit(problem: Problem, params: Params) -> Trees:
    return xgboost_trees(library_xgboost(problem, params))


def _score_stages(
    problem: Problem, held_out: Array, params: Params, _wanted: list[int], counts: list[int]
) -> Iterator[tuple[int, Array]]:
    """Yield the scores for each number of trees, from one fit. The first trees of a long model are a short one."""
    booster = library_xgboost(problem, params | {"trees": max(counts)})
    rows = np.ascontiguousarray(held_out.T)
    for count in counts:
        yield count, booster.inplace_predict(rows, iteration_range=(0, count), predict_type="margin")


XGBOOST = Family(
    N_("XGBoost"),
    N_("Boosted trees with a penalty on complexity."),
    _fit,
    {
        "trees": Parameter(N_("Trees"), 100, (1, 5000), range(25, 301, 25)),
        "rate": Parameter(N_("Learning rate"), 0.3, (1e-4, 1), (0.01, 0.03, 0.1, 0.3)),
        "depth": Parameter(N_("Depth"), 6, (1, 14), (2, 3, 4, 6, 8)),
    },
    SharedWork("trees", _score_stages),
)
