"""K nearest neighbours."""

from collections.abc import Iterator
from typing import get_args

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem, SharedWork
from engine.models.scorers.neighbours import MAX_NEIGHBOURS, Metric, Neighbours


def _fit(problem: Problem, params: Params) -> Neighbours:
    order = np.random.default_rng(problem.seed).permutation(len(problem.inputs))  # or ties would all go to one label
    points = problem.inputs[order]
    is_event = problem.is_event[order]
    return Neighbours(metric=params["metric"], count=params["neighbours"], points=points, is_event=is_event)


def _score_every_count(
    problem: Problem, held_out: Array, params: Params, _wanted: list[int], counts: list[int]
) -> Iterator[tuple[int, Array]]:
    """Give the scores for each number of neighbours, from one search for the most."""
    model = _fit(problem, params | {"neighbours": max(counts)})
    votes = model.votes(held_out)
    return ((count, model.share(votes[:, :count])) for count in counts)


NEAREST_NEIGHBOURS = Family(
    N_("Nearest neighbours (KNN)"),
    N_("A vote of the most similar samples."),
    _fit,
    {
        "metric": Parameter(
            N_("Distance"), "manhattan", get_args(Metric), ("euclidean", "manhattan", "chebyshev", "minkowski")
        ),
        "neighbours": Parameter(N_("Neighbours"), 11, (1, MAX_NEIGHBOURS), range(1, 51)),
    },
    SharedWork("neighbours", _score_every_count),
    row_limit=50_000,
)
