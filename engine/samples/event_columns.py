"""What an inventory's columns say of each row: whether it is an event, of which hazard, and how well it is placed."""

import re

import numpy as np
import pandas as pd

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import Array
from engine.sources.columns import Columns, listed
from engine.sources.values import as_text, is_blank, name_key, to_label, to_number
from engine.study.inputs import InventorySettings

NO_COLUMN = "none"  # as the label or the accuracy, it says that no column is to be taken for one

_MAX_LABEL_SPELLINGS = 12
_LABEL_NAME = re.compile(
    r"(is|has)?(label|target|etiket|presence|presencia|occurr?ence|ocurrencia|lsl(pts)?|event"
    r"|(land)?slide|slid|avalanche|rockfall|glissement|deslizamiento|heyelan)s?"
)
# A "no" in a column of consequences or circumstances is still an event.
_CIRCUMSTANCE_NAME = re.compile(
    r"damag|fatal|death|dead|kill|injur|casualt|victim|buried|caught|carried|rescue|evacu|road|activ"
    r"|degat|deces|mort|bless|dano|muert|herid|hasar|olum|yarali"
)
_ACCURACY_NAME = re.compile(
    r"(loc|location|pos|position|positional|horizontal|spatial|gps|coord|coordinate|konum)?"
    r"(accu|accur|accura|accurac|accuracy|precision|uncertainty|incertitude|exactitud|dogruluk|dogrulugu|hassasiyet)"
    r"(in)?(m|km|ft|meters|metres)?"
)
_DISTANCE = re.compile(r"(?<![\d.,])(\d+(?:[., ]\d+)*) ?([^\W\d]*)")
_METRES_PER_UNIT = {"km|kilom.*": 1000.0, "m|met.*": 1.0, "cm": 0.01, "ft|feet|foot": 0.3048, "mi|miles?": 1609.344}
# The first that fits decides, so that a "debris avalanche" is a landslide and a "snow slide" is not.
_HAZARD_WORDS = (
    ("avalanche", r"snow|neige|nieve|slab"),
    ("rockfall", r"fall|toppl|chute|eboul|caida|desprend|dusme|sturz|crollo"),
    (
        "landslide",
        r"slid|slip|slump|flow|debris|rockaval|mud|creep|gliss|coulee|desliz|flujo|heyelan|kayma|akma|rutsch",
    ),
    ("avalanche", r"avalan|alud|^cig|lawine|valang"),
    ("flood", r"flood|inond|inund|taskin"),
)


def label_column(settings: InventorySettings, table: Columns, section: str) -> str | None:
    """Return the column that tells events from non-events, if there is one.

    A column of yes and no is taken if its name says that it is the label. If its name says nothing, the user is asked.
    """
    if settings.label:
        return _named_column(settings.label, table)
    filtered = table.find(settings.type) if settings.type and settings.types else None
    candidates = [name for name in table.cells if name != filtered and _may_be_label(table, name, settings.event_value)]
    named = [name for name in candidates if _LABEL_NAME.fullmatch(name_key(name))]
    if len(named) == 1:
        return named[0]
    if not candidates:
        return None
    candidates = named or candidates
    first = candidates[0]
    counts = pd.Series(table.texts(first)).value_counts().drop("", errors="ignore")
    key = f"{section}.label"
    fixes: dict[str, tuple[str, object]] = {_("Every row is an event"): (key, NO_COLUMN)}
    fixes |= {_("{name} marks the events").format(name=name): (key, name) for name in candidates}
    raise InputError(
        _("In {file}, the column {name} may tell events from non-events ({values}).").format(
            file=table.file, name=first, values=listed(f"{text}: {count}" for text, count in counts.items())
        ),
        _("Set {key} to one of: {names}. If every row is an event, set it to “none”.").format(
            key=key, names=listed(candidates)
        ),
        fixes,
    )


def _named_column(name: str, table: Columns) -> str | None:
    return None if name.casefold() == NO_COLUMN else table.name_of(name)


