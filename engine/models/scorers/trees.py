"""Forests and boosted trees, as node arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.records import Array, Float32s, Floats, Ints, Record, require
from engine.features.pipeline import MAX_INPUTS
from engine.models.scorers.tree_sweep import MAX_LEAVES, plan_trees, sweep_trees


@dataclass(frozen=True)
class Tree:
    """One tree as its library numbers it: each child after its parent, and -1 below a leaf."""

    low: Array  # the child for values up to the threshold
    high: Array
    column: Array
    threshold: Array
    value: Array
    cover: Array  # the training weight that reached the node, for SHAP


class Trees(Record):
    kind: Literal["trees"] = "trees"
    width: int = Field(gt=0, le=MAX_INPUTS)
    base: float
    roots: Ints  # where each tree starts, and where the last one ends
    low: Ints
    high: Ints
    column: Ints
    threshold: Float32s
    value: Floats
    cover: Floats

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        nodes = np.arange(len(self.low))
        sizes: Array = np.diff(self.roots.astype(np.int64))
        per_node = (self.low, self.high, self.column, self.threshold, self.value, self.cover)
        require(all(array.shape == nodes.shape for array in per_node), "lengths differ")
        require(
            self.roots.ndim == 1 and len(sizes) and self.roots[0] == 0 and self.roots[-1] == len(nodes), "bad roots"
        )
        require(sizes.min() > 0 and sizes.max() < 2 * MAX_LEAVES, "bad tree size")
        splits, ends = self.low >= 0, np.repeat(self.roots[1:], sizes)
        for child in (self.low, self.high):
            require(np.where(splits, (child > nodes) & (child < ends), child == -1).all(), "a child is out of place")
        reached = np.concatenate([self.roots[:-1], self.low[splits], self.high[splits]])
        require(np.array_equal(np.sort(reached), nodes), "each node needs one parent")
        require(((self.column >= 0) & (self.column < self.width)).all(), "no such input")
        require(all(np.isfinite(array).all() for array in per_node[3:]), "not a number")
        return self

    @classmethod
    def of(cls, trees: Sequence[Tree], width: int, base: float) -> "Trees":
        roots = np.cumsum([0, *(len(tree.low) for tree in trees)])
        low, high, column, exact, value, cover = map(
            np.concatenate, zip(*(vars(t).values() for t in trees), strict=True)
        )
        splits, shift = low >= 0, np.repeat(roots[:-1], np.diff(roots))
        # Inputs are float32, so the largest float32 that is not above a threshold splits them alike.
        threshold = np.where(splits, exact, 0).astype(np.float32)
        threshold = np.where(splits & (threshold > exact), np.nextafter(threshold, np.float32(-np.inf)), threshold)
        return cls(
            width=width, base=base, roots=roots, low=np.where(splits, low + shift, -1), threshold=threshold,
            high=np.where(splits, high + shift, -1), column=np.where(splits, column, 0), value=value, cover=cover,
        )  # fmt: skip

    @cached_property
    def _plan(self) -> tuple[Array, ...]:
        splits = np.flatnonzero(self.low >= 0)
        splits = splits[np.lexsort((self.threshold[splits], self.column[splits]))]
        column, threshold = self.column[splits], self.threshold[splits]
        is_new = (np.diff(column, prepend=-1) != 0) | (np.diff(threshold, prepend=np.float32(0)) != 0)
        mask_of_node = np.zeros(len(self.low), np.int32)
        mask_of_node[splits] = np.cumsum(is_new) - 1
        starts = np.searchsorted(column[is_new], np.arange(self.width + 1))
        return threshold[is_new], starts, *plan_trees(self.roots, self.low, self.high, mask_of_node, self.value)

    def score(self, inputs: Array) -> Array:
        return np.asarray(sweep_trees(inputs, *self._plan) + self.base)
