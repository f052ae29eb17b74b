"""Gravitational search (Rashedi, Nezamabadi-pour and Saryazdi 2009)."""

import numpy as np

from engine.core.i18n import N_
from engine.search.optimizer import Moves, Optimizer, SearchProblem, reflected

_DOMAIN_WIDTH = 4  # gravity acts on the cube as it would on a domain this wide; any wider, and the masses freeze early


def _moves(problem: SearchProblem) -> Moves:
    settings, points = problem.settings.gsa, problem.scatter()
    velocity = np.zeros_like(points)
    for generation in range(problem.generations):
        scores = yield points
        scores = np.where(np.isfinite(scores), scores, scores[np.isfinite(scores)].min(initial=1))
        masses = scores - scores.min() + 1e-12
        elapsed = generation / problem.generations
        heaviest = np.argsort(-masses, kind="stable")[: max(round(settings.masses * (1 - elapsed)), 1)]
        towards = points[heaviest] - points[:, None]
        towards /= np.linalg.norm(towards, axis=2, keepdims=True) + 1e-12
        pull = (problem.rng.random(towards.shape) * towards * masses[heaviest, None]).sum(axis=1) / masses[
            heaviest
        ].sum()
        gravity = settings.gravity / _DOMAIN_WIDTH * np.exp(-settings.decay * elapsed)
        velocity = problem.scatter() * velocity + gravity * pull
        points = reflected(points + velocity)


GRAVITATIONAL_SEARCH = Optimizer(
    N_("Gravitational search"), "GSA", N_("Good candidates are heavy, and attract the others."), _moves
)
