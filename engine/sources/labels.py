"""Which columns of an inventory may tell events from non-events, and which one surely does."""

import re

import numpy as np
import pandas as pd

from engine.sources.columns import Columns
from engine.sources.values import STABLE_WORDS, as_text, is_blank, name_key, to_label

_MAX_SPELLINGS = 12
_LEAST_SHARE_OF_NON_EVENTS = 0.4
_LABEL_NAME = re.compile(
    r"(is|has)?(label|target|etiket|presence|presencia|occurr?ence|ocurrencia|lsl(pts)?|event|slid"
    r"|landslide|glissement|deslizamiento|heyelan)s?"
)
# Such a column may flag one kind of event, and then its "no" is an event of another kind.
_KIND_NAME = re.compile(r"(is|has)?\w*(slide|slip|slump|flow|(?<!rain)fall|topple|avalanche)s?")
# A "no" in a column of consequences or circumstances is still an event.
_CIRCUMSTANCE_NAME = re.compile(
    r"damag|fatal|death|dead|kill|injur|casualt|victim|buried|caught|carried|rescue|evacu|road|activ"
    r"|degat|deces|mort|bless|dano|muert|herid|hasar|olum|yarali"
)


def is_label_name(name: str) -> bool:
    """Tell whether a column's name says that it tells events from non-events."""
    return _LABEL_NAME.fullmatch(name_key(name)) is not None


def is_kind_name(name: str) -> bool:
    """Tell whether a column is named after a hazard, or a kind of movement."""
    return _KIND_NAME.fullmatch(name_key(name)) is not None


def possible_labels(table: Columns, event_value: str | None = None) -> list[str]:
    """Return the columns that may be the label, first those that are named like one."""
    names = [name for name in table.cells if _may_be_label(table, name, event_value)]
    return sorted(names, key=lambda name: not is_label_name(name))


def sure_label(table: Columns, candidates: list[str]) -> str | None:
    """Return the one possible label that needs no question. Beside "rockfall", even "landslide" flags a kind."""
    named = [name for name in candidates if is_label_name(name)]
    if len(named) != 1:
        return None
    if is_kind_name(named[0]) and sum(map(is_kind_name, candidates)) > 1:
        return None
    is_yes_and_no = {0, 1} <= set(map(to_label, pd.unique(table.raw(named[0]))))
    return named[0] if is_yes_and_no else None


def _may_be_label(table: Columns, name: str, event_value: str | None) -> bool:
    distinct = pd.unique(table.raw(name))
    if len(distinct) > _MAX_SPELLINGS or _CIRCUMSTANCE_NAME.search(name_key(name)):
        return False
    texts = {as_text(value).casefold() for value in distinct if not is_blank(value)}
    if event_value is not None:
        return len(texts) > 1 and as_text(event_value).casefold() in texts
    if not {0, 1} <= set(map(to_label, texts)):
        has_blanks = any(map(is_blank, distinct))
        has_two_values = len(texts) + has_blanks == 2  # such as 1 and -1, or 1 and nothing
        has_stable_type = len(texts) > 1 and not STABLE_WORDS.isdisjoint(map(name_key, texts))
        return (is_label_name(name) and has_two_values) or has_stable_type
    others = [text for text in texts if np.isnan(to_label(text))]
    if any(text[-1].isdigit() for text in others):  # beside yes and no, "maybe" is an answer and 2 is a count
        # With so many zeros, though, they may be the non-events, and the other numbers kinds of event.
        return is_label_name(name) and (table.texts(name) == "0").mean() >= _LEAST_SHARE_OF_NON_EVENTS
    is_row_number = len(table.lines) == 2 and texts == {"0", "1"}
    return is_label_name(name) or not is_row_number
