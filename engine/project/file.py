"""The project file: a ZIP of JSON and arrays. docs/project-format.md describes it."""

import importlib.metadata
import json
import os
import platform
import uuid
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import Field

import engine
from engine.core.cache import key_of
from engine.core.environment import user_data_folder
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.i18n import _
from engine.core.progress import SILENT, Progress
from engine.core.records import Record, read_member, read_record, require, write_record
from engine.evaluation.results import Results
from engine.project import packing
from engine.project.project import Project
from engine.sources.inputs import not_found
from engine.study.file import relative_path
from engine.study.settings import Study, plain_settings

FORMAT_VERSION = 1
SUFFIX = ".versant"

_MAX_JSON_BYTES = 50 * 10**6
_MAX_RESULT_BYTES = 2 * 10**9
_MAX_SHRINKAGE = 200  # of the results as a whole; more is a ZIP bomb
_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "rasterio",
    "pyogrio",
    "shapely",
    "scikit-learn",
    "lightgbm",
    "xgboost-cpu",
    "catboost",
)
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    RuntimeError,
    SyntaxError,
)


class _Header(Record):
    format: int
    revision: str  # new at each save
    versions: dict[str, str]
    study: dict[str, Any]
    inputs: dict[str, str]  # each path as the study has it, and its fingerprint
    keys: dict[str, str]
    packed: bool
    saved_for: str = Field("", max_length=4096)  # in an autosave, the project's own path


@dataclass(frozen=True)
class Origin:
    """The file that a project came from, as it was then."""

    path: Path
    revision: str
    packed: bool = False
    saved_for: str = ""


def library_versions() -> dict[str, str]:
    versions = {"versant": engine.__version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def revision_of(path: Path) -> str | None:
    with suppress(OSError, InputError, *_DAMAGE), zipfile.ZipFile(path) as archive:
        return _read_header(archive, path).revision
    return None


def save_project(
    project: Project, path: Path, origin: Origin | None = None, packed: bool = False, saved_for: str = "",
    progress: Progress = SILENT,
) -> Origin:  # fmt: skip
    """The last good file stays until the new one is whole. Saving over `origin` fails if someone else saved there."""
    path, revision = Path(os.path.abspath(path)), uuid.uuid4().hex  # noqa: PTH100
    lock = user_data_folder() / "locks" / key_of(os.path.normcase(path))
    with (
        FileLock(lock),
        replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        if origin and origin.path == path and path.exists() and revision_of(path) != origin.revision:
            raise InputError(
                _("{file} was changed by another window since you opened it.").format(file=path.name),
                _("Save your version under another name."),
            )
        paths = project.study.paths()
        names = (
            packing.pack(archive, project, progress)
            if packed
            else {file: relative_path(file, path.parent) for file in paths}
        )
        header = _Header(
            format=FORMAT_VERSION, revision=revision, versions=library_versions(), keys=dict(project.keys),
            study=plain_settings(project.study, names.__getitem__), packed=packed, saved_for=saved_for,
            inputs={names[file]: project.fingerprints[file] for file in paths if file in project.fingerprints},
        )  # fmt: skip
        write_record(archive, "project", header)
        write_record(archive, "results", project.results)
    return Origin(path, revision, packed)


def open_project(path: Path, progress: Progress = SILENT) -> tuple[Project, Origin]:
    """Never changes the file, and runs nothing from it."""
    path = Path(os.path.abspath(path))  # noqa: PTH100
    try:
        with zipfile.ZipFile(path) as archive:
            header = _read_header(archive, path)
            members = [member for member in archive.infolist() if member.filename.startswith("results")]
            size_bytes = sum(member.file_size for member in members)
            require(
                size_bytes <= min(_MAX_RESULT_BYTES, 10**8 + _MAX_SHRINKAGE * path.stat().st_size), "it is too large"
            )
            require(archive.getinfo("results.json").file_size <= _MAX_JSON_BYTES, "it is too large")
            study, results = Study.model_validate(header.study), read_record(archive, "results", Results)
            folder = packing.unpack(archive, results, progress) if header.packed else path.parent
    except FileNotFoundError as error:
        raise not_found(path) from error
    except (OSError, *_DAMAGE) as error:
        raise InputError(
            _("{file} is damaged, or is not a Versant project ({cause}).").format(
                file=path.name, cause=str(error).partition("\n")[0][:100]
            ),
            _("It was not changed. Open a backup, or copy it again."),
        ) from error

    def located(name: Path | str) -> Path:
        return Path(os.path.normpath(folder / name))

    fingerprints = {located(name): digest for name, digest in header.inputs.items()}
    project = Project(study.with_paths(located), results, header.keys, fingerprints)
    return project, Origin(path, header.revision, header.packed, header.saved_for)


def _read_header(archive: zipfile.ZipFile, path: Path) -> _Header:
    # Other methods unpack without bound before their size is checked.
    require(
        all(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()),
        "unknown compression",
    )
    require(archive.getinfo("project.json").file_size <= _MAX_JSON_BYTES, "it is too large")
    header = json.loads(read_member(archive, "project.json"))
    if header["format"] > FORMAT_VERSION:
        raise InputError(
            _("{file} was saved by a newer version of Versant.").format(file=path.name),
            _("It was not changed. Install the newer version to open it."),
        )
    return _Header.model_validate(header)
