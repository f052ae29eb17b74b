"""Where unsaved work is kept. A window holds a lock on its autosave, so one that is free was left by a crash."""

import datetime
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.core.environment import user_data_folder


def autosave_folder() -> Path:
    return user_data_folder() / "autosave"


class AutosaveFile:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or autosave_folder() / f"{uuid.uuid4().hex}.versant"
        self._lock = FileLock(self.path.with_suffix(".lock"), blocking=False, thread_local=False)
        self._lock.acquire()

    def release(self) -> None:
        self._lock.release()

    def discard(self) -> None:
        self.release()
        for file in (self.path, self.path.with_suffix(".lock")):
            with suppress(OSError):
                file.unlink()


def abandoned_autosaves() -> list[tuple[Path, datetime.datetime]]:
    """The newest first."""
    found = []
    for path in autosave_folder().glob("?" * 32 + ".versant"):
        with suppress(Timeout, OSError):
            AutosaveFile(path).release()
            found.append((path, datetime.datetime.fromtimestamp(path.stat().st_mtime)))
    return sorted(found, key=lambda pair: pair[1], reverse=True)
