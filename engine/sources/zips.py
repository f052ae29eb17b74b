"""Files inside a ZIP, which GDAL reads in place."""

import zipfile
from pathlib import Path, PurePosixPath

import pyogrio


def zip_address(path: Path, member: str = "") -> str:
    """Return what GDAL opens for a ZIP, or for a file in it."""
    return f"/vsizip/{path.absolute().as_posix()}/{member}".removesuffix("/")


def zip_holds(path: Path, suffixes: tuple[str, ...]) -> bool:
    """Tell whether a ZIP has a file with one of these suffixes. GDAL cannot list a ZIP of a single file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.lower().endswith(suffixes) for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False


def zip_members(path: Path, suffixes: tuple[str, ...]) -> list[str]:
    """Return the files and folders with these suffixes, at any depth of a ZIP. A damaged one has none."""
    root = zip_address(path)
    try:
        addresses = pyogrio.vsi_listtree(root)  # not zipfile, which may spell accented names otherwise than GDAL
    except OSError:
        return []
    members = []
    for address in addresses:
        member = PurePosixPath(address.removeprefix(f"{root}/"))
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in member.parts)
        if member.suffix.lower() in suffixes and not is_hidden:
            members.append(str(member))
    return sorted(members)
