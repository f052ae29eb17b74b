"""Calls shapely on a few shapes at a time.

It holds the GIL while it builds shapes, so one call on a town's buildings would stop the window for a quarter second.
"""

from collections.abc import Callable, Iterator

import numpy as np

from engine.core.giving_way import give_way
from engine.core.records import Array

BATCH_SHAPES = 5_000


def _batch_starts(shapes: Array) -> Iterator[int]:
    for start in range(0, max(len(shapes), 1), BATCH_SHAPES):
        give_way()
        yield start


def in_batches(function: Callable[[Array], Array], shapes: Array) -> Array:
    """Return `function(shapes)`, for a function that treats each shape by itself."""
    return np.concatenate([function(shapes[start : start + BATCH_SHAPES]) for start in _batch_starts(shapes)])


def pieces_in_batches(function: Callable[..., tuple[Array, Array]], shapes: Array) -> tuple[Array, Array]:
    """Return `function(shapes, return_index=True)`, for shapely's `get_parts`, `get_rings` or `get_coordinates`."""
    pieces = []
    owners = []
    for start in _batch_starts(shapes):
        batch, owner = function(shapes[start : start + BATCH_SHAPES], return_index=True)
        pieces.append(batch)
        owners.append(owner + start)
    return np.concatenate(pieces), np.concatenate(owners)


def let_go(shapes: Array) -> None:
    """Empty an array of shapes, since Python would free them all at a stroke."""
    for start in _batch_starts(shapes):
        shapes[start : start + BATCH_SHAPES] = None
