"""How long training will take."""

import math
import time

import numpy as np

from engine.core.parallel import thread_count
from engine.core.progress import Progress
from engine.models.catalogue import FAMILIES, fixed_params, search_values
from engine.models.family import Params
from engine.models.fitted import ModelFitter
from engine.samples.records import Samples, TrainingRows
from engine.search.evaluator import SEARCH_ROWS
from engine.search.tuning import Budget
from engine.study.method import TrainingSettings, split_run_name
from engine.study.settings import Study

_TRIAL_ROWS = 3000
_RACED_SHARE = 0.6  # of an SVM's fits are left, once hopeless candidates stop and the others share their kernels
_ROUGH_COST = {"svm": 1, "rf": 4, "mlp": 3, "catboost": 3, "sgb": 4, "xgboost": 1, "gbm": 1}  # of a fit; others 0.2


def fits_per_fold(settings: TrainingSettings) -> dict[str, float]:
    """About how many candidates each run's search adds. Searches revisit candidates, and share them."""
    fits, draws = {}, dict[str, float]()
    for name in settings.all_runs:
        model, optimizer = split_run_name(name)
        fits[name] = 0.0
        if optimizer != "none":
            shared, values = FAMILIES[model].shared, search_values(model, settings)
            is_free = shared and shared.is_one_fit
            size = math.prod(
                len(own) for key, own in values.items() if not (is_free and shared and key == shared.parameter)
            )
            budget = Budget.of(name, settings)
            before = draws.get(model, 0)
            draws[model] = before + 0.6 * min(budget.evaluations, budget.generations * settings.population)
            fits[name] += size * (math.exp(-before / size) - math.exp(-draws[model] / size))
    return fits


def run_shares(settings: TrainingSettings) -> dict[str, tuple[float, float]]:
    """Where each run starts and ends on the progress bar."""
    costs = {
        name: (fits + 1.4) * _ROUGH_COST.get(split_run_name(name)[0], 0.2)
        for name, fits in fits_per_fold(settings).items()
    }
    edges = np.cumsum([0, *costs.values()]) / sum(costs.values())
    return {name: (edges[place], edges[place + 1]) for place, name in enumerate(costs)}


def estimate_seconds(study: Study, samples: Samples, progress: Progress) -> float:
    """From trial fits of each model on this computer. It can be off by a factor of two."""
    settings, folds = study.training, samples.fold_masks()
    rows = np.random.default_rng(0).permutation(np.flatnonzero(folds[0][0]))
    trial = samples.training_rows(np.isin(np.arange(len(samples.rows)), rows[:_TRIAL_ROWS]))
    fit_seconds, total = dict[str, float](), 60.0 * (settings.minutes or 0)
    for name, fits in fits_per_fold(settings).items():
        model = split_run_name(name)[0]
        if model in FAMILIES and model not in fit_seconds:
            progress(len(fit_seconds) / len(settings.all_runs))
            fitter, params = ModelFitter(model, study.features, study.seed), fixed_params(model, settings)
            is_slow = bool(FAMILIES[model].row_limit)
            growth = min(len(rows), settings.max_rows or math.inf if is_slow else math.inf) / len(trial.values)
            fit_seconds[model] = _trial_seconds(fitter, params, trial) * growth ** (2 if is_slow else 0.8)
        uses_all_rows = model not in FAMILIES or FAMILIES[model].row_limit
        saving = _RACED_SHARE if uses_all_rows else min(SEARCH_ROWS / len(rows), 1) ** 0.8
        count = len(folds) + 2 + (0 if settings.minutes else saving * fits * samples.fold_count)
        total += count * fit_seconds.get(model, 0) / thread_count()
    return total


def _trial_seconds(fitter: ModelFitter, params: Params, rows: TrainingRows) -> float:
    """The first fit also pays for imports and fresh memory, so the second one counts."""
    problem = fitter.prepare(rows)[1]
    for _trial in range(2):
        started = time.perf_counter()
        FAMILIES[fitter.model].fit(problem, params)
    return time.perf_counter() - started
