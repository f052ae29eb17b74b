"""A recipe that needs no inventory and no model: the steeper the ground, the higher its index."""

import numpy as np

from engine.core.progress import Progress
from engine.core.records import Record, notice
from engine.maps.classes import breaks_from_index, make_classes
from engine.maps.index import make_index_map
from engine.maps.susceptibility import Susceptibility
from engine.recipes.ground import ground_steps, lacking_ground
from engine.recipes.step import Recipe, step
from engine.recipes.zoning import zoning_steps
from engine.results import Results, Slot
from engine.study.settings import Study


class Steepest(Record):
    slope_deg: float


STEEPEST = Slot(Steepest, "steepest")


@step(STEEPEST, "Finding the steepest slope", needs=(Results.factors,))
def find_steepest(_study: Study, results: Results, _progress: Progress) -> Steepest:
    assert results.factors.slope is not None
    return Steepest(slope_deg=np.nanmax(results.factors.slope.read()))


@step(Results.susceptibility, "Rating the slopes", ("classes",), (Results.area, Results.factors, STEEPEST))
def rate_slopes(study: Study, results: Results, progress: Progress) -> Susceptibility:
    slope = results.factors.slope
    assert slope is not None
    index = make_index_map(slope.grid, lambda tile: slope.read(tile) / results[STEEPEST].slope_deg, progress)
    classes = make_classes(index, breaks_from_index(study.classes, index), results.area, progress)
    return Susceptibility(
        index=index, classes=classes, method=notice("slope alone"), description=notice("The slope."), auc=None
    )


SLOPE = Recipe(
    "slope",
    applies=lambda study: study.map.basis == "slope",
    steps=lambda study: [*ground_steps(study), find_steepest, rate_slopes, *zoning_steps(study)],
    lacks=lacking_ground,
)
