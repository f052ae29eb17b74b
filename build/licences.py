"""Finds the licence of each bundled file, from the wheel, conda package or Debian package that supplied it."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path

_NOTICE = re.compile(r"^(licen[cs]e|copying|copyright|notice)(?!.*\.pyc?$)", re.IGNORECASE)

# These wheels name a standard licence without its text, so it is taken from a pinned wheel that has it.
_APACHE = [("Apache-2.0.txt", "packaging", "LICENSE.APACHE")]
_LGPL = [
    ("LGPL-3.0.txt", "setuptools", "autocommand-*/LICENSE"),
    ("GPL-3.0 (within NumPy's notices).txt", "numpy", "*.dist-info/licenses/LICENSE.txt"),
]
_BORROWED = {"catboost": _APACHE, "xgboost-cpu": _APACHE, "pyside6-essentials": _LGPL, "shiboken6": _LGPL}

Text = tuple[str, Path]  # its place in the folder of licences, and its source


def _wheel_texts(wheel: Distribution) -> Iterator[Text]:
    name = wheel.name.lower().replace("_", "-")
    folder = f"{name}-{wheel.version}"
    files = wheel.files or []
    own = [
        file
        for file in files
        if _NOTICE.match(file.name) or (file.parts[0].endswith("-info") and "licenses" in file.parts)
    ]
    if not own and name not in _BORROWED:
        sys.exit(f"{name} would be bundled without a licence. Add it to the table in build/licences.py.")
    for file in own:
        yield f"{folder}/{'-'.join(part for part in file.parts[1:] if part != 'licenses')}", Path(file.locate())
    for title, lender, pattern in _BORROWED.get(name, []):
        (text,) = (file for file in distribution(lender).files or [] if file.match(pattern))
        yield f"{folder}/{title}", Path(text.locate())


def _conda_texts(sources: set[Path]) -> Iterator[Text]:
    prefix = Path(sys.base_prefix)
    for record in prefix.glob("conda-meta/*.json"):
        package = json.loads(record.read_bytes())
        if any(prefix / name in sources for name in package["files"]):
            for text in Path(package["extracted_package_dir"]).glob("info/licenses/**/*"):
                if text.is_file():
                    yield f"{package['name']}-{package['version']}/{text.name}", text


def _debian_texts(sources: set[Path]) -> Iterator[Text]:
    names = [f"*/{path.name}" for path in sources if path.is_relative_to("/lib") or path.is_relative_to("/usr/lib")]
    if not names or not shutil.which("dpkg-query"):
        return
    owners = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True, check=False).stdout
    for package in {line.partition(":")[0] for line in owners.splitlines()}:
        if (text := Path("/usr/share/doc", package, "copyright")).exists():
            yield f"system/{package}.txt", text
    for text in Path("/usr/share/common-licenses").iterdir():  # which those refer to
        yield f"system/common-licenses/{text.name}", text


def copy_licences(sources: set[Path], folder: Path) -> None:
    """Must run in the Python that is being frozen."""
    homes = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    texts = [(f"python/{text.name}", text) for home in homes for text in home.glob("LICENSE*.txt")]
    texts += [*_conda_texts(sources), *_debian_texts(sources)]
    for wheel in distributions():
        if any(Path(file.locate()) in sources for file in wheel.files or []):
            texts += _wheel_texts(wheel)
    for place, text in texts:
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(text, folder / place)
