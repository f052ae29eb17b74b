"""Turns the bytes of a user's file into text."""

import math
from collections.abc import Sequence

import charset_normalizer


def decoded(data: bytes, encodings: Sequence[str]) -> charset_normalizer.CharsetMatch | None:
    """Returns the text and its encoding, or None if the bytes fit none of these."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=list(encodings), threshold=math.inf)
    # Among numbers, the library rates a true minus sign lower than the three letters that it garbles into.
    return max(matches, key=lambda match: match.encoding == "utf_8", default=None)
