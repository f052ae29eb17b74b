"""The window: its start, its longest pauses while it works, and its redraws. It needs a display.

The first run writes 4 GB of orthophotos to the system's temporary folder, where they stay for later runs.
"""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
import shapely
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget
from rasterio.transform import from_origin
from rasterio.windows import Window
from shiboken6 import isValid

from engine.core.files import atomic_write
from engine.project.project import Project
from engine.results import Results
from engine.study.file import write_study
from engine.workflow.products import PRODUCTS
from engine.workflow.runner import Runner
from engine.workflow.warm_up import warm_up
from gui.application import make_application
from gui.jobs import is_any_job_running
from gui.window import MainWindow, load_engine
from tests.benchmarks.harness import Row, empty_cache, timed
from tests.benchmarks.inputs import balakot, wasatch
from tests.makers import write_shapes

KEPT_INPUTS = Path(tempfile.gettempdir()) / "versant-bench-window"
LIMIT_S = 0.1
QUICK_TRAINING = {"training": {"runs": ["lr"]}, "validation": {"repeats": 1}}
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
    """Returns the best of three times that a new interpreter takes to run a script."""

    def start():
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)

    return timed(start, repeats=3)[1]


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


def is_calm(workspace, views):
    """Tells whether nothing is being computed, or drawn in any of these views that still exists."""
    return workspace.is_settled and not is_any_job_running() and not any(isValid(v) and v.is_busy for v in views)


def settle(workspace):
    """Waits until the workspace has nothing left to compute or to draw."""
    wait_until_time(time.monotonic() + 0.02)  # the search for views is no part of the pause before it
    for _again in range(3):
        views = [child for child in workspace.findChildren(QWidget) if hasattr(type(child), "is_busy")]
        wait_until(partial(is_calm, workspace, views))
    if workspace.session.problem:
        raise workspace.session.problem


def limited(job, seconds, note="", limit_s=LIMIT_S):
    """Returns a row that says whether it is within its limit."""
    verdict = "met" if seconds <= limit_s else "MISSED"
    return Row(job, seconds, note=f"limit {limit_s:g} s: {verdict}" + (f"; {note}" if note else ""))


class Heartbeat:
    """Records the longest pause of the event loop during each activity of a workspace."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.pauses = defaultdict(float)
        self.last_tick = time.perf_counter()
        self.last_processor_s = time.thread_time()
        self.most_processor_s = 0.0  # of the window's own thread, which tells a busy machine from a slow window
        self.timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)
        self.timer.start()

    def _tick(self):
        now = time.perf_counter()
        job = self.workspace.session.job
        activity = job.text if job and job.text else self.workspace.tab.name
        self.pauses[activity] = max(self.pauses[activity], now - self.last_tick)
        self.last_tick = now
        self.most_processor_s = max(self.most_processor_s, time.thread_time() - self.last_processor_s)
        self.last_processor_s = time.thread_time()

    def stop(self, name):
        """Stops recording, and returns the row of the longest pauses."""
        self.timer.stop()
        longest = sorted(self.pauses, key=self.pauses.get, reverse=True)[:4]
        note = ", ".join(f"{activity} {self.pauses[activity]:.3f}" for activity in longest)
        note += f"; most processor time {self.most_processor_s:.3f} s"
        return limited(f"{name}, the longest pause", self.pauses[longest[0]], note)


def pan_and_zoom(canvas, name):
    """Times the redraws after seven zooms, seven pans and a return to the whole map."""
    redraws = []
    processor_s = []

    def time_redraw():
        start_s = time.process_time()
        redraws.append(timed(wait_until, lambda: not canvas.is_busy)[1])
        processor_s.append(time.process_time() - start_s)

    for _ in range(7):
        canvas.box.scaleBy((0.6, 0.6))
        time_redraw()
        canvas.box.translateBy(x=canvas.box.viewRect().width() / 10)
        time_redraw()
    canvas.show_all()
    time_redraw()
    note = f"median {statistics.median(redraws):.3f} s, most processor time {max(processor_s):.3f} s"
    return limited(f"{name}, the slowest pan or zoom until the sharp picture", max(redraws), note)


def cancel(workspace, name, job, after_s):
    """Times a click on Cancel, and notes how long the detached work still runs."""
    wait_until_time(job.started_at + after_s)
    if workspace.session.job is not job:
        raise RuntimeError(f"{name} ended before it could be cancelled")
    seconds = timed(workspace.cancel.click)[1]
    lingering_s = timed(wait_until, lambda: not is_any_job_running())[1]
    return limited(f"Cancel of {name}", seconds, f"its thread ends after {lingering_s:.2f} s", limit_s=1)


def opened(window, study, folder):
    """Opens a study in the window, and returns its workspace."""
    path = folder / f"{study.name}.toml"
    write_study(study.but(**QUICK_TRAINING), path)
    if window.workspace:
        window.workspace.session.mark_saved(window.workspace.session.project)
    window.open(path)
    return window.workspace


def walk_through(workspace, name, tab_count):
    """Yields the times of a user's way through the first tabs."""
    heartbeat = Heartbeat(workspace)
    for tab_index in range(tab_count):
        if tab_index:
            wait_until_time(time.monotonic() + 0.5)  # no user presses Next sooner
            workspace.next.click()
        seconds = timed(settle, workspace)[1]
        yield Row(f"{name}, {workspace.tab.name}", seconds)
    yield heartbeat.stop(name)


