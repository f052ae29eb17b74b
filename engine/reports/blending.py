"""Lays packed RGBA pixels over one another. The loops have no branches, so that they run on vectors."""

import numpy as np

from engine.core.kernels import kernel
from engine.core.records import Array

_STRETCH_PX = 128


@kernel(inline="always")
def _mixed(under: int, over: int, share: np.float32) -> np.uint32:
    """Returns the opaque colour that is `share` of the way from one packed colour to another.

    Red and blue are mixed in one multiplication. Each step is cut to 32 bits, so that a vector holds eight pixels.
    """
    gained = np.uint32(np.int32(share * np.float32(256) + np.float32(0.5)))
    kept = np.uint32(256 - gained)
    red_blue = np.uint32((under & 0xFF00FF) * kept + (over & 0xFF00FF) * gained + 0x800080)
    green = np.uint32((under & 0xFF00) * kept + (over & 0xFF00) * gained + 0x8000)
    return np.uint32(0xFF000000 | np.uint32(red_blue & 0xFF00FF00 | green & 0xFF0000) >> 8)


@kernel(inline="always")
def _is_clear(pixels: Array) -> bool:
    bits = np.uint32(0)
    for index in range(len(pixels)):
        bits = np.uint32(bits | pixels[index])
    return bool(bits == 0)


@kernel(_nrt=False)  # counting the references to each stretch would take longer than looking at it
def cover(image: Array, pixels: Array, opacity: float) -> None:
    """Lays pixels over an opaque image. Most stretches of a layer of lines are clear, and are passed over."""
    share_per_alpha = np.float32(opacity / 255)
    for start in range(0, len(image), _STRETCH_PX):
        under = image[start : start + _STRETCH_PX]
        over = pixels[start : start + _STRETCH_PX]
        if _is_clear(over):
            continue
        for index in range(len(under)):
            share = np.float32(np.int32(over[index] >> 24)) * share_per_alpha
            under[index] = _mixed(np.int64(under[index]), np.int64(over[index]), share)


@kernel
def fade(pixels: Array, backdrop_alpha: Array, opacity: float) -> None:
    """Gives pixels this opacity over a backdrop, and leaves them as they are beside it."""
    loss_per_alpha = np.float32((1 - opacity) / 255)
    for index in range(len(pixels)):
        kept = np.float32(1) - np.float32(backdrop_alpha[index]) * loss_per_alpha
        alpha = np.int32(np.float32(np.int32(pixels[index] >> 24)) * kept + np.float32(0.5))
        pixels[index] = alpha << 24 | np.int64(pixels[index]) & 0xFFFFFF


@kernel
def lay_ink(pixels: Array, is_hatched: Array, shares: Array, ink: int) -> None:
    """Lays ink over pixels, by shares from 0 to 255. Over a clear pixel, the share becomes its opacity."""
    for index in range(len(pixels)):
        pixel = np.int64(pixels[index])
        over_colour = _mixed(pixel, np.int64(ink), np.float32(shares[index]) * np.float32(1 / 255))
        over_nothing = (np.int64(ink) & 0xFFFFFF) | (np.int64(shares[index]) << 24)
        inked = over_colour if pixel else over_nothing
        pixels[index] = inked if is_hatched[index] & (shares[index] > 0) else pixel


@kernel
def darken(image: Array, brightness: Array, opacity: float) -> None:
    """Darkens an opaque image wherever the brightness is under 1."""
    for index in range(len(image)):
        image[index] = _mixed(np.int64(image[index]), 0, np.float32(opacity) * (np.float32(1) - brightness[index]))
