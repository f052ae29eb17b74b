import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from engine.search.catalogue import OPTIMIZERS
from engine.search.optimizer import SearchProblem
from engine.study.method import TrainingSettings


def sphere(x):
    return (x**2).sum(axis=1)


def rastrigin(x):
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def ackley(x):
    funnel = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1)))
    ripples = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    return 20 + np.e - funnel - ripples


def rosenbrock(x):
    valley = x[:, 1:] + 1 - (x[:, :-1] + 1) ** 2
    return (100 * valley**2 + x[:, :-1] ** 2).sum(axis=1)


FUNCTIONS = {  # each with the half-width of its usual domain, and its least value 0 at 0
    "sphere": (5.12, sphere),
    "rastrigin": (5.12, rastrigin),
    "ackley": (32.8, ackley),
    "rosenbrock": (2.05, rosenbrock),
}


def least_cost(optimizer, function, seed, population=25, generations=250):
    """Minimise in four dimensions, with the optimum moved off the centre, which some optimizers favour."""
    half_width, cost = FUNCTIONS[function]
    rng = np.random.default_rng(seed)
    optimum = rng.uniform(0.2, 0.8, 4)
    moves = OPTIMIZERS[optimizer].moves(SearchProblem((1000,) * 4, population, generations, TrainingSettings(), rng))
    points = next(moves)
    least = []
    for generation in range(generations):
        assert points.shape == (population, 4)
        assert 0 <= points.min() <= points.max() <= 1
        costs = cost((points - optimum) * 2 * half_width)
        least.append(costs.min())
        if generation < generations - 1:
            points = moves.send(-costs)
    return min(least)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("optimizer", ["pso", "gsa", "cs"])
def test_it_beats_random_search_at_an_equal_budget(optimizer, function):
    guided = [least_cost(optimizer, function, seed) for seed in range(30)]
    blind = [least_cost("random", function, seed) for seed in range(30)]
    assert mannwhitneyu(guided, blind, alternative="less").pvalue < 0.01
    assert np.median(guided) < np.median(blind) / 2


@pytest.mark.parametrize("optimizer", ["pso", "gsa", "cs"])
def test_it_converges(optimizer):
    assert max(least_cost(optimizer, "sphere", seed) for seed in range(10)) < 1e-4


def test_grid_search_visits_each_point_once_or_thins_the_grid():
    def visited(generations):
        problem = SearchProblem((3, 8), population=4, generations=generations, settings=TrainingSettings(), rng=None)
        points = np.vstack(list(OPTIMIZERS["grid"].moves(problem)))
        return [tuple(cell) for cell in (points * (3, 8)).astype(int)]

    assert sorted(visited(6)) == list(np.ndindex(3, 8))
    assert len(set(visited(3))) == 12
