"""The model that makes the map."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from pydantic import Field

from engine.core.cache import cached
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Record
from engine.models.catalogue import FAMILIES
from engine.models.fitted import Ensemble, Model, SingleModel
from engine.samples.records import Samples, TrainingRows
from engine.search.records import Training, TrainingRun
from engine.search.training import fitter_for
from engine.sources.columns import listed
from engine.study.method import RunName
from engine.study.settings import Study

AnyModel = TypeVar("AnyModel", SingleModel, Ensemble)


class MapModel(Record):
    """The model that makes the map, and the run that it comes from."""

    run: RunName
    model: Model = Field(discriminator="kind")


def chosen_run(study: Study, training: Training) -> TrainingRun:
    """Return the run that the study names for the map, or else the winner."""
    name = study.map.model or training.winner
    if name not in training.by_name:
        raise InputError(
            _("The model {name} was not trained.").format(name=name),
            _("Choose one of: {names}.").format(names=listed(training.by_name)),
        )
    return training.by_name[name]


def _members(run: TrainingRun, training: Training) -> list[TrainingRun]:
    """Return the runs of an ensemble's members, or the run itself if it is a single model."""
    if not run.members:
        return [run]
    return [training.by_name[name] for name in run.members]


class _FoldModels(Record):
    models: tuple[SingleModel, ...]


@cached
def _fit_folds(run: TrainingRun, study: Study, samples: Samples, progress: Progress) -> _FoldModels:
    def fit(masks: tuple[Array, Array]) -> SingleModel:
        is_training, _is_held_out = masks
        model = fitter_for(run.name, study).fit(samples.training_rows(is_training), run.params)
        return model.but(calibration=run.model.calibration)

    return _FoldModels(models=list(in_parallel(fit, samples.fold_masks()[: samples.fold_count], progress)))


def fold_models(
    run: TrainingRun, training: Training, study: Study, samples: Samples, progress: Progress
) -> list[Model]:
    """Return the models that gave the run its held-out scores in the first repeat.

    They are not kept with the run, so they are refitted.
    """
    members = _members(run, training)
    models_by_member = []
    for index, member in enumerate(members):
        folds = _fit_folds(member, study, samples, progress.step(index, len(members)))
        models_by_member.append(folds.models)
    if not run.members:
        return list(models_by_member[0])
    models_by_fold = zip(*models_by_member, strict=True)
    return [Ensemble(members=models, calibration=run.model.calibration) for models in models_by_fold]


def _refit_rows(samples: Samples) -> TrainingRows:
    """Return the rows to which the map's model is fitted, with those of the test set."""
    if samples.split == "time":
        # A split by time tests against an even draw of the area. Those cells are no non-events.
        return samples.training_rows(samples.is_event | ~samples.is_test)
    return samples.training_rows(np.ones(len(samples.rows), bool))


def _with_spare_non_events(rows: TrainingRows, samples: Samples) -> TrainingRows:
    if not samples.spare:
        return rows
    values = np.vstack([rows.values, samples.spare.values])
    is_event = np.append(rows.is_event, np.zeros(len(samples.spare), bool))
    return replace(rows, values=values, is_event=is_event)


def _on_scale_of(tested: Model, model: AnyModel, area_factors: Array) -> AnyModel:
    """Return the model, calibrated so that its index is spread over the area as the tested model's is.

    More non-events lower a boosted model's scores, while the class breaks come from the tested one.
    """
    calibration = tested.calibration.matched(model.raw(area_factors), tested.index(area_factors))
    return model.but(calibration=calibration)


def delivered_model(study: Study, samples: Samples, training: Training, progress: Progress) -> Model:
    """Return the model that makes the map: the chosen run's, refitted to all samples if the study asks for that."""
    run = chosen_run(study, training)
    if not study.map.refit:
        return run.model
    rows = _refit_rows(samples)
    rows_with_spare = _with_spare_non_events(rows, samples)
    area_factors = (samples.area or samples.rows).values.T

    def fit(member: TrainingRun) -> SingleModel:
        fitter = fitter_for(member.name, study)
        # More rows would slow the maps of SVM and KNN, and change what their tuned settings mean.
        member_rows = rows if FAMILIES[fitter.model].row_limit else rows_with_spare
        return _on_scale_of(member.model, fitter.fit(member_rows, member.params), area_factors)

    members = list(in_parallel(fit, _members(run, training), progress))
    if not run.members:
        return members[0]
    return _on_scale_of(run.model, Ensemble(members=members), area_factors)
