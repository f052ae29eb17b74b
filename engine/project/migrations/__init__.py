"""Brings an older project file to today's format, before anything in it is validated.

A migration takes the JSON members of one format, by name, and returns those of the next. It imports nothing of the
engine's classes, so that it keeps working when they change.
"""

from collections.abc import Callable

from engine.core.archive import Json
from engine.core.records import Array
from engine.project.migrations.format_1 import DAMAGE, to_format_2

Migration = Callable[[dict[str, Json], Callable[[Json], Array]], dict[str, Json]]

MIGRATIONS: dict[int, Migration] = {1: to_format_2}  # by the format that each reads

__all__ = ["DAMAGE", "MIGRATIONS"]
