"""Which files make up an input, what they hold, and how ours are written safely."""

import hashlib
import html
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.turns import lock_for

Result = TypeVar("Result")

SWAPPING = threading.Lock()  # held while an export's files change places, which the end of the process must wait for

_SHAPEFILE_PARTS = {".shx", ".dbf", ".prj", ".cpg"}
_WORLD_FILES = {".tfw", ".tifw", ".wld", ".pgw", ".jgw", ".j2w", ".blw", ".tab"}
_ATTRIBUTE_TABLE = {".vat.dbf", ".vat.cpg"}
_SIDECARS = (
    _WORLD_FILES | _ATTRIBUTE_TABLE | {".prj", ".hdr", ".sgrd", ".sdat", ".ige", ".msk", ".aux", ".aux.xml", "-wal"}
)
_PARTS_BY_SUFFIX = {".shp": _SHAPEFILE_PARTS, ".dbf": {".cpg"}, ".gpkg": {"-wal"}}
_NO_DATA_SUFFIXES = {".lock", ".versant", ".toml", ".qgz", ".qgs", ".qml", ".ovr"}  # people keep these beside tiles
_STATISTICS = re.compile(rb'<Histograms>.*?</Histograms>|<MDI key="STATISTICS_.*?</MDI>', re.DOTALL)
_EMPTY_ELEMENT = re.compile(rb"\s*<(PAMDataset|PAMRasterBand|Metadata)\b[^>]*>\s*</\1>\s*")
_VRT_SOURCE = re.compile(r"(?i)<Source(?:Filename|Dataset)[^>]*>([^<]*)")
_SPARE_DISK_BYTES = 200 * 2**20
_LOCK_WAITS_S = (0.01, 0.04, 0.1, 0.25, 0.6, 1, 1, 1, 1)


def companion_files(path: Path) -> list[Path]:
    """Return every file that reading `path` may touch: its sidecars, a folder's contents, a VRT's sources."""
    visited: dict[Path, None] = {}  # a set that keeps its order
    names_in = cache(_names_by_lower_case)  # a folder of tiles is listed once, and not for each tile
    waiting = [path.parent if path.suffix.lower() == ".adf" else path]
    while waiting:
        current = Path(os.path.normpath(waiting.pop()))
        if current in visited or not current.exists():
            continue
        visited[current] = None
        if current.is_dir():
            waiting += _data_in_folder(current)
            continue
        visited |= dict.fromkeys(_sidecars(current, names_in(current.parent)))
        if current.suffix.lower() == ".vrt":
            waiting += _vrt_source_paths(current)
    return [file for file in visited if file.is_file() and not _is_empty_journal(file)]


def _data_in_folder(folder: Path) -> list[Path]:
    """Return the files that may hold data, and the subfolders that are Esri grids."""
    esri_grids = {header.parent for header in folder.glob("*/[hH][dD][rR].[aA][dD][fF]")}
    files = [child for child in folder.iterdir() if child.is_file() and child.suffix.lower() not in _NO_DATA_SUFFIXES]
    return sorted([*esri_grids, *files])


def _vrt_source_paths(vrt: Path) -> list[Path]:
    """Return a VRT's sources without UNC paths, since merely looking for one would open a connection."""
    return [vrt.parent / name for name in vrt_source_names(vrt) if name and not re.match(r"[/\\]{2}", name)]


def _is_empty_journal(file: Path) -> bool:
    # An empty -wal only says that a GIS has the GeoPackage open. A full one holds its latest edits.
    return file.name.endswith("-wal") and file.stat().st_size == 0


def _names_by_lower_case(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):  # noqa: PTH208
        names.setdefault(name.lower(), []).append(name)
    return names


def _sidecars(path: Path, names_beside: dict[str, list[str]]) -> list[Path]:
    endings = _PARTS_BY_SUFFIX.get(path.suffix.lower(), _SIDECARS)
    names = {(stem + ending).lower() for stem in (path.stem, path.name) for ending in endings}
    return sorted(path.parent / name for wanted in names for name in names_beside.get(wanted, ()))


def vrt_source_names(path: Path) -> list[str]:
    """Return the names of a VRT's sources as they are written, without opening any of them."""
    text = path.read_text("utf-8", "replace")
    return [html.unescape(name).strip() for name in _VRT_SOURCE.findall(text)]


def fingerprint(path: Path, with_attribute_tables: bool = True) -> str | None:
    """Return a digest of the names and contents of an input's files, or None if it cannot be read."""
    try:
        parts = []
        for file in companion_files(path):
            if not with_attribute_tables and file.name.lower().endswith(tuple(_ATTRIBUTE_TABLE)):
                continue
            stat = file.stat()
            with lock_for(file):  # several jobs ask about a new input at once, and one reading is enough
                digest = _content_digest(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            if digest:
                parts.append(file.name + digest)
        if not parts:
            return None
        return hashlib.sha256("".join(sorted(parts)).encode(errors="replace")).hexdigest()
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=20_000)
def _content_digest(file: Path, *_stamp: int) -> str:
    """Hash a file's content. `_stamp` only keys the cache, so that a changed file is read again."""
    if file.name.lower().endswith(".aux.xml"):
        return _digest_without_statistics(file)
    with file.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


def _digest_without_statistics(aux_file: Path) -> str:
    """Hash an .aux.xml without the statistics that a GIS writes on merely showing the raster.

    The digest is empty if the file holds nothing else.
    """
    text = _STATISTICS.sub(b"", aux_file.read_bytes())
    for _depth in range(3):
        text = _EMPTY_ELEMENT.sub(b"", text)
    if not text:
        return ""
    return hashlib.sha256(b"".join(text.split())).hexdigest()


def patiently(action: Callable[[], Result]) -> Result:
    """Do something to a file, and try again for five seconds if that is denied.

    On Windows a virus scanner or a sync client locks each new file for a moment.
    """
    for wait_s in _LOCK_WAITS_S:
        with suppress(PermissionError):
            return action()
        time.sleep(wait_s)
    return action()


def move(source: Path, target: Path) -> None:
    """Rename a file over any other of that name, waiting out a brief lock on either."""
    patiently(lambda: source.replace(target))


def write_error(target: Path, error: OSError) -> InputError:
    """Return what the user is told when a file could not be written."""
    cause = str(error.strerror or error).rstrip(".")
    return InputError(
        _("{file} could not be written: {cause}.").format(file=target, cause=cause),
        _("Free some disk space, close any program that has the file open, or choose another folder."),
    )


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """Yield a sibling path to write. `target` is replaced only by a complete file that has reached the disk."""
    partial = target.with_name(f"~{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with patiently(lambda: partial.open("rb+")) as written:
            os.fsync(written.fileno())
        move(partial, target)
    except OSError as error:
        raise write_error(target, error) from error
    finally:
        if os.path.lexists(partial):
            with suppress(OSError):  # it must not hide the error that left the file here
                patiently(partial.unlink)


def require_disk_space(folder: Path, needed_bytes: float) -> None:
    """Refuse to go on unless the folder's disk has room for `needed_bytes`, and some to spare."""
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < needed_bytes + _SPARE_DISK_BYTES:
        raise InputError(
            _("This step needs {needed:.1f} GB in {folder}, and {free:.1f} GB are free.").format(
                needed=(needed_bytes + _SPARE_DISK_BYTES) / 1e9, folder=folder, free=free_bytes / 1e9
            ),
            _("Free some disk space, or choose a larger cell size or a smaller boundary."),
        )
