"""A look at the factors before training. It uses the training rows only, and decides nothing: each fold refits."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from engine.core.records import Array
from engine.factors.records import Column
from engine.features.classing import Evidence, fit_evidence
from engine.features.collinearity import continuous_part, cramers_v, inflation_factors, stepwise_removal
from engine.features.components import Components
from engine.samples.records import Samples, TrainingRows
from engine.study.method import FeatureSettings


@dataclass(frozen=True)
class Screening:
    """Computes the statistics that describe the factors, and how they relate to each other and to the events."""

    rows: TrainingRows
    settings: FeatureSettings

    @classmethod
    def of(cls, samples: Samples, settings: FeatureSettings) -> "Screening":
        """Return the screening of the samples outside the test set."""
        return cls(samples.training_rows(~samples.is_test), settings)

    @property
    def _wanted(self) -> list[int]:
        return [index for index, column in enumerate(self.rows.columns) if column.name not in self.settings.exclude]

    def statistics(self, index: int) -> list[float]:
        """Return a factor's mode, minimum, mean, maximum, standard deviation, skewness and excess kurtosis.

        Those that a categorical or constant factor lacks are NaN.
        """
        values = self.rows.values[:, index].astype(np.float64)
        mode = stats.mode(values).mode
        low = values.min()
        high = values.max()
        if self.rows.columns[index].kind == "categorical":
            return [np.nan] * 7
        if low == high:
            return [mode, low, np.nan, high, np.nan, np.nan, np.nan]
        skewness = stats.skew(values, bias=False)
        kurtosis = stats.kurtosis(values, bias=False)
        return [mode, low, values.mean(), high, values.std(ddof=1), skewness, kurtosis]

    def pearson(self) -> tuple[list[Column], Array]:
        """Return the continuous factors, and Pearson's correlations between them."""
        indices, correlation = continuous_part(self.rows.columns, self.rows.values, self._wanted)
        return [self.rows.columns[index] for index in indices], correlation

    def inflation(self) -> list[tuple[Column, float, int]]:
        """Return each continuous factor with its VIF, and the step at which stepwise removal drops it (0: never)."""
        columns, correlation = self.pearson()
        removals = stepwise_removal(correlation, self.settings.vif_limit)
        step_of = {index: step for step, (index, _vif) in enumerate(removals, 1)}
        vif = inflation_factors(correlation)
        return [(column, float(vif[index]), step_of.get(index, 0)) for index, column in enumerate(columns)]

    def associations(self) -> tuple[list[Column], Array]:
        """Return the categorical factors, and Cramér's V between them with the label as a last row and column."""
        indices = [index for index in self._wanted if self.rows.columns[index].kind == "categorical"]
        series = [*self.rows.values.T[indices], self.rows.is_event]
        matrix = np.array([[cramers_v(one, other) for other in series] for one in series])
        return [self.rows.columns[index] for index in indices], matrix

    def components(self) -> Components | None:
        """Return the principal components, or None if there are too few factors for them."""
        return Components.fit(self.rows.columns, self.rows.values, self._wanted, self.settings.pca_variance)

    def evidence(self, index: int) -> tuple[list[str], Evidence]:
        """Return the names of a factor's classes, and their weights."""
        rows = self.rows
        column = rows.columns[index]
        classing, evidence = fit_evidence(
            column, rows.values[:, index], rows.is_event, rows.area_values[:, index], self.settings
        )
        return classing.labels(column), evidence
