"""Nearest neighbours by brute force. A rough float32 pass, 64 points at a time, finds the few worth an exact look."""

from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from pydantic import model_validator

from engine.core.kernels import intrinsic, kernel
from engine.core.records import Array, Flags, Float32s, Record, require

Metric = Literal["manhattan", "euclidean", "minkowski", "chebyshev"]  # the powers 1, 2, 3 and infinity
MAX_NEIGHBOURS = 500

_LANES, _BATCH = 64, 8  # points in a block; cells that read a block while it is in the processor's nearest cache
_FARTHEST_BITS = int(np.float32(3e38).view(np.int32))  # finite, since the padding lies at infinity
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(ir.IntType(32), _LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any], of: Any = _FLOATS) -> Any:
    """Where `array[indices]` starts."""
    zeros = [ir.IntType(64)(0)] * (kind.ndim - len(indices))
    start = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, array), indices + zeros
    )
    return builder.bitcast(start, of.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    lane = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(lane, lane, _INTS(None))


def _measurer(power: int) -> Any:
    @intrinsic
    def measure(
        _typing: Any, blocks: Any, queries: Any, rough: Any, least: Any, block: Any, cell: Any, group: Any
    ) -> Any:
        """Puts the distances of a block in `rough[cell, block]`, and lowers `least[cell, group]` to them."""

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def at(array: int, *indices: Any, of: Any = _FLOATS) -> Any:
                return _address(context, builder, signature.args[array], args[array], list(indices), of)

            block, cell, group = args[4:]
            width = builder.extract_value(context.make_array(queries)(context, builder, args[1]).shape, 1)
            rows, query = at(0, block), at(1, cell, of=ir.FloatType())
            total = cgutils.alloca_once_value(builder, _FLOATS(None))
            with cgutils.for_range(builder, width) as loop:
                row = builder.load(builder.gep(rows, [loop.index]), align=4)
                gap = builder.fsub(row, _spread(builder, builder.load(builder.gep(query, [loop.index]))))
                if power != 2:
                    gap = builder.bitcast(
                        builder.and_(builder.bitcast(gap, _INTS), _INTS([2**31 - 1] * _LANES)), _FLOATS
                    )
                term, before = gap, builder.load(total)
                if power == 4:
                    builder.store(builder.select(builder.fcmp_ordered(">", gap, before), gap, before), total)
                else:
                    for _ in range(power - 1):
                        term = builder.fmul(term, gap, flags=["contract"])
                    builder.store(builder.fadd(before, term, flags=["contract"]), total)
            found, lowest = builder.load(total), builder.load(at(3, cell, group), align=4)
            builder.store(found, at(2, cell, block), align=4)
            lowest = builder.select(builder.fcmp_ordered("<", found, lowest), found, lowest)
            builder.store(lowest, at(3, cell, group), align=4)

        return types.void(blocks, queries, rough, least, types.int64, types.int64, types.int64), build

    return measure


@intrinsic
def _within(_typing: Any, rough: Any, cell: Any, block: Any, bound: Any) -> Any:
    """A bit for each of `rough[cell, block]` that is no more than the bound."""

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        found = builder.load(_address(context, builder, rough, args[0], list(args[1:3])), align=4)
        return builder.bitcast(builder.fcmp_ordered("<=", found, _spread(builder, args[3])), ir.IntType(64))

    return types.uint64(rough, types.int64, types.int64, types.float32), build


@intrinsic
def _lowest_bit(_typing: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(1))


_measure_1, _measure_2, _measure_3, _measure_max = map(_measurer, (1, 2, 3, 4))


@kernel(inline="always")
def _distance(points: Array, point: int, queries: Array, cell: int, power: int) -> float:
    """Without the root, which changes no order."""
    total = 0.0
    for column in range(queries.shape[1]):
        gap = abs(np.float64(points[point, column]) - queries[cell, column])
        total = max(total, gap) if power == 4 else total + gap * (gap if power > 1 else 1) * (gap if power > 2 else 1)
    return total


@kernel(inline="always")
def _bound(least: Array, cell: int, count: int) -> np.float32:
    """A distance within which lie at least `count` points, and few more. Floats bisect well by their bits."""
    bits, low, high = least[cell].reshape(-1).view(np.int32), np.int32(_FARTHEST_BITS), np.int32(0)
    for at in range(len(bits)):
        low, high = min(low, bits[at]), max(high, bits[at])
    high = min(high, np.int32(_FARTHEST_BITS))
    for _halving in range(8):
        middle, within = np.int32(low + (high - low) // 2), np.int32(0)
        for at in range(len(bits)):
            within = np.int32(within + (bits[at] <= middle))
        low, high = (low, middle) if within >= count else (middle, high)
    return np.float32(np.int32(high).view(np.float32) * 1.0002 + 1e-30)  # for the rounding of the rough distances


@kernel
def _aligned(rows: int, vectors: int) -> Array:
    """Rows of vectors that start on a cache line. Across two lines, each load costs twice."""
    memory = np.empty(rows * vectors * _LANES + 16, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + rows * vectors * _LANES].reshape(rows, vectors, _LANES)


@kernel
def _nearest(points: Array, blocks: Array, inputs: Array, count: int, power: int) -> Array:
    found, distances = np.zeros((inputs.shape[1], count), np.int32), np.empty(count)
    queries, groups = np.empty((_BATCH, len(inputs)), np.float32), min(-(-4 * count // _LANES), len(blocks))
    rough, least = _aligned(_BATCH, len(blocks)), _aligned(_BATCH, groups)
    for first in range(0, len(found), _BATCH):
        cells, least[:] = min(_BATCH, len(found) - first), np.inf
        for cell in range(cells):
            for column in range(len(inputs)):
                queries[cell, column] = inputs[column, first + cell]
        for block in range(len(blocks)):
            group = block % groups
            for cell in range(cells):
                if power == 1:
                    _measure_1(blocks, queries, rough, least, block, cell, group)
                elif power == 2:
                    _measure_2(blocks, queries, rough, least, block, cell, group)
                elif power == 3:
                    _measure_3(blocks, queries, rough, least, block, cell, group)
                else:
                    _measure_max(blocks, queries, rough, least, block, cell, group)
        for cell in range(cells):
            bound, nearest, distances[:] = _bound(least, cell, count), found[first + cell], np.inf
            for block in range(len(blocks)):
                hits = _within(rough, cell, block, bound)
                while hits:
                    point, hits = block * _LANES + _lowest_bit(hits), hits & (hits - np.uint64(1))
                    distance, rank = _distance(points, point, queries, cell, power), count - 1
                    if distance < distances[rank]:
                        while rank and distance < distances[rank - 1]:
                            distances[rank], nearest[rank], rank = distances[rank - 1], nearest[rank - 1], rank - 1
                        distances[rank], nearest[rank] = distance, point
    return found


class PointIndex:
    def __init__(self, points: Array, metric: Metric) -> None:
        self._points, self._power = np.ascontiguousarray(points, np.float32), get_args(Metric).index(metric) + 1
        padded = np.pad(self._points, ((0, -len(points) % _LANES), (0, 0)), constant_values=np.inf)
        self._blocks = _aligned(len(padded) // _LANES, points.shape[1])
        self._blocks[:] = padded.reshape(-1, _LANES, points.shape[1]).transpose(0, 2, 1)

    def nearest(self, inputs: Array, count: int) -> Array:
        """For each cell, the indices of its nearest points, the nearest first. Of equals, the earlier wins."""
        return np.asarray(_nearest(self._points, self._blocks, inputs, min(count, len(self._points)), self._power))


class Neighbours(Record):
    kind: Literal["neighbours"] = "neighbours"
    metric: Metric
    count: int
    points: Float32s
    is_event: Flags

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.points.ndim == 2 and self.points.size and np.isfinite(self.points).all(), "bad points")
        require(self.is_event.shape == self.points.shape[:1] and 0 < self.count <= MAX_NEIGHBOURS, "bad count")
        return self

    @property
    def width(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def _index(self) -> PointIndex:
        return PointIndex(self.points, self.metric)

    def votes(self, inputs: Array) -> Array:
        return self.is_event[self._index.nearest(inputs, self.count)]

    def share(self, votes: Array) -> Array:
        """The events' share of the votes, less a half, with both labels weighing the same in all."""
        events = votes.sum(axis=1) * (~self.is_event).sum()
        return np.asarray(events / (events + (~votes).sum(axis=1) * self.is_event.sum()) - 0.5)

    def score(self, inputs: Array) -> Array:
        return self.share(self.votes(inputs))
