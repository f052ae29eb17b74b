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


def _note_timely_pulse(moment: float) -> None:
    global _last_timely_pulse_at, _waiting_since
    _last_timely_pulse_at = moment
    _waiting_since = None
    _catching_up.notify_all()


def start_pulses() -> None:
    """Notes that a window will now call `pulse` every `PULSE_MS`. Work waits for the first that comes on time."""
    global _last_pulse_at
    with _catching_up:
        _last_pulse_at = time.perf_counter()  # on Windows, the monotonic clock moves in steps of 16 ms
        _note_timely_pulse(-math.inf)


def pulse() -> None:
    """Notes that the window is handling its events."""
    global _last_pulse_at
    with _catching_up:
        now = time.perf_counter()
        if now - _last_pulse_at < _BEHIND_AFTER_S:
            _note_timely_pulse(now)
        _last_pulse_at = now


def stop_pulses() -> None:
    """Notes that no more pulses are due."""
    with _catching_up:
        _note_timely_pulse(math.inf)


def give_way() -> None:
    """Waits while the window's pulses come late. Call it between pieces of work."""
    global _waiting_since
    if threading.current_thread() is threading.main_thread():
        return
    with _catching_up:
        now = time.perf_counter()
        if now - _last_timely_pulse_at < _BEHIND_AFTER_S:
            return
        if _waiting_since is None:
            _waiting_since = now
        _catching_up.wait(_waiting_since + _LONGEST_WAIT_S - now)
