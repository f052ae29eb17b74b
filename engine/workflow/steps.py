"""The steps. Each sees only the settings that it declares and the results that it needs, so its key misses nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.i18n import N_, _
from engine.core.progress import Progress
from engine.core.records import Record
from engine.evaluation.capture import score_area, tabulate_captures
from engine.evaluation.data_check import check_samples
from engine.evaluation.explanation import explain_run, permutation_importance
from engine.evaluation.later_check import check_map
from engine.evaluation.results import Delivered
from engine.evaluation.scores import score_runs
from engine.evaluation.trust import map_trust
from engine.factors.area import build_area, grid_layer
from engine.factors.stack import build_factors
from engine.maps.classes import delivered_breaks, make_classes
from engine.maps.districts import tabulate_districts
from engine.maps.exposure import measure_exposure
from engine.maps.reach import DEFAULT_ANGLES_DEG, fitted_angle_deg, map_reach, source_cells
from engine.maps.scenarios import make_scenarios
from engine.maps.scoring import ModelInputs, require_same_factors, score_grid
from engine.maps.zoning import make_zoning, sieve
from engine.samples.inventory import read_inventory
from engine.samples.mapped import draw_samples
from engine.samples.tabled import table_samples
from engine.search.delivery import chosen_run, delivered_model, fold_models
from engine.search.training import train
from engine.study.settings import Study

Found = Any  # a `Results` in which the step's needs are filled in


@dataclass(frozen=True)
class Step:
    label: str
    run: Callable[[Study, Found, Progress], Record]
    settings: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # those that the study does not have are left out
    seconds: float = 1  # roughly, on a district; it shares out the progress bar
    version: int = 1  # raise it when the method changes, so that saved results show as stale


def _samples(study: Study, found: Found, progress: Progress) -> Record:
    samples = (
        table_samples(study)
        if study.table
        else draw_samples(study, found.area, found.inventory, found.factors, progress)
    )
    return samples.but(notices=(*samples.notices, *check_samples(samples)))


def _delivered(study: Study, found: Found, progress: Progress) -> Record:
    model = delivered_model(study, found.samples, found.training, progress)
    return Delivered(run=chosen_run(study, found.training).name, model=model)


def _surface(_study: Study, found: Found, progress: Progress) -> Record:
    require_same_factors(found.factors, found.samples)
    return score_grid(
        found.delivered.model, ModelInputs.of(found.factors, found.samples.columns), found.factors.assessed, progress
    )


def _classes(study: Study, found: Found, progress: Progress) -> Record:
    breaks = delivered_breaks(study.classes, found.surface, found.mapped_run, found.samples)
    return make_classes(found.surface, breaks, found.area, progress)


def _captures(study: Study, found: Found, _progress: Progress) -> Record:
    return tabulate_captures(
        study.classes, found.samples, found.training, found.area_scores, found.mapped_run, found.surface, found.classes
    )


def _reach(study: Study, found: Found, progress: Progress) -> Record:
    angle_deg = study.reach.angle_deg or DEFAULT_ANGLES_DEG[study.hazard]
    if study.reach.fit and found.inventory:
        angle_deg = fitted_angle_deg(found.inventory, found.area.dem)
    sources = source_cells(study, found.area, found.factors, found.inventory, found.zones, found.classes.count)
    return map_reach(found.area, sources, angle_deg, progress)


def _zoning(study: Study, found: Found, progress: Progress) -> Record:
    return make_zoning(
        study, found.area, found.factors.slope, found.inventory, found.classes, found.zones, found.reach, progress
    )


def _districts(study: Study, found: Found, progress: Progress) -> Record:
    assert study.districts
    scenarios = {scenario.name: scenario.classes for scenario in (found.scenarios.scenarios if found.scenarios else ())}
    return tabulate_districts(study.districts, {"susceptibility": found.classes} | scenarios, found.zoning, progress)


def _trust(study: Study, found: Found, progress: Progress) -> Record:
    samples, run = found.samples, found.mapped_run
    models = fold_models(run, found.training, study, samples, progress.part(0, 0.5))
    importance, breaks = found.importance.runs[run.name], np.array(found.classes.breaks)
    return map_trust(found.factors, samples, importance, study.features.exclude, models, breaks, progress.part(0.5, 1))


_FITTING = ("seed", "features", "training.max_rows")
_GRID = tuple(f"area.{key}" for key in Study().area.model_dump() if key != "surveyed")

STEPS: dict[str, Step] = {
    "area": Step(
        N_("Laying out the grid"),
        lambda study, found, progress: build_area(study.area, grid_layer(study), progress),
        _GRID,
    ),
    "inventory": Step(
        N_("Reading the inventory"),
        lambda study, found, progress: read_inventory(study.get("inventory"), found.area),
        ("inventory",),
        ("area",),
    ),
    "factors": Step(
        N_("Making the factors"),
        lambda study, found, progress: build_factors(study, found.area, progress),
        ("hazard", "terrain", "factors"),
        ("area",),
        seconds=4,
    ),
    "samples": Step(
        N_("Drawing the samples"),
        _samples,
        ("hazard", "seed", "sampling", "validation", "table", "area.surveyed", "area.boundary"),
        ("area", "inventory", "factors"),
    ),
    "training": Step(
        N_("Training"),
        lambda study, found, progress: train(study, found.samples, progress),
        ("seed", "features", "training"),
        ("samples",),
        seconds=20,
    ),
    "scores": Step(
        N_("Scoring the models"),
        lambda study, found, progress: score_runs(
            found.samples, found.training, study.evaluation, study.seed, progress
        ),
        ("seed", "evaluation.threshold", "evaluation.sloping_deg"),
        ("samples", "training"),
    ),
    "area_scores": Step(
        N_("Scoring the models"),
        lambda study, found, progress: score_area(found.samples, found.training, progress),
        needs=("samples", "training"),
    ),
    "importance": Step(
        N_("Weighing the factors"),
        lambda study, found, progress: permutation_importance(study, found.samples, found.training, progress),
        _FITTING,
        ("samples", "training"),
    ),
    "delivered": Step(N_("Fitting the model of the map"), _delivered, (*_FITTING, "map"), ("samples", "training"), 2),
    "explanation": Step(
        N_("Explaining the model"),
        lambda study, found, progress: explain_run(
            chosen_run(study, found.training), found.samples, study.evaluation.explained_rows, progress
        ),
        ("map.model", "evaluation.explained_rows"),
        ("samples", "training"),
    ),
    "surface": Step(N_("Scoring every cell"), _surface, (), ("factors", "samples", "delivered"), seconds=6),
    "classes": Step(
        N_("Making the classes"), _classes, ("classes",), ("area", "samples", "training", "delivered", "surface")
    ),
    "captures": Step(
        N_("Making the classes"),
        _captures,
        ("classes",),
        ("samples", "training", "area_scores", "delivered", "surface", "classes"),
    ),
    "zones": Step(
        N_("Sieving the zones"),
        lambda study, found, progress: sieve(found.classes.map.raster, study.zoning.min_area_ha, progress),
        ("zoning.min_area_ha",),
        ("classes",),
    ),
    "reach": Step(
        N_("Following the reach"),
        _reach,
        ("hazard", "reach", "zoning.corrections"),
        ("area", "inventory", "factors", "classes", "zones"),
        2,
    ),
    "zoning": Step(
        N_("Joining the zoning"),
        _zoning,
        ("hazard", "reach.source_classes", "zoning"),
        ("area", "inventory", "factors", "classes", "zones", "reach"),
    ),
    "scenarios": Step(
        N_("Making the scenarios"),
        lambda study, found, progress: make_scenarios(
            study.scenarios, found.area, found.surface, found.classes, progress
        ),
        ("scenarios",),
        ("area", "surface", "classes"),
    ),
    "districts": Step(N_("Counting by district"), _districts, ("districts",), ("classes", "zoning", "scenarios")),
    "exposure": Step(
        N_("Counting what is exposed"),
        lambda study, found, progress: measure_exposure(
            study.exposure, found.area, found.classes, found.reach, progress
        ),
        ("exposure",),
        ("area", "classes", "reach"),
    ),
    "trust": Step(
        N_("Mapping where to trust it"),
        _trust,
        _FITTING,
        ("factors", "samples", "training", "importance", "delivered", "classes"),
        seconds=4,
    ),
    "check": Step(
        N_("Checking the map"),
        lambda study, found, progress: check_map(
            study, found.area, found.inventory, found.surface, found.classes, progress
        ),
        ("hazard", "seed", "sampling.cells", "sampling.max_cells", "check"),
        ("area", "inventory", "surface", "classes"),
    ),
}

TABLE_STEPS = ("samples", "training", "scores", "importance", "explanation")


def what_is_lacking(study: Study) -> str:
    """What the study needs before anything can be trained; empty if nothing."""
    if study.table:
        both = study.area.dem or study.factors or study.inventory
        return (
            _("A study has either a table of samples, or layers and an inventory. Remove one of them.") if both else ""
        )
    if not (study.area.dem or study.factors):
        return _("Add an elevation model, or at least one factor raster.")
    return "" if study.inventory or study.map.model_from else _("Add an inventory of past events.")
