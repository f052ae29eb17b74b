"""Nearest neighbours by brute force. A float32 pass over 64 points at a time finds the few worth an exact look."""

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

_LANES = 64
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(ir.IntType(32), _LANES)


def _screen(power: int) -> Any:
    @intrinsic
    def within(_typing: Any, blocks: Any, block: Any, query: Any, bound: Any) -> Any:
        """A bit for each point of the block that is no further from the query than the bound."""

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def spread(value: Any) -> Any:
                lane = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
                return builder.shuffle_vector(lane, lane, _INTS(None))

            points, point = (context.make_array(signature.args[at])(context, builder, args[at]) for at in (0, 2))
            rows = builder.gep(builder.bitcast(points.data, _FLOATS.as_pointer()), [builder.mul(args[1], point.nitems)])
            total = cgutils.alloca_once_value(builder, _FLOATS(None))
            with cgutils.for_range(builder, point.nitems) as loop:
                row = builder.load(builder.gep(rows, [loop.index]), align=4)
                gap = builder.fsub(row, spread(builder.load(builder.gep(point.data, [loop.index]))))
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
            return builder.bitcast(builder.fcmp_ordered("<=", builder.load(total), spread(args[3])), ir.IntType(64))

        return types.uint64(blocks, types.int64, query, types.float32), build

    return within


@intrinsic
def _lowest_bit(_typing: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(1))


_within_1, _within_2, _within_3, _within_max = map(_screen, (1, 2, 3, 4))


@kernel(inline="always")
def _distance(points: Array, point: int, query: Array, power: int) -> float:
    """Without the root, which changes no order."""
    total = 0.0
    for column in range(len(query)):
        gap = abs(np.float64(points[point, column]) - query[column])
        total = max(total, gap) if power == 4 else total + gap * (gap if power > 1 else 1) * (gap if power > 2 else 1)
    return total


@kernel
def _nearest(points: Array, blocks: Array, inputs: Array, count: int, power: int) -> Array:
    found = np.zeros((inputs.shape[1], count), np.int32)
    distances, query = np.empty(count), np.empty(len(inputs), np.float32)
    for cell in range(len(found)):
        query[:], bound, nearest = inputs[:, cell], 0.0, found[cell]
        for rank in range(count):  # the last cell's neighbours are near this one too, and bound the search
            bound = max(bound, _distance(points, found[cell - 1, rank] if cell else rank, query, power))
        distances[:] = np.inf
        for block in range(len(blocks)):
            limit = np.float32(min(min(bound, distances[-1]) * 1.0002 + 1e-30, 3e38))  # the padding lies at infinity
            if power == 1:
                hits = _within_1(blocks, block, query, limit)
            elif power == 2:
                hits = _within_2(blocks, block, query, limit)
            elif power == 3:
                hits = _within_3(blocks, block, query, limit)
            else:
                hits = _within_max(blocks, block, query, limit)
            while hits:
                point, hits = block * _LANES + _lowest_bit(hits), hits & (hits - np.uint64(1))
                distance, rank = _distance(points, point, query, power), count - 1
                if distance < distances[rank]:
                    while rank and distance < distances[rank - 1]:
                        distances[rank], nearest[rank], rank = distances[rank - 1], nearest[rank - 1], rank - 1
                    distances[rank], nearest[rank] = distance, point
    return found


class PointIndex:
    def __init__(self, points: Array, metric: Metric) -> None:
        self._points, self._power = np.ascontiguousarray(points, np.float32), get_args(Metric).index(metric) + 1
        padded = np.pad(self._points, ((0, -len(points) % _LANES), (0, 0)), constant_values=np.inf)
        self._blocks = np.ascontiguousarray(padded.reshape(-1, _LANES, points.shape[1]).transpose(0, 2, 1))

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
