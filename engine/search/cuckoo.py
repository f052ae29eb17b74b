"""Cuckoo search (Yang and Deb 2009). Each generation lays one egg for each nest, so that budgets compare."""

import math

import numpy as np

from engine.core.i18n import N_
from engine.search.optimizer import Moves, Optimizer, SearchProblem, reflected

_BETA = 1.5
_SIGMA = (  # of Mantegna's way to draw Lévy flights
    math.gamma(1 + _BETA) * math.sin(math.pi * _BETA / 2) / math.gamma((1 + _BETA) / 2) / _BETA / 2 ** ((_BETA - 1) / 2)
) ** (1 / _BETA)


def _moves(problem: SearchProblem) -> Moves:
    settings, rng, nests = problem.settings.cs, problem.rng, problem.scatter()
    quality = np.array((yield nests))
    while True:
        ranked = np.argsort(-quality, kind="stable")
        flights = rng.normal(0, _SIGMA, nests.shape) / abs(rng.normal(size=nests.shape)) ** (1 / _BETA)
        # Flights scale with the distance between two nests: the whole domain at first, less as the nests gather.
        span = rng.permutation(nests) - rng.permutation(nests)
        eggs = nests + settings.step * flights * span / 2
        abandoned = ranked[len(nests) - round(settings.abandoned_share * len(nests)) :]
        eggs[abandoned] = nests[ranked[0]] + problem.scatter()[abandoned] * span[abandoned]
        eggs = reflected(eggs)
        scores = yield eggs
        better = scores >= quality
        nests[better], quality[better] = eggs[better], scores[better]


CUCKOO_SEARCH = Optimizer(N_("Cuckoo search"), "CS", N_("Random flights, while the worst nests are rebuilt."), _moves)
