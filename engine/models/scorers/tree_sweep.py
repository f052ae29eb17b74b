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
def _item_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, item_type: Any) -> Any:
    """Emit the address of an array's item number `index`, with the array read as items of `item_type`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, item_type.as_pointer()), [index])


@intrinsic
def _combine(_typing: Any, sets: Any, into: Any, first: Any, masks: Any, mask: Any, past: Any, plane: Any) -> Any:
    """Set `sets[into] = sets[first] & masks[mask] | sets[past]`, and then `sets[plane] ^= sets[into]`."""
    sets_type = sets
    masks_type = masks

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        sets, into, first, masks, mask, past, plane = args

        def set_pointer(index: Any) -> Any:
            return _item_pointer(context, builder, sets_type, sets, index, _SET)

        first_set = builder.load(set_pointer(first), align=8)
        above = builder.load(_item_pointer(context, builder, masks_type, masks, mask, _SET), align=8)
        within = builder.and_(first_set, above)
        result = builder.or_(within, builder.load(set_pointer(past), align=8))
        builder.store(result, set_pointer(into), align=8)
        toggled = builder.xor(result, builder.load(set_pointer(plane), align=8))
        builder.store(toggled, set_pointer(plane), align=8)

    return types.void(sets, types.int64, types.int64, masks, types.int64, types.int64, types.int64), build


@intrinsic
def _add_plane(_typing: Any, codes: Any, sets: Any, plane: Any, weight: Any) -> Any:
    """Add `weight` to the code of each cell that is in sets[plane]."""
    codes_type = codes
    sets_type = sets

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        codes, sets, plane, weight = args
        plane_pointer = _item_pointer(context, builder, sets_type, sets, plane, _SET)
        bits = builder.bitcast(plane_pointer, ir.IntType(32).as_pointer())
        lane = builder.insert_element(_CODES(None), weight, ir.IntType(32)(0))
        weights = builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), 32)(None))
        for part in map(ir.IntType(64), range(BLOCK_CELLS // 32)):
            word = builder.load(builder.gep(bits, [part]))
            is_in = builder.bitcast(word, ir.VectorType(ir.IntType(1), 32))
            target = _item_pointer(context, builder, codes_type, codes, part, _CODES)
            before = builder.load(target, align=2)
            after = builder.select(is_in, builder.or_(before, weights), before)
            builder.store(after, target, align=2)

    return types.void(codes, sets, types.int64, types.uint16), build


@intrinsic
def _spread_down(_typing: Any, masks: Any, count: Any) -> Any:
    """Add the cells of each set to all the sets before it."""
    masks_type = masks

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        masks, count = args
        union = cgutils.alloca_once_value(builder, _SET(None))
        with cgutils.for_range(builder, count) as loop:
            index = builder.add(count, builder.not_(loop.index))  # from count − 1 down to 0
            mask = _item_pointer(context, builder, masks_type, masks, index, _SET)
            builder.store(builder.or_(builder.load(union), builder.load(mask, align=8)), union)
            builder.store(builder.load(union), mask, align=8)

    return types.void(masks, types.int64), build


_PLANES = 16  # they come first among the sets, and S(j) is set _PLANES + j


@kernel
def plan_trees(roots: Array, low: Array, high: Array, mask_of_node: Array, value: Array) -> tuple[Array, ...]:
    """Turn trees into the steps and tables that `sweep_trees` runs.

    It returns the steps of all trees, where each tree's steps start, the leaves' values by Gray code, and where each
    tree's values start. A step is one split, as the five indices that `_combine` takes.
    """
    leaves = np.ones(len(low), np.int32)
    for node in range(len(low) - 1, -1, -1):
        if low[node] >= 0:
            leaves[node] = leaves[low[node]] + leaves[high[node]]
    steps = np.empty((len(low) // 2, 5), np.int32)
    tables = np.zeros(2 * len(low), np.float32)
    step_starts = np.zeros(len(roots), np.int64)
    table_starts = np.zeros(len(roots), np.int64)
    first_leaf = np.zeros(len(low), np.int32)
    for tree in range(len(roots) - 1):
        step = step_starts[tree]
        for node in range(roots[tree], roots[tree + 1]):
            first = first_leaf[node]
            if low[node] < 0:
                gray_code = first ^ (first >> 1)
                tables[table_starts[tree] + gray_code] = value[node]
                continue
            border = first + leaves[low[node]]
            first_leaf[low[node]] = first
            first_leaf[high[node]] = border
            plane = 0
            while not (border >> plane) & 1:
                plane += 1
            steps[step, 0] = _PLANES + border
            steps[step, 1] = _PLANES + first
            steps[step, 2] = mask_of_node[node]
            steps[step, 3] = _PLANES + first + leaves[node]
            steps[step, 4] = plane
            step += 1
        table_size = 1
        while table_size < leaves[roots[tree]]:
            table_size *= 2
        step_starts[tree + 1] = step
        table_starts[tree + 1] = table_starts[tree] + table_size
    return steps, step_starts, tables, table_starts


@kernel
def _aligned_sets(count: int) -> Array:
    """Return memory for `count` sets of cells, starting on a cache line."""
    words = np.empty((count + 1) * _WORDS, np.uint64)
    skip = -(np.int64(words.ctypes.data) // 8) % _WORDS
    return words[skip : skip + count * _WORDS]


@kernel
def _mark_cells_above(values: Array, thresholds: Array, masks: Array, ranks: Array) -> None:
    """Fill `masks` with the set of cells above each of the rising thresholds. `ranks` is scratch space."""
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
    inputs: Array,
    thresholds: Array,
    threshold_starts: Array,
    steps: Array,
    step_starts: Array,
    tables: Array,
    table_starts: Array,
) -> Array:
    """Return the sum of the trees' values for each cell."""
    cell_count = inputs.shape[1]
    most_leaves = np.diff(step_starts).max() + 1
    out = np.empty(cell_count)
    sums = np.empty(BLOCK_CELLS, np.float32)
    masks = _aligned_sets(len(thresholds))
    sets = _aligned_sets(_PLANES + most_leaves + 1)
    codes = _aligned_sets(BLOCK_CELLS // 32).view(np.uint16)
    ranks = np.empty(BLOCK_CELLS, np.uint32)
    sets[_PLANES * _WORDS : (_PLANES + 1) * _WORDS] = ~np.uint64(0)  # S(0) holds every cell
    for start in range(0, cell_count, BLOCK_CELLS):
        end = min(start + BLOCK_CELLS, cell_count)
        for column in range(len(threshold_starts) - 1):
            first = threshold_starts[column]
            past = threshold_starts[column + 1]
            if first < past:
                column_masks = masks[first * _WORDS : past * _WORDS]
                _mark_cells_above(inputs[column, start:end], thresholds[first:past], column_masks, ranks)
        sums[:] = 0
        for tree in range(len(step_starts) - 1):
            tree_steps = steps[step_starts[tree] : step_starts[tree + 1]]
            table = tables[table_starts[tree] : table_starts[tree + 1]]
            past_last = _PLANES + len(tree_steps) + 1
            for word in range(_PLANES * _WORDS):
                sets[word] = 0
            for word in range(_WORDS):
                sets[past_last * _WORDS + word] = 0
            for step in range(len(tree_steps)):
                into = tree_steps[step, 0]
                first_set = tree_steps[step, 1]
                mask = tree_steps[step, 2]
                past_set = tree_steps[step, 3]
                into_plane = tree_steps[step, 4]
                _combine(sets, into, first_set, masks, mask, past_set, into_plane)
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
