import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from engine.search.catalogue import OPTIMIZERS
from engine.search.optimizer import SearchProblem
from engine.study.method import TrainingSettings

FUNCTIONS = {  # each with the half-width of its usual domain, and its least value 0 at 0
    "sphere": (5.12, lambda x: (x**2).sum(axis=1)),
    "rastrigin": (5.12, lambda x: (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)),
    "ackley": (
        32.8,
        lambda x: (
            20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - np.exp(np.cos(2 * np.pi * x).mean(axis=1))
        ),
    ),
    "rosenbrock": (2.05, lambda x: (100 * (x[:, 1:] + 1 - (x[:, :-1] + 1) ** 2) ** 2 + x[:, :-1] ** 2).sum(axis=1)),
}


def least_found(optimizer, function, seed, population=25, generations=250):
    """In four dimensions, with the optimum moved off the centre, which some optimizers favour."""
    (half_width, cost), rng = FUNCTIONS[function], np.random.default_rng(seed)
    optimum = rng.uniform(0.2, 0.8, 4)
    moves = OPTIMIZERS[optimizer].moves(SearchProblem((1000,) * 4, population, generations, TrainingSettings(), rng))
    points, least = next(moves), []
    for generation in range(generations):
        assert points.shape == (population, 4)
        assert 0 <= points.min() <= points.max() <= 1
        costs = cost((points - optimum) * 2 * half_width)
        least.append(costs.min())
        points = moves.send(-costs) if generation < generations - 1 else points
    return min(least)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("optimizer", ["pso", "gsa", "cs"])
def test_it_beats_random_search_at_an_equal_budget(optimizer, function):
    own, blind = (np.array([least_found(name, function, seed) for seed in range(30)]) for name in (optimizer, "random"))
    assert mannwhitneyu(own, blind, alternative="less").pvalue < 0.01
    assert np.median(own) < np.median(blind) / 2


@pytest.mark.parametrize("optimizer", ["pso", "gsa", "cs"])
def test_it_converges(optimizer):
    assert max(least_found(optimizer, "sphere", seed) for seed in range(10)) < 1e-4


def test_grid_search_visits_each_point_once_or_thins_the_grid():
    def visited(generations):
        points = np.vstack(
            list(OPTIMIZERS["grid"].moves(SearchProblem((3, 8), 4, generations, TrainingSettings(), None)))
        )
        return [tuple(cell) for cell in (points * (3, 8)).astype(int)]

    assert sorted(visited(6)) == list(np.ndindex(3, 8))
    assert len(set(visited(3))) == 12
