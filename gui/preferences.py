"""What Versant remembers of its user between starts."""

from pathlib import Path

from PySide6.QtCore import QLocale, QSettings

from engine.core.environment import user_data_folder
from engine.core.i18n import LANGUAGES

_MOST_RECENT = 6


def _store() -> QSettings:
    return QSettings(str(user_data_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def recall(name: str, otherwise: str = "") -> str:
    return str(_store().value(name, otherwise))


def remember(name: str, value: str) -> None:
    _store().setValue(name, value)


def chosen_language() -> str:
    code = recall("language", QLocale.system().name()[:2])
    return code if code in LANGUAGES else "en"


def recent_projects() -> list[Path]:
    return [Path(line) for line in recall("recent").splitlines()]


def add_recent_project(path: Path) -> None:
    remember("recent", "\n".join(map(str, list(dict.fromkeys([path, *recent_projects()]))[:_MOST_RECENT])))
