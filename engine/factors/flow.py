"""Routing downhill over a whole DEM. Arrays have a border of NaN, so that every real cell has eight neighbours."""

import heapq

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

FREEMAN_EXPONENT = 1.1

_PER_LENGTH = np.array([1, 1, 1, 1, 0.5**0.5, 0.5**0.5, 0.5**0.5, 0.5**0.5], np.float32)  # 1 / length in cells
_DONE = 255  # in place of a count of higher neighbours: a gap, or a cell that has passed its catchment on


@kernel
def _neighbour_offsets(width: int) -> Array:
    """Return the steps to the eight neighbours in a flattened array: the sides first, then the corners."""
    return np.array([-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1])


@kernel
def _doubled(queue: Array) -> Array:
    return np.concatenate((queue, np.empty_like(queue)))


@kernel
def fill_sinks(heights: Array) -> None:
    """Raise hollows and flats, in place, until every cell has a lower neighbour or lies beside a gap or the edge.

    A priority flood from the outlets. Ground that rises from a settled cell is settled at once, and only the cells
    on the brink of something lower wait in the heap (after Zhou, Sun and Fu 2016).
    """
    z = heights.reshape(-1)
    offsets = _neighbour_offsets(heights.shape[1])
    settled = np.isnan(z)
    brinks = [(np.float32(0), np.int32(0)) for _ in range(0)]  # empty, but of a type that numba can tell
    for cell in range(len(z)):
        if not settled[cell]:
            neighbour_sum = np.float32(0)
            for side in range(8):
                neighbour_sum += z[cell + offsets[side]]
            if np.isnan(neighbour_sum):  # beside a gap or the edge, so an outlet
                brinks.append((z[cell], np.int32(cell)))
    for _height, outlet in brinks:
        settled[outlet] = True
    heapq.heapify(brinks)

    flooded = np.empty(4096, np.int32)
    rising = np.empty(4096, np.int32)
    while brinks:
        # The queues grow here, so that the hot loops in `_flood` and `_climb` keep their arrays.
        flooded[0] = heapq.heappop(brinks)[1]
        head = 0
        tail = 1
        rising_count = 0
        while head < tail:
            if tail + 8 > len(flooded):
                flooded = _doubled(flooded)
            if rising_count + 8 > len(rising):
                rising = _doubled(rising)
            head, tail, rising_count = _flood(z, settled, offsets, flooded, head, tail, rising, rising_count)
        head = 0
        while head < rising_count:
            waiting = rising_count - head
            rising[:waiting] = rising[head:rising_count].copy()
            if 2 * waiting + 8 > len(rising):
                rising = _doubled(rising)
            head, rising_count = _climb(z, settled, offsets, rising, waiting, brinks)


@kernel
def _flood(
    z: Array, settled: Array, offsets: Array, flooded: Array, head: int, tail: int, rising: Array, rising_count: int
) -> tuple[int, int, int]:
    """Spread over a hollow, breadth first and a hair higher with each step, until a queue is full."""
    while head < tail and tail + 8 <= len(flooded) and rising_count + 8 <= len(rising):
        cell = flooded[head]
        head += 1
        level = np.float32(z[cell] + max(abs(z[cell]) * 1.2e-7, 1e-6))
        for side in range(8):
            neighbour = cell + offsets[side]
            if not settled[neighbour]:
                settled[neighbour] = True
                if z[neighbour] <= level:
                    z[neighbour] = level
                    flooded[tail] = neighbour
                    tail += 1
                else:
                    rising[rising_count] = neighbour
                    rising_count += 1
    return head, tail, rising_count


@kernel
def _climb(
    z: Array, settled: Array, offsets: Array, rising: Array, tail: int, brinks: list[tuple[np.float32, np.int32]]
) -> tuple[int, int]:
    """Settle all ground that rises from the queue's cells, until the queue is full."""
    head = 0
    while head < tail and tail + 8 <= len(rising):
        cell = rising[head]
        head += 1
        is_brink = False
        for side in range(8):
            neighbour = cell + offsets[side]
            if settled[neighbour]:
                continue
            if z[neighbour] > z[cell]:
                settled[neighbour] = True
                rising[tail] = neighbour
                tail += 1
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
    """Return how many neighbours of each cell are higher, as a flat array."""
    counts = np.full(heights.shape, _DONE, np.uint8)
    for row in range(1, len(heights) - 1):
        above = heights[row - 1]
        level = heights[row]
        below = heights[row + 1]
        out = counts[row]
        for col in range(len(level) - 2):
            z = level[col + 1]
            count = np.uint8(level[col] > z) + np.uint8(level[col + 2] > z)
            for step in range(3):
                count += np.uint8(above[col + step] > z) + np.uint8(below[col + step] > z)
            out[col + 1] = _DONE if np.isnan(z) else count
    return counts.reshape(-1)


@kernel
def _pass_on(filled: Array, catchment: Array) -> None:
    """Pass each cell's catchment on downhill, once all its higher neighbours have passed on theirs."""
    z = filled.reshape(-1)
    cells = catchment.reshape(-1)
    offsets = _neighbour_offsets(filled.shape[1])
    waiting_for = _higher_neighbours(filled)
    weights = np.empty(9, np.float32)
    lower = np.empty(9, np.int64)
    ready = [0 for _ in range(0)]  # empty, but of a type that numba can tell
    for scanned in range(len(z)):
        if waiting_for[scanned] == 0:
            ready.append(scanned)
        while ready:
            cell = ready.pop()
            count = 0
            total = np.float32(0)
            waiting_for[cell] = _DONE
            for side in range(8):
                lower[count] = cell + offsets[side]
                weights[count] = (z[cell] - z[lower[count]]) * _PER_LENGTH[side]
                count += weights[count] > 0
            for index in range(count):
                weights[index] **= np.float32(FREEMAN_EXPONENT)
                total += weights[index]
            for index in range(count):
                neighbour = lower[index]
                cells[neighbour] += cells[cell] * weights[index] / total
                waiting_for[neighbour] -= 1
                if waiting_for[neighbour] == 0 and neighbour < scanned:  # the scan finds the later ones itself
                    ready.append(neighbour)


def accumulate(filled: Array) -> Array:
    """Return how many cells drain through each cell, itself included.

    Flow is shared among all lower neighbours (Freeman).
    """
    cells = np.ones(filled.shape, np.float32)
    _pass_on(filled, cells)
    return cells
