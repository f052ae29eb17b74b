"""Nearest neighbours by brute force. A rough float32 pass, 64 points at a time, finds the few worth an exact look."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from pydantic import model_validator

from engine.core.kernels import intrinsic, kernel
from engine.core.records import Array, Flags, Float32s, Record, require

Metric = Literal["manhattan", "euclidean", "minkowski", "chebyshev"]  # the powers 1, 2, 3 and infinity
MAX_NEIGHBOURS = 500

# How the kernels know each metric. All but the last are its power.
_MANHATTAN = 1
_EUCLIDEAN = 2
_MINKOWSKI = 3
_CHEBYSHEV = 4
_POWERS = {"manhattan": _MANHATTAN, "euclidean": _EUCLIDEAN, "minkowski": _MINKOWSKI, "chebyshev": _CHEBYSHEV}

_LANES = 64  # points in a block
_BATCH = 8  # cells that read a block while it is in the processor's nearest cache
_FARTHEST_BITS = int(np.float32(3e38).view(np.int32))  # finite, since the padding lies at infinity
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_INTS = ir.VectorType(ir.IntType(32), _LANES)


def _address(
    context: Any, builder: Any, array_type: Any, array: Any, indices: list[Any], item_type: Any = _FLOATS
) -> Any:
    """Emit the address at which `array[indices]` starts."""
    zeros = [ir.IntType(64)(0)] * (array_type.ndim - len(indices))
    structure = context.make_array(array_type)(context, builder, array)
    start = cgutils.get_item_pointer(context, builder, array_type, structure, indices + zeros)
    return builder.bitcast(start, item_type.as_pointer())


def _broadcast(builder: Any, value: Any) -> Any:
    """Emit a vector with the value in every lane."""
    lane = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(lane, lane, _INTS(None))


def _add_gap(builder: Any, total: Any, gap: Any, power: int) -> Any:
    """Emit the distances so far, with the gaps in one more input taken in."""
    if power != _EUCLIDEAN:
        without_sign = builder.and_(builder.bitcast(gap, _INTS), _INTS([2**31 - 1] * _LANES))
        gap = builder.bitcast(without_sign, _FLOATS)
    if power == _CHEBYSHEV:
        return builder.select(builder.fcmp_ordered(">", gap, total), gap, total)
    term = gap
    for _ in range(power - 1):
        term = builder.fmul(term, gap, flags=["contract"])
    return builder.fadd(total, term, flags=["contract"])


def _measurer(power: int) -> Any:
    """Return the intrinsic that measures a block of points in one metric."""

    @intrinsic
    def measure(
        _typing: Any, blocks: Any, queries: Any, rough: Any, least: Any, block: Any, cell: Any, group: Any
    ) -> Any:
        """Put the distances of a block in `rough[cell, block]`, and lower `least[cell, group]` to them."""

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            blocks_type, queries_type, rough_type, least_type = signature.args[:4]
            blocks, queries, rough, least, block, cell, group = args
            shape = context.make_array(queries_type)(context, builder, queries).shape
            width = builder.extract_value(shape, 1)
            rows = _address(context, builder, blocks_type, blocks, [block])
            query = _address(context, builder, queries_type, queries, [cell], ir.FloatType())
            total = cgutils.alloca_once_value(builder, _FLOATS(None))
            with cgutils.for_range(builder, width) as loop:
                row = builder.load(builder.gep(rows, [loop.index]), align=4)
                query_value = builder.load(builder.gep(query, [loop.index]))
                gap = builder.fsub(row, _broadcast(builder, query_value))
                builder.store(_add_gap(builder, builder.load(total), gap, power), total)
            distances = builder.load(total)
            least_address = _address(context, builder, least_type, least, [cell, group])
            lowest = builder.load(least_address, align=4)
            builder.store(distances, _address(context, builder, rough_type, rough, [cell, block]), align=4)
            lowest = builder.select(builder.fcmp_ordered("<", distances, lowest), distances, lowest)
            builder.store(lowest, least_address, align=4)

        return types.void(blocks, queries, rough, least, types.int64, types.int64, types.int64), build

    return measure


@intrinsic
def _within(_typing: Any, rough: Any, cell: Any, block: Any, bound: Any) -> Any:
    """Return a bit for each of `rough[cell, block]`, set where it is no more than the bound."""
    rough_type = rough

    def build(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        rough, cell, block, bound = args
        distances = builder.load(_address(context, builder, rough_type, rough, [cell, block]), align=4)
        is_within = builder.fcmp_ordered("<=", distances, _broadcast(builder, bound))
        return builder.bitcast(is_within, ir.IntType(64))

    return types.uint64(rough, types.int64, types.int64, types.float32), build


@intrinsic
def _lowest_bit(_typing: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.uint64), build


_measure_manhattan = _measurer(_MANHATTAN)
_measure_euclidean = _measurer(_EUCLIDEAN)
_measure_minkowski = _measurer(_MINKOWSKI)
_measure_chebyshev = _measurer(_CHEBYSHEV)


@kernel(inline="always")
def _distance(points: Array, point: int, queries: Array, cell: int, power: int) -> float:
    """Return the exact distance from a cell to a point, without the root, which changes no order."""
    total = 0.0
    for column in range(queries.shape[1]):
        gap = abs(np.float64(points[point, column]) - queries[cell, column])
        if power == _CHEBYSHEV:
            total = max(total, gap)
        else:
            second_factor = gap if power > 1 else 1
            third_factor = gap if power > 2 else 1
            total = total + gap * second_factor * third_factor
    return total


@kernel(inline="always")
def _bound(least: Array, cell: int, count: int) -> np.float32:
    """Return a distance within which lie at least `count` points, and few more. Floats bisect well by their bits."""
    bits = least[cell].reshape(-1).view(np.int32)
    low = np.int32(_FARTHEST_BITS)
    high = np.int32(0)
    for index in range(len(bits)):
        low = min(low, bits[index])
        high = max(high, bits[index])
    high = min(high, np.int32(_FARTHEST_BITS))
    for _halving in range(8):
        middle = np.int32(low + (high - low) // 2)
        within = np.int32(0)
        for index in range(len(bits)):
            within = np.int32(within + (bits[index] <= middle))
        if within >= count:
            high = middle
        else:
            low = middle
    return np.float32(np.int32(high).view(np.float32) * 1.0002 + 1e-30)  # for the rounding of the rough distances


@kernel
def _aligned(rows: int, vectors: int) -> Array:
    """Return rows of vectors that start on a cache line. Across two lines, each load costs twice."""
    memory = np.empty(rows * vectors * _LANES + 16, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + rows * vectors * _LANES].reshape(rows, vectors, _LANES)


@kernel
def _nearest(points: Array, blocks: Array, inputs: Array, count: int, power: int) -> Array:
    """Return the indices of each cell's `count` nearest points, as cells by neighbours."""
    neighbours = np.zeros((inputs.shape[1], count), np.int32)
    distances = np.empty(count)
    queries = np.empty((_BATCH, len(inputs)), np.float32)
    # Each lane of each group keeps its least distance. About four for each neighbour give a close bound.
    group_count = min((4 * count + _LANES - 1) // _LANES, len(blocks))
    rough = _aligned(_BATCH, len(blocks))
    least = _aligned(_BATCH, group_count)
    for first in range(0, len(neighbours), _BATCH):
        cell_count = min(_BATCH, len(neighbours) - first)
        least[:] = np.inf
        for cell in range(cell_count):
            for column in range(len(inputs)):
                queries[cell, column] = inputs[column, first + cell]

        # The rough pass measures every point.
        for block in range(len(blocks)):
            group = block % group_count
            for cell in range(cell_count):
                if power == _MANHATTAN:
                    _measure_manhattan(blocks, queries, rough, least, block, cell, group)
                elif power == _EUCLIDEAN:
                    _measure_euclidean(blocks, queries, rough, least, block, cell, group)
                elif power == _MINKOWSKI:
                    _measure_minkowski(blocks, queries, rough, least, block, cell, group)
                else:
                    _measure_chebyshev(blocks, queries, rough, least, block, cell, group)

        # The exact pass sorts the points within the bound, by insertion.
        for cell in range(cell_count):
            bound = _bound(least, cell, count)
            nearest = neighbours[first + cell]
            distances[:] = np.inf
            for block in range(len(blocks)):
                hits = _within(rough, cell, block, bound)
                while hits:
                    point = block * _LANES + _lowest_bit(hits)
                    hits = hits & (hits - np.uint64(1))  # clears that bit
                    distance = _distance(points, point, queries, cell, power)
                    rank = count - 1
                    if distance < distances[rank]:
                        while rank and distance < distances[rank - 1]:
                            distances[rank] = distances[rank - 1]
                            nearest[rank] = nearest[rank - 1]
                            rank -= 1
                        distances[rank] = distance
                        nearest[rank] = point
    return neighbours


class PointIndex:
    """Finds the nearest of a fixed set of points, which are given as rows by inputs."""

    def __init__(self, points: Array, metric: Metric) -> None:
        self._points = np.ascontiguousarray(points, np.float32)
        self._power = _POWERS[metric]
        width = points.shape[1]
        padding_rows = -len(points) % _LANES
        padded = np.pad(self._points, ((0, padding_rows), (0, 0)), constant_values=np.inf)
        self._blocks = _aligned(len(padded) // _LANES, width)
        self._blocks[:] = padded.reshape(-1, _LANES, width).transpose(0, 2, 1)

    def nearest(self, inputs: Array, count: int) -> Array:
        """Return the indices of each cell's nearest points, the nearest first. Of equals, the earlier wins."""
        return np.asarray(_nearest(self._points, self._blocks, inputs, min(count, len(self._points)), self._power))


class Neighbours(Record):
    """Scores a cell by a vote of the `count` training points nearest to it."""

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
        """Return whether each neighbour is an event, as cells by neighbours with the nearest first."""
        return self.is_event[self._index.nearest(inputs, self.count)]

    def share(self, votes: Array) -> Array:
        """Return the events' share of the votes, less a half, with both labels weighing the same in all."""
        event_weight = votes.sum(axis=1) * (~self.is_event).sum()
        non_event_weight = (~votes).sum(axis=1) * self.is_event.sum()
        return np.asarray(event_weight / (event_weight + non_event_weight) - 0.5)

    def score(self, inputs: Array) -> Array:
        """Return the raw score of each cell, from inputs by cells."""
        return self.share(self.votes(inputs))
