"""The user's language. `_` translates now; `N_` marks a string that is translated where it is shown."""

from importlib.resources import files

LANGUAGES = {"en": "English", "es": "Español", "fr": "Français", "tr": "Türkçe"}

_language = "en"
_catalogue: dict[str, str] = {}


def set_language(code: str) -> None:
    """Switch to one of `LANGUAGES`, and load its catalogue."""
    global _language, _catalogue
    _language = code
    _catalogue = {}
    if code != "en":
        from babel.messages.pofile import read_po

        with (files("resources") / "translations" / f"{code}.po").open("rb") as source:
            _catalogue = {str(entry.id): str(entry.string) for entry in read_po(source) if entry.id and entry.string}


def language() -> str:
    """Return the code of the current language."""
    return _language


def _(text: str) -> str:
    """Translate the text, or return it as it is if the catalogue lacks it."""
    return _catalogue.get(text, text)


def N_(text: str) -> str:
    """Mark the text for the catalogues, and return it untranslated."""
    return text
