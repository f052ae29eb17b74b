"""Encoders, each of which turns one factor into one or more of a model's inputs."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.records import Array, Float32s, Record, require
from engine.features.classing import Classing


class _Encoder(Record):
    source: int = Field(ge=0)  # a factor, or past the factors a principal component


class Scaled(_Encoder):
    """Centres and scales a number. It is held within the range that training saw, so that no model extrapolates."""

    kind: Literal["scaled"] = "scaled"
    low: float
    high: float
    logarithmic: bool
    centre: float
    spread: float

    @classmethod
    def fit(cls, source: int, values: Array, logarithmic: bool, scaling: str) -> "Scaled":
        """Learn the range of the values, and the centre and spread that the named scaling uses."""
        unscaled = cls(source=source, low=values.min(), high=values.max(), logarithmic=logarithmic, centre=0, spread=1)
        inputs = encode([unscaled], {source: values})[0].astype(np.float64)
        if scaling == "robust":
            lower_quartile, median, upper_quartile = np.quantile(inputs, [0.25, 0.5, 0.75])
            interquartile_range = upper_quartile - lower_quartile
            return unscaled.but(centre=median, spread=interquartile_range or inputs.std() or 1)
        if scaling == "min_max":
            return unscaled.but(centre=inputs.min(), spread=np.ptp(inputs) or 1)
        if scaling == "standard":
            return unscaled.but(centre=inputs.mean(), spread=inputs.std() or 1)
        return unscaled

    @property
    def width(self) -> int:
        return 1

    def write(self, values: Array, out: Array) -> None:
        """Write the scaled values into the one row of `out`."""
        np.clip(values, self.low, self.high, out=out[0])
        if self.logarithmic:
            np.log10(np.maximum(out, 1e-6), out=out)
        out -= self.centre
        out /= self.spread


class Circular(_Encoder):
    """Turns an aspect into its sine and cosine, which are both 0 on flats."""

    kind: Literal["circular"] = "circular"

    @property
    def width(self) -> int:
        return 2

    def write(self, values: Array, out: Array) -> None:
        """Write the sine and cosine of aspects in degrees into the two rows of `out`."""
        radians = values * np.float32(np.pi / 180)
        np.sin(radians, out=out[0])
        np.cos(radians, out=out[1])
        is_sloping = values >= 0
        out *= is_sloping


class Classed(_Encoder):
    """Looks each class up in a table: its rank, its weight, or one input for each class."""

    kind: Literal["classed"] = "classed"
    classing: Classing
    table: Float32s  # inputs by classes, with a last column for a category that was never seen

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.table.ndim == 2 and self.table.shape[1] == self.classing.count + 1, "the table does not fit")
        return self

    @property
    def width(self) -> int:
        return len(self.table)

    def write(self, values: Array, out: Array) -> None:
        """Write the table's column for each value's class into `out`."""
        np.take(self.table, self.classing.of(values), axis=1, out=out, mode="clip")


Encoder = Annotated[Scaled | Circular | Classed, Field(discriminator="kind")]


def encode(encoders: Sequence[Encoder], sources: Mapping[int, Array] | Sequence[Array]) -> Array:
    """Return the inputs of all the encoders, as inputs by cells. `sources` gives each factor's values by its index."""
    input_count = total_width(encoders)
    cell_count = len(sources[encoders[0].source])
    inputs = np.empty((input_count, cell_count), np.float32)
    first = 0
    for encoder in encoders:
        encoder.write(sources[encoder.source], inputs[first : first + encoder.width])
        first += encoder.width
    return inputs


def total_width(encoders: Sequence[Encoder]) -> int:
    """Return how many inputs the encoders give in all."""
    return sum(encoder.width for encoder in encoders)
