import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from engine.models.svm_solver import solve_dual


def dual_objective(matrix, weights):
    return abs(weights).sum() - weights @ matrix @ weights / 2


@pytest.mark.parametrize("seed", range(24))
def test_it_meets_the_conditions_of_the_optimum_and_reaches_libsvms(seed):
    """On unequal labels, and on rounded points, many of which repeat with both labels."""
    rng = np.random.default_rng(seed)
    decimals = 6 if seed % 2 else 0
    kernel = ("linear", "rbf", "poly")[seed % 3]
    row_count = rng.integers(20, 400)
    width = rng.integers(1, 6)
    points = rng.normal(size=(row_count, width)).round(decimals)
    signal = points[2:, 0] + rng.normal(size=row_count - 2)
    is_event = np.append([True, False], signal > rng.uniform(0, 1.5))
    matrix = pairwise_kernels(points, metric=kernel).astype(np.float32)
    costs = 10 ** rng.uniform(-3, 1.5) * np.where(is_event, 1, is_event.sum() / (~is_event).sum())
    weights, base = solve_dual(matrix, is_event, costs, 10**8)

    labels = np.where(is_event, 1, -1)
    shares = labels * weights / costs
    margins = labels * (matrix @ weights + base)
    assert weights.sum() == pytest.approx(0, abs=1e-8)
    assert 0 <= shares.min() <= shares.max() <= 1
    assert (margins[shares < 1] > 1 - 1e-3).all()
    assert (margins[shares > 0] < 1 + 1e-3).all()
    library = SVC(kernel="precomputed").fit(matrix, is_event, costs)
    expected = np.zeros(len(points))
    expected[library.support_] = library.dual_coef_[0]
    assert dual_objective(matrix, weights) == pytest.approx(dual_objective(matrix, expected), rel=1e-3)


def test_two_points_get_the_border_half_way():
    points = np.array([[1], [5]], np.float32)
    weights, base = solve_dual(points @ points.T, np.array([False, True]), np.full(2, 10.0), 10)
    assert (weights @ points[:, 0], base) == pytest.approx((0.5, -1.5))


def test_too_few_steps_or_an_overflowed_kernel_give_nothing():
    is_event = np.arange(10) < 5
    costs = np.ones(10)
    assert solve_dual(np.eye(10, dtype=np.float32), is_event, costs, 3) is None
    assert solve_dual(np.full((10, 10), np.inf, np.float32), is_event, costs, 1000) is None
