"""Scores many trees on 512 cells at a time, one bit a cell, with no branch that depends on the data.

Number a tree's leaves from left to right. Each split is then the border before some leaf j, and S(j), the set of
cells that end in leaf j or further right, is

    S(j) = (S(first leaf under the split) AND cells above its threshold) OR S(first leaf past the split)

which is one instruction on 512 bits. XORing each S(j) into plane number ctz(j) spells every cell's leaf in Gray
code, and a table turns that into the leaf's value.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from engine.core.kernels import intrinsic, kernel
from engine.core.records import Array

BLOCK_CELLS = 512
MAX_LEAVES = 2**15

_WORDS = BLOCK_CELLS // 64
_SET = ir.VectorType(ir.IntType(64), _WORDS)
_CODES = ir.VectorType(ir.IntType(16), 32)


# numba does not turn eight words into one vector by itself. LLVM splits these to suit any processor.
def _item(context: Any, builder: Any, kind: Any, array: Any, index: Any, item_type: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, item_type.as_pointer()), [index])


@intrinsic
def _combine(_typing: Any, sets: Any, into: Any, first: Any, masks: Any, mask: Any, past: Any, plane: Any) -> Any:
    """sets[into] = sets[first] & masks[mask] | sets[past], and sets[plane] ^= sets[into]."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(array: int, index: int) -> Any:
            return _item(context, builder, signature.args[array], args[array], args[index], _SET)

        within = builder.and_(builder.load(row(0, 2), align=8), builder.load(row(3, 4), align=8))
        result = builder.or_(within, builder.load(row(0, 5), align=8))
        builder.store(result, row(0, 1), align=8)
        builder.store(builder.xor(result, builder.load(row(0, 6), align=8)), row(0, 6), align=8)

    return types.void(sets, types.int64, types.int64, masks, types.int64, types.int64, types.int64), build


@intrinsic
def _add_plane(_typing: Any, codes: Any, sets: Any, plane: Any, weight: Any) -> Any:
    """Add `weight` to the code of each cell that is in sets[plane]."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        bits = builder.bitcast(
            _item(context, builder, signature.args[1], args[1], args[2], _SET), ir.IntType(32).as_pointer()
        )
        lane = builder.insert_element(_CODES(None), args[3], ir.IntType(32)(0))
        weights = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), 32)(None))
        for part in map(ir.IntType(64), range(BLOCK_CELLS // 32)):
            is_in = builder.bitcast(builder.load(builder.gep(bits, [part])), ir.VectorType(ir.IntType(1), 32))
            target = _item(context, builder, signature.args[0], args[0], part, _CODES)
            before = builder.load(target, align=2)
            builder.store(builder.select(is_in, builder.or_(before, weights), before), target, align=2)

    return types.void(codes, sets, types.int64, types.uint16), build


@intrinsic
def _spread_down(_typing: Any, masks: Any, count: Any) -> Any:
    """Add the cells of each set to all the sets before it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        later = cgutils.alloca_once_value(builder, _SET(None))
        with cgutils.for_range(builder, args[1]) as loop:
            place = builder.add(args[1], builder.not_(loop.index))
            own = _item(context, builder, signature.args[0], args[0], place, _SET)
            builder.store(builder.or_(builder.load(later), builder.load(own, align=8)), later)
            builder.store(builder.load(later), own, align=8)

    return types.void(masks, types.int64), build


_PLANES = 16  # they come first among the sets, and S(j) is set _PLANES + j


