"""Logistic regression, plain and on splines."""

import warnings

import numpy as np
from scipy.interpolate import BSpline, PPoly

from engine.core.i18n import N_
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem
from engine.models.scorers.additive import Additive, straight_line

_DEGREE = 3
_BARELY_PENALISED = 1e4  # as good as no penalty, but a class with one label alone keeps a finite weight

warnings.filterwarnings("ignore", "'C' was deprecated")  # the scikit-learn of Python 3.11 has no other name for it


def fit_logistic(inputs: Array, is_event: Array, weights: Array, c: float = _BARELY_PENALISED) -> tuple[Array, float]:
    """Return the coefficients and the intercept of a logistic regression. A lower `c` is a stronger L2 penalty."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=c, solver="newton-cholesky", tol=1e-6)
    model.fit(np.asarray(inputs, np.float64), is_event, weights)
    return model.coef_[0], float(model.intercept_[0])


def _fit_linear(problem: Problem, _params: Params) -> Additive:
    centre = problem.inputs.mean(axis=0, dtype=np.float64)
    spread = problem.inputs.std(axis=0, dtype=np.float64)
    spread[spread == 0] = 1  # standardised, so that the study's scaling cannot matter
    weights, base = fit_logistic((problem.inputs - centre) / spread, problem.is_event, problem.weights)
    return Additive.linear(weights / spread, float(base - weights @ (centre / spread)))


def spline_knots(values: Array, count: int) -> Array | None:
    """Return a cubic spline's knots at `count` quantiles, or None for an input with too few levels to bend."""
    quantiles = np.unique(np.quantile(values.astype(np.float64), np.linspace(0, 1, count)))
    level_count = len(np.unique(values[:5000]))
    if level_count <= count or len(quantiles) <= 2:
        return None
    return np.pad(quantiles, _DEGREE, "edge")


def spline_bases(inputs: Array, knots_by_input: list[Array | None]) -> list[Array]:
    """Return each input's B-spline basis, as rows by functions. An input without knots is its own basis."""
    bases = []
    for values, knots in zip(inputs.T.astype(np.float64), knots_by_input, strict=True):
        if knots is None:
            bases.append(values[:, None])
        else:
            bases.append(BSpline.design_matrix(values, knots, _DEGREE, extrapolate=True).toarray())
    return bases


def _spline_pieces(knots: Array, weights: Array) -> Array:
    """Return a B-spline as `Additive.pieces`, without the empty pieces between the repeated knots at its ends."""
    polynomial = PPoly.from_spline((knots, weights, _DEGREE))
    origins = polynomial.x[:-1]
    coefficients = polynomial.c[::-1].T  # the lowest power first
    return np.column_stack([origins, coefficients])[_DEGREE:-_DEGREE]


def _fit_splines(problem: Problem, params: Params) -> Additive:
    knots_by_input = [spline_knots(values, params["knots"]) for values in problem.inputs.T]
    bases = spline_bases(problem.inputs, knots_by_input)
    all_weights, base = fit_logistic(np.hstack(bases), problem.is_event, problem.weights, params["c"])
    basis_ends = np.cumsum([basis.shape[1] for basis in bases])
    weights_by_input = np.split(all_weights, basis_ends[:-1])
    curves = []
    for knots, weights in zip(knots_by_input, weights_by_input, strict=True):
        if knots is None:
            curves.append(straight_line(weights[0]))
        else:
            curves.append(_spline_pieces(knots, weights))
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
