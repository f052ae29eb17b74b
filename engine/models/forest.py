"""Random forest."""

from typing import Any

from engine.core.i18n import N_
from engine.models.family import Family, Parameter, Params, Problem
from engine.models.scorers.trees import Tree, Trees

# On large studies this bounds the time of the fit and of the map.
_MAX_ROWS_PER_TREE = 20_000


def library_forest(problem: Problem, params: Params) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    rows, width = problem.inputs.shape
    return RandomForestClassifier(
        params["trees"],
        max_depth=params["depth"],
        max_features=min(params["factors_per_split"], width) or "sqrt",
        min_samples_leaf=params["rows_per_leaf"],
        min_samples_split=params["rows_to_split"],
        max_samples=min(round(problem.weights.sum()), rows, _MAX_ROWS_PER_TREE),
        random_state=problem.seed,
    ).fit(problem.inputs, problem.is_event, problem.weights)


def forest_trees(forest: Any) -> Trees:
    trees = [
        Tree(
            nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold,
            nodes.value[:, 0, 1] / len(forest.estimators_), nodes.weighted_n_node_samples,
        )
        for nodes in (member.tree_ for member in forest.estimators_)
    ]  # fmt: skip
    return Trees.of(trees, forest.n_features_in_, -0.5)


RANDOM_FOREST = Family(
    N_("Random forest"),
    N_("The mean of many deep decision trees."),
    lambda problem, params: forest_trees(library_forest(problem, params)),
    {
        "trees": Parameter(N_("Trees"), 200, (1, 2000)),
        "depth": Parameter(N_("Depth"), 11, (1, 64), (5, 8, 11, 16)),
        "factors_per_split": Parameter(N_("Factors per split"), 0, (0, 2000), (2, 4, 7, 11)),
        "rows_per_leaf": Parameter(N_("Least rows per leaf"), 10, (1, 10_000), (1, 3, 10, 30)),
        "rows_to_split": Parameter(N_("Least rows to split"), 5, (2, 10_000)),
    },
)
