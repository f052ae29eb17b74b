"""A look at the factors before training. It uses the training rows only, and decides nothing: each fold refits."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from engine.core.records import Array
from engine.factors.records import Column
from engine.features.classing import Classing, Evidence
from engine.features.collinearity import continuous_part, cramers_v, inflation_factors, stepwise_removal
from engine.features.components import Components
from engine.samples.records import Samples, TrainingRows
from engine.study.method import FeatureSettings


@dataclass(frozen=True)
class Screening:
    rows: TrainingRows
    settings: FeatureSettings

    @classmethod
    def of(cls, samples: Samples, settings: FeatureSettings) -> "Screening":
        return cls(samples.training_rows(~samples.is_test), settings)

    @property
    def _wanted(self) -> list[int]:
        return [index for index, column in enumerate(self.rows.columns) if column.name not in self.settings.exclude]

    def statistics(self, index: int) -> list[float]:
        """Mode, minimum, mean, maximum, deviation, skewness and excess kurtosis. NaN where classes have none."""
        values = self.rows.values[:, index].astype(np.float64)
        mode, low, high = stats.mode(values).mode, values.min(), values.max()
        if self.rows.columns[index].kind == "categorical":
            return [np.nan] * 7
        if low == high:
            return [mode, low, np.nan, high, np.nan, np.nan, np.nan]
        shape = stats.skew(values, bias=False), stats.kurtosis(values, bias=False)
        return [mode, low, values.mean(), high, values.std(ddof=1), *shape]

    def pearson(self) -> tuple[list[Column], Array]:
        indices, correlation = continuous_part(self.rows.columns, self.rows.values, self._wanted)
        return [self.rows.columns[index] for index in indices], correlation

    def inflation(self) -> list[tuple[Column, float, int]]:
        """Each continuous factor with its VIF, and the step at which stepwise removal drops it (0: never)."""
        columns, correlation = self.pearson()
        steps = {
            place: step for step, (place, _vif) in enumerate(stepwise_removal(correlation, self.settings.vif_limit), 1)
        }
        vif = inflation_factors(correlation)
        return [(column, float(vif[place]), steps.get(place, 0)) for place, column in enumerate(columns)]

    def associations(self) -> tuple[list[Column], Array]:
        """Cramér's V between the categorical factors, with the label as a last row and column."""
        indices = [index for index in self._wanted if self.rows.columns[index].kind == "categorical"]
        series = [*self.rows.values.T[indices], self.rows.is_event]
        matrix = np.array([[cramers_v(one, other) for other in series] for one in series])
        return [self.rows.columns[index] for index in indices], matrix

    def components(self) -> Components | None:
        return Components.fit(self.rows.columns, self.rows.values, self._wanted, self.settings.pca_variance)

    def evidence(self, index: int) -> tuple[list[str], Evidence]:
        """The names of a factor's classes, and their weights."""
        column, values, area = self.rows.columns[index], self.rows.values[:, index], self.rows.area_values[:, index]
        classing = Classing.fit(column, area if column.kind == "continuous" else np.append(area, values), self.settings)
        return classing.labels(column), Evidence.of(classing, values[self.rows.is_event], area)
