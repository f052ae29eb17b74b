"""The model that makes the map."""

from dataclasses import replace
from itertools import product

import numpy as np

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array
from engine.models.catalogue import FAMILIES
from engine.models.fitted import Ensemble, Model, SingleModel
from engine.samples.records import Samples
from engine.search.records import Run, Training
from engine.search.training import recipe_for
from engine.sources.columns import listed
from engine.study.settings import Study


def chosen_run(study: Study, training: Training) -> Run:
    name = study.map.model or training.winner
    if name not in training.by_name:
        raise InputError(
            _("The model {name} was not trained.").format(name=name),
            _("Choose one of: {names}.").format(names=listed(training.by_name)),
        )
    return training.by_name[name]


def refit(
    run: Run, training: Training, study: Study, samples: Samples, masks: list[Array], progress: Progress,
    with_spare: bool = False,
) -> list[Model]:  # fmt: skip
    """The run's model, with its settings and its calibration, fitted to the rows under each mask."""
    members = [training.by_name[name] for name in run.members] or [run]

    def fit(task: tuple[Array, Run]) -> SingleModel:
        mask, member = task
        rows, recipe = samples.training_rows(mask), recipe_for(member.name, study)
        # More rows would slow the maps of SVM and KNN, and change what their tuned settings mean.
        if with_spare and samples.spare and not FAMILIES[recipe.model].row_limit:
            is_event = np.append(rows.is_event, np.zeros(len(samples.spare), bool))
            rows = replace(rows, values=np.vstack([rows.values, samples.spare.values]), is_event=is_event)
        return recipe.fit(rows, member.params).but(calibration=member.model.calibration)

    models = list(in_parallel(fit, product(masks, members), progress))
    if not run.members:
        return list(models)
    firsts = range(0, len(models), len(members))
    return [
        Ensemble(members=models[first : first + len(members)], calibration=run.model.calibration) for first in firsts
    ]


def delivered_model(study: Study, samples: Samples, training: Training, progress: Progress) -> Model:
    run = chosen_run(study, training)
    if not study.map.refit:
        return run.model
    return refit(run, training, study, samples, [np.ones(len(samples.rows), bool)], progress, with_spare=True)[0]
