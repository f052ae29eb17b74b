"""Principal components of the standardised terrain factors."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from engine.core.records import Array, Floats, Record, require
from engine.factors.records import Column
from engine.features.collinearity import correlations
from engine.features.encoders import Circular, Encoder, Scaled, encode, total_width


def components_needed(variance_shares: Array, wanted_share: float) -> int:
    """Return how many of the first components explain the wanted share of the variance."""
    last_needed = int(np.searchsorted(np.cumsum(variance_shares), wanted_share - 1e-9))
    return min(last_needed + 1, len(variance_shares))


def _unscaled_encoder(column: Column, index: int, values: Array) -> Encoder:
    if column.kind == "aspect":
        return Circular(source=index)
    return Scaled.fit(index, values, column.logarithmic, "none")


class Components(Record):
    """Holds a fitted principal component analysis (PCA)."""

    encoders: tuple[Encoder, ...]
    mean: Floats
    deviation: Floats
    loadings: Floats  # the kept components by the encoders' inputs
    variance_shares: Floats  # of all components

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        width = total_width(self.encoders)
        require(width and self.loadings.ndim == 2 and len(self.loadings) <= width, "bad loadings")
        require(self.loadings.shape[1:] == self.mean.shape == self.deviation.shape == (width,), "lengths differ")
        return self

    @classmethod
    def fit(cls, columns: Sequence[Column], values: Array, wanted: Sequence[int], share: float) -> "Components | None":
        """Fit the components that explain `share` of the variance, or return None with fewer than two factors.

        It takes the wanted terrain factors. A study without any, such as a table, puts all its numbers through.
        """
        numeric = [index for index in wanted if columns[index].kind != "categorical"]
        terrain = [index for index in numeric if columns[index].is_terrain]
        chosen = terrain or numeric
        if len(chosen) < 2:
            return None
        encoders = [_unscaled_encoder(columns[index], index, values[:, index]) for index in chosen]
        inputs = encode(encoders, list(values.T)).astype(np.float64)
        variances, vectors = np.linalg.eigh(correlations(inputs.T))
        shares = variances[::-1].clip(0) / variances.sum()
        loadings = vectors.T[::-1][: components_needed(shares, share)]
        # An eigenvector's sign is arbitrary, so each component's largest loading is made positive.
        largest = abs(loadings).argmax(axis=1)
        loadings *= np.sign(np.take_along_axis(loadings, largest[:, None], 1))
        deviation = np.where(inputs.std(axis=1) > 0, inputs.std(axis=1), 1)
        return cls(
            encoders=encoders, mean=inputs.mean(axis=1), deviation=deviation, loadings=loadings, variance_shares=shares
        )

    @property
    def sources(self) -> list[int]:
        """Return the indices of the factors that the components replace."""
        return [encoder.source for encoder in self.encoders]

    def of(self, factors: list[Array]) -> Array:
        """Return the components of the given factors, as components by cells."""
        weights = self.loadings / self.deviation
        offsets = weights @ self.mean
        return np.asarray(weights @ encode(self.encoders, factors) - offsets[:, None], np.float32)
