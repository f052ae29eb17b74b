"""The inputs and the finished maps inside a project file, for another laptop."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import rasterio

from engine.core.cache import cache_folder, key_of
from engine.core.environment import user_data_folder
from engine.core.errors import InputError
from engine.core.files import companion_files, replacing, require_disk_space, vrt_source_names
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import find_all, require
from engine.evaluation.results import Results
from engine.project.project import Project
from engine.sources.inputs import not_found

_SAFE_PART = re.compile(r'(?!(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))[^<>:"/\\|?*\x00-\x1f]*[^<>:"/\\|?*\x00-\x1f. ]')


def _is_safe(name: str) -> bool:
    return all(_SAFE_PART.fullmatch(part) for part in name.split("/"))


def _maps(results: Results) -> dict[str, Raster]:
    """Factors are left out: they are large, and quickly made again."""
    return {f"maps/{raster.name}.tif": raster for raster in find_all(results.but(factors=None), Raster)}


def pack(archive: zipfile.ZipFile, project: Project, progress: Progress) -> dict[Path, str]:
    """Returns each input's name in the archive."""
    names, members = {}, {name: raster.path for name, raster in _maps(project.results).items() if raster.path.exists()}
    for number, path in enumerate(project.study.paths()):
        files = companion_files(path)
        if not files:
            raise not_found(path)
        for vrt in (file for file in files if file.suffix.lower() == ".vrt"):
            if any(Path(name).is_absolute() for name in vrt_source_names(vrt)):
                raise InputError(
                    _("{file} names its tiles by paths that only this computer has.").format(file=vrt.name),
                    _("Choose the tiles themselves."),
                )
        root = Path(os.path.commonpath([file.parent for file in (path, *files)]))
        inside = {file: f"inputs/{number}/{file.relative_to(root).as_posix()}" for file in (path, *files)}
        for file, name in inside.items():
            if not _is_safe(name):
                raise InputError(
                    _("{file} has a name that Windows does not allow, so it cannot be packed.").format(file=file),
                    _("Rename it, and choose it again."),
                )
        names[path] = inside[path]
        members |= {inside[file]: file for file in files}
    for done, (name, file) in enumerate(members.items()):
        progress(done / len(members))
        with file.open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target, 2**20)
    return names


def unpack(archive: zipfile.ZipFile, results: Results, progress: Progress) -> Path:
    """Puts the maps in the cache, and returns the folder that now holds the inputs."""
    maps, inputs = _maps(results), [member for member in archive.infolist() if member.filename.startswith("inputs/")]
    for member in inputs:
        require(_is_safe(member.filename), "a name leads out of its folder")
    folder = (
        user_data_folder() / "unpacked" / key_of([(member.filename, member.CRC, member.file_size) for member in inputs])
    )
    targets = {member: folder / member.filename for member in inputs}
    targets |= {member: maps[member.filename].path for member in archive.infolist() if member.filename in maps}
    targets = {member: target for member, target in targets.items() if not target.exists()}
    require_disk_space(cache_folder(), sum(member.file_size for member in targets))
    for done, (member, target) in enumerate(targets.items()):
        progress(done / len(targets))
        with replacing(target) as partial:
            with archive.open(member) as source, partial.open("wb") as written:
                shutil.copyfileobj(source, written, 2**20)
            if raster := maps.get(member.filename):
                with rasterio.open(partial, driver="GTiff") as dataset:
                    require(dataset.shape == (raster.grid.height, raster.grid.width), "a map does not fit its grid")
    return folder
