"""Exact TreeSHAP (Lundberg and others 2020), for all rows at once and without the GIL.

At a leaf, let z be the share of the training weight that passes an input's tests on the way, and o whether the row
does. That input's part of the leaf's value is (o − z) times the integral, over t from 0 to 1, of the product of
z + (o − z) t for the other inputs. A few Gauss-Legendre points give that integral exactly.
"""

from functools import cache

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array
from engine.models.scorers.trees import Trees

_MAX_POINTS = 32  # exact for paths of 64 distinct inputs


@cache
def _quadrature_rules() -> Array:
    rules = np.zeros((2, _MAX_POINTS + 1, _MAX_POINTS))
    for count in range(1, _MAX_POINTS + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[:, count, :count] = (points + 1) / 2, weights / 2
    return rules


def tree_shap(trees: Trees, inputs: Array) -> Array:
    """Inputs by rows, on the scale of the raw score."""
    rules = _quadrature_rules()
    splits, parent = np.flatnonzero(trees.low >= 0), np.full(len(trees.low), -1)
    parent[trees.low[splits]] = parent[trees.high[splits]] = splits
    return np.asarray(_shap(inputs, parent, trees.low, trees.column, trees.threshold, trees.value, trees.cover, *rules))


@kernel
def _shap(
    inputs: Array, parent: Array, low: Array, column: Array, threshold: Array, value: Array, cover: Array,
    points: Array, weights: Array,
) -> Array:  # fmt: skip
    width, rows = inputs.shape
    out, product = np.zeros((width, rows)), np.empty(rows)
    used, place_of, share = np.empty(width, np.int64), np.full(width, -1), np.empty(width)
    passes = np.empty((width, rows), np.bool_)
    for leaf in range(len(low)):
        node, count = leaf, 0
        while low[leaf] < 0 and parent[node] >= 0:
            split = parent[node]
            if place_of[column[split]] < 0:
                place_of[column[split]], used[count], share[count], count = count, column[split], 1.0, count + 1
                passes[count - 1] = True
            place, values, limit, is_low = (
                place_of[column[split]],
                inputs[column[split]],
                threshold[split],
                low[split] == node,
            )
            share[place] *= cover[node] / cover[split]
            own = passes[place]
            for row in range(rows):
                own[row] &= (values[row] <= limit) == is_low
            node = split
        rule = min((count + 1) // 2, _MAX_POINTS)
        for point in range(rule):
            t = points[rule, point]
            product[:] = value[leaf] * weights[rule, point]
            for place in range(count):
                own, if_in, if_out = passes[place], share[place] + (1 - share[place]) * t, share[place] * (1 - t)
                for row in range(rows):
                    product[row] *= if_in if own[row] else if_out
            for place in range(count):
                own, sums = passes[place], out[used[place]]
                if_in, if_out = (1 - share[place]) / (share[place] + (1 - share[place]) * t), -1 / (1 - t)
                for row in range(rows):
                    sums[row] += product[row] * (if_in if own[row] else if_out)
        for place in range(count):
            place_of[used[place]] = -1
    return out
