"""Each turns one factor into one or more of a model's inputs."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.records import Array, Float32s, Record, require
from engine.features.classing import Classing


class _Encoder(Record):
    source: int = Field(ge=0)  # a factor, or past the factors a principal component


class Scaled(_Encoder):
    """Held within the range that training saw, so that no model extrapolates."""

    kind: Literal["scaled"] = "scaled"
    low: float
    high: float
    logarithmic: bool
    centre: float
    spread: float

    @classmethod
    def fit(cls, source: int, values: Array, logarithmic: bool, scaling: str) -> "Scaled":
        plain = cls(source=source, low=values.min(), high=values.max(), logarithmic=logarithmic, centre=0, spread=1)
        seen = encode([plain], {source: values})[0].astype(np.float64)
        if scaling == "robust":
            lower, centre, upper = np.quantile(seen, [0.25, 0.5, 0.75])
            return plain.but(centre=centre, spread=upper - lower or seen.std() or 1)
        if scaling == "min_max":
            return plain.but(centre=seen.min(), spread=np.ptp(seen) or 1)
        return plain.but(centre=seen.mean(), spread=seen.std() or 1) if scaling == "standard" else plain

    @property
    def width(self) -> int:
        return 1

    def write(self, values: Array, out: Array) -> None:
        np.clip(values, self.low, self.high, out=out[0])
        if self.logarithmic:
            np.log10(np.maximum(out, 1e-6), out=out)
        out -= self.centre
        out /= self.spread


class Circular(_Encoder):
    """The sine and cosine of an aspect, both 0 on flats."""

    kind: Literal["circular"] = "circular"

    @property
    def width(self) -> int:
        return 2

    def write(self, values: Array, out: Array) -> None:
        radians = values * np.float32(np.pi / 180)
        np.sin(radians, out=out[0])
        np.cos(radians, out=out[1])
        out *= values >= 0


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
        np.take(self.table, self.classing.of(values), axis=1, out=out, mode="clip")


Encoder = Annotated[Scaled | Circular | Classed, Field(discriminator="kind")]


def encode(encoders: "list[Encoder] | tuple[Encoder, ...]", sources: "dict[int, Array] | list[Array]") -> Array:
    """Inputs by cells."""
    inputs = np.empty((sum(encoder.width for encoder in encoders), len(sources[encoders[0].source])), np.float32)
    first = 0
    for encoder in encoders:
        encoder.write(sources[encoder.source], inputs[first : first + encoder.width])
        first += encoder.width
    return inputs
