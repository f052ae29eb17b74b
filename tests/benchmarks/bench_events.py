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
    """Times 100,000 polygons and 40 factors, from the files to everything that is handed over."""
    rng = np.random.default_rng(0)
    with rasterio.open(WASATCH / "dem_tricanyon.tif") as source:
        heights = source.read(1)
        profile = source.profile
    odds = np.hypot(*np.gradient(heights, 10)).ravel().astype(float) ** 2
    cells = rng.choice(heights.size, 100_000, p=odds / odds.sum())
    rows, cols = np.divmod(cells, heights.shape[1])
    x, y = profile["transform"] * (cols + 0.5, rows + 0.5)
    radii_m = rng.uniform(3, 9, len(rows))
    shapes = shapely.buffer(shapely.points(x, y), radii_m, quad_segs=3)
    pyogrio.raw.write(folder / "events.gpkg", shapely.to_wkb(shapes), [], [], crs="EPSG:26912", geometry_type="Polygon")
    factors = []
    for number in range(32):
        path = folder / f"{number}.tif"
        shifted = np.roll(heights, rng.integers(2000, size=2), axis=(0, 1))
        write_dem(path, shifted, profile)
        factors.append({"name": f"layer {number}", "path": path})
    study = {"area": {"dem": WASATCH / "dem_tricanyon.tif"}, "inventory": folder / "events.gpkg", "factors": factors}
    runner, seconds = timed(run_to_folder, Project(Study.model_validate(study)), folder / "out")
    return seconds, step_times(runner)


def run():
    """Yields the time and the peak memory of the whole study."""
    with empty_cache() as folder:
        (seconds, steps), memory_gb = in_own_process(many_events, folder)
    yield Row("100,000 events and 40 factors", seconds, note=f"{memory_gb:.2f} GB; {steps}")
