"""Trains a study's runs in turn. Each is cached as it ends, so a cancel or a crash keeps what finished."""

import logging
import time
from dataclasses import replace

import numpy as np

from engine.core.cache import key_of, load, store
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.records import Notice, notice
from engine.features.pipeline import kept_factors
from engine.models.catalogue import FAMILIES, fixed_params, search_values
from engine.models.fitted import ModelFitter
from engine.samples.records import Samples
from engine.search.catalogue import model_label, run_label
from engine.search.effort import run_shares
from engine.search.evaluator import Evaluator
from engine.search.records import History, RunNews, Training, TrainingRun
from engine.search.tuning import Budget, search
from engine.search.validation import LEAST_ERROR, choose_winner, ensemble_of, fold_scores, validate
from engine.study.method import BASELINE_RUN, TrainingSettings, split_run_name
from engine.study.settings import Study

POOR_AUC = 0.6


def fitter_for(name: str, study: Study) -> ModelFitter:
    return ModelFitter(split_run_name(name)[0], study.features, study.seed, study.training.max_rows)


def ensemble_members(settings: TrainingSettings) -> list[str]:
    return [name for name in dict.fromkeys(settings.members or settings.runs) if name != "ensemble"]


def check_plan(study: Study, samples: Samples) -> None:
    """Refuse at once whatever would fail, or run for hours, later."""
    settings, rows = study.training, int((~samples.is_test).sum())
    kept_factors(samples.columns, samples.rows.values[~samples.is_test], study.features)
    for edited in (*settings.params, *settings.ranges):
        fixed_params(edited, settings)
        search_values(edited, settings)
    for name in settings.all_runs:
        model = split_run_name(name)[0]
        limit = FAMILIES[model].row_limit if model in FAMILIES else None
        if limit and min(rows, settings.max_rows or rows) > limit:
            others = [own for own in settings.runs if split_run_name(own)[0] != model]
            others = [] if others == ["ensemble"] else others
            raise InputError(
                _("{model} would take hours on {rows} rows.").format(model=model_label(model), rows=rows),
                _("Set the most rows for SVM and KNN (max_rows) to {limit} or fewer, or leave that model out.").format(
                    limit=limit
                ),
                {
                    _("Use {limit} rows").format(limit=limit): ("training.max_rows", limit),
                    _("Leave that model out"): ("training", settings.with_runs(others or [BASELINE_RUN])),
                },
            )
    members = ensemble_members(settings)
    if "ensemble" in settings.runs and (not members or set(members) - set(settings.all_runs)):
        raise InputError(
            _("The ensemble needs members, and each must be one of the runs."), _("Add runs, or change its members.")
        )


def train(study: Study, samples: Samples, progress: Progress) -> Training:
    check_plan(study, samples)
    settings, runs, failures = study.training, dict[str, TrainingRun](), dict[str, str]()
    evaluators: dict[str, Evaluator] = {}
    for name, (start, end) in run_shares(settings).items():
        try:
            if name != "ensemble":
                text = _("Training {model}").format(model=run_label(name))
                runs[name] = _run(name, study, samples, evaluators, progress.part(start, end, text))
            elif members := [runs[member] for member in ensemble_members(settings) if member in runs]:
                runs[name] = ensemble_of(members, samples)
            else:
                raise InputError(_("All its members failed."), "")
            progress.publish(RunNews(name=name, fraction=1, seconds=runs[name].seconds, finished=runs[name]))
        except Exception as error:
            if not isinstance(error, InputError):
                logging.getLogger(__name__).info("%s failed", name, exc_info=True)
            failures[name] = str(error).strip() or type(error).__name__
            progress.publish(RunNews(name=name, fraction=1, seconds=0, failure=failures[name]))
    if not runs:
        raise InputError(_("No model could be trained."), " ".join(dict.fromkeys(failures.values())))
    # The baseline is always shown, but it makes the map only if the study asks for it.
    entrants = [run for name, run in runs.items() if name in settings.runs] or list(runs.values())
    winner = choose_winner(entrants, samples, settings.objective)
    notices = [
        notice("{model} failed: {cause}", model=run_label(name), cause=cause) for name, cause in failures.items()
    ]
    notices += [
        notice("All candidates of {model} scored the same: its search had nothing to vary.", model=run_label(name))
        for name, run in runs.items()
        if run.history and len(run.history.score) > 1 and not np.ptp(run.history.score)
    ]
    notices += _skill_notices(runs, winner, samples)
    values = samples.rows.values[~samples.is_test]
    before, after = (
        kept_factors(samples.columns, values, own) for own in (study.features.but(drop_collinear=False), study.features)
    )
    if dropped := [samples.columns[index].name for index in before if index not in after]:
        notices.append(
            notice(
                "These factors repeat others, so the models leave them out and they show no effect: {names}.",
                names=", ".join(dropped),
            )
        )
    return Training(runs=tuple(runs.values()), failures=failures, winner=winner, notices=tuple(notices))


