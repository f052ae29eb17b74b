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
    return ", ".join(f"{name} {seconds:.0f}" for name, seconds in runner.seconds.items() if seconds >= 1)


def to_zoning(dem):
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
    }
    runner = Runner(
        Project(Study.model_validate(study | {"training": {"runs": ["sgb"]}, "validation": {"repeats": 1}}))
    )
    return timed(runner.run, MAP_SLOTS)[1], step_times(runner)


def run():
    with rasterio.open(WASATCH / "dem_full.vrt") as source:
        heights, profile = source.read(1), source.profile
    found = []
    for rows in (slice(700, 4047), None):
        with empty_cache() as folder:
            whole = heights[rows] if rows else np.pad(heights, [(0, length) for length in heights.shape], "symmetric")
            write_dem(folder / "dem.tif", whole, profile, rows.start if rows else 0)
            found.append((whole.size, *in_own_process(to_zoning, folder / "dem.tif")))
    (small, (small_s, _steps), _small_gb), (large, (large_s, steps), memory_gb) = found
    note = f"{large_s / small_s:.1f} times the {small_s:.1f} s of {small / 1e6:.1f} M cells (at most 12)"
    note += f"; {memory_gb:.2f} GB (under 3); {steps}"
    yield Row(f"{large / 1e6:.0f} M cells from DEM to zoning", large_s, note=note)