def large_study(window, folder):
    """Yields the times of Wasatch's 44 M cells: its map, its terrain factors, and the cutting of its slope units."""
    study = wasatch().set("zoning.units.kind", "slope_units")
    workspace = opened(window, study, folder)
    yield from walk_through(workspace, "Wasatch's data", 1)
    canvas = workspace.tab.viewer.canvas
    yield pan_and_zoom(canvas, "Wasatch")
    heartbeat = Heartbeat(workspace)
    yield cancel(workspace, "Wasatch's slope units", workspace.session.run([Results.units]), 0.5)
    workspace.session.run([Results.units])
    yield pan_and_zoom(canvas, "Wasatch during a job")
    yield Row("Wasatch, slope units", timed(settle, workspace)[1])
    yield heartbeat.stop("Wasatch's jobs")


def whole_study(window, folder):
    """Yields the times of Balakot: all tabs, the map, the export, heavy layers and a cancelled search."""
    workspace = opened(window, balakot(), folder)
    yield from walk_through(workspace, "Balakot", 6)
    yield pan_and_zoom(workspace.tab.viewer.canvas, "Balakot")
    heartbeat = Heartbeat(workspace)
    workspace.export_to(list(PRODUCTS), folder / "export")
    yield Row("Balakot, export of everything", timed(settle, workspace)[1])
    yield heartbeat.stop("Balakot's export")
    yield from heavy_ground(workspace)
    heartbeat = Heartbeat(workspace)
    workspace.session.edit("training.runs", ["pso-svm"])
    yield cancel(workspace, "a search", workspace.session.run([Results.training]), 1)
    yield heartbeat.stop("a search")


def write_orthophoto(path, grid, side_px, has_overviews):
    """Writes a tiled picture of noise over a grid. One of 26,000 pixels a side takes 2 GB."""
    west, _south, east, north = grid.bounds
    pixel_m = (east - west) / side_px
    place = {"crs": grid.crs, "transform": from_origin(west, north, pixel_m, pixel_m)}
    strip = np.random.default_rng(0).integers(0, 256, (3, 512, side_px), np.uint8)
    with (
        atomic_write(path) as partial,
        rasterio.open(partial, "w", "GTiff", side_px, side_px, 3, dtype="uint8", tiled=True, **place) as target,
    ):
        for top in range(0, side_px, 512):
            height = min(512, side_px - top)
            target.write(strip[:, :height], window=Window(0, top, side_px, height))
        if has_overviews:
            target.build_overviews([2, 4, 8, 16, 32])


