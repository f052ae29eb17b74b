"""Particle swarm optimisation (Kennedy and Eberhart 1995)."""

import numpy as np

from engine.core.i18n import N_
from engine.search.optimizer import Moves, Optimizer, SearchProblem, reflected


def _moves(problem: SearchProblem) -> Moves:
    settings = problem.settings.pso
    points = problem.random_points()
    velocity = (problem.random_points() - points) / 2
    personal_best = points.copy()
    personal_best_score = np.full(len(points), -np.inf)
    while True:
        scores = yield points
        is_better = scores > personal_best_score
        personal_best[is_better] = points[is_better]
        personal_best_score[is_better] = scores[is_better]
        swarm_best = personal_best[personal_best_score.argmax()]
        cognitive_pull = settings.cognitive * problem.random_points() * (personal_best - points)
        social_pull = settings.social * problem.random_points() * (swarm_best - points)
        velocity = settings.inertia * velocity + cognitive_pull + social_pull
        velocity = velocity.clip(-settings.max_velocity, settings.max_velocity)
        points = reflected(points + velocity)


PARTICLE_SWARM = Optimizer(
    N_("Particle swarm"), "PSO", N_("Candidates fly towards the best places found so far."), _moves
)
