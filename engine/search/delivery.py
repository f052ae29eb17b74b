"""The model that makes the map."""

import numpy as np

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array
from engine.models.catalogue import FAMILIES
from engine.models.fitted import Ensemble, Model, SingleModel
from engine.samples.records import Samples, TrainingRows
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


def refit(run: Run, training: Training, study: Study, samples: Samples, mask: Array, progress: Progress, with_spare: bool = False) -> Model:
    """The run's model, with its settings and its calibration, fitted to other rows."""
    rows = more_rows = samples.training_rows(mask)
    if with_spare and samples.spare:
        is_event = np.append(rows.is_event, np.zeros(len(samples.spare), bool))
        more_rows = TrainingRows(rows.columns, np.vstack([rows.values, samples.spare.values]), is_event, rows.area_values)

    def fit(member: Run) -> SingleModel:
        recipe = recipe_for(member.name, study)
        # More rows would slow these models' maps, and change what their tuned settings mean.
        own_rows = rows if FAMILIES[recipe.model].row_limit else more_rows
        return recipe.fit(own_rows, member.params).but(calibration=member.model.calibration)

    models = tuple(in_parallel(fit, [training.by_name[name] for name in run.members] or [run], progress))
    return Ensemble(members=models, calibration=run.model.calibration) if run.members else models[0]


def delivered_model(study: Study, samples: Samples, training: Training, progress: Progress) -> Model:
    run = chosen_run(study, training)
    if not study.map.refit:
        return run.model
    return refit(run, training, study, samples, np.ones(len(samples.rows), bool), progress, with_spare=True)
