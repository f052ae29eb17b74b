"""A very large inventory."""

import numpy as np
import pyogrio.raw
import rasterio
import shapely

from engine.project.project import Project
from engine.study.settings import Study
from engine.workflow.batch import run_to_folder
from tests.benchmarks.bench_scale import step_times, write_dem
from tests.benchmarks.harness import Row, empty_cache, in_own_process, timed
from tests.benchmarks.inputs import WASATCH


def many_events(folder):
    """100,000 polygons and 40 factors, from the files to everything that is handed over."""
    rng = np.random.default_rng(0)
    with rasterio.open(WASATCH / "dem_tricanyon.tif") as source:
        heights, profile = source.read(1), source.profile
    odds = np.hypot(*np.gradient(heights, 10)).ravel().astype(float) ** 2
    rows, cols = np.divmod(rng.choice(heights.size, 100_000, p=odds / odds.sum()), heights.shape[1])
    shapes = shapely.buffer(
        shapely.points(*(profile["transform"] * (cols + 0.5, rows + 0.5))), rng.uniform(3, 9, len(rows)), quad_segs=3
    )
    pyogrio.raw.write(folder / "events.gpkg", shapely.to_wkb(shapes), [], [], crs="EPSG:26912", geometry_type="Polygon")
    for number in range(32):
        write_dem(folder / f"{number}.tif", np.roll(heights, rng.integers(2000, size=2), (0, 1)), profile)
    factors = [{"name": f"layer {number}", "path": folder / f"{number}.tif"} for number in range(32)]
    study = {"area": {"dem": WASATCH / "dem_tricanyon.tif"}, "inventory": folder / "events.gpkg", "factors": factors}
    runner, seconds = timed(run_to_folder, Project(Study.model_validate(study)), folder / "out")
    return seconds, step_times(runner)


def run():
    with empty_cache() as folder:
        (seconds, steps), memory_gb = in_own_process(many_events, folder)
    yield Row("100,000 events and 40 factors", seconds, note=f"{memory_gb:.2f} GB; {steps}")
