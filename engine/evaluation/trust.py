"""Where not to trust the map. Both layers lie on a coarser grid."""

import math
from collections.abc import Collection

import numpy as np

from engine.core.breaks import classify
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.raster import Raster, raster_from
from engine.core.records import Array, Notice, Record, notice
from engine.core.seeds import random_stream
from engine.factors.records import FactorStack
from engine.features.pipeline import fit_pipeline
from engine.maps.scoring import ModelInputs
from engine.models.fitted import Model
from engine.models.scorers.neighbours import PointIndex
from engine.samples.records import Samples
from engine.study.method import FeatureSettings

FAMILIAR, UNFAMILIAR = 1, 2
_MUCH_UNFAMILIAR = 0.2
_MAX_CELLS = 120_000
_MAX_REFERENCE_ROWS = 10_000
_BATCH_CELLS = 8192


class Trust(Record):
    applicability: Raster  # FAMILIAR or UNFAMILIAR
    unfamiliar_share: float
    stability: Raster  # the share of the folds' models that give a cell its commonest class
    unanimous_share: float

    @property
    def notices(self) -> list[Notice]:
        if self.unfamiliar_share < _MUCH_UNFAMILIAR:
            return []
        return [
            notice(
                "{share}% of the map is unlike anything that the model trained on, and is a guess.",
                share=round(100 * self.unfamiliar_share),
            )
        ]


def outside_applicability(
    samples: Samples, importance: Array, cells: Array, progress: Progress, left_out: Collection[str] = ()
) -> Array:
    """Meyer and Pebesma (2021): whether each cell lies further from the training data than the folds lie apart."""
    rows = random_stream(0, "reference").permutation(np.flatnonzero(~samples.is_test))[:_MAX_REFERENCE_ROWS]
    pipeline = fit_pipeline(samples.training_rows(~samples.is_test), FeatureSettings())
    # Models hold values within the training range. Here it is the excess that matters.
    pipeline = pipeline.but(
        encoders=[e.but(low=-np.inf, high=np.inf) if e.kind == "scaled" else e for e in pipeline.encoders]
    )
    weights = (importance if importance.any() else importance + 1)[pipeline.factor_of_input].astype(np.float32)

    def placed(values: Array) -> Array:
        return pipeline.inputs(values) * weights[:, None]

    def gaps(points: Array, others: Array) -> Array:
        nearest = PointIndex(others.T, "euclidean").nearest(np.ascontiguousarray(points), 1)[:, 0]
        return np.asarray(np.linalg.norm(points - others[:, nearest], axis=0))

    reference, fold = placed(samples.rows.values[rows].T), samples.folds[0, rows]
    usual = np.concatenate([gaps(reference[:, fold == own], reference[:, fold != own]) for own in np.unique(fold)])
    lower, upper = np.quantile(usual, [0.25, 0.75])
    limit = min(upper + 1.5 * (upper - lower), usual.max())
    batches = range(0, cells.shape[1], _BATCH_CELLS)
    found = in_parallel(
        lambda first: gaps(placed(cells[:, first : first + _BATCH_CELLS]), reference), batches, progress
    )
    outside = np.concatenate([np.zeros(0), *found]) > limit
    for column, seen, values in zip(samples.columns, samples.rows.values[~samples.is_test].T, cells, strict=True):
        if column.kind == "categorical" and column.name not in left_out:
            outside |= ~np.isin(values, seen)
    return outside


def map_trust(
    stack: FactorStack,
    samples: Samples,
    importance: Array,
    left_out: Collection[str],
    fold_models: list[Model],
    breaks: Array,
    progress: Progress,
) -> Trust:
    step = math.ceil(math.sqrt(stack.assessed_cells / _MAX_CELLS))
    grid, wanted = stack.grid.coarser(step), stack.assessed.thinned(step) > 0
    cells = ModelInputs.of(stack, samples.columns).read(lambda raster: raster.thinned(step)[wanted], int(wanted.sum()))
    outside = outside_applicability(samples, importance, cells, progress.part(0.1, 0.5), left_out)
    votes = np.array(
        list(in_parallel(lambda model: classify(model.index(cells), breaks), fold_models, progress.part(0.5, 1)))
    )
    agreement = np.max([(votes == code).mean(axis=0) for code in range(len(breaks) + 1)], axis=0)
    applicability, stability = np.zeros(wanted.shape, np.uint8), np.full(wanted.shape, np.nan, np.float32)
    applicability[wanted], stability[wanted] = np.where(outside, UNFAMILIAR, FAMILIAR), agreement
    return Trust(
        applicability=raster_from(grid, applicability), unfamiliar_share=outside.mean(),
        stability=raster_from(grid, stability), unanimous_share=(agreement == 1).mean(),
    )  # fmt: skip
