"""How many events a map captures on how much land."""

from typing import Self

import numpy as np
from pydantic import model_validator

from engine.core.breaks import classify
from engine.core.metrics import roc_curve
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Float32s, Floats, Record, require
from engine.evaluation.scores import judged_rows
from engine.maps.classes import Classes, class_breaks
from engine.maps.index import IndexMap, histogram_of
from engine.samples.records import Samples
from engine.search.records import Training, TrainingRun
from engine.study.products import ClassSettings


class Capture(Record):
    """For class 0, which is "not assessed", and up."""

    areas_km2: Floats
    events: Floats
    held_out: Floats | None = None  # of the events that the scoring fit did not see

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require(self.areas_km2.ndim == 1 and self.areas_km2.shape == self.events.shape, "lengths differ")
        return self


class AreaScores(Record):
    """Each run's index on the samples' even draw of the area."""

    runs: dict[str, Float32s]


class Captures(Record):
    delivered: Capture
    runs: dict[str, Capture]  # from the draw of the area, each under its own breaks


def score_area(samples: Samples, training: Training, progress: Progress) -> AreaScores:
    if samples.area is None:
        return AreaScores(runs={})
    values = samples.area.values.T
    return AreaScores(
        runs=dict(
            zip(
                training.by_name, in_parallel(lambda run: run.model.index(values), training.runs, progress), strict=True
            )
        )
    )


def rate_curve(
    event_scores: Array, event_weights: Array, area_scores: Array, area_weights: Array | None = None
) -> tuple[Array, Array]:
    """The share of the area, from its highest index down, and the share of the events on it."""
    is_event = np.arange(len(event_scores) + len(area_scores)) < len(event_scores)
    weights = np.append(event_weights, np.ones(len(area_scores)) if area_weights is None else area_weights)
    return roc_curve(is_event, np.append(event_scores, area_scores), weights)


def count_by_class(scores: Array, weights: Array | None, breaks: Array) -> Array:
    return np.bincount((classify(scores, breaks) + 1) * ~np.isnan(scores), weights, len(breaks) + 2).astype(float)


def tabulate_captures(
    settings: ClassSettings, samples: Samples, training: Training, area_scores: AreaScores, chosen: TrainingRun,
    surface: IndexMap, classes: Classes,
) -> Captures:  # fmt: skip
    weights, areas_km2 = samples.event_weight, classes.map.areas_km2

    def capture(run: TrainingRun, scores: Array, breaks: Array, areas: Array) -> Capture:
        held_out = count_by_class(run.unseen, weights * judged_rows(samples), breaks)
        return Capture(areas_km2=areas, events=count_by_class(scores, weights, breaks), held_out=held_out)

    runs = {}
    for run in training.runs:
        index = area_scores.runs[run.name]
        breaks = class_breaks(settings, surface.but(histogram=histogram_of(index)), run, samples)
        areas = count_by_class(index, None, breaks) / len(index) * areas_km2[1:].sum()
        runs[run.name] = capture(run, run.fitted, breaks, np.append(areas_km2[0], areas[1:]))
    on_map = surface.raster.at(*surface.raster.grid.cells_at(samples.rows.x, samples.rows.y))
    delivered = capture(chosen, on_map, np.array(classes.breaks), areas_km2)
    if settings.method == "event_share":  # held-out scores go by the tested model's own breaks
        delivered = delivered.but(held_out=runs[chosen.name].held_out)
    return Captures(delivered=delivered, runs=runs)
