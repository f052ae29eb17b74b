"""Mountains carved by their own rivers."""

import numpy as np
from scipy import ndimage

from engine.core.records import Array
from engine.factors.flow import accumulate, fill_sinks
from engine.factors.surface import COL_STEPS, NO_FLOW, ROW_STEPS, flow_direction


def smooth_noise(shape: tuple[int, ...], scale_cells: float, rng: np.random.Generator) -> Array:
    noise = ndimage.gaussian_filter(rng.normal(size=shape), scale_cells)
    return np.asarray((noise - noise.mean()) / noise.std())


def drainage(heights: Array) -> tuple[Array, Array]:
    """The flat index of the cell to which each cell drains, and how many cells drain through each."""
    # A wall on three sides sends the rivers south.
    filled = np.pad(np.pad(heights, ((1, 0), (1, 1)), constant_values=9999), 1, constant_values=np.nan).astype(
        np.float32
    )
    fill_sinks(filled)
    inner = np.s_[2:-1, 2:-2]
    direction = flow_direction(filled)[1:, 1:-1].astype(int)
    steps = np.append(np.array(ROW_STEPS) * heights.shape[1] + COL_STEPS, 0)
    direction[-1] = NO_FLOW
    return np.arange(heights.size) + steps[direction.ravel() - 1], accumulate(filled)[inner]


def carve_mountains(shape: tuple[int, int], cell_m: float, rng: np.random.Generator) -> Array:
    """Each round, the ground settles towards the slopes that its rivers would keep: the larger, the gentler."""
    northness = np.linspace(1, 0, shape[0])[:, None]
    heights = 300 * northness + 60 * smooth_noise(shape, 22, rng) + 15 * smooth_noise(shape, 5, rng)
    hardness = (0.45 + 0.75 * northness**0.6) * np.exp(0.22 * smooth_noise(shape, 25, rng))
    for _round in range(14):
        receiver, cells = drainage(heights + smooth_noise(shape, 1, rng))
        gradient = hardness * np.minimum(2.6 * cells**-0.45, 0.62)
        rise = np.where(receiver == np.arange(heights.size), 0, gradient.ravel() * cell_m * 1.1)
        for _doubling in range(12):  # adds up the rises along each path to its outlet
            rise, receiver = rise + rise[receiver], receiver[receiver]
        heights = ndimage.gaussian_filter(0.5 * heights + 0.5 * rise.reshape(shape), 0.9)
    bends = [2.5 * smooth_noise(shape, 9, rng) for _axis in shape]  # hide the grid's eight directions
    heights = ndimage.map_coordinates(heights, np.indices(shape) + bends, mode="reflect")
    return np.asarray(640 + heights + 0.6 * smooth_noise(shape, 1.5, rng), np.float32)
