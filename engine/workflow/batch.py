"""What `versant run` does: a study from its files to a folder."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

from engine.core.files import companion_files, replacing
from engine.core.progress import SILENT, Progress
from engine.project.file import save_project
from engine.project.project import Project
from engine.reports.data_files import results_summary
from engine.reports.items import ReportContext
from engine.workflow.outputs import PRODUCTS, names_of, planned_files, refuse_overwriting, write_files
from engine.workflow.runner import Runner

_PROJECT, _RESULTS = "project.versant", "results.json"
_STAGES = {  # for `--until`: the steps and the products of each
    "factors": (("factors",), ("factors",)),
    "samples": ((), ("factors", "samples")),
    "training": (("scores",), ("factors", "samples")),
    "map": (("scores", "zoning"), tuple(PRODUCTS)),
}


def run_to_folder(project: Project, folder: Path, until: str = "map", progress: Progress = SILENT) -> Runner:
    """Afterwards the folder holds nothing of an earlier run that could pass for this one's."""
    runner, (steps, products) = Runner(project), _STAGES[until]
    with replacing(folder / "~") as probe:  # an unwritable folder should not wait for the training to say so
        probe.touch()
    (folder / "~").unlink()
    runner.run(steps, progress.part(0, 0.65))
    planned = planned_files(runner, products, progress.part(0.65, 0.75))
    names, earlier = [*names_of(planned), _PROJECT], _earlier_files(folder)
    refuse_overwriting((folder / name for name in (*names, *earlier)), runner.project)
    _clear(folder, {_PROJECT: ""} | earlier)
    save_project(runner.project, folder / _PROJECT)
    write_files(runner, planned, folder, progress.part(0.75, 1))
    summary = results_summary(ReportContext(runner.project.study, runner.plan.results))
    summary |= {"seconds": _seconds_by_stage(runner.seconds), "files": {name: _stamp(folder / name) for name in names}}
    with replacing(folder / _RESULTS) as file:
        file.write_text(json.dumps(summary, indent=1, ensure_ascii=False), "utf-8")
    return runner


def _parts(file: Path) -> list[Path]:
    style = file.with_suffix(".qml")
    return [*companion_files(file), *[style] * (file.suffix == ".tif" and style.exists())]


def _stamp(file: Path) -> str:
    """An edit may touch only the table of a shapefile, or a style. A GIS's statistics are no edit."""
    stats = [part.stat() for part in _parts(file) if not part.name.endswith(".aux.xml")]
    return " ".join(f"{stat.st_size} {stat.st_mtime_ns}" for stat in stats)


def _earlier_files(folder: Path) -> dict[str, str]:
    """What the last run wrote here, each with its stamp."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        files = dict(json.loads((folder / _RESULTS).read_bytes())["files"])
        return {
            name: stamp for name, stamp in files.items() if (folder / name).resolve().is_relative_to(folder.resolve())
        }
    return {}


def _clear(folder: Path, earlier: dict[str, str]) -> None:
    """A file that has been edited since, such as the project or the Word report, is kept under another name."""
    (folder / _RESULTS).unlink(missing_ok=True)
    for name, stamp in earlier.items():
        if not (file := folder / name).is_file():
            continue
        spares = (f"{file.stem}-earlier-{number}" for number in count(1))
        stem = None if _stamp(file) == stamp else next(own for own in spares if not file.with_stem(own).exists())
        for part in _parts(file):
            with suppress(OSError):  # one that is open elsewhere gets its message when it is written
                if stem:
                    part.rename(part.with_name(stem + part.name[len(file.stem) :]))
                elif name != _PROJECT:  # it may be the very study that runs, so only its successor replaces it
                    part.unlink()


def _seconds_by_stage(seconds: dict[str, float]) -> dict[str, float]:
    stages = {
        "factors": ("area", "factors", "write factors"),
        "samples": ("inventory", "samples", "write samples"),
        "training": ("training", "delivered"),
        "evaluation": ("scores", "area_scores", "importance", "explanation", "trust", "check"),
        "map": ("surface", "classes", "captures", "write maps"),
        "zoning": ("zones", "reach", "zoning", "scenarios", "districts", "exposure"),
        "report": ("write report", "write sheet", "write tables"),
        "exports": ("write polygons", "write phone"),
    }
    return {stage: round(sum(seconds.get(name, 0) for name in names), 3) for stage, names in stages.items()}
