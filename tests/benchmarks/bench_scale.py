"""From DEM to zoning on Wasatch mirrored to 177 M cells, against a tenth of that."""

import numpy as np
import rasterio

from engine.project.project import Project
from engine.study.settings import Study
from engine.workflow.products import MAP_SLOTS
from engine.workflow.runner import Runner
from tests.benchmarks.harness import Row, empty_cache, in_own_process, timed
from tests.benchmarks.inputs import WASATCH

PATHS = WASATCH / "AvalanchePaths.shp"


def write_dem(path, heights, profile, top=0):
    """Writes heights as a tiled GeoTIFF whose first row is row `top` of the profile's grid."""
    layout = {
        "driver": "GTiff",
        "height": len(heights),
        "width": heights.shape[1],
        "tiled": True,
        "blockxsize": 512,
        "blockysize": 512,
    }
    moved = {
        "transform": profile["transform"] * rasterio.Affine.translation(0, top),
        "compress": "deflate",
        "zlevel": 1,
    }
    with rasterio.open(path, "w", **profile | layout | moved) as target:
        target.write(heights, 1)


def step_times(runner):
    """Returns the seconds of each step that took one or more, as text."""
    return ", ".join(f"{name} {seconds:.0f}" for name, seconds in runner.seconds.items() if seconds >= 1)


def to_zoning(dem):
    """Runs an avalanche study on a DEM, and returns its seconds and its steps' times."""
    factors = [{"name": "paths", "path": WASATCH / "uac" / "avalanche_clean.csv", "kind": "distance"}]
    terrain = [
        "elevation",
        "slope",
        "aspect",
        "plan_curvature",
        "profile_curvature",
        "tpi",
        "twi",
        "distance_to_drainage",
    ]
    study = {
        "hazard": "avalanche",
        "area": {"dem": dem},
        "inventory": PATHS,
        "factors": factors,
        "terrain": {"derive": terrain},
        "training": {"runs": ["sgb"]},
        "validation": {"repeats": 1},
    }
    runner = Runner(Project(Study.model_validate(study)))
    _results, seconds = timed(runner.run, MAP_SLOTS)
    return seconds, step_times(runner)


def measure(heights, profile, top=0):
    """Returns the seconds, the steps' times and the peak memory in GB from these heights to the zoning."""
    with empty_cache() as folder:
        write_dem(folder / "dem.tif", heights, profile, top)
        (seconds, steps), memory_gb = in_own_process(to_zoning, folder / "dem.tif")
    return seconds, steps, memory_gb


def run():
    """Yields the time of the large study, and how it compares with the small one."""
    with rasterio.open(WASATCH / "dem_full.vrt") as source:
        heights = source.read(1)
        profile = source.profile
    small_rows = slice(700, 4047)
    small = heights[small_rows]
    small_seconds, _steps, _memory_gb = measure(small, profile, small_rows.start)
    large = np.pad(heights, [(0, length) for length in heights.shape], "symmetric")
    large_seconds, steps, memory_gb = measure(large, profile)
    ratio = large_seconds / small_seconds
    note = f"{ratio:.1f} times the {small_seconds:.1f} s of {small.size / 1e6:.1f} M cells (at most 12)"
    note += f"; {memory_gb:.2f} GB (under 3); {steps}"
    yield Row(f"{large.size / 1e6:.0f} M cells from DEM to zoning", large_seconds, note=note)
