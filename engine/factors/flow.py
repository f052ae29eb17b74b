"""Routing downhill over a whole DEM. Arrays have a border of NaN, so that every real cell has eight neighbours."""

import heapq
from typing import Any

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

FREEMAN_EXPONENT = 1.1

_PER_STEP = np.array([1, 1, 1, 1, 0.5**0.5, 0.5**0.5, 0.5**0.5, 0.5**0.5], np.float32)  # 1 / length in cells
_DONE = 255


@kernel
def _neighbour_offsets(width: int) -> Array:
    return np.array([-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1])


@kernel
def _grown(queue: Array) -> Array:
    return np.concatenate((queue, np.empty_like(queue)))


@kernel
def fill_sinks(heights: Array) -> None:
    """Raise hollows and flats, in place, until every cell has a lower neighbour or lies beside a gap or the edge.

    A priority flood from the outlets. Ground that rises from a settled cell is settled at once, and only the cells
    on the brink of something lower wait in the heap (after Zhou, Sun and Fu 2016).
    """
    z, offsets = heights.reshape(-1), _neighbour_offsets(heights.shape[1])
    settled = np.isnan(z)
    brinks = [(np.float32(0), np.int32(0)) for _ in range(0)]
    for cell in range(len(z)):
        if not settled[cell]:
            around = np.float32(0)
            for side in range(8):
                around += z[cell + offsets[side]]
            if np.isnan(around):
                brinks.append((z[cell], np.int32(cell)))
    for _height, outlet in brinks:
        settled[outlet] = True
    heapq.heapify(brinks)

    flooded, rising = np.empty(4096, np.int32), np.empty(4096, np.int32)
    while brinks:
        flooded[0], head, tail, rising_count = heapq.heappop(brinks)[1], 0, 1, 0
        while head < tail:
            if tail + 8 > len(flooded):
                flooded = _grown(flooded)
            if rising_count + 8 > len(rising):
                rising = _grown(rising)
            head, tail, rising_count = _flood(z, settled, offsets, flooded, head, tail, rising, rising_count)
        head = 0
        while head < rising_count:
            waiting = rising_count - head
            rising[:waiting] = rising[head:rising_count].copy()
            if 2 * waiting + 8 > len(rising):
                rising = _grown(rising)
            head, rising_count = _climb(z, settled, offsets, rising, waiting, brinks)


@kernel
def _flood(
    z: Array, settled: Array, offsets: Array, flooded: Array, head: int, tail: int, rising: Array, rising_count: int
) -> tuple[int, int, int]:
    """Spread over a hollow, breadth first and a hair higher with each step, until a queue is full."""
    while head < tail and tail + 8 <= len(flooded) and rising_count + 8 <= len(rising):
        cell, head = flooded[head], head + 1
        level = np.float32(z[cell] + max(abs(z[cell]) * 1.2e-7, 1e-6))
        for side in range(8):
            neighbour = cell + offsets[side]
            if not settled[neighbour]:
                settled[neighbour] = True
                if z[neighbour] <= level:
                    z[neighbour], flooded[tail], tail = level, neighbour, tail + 1
                else:
                    rising[rising_count], rising_count = neighbour, rising_count + 1
    return head, tail, rising_count


@kernel
def _climb(z: Array, settled: Array, offsets: Array, rising: Array, tail: int, brinks: list[Any]) -> tuple[int, int]:
    """Settle all ground that rises from the queue's cells, until the queue is full."""
    head = 0
    while head < tail and tail + 8 <= len(rising):
        cell, head, is_brink = rising[head], head + 1, False
        for side in range(8):
            neighbour = cell + offsets[side]
            if settled[neighbour]:
                continue
            if z[neighbour] > z[cell]:
                settled[neighbour], rising[tail], tail = True, neighbour, tail + 1
            elif not is_brink:
                is_brink = True  # unless it drains to a settled cell, which will reach it anyway
                for beyond in range(8):
                    if settled[neighbour + offsets[beyond]] and z[neighbour + offsets[beyond]] < z[neighbour]:
                        is_brink = False
                        break
        if is_brink:
            heapq.heappush(brinks, (z[cell], cell))
    return head, tail


@kernel
def _higher_neighbours(heights: Array) -> Array:
    counts = np.full(heights.shape, _DONE, np.uint8)
    for row in range(1, len(heights) - 1):
        above, level, below, out = heights[row - 1], heights[row], heights[row + 1], counts[row]
        for col in range(len(level) - 2):
            z = level[col + 1]
            count = np.uint8(level[col] > z) + np.uint8(level[col + 2] > z)
            for step in range(3):
                count += np.uint8(above[col + step] > z) + np.uint8(below[col + step] > z)
            out[col + 1] = _DONE if np.isnan(z) else count
    return counts.reshape(-1)


@kernel
def _pass_on(filled: Array, catchment: Array) -> None:
    """Each cell passes its catchment on once all its higher neighbours have."""
    z, cells, offsets = filled.reshape(-1), catchment.reshape(-1), _neighbour_offsets(filled.shape[1])
    waiting_for, weights, lower = _higher_neighbours(filled), np.empty(9, np.float32), np.empty(9, np.int64)
    ready = [0 for _ in range(0)]
    for top in range(len(z)):
        if waiting_for[top] == 0:
            ready.append(top)
        while ready:
            cell, count, total = ready.pop(), 0, np.float32(0)
            waiting_for[cell] = _DONE
            for side in range(8):
                lower[count] = cell + offsets[side]
                weights[count] = (z[cell] - z[lower[count]]) * _PER_STEP[side]
                count += weights[count] > 0
            for one in range(count):
                weights[one] **= np.float32(FREEMAN_EXPONENT)
                total += weights[one]
            for one in range(count):
                neighbour = lower[one]
                cells[neighbour] += cells[cell] * weights[one] / total
                waiting_for[neighbour] -= 1
                if waiting_for[neighbour] == 0 and neighbour < top:  # the scan finds the later ones, in memory order
                    ready.append(neighbour)


def accumulate(filled: Array) -> Array:
    """The cells that drain through each cell, itself included. Flow is shared among all lower neighbours (Freeman)."""
    cells = np.ones(filled.shape, np.float32)
    _pass_on(filled, cells)
    return cells