def _may_be_label(table: Columns, name: str, event_value: str | None) -> bool:
    distinct = pd.unique(table.raw(name))
    if len(distinct) > _MAX_LABEL_SPELLINGS or _CIRCUMSTANCE_NAME.search(name_key(name)):
        return False
    texts = {as_text(value).casefold() for value in distinct if not is_blank(value)}
    if event_value is not None:
        return len(texts) > 1 and as_text(event_value).casefold() in texts
    if not {0, 1} <= set(map(to_label, texts)):
        return False
    others = [text for text in texts if np.isnan(to_label(text))]
    if _LABEL_NAME.fullmatch(name_key(name)):
        return True
    is_row_number = len(table.lines) == 2 and texts == {"0", "1"}
    is_count = any(text[-1].isdigit() for text in others)  # beside yes and no, "maybe" is an answer and 2 is not
    return not is_row_number and not is_count


def accuracy_column(settings: InventorySettings, table: Columns) -> str | None:
    """Return the column that says how well each event is placed: the user's, or else one that is plainly named so."""
    if settings.accuracy:
        return _named_column(settings.accuracy, table)
    return next((name for name in table.cells if _ACCURACY_NAME.fullmatch(name_key(name))), None)


def accuracies_m(table: Columns, name: str) -> Array:
    """Return a column of distances such as 250, "5km" or "100-500 m" in metres, with NaN for words such as "exact"."""
    unit_in_name = re.search(r"(km|ft)$", name_key(name))
    usual_unit_m = _unit_m(unit_in_name[0]) if unit_in_name else 1.0
    distances_m = table.numbers_or_nan(name) * usual_unit_m
    is_text = np.isnan(distances_m)
    indices, texts = pd.factorize(table.texts(name)[is_text])
    distances_m[is_text] = np.array([_distance_m(text, usual_unit_m) for text in texts])[indices]
    return distances_m


def _distance_m(text: str, usual_unit_m: float) -> float:
    """Read the last distance in a text, which in a range is the upper one."""
    distances = _DISTANCE.findall(text)
    if not distances:
        return np.nan
    number, unit = distances[-1]
    return to_number(number, "point") * (_unit_m(name_key(unit)) if unit else usual_unit_m)


def _unit_m(unit: str) -> float:
    return next((metres for names, metres in _METRES_PER_UNIT.items() if re.fullmatch(names, unit)), np.nan)


def chosen_types(settings: InventorySettings, table: Columns) -> tuple[Array, Array]:
    """Mark the rows of the chosen types, and the rows whose type is of the same hazard as those."""
    if not settings.type:
        raise InputError(
            _("Types of events are chosen, but not their column in {file}.").format(file=table.file),
            _("Set the type column to one of: {names}.").format(names=listed(table.cells)),
        )
    indices, texts = pd.factorize(table.texts(settings.type))
    types = [name_key(text) for text in texts]
    for wanted in settings.types:
        if name_key(wanted) not in types:
            raise InputError(
                _("{file} has no event of the type {name}.").format(file=table.file, name=wanted),
                _("Choose one of: {names}.").format(names=listed(sorted(set(texts) - {""}))),
            )
    chosen = [name_key(wanted) for wanted in settings.types]
    is_chosen = np.isin(types, chosen)
    return is_chosen[indices], (is_chosen | _is_of_same_hazard(types, chosen))[indices]


def _is_of_same_hazard(types: list[str], chosen: list[str]) -> Array:
    """Tell by their words. Types such as "shallow" and "deep" share a hazard, unless the column names several."""
    chosen_hazards = set(map(_hazard_of, chosen)) - {None}
    is_of_one_hazard = len(set(map(_hazard_of, types)) - {None}) <= 1

    def is_same(name: str) -> bool:
        if to_label(name) == 0:  # such as "stable"
            return False
        if _hazard_of(name):
            return _hazard_of(name) in chosen_hazards
        return is_of_one_hazard  # in doubt, as with codes, a mapped event stays on the map

    return np.array([is_same(name) for name in types])


def _hazard_of(type_key: str) -> str | None:
    words = type_key.replace("rainfall", "rain")
    return next((hazard for hazard, pattern in _HAZARD_WORDS if re.search(pattern, words)), None)
