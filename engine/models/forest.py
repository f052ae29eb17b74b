"""Random forest."""

from typing import TYPE_CHECKING

from engine.core.i18n import N_
from engine.models.family import Family, Parameter, Params, Problem
from engine.models.scorers.trees import Tree, Trees

if TYPE_CHECKING:
    from sklearn.ensemble import RandomForestClassifier

# On large studies this bounds the time of the fit and of the map.
_MAX_ROWS_PER_TREE = 20_000


def library_forest(problem: Problem, params: Params) -> "RandomForestClassifier":
    """Train a random forest, and return scikit-learn's own model."""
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


def forest_trees(forest: "RandomForestClassifier") -> Trees:
    """Convert a forest to plain trees, whose sum is the forest's chance of an event less a half."""
    trees = []
    for estimator in forest.estimators_:
        nodes = estimator.tree_
        event_share = nodes.value[:, 0, 1]
        tree = Tree(
            low=nodes.children_left,
            high=nodes.children_right,
            column=nodes.feature,
            threshold=nodes.threshold,
            value=event_share / len(forest.estimators_),
            cover=nodes.weighted_n_node_samples,
        )
        trees.append(tree)
    return Trees.of(trees, width=forest.n_features_in_, base=-0.5)


def _fit(problem: Problem, params: Params) -> Trees:
    return forest_trees(library_forest(problem, params))


RANDOM_FOREST = Family(
    N_("Random forest"),
    N_("The mean of many deep decision trees."),
    _fit,
    {
        "trees": Parameter(N_("Trees"), 200, (1, 2000)),
        "depth": Parameter(N_("Depth"), 11, (1, 64), (5, 8, 11, 16)),
        "factors_per_split": Parameter(N_("Factors per split"), 0, (0, 2000), (2, 4, 7, 11)),
        "rows_per_leaf": Parameter(N_("Least rows per leaf"), 10, (1, 10_000), (1, 3, 10, 30)),
        "rows_to_split": Parameter(N_("Least rows to split"), 5, (2, 10_000)),
    },
)
