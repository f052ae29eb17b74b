"""Gravitational search (Rashedi, Nezamabadi-pour and Saryazdi 2009)."""

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array
from engine.search.optimizer import Moves, Optimizer, SearchProblem, reflected

_DOMAIN_WIDTH = 4  # gravity acts on the cube as it would on a domain this wide; any wider, and the masses freeze early


def _masses(scores: Array) -> Array:
    """Return each point's mass: its lead over the worst. One that did not converge counts as the worst."""
    is_finite = np.isfinite(scores)
    scores = np.where(is_finite, scores, scores[is_finite].min(initial=1))
    return np.asarray(scores - scores.min() + 1e-12)


def _pull(points: Array, masses: Array, attractor_count: int, rng: np.random.Generator) -> Array:
    """Return the pull of the heaviest points on each point, with a random strength along each axis."""
    heaviest = np.argsort(-masses, kind="stable")[:attractor_count]
    directions = points[heaviest] - points[:, None]
    directions /= np.linalg.norm(directions, axis=2, keepdims=True) + 1e-12
    forces = rng.random(directions.shape) * directions * masses[heaviest, None]
    return np.asarray(forces.sum(axis=1) / masses[heaviest].sum())


def _moves(problem: SearchProblem) -> Moves:
    settings = problem.settings.gsa
    points = problem.random_points()
    velocity = np.zeros_like(points)
    for generation in range(problem.generations):
        scores = yield points
        elapsed = generation / problem.generations
        attractor_count = max(round(settings.masses * (1 - elapsed)), 1)
        pull = _pull(points, _masses(scores), attractor_count, problem.rng)
        gravity = settings.gravity / _DOMAIN_WIDTH * np.exp(-settings.decay * elapsed)
        velocity = problem.random_points() * velocity + gravity * pull
        points = reflected(points + velocity)


GRAVITATIONAL_SEARCH = Optimizer(
    N_("Gravitational search"), "GSA", N_("Good candidates are heavy, and attract the others."), _moves
)
