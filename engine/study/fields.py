"""The building blocks of the settings. A field's title and description are its label and help in the window."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from engine.core.i18n import _

# Windows takes these for devices, whatever follows the first dot.
DEVICE_NAME = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|$)")


def setting(default: Any, title: str, description: str = "", **limits: Any) -> Any:
    """Declares a field of the settings, and marks its title and description for translation."""
    return Field(default, title=title, description=description or None, **limits)


def choices_of(annotation: Any) -> tuple[str, ...]:
    """Returns the words that a field allows, within any optional or tuple type; none if it takes free text."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for inner in get_args(annotation) for choice in choices_of(inner))


@cache
def _worded_fields(kind: type[BaseModel]) -> frozenset[str]:
    return frozenset(name for name, field in kind.model_fields.items() if choices_of(field.annotation))


def _tidy_word(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_tidy_word(item) for item in value]
    return re.sub(r"[\s-]+", "_", value.strip().lower()) if isinstance(value, str) else value


class Section(BaseModel):
    """A group of settings. It checks types and ranges only, so that a half-finished study can be saved."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy_choices(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        worded = _worded_fields(cls)
        return {name: _tidy_word(value) if name in worded else value for name, value in data.items()}

    def but(self, **changes: Any) -> Self:
        """Returns a checked copy with some fields changed."""
        values = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**values | changes)

    def only(self, keys: Iterable[str]) -> Self:
        """Returns a copy that holds nothing but these dotted keys. Reading any other raises an `AttributeError`."""
        part = self.model_copy()
        vars(part).clear()
        for name, wanted in _inner_keys(keys).items():
            vars(part)[name] = _only(getattr(self, name), wanted)
        return part


def _inner_keys(keys: Iterable[str]) -> dict[str, list[str]]:
    """Groups dotted keys by their first names."""
    inner_keys: dict[str, list[str]] = defaultdict(list)
    for key in keys:
        name, _dot, inner_key = key.partition(".")
        inner_keys[name].append(inner_key)
    return inner_keys


def _only(value: Any, keys: list[str]) -> Any:
    """A list keeps only the items that the keys name by their positions."""
    if "" in keys:
        return value
    if isinstance(value, tuple):
        return tuple(_only(value[int(position)], wanted) for position, wanted in _inner_keys(keys).items())
    return value.only(keys)


def _as_path(value: Any) -> Any:
    return value.strip().replace("\\", "/") if isinstance(value, str) else value


def one_or_many(value: Any) -> Any:
    """Returns a list as it is, and anything else as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _as_moment(value: Any) -> Any:
    return value.isoformat()[:10] if isinstance(value, datetime.date) else value


def _check_moment(text: str) -> str:
    try:
        datetime.date.fromisoformat(text if "-" in text else f"{text}-01-01")
    except ValueError:
        raise ValueError(_("write a year, or a date as YYYY-MM-DD")) from None
    return text


def _check_file_name(name: str) -> str:
    if re.search(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$', name):
        raise ValueError(_('it becomes a file name, so it cannot hold < > : " / \\ | ? * or end with a dot or space'))
    if device := DEVICE_NAME.match(name):
        problem = _("it becomes a file name, and Windows allows none that is “{word}” or starts with “{word}.”")
        raise ValueError(problem.format(word=device[1]))
    return name


InputPath = Annotated[Path, BeforeValidator(_as_path)]
InputPaths = Annotated[tuple[InputPath, ...], BeforeValidator(one_or_many)]
Words = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]
Moment = Annotated[str, BeforeValidator(_as_moment), AfterValidator(_check_moment)]  # "2007" or "2007-03-15"
FileName = Annotated[str, Field(min_length=1, max_length=80), AfterValidator(_check_file_name)]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Value = bool | int | float | str
