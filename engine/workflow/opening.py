"""Opens a project or a study file alike."""

from pathlib import Path

from engine.core.progress import SILENT, Progress
from engine.project.file import SUFFIX, Origin, open_project
from engine.project.project import Project
from engine.study.file import read_study


def open_any(path: Path, progress: Progress = SILENT) -> tuple[Project, Origin | None]:
    return open_project(path, progress) if path.suffix.lower() == SUFFIX else (Project(read_study(path)), None)
