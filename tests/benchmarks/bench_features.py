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


def run():
    studies = {f"Balakot, {preset}": with_preset(balakot(), preset) for preset in PRESETS} | {
        "Wasatch, recommended": wasatch()
    }
    for title, study in studies.items():
        with empty_cache() as folder:
            warm_up()
            runner, seconds = timed(run_to_folder, Project(study), folder / "out")
            runner.seconds["save"] = timed(save_project, runner.project, folder / "saved.versant")[1]
            runner.seconds["open"] = timed(open_project, folder / "saved.versant")[1]
            steps = ", ".join(f"{name} {own:.1f}" for name, own in runner.seconds.items() if own >= 0.1)
            yield Row(title, seconds, note=f"{runner.plan.results().training.winner}; {steps}")
    with empty_cache():
        found = Runner(Project(balakot().set("training.runs", get_args(ModelName)))).run(
            [Results.training, Results.factors]
        )
        inputs = ModelInputs.of(found.factors, found.samples.columns)
        for own in found.training.runs:
            own.model.index(np.ascontiguousarray(found.samples.rows.values[:1].T))
            explained = timed(explain_run, own, found.samples, 500, SILENT)[1]
            mapped = timed(score_grid, own.model, inputs, found.factors.assessed, SILENT)[1]
            yield Row(
                f"Balakot, training {own.name}", own.seconds, note=f"explanation {explained:.2f} s, map {mapped:.2f} s"
            )
