"""Where unsaved work is kept. A window holds a lock on its autosave, so one that is free was left by a crash."""

import datetime
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.core.environment import user_data_folder


def autosave_folder() -> Path:
    """Returns the folder that holds the autosaves of all windows."""
    return user_data_folder() / "autosave"


class AutosaveFile:
    """Locks the autosave at `path`, or a new one. Raises `Timeout` if another window holds it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or autosave_folder() / f"{uuid.uuid4().hex}.versant"
        self._lock = FileLock(self.path.with_suffix(".lock"), blocking=False, thread_local=False)
        self._lock.acquire()

    def release(self) -> None:
        """Gives up the lock, and leaves the file."""
        self._lock.release()

    def discard(self) -> None:
        """Gives up the lock, and deletes the file."""
        self.release()
        for file in (self.path, self.path.with_suffix(".lock")):
            with suppress(OSError):
                file.unlink()


def abandoned_autosaves() -> list[tuple[Path, datetime.datetime]]:
    """Returns each autosave that no window holds, with the time when it was saved, the newest first."""
    abandoned = []
    for path in autosave_folder().glob("?" * 32 + ".versant"):
        with suppress(Timeout, OSError):
            AutosaveFile(path).release()  # times out if a window holds it
            saved_at = datetime.datetime.fromtimestamp(path.stat().st_mtime)
            abandoned.append((path, saved_at))
    return sorted(abandoned, key=lambda pair: pair[1], reverse=True)
