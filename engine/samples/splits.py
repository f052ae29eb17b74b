"""Test sets and folds. They are made of whole groups, so that no event lies on both sides.

A split by space is laid out from the events and the shape of the area, and not from the study's seed. Otherwise the
seed would decide the winner and the class breaks, and so a third of the map; and a lucky split could be shopped for.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array, Notice, notice
from engine.core.seeds import random_stream
from engine.study.method import ValidationSettings

FEW_EVENTS = 300  # below this a test set says more about its luck than about the model
_TEST_BLOCKS, _REGIONS = 60, 6
_REDRAWS = 50


@dataclass(frozen=True)
class Split:
    is_test: Array
    folds: Array
    is_random_test: Array
    notices: tuple[Notice, ...]


@dataclass(frozen=True)
class _Groups:
    centres: Array
    counts: Array  # non-event rows and event rows

    def __getitem__(self, chosen: Array) -> "_Groups":
        return _Groups(self.centres[chosen], self.counts[chosen])

    def totals(self, parts: Array, count: int) -> Array:
        return np.column_stack([np.bincount(parts, side, count) for side in self.counts.T])

    def clusters(self, count: int, rng: np.random.Generator) -> Array:
        """The centres that k-means finds."""
        some = self.centres[rng.permutation(len(self.centres))[:20_000]]
        with warnings.catch_warnings(action="ignore"):  # an empty cluster fails the caller's own check
            return np.asarray(kmeans2(some, some[:count], 30, minit="matrix")[0])

    def nearest(self, clusters: Array) -> Array:
        return np.asarray(vq(self.centres, clusters)[0])


def split_rows(
    places: Array | None,
    is_event: Array,
    group: Array,
    event_count: int,
    settings: ValidationSettings,
    seed: int,
    is_later: Array | None = None,
    scatter: Array | None = None,
) -> Split:
    """By space where there are `places`, otherwise at random. A split by time brings its test rows as `is_later`.

    Where the non-events were drawn by the seed, the layout uses `scatter` in their place: points of the same ground.
    """
    index = np.unique(group, return_inverse=True)[1]
    counts = np.column_stack([np.bincount(index, is_event == side) for side in (False, True)])
    origin = np.zeros(2) if places is None else places[0].round(-4)  # keeps the distances accurate
    axes = np.zeros((2, len(index))) if places is None else (places - origin).T
    groups = _Groups(np.column_stack([np.bincount(index, axis) / counts.sum(axis=1) for axis in axes]), counts)
    is_test = np.zeros(len(counts), bool) if is_later is None else np.bincount(index, is_later) > 0
    layout = groups[~is_test]
    if scatter is not None:
        events = layout[layout.counts[:, 1] > 0]
        layout = _Groups(
            np.vstack([events.centres, scatter - origin]),
            np.vstack([events.counts, np.tile([1, 0], (len(scatter), 1))]),
        )

    is_few, notices = event_count < FEW_EVENTS, list[Notice]()
    share = (0 if is_few else 0.3) if settings.test_share is None else settings.test_share
    if is_later is None and share and places is None:
        is_test = _ranks(counts[:, 1] > 0, random_stream(seed, "test")) < share
    elif is_later is None and share:
        blocks, is_test_block = _test_blocks(layout, share, random_stream(0, "test"))
        is_test, layout = is_test_block[groups.nearest(blocks)], layout[~is_test_block[layout.nearest(blocks)]]
    if is_test.any() and not (counts[is_test].sum(axis=0).all() and counts[~is_test].sum(axis=0).all()):
        raise InputError(_("There are too few samples for a test set."), _("Set the share for the test to 0."))

    folds = np.full((settings.repeats or (5 if is_few else 1), len(counts)), -1)
    for repeat in range(len(folds)):
        rng = random_stream(seed if places is None else 0, "folds", repeat)
        folds[repeat, ~is_test], were_blocks = _folds(
            groups[~is_test], None if places is None else layout, settings.folds, rng
        )
        if were_blocks and not notices:
            notices.append(notice("The events are too clustered for compact folds, so each fold is a set of blocks."))
    is_random_test = _ranks(is_event, random_stream(seed, "random test")) < settings.random_test_share
    return Split(is_test[index], folds[:, index], is_random_test, tuple(notices))


def _ranks(sides: Array, rng: np.random.Generator) -> Array:
    """Evenly spread numbers between 0 and 1 on each side, in random order."""
    ranks = np.empty(len(sides))
    for side in (sides, ~sides):
        ranks[side] = (rng.permutation(side.sum()) + 0.5) / max(side.sum(), 1)
    return ranks


def _test_blocks(layout: _Groups, share: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The blocks' centres, and a well spread set of them that holds the share of both labels."""
    blocks = layout.clusters(_TEST_BLOCKS, rng)
    block, region = layout.nearest(blocks), layout.nearest(layout.clusters(_REGIONS, rng))
    totals, trials = layout.totals(block, len(blocks)), rng.random((4000, len(blocks))) < share
    misfit = abs(trials @ totals / totals.sum(axis=0) - share).sum(axis=1)
    overlap = np.zeros((len(blocks), _REGIONS))
    np.add.at(overlap, (block, region), 1)
    unevenness = abs(trials @ overlap / np.maximum(overlap.sum(axis=0), 1) - share).mean(axis=1)
    return blocks, trials[np.argmin(misfit + 0.1 * unevenness)]


def _folds(groups: _Groups, layout: _Groups | None, count: int, rng: np.random.Generator) -> tuple[Array, bool]:
    """The fold of each group, and whether compact folds had to give way to blocks."""
    if (groups.counts > 0).sum(axis=0).min() >= count:
        for attempt in range(2 * _REDRAWS):
            as_blocks = layout is not None and attempt >= _REDRAWS
            if layout is None:
                folds = (_ranks(groups.counts[:, 1] > 0, rng) * count).astype(int)
            else:
                folds = (
                    groups.nearest(layout.clusters(count * (attempt - _REDRAWS + 4 if as_blocks else 1), rng)) % count
                )
            if groups.totals(folds, count).all():
                return folds, as_blocks
    raise InputError(
        _("There are too few separate events or non-events for {count} folds.").format(count=count),
        _("Use fewer folds, or map more events. Polygons that overlap count as one event."),
    )
