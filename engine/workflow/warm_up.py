"""Loads the libraries and compiles the kernels ahead of need, while the user is still choosing files."""

import tempfile
from contextlib import suppress
from pathlib import Path

from engine.core.errors import InputError
from engine.practice.study import write_practice_study
from engine.project.project import Project
from engine.reports.map_layers import available_layers
from engine.reports.painting import compose, frame_around
from engine.study.file import read_study
from engine.workflow.runner import Runner

_TINY = {"runs": ["rf", "sgb"], "params": {"rf": {"trees": 2}, "sgb": {"trees": 2}}}


def warm_up() -> None:
    """Runs a tiny study. A problem, such as a full disk, is left for the user's own study to report."""
    with suppress(InputError), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        study = read_study(write_practice_study(Path(folder), side_cells=72))
        runner = Runner(Project(study.but(training=_TINY, validation={"folds": 2, "repeats": 1})))
        for steps in (["inventory"], ["zoning", "explanation", "districts"]):
            found = runner.run(steps)
            assert found.area
            layers = [
                (make(), 1.0)
                for key, (_label, make) in available_layers(study, found).items()
                if key in ("hillshade", "inventory")
            ]
            compose(layers, frame_around(found.area.grid, 50))
