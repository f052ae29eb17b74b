"""Particle swarm optimisation (Kennedy and Eberhart 1995)."""

import numpy as np

from engine.core.i18n import N_
from engine.search.optimizer import Moves, Optimizer, SearchProblem, reflected


def _moves(problem: SearchProblem) -> Moves:
    settings, points = problem.settings.pso, problem.scatter()
    velocity, own_best, own_score = (problem.scatter() - points) / 2, points.copy(), np.full(len(points), -np.inf)
    while True:
        scores = yield points
        better = scores > own_score
        own_best[better], own_score[better] = points[better], scores[better]
        velocity = (
            settings.inertia * velocity
            + settings.cognitive * problem.scatter() * (own_best - points)
            + settings.social * problem.scatter() * (own_best[own_score.argmax()] - points)
        ).clip(-settings.max_velocity, settings.max_velocity)
        points = reflected(points + velocity)


PARTICLE_SWARM = Optimizer(
    N_("Particle swarm"), "PSO", N_("Candidates fly towards the best places found so far."), _moves
)