def time_ground(workspace, name):
    """Yields the time until a new layer is ready, the slowest redraw with it, and the longest pause meanwhile."""
    viewer = workspace.tab.viewer
    heartbeat = Heartbeat(workspace)

    def get_ready():
        settle(workspace)
        wait_until(lambda: not viewer.ground_tools.is_busy)
        settle(workspace)

    yield Row(f"{name}, until it is shown", timed(get_ready)[1])
    yield pan_and_zoom(viewer.canvas, name)
    yield heartbeat.stop(name)


def heavy_ground(workspace, side_px=26_000, building_count=200_000):
    """Yields the times of the Map tab with a large orthophoto, with and without overviews, then with buildings too."""
    session = workspace.session
    viewer = workspace.tab.viewer
    grid = viewer.canvas.grid
    KEPT_INPUTS.mkdir(exist_ok=True)
    for has_overviews, kind in ((True, "with overviews"), (False, "with no overviews")):
        path = KEPT_INPUTS / f"ortho {side_px} {kind}.tif"
        if not path.exists():
            write_orthophoto(path, grid, side_px, has_overviews)
        session.edit("overlays", [{"path": path}])
        yield from time_ground(workspace, f"an orthophoto of {3 * side_px**2 / 1e9:.1f} GB {kind}")
    path = KEPT_INPUTS / f"buildings {building_count}.gpkg"
    if not path.exists():
        west, south, east, north = grid.bounds
        x, y = np.random.default_rng(0).uniform((west, south), (east, north), (building_count, 2)).T
        write_shapes(path, shapely.box(x, y, x + 12, y + 9), grid.crs)
    viewer.visible.add("buildings")
    session.edit("exposure.buildings", {"path": path})
    yield from time_ground(workspace, f"the orthophoto and {building_count:,} buildings")


def seconds_to_first_map(window, dem):
    """Returns the time from adding a DEM to a new project until the classes of its terrain are painted."""
    window.new()
    workspace = window.workspace
    wait_until_time(time.monotonic() + 0.5)  # the user chooses the file
    painted_keys = set()
    workspace.tab.viewer.canvas.painted.connect(lambda layers: painted_keys.update(layer.key for layer in layers))
    with empty_cache():
        start_s = time.perf_counter()
        workspace.session.edit("area.dem", [dem])
        wait_until(lambda: "classes" in painted_keys)
        seconds = time.perf_counter() - start_s
        settle(workspace)
        workspace.session.mark_saved(workspace.session.project)
        window.new()
    return seconds


def seconds_of_factors(study):
    """Returns the time of a study's `factors` step alone."""
    with empty_cache():
        runner = Runner(Project(study))
        runner.run([Results.factors])
        return runner.seconds[Results.factors.name]


def first_map(window):
    """Times the first map of Balakot's DEM against the factors of its study, each at the best of three.

    The note gives the factors of the DEM alone, without the geology, the land cover and the faults.
    """
    study = balakot()
    seconds = min(seconds_to_first_map(window, study.area.dem[0]) for _ in range(3))
    baseline_s = min(seconds_of_factors(study) for _ in range(3))
    terrain_s = min(seconds_of_factors(study.but(factors=())) for _ in range(3))
    note = f"{seconds / terrain_s:.2f} times the {terrain_s:.3g} s of the terrain factors alone"
    return Row("Balakot, a first map after the DEM is added", seconds, baseline_s, target_ratio=1 / 2, note=note)


@contextmanager
def ready_window(folder):
    """Yields a window that has warmed up, and that keeps its preferences in a folder."""
    os.environ["VERSANT_HOME"] = str(folder / "home")
    _application = QApplication.instance() or make_application()
    window = MainWindow()
    window.setGeometry(0, 0, 1920, 1080)
    window.show()
    load_engine()
    warm_up()
    gc.freeze()
    yield window
    window.document.close()
    window.hide()


def run():
    """Yields the times of the window's start and its first map, then of the work on a large study and a whole one."""
    yield first_window()
    with empty_cache() as folder, ready_window(folder) as window:
        yield first_map(window)
        yield from large_study(window, folder)
        yield from whole_study(window, folder)
