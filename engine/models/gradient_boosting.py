"""Stochastic gradient boosting and the classic GBM, both trained by LightGBM."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem, SharedWork
from engine.models.scorers.trees import Tree, Trees

_ZERO = np.float32(1e-35)
_MAX_ROWS_PER_TREE = 20_000  # on large studies this bounds the time of a fit


def library_booster(problem: Problem, params: Params) -> Any:
    import lightgbm

    # Without num_leaves and bagging_freq, LightGBM silently ignores the depth and the share of rows.
    settings = {
        "objective": "binary",
        "learning_rate": params["rate"],
        "max_depth": params.get("depth", -1),
        "num_leaves": 2 ** params["depth"] if "depth" in params else params["splits"] + 1,
        "min_data_in_leaf": min(params["rows_per_leaf"], max(len(problem.inputs) // 20, 1)),
        "bagging_fraction": min(params["row_share"], _MAX_ROWS_PER_TREE / len(problem.inputs)),
        "bagging_freq": 1,
        "max_bin": 63,
        "seed": problem.seed,
    } | {"num_threads": 1, "deterministic": True, "force_row_wise": True, "verbosity": -1}
    data = lightgbm.Dataset(problem.inputs, problem.is_event, weight=problem.weights)
    return lightgbm.train(settings, data, params["trees"], keep_training_booster=True)


def booster_trees(booster: Any) -> Trees:
    blocks = booster.model_to_string().split("end of trees")[0].split("\nTree=")[1:]
    return Trees.of(
        [_tree(dict(line.split("=") for line in block.splitlines()[1:] if line)) for block in blocks],
        booster.num_feature(),
        0,
    )


def _tree(fields: dict[str, str]) -> Tree:
    """LightGBM numbers its splits from 0 and its leaves from -1 down. Here the leaves follow the splits."""

    def numbers(name: str, dtype: type = float) -> Array:
        return np.array(fields[name].split(), dtype)

    leaves = int(fields["num_leaves"])
    low, high = (
        np.where(child < 0, leaves - 2 - child, child)
        for child in (numbers("left_child", int), numbers("right_child", int))
    )
    # It reads anything within its "zero" as 0, so a threshold just below 0 must exclude all of that.
    threshold = numbers("threshold")
    threshold[(threshold < 0) & (threshold >= -_ZERO)] = np.nextafter(-_ZERO, np.float32(-1))
    per_split = (
        np.append(values, np.full(leaves, -1)) for values in (low, high, numbers("split_feature", int), threshold)
    )
    cover = np.append(numbers("internal_count"), numbers("leaf_count") if leaves > 1 else 1)
    return Tree(*per_split, np.append(np.zeros(leaves - 1), numbers("leaf_value")), cover)  # type: ignore[call-arg]


def _fit(problem: Problem, params: Params) -> Trees:
    return booster_trees(library_booster(problem, params))


def _score_stages(
    problem: Problem, held_out: Array, params: Params, _wanted: list[int], counts: list[int]
) -> Iterator[tuple[int, Array]]:
    """The first trees of a long model are a short one. Fitting the longest at once is quicker than fitting again."""
    booster, rows = library_booster(problem, params | {"trees": max(counts)}), np.ascontiguousarray(held_out.T)
    scores, done = np.zeros(len(rows)), 0
    for count in sorted(counts):
        if done < booster.num_trees():
            scores = scores + booster.predict(rows, done, count - done, raw_score=True, num_threads=1)
        done = count
        yield count, scores


_ROW_SHARE = Parameter(N_("Share of rows per tree"), 0.5, (0.05, 1))

STOCHASTIC_BOOSTING = Family(
    N_("Stochastic gradient boosting (SGB)"),
    N_("Many trees, each mending the last on half of the rows."),
    _fit,
    {
        "trees": Parameter(N_("Trees"), 250, (1, 5000), range(50, 501, 50)),
        "rate": Parameter(N_("Learning rate"), 0.0125, (1e-4, 1), (0.005, 0.0075, 0.01, 0.0125, 0.015)),
        "depth": Parameter(N_("Depth"), 8, (1, 14), range(1, 11)),
        "rows_per_leaf": Parameter(N_("Least rows per leaf"), 20, (1, 10_000)),
        "row_share": _ROW_SHARE,
    },
    SharedWork("trees", _score_stages),
)
GRADIENT_BOOSTING = Family(
    N_("Gradient boosting (GBM)"),
    N_("Small trees, each mending the last."),
    _fit,
    {
        "trees": Parameter(N_("Trees"), 100, (1, 5000), range(25, 301, 25)),
        "rate": Parameter(N_("Learning rate"), 0.3, (1e-4, 1), (0.01, 0.03, 0.1, 0.3)),
        "splits": Parameter(N_("Splits per tree"), 8, (1, 1000), (1, 2, 4, 8, 16)),
        "rows_per_leaf": Parameter(N_("Least rows per leaf"), 10, (1, 10_000)),
        "row_share": _ROW_SHARE,
    },
    SharedWork("trees", _score_stages),
)
