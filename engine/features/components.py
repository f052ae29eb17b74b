"""Principal components of the standardised terrain factors."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from engine.core.records import Array, Floats, Record, require
from engine.factors.records import Column
from engine.features.collinearity import correlations
from engine.features.encoders import Circular, Encoder, Scaled, encode


def components_needed(variance_shares: Array, wanted_share: float) -> int:
    return min(int(np.searchsorted(np.cumsum(variance_shares), wanted_share - 1e-9)) + 1, len(variance_shares))


class Components(Record):
    encoders: tuple[Encoder, ...]
    mean: Floats
    deviation: Floats
    loadings: Floats  # the kept components by the encoders' inputs
    variance_shares: Floats  # of all components

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        width = sum(encoder.width for encoder in self.encoders)
        require(width and self.loadings.ndim == 2 and len(self.loadings) <= width, "bad loadings")
        require(self.loadings.shape[1:] == self.mean.shape == self.deviation.shape == (width,), "lengths differ")
        return self

    @classmethod
    def fit(cls, columns: Sequence[Column], values: Array, wanted: Sequence[int], share: float) -> "Components | None":
        """A study without terrain factors, such as a table, puts all its numbers through. None if there are too few."""
        numeric = [index for index in wanted if columns[index].kind != "categorical"]
        chosen = [index for index in numeric if columns[index].is_terrain] or numeric
        if len(chosen) < 2:
            return None
        encoders: list[Encoder] = [
            Circular(source=index)
            if columns[index].kind == "aspect"
            else Scaled.fit(index, values[:, index], columns[index].logarithmic, "none")
            for index in chosen
        ]
        inputs = encode(encoders, list(values.T)).astype(np.float64)
        variances, vectors = np.linalg.eigh(correlations(inputs.T))
        shares = variances[::-1].clip(0) / variances.sum()
        loadings = vectors.T[::-1][: components_needed(shares, share)]
        loadings *= np.sign(np.take_along_axis(loadings, abs(loadings).argmax(axis=1)[:, None], 1))
        deviation = np.where(inputs.std(axis=1) > 0, inputs.std(axis=1), 1)
        return cls(
            encoders=encoders, mean=inputs.mean(axis=1), deviation=deviation, loadings=loadings, variance_shares=shares
        )

    @property
    def sources(self) -> list[int]:
        return [encoder.source for encoder in self.encoders]

    def of(self, factors: list[Array]) -> Array:
        """Components by cells."""
        weights = self.loadings / self.deviation
        return np.asarray(weights @ encode(self.encoders, factors) - (weights @ self.mean)[:, None], np.float32)
