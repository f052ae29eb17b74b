"""Interpolates or averages a window of a source raster onto a tile of the grid.

A position in the source is a column and a row, counted from its north-west corner, so that centres lie at halves.
"""

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

LATTICE_CELLS = 16  # cells between exactly transformed points; in between the error is far under a millimetre

# The orders of interpolation.
NEAREST = 0
LINEAR = 1
CUBIC = 3


def block_means(values: Array, side: int) -> Array:
    """Return the mean of each square block of cells. A block that is mostly gap is a gap."""
    blocks = values.reshape(len(values) // side, side, -1, side)
    counts = np.isfinite(blocks).sum(axis=(1, 3))
    means = np.nansum(blocks, axis=(1, 3), dtype=np.float64) / np.maximum(counts, 1)
    return np.where(2 * counts > side * side, means, np.nan).astype(np.float32)


@kernel
def _from_lattice(lattice: Array, row: int, col: int) -> float:
    """Interpolate bilinearly between the four points of the lattice around a cell."""
    top = row // LATTICE_CELLS
    left = col // LATTICE_CELLS
    down = row % LATTICE_CELLS / LATTICE_CELLS
    right = col % LATTICE_CELLS / LATTICE_CELLS
    upper = lattice[top, left] * (1 - right) + lattice[top, left + 1] * right
    lower = lattice[top + 1, left] * (1 - right) + lattice[top + 1, left + 1] * right
    return upper * (1 - down) + lower * down


@kernel
def _cubic(before: float, start: float, end: float, after: float, fraction: float) -> float:
    """Interpolate by Catmull-Rom. Linear interpolation would print the source's cells into the curvature."""
    bend = 2 * before - 5 * start + 4 * end - after + fraction * (3 * (start - end) + after - before)
    return start + 0.5 * fraction * (end - before + fraction * bend)


@kernel
def _cubic_row(source: Array, row: int, col: int, fraction: float) -> float:
    return _cubic(source[row, col - 1], source[row, col], source[row, col + 1], source[row, col + 2], fraction)


@kernel
def resample(source: Array, lattice_rows: Array, lattice_cols: Array, order: int, out: Array) -> None:
    """Fill `out` from `source`. The lattice gives the position in the source of every `LATTICE_CELLS`-th cell.

    A cell whose nearest source cell is a gap stays a gap. Beside a gap, cubic interpolation gives way to linear.
    """
    for row in range(out.shape[0]):
        for col in range(out.shape[1]):
            y = _from_lattice(lattice_rows, row, col)
            x = _from_lattice(lattice_cols, row, col)
            nearest = source[int(y + 1e-6), int(x + 1e-6)]
            out[row, col] = nearest
            if order == NEAREST or np.isnan(nearest):
                continue
            top = int(y - 0.5)
            left = int(x - 0.5)
            down = y - 0.5 - top
            right = x - 0.5 - left
            value = np.nan
            if order == CUBIC:
                value = _cubic(
                    _cubic_row(source, top - 1, left, right),
                    _cubic_row(source, top, left, right),
                    _cubic_row(source, top + 1, left, right),
                    _cubic_row(source, top + 2, left, right),
                    down,
                )
            if np.isnan(value):
                total = 0.0
                total_weight = 0.0
                for below in range(2):
                    for beside in range(2):
                        corner = source[top + below, left + beside]
                        if np.isnan(corner) and order == CUBIC:
                            # Continue the slope past the edge, rather than level it.
                            corner = 2 * nearest - source[2 * int(y) - top - below, 2 * int(x) - left - beside]
                        if not np.isnan(corner):
                            row_weight = down if below else 1 - down
                            col_weight = right if beside else 1 - right
                            weight = row_weight * col_weight
                            total += weight * corner
                            total_weight += weight
                value = total / total_weight
            out[row, col] = value
