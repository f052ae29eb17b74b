"""The window: its start, its longest pauses while Wasatch is worked on, and its redraws. It needs a display."""

import gc
import os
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

EMPTY_WINDOW = "import os, pyqtgraph as pg; app = pg.mkQApp(); w = pg.PlotWidget(); w.show(); w.grab(); os._exit(0)"
OUR_WINDOW = """import os, main
from gui.application import MainWindow, make_application
app = make_application(); w = MainWindow(); w.show(); w.grab(); os._exit(0)"""


def first_window():
    def start(script):
        return timed(
            lambda: subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True), repeats=7
        )[1]

    return Row("first window", start(OUR_WINDOW), start(EMPTY_WINDOW), 1 / 1.5)


def wait_until(is_over):
    loop, timer = QEventLoop(), QTimer(interval=2)
    timer.timeout.connect(lambda: loop.quit() if is_over() else None)
    timer.start()
    loop.exec()


def walk_through(window, folder):
    workspace, pauses, last_tick = window.workspace, defaultdict(float), [time.perf_counter()]

    def tick():
        job, now = workspace.session.job, time.perf_counter()
        doing = job.text if job and job.text else workspace.tab.name
        pauses[doing], last_tick[0] = max(pauses[doing], now - last_tick[0]), now

    def settle():
        drawing = [child for kind in (TopicBrowser, MapCanvas) for child in workspace.findChildren(kind)]
        for _again in range(2):
            wait_until(lambda: workspace.is_settled and not any(child.is_busy for child in drawing))

    heartbeat = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    heartbeat.timeout.connect(tick)
    heartbeat.start()
    for place in range(6):
        seconds = timed(settle)[1]
        yield Row(f"Wasatch in the window, {workspace.tab.name}", seconds)
        if place < 5:
            read_by = time.monotonic() + 0.5
            wait_until(lambda read_by=read_by: time.monotonic() > read_by)  # no user presses Next sooner
            workspace.next.click()

    canvas, redraws = workspace.tab.viewer.canvas, []
    for move in [*[lambda: canvas.box.scaleBy((0.6, 0.6)), lambda: canvas.box.translateBy(x=900)] * 8, canvas.show_all]:
        move()
        redraws.append(timed(wait_until, lambda: not canvas.is_busy)[1])
    yield Row(
        "the slowest pan or zoom, until the sharp picture", max(redraws), note=f"median {sorted(redraws)[8]:.3f} s"
    )

    workspace.export_to(list(PRODUCTS), folder / "export")
    yield Row("Wasatch in the window, export of everything", timed(settle)[1])
    workspace.session.edit("training.runs", ["pso-svm"])
    workspace.session.run([Results.training])
    wait_until(lambda: time.monotonic() > workspace.session.job.started_at + 3)
    yield Row("Cancel", timed(workspace.cancel.click)[1])
    longest = sorted(pauses, key=pauses.get, reverse=True)[:8]
    yield Row("the longest pause", pauses[longest[0]], note=", ".join(f"{name} {pauses[name]:.3f}" for name in longest))


def run():
    yield first_window()
    with empty_cache() as folder:
        os.environ["VERSANT_HOME"] = str(folder / "home")
        _application, window = make_application(), MainWindow()
        window.show()
        load_engine()
        warm_up()
        gc.freeze()
        write_study(wasatch(), folder / "study.toml")
        window.open(folder / "study.toml")
        yield from walk_through(window, folder)
        window.document.close()
