"""The Alps study's nine searches at its full budget, against fitting each distinct candidate once."""

import itertools
import warnings

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from engine.core.parallel import in_parallel
from engine.core.progress import SILENT
from engine.models.catalogue import fixed_params, search_values
from engine.models.svm import iteration_cap
from engine.search.evaluator import Evaluator
from engine.search.training import fitter_for, train
from engine.study.presets import with_preset
from engine.study.settings import Study
from tests.benchmarks.harness import Row, empty_cache, timed
from tests.benchmarks.inputs import WASATCH, planted_samples, seventeen_factors

_TRIED = 30
_FOLDS = 5
_MODEL_OF_BASELINE = {"svm": "svm", "knn": "knn", "sgb": "sgb", "lightgbm": "sgb"}


def estimator(kind, params, row_count):
    """Returns a library's unfitted model for one candidate."""
    if kind == "svm":
        max_iter = iteration_cap(row_count, params["kernel"])
        return SVC(kernel=params["kernel"], gamma=params["gamma"], C=params["c"], max_iter=max_iter)
    if kind == "knn":
        return KNeighborsClassifier(params["neighbours"], metric=params["metric"], p=3)
    shared = {
        "n_estimators": params["trees"],
        "learning_rate": params["rate"],
        "max_depth": params["depth"],
        "subsample": 0.5,
    }
    if kind == "sgb":
        return GradientBoostingClassifier(**shared)
    return LGBMClassifier(**shared, num_leaves=2 ** params["depth"], subsample_freq=1, n_jobs=1, verbosity=-1)


def candidates_of(model, study):
    """Returns the parameters of every point of a model's search grid."""
    values = search_values(model, study.training)
    fixed = fixed_params(model, study.training)
    candidates = []
    for point in itertools.product(*values.values()):
        searched = dict(zip(values, point, strict=True))
        candidates.append(fixed | searched)
    return candidates


def seconds_per_candidate(kind, candidates, problem, held_out):
    """Estimates the time to cross-validate a candidate, from one fold of some random candidates on all cores."""
    indexes = np.random.default_rng(0).choice(len(candidates), _TRIED, replace=False)
    tried = [candidates[index] for index in indexes]

    def fit_and_predict(params):
        model = estimator(kind, params, len(problem.inputs))
        return model.fit(problem.inputs, problem.is_event).predict(held_out)

    _predictions, seconds = timed(lambda: list(in_parallel(fit_and_predict, tried)))
    return seconds / _TRIED * _FOLDS


def best_of_grid(model, candidates, study, samples):
    """Returns the best cross-validated accuracy of all the candidates that can be fitted."""
    evaluator = Evaluator(samples, fitter_for(model, study), "accuracy", search_values(model, study.training))
    first_fold_scores = evaluator.scores(candidates, range(1), SILENT)[:, 0]
    usable = list(itertools.compress(candidates, np.isfinite(first_fold_scores)))
    return evaluator.scores(usable, range(_FOLDS), SILENT).mean(axis=1).max()


def run():
    """Yields the time of the searches against each of two baselines."""
    warnings.filterwarnings("ignore")
    with empty_cache():
        samples = planted_samples(seventeen_factors(WASATCH / "dem_tricanyon.tif"), 7220)
        study = with_preset(Study(), "alps").set("training.population", 500).set("training.generations", 250)
        training, seconds = timed(train, study, samples, SILENT)

        is_training, is_held_out = samples.fold_masks()[0]
        pipeline, problem = fitter_for("svm", study).prepare(samples.training_rows(is_training))
        held_out = pipeline.inputs(samples.rows.values[is_held_out].T).T
        costs = {}
        notes = []
        for kind, model in _MODEL_OF_BASELINE.items():
            searches = [search for search in training.runs if search.name.endswith(model)]
            candidates = candidates_of(model, study)
            # The three together tried at least as many.
            distinct = max(search.history.is_new.sum() for search in searches)
            costs[kind] = distinct * seconds_per_candidate(kind, candidates, problem, held_out)
            if kind == model:
                worst_result = min(search.history.best_so_far[-1] for search in searches)
                shortfall = best_of_grid(model, candidates, study, samples) - worst_result
                search_seconds = sum(search.seconds for search in searches)
                notes.append(
                    f"{model} {search_seconds:.0f} s, {distinct} candidates, "
                    f"at most {shortfall:.4f} under the whole grid's best"
                )

        job = "nine searches against scikit-learn"
        svm_and_knn = costs["svm"] + costs["knn"]
        yield Row(job, seconds, svm_and_knn + costs["sgb"], target_ratio=20, note="; ".join(notes))
        note = ", ".join(f"{kind} {cost:.0f} s" for kind, cost in costs.items())
        yield Row(f"{job} with LightGBM", seconds, svm_and_knn + costs["lightgbm"], target_ratio=5, note=note)
