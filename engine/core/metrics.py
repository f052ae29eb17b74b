"""Scores of a classifier. The event is the positive class, and a score of at least the threshold predicts one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.i18n import N_
from engine.core.records import Array

METRIC_LABELS = {
    "auc": N_("AUC"),
    "accuracy": N_("Accuracy"),
    "precision": N_("Precision"),
    "recall": N_("Recall"),
    "f1": N_("F1"),
    "weighted_precision": N_("Weighted precision"),
    "weighted_recall": N_("Weighted recall"),
    "weighted_f1": N_("Weighted F1"),
    "mcc": N_("MCC"),
    "kappa": N_("Kappa"),
    "brier": N_("Brier"),
}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


@dataclass(frozen=True)
class Confusion:
    tp: float
    fn: float
    fp: float
    tn: float

    @classmethod
    def of(cls, is_event: Array, scores: Array, threshold: float = 0.5, weights: Array | None = None) -> "Confusion":
        tn, fp, fn, tp = np.bincount(2 * is_event.astype(int) + (scores >= threshold), weights, 4).tolist()
        return cls(tp, fn, fp, tn)

    def metrics(self) -> dict[str, float]:
        tp, fn, fp, tn = self.tp, self.fn, self.fp, self.tn
        events, others = tp + fn, fp + tn
        for_one_class: dict[str, Callable[[float, float, float], float]] = {
            "precision": lambda hits, misses, false_alarms: _ratio(hits, hits + false_alarms),
            "recall": lambda hits, misses, false_alarms: _ratio(hits, hits + misses),
            "f1": lambda hits, misses, false_alarms: _ratio(2 * hits, 2 * hits + misses + false_alarms),
        }
        found = {"accuracy": _ratio(tp + tn, events + others)}
        for name, metric in for_one_class.items():
            found[name] = metric(tp, fn, fp)
            found[f"weighted_{name}"] = _ratio(events * found[name] + others * metric(tn, fp, fn), events + others)
        found["mcc"] = _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * events * others * (tn + fn)))
        found["kappa"] = _ratio(2 * (tp * tn - fp * fn), (tp + fp) * others + events * (tn + fn))
        return found


def roc_curve(is_event: Array, scores: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """False and true positive rates, from (0, 0) to (1, 1), with a point for each distinct score."""
    levels, level_of = np.unique(-scores, return_inverse=True)
    weights = np.ones(len(scores)) if weights is None else weights
    false, true = (
        np.append(0, np.bincount(level_of, weights * (is_event == side), len(levels)).cumsum()) for side in (0, 1)
    )
    with np.errstate(invalid="ignore"):
        return false / false[-1], true / true[-1]


def auc(is_event: Array, scores: Array, weights: Array | None = None) -> float:
    """NaN unless both labels are present."""
    false_rate, true_rate = roc_curve(is_event, scores, weights)
    return float(np.trapezoid(true_rate, false_rate)) if len(scores) else math.nan


def all_metrics(
    is_event: Array, scores: Array, threshold: float = 0.5, weights: Array | None = None
) -> dict[str, float]:
    """Every metric of `METRIC_LABELS`, for scores from 0 to 1."""
    found = Confusion.of(is_event, scores, threshold, weights).metrics()
    found["auc"] = auc(is_event, scores, weights)
    found["brier"] = float(np.average((scores - is_event) ** 2, weights=weights))
    return {name: found[name] for name in METRIC_LABELS}
