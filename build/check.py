"""Tries what is handed out as a user would: the downloads in dist/, the wheel and the git URL. Run it through dev.py.

It runs on Linux, in temporary user folders, and tries the Windows download under Wine.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import rasterio
import wine
from dev import ROOT
from package import VERSION, download_for, require, require_tools, side_by_side, step, virtual_display

EARLIER_VERSION = "0.1.0"
FORMAT_1 = ROOT / "tests" / "engine" / "project" / "format_1"


@dataclass
class Laptop:
    """A user's folders, with nothing in them at first."""

    system: str
    home: Path
    environment: dict[str, str]
    app: Path
    data: Path
    cache: Path

    def run(self, title: str, *command: object) -> None:
        """Run a program of the laptop's system."""
        runner = ["wine"] if self.system == "windows" else []
        step(f"{title} on {self.system}", *runner, *command, environment=self.environment, folder=self.home)

    def versant(self, title: str, *arguments: object) -> None:
        """Run the installed command line."""
        self.run(title, self.app / ("versant.exe" if self.system == "windows" else "versant"), *arguments)

    def install(self, version: str) -> None:
        """Install a download without questions."""
        download = download_for(self.system, version)
        if self.system == "windows":
            self.run(f"Installing {version}", download, "/S")
            return
        self.run(f"Unpacking {version}", "tar", "--extract", "--no-same-owner", "--file", download)
        self.run(f"Installing {version}", self.home / "Versant" / "install.sh")
        shutil.rmtree(self.home / "Versant")

    def compiled_kernels(self) -> list[str]:
        """Return the kernels that were compiled on this laptop."""
        return sorted(file.name for file in self.cache.rglob("*.nbc"))


def _environment_at(home: Path) -> dict[str, str]:
    """Return an environment that has none of this user's settings, and those of another GIS."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "PROJ_LIB": "/none", "GDAL_DATA": "/none"}


@contextmanager
def empty_laptop(system: str) -> Iterator[Laptop]:
    """Yield a laptop with a display, whose user folder has a space and accents in its name."""
    with tempfile.TemporaryDirectory() as folder, virtual_display() as display:
        home = Path(folder, "Fındıklı año")
        home.mkdir()
        if system == "linux":
            environment = _environment_at(home) | display | {"QT_QPA_PLATFORM": "xcb"}
            local = home / ".local"
            cache = home / ".cache" / "Versant"
            yield Laptop(system, home, environment, local / "lib/versant", local / "share/Versant", cache)
            return
        with wine.running(home / "prefix", display) as environment:
            (local,) = home.glob("prefix/drive_c/users/*/AppData/Local")
            environment = {name: value for name, value in environment.items() if not name.startswith("NUMBA_")}
            data = local / "Versant"
            yield Laptop(system, home, environment, local / "Programs/Versant", data, data / "Cache")


def expect(condition: object, fault: str) -> None:
    """Exit unless the condition holds."""
    if not condition:
        sys.exit(f"The check failed: {fault}")


def digests_in(folder: Path) -> dict[Path, str]:
    """Return a digest of each file, by its path within the folder."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder): hashlib.sha1(file.read_bytes()).hexdigest() for file in files}


def _expect_same_files(found: dict[Path, str], expected: dict[Path, str], fault: str) -> None:
    differing = sorted({str(file) for file, _digest in found.items() ^ expected.items()})
    expect(not differing, f"{fault}: {differing[:20]}")


def _band(path: Path) -> np.ndarray:
    with rasterio.open(path) as raster:
        return np.asarray(raster.read(1))


def _check_format_1(laptop: Laptop) -> None:
    shutil.copytree(FORMAT_1, laptop.home / "old")
    expected = np.load(FORMAT_1 / "expected.npz")
    laptop.versant(
        "Writing a signed map of format 1", "run", "old/approved.versant", "--edition", "3", "--out", "signed"
    )
    zoning = _band(laptop.home / "signed" / "zoning.tif")
    expect(np.array_equal(zoning, expected["approved/zoning"]), "a signed zoning of format 1 changed")
    laptop.versant("Running a draft of format 1", "run", "old/pca_weights.versant", "--out", "draft")
    classes = _band(laptop.home / "draft" / "classes.tif")
    expect(np.array_equal(classes, expected["pca_weights/classes"]), "the classes of a format 1 project changed")


def _check_upgrade(system: str, fresh_files: dict[Path, str]) -> None:
    with empty_laptop(system) as laptop:
        laptop.install(EARLIER_VERSION)
        project = (FORMAT_1 / "approved.versant").read_bytes()
        kept = {
            laptop.data / "preferences.ini": b"[General]\nlanguage=tr\n",
            laptop.home / "valley.versant": project,
            laptop.app / "valley.versant": project,
        }
        for file, content in (kept | {laptop.cache / "kernels" / "earlier.nbc": b""}).items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        laptop.install(VERSION)
        for file, content in kept.items():
            expect(file.exists() and file.read_bytes() == content, f"the upgrade lost {file}")
        upgraded_files = digests_in(laptop.app)
        del upgraded_files[Path("valley.versant")]
        _expect_same_files(upgraded_files, fresh_files, "an upgrade differs from a new installation")
        expect(not laptop.compiled_kernels(), "the upgrade left the earlier version's kernels")
        _check_format_1(laptop)


