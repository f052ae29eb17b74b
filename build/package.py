"""Freezes Versant, runs the frozen selftest, and writes the download to dist/. Run it through dev.py."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import wine
from dev import ROOT, install_system_packages
from PIL import Image

BUILD = ROOT / "build"
DIST = ROOT / "dist"
WORK = DIST / "work"
ICON = ROOT / "resources" / "icons" / "versant.png"
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "engine" / "__init__.py").read_text("utf-8"))[0]


def require(programs: dict[str, str]) -> None:
    """Install the programs that are missing, or exit. `programs` maps each to its Debian package."""
    install_system_packages([package for program, package in programs.items() if not shutil.which(program)])
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        sys.exit(f"Packaging needs {', '.join(missing)}. Install and try again.")


def step(title: str, *command: object, environment: Mapping[str, str] = os.environ, folder: Path = WORK) -> None:
    """Run one command under a title, showing its output and its time. Exit if it fails."""
    print(f"== {title}", flush=True)
    started = time.monotonic()
    # Through a pipe, because Python under Wine cannot start with some kinds of standard stream.
    with subprocess.Popen(
        list(map(str, command)),
        env=environment,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        for line in process.stdout or ():
            sys.stdout.buffer.write(line)
            sys.stdout.buffer.flush()
    if process.returncode:
        sys.exit(f"{title} failed with status {process.returncode}.")
    print(f"== {title} took {time.monotonic() - started:.0f} s", flush=True)


@contextmanager
def virtual_display() -> Iterator[dict[str, str]]:
    """Run an X server, and yield the variable that points to it.

    The selftest then loads the same Qt plugin as a desktop does, even on a server.
    """
    require({"Xvfb": "xvfb"})
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip() if server.stdout else ""
            if not number:
                sys.exit("Xvfb did not start.")
            yield {"DISPLAY": f":{number}"}
        finally:
            server.terminate()


def freeze(system: str, *python: object, environment: Mapping[str, str] = os.environ) -> Path:
    """Run PyInstaller with the given Python command, and return the folder of the frozen app."""
    paths = ["--distpath", system, "--workpath", f"work/{system}", "../build/versant.spec"]  # relative, for Wine
    command = [*python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *paths]
    step("Freezing", *command, environment=environment, folder=DIST)
    return DIST / system / "Versant"


def selftest(*program: object, environment: Mapping[str, str]) -> None:
    """Run the frozen app's selftest with no compiled kernels, and away from the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        fresh = {**environment, "NUMBA_CACHE_DIR": folder}
        step("The selftest", *program, "selftest", environment=fresh, folder=Path(folder))


def package_linux(download: Path) -> None:
    """Freeze and test the Linux app, and write its archive to `download`."""
    require({"strip": "binutils", "objdump": "binutils", "xz": "xz-utils", "tar": "tar"})
    app = freeze("linux", sys.executable)
    # Only these: they hold most of the symbols, and strip can break the libraries that other wheels have patched.
    patterns = ("_catboost.so", "binding/libllvmlite.so", "libpython3*", "lib-dynload/*.so")
    libraries = [file for pattern in patterns for file in app.rglob(pattern)]
    step("Stripping", "strip", *libraries)
    for file in (BUILD / "install.sh", BUILD / "versant.desktop", ICON):
        shutil.copy(file, app)
    with virtual_display() as display:
        selftest(app / "versant", environment=os.environ | display | {"QT_QPA_PLATFORM": "xcb"})
    archive = ["tar", "--create", "--file", download, "--sort=name", "--owner=0", "--group=0"]
    step("Compressing", *archive, "--use-compress-program=xz -T0 -6", app.name, folder=app.parent)


def _freeze_on_windows() -> Path:
    app = freeze("windows", sys.executable)
    selftest(app / "versant.exe", environment=os.environ)
    return app


def _freeze_under_wine() -> Path:
    require({"wine": "wine", "x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64"})
    install_system_packages(["wine64"])
    wine.prepare_python()
    with virtual_display() as display, wine.running(wine.HOME / "prefix", display) as environment:
        libraries = ";".join(wine.windows_path(folder) for folder in (wine.PYTHON, wine.PYTHON / "Library" / "bin"))
        app = freeze("windows", "wine", wine.PYTHON / "python.exe", environment=environment | {"WINEPATH": libraries})
        selftest("wine", app / "versant.exe", environment=environment)
    return app


def package_windows(download: Path) -> None:
    """Freeze and test the Windows app, on Windows or under Wine, and write its installer to `download`."""
    on_windows = os.name == "nt"
    icon = WORK / "versant.ico"
    Image.open(ICON).save(icon)
    if on_windows:
        os.environ["PATH"] += os.pathsep + str(Path(os.environ["PROGRAMFILES(X86)"], "NSIS"))  # NSIS does not add it
    require({"makensis": "nsis"})
    app = _freeze_on_windows() if on_windows else _freeze_under_wine()
    size_kib = sum(file.stat().st_size for file in app.rglob("*") if file.is_file()) // 1024
    values = {
        "APP": app,
        "OUT": download,
        "ICON": icon,
        "VERSION": VERSION,
        "SIZE_KIB": size_kib,
        # NSIS for Windows comes with 32-bit installers only, which a 64-bit Wine cannot start.
        "TARGET": "x86-unicode" if on_windows else "amd64-unicode",
    }
    defines = [f"-D{name}={value}" for name, value in values.items()]
    step("Compressing", "makensis", "-V2", "-INPUTCHARSET", "UTF8", *defines, BUILD / "versant.nsi")


SYSTEMS = {"linux": (package_linux, "linux-x86_64.tar.xz"), "windows": (package_windows, "windows-setup.exe")}


def main(arguments: list[str]) -> None:
    """Package for the named systems, or else for all that this machine can."""
    possible = {"linux": ["linux", "windows"], "win32": ["windows"]}.get(sys.platform, [])
    if not possible or set(arguments) - set(possible):
        sys.exit(f"This machine can package for: {', '.join(possible) or 'neither Linux nor Windows'}.")
    WORK.mkdir(parents=True, exist_ok=True)
    for system in arguments or possible:
        package, ending = SYSTEMS[system]
        download = DIST / f"Versant-{VERSION}-{ending}"
        download.unlink(missing_ok=True)  # a failed build leaves nothing that could be handed out
        unfinished = WORK / download.name
        package(unfinished)
        unfinished.replace(download)
        print(f"{download}: {download.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
