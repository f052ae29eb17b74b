"""Which files make up an input, what they hold, and how ours are written safely."""

import hashlib
import html
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from engine.core.errors import InputError
from engine.core.i18n import _

_SHAPEFILE_PARTS = {".shx", ".dbf", ".prj", ".cpg"}
_WORLD_FILES = {".tfw", ".tifw", ".wld", ".pgw", ".jgw", ".j2w", ".blw", ".tab"}
_SIDECARS = _WORLD_FILES | {".prj", ".hdr", ".sgrd", ".sdat", ".ige", ".msk", ".aux", ".aux.xml", "-wal"}
_PARTS_BY_SUFFIX = {".shp": _SHAPEFILE_PARTS, ".gpkg": {"-wal"}}
_NO_DATA_SUFFIXES = {".lock", ".versant", ".toml", ".qgz", ".qgs", ".qml", ".ovr"}  # people keep these beside tiles
_STATISTICS = re.compile(rb'<Histograms>.*?</Histograms>|<MDI key="STATISTICS_.*?</MDI>', re.DOTALL)
_EMPTY_ELEMENT = re.compile(rb"\s*<(PAMDataset|PAMRasterBand|Metadata)\b[^>]*>\s*</\1>\s*")
_SPARE_DISK_BYTES = 200 * 2**20


def companion_files(path: Path) -> list[Path]:
    """Every file that reading `path` may touch: its sidecars, a folder's contents, a VRT's sources."""
    found: dict[Path, None] = {}
    waiting = [path.parent if path.suffix.lower() == ".adf" else path]
    while waiting:
        path = Path(os.path.normpath(waiting.pop()))
        if path in found or not path.exists():
            continue
        found[path] = None
        if path.is_dir():
            grids = {header.parent for header in path.glob("*/[hH][dD][rR].[aA][dD][fF]")}
            waiting += sorted(
                child for child in path.iterdir()
                if child in grids or (child.is_file() and child.suffix.lower() not in _NO_DATA_SUFFIXES)
            )  # fmt: skip
            continue
        found |= dict.fromkeys(_sidecars(path))
        if path.suffix.lower() == ".vrt":
            # Merely looking for a UNC path would open a connection.
            waiting += [path.parent / name for name in vrt_source_names(path) if not re.match(r"$|[/\\]{2}", name)]
    # An empty -wal only says that a GIS has the GeoPackage open. A full one holds its latest edits.
    return [path for path in found if path.is_file() and (path.stat().st_size or not path.name.endswith("-wal"))]


def _sidecars(path: Path) -> list[Path]:
    endings = _PARTS_BY_SUFFIX.get(path.suffix.lower(), _SIDECARS)
    names = {(stem + ending).lower() for stem in (path.stem, path.name) for ending in endings}
    return sorted(path.parent / name for name in os.listdir(path.parent) if name.lower() in names)  # noqa: PTH208


def vrt_source_names(path: Path) -> list[str]:
    text = path.read_text("utf-8", "replace")
    return [html.unescape(name).strip() for name in re.findall(r"(?i)<Source(?:Filename|Dataset)[^>]*>([^<]*)", text)]


def fingerprint(path: Path) -> str | None:
    """A digest of the names and contents of an input's files, or None if it cannot be read."""
    try:
        parts = []
        for file in companion_files(path):
            stat = file.stat()
            if digest := _content_digest(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns):
                parts.append(file.name + digest)
        return hashlib.sha256("".join(sorted(parts)).encode(errors="replace")).hexdigest() if parts else None
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=20_000)
def _content_digest(file: Path, *_stamp: int) -> str:
    if file.name.lower().endswith(".aux.xml"):  # a GIS writes its statistics here on merely showing the raster
        text = _STATISTICS.sub(b"", file.read_bytes())
        for _depth in range(3):
            text = _EMPTY_ELEMENT.sub(b"", text)
        return hashlib.sha256(b"".join(text.split())).hexdigest() if text else ""
    with file.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a sibling path to write. `target` is replaced only by a complete file that has reached the disk."""
    partial = target.with_name(f"~{uuid.uuid4().hex[:8]}-{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        raise InputError(
            _("{file} could not be written: {cause}.").format(file=target, cause=error.strerror or error),
            _("Free some disk space, close any program that has the file open, or choose another folder."),
        ) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def require_disk_space(folder: Path, needed_bytes: float) -> None:
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < needed_bytes + _SPARE_DISK_BYTES:
        raise InputError(
            _("This step needs {needed:.1f} GB in {folder}, and {free:.1f} GB are free.").format(
                needed=(needed_bytes + _SPARE_DISK_BYTES) / 1e9, folder=folder, free=free_bytes / 1e9
            ),
            _("Free some disk space, or choose a larger cell size or a smaller boundary."),
        )
