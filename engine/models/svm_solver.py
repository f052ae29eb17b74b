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
    """A whole number in the order of the floats. Only a maximum of whole numbers is vectorised."""
    bits: int = _bits(value)
    return bits ^ ((bits >> 63) & (2**63 - 1))


@kernel(inline="always")
def _last_place(ranks: Array, rank: int) -> int:
    place = 0
    for at in range(len(ranks)):
        place = max(place, at if ranks[at] == rank else 0)
    return place


@kernel
def _optimise(
    matrix: Array, weights: Array, pull: Array, lower: Array, upper: Array, steps: int, tolerance: float
) -> bool:
    """Moves weight within the pair of rows that gains most. A row's pull is its label less its score so far."""
    diagonal, ranks = np.diag(matrix).astype(np.float64), np.empty(len(weights), np.int64)
    can_rise, can_fall = weights < upper, weights > lower
    rising, falling, change = 0, 0, 0.0
    for _step in range(steps):
        one, other, top = matrix[rising], matrix[falling], _LOWEST
        for at in range(len(pull)):
            own = pull[at] - change * (np.float64(one[at]) - other[at])
            pull[at] = own
            rank = _rank(own) if can_rise[at] else _LOWEST
            ranks[at] = rank
            top = max(top, rank)
        rising = _last_place(ranks, top)
        one, most, corner, top, violations = matrix[rising], pull[rising], diagonal[rising], _LOWEST, 0
        for at in range(len(pull)):
            gap = max(most - pull[at], 0.0) * can_fall[at]
            rank = _bits(gap * gap / max(corner + diagonal[at] - 2.0 * one[at], _LEAST_CURVATURE))
            ranks[at] = rank
            top = max(top, rank)
            violations += gap >= tolerance
        if not violations:
            return True
        falling = _last_place(ranks, top)
        curvature = max(corner + diagonal[falling] - 2.0 * one[falling], _LEAST_CURVATURE)
        rise, fall = upper[rising] - weights[rising], weights[falling] - lower[falling]
        change = min((most - pull[falling]) / curvature, rise, fall)
        weights[rising] = upper[rising] if change == rise else weights[rising] + change
        weights[falling] = lower[falling] if change == fall else weights[falling] - change
        for at in (rising, falling):
            can_rise[at], can_fall[at] = weights[at] < upper[at], weights[at] > lower[at]
    return False


def solve_dual(matrix: Array, is_event: Array, costs: Array, steps: int) -> tuple[Array, float] | None:
    """Each row's signed weight, and the base of the score. None if it did not converge within the steps."""
    if not np.isfinite(matrix.diagonal()).all():  # the largest values lie there
        return None
    pull = np.where(is_event, -1.0, 1.0)  # libsvm's signs: the sigmoid kernel's optimum depends on the start
    weights, lower, upper = np.zeros(len(pull)), np.minimum(pull * costs, 0), np.maximum(pull * costs, 0)
    if not _optimise(matrix, weights, pull, lower, upper, steps, _TOLERANCE):
        return None
    can_rise, can_fall = weights < upper, weights > lower
    on_margin = pull[can_rise & can_fall]
    return -weights, -float(on_margin.mean() if len(on_margin) else (pull[can_rise].max() + pull[can_fall].min()) / 2)
