"""Support vector machines."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.i18n import N_, _
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem, SharedWork
from engine.models.scorers.additive import Additive
from engine.models.scorers.dense import POLYNOMIAL_DEGREE, SupportVectors, kernel_matrix, kernel_terms

_MAX_MATRIX_ROWS = 6000  # a shared kernel matrix of 290 MB on each thread
_FINAL_FIT_PATIENCE = 50

warnings.filterwarnings("ignore", "Solver terminated early")  # read from the fit itself


def iteration_cap(rows: int, kernel: str) -> int:
    """Some polynomial kernels would run for hours, so they get the least patience."""
    return max(rows, 1000) * (10 if kernel == "poly" else 30)


def _solve(inputs: Array, problem: Problem, cap: int, **settings: Any) -> Any | None:
    import sklearn
    from sklearn.svm import SVC

    balance = {True: 1.0, False: float(problem.weights[~problem.is_event][0])}
    model = SVC(degree=POLYNOMIAL_DEGREE, class_weight=balance, max_iter=cap, random_state=0, **settings)
    with sklearn.config_context(assume_finite=True):
        model.fit(inputs, problem.is_event)
    return None if model.fit_status_ else model


def _scorer(model: Any, problem: Problem, params: Params) -> SupportVectors | Additive:
    vectors, weights, base = problem.inputs[model.support_], model.dual_coef_[0], float(model.intercept_[0])
    if params["kernel"] == "linear":
        return Additive.linear(weights @ vectors, base)
    return SupportVectors(kernel=params["kernel"], gamma=params["gamma"], base=base, vectors=vectors, weights=weights)


def _fit_each_c(
    problem: Problem, params: Params, costs: list[float], cap: int
) -> Iterator[SupportVectors | Additive | None]:
    """One kernel matrix serves them all."""
    kernel, gamma, inputs = params["kernel"], params["gamma"], problem.inputs
    if len(inputs) <= _MAX_MATRIX_ROWS:
        kernel, inputs = "precomputed", kernel_matrix(*kernel_terms(inputs, inputs, kernel, gamma), kernel)
    for cost in costs:
        model = _solve(inputs, problem, cap, kernel=kernel, gamma=gamma, C=cost)
        yield None if model is None else _scorer(model, problem, params)


def _fit(problem: Problem, params: Params) -> SupportVectors | Additive:
    scorer = next(
        _fit_each_c(
            problem, params, [params["c"]], _FINAL_FIT_PATIENCE * iteration_cap(len(problem.inputs), params["kernel"])
        )
    )
    if scorer is None:
        raise InputError(_("The SVM did not converge."), _("Lower its C or gamma, or scale the factors."))
    return scorer


def _score_costs(
    problem: Problem, held_out: Array, params: Params, costs: list[float], _all: list[float]
) -> Iterator[tuple[float, Array | None]]:
    for cost, scorer in zip(
        costs, _fit_each_c(problem, params, costs, iteration_cap(len(problem.inputs), params["kernel"])), strict=True
    ):
        yield cost, None if scorer is None else scorer.score(held_out)


SUPPORT_VECTOR_MACHINE = Family(
    N_("Support vector machine (SVM)"),
    N_("The widest border between events and non-events. Slow to map."),
    _fit,
    {
        "kernel": Parameter(N_("Kernel"), "rbf", ("linear", "poly", "rbf", "sigmoid"), ("poly", "rbf", "sigmoid")),
        "gamma": Parameter(N_("Gamma"), 2.0**-7, (1e-9, 1e3), (2.0 ** np.arange(-15, 4, 2)).tolist()),
        "c": Parameter(N_("Flexibility (C)"), 150.0, (1e-4, 1e5), np.arange(10.0, 201, 10).tolist()),
    },
    SharedWork("c", _score_costs),
    row_limit=20_000,
)
