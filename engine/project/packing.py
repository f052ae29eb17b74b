"""The inputs and the finished maps inside a project file, for another laptop."""

import os
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

import rasterio

from engine.core.cache import cache_folder, key_of
from engine.core.environment import user_data_folder
from engine.core.errors import InputError
from engine.core.files import atomic_write, companion_files, require_disk_space, vrt_source_names
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster
from engine.core.records import require
from engine.project.names import checked_member_name, is_safe_name
from engine.sources.inputs import not_found


def pack(archive: zipfile.ZipFile, inputs: list[Path], maps: Iterable[Raster], progress: Progress) -> dict[Path, str]:
    """Copies the inputs and the maps into the archive, and returns each input's name there."""
    members = {_member_of(raster): raster.path for raster in maps if raster.is_intact()}
    input_names = {}
    for number, path in enumerate(inputs):
        files = _packable_files(path)
        names = _names_in_archive([path, *files], f"inputs/{number}")
        input_names[path] = names[path]
        members |= {names[file]: file for file in files}
    for done, (name, file) in enumerate(members.items()):
        progress(done / len(members))
        with file.open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target, 2**20)
    return input_names


def unpacked_folder(archive: zipfile.ZipFile) -> Path:
    """Returns the folder in which this archive's inputs lie once they are unpacked."""
    contents = [(member.filename, member.CRC, member.file_size) for member in _input_members(archive)]
    return user_data_folder() / "unpacked" / key_of(contents)


def unpack_inputs(archive: zipfile.ZipFile, progress: Progress) -> None:
    """Puts the inputs in their `unpacked_folder`."""
    folder = unpacked_folder(archive)
    members = [member for member in _input_members(archive) if not (folder / member.filename).exists()]
    require_disk_space(cache_folder(), sum(member.file_size for member in members))
    for done, member in enumerate(members):
        progress(done / len(members))
        with atomic_write(folder / member.filename) as partial:
            _extract(archive, member, partial)


def unpack_map(archive: zipfile.ZipFile, raster: Raster) -> None:
    """Puts a map in the cache, if the archive has it and the cache has no undamaged copy."""
    if raster.is_intact() or _member_of(raster) not in archive.NameToInfo:
        return
    member = archive.getinfo(_member_of(raster))
    require_disk_space(cache_folder(), member.file_size)
    with atomic_write(raster.path) as partial:
        _extract(archive, member, partial)
        try:
            with rasterio.open(partial, driver="GTiff") as dataset:
                require(dataset.shape == (raster.grid.height, raster.grid.width), "a map does not fit its grid")
        except rasterio.errors.RasterioIOError as error:
            raise ValueError("a map is no GeoTIFF") from error


def _member_of(raster: Raster) -> str:
    return f"maps/{raster.name}.tif"


def _input_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = [member for member in archive.infolist() if member.filename.startswith("inputs/")]
    for member in members:
        checked_member_name(member.filename)
    return members


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    with archive.open(member) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target, 2**20)


def _packable_files(path: Path) -> list[Path]:
    files = companion_files(path)
    if not files:
        raise not_found(path)
    for file in files:
        if file.suffix.lower() == ".vrt" and any(Path(name).is_absolute() for name in vrt_source_names(file)):
            raise InputError(
                _("{file} names its tiles by paths that only this computer has.").format(file=file.name),
                _("Choose the tiles themselves."),
            )
    return files


def _names_in_archive(files: list[Path], folder: str) -> dict[Path, str]:
    root = Path(os.path.commonpath([file.parent for file in files]))
    names = {file: f"{folder}/{file.relative_to(root).as_posix()}" for file in files}
    for file, name in names.items():
        if not is_safe_name(name):
            raise InputError(
                _("{file} has a name that Windows does not allow, so it cannot be packed.").format(file=file),
                _("Rename it, and choose it again."),
            )
    return names
