"""Logistic regression, plain and on splines."""

import numpy as np
from scipy.interpolate import BSpline, PPoly

from engine.core.i18n import N_
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem
from engine.models.scorers.additive import Additive, straight_line

_DEGREE = 3
_BARELY_PENALISED = 1e4  # as good as no penalty, but a class with one label alone keeps a finite weight


def fit_logistic(inputs: Array, is_event: Array, weights: Array, c: float = _BARELY_PENALISED) -> tuple[Array, float]:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-6)
    model.fit(np.asarray(inputs, np.float64), is_event, weights)
    return model.coef_[0], float(model.intercept_[0])


def _fit_linear(problem: Problem, _params: Params) -> Additive:
    centre, spread = problem.inputs.mean(axis=0, dtype=np.float64), problem.inputs.std(axis=0, dtype=np.float64)
    spread[spread == 0] = 1  # standardised, so that the study's scaling cannot matter
    weights, base = fit_logistic((problem.inputs - centre) / spread, problem.is_event, problem.weights)
    return Additive.linear(weights / spread, base - weights @ (centre / spread))


def spline_knots(values: Array, count: int) -> Array | None:
    """At quantiles. None for an input with too few levels to bend."""
    inner = np.unique(np.quantile(values.astype(np.float64), np.linspace(0, 1, count)))
    return np.pad(inner, _DEGREE, "edge") if len(np.unique(values[:5000])) > count and len(inner) > 2 else None


def spline_bases(inputs: Array, knots: list[Array | None]) -> list[Array]:
    return [
        values[:, None] if own is None else BSpline.design_matrix(values, own, _DEGREE, extrapolate=True).toarray()
        for values, own in zip(inputs.T.astype(np.float64), knots, strict=True)
    ]


def _fit_splines(problem: Problem, params: Params) -> Additive:
    knots = [spline_knots(values, params["knots"]) for values in problem.inputs.T]
    bases = spline_bases(problem.inputs, knots)
    weights, base = fit_logistic(np.hstack(bases), problem.is_event, problem.weights, params["c"])
    curves = []
    for own, part in zip(knots, np.split(weights, np.cumsum([basis.shape[1] for basis in bases])[:-1]), strict=True):
        if own is None:
            curves.append(straight_line(part[0]))
        else:
            curve = PPoly.from_spline((own, part, _DEGREE))
            curves.append(np.column_stack([curve.x[:-1], curve.c[::-1].T])[_DEGREE:-_DEGREE])
    return Additive.of(curves, base)


LOGISTIC_REGRESSION = Family(
    N_("Logistic regression"), N_("The simple baseline: one weight for each factor."), _fit_linear
)
SPLINE_GAM = Family(
    N_("Spline GAM"),
    N_("A smooth curve for each factor."),
    _fit_splines,
    {
        "knots": Parameter(N_("Knots"), 4, (3, 20), (3, 4, 5, 6, 8)),
        "c": Parameter(N_("Flexibility (C)"), 1.0, (1e-4, 1e4), (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)),
    },
)
