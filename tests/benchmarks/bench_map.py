"""Wasatch from factor rasters to a GeoTIFF, and natural breaks on all its cells."""

import threading
from concurrent.futures import ThreadPoolExecutor

import jenkspy
import numpy as np
import rasterio
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from engine.core.breaks import classify
from engine.core.parallel import thread_count
from engine.core.progress import SILENT
from engine.maps.scoring import ModelInputs, score_grid
from engine.models.catalogue import fixed_params
from engine.models.fitted import Ensemble, ModelFitter, SingleModel
from engine.models.forest import library_forest
from engine.models.gradient_boosting import library_booster
from engine.reports.geotiff import save_geotiff
from engine.study.method import FeatureSettings, TrainingSettings
from tests.benchmarks.harness import Row, empty_cache, in_own_process, timed
from tests.benchmarks.inputs import WASATCH, planted_samples, seventeen_factors
from tests.benchmarks.natives import BOOSTED, agreement, fastest_booster


def our_map(model, stack, path):
    def make():
        surface = score_grid(model, ModelInputs.of(stack, stack.columns), stack.assessed, SILENT)
        save_geotiff(surface.raster, path)
        return surface

    model.index(np.zeros((17, 1), np.float32))  # loads the compiled kernels
    return timed(make)


def window_loop(stack, predict, path, every=1):
    """What a user of rasterio would write. With `every`, only each so-manyth window, for an estimate."""
    own, lock = threading.local(), threading.Lock()
    with rasterio.open(stack.factors[0].raster.path) as first:
        profile = first.profile | {"compress": "deflate", "zlevel": 1}

    def work(window):
        own.sources = getattr(own, "sources", None) or [rasterio.open(factor.raster.path) for factor in stack.factors]
        values = np.stack([source.read(1, window=window).ravel() for source in own.sources])
        valid, index = np.isfinite(values).all(axis=0), np.full(values.shape[1], np.nan, np.float32)
        if valid.any():
            index[valid] = predict(values[:, valid])
        with lock:
            target.write(index.reshape(window.height, window.width), 1, window=window)
        return valid.sum()

    with rasterio.open(path, "w", **profile) as target, ThreadPoolExecutor(thread_count()) as pool:
        return sum(pool.map(work, stack.grid.tiles()[::every]))


def run():
    with empty_cache() as folder:
        stack = seventeen_factors(WASATCH / "dem_tiles")
        samples = planted_samples(stack, 7220)
        rows = samples.training_rows(~samples.is_test)
        pipeline, problem = ModelFitter("sgb", FeatureSettings(), 0).prepare(rows)
        trees, _own, fastest, predictor = fastest_booster(problem, np.tile(problem.inputs, (10, 1)))

        model = SingleModel(pipeline=pipeline, scorer=trees)
        (surface, seconds), memory_gb = in_own_process(our_map, model, stack, folder / "ours.tif")
        baseline = timed(
            window_loop, stack, lambda values: expit(predictor(pipeline.inputs(values).T)), folder / "theirs.tif"
        )[1]
        with rasterio.open(folder / "ours.tif") as ours, rasterio.open(folder / "theirs.tif") as theirs:
            index, note = ours.read(1), agreement(ours.read(1), theirs.read(1))
        yield Row(f"map, boosted trees against {fastest}", seconds, baseline, 4, f"{memory_gb:.2f} GB; {note}")
        yield natural_breaks(surface, index[~np.isnan(index)])

        params = {name: fixed_params(name, TrainingSettings()) for name in ("lr", "gam", "rf", "sgb")}
        ensemble = Ensemble(
            members=[ModelFitter(name, FeatureSettings(), 0).fit(rows, own) for name, own in params.items()]
        )
        (_surface, seconds), memory_gb = in_own_process(our_map, ensemble, stack, folder / "ours.tif")
        splines = make_pipeline(SplineTransformer(4, knots="quantile"), LogisticRegression(max_iter=1000))
        linear = [
            own.fit(problem.inputs, problem.is_event) for own in (LogisticRegression(C=1e4, max_iter=1000), splines)
        ]
        forest, booster = library_forest(problem, params["rf"]), library_booster(problem, BOOSTED)

        def predict(values):
            inputs = np.ascontiguousarray(pipeline.inputs(values).T)
            indexes = [own.predict_proba(inputs)[:, 1] for own in linear] + [booster.predict(inputs, num_threads=1)]
            return expit(logit(np.mean([*indexes, expit(forest.predict_proba(inputs)[:, 1] - 0.5)], axis=0)))

        scored, baseline = timed(window_loop, stack, predict, folder / "theirs.tif", 7)
        note = f"{memory_gb:.2f} GB; baseline scaled up from every seventh window"
        yield Row("map, the recommended ensemble", seconds, baseline * stack.assessed_cells / scored, 4, note)


def natural_breaks(surface, values):
    def within_variance(breaks):
        classes = classify(values, breaks)
        return sum(values[classes == code].var(dtype=float) * (classes == code).mean() for code in range(5))

    ours, seconds = timed(surface.natural_breaks, 5, repeats=2)
    theirs, baseline = timed(jenkspy.jenks_breaks, np.random.default_rng(0).choice(values, 50_000), 5)
    note = f"variance within classes {within_variance(ours):.8f} against {within_variance(theirs[1:-1]):.8f}"
    return Row("natural breaks", seconds, baseline, 1, note)
