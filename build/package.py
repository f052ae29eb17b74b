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

BUILD, DIST = ROOT / "build", ROOT / "dist"
WORK = DIST / "work"
ICON = ROOT / "resources" / "icons" / "versant.png"
VERSION = re.findall(r'__version__ = "(.+)"', (ROOT / "engine" / "__init__.py").read_text("utf-8"))[0]


def require(programs: dict[str, str]) -> None:
    """Maps each program to its Debian package."""
    install_system_packages([package for program, package in programs.items() if not shutil.which(program)])
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"Packaging needs {', '.join(missing)}. Install and try again.")


def step(title: str, *command: object, environment: Mapping[str, str] = os.environ, folder: Path = WORK) -> None:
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
    """The selftest then loads the same Qt plugin as a desktop does, even on a server."""
    require({"Xvfb": "xvfb"})
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if not (number := server.stdout and server.stdout.readline().strip()):
                sys.exit("Xvfb did not start.")
            yield {"DISPLAY": f":{number}"}
        finally:
            server.terminate()


def freeze(system: str, *python: object, environment: Mapping[str, str] = os.environ) -> Path:
    places = ["--distpath", system, "--workpath", f"work/{system}", "../build/versant.spec"]  # relative, for Wine
    command = [*python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", *places]
    step("Freezing", *command, environment=environment, folder=DIST)
    return DIST / system / "Versant"


def selftest(*program: object, environment: Mapping[str, str]) -> None:
    """With no compiled kernels, and away from the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        fresh = {**environment, "NUMBA_CACHE_DIR": folder}
        step("The selftest", *program, "selftest", environment=fresh, folder=Path(folder))


def package_linux(download: Path) -> None:
    require({"strip": "binutils", "objdump": "binutils", "xz": "xz-utils", "tar": "tar"})
    app = freeze("linux", sys.executable)
    # Only these: they hold most of the symbols, and strip can break the libraries that other wheels have patched.
    heavy = ("_catboost.so", "binding/libllvmlite.so", "libpython3*", "lib-dynload/*.so")
    step("Stripping", "strip", *(file for pattern in heavy for file in app.rglob(pattern)))
    for file in (BUILD / "install.sh", BUILD / "versant.desktop", ICON):
        shutil.copy(file, app)
    with virtual_display() as display:
        selftest(app / "versant", environment=os.environ | display | {"QT_QPA_PLATFORM": "xcb"})
    archive = ["tar", "--create", "--file", download, "--sort=name", "--owner=0", "--group=0"]
    step("Compressing", *archive, "--use-compress-program=xz -T0 -6", app.name, folder=app.parent)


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
    Image.open(ICON).save(WORK / "versant.ico")
    if os.name == "nt":
        os.environ["PATH"] += os.pathsep + str(Path(os.environ["PROGRAMFILES(X86)"], "NSIS"))  # NSIS does not add it
    require({"makensis": "nsis"})
    if os.name == "nt":
        app = freeze("windows", sys.executable)
        selftest(app / "versant.exe", environment=os.environ)
    else:
        app = _freeze_under_wine()
    size_kib = sum(file.stat().st_size for file in app.rglob("*") if file.is_file()) // 1024
    values = {"APP": app, "OUT": download, "ICON": WORK / "versant.ico", "VERSION": VERSION, "SIZE_KIB": size_kib}
    # NSIS for Windows comes with 32-bit installers only, which a 64-bit Wine cannot start.
    values["TARGET"] = "x86-unicode" if os.name == "nt" else "amd64-unicode"
    defines = [f"-D{name}={value}" for name, value in values.items()]
    step("Compressing", "makensis", "-V2", "-INPUTCHARSET", "UTF8", *defines, BUILD / "versant.nsi")


SYSTEMS = {"linux": (package_linux, "linux-x86_64.tar.xz"), "windows": (package_windows, "windows-setup.exe")}


def main(arguments: list[str]) -> None:
    possible = {"linux": ["linux", "windows"], "win32": ["windows"]}.get(sys.platform, [])
    if not possible or set(arguments) - set(possible):
        sys.exit(f"This machine can package for: {', '.join(possible) or 'neither Linux nor Windows'}.")
    WORK.mkdir(parents=True, exist_ok=True)
    for system in arguments or possible:
        package, ending = SYSTEMS[system]
        download = DIST / f"Versant-{VERSION}-{ending}"
        download.unlink(missing_ok=True)  # a failed build leaves nothing that could be handed out
        package(WORK / download.name)
        (WORK / download.name).replace(download)
        print(f"{download}: {download.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
