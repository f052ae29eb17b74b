"""From factors to a model's inputs. Everything here is learned from one fit's training rows alone."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array, Ints, Record, require
from engine.factors.records import Column
from engine.features.classing import Classing, Evidence
from engine.features.collinearity import continuous_part, stepwise_removal
from engine.features.components import Components
from engine.features.encoders import Circular, Classed, Encoder, Scaled, encode
from engine.samples.records import TrainingRows
from engine.sources.columns import listed
from engine.study.inputs import MAX_FACTORS
from engine.study.method import FeatureSettings

MAX_INPUTS = 2000


class Pipeline(Record):
    factor_count: int = Field(gt=0, le=2 * MAX_FACTORS)
    components: Components | None
    encoders: tuple[Encoder, ...] = Field(min_length=1)
    sum_into: Ints | None  # for grouped weights: the input to which each encoder adds

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        extra = len(self.components.loadings) if self.components else 0
        require(max(encoder.source for encoder in self.encoders) < self.factor_count + extra, "no such factor")
        require(not self.components or max(self.components.sources) < self.factor_count, "no such factor")
        encoded = sum(encoder.width for encoder in self.encoders)
        require(encoded <= MAX_INPUTS, "too many inputs")
        if self.sum_into is not None:
            require(
                self.sum_into.shape == (encoded,) and 0 <= self.sum_into.min() <= self.sum_into.max() < encoded,
                "bad groups",
            )
        return self

    @property
    def width(self) -> int:
        return (
            sum(encoder.width for encoder in self.encoders) if self.sum_into is None else int(self.sum_into.max()) + 1
        )

    @property
    def factor_of_input(self) -> Array | None:
        """None where an input mixes several factors."""
        if self.components or self.sum_into is not None:
            return None
        return np.repeat([encoder.source for encoder in self.encoders], [encoder.width for encoder in self.encoders])

    def inputs(self, factors: Array) -> Array:
        """From factors by cells to inputs by cells."""
        inputs = encode(self.encoders, _with_components(factors, self.components))
        if self.sum_into is None:
            return inputs
        return np.array([inputs[self.sum_into == group].sum(axis=0) for group in range(self.width)])


def _with_components(factors: Array, components: Components | None) -> list[Array]:
    sources = list(np.ascontiguousarray(factors, np.float32))
    return [*sources, *components.of(sources)] if components else sources


def component_column(number: int) -> Column:
    return Column(name=f"PC{number + 1}", kind="continuous", is_terrain=True)


def kept_factors(columns: Sequence[Column], values: Array, settings: FeatureSettings) -> list[int]:
    """Without those that the user left out, those that never vary and, if asked, the collinear ones."""
    names = [column.name for column in columns]
    if unknown := {*settings.exclude, *(name for group in settings.groups.values() for name in group)} - set(names):
        raise InputError(
            _("There is no factor {name}.").format(name=min(unknown)),
            _("Choose one of: {names}.").format(names=listed(names)),
        )
    kept = [index for index, name in enumerate(names) if name not in settings.exclude and np.ptp(values[:, index])]
    if not kept:
        raise InputError(_("No factor is left that varies between the samples."), _("Add factors, or leave out fewer."))
    if settings.drop_collinear:
        continuous, correlation = continuous_part(columns, values, kept)
        for place, _vif in stepwise_removal(correlation, settings.vif_limit):
            kept.remove(continuous[place])
    return kept


def fit_pipeline(rows: TrainingRows, settings: FeatureSettings, as_ratios: bool = False) -> Pipeline:
    """With `as_ratios`, classes get their frequency ratio, less 1, in place of their contrast."""
    columns, kept = list(rows.columns), kept_factors(rows.columns, rows.values, settings)
    components = Components.fit(columns, rows.values, kept, settings.pca_variance) if settings.pca else None
    if components:
        kept = [index for index in kept if index not in components.sources]
        kept += range(len(columns), len(columns) + len(components.loadings))
        columns += map(component_column, range(len(components.loadings)))
    values, by_weight = _with_components(rows.values.T, components), settings.encoding != "one_hot"
    area = _with_components(rows.area_values.T, components) if by_weight or settings.binning != "none" else values

    encoders: list[Encoder] = []
    for index in kept:
        column = columns[index]
        is_binned = settings.binning != "none" or settings.edges_of(column.name)
        if by_weight or is_binned or column.kind == "categorical":
            seen = np.append(area[index], values[index]) if by_weight else values[index]
            classing = Classing.fit(column, area[index] if column.kind == "continuous" else seen, settings)
            if by_weight:
                evidence = Evidence.of(classing, values[index][rows.is_event], area[index])
                weights = np.where(
                    evidence.is_mute, 0, evidence.frequency_ratio - 1 if as_ratios else evidence.contrast
                )
                table = np.append(weights, 0)[None]
            else:
                table = _plain_table(classing, values[index], settings.scaling)
            encoders.append(Classed(source=index, classing=classing, table=table))
        elif column.kind == "aspect":
            encoders.append(Circular(source=index))
        else:
            encoders.append(Scaled.fit(index, values[index], column.logarithmic, settings.scaling))
    if sum(encoder.width for encoder in encoders) > MAX_INPUTS:
        raise InputError(
            _("The factors have more than {limit} classes in all.").format(limit=MAX_INPUTS),
            _("Use broader classes, or weights of evidence as the models' inputs."),
        )
    grouped = _groups([columns[index] for index in kept], settings) if settings.encoding == "grouped_woe" else None
    return Pipeline(factor_count=len(rows.columns), components=components, encoders=encoders, sum_into=grouped)


def _plain_table(classing: Classing, values: Array, scaling: str) -> Array:
    """Bins keep their order, and categories get an input each. A category never seen counts as the average one."""
    classes = classing.of(values)
    if classing.kind == "continuous":
        ranks = np.arange(classing.count + 1, dtype=np.float32)
        return encode([Scaled.fit(0, ranks[classes], False, scaling)], [ranks])
    return np.column_stack([np.eye(classing.count), np.bincount(classes, minlength=classing.count) / len(classes)])


def _groups(columns: list[Column], settings: FeatureSettings) -> Array:
    """The user's groups; of the rest, the terrain is one group and the other layers another."""
    named = {name: f"user {group}" for group, names in settings.groups.items() for name in names}
    return np.unique([named.get(column.name, str(column.is_terrain)) for column in columns], return_inverse=True)[1]
