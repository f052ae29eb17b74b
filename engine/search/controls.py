"""Random search and grid search, against which the other optimizers can be judged."""

import math

import numpy as np

from engine.core.i18n import N_
from engine.search.optimizer import Moves, Optimizer, SearchProblem


def _random_moves(problem: SearchProblem) -> Moves:
    while True:
        yield problem.random_points()


def _grid_moves(problem: SearchProblem) -> Moves:
    """Yield every combination of values, or evenly fewer of them where the budget is too small."""
    levels = list(problem.levels)
    while math.prod(levels) > problem.population * problem.generations:
        levels[int(np.argmax(levels))] -= 1
    grid_indices = np.indices(levels).reshape(len(levels), -1).T
    points = (grid_indices + 0.5) / levels
    if problem.settings.minutes or problem.settings.generations_reached:  # the clock may end it in its first corner
        points = problem.rng.permutation(points)
    for first in range(0, len(points), problem.population):
        yield points[first : first + problem.population]


RANDOM_SEARCH = Optimizer(N_("Random search"), N_("Random"), N_("A control: candidates drawn blindly."), _random_moves)
GRID_SEARCH = Optimizer(N_("Grid search"), N_("Grid"), N_("A control: evenly spaced candidates."), _grid_moves)
