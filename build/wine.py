"""A Windows Python under Wine, so that Linux can freeze and test the Windows build."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dev import PINS, ROOT, call
from packaging.requirements import Requirement

HOME = ROOT / "dist" / "wine"
PYTHON = HOME / "python"
PACKAGES = PYTHON / "Lib" / "site-packages"

_VERSION = "3.11"
_ICU = "78"
_MARKERS = {
    "sys_platform": "win32",
    "platform_system": "Windows",
    "platform_machine": "AMD64",
    "os_name": "nt",
    "python_version": _VERSION,
    "python_full_version": f"{_VERSION}.0",
}
# No prompts for Mono or Gecko, no menu entries on the host, and no debugger waiting after a crash.
_DISABLED = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
# Microsoft's runtimes rather than Wine's, as on Windows. LightGBM cannot train on Wine's OpenMP.
_NATIVE = "ucrtbase,vcomp140,msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1=n,b"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def _from_conda_forge(folder: Path, *wanted: str) -> None:
    if not shutil.which("micromamba"):
        sys.exit("Building for Windows on Linux needs micromamba, to fetch a Windows Python. Install it and try again.")
    shutil.rmtree(folder, ignore_errors=True)
    source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    call(
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--root-prefix",
        HOME / "mamba",
        "--prefix",
        folder,
        *source,
        *wanted,
    )


def prepare_python() -> None:
    """The interpreter is fetched once, and the packages again whenever the pins change."""
    if not (HOME / "icu" / "Library" / "bin" / f"icuuc{_ICU}.dll").exists():
        _from_conda_forge(PYTHON, f"python={_VERSION}")
        shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # Wine would confuse it with Lib
        _from_conda_forge(HOME / "icu", "--no-deps", f"icu={_ICU}")
    stamp, wanted = PACKAGES / "pins.sha256", hashlib.sha256(PINS.read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(PACKAGES, ignore_errors=True)
    # pip would judge the markers by this machine, whatever --platform says.
    pins = [Requirement(line) for line in PINS.read_text().splitlines() if line[:1].isalnum()]
    names = [f"{pin.name}{pin.specifier}" for pin in pins if not pin.marker or pin.marker.evaluate(_MARKERS)]
    target = ["--platform", "win_amd64", "--python-version", _VERSION, "--only-binary", ":all:", "--target", PACKAGES]
    call(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", *target, *names)
    stamp.write_text(wanted)


def _forward(library: Path, targets: dict[str, str]) -> None:
    """Links a library that only passes calls on to others."""
    definition = HOME / f"{library.stem}.def"
    exports = "".join(f"{name} = {target}\n" for name, target in targets.items())
    definition.write_text(f"LIBRARY {library.name}\nEXPORTS\n{exports}")
    call("x86_64-w64-mingw32-ld", "--shared", "--entry", "0", "--output", library, definition)


def _complete(system: Path) -> None:
    """Adds the parts of Windows 10 that Wine lacks: complex maths for NumPy, ICU for Qt, and randomness for Rust."""
    icu = HOME / "icu" / "Library" / "bin"
    for library in (PYTHON / "ucrtbase.dll", icu / f"icuuc{_ICU}.dll", icu / f"icudt{_ICU}.dll"):
        (system / library.name).unlink(missing_ok=True)
        shutil.copy(library, system)
    # Windows exports ICU's functions without their version suffix.
    used = set(re.findall(rb"(?:ucnv|UCNV)_\w+", (PACKAGES / "PySide6" / "Qt6Core.dll").read_bytes()))
    _forward(system / "icuuc.dll", {name: f"icuuc{_ICU}.{name}_{_ICU}" for name in map(bytes.decode, used)})
    _forward(system / "bcryptprimitives.dll", {"ProcessPrng": "advapi32.SystemFunction036"})


@contextmanager
def running(prefix: Path, display: dict[str, str]) -> Iterator[dict[str, str]]:
    """Yields the environment in which `wine` uses the prefix, which is made if it is new."""
    environment = os.environ | display
    environment |= {"WINEPREFIX": str(prefix), "WINEARCH": "win64", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    environment["WINEDLLOVERRIDES"] = _DISABLED

    def quietly(*command: str, check: bool = True) -> None:
        # Wine's services outlive the command that starts them, and would hold our output open.
        null = subprocess.DEVNULL
        subprocess.run(command, env=environment, stdin=null, stdout=null, stderr=null, check=check)

    prefix.mkdir(parents=True, exist_ok=True)
    system = prefix / "drive_c" / "windows" / "system32"
    try:
        quietly("wineserver", "--persistent", check=False)  # fails only if it is already running
        quietly("wineboot")
        if not (system / f"icuuc{_ICU}.dll").exists():
            quietly("wine", "winecfg", "-v", "win10")
            _complete(system)
        yield environment | {"WINEDLLOVERRIDES": f"{_DISABLED};{_NATIVE}"}
    finally:
        quietly("wineserver", "--kill", check=False)
