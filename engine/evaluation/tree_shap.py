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
def _quadrature_rules() -> tuple[Array, Array]:
    """Return the points and the weights on 0 to 1. Row n of each holds the rule of n points."""
    points = np.zeros((_MAX_POINTS + 1, _MAX_POINTS))
    weights = np.zeros((_MAX_POINTS + 1, _MAX_POINTS))
    for count in range(1, _MAX_POINTS + 1):
        rule_points, rule_weights = np.polynomial.legendre.leggauss(count)
        points[count, :count] = (rule_points + 1) / 2
        weights[count, :count] = rule_weights / 2
    return points, weights


def tree_shap(trees: Trees, inputs: Array) -> Array:
    """Return the SHAP values of the trees' raw score. Both they and `inputs` are inputs by rows."""
    points, weights = _quadrature_rules()
    splits = np.flatnonzero(trees.low >= 0)
    parent = np.full(len(trees.low), -1)
    parent[trees.low[splits]] = splits
    parent[trees.high[splits]] = splits
    return np.asarray(
        _sum_leaves(inputs, parent, trees.low, trees.column, trees.threshold, trees.value, trees.cover, points, weights)
    )


@kernel
def _sum_leaves(
    inputs: Array,
    parent: Array,
    low: Array,
    column: Array,
    threshold: Array,
    value: Array,
    cover: Array,
    points: Array,
    weights: Array,
) -> Array:
    width, rows = inputs.shape
    shap_values = np.zeros((width, rows))
    product = np.empty(rows)
    # Each distinct input that is tested on the way to a leaf gets a slot.
    input_of_slot = np.empty(width, np.int64)
    slot_of_input = np.full(width, -1)
    share = np.empty(width)  # z
    passes = np.empty((width, rows), np.bool_)  # o
    for leaf in range(len(low)):
        # Climb from the leaf to its root. A node that is no leaf fills no slot, and so adds nothing.
        node = leaf
        slot_count = 0
        while low[leaf] < 0 and parent[node] >= 0:
            split = parent[node]
            if slot_of_input[column[split]] < 0:
                slot_of_input[column[split]] = slot_count
                input_of_slot[slot_count] = column[split]
                share[slot_count] = 1.0
                passes[slot_count] = True
                slot_count += 1
            slot = slot_of_input[column[split]]
            values = inputs[column[split]]
            limit = threshold[split]
            is_low = low[split] == node
            share[slot] *= cover[node] / cover[split]
            row_passes = passes[slot]
            for row in range(rows):
                row_passes[row] &= (values[row] <= limit) == is_low
            node = split

        # At each point, multiply the terms of all inputs, and then divide out each input's own.
        point_count = min((slot_count + 1) // 2, _MAX_POINTS)
        for point in range(point_count):
            t = points[point_count, point]
            product[:] = value[leaf] * weights[point_count, point]
            for slot in range(slot_count):
                row_passes = passes[slot]
                if_passed = share[slot] + (1 - share[slot]) * t
                if_failed = share[slot] * (1 - t)
                for row in range(rows):
                    product[row] *= if_passed if row_passes[row] else if_failed
            for slot in range(slot_count):
                row_passes = passes[slot]
                sums = shap_values[input_of_slot[slot]]
                if_passed = (1 - share[slot]) / (share[slot] + (1 - share[slot]) * t)
                if_failed = -1 / (1 - t)
                for row in range(rows):
                    sums[row] += product[row] * (if_passed if row_passes[row] else if_failed)

        for slot in range(slot_count):
            slot_of_input[input_of_slot[slot]] = -1
    return shap_values
