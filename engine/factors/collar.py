"""Tells a collar of 0, which clipping leaves around a raster, from true zeros such as the sea or bare ground.

True values rise from 0 about as fast as they go on rising. At a collar they jump, and then go on gently.
"""

import threading

import numpy as np
from scipy import ndimage

from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.columns import listed
from engine.sources.questions import LayerQuestionError

_LINE_SPACING_CELLS = 3  # between the rows, and the columns, along which the rim is looked at
_JUMP_RATIO = 3  # of the step from 0 to the step after it
_JUMP_SIZES = np.concatenate([[0], np.geomspace(1e-12, 1e12, 481), [np.inf]])  # the edges of the tally's bins
_FEWEST_CROSSINGS = 8
_LOW_WALL_M = 5
_HIGH_WALL_M = 20  # above the trees on a shore
_FEWEST_CLASSES = 3  # with fewer, 0 is the background of a mask
_FEWEST_LEVELS = 20  # a layer with fewer holds ratings or a mask, where 0 is one of them
_ONE_BODY_SHARE = 0.95  # of the data, in its largest patch
_LEAST_CLIPPED_SHARE = 0.3  # of the raster, that the data fills
_FEWEST_SCATTERED_PATCHES = 8


class Rim:
    """Tallies how the values rise where they leave 0, in each window that it is shown."""

    def __init__(self) -> None:
        self._crossings = 0
        self._jumps = np.zeros(len(_JUMP_SIZES) - 1, np.int64)
        self._lock = threading.Lock()

    def tally(self, values: Array) -> None:
        """Add a window of a file's own cells."""
        for lines in (values[::_LINE_SPACING_CELLS], values[:, ::_LINE_SPACING_CELLS].T):
            if (lines == 0).any():
                self._tally_along(lines)
                self._tally_along(lines[:, ::-1])

    def _tally_along(self, lines: Array) -> None:
        is_zero = lines == 0
        is_crossing = is_zero[:, :-2] & ~is_zero[:, 1:-1]
        first = lines[:, 1:-1][is_crossing]
        second_step = abs(lines[:, 2:][is_crossing] - first)
        jumps = abs(first[abs(first) > _JUMP_RATIO * second_step])
        counts, _edges = np.histogram(jumps, _JUMP_SIZES)
        with self._lock:
            self._crossings += int(np.isfinite(second_step).sum())
            self._jumps += counts

    def _share_of_jumps(self, least: float) -> float:
        if not self.exists:
            return 0
        return self._jumps[least <= _JUMP_SIZES[:-1]].sum() / self._crossings

    @property
    def exists(self) -> bool:
        """Tell whether 0 borders on other values."""
        return self._crossings >= _FEWEST_CROSSINGS

    def is_a_wall_all_around(self, metres_per_unit: float) -> bool:
        """Tell whether heights end in a wall, if only a low one, nearly wherever they meet 0."""
        return self._share_of_jumps(_LOW_WALL_M / metres_per_unit) > 0.8

    def has_a_high_wall(self, metres_per_unit: float) -> bool:
        """Tell whether heights end in a high wall along part of the rim: a land border, or a sea cliff."""
        return self._share_of_jumps(_HIGH_WALL_M / metres_per_unit) > 0.25

    def is_abrupt(self, spread: float) -> bool:
        """Tell whether a factor mostly jumps from 0, by a fair part of the `spread` of its values."""
        return self._share_of_jumps(0.1 * spread) > 0.6


def zeros_surround_heights(rim: Rim, metres_per_unit: float, name: str) -> bool:
    """Tell whether the DEM `name` has a collar. Ask if it could as well have a sea cliff."""
    if rim.is_a_wall_all_around(metres_per_unit):
        return True
    if rim.has_a_high_wall(metres_per_unit):
        problem = _("In {file}, part of the ground drops straight to 0. Is that the edge of the data, or a sea cliff?")
        question = _gap_or_value(problem.format(file=name))
        question.offer_fixes("area")
        raise question
    return False


def zeros_surround_numbers(preview: Array, name: str) -> bool:
    """Tell whether a measured quantity is 0 only around its data.

    Clipping leaves one large body of data, and things such as woods lie scattered. Between the two, ask.
    """
    if len(np.unique(preview)) < _FEWEST_LEVELS or not _zeros_lie_outside(preview):
        return False
    is_known = ~np.isnan(preview)
    patches, patch_count = ndimage.label(is_known & (preview != 0), np.ones((3, 3)))
    sizes = np.bincount(patches.ravel())[1:]
    largest_share = sizes.max() / sizes.sum()
    if largest_share >= _ONE_BODY_SHARE and sizes.sum() >= _LEAST_CLIPPED_SHARE * is_known.sum():
        return True
    if patch_count >= _FEWEST_SCATTERED_PATCHES and largest_share < 0.5:
        return False
    problem = _("In {file}, {share}% of the cells are 0, around patches of other values. Is 0 a gap, or a true value?")
    raise _gap_or_value(problem.format(file=name, share=round(100 * (preview == 0).sum() / is_known.sum())))


def _gap_or_value(problem: str) -> LayerQuestionError:
    remedy = _("Set the no-data value (nodata) to 0 if it is a gap, or to -9999 if it is a true value.")
    return LayerQuestionError(problem, remedy, "nodata", {_("0 is a gap"): 0, _("0 is a true value"): -9999})


def refuse_class_0_in_doubt(preview: Array, name: str) -> None:
    """Ask about a code 0 that only frames the other classes. Codes have no slope by which to tell a collar."""
    codes = np.unique(preview[(preview != 0) & ~np.isnan(preview)])
    corners = preview[[0, 0, -1, -1], [0, -1, 0, -1]]
    if len(codes) < _FEWEST_CLASSES or (corners == 0).sum() < 3 or not _zeros_lie_outside(preview):
        return
    raise LayerQuestionError(
        _("In {file}, the code 0 lies only around the classes {names}. Is it a gap, or a class?").format(
            file=name, names=listed([f"{code:g}" for code in codes])
        ),
        _("Set the no-data value (nodata) to 0 if it is a gap, or to -9999 if it is a class."),
        "nodata",
        {_("0 is a gap"): 0, _("0 is a class"): -9999},
    )


def _zeros_lie_outside(preview: Array) -> bool:
    """Tell whether there are zeros, and nearly all are in patches that reach the edge, or a gap that does."""
    is_zero = preview == 0
    is_enclosed = ndimage.binary_fill_holes(~is_zero & ~np.isnan(preview))
    return bool((is_zero & is_enclosed).sum() < 0.01 * is_zero.sum())
