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


def estimator(kind, own, rows):
    if kind == "svm":
        return SVC(kernel=own["kernel"], gamma=own["gamma"], C=own["c"], max_iter=iteration_cap(rows, own["kernel"]))
    if kind == "knn":
        return KNeighborsClassifier(own["neighbours"], metric=own["metric"], p=3)
    shared = {"n_estimators": own["trees"], "learning_rate": own["rate"], "max_depth": own["depth"], "subsample": 0.5}
    if kind == "sgb":
        return GradientBoostingClassifier(**shared)
    return LGBMClassifier(**shared, num_leaves=2 ** own["depth"], subsample_freq=1, n_jobs=1, verbosity=-1)


def candidates_of(model, study):
    values = search_values(model, study.training)
    return [
        fixed_params(model, study.training) | dict(zip(values, point, strict=True))
        for point in itertools.product(*values.values())
    ]


def seconds_per_candidate(kind, candidates, problem, held_out, folds):
    """From one fold of some random candidates, on all cores."""
    some = [candidates[at] for at in np.random.default_rng(0).choice(len(candidates), _TRIED, False)]

    def work(own):
        return estimator(kind, own, len(problem.inputs)).fit(problem.inputs, problem.is_event).predict(held_out)

    return timed(lambda: list(in_parallel(work, some)))[1] / _TRIED * folds


def run():
    warnings.filterwarnings("ignore")
    with empty_cache():
        samples = planted_samples(seventeen_factors(WASATCH / "dem_tricanyon.tif"), 7220)
        study = with_preset(Study(), "alps").set("training.population", 500).set("training.generations", 250)
        training, seconds = timed(train, study, samples, SILENT)

        rows, held_out = samples.fold_masks()[0]
        pipeline, problem = fitter_for("svm", study).prepare(samples.training_rows(rows))
        costs, notes = {}, []
        for kind in ("svm", "knn", "sgb", "lightgbm"):
            model = kind.replace("lightgbm", "sgb")
            runs, candidates = [own for own in training.runs if own.name.endswith(model)], candidates_of(model, study)
            distinct = max(own.history.is_new.sum() for own in runs)  # the three together tried at least as many
            costs[kind] = distinct * seconds_per_candidate(
                kind, candidates, problem, pipeline.inputs(samples.rows.values[held_out].T).T, 5
            )
            if kind == model:
                evaluator = Evaluator(
                    samples, fitter_for(model, study), "accuracy", search_values(model, study.training)
                )
                first = evaluator.scores(candidates, range(1), SILENT)[:, 0]
                best = (
                    evaluator.scores(list(itertools.compress(candidates, np.isfinite(first))), range(5), SILENT)
                    .mean(axis=1)
                    .max()
                )
                short = best - min(own.history.best_so_far[-1] for own in runs)
                notes.append(
                    f"{model} {sum(own.seconds for own in runs):.0f} s, {distinct} candidates, "
                    f"at most {short:.4f} under the whole grid's best"
                )
        yield Row(
            "nine searches against scikit-learn",
            seconds,
            costs["svm"] + costs["knn"] + costs["sgb"],
            20,
            "; ".join(notes),
        )
        note = ", ".join(f"{kind} {cost:.0f} s" for kind, cost in costs.items())
        yield Row(
            "nine searches against scikit-learn with LightGBM",
            seconds,
            costs["svm"] + costs["knn"] + costs["lightgbm"],
            5,
            note,
        )
