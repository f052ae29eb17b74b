"""A factor's values as classes, and the weight of evidence of each class."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from engine.core.breaks import classify, find_breaks
from engine.core.i18n import _
from engine.core.records import Array, Floats, Record, require
from engine.factors.records import Column
from engine.factors.terrain import COMPASS
from engine.study.method import FeatureSettings

_EMPTY_COUNT = 0.5


class Classing(Record):
    kind: Literal["continuous", "categorical", "aspect"]
    marks: Floats  # the upper edges of bins, or the codes of categories

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.marks.ndim == 1 and len(self.marks) < 255, "too many classes")
        return self

    @classmethod
    def fit(cls, column: Column, values: Array, settings: FeatureSettings) -> "Classing":
        if column.kind != "continuous":
            return cls(kind=column.kind, marks=np.unique(values) if column.kind == "categorical" else np.zeros(0))
        if edges := settings.edges_of(column.name):
            return cls(kind=column.kind, marks=np.array(edges))
        method = "quantiles" if settings.binning == "none" else settings.binning
        return cls(kind=column.kind, marks=find_breaks(values, method, settings.bins))

    @property
    def count(self) -> int:
        return {"continuous": len(self.marks) + 1, "categorical": len(self.marks), "aspect": len(COMPASS)}[self.kind]

    def of(self, values: Array) -> Array:
        """The class of each value. A category that was never seen is `count`."""
        if self.kind == "continuous":
            return classify(values, self.marks)
        if self.kind == "aspect":
            return np.where(values < 0, 8, ((values + 22.5) / 45).astype(np.uint8) % 8)
        index = np.searchsorted(self.marks, values)
        return np.where(np.append(self.marks, np.nan)[index] == values, index, self.count)

    def labels(self, column: Column) -> list[str]:
        if self.kind == "aspect":
            return [_(name) for name in COMPASS]
        if self.kind == "categorical":
            return [class_label(column, code) for code in self.marks]
        edges = [f"{edge:.4g}" for edge in self.marks]
        inner = [f"{low} – {high}" for low, high in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
        return [f"≤ {edges[0]}", *inner, f"> {edges[-1]}"] if edges else [_("all")]


def class_label(column: Column, code: float) -> str:
    name = column.classes.get(int(code), str(int(code)))
    return _(name) if column.is_terrain else name


@dataclass(frozen=True)
class Evidence:
    """Bonham-Carter's weights of each class, from the events against the area."""

    events: Array
    cells: Array

    @classmethod
    def of(cls, classing: Classing, event_values: Array, area_values: Array) -> "Evidence":
        count = classing.count
        return cls(*(np.bincount(classing.of(side), minlength=count)[:count] for side in (event_values, area_values)))

    @property
    def _counts(self) -> Array:
        """Events in the class and out of it, then cells in and out."""
        counts = np.array([self.events, self.events.sum() - self.events, self.cells, self.cells.sum() - self.cells])
        return np.where(counts == 0, _EMPTY_COUNT, counts)

    @property
    def is_mute(self) -> Array:
        """Without events, but too small to expect any: that is no evidence, for the class or against it."""
        expected = self.cells * self.events.sum() / max(self.cells.sum(), 1)
        return np.asarray((self.events == 0) & (expected < _EMPTY_COUNT))

    def _weight(self, events: Array, cells: Array) -> Array:
        weight = np.log(events / max(self.events.sum(), 1) / (cells / max(self.cells.sum(), 1)))
        return np.where(self.is_mute, 0.0, weight)

    @property
    def positive(self) -> Array:
        return self._weight(*self._counts[::2])

    @property
    def negative(self) -> Array:
        return self._weight(*self._counts[1::2])

    @property
    def contrast(self) -> Array:
        return self.positive - self.negative

    @property
    def deviation(self) -> Array:
        return np.sqrt((1 / self._counts).sum(axis=0))

    @property
    def frequency_ratio(self) -> Array:
        return frequency_ratio(self.events, np.maximum(self.cells, _EMPTY_COUNT))


def frequency_ratio(events: Array, areas: Array) -> Array:
    """Each class's share of the events over its share of the area. NaN for a class with no area."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(events / events.sum() / np.where(areas > 0, areas / areas.sum(), np.nan))
