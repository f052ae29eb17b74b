"""Says in the user's words what is wrong with some settings."""

import difflib
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from engine.core.i18n import N_, _
from engine.study.settings import Study

_MOST_FAULTS = 5
_FILE_ONLY_KEYS = {"preset", "models", "optimizers"}
_CAUSES = {
    "missing": N_("it is missing"),
    "greater_than": N_("it must be more than {gt}"),
    "greater_than_equal": N_("it must be at least {ge}"),
    "less_than": N_("it must be less than {lt}"),
    "less_than_equal": N_("it must be at most {le}"),
    "literal_error": N_("it must be one of {expected}"),
    "too_long": N_("it may hold at most {max_length} items"),
    "string_too_short": N_("it cannot be empty"),
    "int_from_float": N_("it must be a whole number"),
    "int_parsing": N_("it must be a whole number"),
    "float_parsing": N_("it must be a number"),
    "value_error": "{error}",
}


def explain_faults(error: ValidationError) -> str:
    """Returns the first few faults of a study file, each with its key and value."""
    return " ".join(map(_fault_with_key, error.errors()[:_MOST_FAULTS]))


def first_cause(error: ValidationError) -> str:
    """Returns why the first faulty value was refused, for a form that shows the field itself."""
    return _cause(error.errors()[0])


def _cause(fault: ErrorDetails) -> str:
    if fault["type"] not in _CAUSES:
        return fault["msg"]
    return _(_CAUSES[fault["type"]]).format(**fault.get("ctx", {}))


def _fault_with_key(fault: ErrorDetails) -> str:
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        line = _("The key {key} is unknown.").format(key=key)
        known_keys = _FILE_ONLY_KEYS | _keys_within(Study, set())
        for guess in difflib.get_close_matches(str(fault["loc"][-1]).lower(), known_keys, 1):
            line += " " + _("Did you mean {key}?").format(key=guess)
        return line
    if fault["type"] == "missing" or key == "analyses":
        return f"{key}: {_cause(fault)}."
    return f"{key} = {str(fault['input'])[:60]}: {_cause(fault)}."


def _keys_within(kind: object, visited: set[object]) -> set[str]:
    keys: set[str] = set()
    inner_kinds = list(get_args(kind))
    if isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in visited:
        visited.add(kind)
        keys.update(kind.model_fields)
        inner_kinds = [field.annotation for field in kind.model_fields.values()]
    for inner_kind in inner_kinds:
        keys |= _keys_within(inner_kind, visited)
    return keys