def _skill_notices(runs: dict[str, TrainingRun], winner: str, samples: Samples) -> list[Notice]:
    score, notices = fold_scores(runs[winner], samples).mean(), []
    if score < POOR_AUC:
        notices.append(
            notice(
                "The best model is little better than chance (AUC {auc}). Do not rely on its map.", auc=f"{score:.2f}"
            )
        )
    if BASELINE_RUN in runs and (baseline := fold_scores(runs[BASELINE_RUN], samples).mean()) > score + LEAST_ERROR:
        notices.append(
            notice(
                "Plain logistic regression scores higher than {model}: AUC {baseline} against {auc}. You can choose "
                "it as the model of the map.",
                model=run_label(winner),
                baseline=f"{baseline:.3f}",
                auc=f"{score:.3f}",
            )
        )
    return notices


def _run(name: str, study: Study, samples: Samples, evaluators: dict[str, Evaluator], whole: Progress) -> TrainingRun:
    (model, optimizer), settings, fitter = split_run_name(name), study.training, fitter_for(name, study)
    params, values, started = fixed_params(model, settings), search_values(model, settings), time.monotonic()
    how = (
        [
            values,
            settings.objective,
            settings.population,
            getattr(settings, optimizer, None),
            vars(Budget.of(name, settings)),
        ]
        if optimizer != "none"
        else []
    )
    key = key_of("run", name, samples, vars(fitter), params, how)
    if run := load(key, TrainingRun):
        return run
    history: History | None = None

    def report(fraction: float, _text: str) -> None:
        whole(fraction)
        whole.publish(RunNews(name=name, fraction=fraction, seconds=time.monotonic() - started, history=history))

    def remember(so_far: History) -> None:
        nonlocal history
        history = so_far

    progress = replace(whole, report=report, start=0, end=1)
    if optimizer != "none":
        if model not in evaluators:
            evaluators.clear()  # each holds its folds; what it learned is on disk
            evaluators[model] = Evaluator(samples, fitter, settings.objective, values)
        params, history = search(name, settings, study.seed, evaluators[model], progress.part(0, 0.9), remember)
        progress = progress.part(0.9, 1)
    fitted_key = key_of("fitted", samples, vars(fitter), params)  # optimizers often agree on the best settings
    if not (run := load(fitted_key, TrainingRun)):
        store(fitted_key, run := validate(name, fitter, params, samples, progress))
    run = run.but(name=name, history=history, seconds=time.monotonic() - started)
    store(key, run)
    return run


def repeatable(study: Study, training: Training) -> Study:
    """With a budget in minutes, the study notes the generations that each search reached, and so repeats exactly."""
    if not study.training.minutes:
        return study
    reached = {run.name: int(run.history.generation[-1]) for run in training.runs if run.history}
    return study.but(training=study.training.but(generations_reached=reached))