def _check_old_processor(laptop: Laptop) -> None:
    """Without AVX, and without the right to write in the installation, the factors come out the same."""
    study = laptop.home / "small.toml"
    shutil.copy(FORMAT_1 / "inputs" / "dem.tif", laptop.home)
    study.write_text('[area]\ndem = "dem.tif"\n[terrain]\nderive = ["slope"]\n[map]\nbasis = "terrain"\n')
    arguments = ["run", study, "--until", "factors", "--out"]
    laptop.versant("Making factors", *arguments, "usual")
    guest = laptop.home / "guest"
    guest.mkdir()
    guest.chmod(0o777)
    laptop.home.parent.chmod(0o755)
    program = laptop.app / "versant"
    # PyInstaller would restart the program to set the first, and the emulator does not follow a restart.
    restarted = {
        "LD_LIBRARY_PATH": str(laptop.app / "_internal"),
        "_PYI_ARCHIVE_FILE": str(program),
        "_PYI_PARENT_PROCESS_LEVEL": "-1",
    }
    settings = [word for name, value in restarted.items() for word in ("-E", f"{name}={value}")]
    not_root = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
    emulator = [*not_root, "env", f"HOME={guest}", "qemu-x86_64", "-cpu", "Nehalem", *settings]
    laptop.run("Making the installation read-only", "chmod", "-R", "a-w", laptop.app)
    laptop.run("Making factors without AVX", *emulator, program, *arguments, guest / "old")
    expect(any(guest.rglob("*.nbc")), "the old processor compiled no kernels of its own")
    factors = [file.relative_to(laptop.home / "usual") for file in (laptop.home / "usual").rglob("*.tif")]
    expect(factors, "no factor was written")
    for name in factors:
        is_same = np.allclose(_band(guest / "old" / name), _band(laptop.home / "usual" / name), equal_nan=True)
        expect(is_same, f"{name} differs on the old processor")


def _check_download(system: str) -> None:
    with empty_laptop(system) as laptop:
        laptop.install(VERSION)
        fresh_files = digests_in(laptop.app)
        laptop.versant("The selftest", "selftest")
        compiled = laptop.compiled_kernels()
        if system == "linux":
            _check_old_processor(laptop)
        _expect_same_files(digests_in(laptop.app), fresh_files, "the app wrote in its own folder")
    _check_upgrade(system, fresh_files)
    expect(not compiled, f"the selftest had to compile {compiled}")


def _check_wheel() -> None:
    """The last commit installs from a git URL, a wheel of it gives the same files, and they pass the selftest."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv = folder / "venv"
        pip = [venv / "bin" / "pip", "--quiet"]
        source = f"git+{ROOT.as_uri()}"
        step("Making an environment", sys.executable, "-m", "venv", venv)
        step("Installing from git", *pip, "install", "--no-compile", source)
        (packages,) = venv.glob("lib/python3.??/site-packages")
        parts = [packages / part for part in ("engine", "gui", "resources", "docs")]
        from_git = [digests_in(part) for part in parts]
        step("Building the wheel", *pip, "wheel", "--no-deps", "--wheel-dir", folder, source)
        (wheel,) = folder.glob("versant-*.whl")
        step("Installing the wheel", *pip, "install", "--no-compile", "--no-deps", "--force-reinstall", wheel)
        expect([digests_in(part) for part in parts] == from_git, "the wheel differs from the git URL")
        environment = _environment_at(folder) | {"QT_QPA_PLATFORM": "offscreen"}
        step("The selftest of the wheel", venv / "bin" / "versant", "selftest", environment=environment, folder=folder)


def _check(name: str) -> None:
    if name == "wheel":
        _check_wheel()
    else:
        _check_download(name)
    print(f"The check of {name} passed.", flush=True)


def main(arguments: list[str]) -> None:
    """Check the named things, or else all three."""
    possible = ["linux", "windows", "wheel"]
    if sys.platform != "linux" or set(arguments) - set(possible):
        sys.exit(f"Only Linux can check, and only these: {', '.join(possible)}.")
    names = [name for name in possible if name in arguments or not arguments]
    systems = [name for name in names if name != "wheel"]
    for system in systems:
        for version in (VERSION, EARLIER_VERSION):
            download = download_for(system, version)
            expect(download.exists(), f"{download} is missing. docs/installing.md says how to build it.")
    require_tools(systems)
    if "linux" in systems:
        require({"qemu-x86_64": "qemu-user"})
    if "windows" in systems:
        wine.prepare_python()  # it supplies the parts of Windows that Wine lacks
    side_by_side(_check, names)


if __name__ == "__main__":
    main(sys.argv[1:])
