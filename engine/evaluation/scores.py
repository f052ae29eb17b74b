"""The scores of every run, with intervals from resampling whole events or blocks."""

import numpy as np

from engine.core.i18n import N_, _
from engine.core.metrics import METRIC_LABELS, all_metrics, auc
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Record
from engine.core.seeds import random_stream
from engine.samples.records import Samples
from engine.search.records import Training, TrainingRun
from engine.study.products import EvaluationSettings

Metrics = dict[str, float]

_RESAMPLES = 200
_MOST_RESAMPLED_ROWS = 20_000
_BLOCKS_PER_SIDE = 12
_GRADES = ((0.9, N_("excellent")), (0.8, N_("very good")), (0.7, N_("good")), (0.6, N_("average")), (0.0, N_("poor")))


class RunScores(Record):
    train: Metrics
    cv: Metrics  # the mean over the folds
    cv_deviation: Metrics
    fold_auc: tuple[float, ...]
    test: Metrics  # empty where there is no test set
    low: Metrics  # the 95% interval of the test scores or, where there are none, of the pooled folds
    high: Metrics
    random: Metrics  # under the papers' split
    sloping_auc: float | None  # the mean over the folds, on sloping ground alone
    above_baseline: tuple[float, float] | None  # the 95% interval of its AUC less logistic regression's


class Scores(Record):
    runs: dict[str, RunScores]


def grade(auc_value: float) -> str:
    return _(next(word for least, word in _GRADES if not auc_value < least))


def judged_rows(samples: Samples) -> Array:
    """The test set or, where there is none, all rows, each scored by the fold that did not see it."""
    return samples.is_test if samples.is_test.any() else ~samples.is_test


def _resampling_units(samples: Samples) -> Array:
    """Blocks of whole groups for a split by space or time, since neighbours are alike; otherwise the groups."""
    if samples.split == "random":
        return samples.group
    first = np.unique(samples.group, return_index=True, return_inverse=True)
    x, y = (axis[first[1]][first[2]] for axis in (samples.rows.x, samples.rows.y))
    side = max(np.ptp(x), np.ptp(y), 1e-9) / _BLOCKS_PER_SIDE
    return np.asarray((x - x.min()) // side * (_BLOCKS_PER_SIDE + 1) + (y - y.min()) // side)


def score_runs(
    samples: Samples, training: Training, settings: EvaluationSettings, seed: int, progress: Progress
) -> Scores:
    is_event, threshold, rng = samples.is_event, settings.threshold, random_stream(seed, "intervals")
    judged = rng.permutation(np.flatnonzero(judged_rows(samples)))[:_MOST_RESAMPLED_ROWS]
    unit = np.unique(_resampling_units(samples)[judged], return_inverse=True)[1]
    counts = rng.multinomial(unit.max() + 1, np.full(unit.max() + 1, 1 / (unit.max() + 1)), _RESAMPLES)
    held_out = [rows for _train, rows in samples.fold_masks()]

    def resampled(run: TrainingRun) -> Array:
        labels, scores = is_event[judged], run.unseen[judged]
        return np.array([list(all_metrics(labels, scores, threshold, draw[unit]).values()) for draw in counts])

    draws = dict(zip(training.by_name, in_parallel(resampled, training.runs, progress), strict=True))

    def named(values: Array) -> Metrics:
        return dict(zip(METRIC_LABELS, values.tolist(), strict=True))

    def score(run: TrainingRun) -> RunScores:
        folds = [(rows, run.held_out[number // samples.fold_count]) for number, rows in enumerate(held_out)]
        per_fold = np.array(
            [list(all_metrics(is_event[rows], scores[rows], threshold).values()) for rows, scores in folds]
        )
        slopes = samples.rows.slope_deg >= settings.sloping_deg
        sloping = [
            found for rows, scores in folds if np.isfinite(found := auc(is_event[rows & slopes], scores[rows & slopes]))
        ]
        test, (low, high) = samples.is_test, np.nanquantile(draws[run.name], [0.025, 0.975], axis=0)
        gain = draws[run.name][:, 0] - draws["lr"][:, 0] if "lr" in draws else None
        return RunScores(
            train=all_metrics(is_event[~test], run.fitted[~test], threshold),
            cv=named(per_fold.mean(axis=0)),
            cv_deviation=named(per_fold.std(axis=0, ddof=1)),
            fold_auc=per_fold[:, 0].tolist(),
            test=all_metrics(is_event[test], run.fitted[test], threshold) if test.any() else {},
            low=named(low),
            high=named(high),
            random=all_metrics(is_event[samples.is_random_test], run.random_test, threshold),
            sloping_auc=np.mean(sloping) if sloping else None,
            above_baseline=None if gain is None else np.nanquantile(gain, [0.025, 0.975]).tolist(),
        )

    return Scores(runs={run.name: score(run) for run in training.runs})
