"""The user's language. `_` translates now; `N_` marks a string that is translated where it is shown."""

from importlib.resources import files

LANGUAGES = {"en": "English", "es": "Español", "fr": "Français", "tr": "Türkçe"}

_language = "en"
_catalogue: dict[str, str] = {}


def set_language(code: str) -> None:
    global _language, _catalogue
    _language, _catalogue = code, {}
    if code != "en":
        from babel.messages.pofile import read_po

        with (files("resources") / "translations" / f"{code}.po").open("rb") as source:
            _catalogue = {str(entry.id): str(entry.string) for entry in read_po(source) if entry.id and entry.string}


def language() -> str:
    return _language


def _(text: str) -> str:
    return _catalogue.get(text, text)


def N_(text: str) -> str:
    return text
