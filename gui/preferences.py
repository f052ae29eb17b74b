"""What Versant remembers of its user between starts."""

from pathlib import Path

from PySide6.QtCore import QLocale, QSettings

from engine.core.environment import user_data_folder
from engine.core.i18n import LANGUAGES

_MAX_RECENT_PROJECTS = 6


def _store() -> QSettings:
    return QSettings(str(user_data_folder() / "preferences.ini"), QSettings.Format.IniFormat)


def recall(name: str, otherwise: str = "") -> str:
    """Returns a stored preference, or `otherwise` if there is none."""
    return str(_store().value(name, otherwise))


def remember(name: str, value: str) -> None:
    """Stores a preference."""
    _store().setValue(name, value)


def chosen_language() -> str:
    """Returns the code of the user's language, or of the system's. English stands in for one that Versant lacks."""
    code = recall("language", QLocale.system().name()[:2])
    return code if code in LANGUAGES else "en"


def recent_projects() -> list[Path]:
    """Returns the recent projects, the latest first."""
    return [Path(line) for line in recall("recent").splitlines()]


def add_recent_project(path: Path) -> None:
    """Puts a project at the top of the recent ones."""
    paths = list(dict.fromkeys([path, *recent_projects()]))
    remember("recent", "\n".join(map(str, paths[:_MAX_RECENT_PROJECTS])))
