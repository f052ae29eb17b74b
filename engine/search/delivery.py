"""The model that makes the map."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from engine.core.cache import cached
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Record
from engine.models.catalogue import FAMILIES
from engine.models.fitted import Ensemble, Model, SingleModel
from engine.samples.records import Samples
from engine.search.records import Training, TrainingRun
from engine.search.training import fitter_for
from engine.sources.columns import listed
from engine.study.settings import Study

AnyModel = TypeVar("AnyModel", SingleModel, Ensemble)


def chosen_run(study: Study, training: Training) -> TrainingRun:
    name = study.map.model or training.winner
    if name not in training.by_name:
        raise InputError(
            _("The model {name} was not trained.").format(name=name),
            _("Choose one of: {names}.").format(names=listed(training.by_name)),
        )
    return training.by_name[name]


def _members(run: TrainingRun, training: Training) -> list[TrainingRun]:
    return [training.by_name[name] for name in run.members] or [run]


class _Folds(Record):
    models: tuple[SingleModel, ...]


@cached
def _fit_folds(run: TrainingRun, study: Study, samples: Samples, progress: Progress) -> _Folds:
    def fit(masks: tuple[Array, Array]) -> SingleModel:
        model = fitter_for(run.name, study).fit(samples.training_rows(masks[0]), run.params)
        return model.but(calibration=run.model.calibration)

    return _Folds(models=list(in_parallel(fit, samples.fold_masks()[: samples.fold_count], progress)))


def fold_models(
    run: TrainingRun, training: Training, study: Study, samples: Samples, progress: Progress
) -> list[Model]:
    """The models that gave the run its held-out scores in the first repeat. They are not kept, so they are refitted."""
    members = _members(run, training)
    fits = [_fit_folds(own, study, samples, progress.step(at, len(members))).models for at, own in enumerate(members)]
    folds = zip(*fits, strict=True)
    return [Ensemble(members=own, calibration=run.model.calibration) if run.members else own[0] for own in folds]


def delivered_model(study: Study, samples: Samples, training: Training, progress: Progress) -> Model:
    run = chosen_run(study, training)
    if not study.map.refit:
        return run.model
    # A split by time tests against an even draw of the area. Those cells are no non-events.
    rows = samples.training_rows(samples.is_event | ~samples.is_test | (samples.split != "time"))
    with_spare = rows
    if samples.spare:
        is_event = np.append(rows.is_event, np.zeros(len(samples.spare), bool))
        with_spare = replace(rows, values=np.vstack([rows.values, samples.spare.values]), is_event=is_event)
    ground = (samples.area or samples.rows).values.T

    def on_scale(model: AnyModel, tested: Model) -> AnyModel:
        """More non-events lower a boosted model's scores, while the class breaks come from the tested one."""
        return model.but(calibration=tested.calibration.matched(model.raw(ground), tested.index(ground)))

    def fit(member: TrainingRun) -> SingleModel:
        fitter = fitter_for(member.name, study)
        # More rows would slow the maps of SVM and KNN, and change what their tuned settings mean.
        own = rows if FAMILIES[fitter.model].row_limit else with_spare
        return on_scale(fitter.fit(own, member.params), member.model)

    members = list(in_parallel(fit, _members(run, training), progress))
    return on_scale(Ensemble(members=members), run.model) if run.members else members[0]
