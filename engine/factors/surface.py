"""The shape of the ground around each cell. Every function takes heights with a halo, and returns the tile within.

Where one neighbour is missing, the slope from the opposite one is continued, so edges and voids make no cliffs.
"""

import numpy as np
from scipy import ndimage

from engine.core.kernels import kernel
from engine.core.records import Array

FLAT_ASPECT = -1.0
NO_FLOW = 9  # the flow direction of a pit or a flat; 1 is north, 2 north-east, and so on

ROW_STEPS, COL_STEPS = (-1, -1, 0, 1, 1, 1, 0, -1), (0, 1, 1, 1, 0, -1, -1, -1)


@kernel(inline="always")
def _rises(one: float, opposite: float, centre: float) -> tuple[float, float]:
    to_one, to_opposite = one - centre, opposite - centre
    return -to_opposite if np.isnan(to_one) else to_one, -to_one if np.isnan(to_opposite) else to_opposite


@kernel(inline="always")
def _or_zero(value: float) -> float:
    return np.float32(0) if np.isnan(value) else value  # type: ignore[return-value]


@kernel
def derivatives(heights: Array, cell_m: float) -> Array:
    """Zevenbergen and Thorne's dz/dx, dz/dy, d2z/dx2, d2z/dy2 and d2z/dxdy, then Riley's TRI. The halo is 1."""
    height, width = heights.shape[0] - 2, heights.shape[1] - 2
    out = np.empty((6, height, width), np.float32)
    per_2m, per_m2, quarter = np.float32(0.5 / cell_m), np.float32(1 / cell_m**2), np.float32(0.25)
    for row in range(height):
        above, level, below = heights[row], heights[row + 1], heights[row + 2]
        for col in range(width):
            centre = level[col + 1]
            east, west = _rises(level[col + 2], level[col], centre)
            north, south = _rises(above[col + 1], below[col + 1], centre)
            north_east, south_west = _rises(above[col + 2], below[col], centre)
            north_west, south_east = _rises(above[col], below[col + 2], centre)
            out[0, row, col], out[1, row, col] = (east - west) * per_2m, (north - south) * per_2m
            out[2, row, col], out[3, row, col] = (east + west) * per_m2, (north + south) * per_m2
            twist = _or_zero(north_east + south_west) - _or_zero(north_west + south_east)
            out[4, row, col] = twist * per_m2 * quarter
            corners = _or_zero(north_east**2 + south_west**2) + _or_zero(north_west**2 + south_east**2)
            out[5, row, col] = np.sqrt(east**2 + west**2 + north**2 + south**2 + corners)
    return out


def gradient(shape: Array) -> Array:
    """The tangent of the slope. `shape` is the result of `derivatives`."""
    return np.sqrt(shape[0] ** 2 + shape[1] ** 2)


def slope_deg(shape: Array) -> Array:
    return np.arctan(gradient(shape)) * np.float32(180 / np.pi)


def aspect_deg(shape: Array) -> Array:
    bearing = np.arctan2(shape[0], shape[1]) * np.float32(180 / np.pi) + 180
    bearing[bearing >= 360] = 0
    bearing[(shape[0] == 0) & (shape[1] == 0)] = FLAT_ASPECT
    return bearing


def plan_curvature(shape: Array) -> Array:
    p, q, r, t, s = shape[:5]
    steepness = np.maximum(p * p + q * q, 1e-20)
    return (2 * s * p * q - t * p * p - r * q * q) / (steepness * np.sqrt(steepness))


def profile_curvature(shape: Array) -> Array:
    p, q, r, t, s = shape[:5]
    steepness = np.maximum(p * p + q * q, 1e-20)
    return -(r * p * p + t * q * q + 2 * s * p * q) / (steepness * (1 + steepness) * np.sqrt(1 + steepness))


def general_curvature(shape: Array) -> Array:
    return -2 * (shape[2] + shape[3])


def solar_exposure(shape: Array, latitude_deg: float) -> Array:
    """Direct clear-sky radiation on a midwinter day, in kWh/m². Other slopes cast no shadow."""
    latitude, step_h = np.radians(latitude_deg), 0.5
    declination = -np.copysign(np.radians(20), latitude)
    hour_angle = np.radians(15 * np.arange(-12 + step_h / 2, 12, step_h))
    up = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    east = -np.cos(declination) * np.sin(hour_angle)
    north = np.cos(latitude) * np.sin(declination) - np.sin(latitude) * np.cos(declination) * np.cos(hour_angle)
    total = np.zeros_like(shape[0])
    for sun in np.column_stack([east, north, up])[up > 0].astype(np.float32):
        beam_kwh = 1.353 * 0.7 ** (sun[2] ** -0.678) * step_h  # Meinel's loss in the air
        total += beam_kwh * np.maximum(sun[2] - shape[0] * sun[0] - shape[1] * sun[1], 0)
    return total / np.sqrt(1 + shape[0] ** 2 + shape[1] ** 2)


