"""The building blocks of the settings. A field's title and description are its label and help in the window."""

import datetime
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from engine.core.i18n import _
from engine.core.records import fields_of


def setting(default: Any, title: str, description: str = "", **limits: Any) -> Any:
    """`title` and `description` are marked for translation by this call."""
    return Field(default, title=title, description=description or None, **limits)


def choices_of(annotation: Any) -> tuple[str, ...]:
    """The words that a field allows, within any optional or tuple type; none if it takes free text."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for inner in get_args(annotation) for choice in choices_of(inner))


def _tidy_word(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_tidy_word(item) for item in value]
    return re.sub(r"[\s-]+", "_", value.strip().lower()) if isinstance(value, str) else value


class Section(BaseModel):
    """Checks types and ranges only, so that a half-finished study can be saved."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy_choices(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        worded = {name for name, field in cls.model_fields.items() if choices_of(field.annotation)}
        return {name: _tidy_word(value) if name in worded else value for name, value in data.items()}

    def but(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return type(self)(**fields_of(self) | changes)


def _as_path(value: Any) -> Any:
    return value.strip().replace("\\", "/") if isinstance(value, str) else value


def one_or_many(value: Any) -> Any:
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
    if re.search(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$', name) or re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
        raise ValueError(_('it becomes a file name, so it cannot hold < > : " / \\ | ? * or end with a dot or space'))
    return name


InputPath = Annotated[Path, BeforeValidator(_as_path)]
InputPaths = Annotated[tuple[InputPath, ...], BeforeValidator(one_or_many)]
Words = Annotated[tuple[str, ...], BeforeValidator(one_or_many)]
Moment = Annotated[str, BeforeValidator(_as_moment), AfterValidator(_check_moment)]  # "2007" or "2007-03-15"
FileName = Annotated[str, Field(min_length=1, max_length=80), AfterValidator(_check_file_name)]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Value = bool | int | float | str