@kernel
def plan_trees(roots: Array, low: Array, high: Array, mask_of_node: Array, value: Array) -> tuple[Array, ...]:
    """The steps of all trees, where each tree's steps start, its leaves' values by Gray code, and where those start."""
    leaves = np.ones(len(low), np.int32)
    for node in range(len(low) - 1, -1, -1):
        if low[node] >= 0:
            leaves[node] = leaves[low[node]] + leaves[high[node]]
    steps, tables = np.empty((len(low) // 2, 5), np.int32), np.zeros(2 * len(low), np.float32)
    step_starts, table_starts = np.zeros(len(roots), np.int64), np.zeros(len(roots), np.int64)
    first_leaf = np.zeros(len(low), np.int32)
    for tree in range(len(roots) - 1):
        step, size = step_starts[tree], 1
        for node in range(roots[tree], roots[tree + 1]):
            first = first_leaf[node]
            if low[node] < 0:
                tables[table_starts[tree] + (first ^ (first >> 1))] = value[node]
                continue
            border, plane = first + leaves[low[node]], 0
            first_leaf[low[node]], first_leaf[high[node]] = first, border
            while not border >> plane & 1:
                plane += 1
            steps[step, 0], steps[step, 1], steps[step, 2] = _PLANES + border, _PLANES + first, mask_of_node[node]
            steps[step, 3], steps[step, 4] = _PLANES + first + leaves[node], plane
            step += 1
        while size < leaves[roots[tree]]:
            size *= 2
        step_starts[tree + 1], table_starts[tree + 1] = step, table_starts[tree] + size
    return steps, step_starts, tables, table_starts


@kernel
def _aligned_sets(count: int) -> Array:
    words = np.empty((count + 1) * _WORDS, np.uint64)
    skip = -(np.int64(words.ctypes.data) // 8) % _WORDS
    return words[skip : skip + count * _WORDS]


@kernel
def _mark_cells_above(values: Array, thresholds: Array, masks: Array, ranks: Array) -> None:
    """For each of the rising thresholds, the set of cells above it."""
    ranks[:] = 0
    span = len(thresholds)
    while span > 1:  # a binary search, in step for all cells
        half = np.uint32(span // 2)
        for cell in range(len(values)):
            ranks[cell] += half * (values[cell] > thresholds[ranks[cell] + half])
        span -= span // 2
    for word in range(len(masks)):
        masks[word] = 0
    for cell in range(len(values)):
        above = np.uint64(values[cell] > thresholds[ranks[cell]])
        masks[ranks[cell] * _WORDS + cell // 64] |= above << np.uint64(cell % 64)
    _spread_down(masks, len(thresholds))


@kernel
def sweep_trees(
    inputs: Array, thresholds: Array, threshold_starts: Array,
    steps: Array, step_starts: Array, tables: Array, table_starts: Array,
) -> Array:  # fmt: skip
    """The sum of the trees' values for each cell."""
    cell_count, most_leaves = inputs.shape[1], np.diff(step_starts).max() + 1
    out, sums = np.empty(cell_count), np.empty(BLOCK_CELLS, np.float32)
    masks, sets = _aligned_sets(len(thresholds)), _aligned_sets(_PLANES + most_leaves + 1)
    codes, ranks = _aligned_sets(BLOCK_CELLS // 32).view(np.uint16), np.empty(BLOCK_CELLS, np.uint32)
    sets[_PLANES * _WORDS : (_PLANES + 1) * _WORDS] = ~np.uint64(0)
    for start in range(0, cell_count, BLOCK_CELLS):
        end = min(start + BLOCK_CELLS, cell_count)
        for column in range(len(threshold_starts) - 1):
            first, past = threshold_starts[column], threshold_starts[column + 1]
            if first < past:
                own = masks[first * _WORDS : past * _WORDS]
                _mark_cells_above(inputs[column, start:end], thresholds[first:past], own, ranks)
        sums[:] = 0
        for tree in range(len(step_starts) - 1):
            own_steps = steps[step_starts[tree] : step_starts[tree + 1]]
            table, past_last = tables[table_starts[tree] : table_starts[tree + 1]], _PLANES + len(own_steps) + 1
            for word in range(_PLANES * _WORDS):
                sets[word] = 0
            for word in range(_WORDS):
                sets[past_last * _WORDS + word] = 0
            for step in range(len(own_steps)):
                into, first_set, mask = own_steps[step, 0], own_steps[step, 1], own_steps[step, 2]
                _combine(sets, into, first_set, masks, mask, own_steps[step, 3], own_steps[step, 4])
            for cell in range(BLOCK_CELLS):
                codes[cell] = 0
            plane = 0
            while 1 << plane < len(table):
                _add_plane(codes, sets, plane, np.uint16(1 << plane))
                plane += 1
            for cell in range(BLOCK_CELLS):
                sums[cell] += table[codes[cell]]
        out[start:end] = sums[: end - start]
    return out
