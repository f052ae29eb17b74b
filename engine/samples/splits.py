"""Test sets and folds. They are made of whole groups, so that no event lies on both sides."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array, Notice, notice
from engine.core.seeds import random_stream
from engine.study.method import ValidationSettings

FEW_EVENTS = 300  # below this a test set says more about the seed than about the model
_TEST_BLOCKS = 60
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


def split_rows(
    places: Array | None,
    is_event: Array,
    group: Array,
    event_count: int,
    settings: ValidationSettings,
    seed: int,
    is_later: Array | None = None,
) -> Split:
    """By space where there are `places`, otherwise at random. A split by time brings its test rows as `is_later`."""
    index = np.unique(group, return_inverse=True)[1]
    counts = np.column_stack([np.bincount(index, is_event == side) for side in (False, True)])
    axes = np.zeros((2, len(index))) if places is None else places.T
    groups = _Groups(np.column_stack([np.bincount(index, axis) / counts.sum(axis=1) for axis in axes]), counts)
    is_few, notices = event_count < FEW_EVENTS, list[Notice]()

    share = (0 if is_few else 0.3) if settings.test_share is None else settings.test_share
    if is_later is not None:
        is_test = np.bincount(index, is_later) > 0
    elif share == 0:
        is_test = np.zeros(len(counts), bool)
    elif places is None:
        is_test = _ranks(counts[:, 1] > 0, random_stream(seed, "test")) < share
    else:
        is_test = _test_blocks(groups, share, random_stream(seed, "test"))
    if is_test.any() and not (counts[is_test].sum(axis=0).all() and counts[~is_test].sum(axis=0).all()):
        raise InputError(_("There are too few samples for a test set."), _("Set the share for the test to 0."))

    folds = np.full((settings.repeats or (5 if is_few else 1), len(counts)), -1)
    for repeat in range(len(folds)):
        rng = random_stream(seed, "folds", repeat)
        folds[repeat, ~is_test], were_blocks = _folds(groups[~is_test], settings.folds, places is not None, rng)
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


def _clusters(centres: Array, count: int, rng: np.random.Generator) -> Array:
    centres = centres - centres.mean(axis=0)
    some = centres[rng.permutation(len(centres))[:20_000]]
    with warnings.catch_warnings(action="ignore"):  # an empty cluster fails the caller's own check
        return np.asarray(vq(centres, kmeans2(some, some[:count], 30, minit="matrix")[0])[0])


def _test_blocks(groups: _Groups, share: float, rng: np.random.Generator) -> Array:
    """Of many random sets of blocks, the one nearest to the share of both labels and best spread over the area."""
    count = min(_TEST_BLOCKS, len(groups.counts))
    block = _clusters(groups.centres, count, rng)
    totals = groups.totals(block, count)
    trials = rng.random((4000, count)) < share
    misfit = abs(trials @ totals / totals.sum(axis=0) - share).sum(axis=1)
    region = _clusters(groups.centres, min(6, count), rng)
    overlap = np.zeros((count, region.max() + 1))
    np.add.at(overlap, (block, region), 1)
    unevenness = abs(trials @ overlap / np.maximum(overlap.sum(axis=0), 1) - share).mean(axis=1)
    return np.asarray(trials[np.argmin(misfit + 0.1 * unevenness)][block])


def _folds(groups: _Groups, count: int, by_space: bool, rng: np.random.Generator) -> tuple[Array, bool]:
    """The fold of each group, and whether compact folds had to give way to blocks."""
    size = len(groups.counts)
    if (groups.counts > 0).sum(axis=0).min() >= count:
        for attempt in range(2 * _REDRAWS):
            as_blocks = by_space and attempt >= _REDRAWS
            if not by_space:
                folds = (_ranks(groups.counts[:, 1] > 0, rng) * count).astype(int)
            elif as_blocks:
                folds = _clusters(groups.centres, min(count * (attempt - _REDRAWS + 4), size), rng) % count
            else:
                folds = _clusters(groups.centres, count, rng)
            if groups.totals(folds, count).all():
                return folds, as_blocks
    raise InputError(
        _("There are too few separate events or non-events for {count} folds.").format(count=count),
        _("Use fewer folds, or map more events. Polygons that overlap count as one event."),
    )
