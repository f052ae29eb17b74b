"""The steps that change when another project's model is applied to this area."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine.core.errors import InputError
from engine.core.files import fingerprint
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.records import Record, notice
from engine.factors.stack import build_factors
from engine.maps.classes import make_classes
from engine.maps.scoring import ModelInputs, score_grid
from engine.project.file import open_project
from engine.project.project import Project
from engine.sources.columns import listed
from engine.study.settings import Study
from engine.workflow.steps import STEPS, Found, Step

_SOURCE = "map.model_from"
_LENT = ("samples", "training", "delivered")


def _lender(study: Study) -> Project:
    path = study.get(_SOURCE)
    return _open(path, fingerprint(path))


@lru_cache(maxsize=1)
def _open(path: Path, _fingerprint: str | None) -> Project:
    from engine.workflow.plan import Plan  # the plan is made of these steps

    project = open_project(path)[0]
    results = Plan(project).results if not project.study.map.model_from else None
    if not (results and results.classes and all(getattr(results, name) for name in _LENT)):
        raise InputError(
            _("{file} has no finished map of its own.").format(file=path.name), _("Open it, make its map and save it.")
        )
    return project


def _factors(study: Study, found: Found, progress: Progress) -> Record:
    source = _lender(study)
    if source.study.hazard != study.hazard:
        raise InputError(
            _("The model of {file} is for another hazard.").format(file=study.get(_SOURCE).name),
            _("Choose the same hazard."),
        )
    derived = [column.name for column in source.results.samples.columns if column.is_terrain]  # type: ignore[union-attr]
    return build_factors(study.but(terrain=source.study.terrain.but(derive=derived)), found.area, progress)


def _surface(study: Study, found: Found, progress: Progress) -> Record:
    inputs = ModelInputs.of(found.factors, found.samples.columns)
    own_m, lent_m = found.factors.grid.cell_m, _lender(study).results.classes.map.raster.grid.cell_m  # type: ignore[union-attr]
    notices = []
    for own, (name, unknown) in zip(inputs.factors, inputs.unknown_classes().items(), strict=True):
        if unknown and len(unknown) == len(own.column.classes):
            raise InputError(
                _("The model knows none of the classes of {name}.").format(name=name),
                _("Name them as in the model's own study."),
            )
        if unknown:
            notices.append(
                notice(
                    "No sample lies in these classes of {name}, so the map is a guess there: {names}.",
                    name=name,
                    names=listed(unknown, 10),
                )
            )
    if abs(own_m / lent_m - 1) > 0.2:
        raise InputError(
            _("The model was trained on cells of {size:g} m, and slopes depend on the cell size.").format(size=lent_m),
            _("Set the cell size of this study to the same."),
        )
    return score_grid(found.delivered.model, inputs, found.factors.assessed, progress).but(notices=notices)


def _classes(study: Study, found: Found, progress: Progress) -> Record:
    return make_classes(found.surface, np.array(_lender(study).results.classes.breaks), found.area, progress)  # type: ignore[union-attr]


def _as_in_lender(name: str) -> Step:
    """For steps that fit the lender's models again."""
    step = STEPS[name]
    return replace(
        step, run=lambda study, found, progress: step.run(_lender(study).study, found, progress), settings=(_SOURCE,)
    )


def _lent(name: str) -> Step:
    def take(study: Study, _found: Found, _progress: Progress) -> Record:
        result = getattr(_lender(study).results, name)
        origin = notice(
            "The model comes from {file}. Its scores were measured there, and need not hold here.",
            file=study.get(_SOURCE).name,
        )
        return result if name == "delivered" else result.but(notices=[origin] * (name == "training"))

    return Step(STEPS[name].label, take, (_SOURCE,))


BORROWING_STEPS = {name: _lent(name) for name in _LENT} | {
    "explanation": replace(
        STEPS["explanation"],
        run=lambda study, found, progress: STEPS["explanation"].run(
            study.set("map.model", found.delivered.run), found, progress
        ),
        needs=(*STEPS["explanation"].needs, "delivered"),
    ),
    "factors": replace(STEPS["factors"], run=_factors, settings=("hazard", "factors", _SOURCE)),
    "surface": replace(STEPS["surface"], run=_surface, settings=(_SOURCE,)),
    "classes": replace(STEPS["classes"], run=_classes, settings=(_SOURCE,)),
    "importance": _as_in_lender("importance"),
    "trust": _as_in_lender("trust"),
}
