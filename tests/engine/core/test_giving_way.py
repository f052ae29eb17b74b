import math
import threading
from types import SimpleNamespace

import pytest

from engine.core import giving_way
from engine.core.giving_way import give_way, pulse, start_pulses, stop_pulses


class Waits(threading.Condition):
    """Notes how long each wait would last."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(round(max(timeout, 0), 3))


@pytest.fixture
def window(monkeypatch):
    """Returns a clock to set by hand, and the waits of the work."""
    state = SimpleNamespace(now=100.0, waits=Waits())
    monkeypatch.setattr(giving_way, "time", SimpleNamespace(perf_counter=lambda: state.now))
    monkeypatch.setattr(giving_way, "_catching_up", state.waits)
    monkeypatch.setattr(giving_way, "_last_pulse_at", -math.inf)
    monkeypatch.setattr(giving_way, "_last_timely_pulse_at", math.inf)
    monkeypatch.setattr(giving_way, "_waiting_since", None)
    return state


def work_at(window, moment):
    window.now = moment
    thread = threading.Thread(target=give_way)
    thread.start()
    thread.join()


def pulse_at(window, *moments):
    for window.now in moments:
        pulse()


def test_work_never_waits_without_a_window(window):
    work_at(window, 500)
    assert window.waits.seconds == []


def test_work_waits_for_the_first_pulse_and_not_after_the_last(window):
    start_pulses()
    work_at(window, 100.001)
    assert window.waits.seconds == [0.2]
    pulse_at(window, 100.002)
    work_at(window, 100.003)
    stop_pulses()
    work_at(window, 500)
    assert window.waits.seconds == [0.2]


def test_work_waits_only_while_the_window_is_behind(window):
    pulse_at(window, 100, 100.008)
    work_at(window, 100.01)
    assert window.waits.seconds == []
    pulse_at(window, 100.06)  # one late pulse does not show that it has caught up
    work_at(window, 100.061)
    assert window.waits.seconds == [0.2]
    pulse_at(window, 100.068)
    work_at(window, 100.07)
    assert window.waits.seconds == [0.2]


def test_a_window_that_waits_for_the_work_holds_it_up_only_once(window):
    pulse_at(window, 100, 100.008)
    for moment in (101, 101.15, 101.3, 110):
        work_at(window, moment)
    assert window.waits.seconds == [0.2, 0.05, 0, 0]


def test_the_window_never_waits_for_itself(window):
    pulse_at(window, 100, 100.008)
    window.now = 101
    give_way()
    assert window.waits.seconds == []
