"""Every feature on a small and a large study, as the command line runs them. Each model is also timed alone."""

from typing import get_args

import numpy as np

from engine.core.progress import SILENT
from engine.evaluation.explanation import explain_run
from engine.maps.scoring import ModelInputs, score_grid
from engine.project.project import Project
from engine.results import Results
from engine.study.method import ModelName
from engine.study.presets import PRESETS, with_preset
from engine.workflow.batch import run_to_folder
from engine.workflow.runner import Runner
from engine.workflow.saving import open_project, save_project
from engine.workflow.warm_up import warm_up
from tests.benchmarks.harness import Row, empty_cache, timed
from tests.benchmarks.inputs import balakot, wasatch


def whole_study(title, study):
    """Times a study from an empty cache. The note gives each step, saving and opening, but not the exports."""
    with empty_cache() as folder:
        warm_up()
        runner, total_seconds = timed(run_to_folder, Project(study), folder / "out")
        seconds_by_part = dict(runner.seconds)
        seconds_by_part["save"] = timed(save_project, runner.project, folder / "saved.versant")[1]
        seconds_by_part["open"] = timed(open_project, folder / "saved.versant")[1]
        parts = ", ".join(f"{name} {seconds:.1f}" for name, seconds in seconds_by_part.items() if seconds >= 0.1)
        return Row(title, total_seconds, note=f"{runner.plan.results().training.winner}; {parts}")


def each_model():
    """Yields the time that each model takes to train, to explain and to map Balakot."""
    with empty_cache():
        study = balakot().set("training.runs", get_args(ModelName))
        results = Runner(Project(study)).run([Results.training, Results.factors])
        inputs = ModelInputs.of(results.factors, results.samples.columns)
        one_cell = np.ascontiguousarray(results.samples.rows.values[:1].T)
        for trained in results.training.runs:
            trained.model.index(one_cell)  # loads the compiled kernels
            explain_seconds = timed(explain_run, trained, results.samples, 500, SILENT)[1]
            map_seconds = timed(score_grid, trained.model, inputs, results.factors.assessed, SILENT)[1]
            note = f"explanation {explain_seconds:.2f} s, map {map_seconds:.2f} s"
            yield Row(f"Balakot, training {trained.name}", trained.seconds, note=note)


def run():
    """Yields the times of whole studies, then of each model."""
    for preset in PRESETS:
        yield whole_study(f"Balakot, {preset}", with_preset(balakot(), preset))
    yield whole_study("Wasatch, recommended", wasatch())
    yield from each_model()
