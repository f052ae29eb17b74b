"""The window: its start, its longest pauses while Wasatch is worked on, and its redraws. It needs a display."""

import gc
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer

from engine.results import Results
from engine.study.file import write_study
from engine.workflow.products import PRODUCTS
from engine.workflow.warm_up import warm_up
from gui.application import make_application
from gui.widgets.map_canvas import MapCanvas
from gui.widgets.topic_browser import TopicBrowser
from gui.window import MainWindow, load_engine
from tests.benchmarks.harness import Row, empty_cache, timed
from tests.benchmarks.inputs import wasatch

EMPTY_WINDOW = """import os, pyqtgraph
app = pyqtgraph.mkQApp()
window = pyqtgraph.PlotWidget()
window.show()
window.grab()
os._exit(0)"""
OUR_WINDOW = """import os, main
from gui.application import MainWindow, make_application
app = make_application()
window = MainWindow()
window.show()
window.grab()
os._exit(0)"""


def start_seconds(script):
    """Returns the best of seven times that a new interpreter takes to run a script."""

    def start():
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)

    return timed(start, repeats=7)[1]


def first_window():
    """Times the start of our window against that of an empty one."""
    return Row("first window", start_seconds(OUR_WINDOW), start_seconds(EMPTY_WINDOW), target_ratio=1 / 1.5)


def wait_until(is_over):
    """Runs the event loop until a condition holds."""
    loop = QEventLoop()

    def check():
        if is_over():
            loop.quit()

    timer = QTimer(interval=2)
    timer.timeout.connect(check)
    timer.start()
    loop.exec()


def wait_until_time(moment):
    """Runs the event loop until a moment of the monotonic clock."""
    wait_until(lambda: time.monotonic() > moment)


def settle(workspace):
    """Waits until the workspace has nothing left to compute or to draw."""
    views = [*workspace.findChildren(TopicBrowser), *workspace.findChildren(MapCanvas)]
    for _again in range(2):
        wait_until(lambda: workspace.is_settled and not any(view.is_busy for view in views))


class Heartbeat:
    """Records the longest pause of the event loop during each activity of a workspace."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.pauses = defaultdict(float)
        self.last_tick = time.perf_counter()
        self.timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)
        self.timer.start()

    def _tick(self):
        now = time.perf_counter()
        job = self.workspace.session.job
        activity = job.text if job and job.text else self.workspace.tab.name
        self.pauses[activity] = max(self.pauses[activity], now - self.last_tick)
        self.last_tick = now

    def stop(self):
        """Stops recording, and returns the row of the longest pauses."""
        self.timer.stop()
        longest = sorted(self.pauses, key=self.pauses.get, reverse=True)[:8]
        note = ", ".join(f"{activity} {self.pauses[activity]:.3f}" for activity in longest)
        return Row("the longest pause", self.pauses[longest[0]], note=note)


def pan_and_zoom(canvas):
    """Times the redraws after eight zooms, eight pans and a return to the whole map."""
    redraws = []

    def time_redraw():
        redraws.append(timed(wait_until, lambda: not canvas.is_busy)[1])

    for _ in range(8):
        canvas.box.scaleBy((0.6, 0.6))
        time_redraw()
        canvas.box.translateBy(x=900)
        time_redraw()
    canvas.show_all()
    time_redraw()
    note = f"median {statistics.median(redraws):.3f} s"
    return Row("the slowest pan or zoom, until the sharp picture", max(redraws), note=note)


def cancel_a_search(workspace):
    """Times a click on Cancel, three seconds into a search."""
    workspace.session.edit("training.runs", ["pso-svm"])
    job = workspace.session.run([Results.training])
    wait_until_time(job.started_at + 3)
    return Row("Cancel", timed(workspace.cancel.click)[1])


def walk_through(window, folder):
    """Yields the times of a user's way through the tabs, the map, the export and a cancelled search."""
    workspace = window.workspace
    heartbeat = Heartbeat(workspace)
    tab_count = 6
    for tab_index in range(tab_count):
        seconds = timed(settle, workspace)[1]
        yield Row(f"Wasatch in the window, {workspace.tab.name}", seconds)
        if tab_index < tab_count - 1:
            wait_until_time(time.monotonic() + 0.5)  # no user presses Next sooner
            workspace.next.click()
    yield pan_and_zoom(workspace.tab.viewer.canvas)
    workspace.export_to(list(PRODUCTS), folder / "export")
    yield Row("Wasatch in the window, export of everything", timed(settle, workspace)[1])
    yield cancel_a_search(workspace)
    yield heartbeat.stop()


def run():
    """Yields the time of the window's start, then those of the work on Wasatch."""
    yield first_window()
    with empty_cache() as folder:
        os.environ["VERSANT_HOME"] = str(folder / "home")
        _application = make_application()
        window = MainWindow()
        window.show()
        load_engine()
        warm_up()
        gc.freeze()
        write_study(wasatch(), folder / "study.toml")
        window.open(folder / "study.toml")
        yield from walk_through(window, folder)
        window.document.close()
