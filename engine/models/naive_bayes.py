"""Gaussian naive Bayes. Its log-odds are a parabola in each input."""

import numpy as np

from engine.core.i18n import N_
from engine.models.family import Family, Parameter, Params, Problem
from engine.models.scorers.additive import Additive, parabola


def _fit(problem: Problem, params: Params) -> Additive:
    from sklearn.naive_bayes import GaussianNB

    model = GaussianNB(priors=[0.5, 0.5], var_smoothing=params["smoothing"])
    model.fit(problem.inputs.astype(np.float64), problem.is_event)
    # Each label's log-density is a parabola in each input. All these arrays are labels by inputs.
    mean = model.theta_
    variance = model.var_
    constant = -0.5 * (np.log(variance) + mean**2 / variance)
    linear = mean / variance
    square = -0.5 / variance
    non_event_terms, event_terms = np.stack([constant, linear, square], axis=2)
    curves = [parabola(*terms) for terms in event_terms - non_event_terms]
    return Additive.of(curves, base=0)


NAIVE_BAYES = Family(
    N_("Naive Bayes"),
    N_("Treats the factors as independent bell curves."),
    _fit,
    # With less smoothing, one rare class outweighs all other factors.
    {"smoothing": Parameter(N_("Smoothing"), 0.01, (1e-9, 10), (1e-6, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0))},
)
