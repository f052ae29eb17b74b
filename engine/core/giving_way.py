"""Lets background work stand still while a window is behind with its events.

A window lets go of the GIL at most calls to Qt, and has to win it back each time. Beside work that holds the GIL for
10 ms at a stretch, a redraw of 20 ms would take a quarter of a second. Without a window, nothing here ever waits.
"""

import math
import threading
import time

PULSE_MS = 8
_BEHIND_AFTER_S = 2 * PULSE_MS / 1000
_LONGEST_WAIT_S = 0.2  # until it has caught up, since the window may itself be waiting for the work

_catching_up = threading.Condition()
_last_pulse_at = -math.inf
_last_timely_pulse_at = math.inf
_waiting_since: float | None = None


def pulse() -> None:
    """Notes that the window is handling its events. It calls this every `PULSE_MS` while it has work running."""
    global _last_pulse_at, _last_timely_pulse_at, _waiting_since
    with _catching_up:
        now = time.monotonic()
        if now - _last_pulse_at < _BEHIND_AFTER_S:
            _last_timely_pulse_at = now
            _waiting_since = None
            _catching_up.notify_all()
        _last_pulse_at = now


def give_way() -> None:
    """Waits while the window's pulses come late. Call it between pieces of work."""
    global _waiting_since
    if threading.current_thread() is threading.main_thread():
        return
    with _catching_up:
        now = time.monotonic()
        if now - _last_timely_pulse_at < _BEHIND_AFTER_S:
            return
        if _waiting_since is None:
            _waiting_since = now
        _catching_up.wait(_waiting_since + _LONGEST_WAIT_S - now)
