"""Sequential minimal optimisation on a whole kernel matrix (Fan, Chen and Lin 2005).

It picks its steps and stops by libsvm's rules, but its loops are vectorised and every C reads the same matrix.
"""

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12  # the sigmoid kernel can bend the wrong way
_LOWEST = -(2**63)


@kernel(inline="always")
def _bits(value: float) -> np.int64:
    return np.float64(value).view(np.int64)


@kernel(inline="always")
def _rank(value: float) -> int:
    """Return a whole number in the order of the floats. Only a maximum of whole numbers is vectorised."""
    bits: int = _bits(value)
    return bits ^ ((bits >> 63) & (2**63 - 1))


@kernel(inline="always")
def _last_row_with(ranks: Array, rank: int) -> int:
    last = 0
    for row in range(len(ranks)):
        last = max(last, row if ranks[row] == rank else 0)
    return last


@kernel
def _optimise(
    matrix: Array, weights: Array, residuals: Array, lower: Array, upper: Array, steps: int, tolerance: float
) -> bool:
    """Optimise the weights in place, and tell whether they converged.

    Each step moves weight within the pair of rows that gains most. A row's residual is its label less its score so far.
    """
    diagonal = np.diag(matrix).astype(np.float64)
    ranks = np.empty(len(weights), np.int64)
    can_rise = weights < upper
    can_fall = weights > lower
    rising = 0
    falling = 0
    change = 0.0
    for _step in range(steps):
        # Apply the last step to the residuals. The row with the largest one rises next.
        rising_kernel = matrix[rising]
        falling_kernel = matrix[falling]
        top_rank = _LOWEST
        for row in range(len(residuals)):
            residual = residuals[row] - change * (np.float64(rising_kernel[row]) - falling_kernel[row])
            residuals[row] = residual
            rank = _rank(residual) if can_rise[row] else _LOWEST
            ranks[row] = rank
            top_rank = max(top_rank, rank)
        rising = _last_row_with(ranks, top_rank)

        # The row that gains most as its partner falls. Products stand in for branches, to keep the loop vectorised.
        rising_kernel = matrix[rising]
        rising_residual = residuals[rising]
        rising_diagonal = diagonal[rising]
        top_rank = _LOWEST
        violations = 0
        for row in range(len(residuals)):
            gap = max(rising_residual - residuals[row], 0.0) * can_fall[row]
            curvature = max(rising_diagonal + diagonal[row] - 2.0 * rising_kernel[row], _LEAST_CURVATURE)
            rank = _bits(gap * gap / curvature)
            ranks[row] = rank
            top_rank = max(top_rank, rank)
            violations += gap >= tolerance
        if not violations:
            return True
        falling = _last_row_with(ranks, top_rank)

        # Move as much weight as helps, within both rows' bounds.
        curvature = max(rising_diagonal + diagonal[falling] - 2.0 * rising_kernel[falling], _LEAST_CURVATURE)
        room_to_rise = upper[rising] - weights[rising]
        room_to_fall = weights[falling] - lower[falling]
        change = min((rising_residual - residuals[falling]) / curvature, room_to_rise, room_to_fall)
        weights[rising] = upper[rising] if change == room_to_rise else weights[rising] + change
        weights[falling] = lower[falling] if change == room_to_fall else weights[falling] - change
        for row in (rising, falling):
            can_rise[row] = weights[row] < upper[row]
            can_fall[row] = weights[row] > lower[row]
    return False


def solve_dual(matrix: Array, is_event: Array, costs: Array, steps: int) -> tuple[Array, float] | None:
    """Return each row's signed weight and the base of the score, or None if it did not converge within the steps."""
    if not np.isfinite(matrix.diagonal()).all():  # the largest values lie there
        return None
    labels = np.where(is_event, -1.0, 1.0)  # libsvm's signs: the sigmoid kernel's optimum depends on the start
    lower = np.minimum(labels * costs, 0)
    upper = np.maximum(labels * costs, 0)
    weights = np.zeros(len(labels))
    residuals = labels.copy()
    if not _optimise(matrix, weights, residuals, lower, upper, steps, _TOLERANCE):
        return None
    can_rise = weights < upper
    can_fall = weights > lower
    is_on_margin = can_rise & can_fall
    if is_on_margin.any():
        base = residuals[is_on_margin].mean()
    else:
        base = (residuals[can_rise].max() + residuals[can_fall].min()) / 2
    return -weights, -float(base)
