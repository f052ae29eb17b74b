"""Particle swarm optimisation (Kennedy and Eberhart 1995)."""

import numpy as np

from engine.core.i18n import N_
from engine.search.optimizer import Arena, Moves, Optimizer, reflected


def _moves(arena: Arena) -> Moves:
    settings, points = arena.settings.pso, arena.scatter()
    velocity, own_best, own_score = (arena.scatter() - points) / 2, points.copy(), np.full(len(points), -np.inf)
    while True:
        scores = yield points
        better = scores > own_score
        own_best[better], own_score[better] = points[better], scores[better]
        velocity = (
            settings.inertia * velocity
            + settings.cognitive * arena.scatter() * (own_best - points)
            + settings.social * arena.scatter() * (own_best[own_score.argmax()] - points)
        ).clip(-settings.max_velocity, settings.max_velocity)
        points = reflected(points + velocity)


PARTICLE_SWARM = Optimizer(
    N_("Particle swarm"), "PSO", N_("Candidates fly towards the best places found so far."), _moves
)
