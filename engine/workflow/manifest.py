"""Which files of a folder an export wrote, and whether they are still as it wrote them."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path

from engine.core.files import atomic_write, companion_files, patiently
from engine.project.names import is_safe_name

MANIFEST_NAME = "versant-export.json"
# It lists the files of both exports while one replaces the other, so it is left only by a crash at that moment.
UNFINISHED_NAME = "versant-export-UNFINISHED.json"
PROJECT_NAME = "project.versant"
RESULTS_NAME = "results.json"

Digests = dict[Path, set[str]]  # for each file, the contents with which it counts as ours

_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
# Indexes, pyramids, statistics and journals. A GIS would trust them beside the next file of the same name.
_SIDE_ENDINGS = {
    ".shp": (".qix", ".sbn", ".sbx", ".qpj"),
    ".tif": (".tif.aux.xml", ".tif.ovr", ".tif.ovr.aux.xml", ".tif.vat.dbf", ".tif.vat.cpg", ".aux", ".rrd"),
    ".gpkg": (".gpkg-wal", ".gpkg-shm", ".gpkg-journal", ".gpkg.aux.xml"),
}


def digest_of(file: Path) -> str:
    """Returns the SHA-256 of a file's content."""
    with patiently(lambda: file.open("rb")) as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


def main_file(file: Path) -> Path:
    """Returns the shapefile of a part or the map of a style, and any other file itself."""
    if file.suffix in _SHAPEFILE_PARTS:
        return file.with_suffix(".shp")
    if file.suffix == ".qml":
        return file.with_suffix(".tif")
    return file


def side_files(file: Path) -> list[Path]:
    """Returns what a GIS has derived from a file and put beside it."""
    candidates = [file.with_name(file.stem + ending) for ending in _SIDE_ENDINGS.get(file.suffix, ())]
    return [candidate for candidate in candidates if candidate.is_file()]


def is_edited(file: Path, digests: Digests) -> bool:
    """Tells whether a file of an export, or a side file, holds someone's work."""
    if file in digests:
        return digest_of(file) not in digests[file]
    # A GeoPackage's latest edits lie in its journal.
    return file.name.endswith("-wal") and file.stat().st_size > 0


def write_manifest(digests: Digests, folder: Path, path: Path) -> None:
    """Writes the list of a folder's exported files."""
    files = {file.relative_to(folder).as_posix(): sorted(contents) for file, contents in digests.items()}
    text = json.dumps({"sha256": files}, indent=1, sort_keys=True, ensure_ascii=False)
    with atomic_write(path) as partial:
        partial.write_text(text, "utf-8")


def exported_files(folder: Path) -> Digests:
    """Returns the files that the last export wrote to a folder, even those that have gone since."""
    digests: Digests = defaultdict(set, _files_of_first_release(folder))
    for list_name in (MANIFEST_NAME, UNFINISHED_NAME):
        for name, contents in _listed(folder / list_name, "sha256").items():
            if isinstance(contents, list):
                digests[folder / name].update(map(str, contents))
    return dict(digests)


def holds_export(folder: Path) -> bool:
    """Tells whether a folder has the list of an export. It is quick, since it reads none of the listed files."""
    has_manifest = (folder / MANIFEST_NAME).exists() or (folder / UNFINISHED_NAME).exists()
    return has_manifest or bool(_stamps_of_first_release(folder))


def _listed(path: Path, key: str) -> dict[str, object]:
    """Returns the entries under a key of a JSON file, by file name. A file of another shape lists nothing."""
    try:
        entries = json.loads(patiently(path.read_bytes))[key]
    except (OSError, ValueError, TypeError, KeyError):
        return {}
    if not isinstance(entries, dict):
        return {}
    return {name: entry for name, entry in entries.items() if is_safe_name(name)}


def _stamps_of_first_release(folder: Path) -> dict[str, object]:
    """A run of version 0.1 wrote no manifest, but noted each file's size and time in its results."""
    stamps = _listed(folder / RESULTS_NAME, "files")
    return stamps if PROJECT_NAME in stamps else {}


def _files_of_first_release(folder: Path) -> Digests:
    stamps = _stamps_of_first_release(folder)
    if not stamps:
        return {}
    digests = {folder / RESULTS_NAME: {digest_of(folder / RESULTS_NAME)}}
    for name, stamp in stamps.items():
        file = folder / name
        parts = [part for part in companion_files(file) if not part.name.endswith(".aux.xml")]
        if file.suffix == ".tif" and file.with_suffix(".qml").exists():
            parts.append(file.with_suffix(".qml"))
        is_unchanged = stamp == " ".join(f"{part.stat().st_size} {part.stat().st_mtime_ns}" for part in parts)
        digests[file] = set()
        for part in parts:
            own_part = file.with_name(part.name)
            if main_file(own_part) == file:
                digests[own_part] = {digest_of(part)} if is_unchanged else set()
    return digests
