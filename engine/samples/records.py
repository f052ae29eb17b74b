"""What the samples step hands on. Values are float32 arrays of rows by factors, with no gaps."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from engine.core.records import Array, Flags, Float32s, Floats, Ints, Notice, Record, require
from engine.factors.records import Column

MAX_SAMPLES = 2_000_000


@dataclass(frozen=True)
class TrainingRows:
    """Everything that one fit may know."""

    columns: tuple[Column, ...]
    values: Array
    is_event: Array
    area_values: Array  # cells of the training area, for weights of evidence; in a table study, the non-events

    @property
    def weights(self) -> Array:
        """Events weigh 1, and the non-events together weigh as much as the events."""
        events = self.is_event.sum()
        return np.where(self.is_event, 1.0, events / max(len(self.is_event) - events, 1))


class Cells(Record):
    """Places with their factor values. In a table without coordinates, x and y are NaN."""

    x: Floats
    y: Floats
    values: Float32s
    slope_deg: Float32s  # NaN where it is not known

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.values.ndim == 2 and np.isfinite(self.values).all(), "values must be a table without gaps")
        require(self.x.shape == self.y.shape == self.slope_deg.shape == self.values.shape[:1], "lengths differ")
        return self

    def __len__(self) -> int:
        return len(self.x)


class EventTally(Record):
    """What became of each event of the inventory."""

    read: int
    used: int
    dropped: tuple[tuple[Notice, int], ...] = ()  # each reason, with its count
    x: Floats  # a point of each event that was read; NaN if it has none
    y: Floats
    reason: Ints  # its index in `dropped`, or -1 if it was used


class Samples(Record):
    columns: tuple[Column, ...]
    rows: Cells
    is_event: Flags
    group: Ints  # rows of one event share it, and never lie on both sides of a split
    is_test: Flags
    folds: Ints  # repeats by rows: the fold that holds each row out, and -1 for test rows
    split: Literal["spatial", "random", "time"]  # what was done, which for a table without coordinates is random
    is_random_test: Flags  # the papers' split, row by row. It is for comparison, and chooses nothing
    area: Cells | None  # an even, seeded sample of all assessed cells; none in a table study
    area_nearest_row: Ints  # the row whose split each of them follows; -1 outside the surveyed area
    spare: Cells | None  # more non-events, for the refit of the delivered map
    events: EventTally
    notices: tuple[Notice, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        count = len(self.rows)
        per_row = (self.is_event, self.group, self.is_test, self.is_random_test)
        require(all(array.shape == (count,) for array in per_row), "lengths differ")
        require(self.folds.ndim == 2 and self.folds.shape[1] == count and self.folds.size, "folds do not fit")
        require(self.folds.min() >= -1 and self.folds.max() < 100, "impossible fold")
        for cells in (self.rows, self.area, self.spare):
            require(cells is None or cells.values.shape[1] == len(self.columns), "columns differ")
        require(self.area_nearest_row.shape == (len(self.area or ()),), "lengths differ")
        require(((self.area_nearest_row >= -1) & (self.area_nearest_row < count)).all(), "no such row")
        return self

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    def fold_masks(self) -> list[tuple[Array, Array]]:
        """The rows to train on and the rows held out, for each fold of each repeat in turn."""
        return [
            ((folds != fold) & (folds >= 0), folds == fold) for folds in self.folds for fold in range(self.fold_count)
        ]

    def training_rows(self, mask: Array) -> TrainingRows:
        """The rows under `mask`, with the part of the area that lies nearest to them."""
        values, is_event = self.rows.values[mask], self.is_event[mask]
        area_values = values[~is_event]
        if self.area is not None and (near := (self.area_nearest_row >= 0) & mask[self.area_nearest_row]).any():
            area_values = self.area.values[near]
        return TrainingRows(self.columns, values, is_event, area_values)
