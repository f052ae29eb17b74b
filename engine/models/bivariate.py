"""Weights of evidence and frequency ratio. The pipeline does the learning, and the model adds up its inputs."""

import numpy as np

from engine.core.i18n import N_
from engine.models.family import Family, Params, Problem
from engine.models.scorers.additive import Additive


def _fit(problem: Problem, _params: Params) -> Additive:
    sums = problem.inputs.sum(axis=1, dtype=np.float64)
    mean_sum = np.average(sums, weights=problem.weights)
    return Additive.linear(np.ones(problem.inputs.shape[1]), -mean_sum)


WEIGHTS_OF_EVIDENCE = Family(
    N_("Weights of evidence"), N_("Adds up a weight for each factor's class."), _fit, class_weights="contrast"
)
FREQUENCY_RATIO = Family(
    N_("Frequency ratio"), N_("Adds up how over-represented events are in each class."), _fit, class_weights="ratio"
)
