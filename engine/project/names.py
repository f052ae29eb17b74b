"""Which names a project file may give to what it unpacks."""

import re

from engine.core.records import require

_SAFE_PART = re.compile(r'(?!(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$))[^<>:"/\\|?*\x00-\x1f]*[^<>:"/\\|?*\x00-\x1f. ]')


def is_safe_name(name: str) -> bool:
    """Tells whether a relative path stays within its folder, and is allowed on Windows."""
    return all(_SAFE_PART.fullmatch(part) for part in name.split("/"))


def checked_member_name(name: str) -> str:
    """Returns a name that is safe, and refuses any other."""
    require(is_safe_name(name), "a name leads out of its folder")
    return name
