"""What `versant run` does: a study from its files to a folder."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import atomic_write, companion_files
from engine.core.progress import SILENT, Progress
from engine.project.project import Project
from engine.project.reading import reading_project
from engine.reports.summary import results_summary
from engine.results import AnySlot, Results
from engine.workflow.approval import next_edition, unchanged_edition
from engine.workflow.export import files_of_draft, refuse_overwriting
from engine.workflow.outputs import report_context, write_files
from engine.workflow.plan import WHOLE_PROJECT
from engine.workflow.products import PRODUCTS
from engine.workflow.runner import Runner
from engine.workflow.saving import save_project

_PROJECT = "project.versant"
_RESULTS = "results.json"

# For `--until`: the results and the products of each stage.
_STAGES: dict[str, tuple[tuple[AnySlot, ...], tuple[str, ...]]] = {
    "factors": ((Results.factors,), ("factors",)),
    "samples": ((), ("factors", "samples")),
    "training": ((Results.scores,), ("factors", "samples")),
    "map": ((Results.scores, Results.susceptibility, Results.zoning, Results.comparison), tuple(PRODUCTS)),
}
# For results.json: the steps and the products whose seconds count towards each figure.
_TIMED = {
    "factors": (["area", "factors"], ["factors"]),
    "samples": (["inventory", "samples"], ["samples"]),
    "training": (["training", "map_model"], []),
    "evaluation": (["scores", "area_scores", "importance", "explanation", "trust", "check", "comparison"], []),
    "map": (["index", "susceptibility", "captures"], ["maps"]),
    "zoning": (["sieved_classes", "reach", "zoning", "scenarios", "districts", "exposure"], []),
    "report": ([], ["report", "sheet", "tables"]),
    "exports": ([], ["polygons", "phone"]),
}


def run_to_folder(project: Project, folder: Path, until: str = "map", progress: Progress = SILENT) -> Runner:
    """Runs a project and writes its files. Afterwards the folder holds nothing old that could pass for this run's."""
    runner = Runner(project)
    slots, products = _STAGES[until]
    with atomic_write(folder / "~") as probe:  # an unwritable folder should not wait for the training to say so
        probe.touch()
    (folder / "~").unlink()
    runner.run_everywhere(slots, progress.part(0, 0.65))
    files = files_of_draft(runner, products, progress.part(0.65, 0.75))
    names = [*(file.name for file in files), _PROJECT]
    earlier = {_PROJECT: ""} | _earlier_files(folder)
    refuse_overwriting((folder / name for name in (*names, *earlier)), runner.project)
    if _has_other_editions(folder / _PROJECT, runner.project):
        earlier[_PROJECT] = ""
    _clear(folder, earlier)
    save_project(runner.project, folder / _PROJECT)
    writing_seconds = write_files(files, folder, progress.part(0.75, 1))
    summary = _summary(runner)
    summary["seconds"] = _seconds_by_stage(runner.seconds, writing_seconds)
    summary["files"] = {name: _stamp(folder / name) for name in names}
    with atomic_write(folder / _RESULTS) as partial:
        partial.write_text(json.dumps(summary, indent=1, ensure_ascii=False), "utf-8")
    return runner


def _summary(runner: Runner) -> dict[str, object]:
    report = next_edition(runner.project)
    summaries = {name: results_summary(report_context(runner.plan, name, report)) for name in runner.plan.tasks}
    summary = summaries.pop(WHOLE_PROJECT)
    if summaries:
        summary["analyses"] = summaries
    edition = unchanged_edition(runner.plan)
    summary["edition"] = report.edition if edition is None else edition.name
    summary["status"] = "draft" if edition is None else "approved"
    return summary


def _has_other_editions(path: Path, project: Project) -> bool:
    """Replacing such a project would lose what was signed."""
    with suppress(InputError), reading_project(path) as reader:
        for entry in reader.header.editions:
            stored = reader.edition(entry)
            kept = project.edition(entry.name)
            if stored is None or kept is None or stored.files != kept.files:
                return True
    return False


def _parts(file: Path) -> list[Path]:
    parts = companion_files(file)
    style = file.with_suffix(".qml")
    if file.suffix == ".tif" and style.exists():
        parts.append(style)
    return parts


def _stamp(file: Path) -> str:
    """An edit may touch only the table of a shapefile, or a style. A GIS's statistics are no edit."""
    stats = [part.stat() for part in _parts(file) if not part.name.endswith(".aux.xml")]
    return " ".join(f"{stat.st_size} {stat.st_mtime_ns}" for stat in stats)


def _earlier_files(folder: Path) -> dict[str, str]:
    """What the last run wrote here, each with its stamp."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        stamps = dict(json.loads((folder / _RESULTS).read_bytes())["files"])
        return {name: stamps[name] for name in stamps if (folder / name).resolve().is_relative_to(folder.resolve())}
    return {}


def _clear(folder: Path, earlier: dict[str, str]) -> None:
    """A file that has been edited since, such as the project or the Word report, is kept under another name."""
    (folder / _RESULTS).unlink(missing_ok=True)
    for name, stamp in earlier.items():
        file = folder / name
        if not file.is_file():
            continue
        spare_stem = None if _stamp(file) == stamp else _spare_stem(file)
        for part in _parts(file):
            with suppress(OSError):  # one that is open elsewhere gets its message when it is written
                if spare_stem:
                    part.rename(part.with_name(spare_stem + part.name[len(file.stem) :]))
                elif name != _PROJECT:  # it may be the very study that runs, so only its successor replaces it
                    part.unlink()


def _spare_stem(file: Path) -> str:
    stems = (f"{file.stem}-earlier-{number}" for number in count(1))
    return next(stem for stem in stems if not file.with_stem(stem).exists())


def _seconds_by_stage(step_seconds: dict[str, float], writing_seconds: dict[str, float]) -> dict[str, float]:
    seconds = {}
    for stage, (steps, products) in _TIMED.items():
        computing = sum(step_seconds.get(step, 0) for step in steps)
        writing = sum(writing_seconds.get(product, 0) for product in products)
        seconds[stage] = round(computing + writing, 3)
    return seconds
