"""Numbers, angles and labels as people type them."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd

from engine.core.records import Array

DecimalMark = Literal["point", "comma"]

_BLANKS = {"", "na", "n/a", "nan", "null", "none", "nc", "nd", "unknown", "-", "--", "–", "—", "?", ".", "<null>"}
_YES = {"1", "true", "t", "yes", "y", "x", "vrai", "oui", "si", "verdadero", "evet", "dogru", "wahr", "ja", "event"}
_NO = {"0", "false", "f", "no", "n", "faux", "non", "falso", "hayir", "yanlis", "falsch", "nein", "nonevent", "stable"}
_YES |= {"presence", "present", "landslide", "avalanche", "rockfall"}
_NO |= {"absence", "absent", "nonlandslide", "nolandslide", "nonavalanche", "noavalanche"}

_SPACERS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    "point": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    "comma": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d*)?([eE][-+]?\d+)?"),
}
_PART = r"(\d+(?:[.,]\d+)?)"
_GAP = r"(?:[^\w.,]|[dmsº])"  # any mark for degrees, minutes or seconds, even a garbled one
_ANGLE = re.compile(rf"([NSEWO])?([^\d]{{0,3}}?){_PART}(?:{_GAP}+{_PART})?(?:{_GAP}+{_PART})?{_GAP}*?([NSEWO])?")


def plain_name(text: object) -> str:
    """Equal for names that differ only in case, accents, spaces or punctuation."""
    letters = unicodedata.normalize("NFKD", str(text).replace("ı", "i")).casefold()
    return re.sub(r"[^\w.]|_|(?<!\d)\.|\.(?!\d)", "", letters) or str(text)


def as_text(value: object) -> str:
    """A cell as tidy text; empty where it holds nothing. 3.0 reads as 3."""
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFC", value).replace("\u200b", "").replace("\0", "").split())
    if value is None or pd.isna(value) is True:
        return ""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def is_blank(value: object) -> bool:
    """Whether a cell that should hold a number says that there is none."""
    text = as_text(value).lower()
    return text in _BLANKS or text.startswith("#")  # a spreadsheet's error, such as #N/A


def _bare(text: str) -> str:
    return _SPACERS.sub("", unicodedata.normalize("NFKC", text).strip().lstrip("'=").strip('"').replace("−", "-"))


def marks_that_fit(text: str) -> list[DecimalMark]:
    """The decimal marks under which the text is a number."""
    bare = _bare(text)
    return [mark for mark in ("point", "comma") if _NUMBER[mark].fullmatch(bare)]


def reads_either_way(text: str) -> bool:
    """Such as 1,234."""
    return bool(_EITHER_WAY.fullmatch(_bare(text)))


def to_number(value: object, usual_mark: DecimalMark) -> float:
    """NaN if it is none. `usual_mark` decides only what could be read either way."""
    if not isinstance(value, str):
        return float(value) if isinstance(value, int | float | np.number) else np.nan
    marks = marks_that_fit(value)
    if not marks:
        return np.nan
    bare, mark = _bare(value), usual_mark if usual_mark in marks else marks[0]
    return float(bare.replace(",", "") if mark == "point" else bare.replace(".", "").replace(",", "."))


def to_degrees(text: str) -> float:
    """An angle such as 46°02'51.3"N, N 46 02.855 or -111:42:23; NaN if it is none."""
    match = _ANGLE.fullmatch(re.sub(r"(?<=\D)s$|[new]$", lambda side: side[0].upper(), text.strip()))
    if not match:
        return np.nan
    side, sign = match[1] or match[6], match[2].strip()
    degrees, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.group(3, 4, 5))
    if minutes >= 60 or seconds > 60 or degrees > 360 or (not side and sign not in ("", "+", "-", "−", "–")):
        return np.nan
    negative = side in ("S", "W", "O") or sign in ("-", "−", "–")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)


def to_label(value: object) -> float:
    """1 for an event, 0 for a non-event, and NaN for anything else."""
    number = to_number(value, "comma" if "," in str(value) else "point")
    word = plain_name(as_text(value)) if np.isnan(number) else as_text(number)
    return 1.0 if word in _YES else 0.0 if word in _NO else np.nan


def class_key(name: str) -> str:
    """Equal for names of one class. Case counts only in short symbols: TRs and Trs are two rocks."""
    return name if sum(map(str.isalpha, name)) <= 3 else name.casefold()


def is_aspect(name: str) -> bool:
    return plain_name(name) in ("aspect", "aspecto", "exposition", "orientation", "orientacion", "baki")


def class_codes(values: Array) -> tuple[Array, dict[int, str]]:
    """Float codes, and their names. Whole numbers keep their value."""
    places, distinct = pd.factorize(values, use_na_sentinel=False)
    texts = [as_text(value) for value in distinct]
    numbers = [np.nan if "e" in text.lower() else to_number(text, "point") for text in texts]
    codes: list[float]
    if all(number.is_integer() and abs(number) < 2**24 for text, number in zip(texts, numbers, strict=True) if text):
        codes, names = numbers, {int(number): str(int(number)) for number in sorted(filter(np.isfinite, numbers))}
    else:
        spellings = {class_key(text): text for text in reversed(texts) if text}
        code_of = {key: code for code, key in enumerate(sorted(spellings, key=lambda key: (key.casefold(), key)), 1)}
        codes = [code_of.get(class_key(text), np.nan) for text in texts]
        names = {code: spellings[key] for key, code in code_of.items()}
    return np.array(codes, np.float64)[places], names
