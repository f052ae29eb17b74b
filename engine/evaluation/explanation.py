"""Why a model rates a place as it does, in terms of the user's own factors."""

from functools import partial
from typing import Self

import numpy as np
from pydantic import model_validator

from engine.core.cache import cached
from engine.core.metrics import auc
from engine.core.parallel import in_parallel
from engine.core.progress import SILENT, Progress
from engine.core.records import Array, Float32s, Floats, Record, require
from engine.core.seeds import random_stream
from engine.evaluation.scores import judged_rows
from engine.evaluation.tree_shap import tree_shap
from engine.models.fitted import Model, SingleModel
from engine.models.scorers.trees import Trees
from engine.samples.records import Samples
from engine.search.delivery import fold_models
from engine.search.records import Training, TrainingRun
from engine.study.settings import Study

_BACKGROUND_ROWS, _DRAWS = 32, 1000
_BATCH_ROWS = 128
_IMPORTANCE_ROWS, _SHUFFLES = 2000, 3


class Explanation(Record):
    """SHAP values on the log-odds of the index. With the base, each row's add up to its log-odds."""

    values: Float32s  # rows by factors
    contributions: Floats
    base: float

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(
            self.values.ndim == 2 and self.values.size and self.values.shape == self.contributions.shape, "bad shapes"
        )
        return self

    @property
    def log_odds(self) -> Array:
        return np.asarray(self.base + self.contributions.sum(axis=1))

    @property
    def ranking(self) -> Array:
        """The factors, from the most influential down."""
        return np.argsort(-abs(self.contributions).mean(axis=0), kind="stable")


class Importance(Record):
    """For each run, the AUC that is lost by shuffling each factor, scaled so that the greatest loss is 100."""

    runs: dict[str, Floats]


def background_rows(samples: Samples) -> Array:
    """As many events as non-events. Of many draws, the one whose means are nearest to those of all training rows."""
    rng, values = random_stream(0, "background"), samples.rows.values
    sides = [np.flatnonzero(~samples.is_test & (samples.is_event == side)) for side in (True, False)]
    draws = values[np.hstack([rng.choice(side, (_DRAWS, _BACKGROUND_ROWS // 2)) for side in sides])]
    means = draws.mean(axis=1)
    return np.asarray(draws[np.argmin((((means - means.mean(axis=0)) / (means.std(axis=0) + 1e-30)) ** 2).sum(axis=1))])


def explain(model: Model, values: Array, samples: Samples, progress: Progress = SILENT) -> Explanation:
    """`values` is rows by factors."""
    background = background_rows(samples)

    def batch(first: int) -> Array:
        rows = values[first : first + _BATCH_ROWS]
        if (
            isinstance(model, SingleModel)
            and isinstance(model.scorer, Trees)
            and (factor_of_input := model.pipeline.factor_of_input) is not None
        ):
            per_input = tree_shap(model.scorer, model.pipeline.inputs(rows.T))
            return per_input.T @ (factor_of_input[:, None] == np.arange(rows.shape[1]))
        return _permutation_shap(model, rows, background, random_stream(first, "orders"))

    raw = np.vstack(list(in_parallel(batch, range(0, len(values), _BATCH_ROWS), progress)))
    base = model.calibration.log_odds(model.raw(values[:1].T) - raw[0].sum())[0]
    return Explanation(values=values, contributions=raw * model.calibration.slope, base=base)


def _permutation_shap(model: Model, rows: Array, background: Array, rng: np.random.Generator) -> Array:
    """From each background row, change the factors one at a time: in a random order, and in its reverse."""
    count, sums = rows.shape[1], np.zeros(rows.shape)
    for start in background:
        turns = rng.permuted(np.tile(np.arange(count), (len(rows), 1)), axis=1)  # when each factor changes
        for turn in (turns, count - 1 - turns):
            mixed = np.where(turn.T[:, :, None] < np.arange(count + 1), rows.T[:, :, None], start[:, None, None])
            steps = np.diff(model.raw(mixed.reshape(count, -1)).reshape(len(rows), -1))
            sums += np.take_along_axis(steps, turn, axis=1)
    return sums / (2 * len(background))


def _some_judged_rows(samples: Samples, most: int) -> Array:
    return random_stream(0, "explained").permutation(np.flatnonzero(judged_rows(samples)))[:most]


@cached
def explain_run(run: TrainingRun, samples: Samples, rows: int, progress: Progress) -> Explanation:
    return explain(run.model, samples.rows.values[_some_judged_rows(samples, rows)], samples, progress)


def permutation_importance(study: Study, samples: Samples, training: Training, progress: Progress) -> Importance:
    """On rows that the model has not seen: on its own, a model that has learned noise would seem to need it."""
    rows = _some_judged_rows(samples, _IMPORTANCE_ROWS)
    fold_of_row = samples.folds[0, rows].clip(0)  # all test rows are judged by one model
    values, is_event, losses = samples.rows.values[rows].T, samples.is_event[rows], {}

    def shuffled_auc(models: list[Model], factor: int | None) -> float:
        rng, scores = random_stream(factor or 0, "shuffles"), []
        for fold in np.unique(fold_of_row):
            own = np.tile(values[:, fold_of_row == fold], _SHUFFLES)
            if factor is not None:
                own[factor] = rng.choice(values[factor], own.shape[1])  # within a fold, it may hardly vary
            scores.append(auc(np.tile(is_event[fold_of_row == fold], _SHUFFLES), models[fold].raw(own)))
        return float(np.nanmean(scores))

    for number, run in enumerate(training.runs):
        part = progress.step(number, len(training.runs))
        models = [run.model] if samples.is_test.any() else fold_models(run, training, study, samples, part.part(0, 0.5))
        whole, *shuffled = in_parallel(partial(shuffled_auc, models), [None, *range(len(values))], part.part(0.5, 1))
        loss = np.maximum(whole - np.array(shuffled), 0)
        losses[run.name] = loss * 100 / (loss.max() or 1)
    return Importance(runs=losses)
