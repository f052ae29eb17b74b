"""Weights of evidence and frequency ratio. The pipeline does the learning, and the model adds up its inputs."""

import numpy as np

from engine.core.i18n import N_
from engine.models.family import Family, Params, Problem
from engine.models.scorers.additive import Additive


def _fit(problem: Problem, _params: Params) -> Additive:
    middle = np.average(problem.inputs.sum(axis=1, dtype=np.float64), weights=problem.weights)
    return Additive.linear(np.ones(problem.inputs.shape[1]), -middle)


WEIGHTS_OF_EVIDENCE = Family(
    N_("Weights of evidence"), N_("Adds up a weight for each factor's class."), _fit, own_weights="contrast"
)
FREQUENCY_RATIO = Family(
    N_("Frequency ratio"), N_("Adds up how over-represented events are in each class."), _fit, own_weights="ratio"
)
