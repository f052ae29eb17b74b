"""Mountains carved by their own rivers."""

import numpy as np
from scipy import ndimage

from engine.core.records import Array
from engine.factors.flow import accumulate, fill_sinks
from engine.factors.surface import COL_STEPS, NO_FLOW, ROW_STEPS, flow_direction

_WALL_HEIGHT_M = 9999
_EROSION_ROUNDS = 14
_PATH_DOUBLINGS = 12  # enough for flow paths of 4,096 cells


def smooth_noise(shape: tuple[int, ...], scale_cells: float, rng: np.random.Generator) -> Array:
    """Return random values with mean 0 and deviation 1 that vary over about `scale_cells`."""
    noise = ndimage.gaussian_filter(rng.normal(size=shape), scale_cells)
    return np.asarray((noise - noise.mean()) / noise.std())


def drainage(heights: Array) -> tuple[Array, Array]:
    """Return the flat index of the cell to which each cell drains, and how many cells drain through each."""
    # A wall on three sides sends the rivers south.
    walled = np.pad(heights, ((1, 0), (1, 1)), constant_values=_WALL_HEIGHT_M)
    filled = np.pad(walled, 1, constant_values=np.nan).astype(np.float32)
    fill_sinks(filled)
    direction = flow_direction(filled)[1:, 1:-1].astype(int)
    direction[-1] = NO_FLOW
    # One step for each of the eight directions, and none for a cell without flow.
    index_steps = np.append(np.array(ROW_STEPS) * heights.shape[1] + COL_STEPS, 0)
    receiver = np.arange(heights.size) + index_steps[direction.ravel() - 1]
    catchment_cells = accumulate(filled)[2:-1, 2:-2]  # without the padding
    return receiver, catchment_cells


def carve_mountains(shape: tuple[int, int], cell_m: float, rng: np.random.Generator) -> Array:
    """Return the heights in metres of mountains that rise to the north.

    Each round, the ground settles towards the slopes that its rivers would keep: the larger, the gentler.
    """
    northness = np.linspace(1, 0, shape[0])[:, None]
    heights = 300 * northness + 60 * smooth_noise(shape, 22, rng) + 15 * smooth_noise(shape, 5, rng)
    hardness = (0.45 + 0.75 * northness**0.6) * np.exp(0.22 * smooth_noise(shape, 25, rng))
    for _round in range(_EROSION_ROUNDS):
        receiver, catchment_cells = drainage(heights + smooth_noise(shape, 1, rng))
        gradient = hardness * np.minimum(2.6 * catchment_cells**-0.45, 0.62)
        is_outlet = receiver == np.arange(heights.size)
        rise_m = np.where(is_outlet, 0, gradient.ravel() * cell_m * 1.1)
        settled_heights = _sum_to_outlet(rise_m, receiver).reshape(shape)
        heights = ndimage.gaussian_filter(0.5 * heights + 0.5 * settled_heights, 0.9)
    bends = [2.5 * smooth_noise(shape, 9, rng) for _axis in shape]  # hide the grid's eight directions
    heights = ndimage.map_coordinates(heights, np.indices(shape) + bends, mode="reflect")
    return np.asarray(640 + heights + 0.6 * smooth_noise(shape, 1.5, rng), np.float32)


def _sum_to_outlet(values: Array, receiver: Array) -> Array:
    """Add up the values along each cell's path to its outlet. Each pass doubles the length that is covered."""
    for _doubling in range(_PATH_DOUBLINGS):
        values = values + values[receiver]
        receiver = receiver[receiver]
    return values