def _shifted(heights: Array, halo: int, down: int = 0, right: int = 0) -> Array:
    return heights[halo + down : len(heights) - halo + down, halo + right : heights.shape[1] - halo + right]


def flow_direction(heights: Array) -> Array:
    """Towards the steepest of the eight neighbours. The halo is 1."""
    centre = _shifted(heights, 1)
    direction, steepest = centre * 0 + NO_FLOW, np.zeros_like(centre)
    for code, (down, right) in enumerate(zip(ROW_STEPS, COL_STEPS, strict=True), 1):
        fall = (centre - _shifted(heights, 1, down, right)) / np.float32(np.hypot(down, right))
        np.copyto(direction, code, where=fall > steepest)
        steepest = np.fmax(steepest, fall)
    return direction


@kernel
def disc_sums(values: Array, radius: float) -> Array:
    """Each row of a disc is the difference of two running sums. The halo is the whole part of the radius."""
    halo = int(radius)
    running = np.zeros((values.shape[0], values.shape[1] + 1))
    for row in range(values.shape[0]):
        total = 0.0
        for col in range(values.shape[1]):
            total += values[row, col]
            running[row, col + 1] = total
    sums = np.zeros((values.shape[0] - 2 * halo, values.shape[1] - 2 * halo))
    for row in range(sums.shape[0]):
        out = sums[row]
        for down in range(-halo, halo + 1):
            reach = int(np.sqrt(radius**2 - down**2))
            ends, starts = running[row + halo + down, halo + reach + 1 :], running[row + halo + down, halo - reach :]
            for col in range(len(out)):
                out[col] += ends[col] - starts[col]
    return sums


def topographic_position(heights: Array, radius_cells: float) -> Array:
    """The height above the mean of a disc that includes the cell."""
    halo, known = int(radius_cells), ~np.isnan(heights)
    counted = known[: 2 * halo + 1, : 2 * halo + 1] if known.all() else known
    counts = np.maximum(disc_sums(counted.astype(np.float32), radius_cells), 1)
    return _shifted(heights, halo) - disc_sums(np.where(known, heights, 0), radius_cells) / counts


def relative_position(heights: Array, halo: int) -> Array:
    """(mean − lowest) / (highest − lowest) in a square; 0.5 on level ground."""
    known, side = ~np.isnan(heights), 2 * halo + 1
    low = _shifted(ndimage.minimum_filter(np.where(known, heights, np.inf), side), halo)
    high = _shifted(ndimage.maximum_filter(np.where(known, heights, -np.inf), side), halo)
    mean = _shifted(ndimage.uniform_filter(np.where(known, heights, 0), side, np.float64), halo)
    with np.errstate(invalid="ignore", divide="ignore"):
        if not known.all():
            mean = mean / _shifted(ndimage.uniform_filter(known, side, np.float64), halo)
        return np.where(high > low, (mean - low) / (high - low), 0.5) + 0 * _shifted(heights, halo)


def wind_shelter(heights: Array, halo: int, cell_m: float, wind_from_deg: float) -> Array:
    """Winstral's index: the angle up to the upwind horizon, as a mean over three rays 15° apart."""
    centre, angles = _shifted(heights, halo), []
    for bearing in np.radians(wind_from_deg + np.array([-15, 0, 15])):
        steepest = np.full_like(centre, np.nan)
        step = np.array([-np.cos(bearing), np.sin(bearing)])
        step = (step / abs(step).max()).round(9)  # a whole cell one way, so that the ray always lies between two cells
        for count in np.unique(np.linspace(1, max(halo // np.hypot(*step), 1), min(halo, 30)).round()):
            near, far = (_shifted(heights, halo, *side(count * step).astype(int)) for side in (np.floor, np.ceil))
            upwind = near + (far - near) * np.float32((count * step % 1).max())
            steepest = np.fmax(steepest, (upwind - centre) / np.float32(count * np.hypot(*step) * cell_m))
        angles.append(np.degrees(np.arctan(np.nan_to_num(steepest))))
    return np.mean(angles, axis=0) + 0 * centre
