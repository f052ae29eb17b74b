"""Fits one model to every fold and split, calibrates it, and compares runs."""

from collections.abc import Sequence

import numpy as np

from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array
from engine.models.catalogue import FAMILIES, READABLE_MODELS
from engine.models.family import Params
from engine.models.fitted import Calibration, Ensemble, ModelFitter, SingleModel, raw_of_mean
from engine.samples.records import Samples
from engine.search.evaluator import objective_score
from engine.search.records import TrainingRun
from engine.study.method import split_run_name

# An error from five folds is itself unsure, and another draw of non-events moves a score by about this much.
LEAST_ERROR = 0.01


def _calibration(held_out: Array, samples: Samples) -> Calibration:
    training = ~samples.is_test
    return Calibration.fit(held_out[:, training].ravel(), np.tile(samples.is_event[training], len(held_out)))


def validate(name: str, fitter: ModelFitter, params: Params, samples: Samples, progress: Progress) -> TrainingRun:
    everything = np.ones(len(samples.rows), bool)
    fits = [(~samples.is_test, everything), (~samples.is_random_test, samples.is_random_test), *samples.fold_masks()]

    def fit(masks: tuple[Array, Array]) -> tuple[SingleModel | None, Array]:
        model = fitter.fit(samples.training_rows(masks[0]), params)
        return model if masks[1] is everything else None, model.raw(samples.rows.values[masks[1]].T)

    (model, fitted), (_model, random_test), *folds = in_parallel(fit, fits, progress)
    held_out = np.full(samples.folds.shape, np.nan)
    for number, ((_model, raw), (_train, rows)) in enumerate(zip(folds, fits[2:], strict=True)):
        held_out[number // samples.fold_count, rows] = raw
    assert model
    calibration = _calibration(held_out, samples)
    return TrainingRun(
        name=name, params=params, model=model.but(calibration=calibration), fitted=calibration.index(fitted),
        held_out=calibration.index(held_out), random_test=calibration.index(random_test),
    )  # fmt: skip


def ensemble_of(members: Sequence[TrainingRun], samples: Samples) -> TrainingRun:
    raw = {
        field: raw_of_mean([getattr(run, field) for run in members]) for field in ("fitted", "held_out", "random_test")
    }
    calibration = _calibration(raw["held_out"], samples)
    return TrainingRun(
        name="ensemble",
        params={},
        members=tuple(run.name for run in members),
        model=Ensemble(members=[run.model for run in members], calibration=calibration),
        **{field: calibration.index(scores) for field, scores in raw.items()},
    )


def fold_scores(run: TrainingRun, samples: Samples, objective: str = "auc", threshold: float = 0.5) -> Array:
    return np.array(
        [
            objective_score(
                objective, samples.is_event[rows], run.held_out[number // samples.fold_count, rows], threshold
            )
            for number, (_train, rows) in enumerate(samples.fold_masks())
        ]
    )


def paired_gap(one: Array, other: Array, fold_count: int) -> tuple[float, float]:
    """The mean difference over the same folds, and its standard error. Repeats reuse the rows, so they do not count."""
    return float((one - other).mean()), max(float((one - other).std(ddof=1) / np.sqrt(fold_count)), LEAST_ERROR)


def choose_winner(runs: Sequence[TrainingRun], samples: Samples, objective: str) -> str:
    """The simplest model within one standard error of the best. The test set plays no part."""
    scores = {run.name: fold_scores(run, samples, objective) for run in runs}
    best = max(scores.values(), key=np.mean)
    gaps = {name: paired_gap(best, own, samples.fold_count) for name, own in scores.items()}
    # No model that cannot be read is simpler to defend than another. Of those, the ensemble's map is the steadiest.
    simplicity = [*READABLE_MODELS, "ensemble", *FAMILIES]
    close = [name for name, (gap, error) in gaps.items() if gap <= error]
    return min(close, key=lambda name: (simplicity.index(split_run_name(name)[0]), gaps[name][0]))
