"""Cuckoo search (Yang and Deb 2009). Each generation lays one egg for each nest, so that budgets compare."""

import math

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array
from engine.search.optimizer import Moves, Optimizer, SearchProblem, reflected

_BETA = 1.5
_SIGMA = (  # of Mantegna's way to draw Lévy flights
    math.gamma(1 + _BETA) * math.sin(math.pi * _BETA / 2) / math.gamma((1 + _BETA) / 2) / _BETA / 2 ** ((_BETA - 1) / 2)
) ** (1 / _BETA)


def _levy_flights(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Draw steps that are mostly short and sometimes very long."""
    numerator = rng.normal(0, _SIGMA, shape)
    denominator = abs(rng.normal(size=shape)) ** (1 / _BETA)
    return np.asarray(numerator / denominator)


def _moves(problem: SearchProblem) -> Moves:
    settings = problem.settings.cs
    rng = problem.rng
    nests = problem.random_points()
    first_scores = yield nests
    nest_scores = np.array(first_scores)
    kept_count = len(nests) - round(settings.abandoned_share * len(nests))
    while True:
        best_first = np.argsort(-nest_scores, kind="stable")
        flights = _levy_flights(rng, nests.shape)
        # Flights scale with the distance between two nests: the whole domain at first, less as the nests gather.
        span = rng.permutation(nests) - rng.permutation(nests)
        eggs = nests + settings.step * flights * span / 2
        abandoned = best_first[kept_count:]
        eggs[abandoned] = nests[best_first[0]] + problem.random_points()[abandoned] * span[abandoned]
        eggs = reflected(eggs)
        egg_scores = yield eggs
        is_better = egg_scores >= nest_scores
        nests[is_better] = eggs[is_better]
        nest_scores[is_better] = egg_scores[is_better]


CUCKOO_SEARCH = Optimizer(N_("Cuckoo search"), "CS", N_("Random flights, while the worst nests are rebuilt."), _moves)
