"""Support vector machines."""

import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
_spare_memory: list[Array] = []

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


@contextmanager
def _solver(
    problem: Problem, params: Params, patience: int = 1
) -> Iterator[Callable[[float], SupportVectors | Additive | None]]:
    """Fits for any C from one kernel matrix. None means that it did not converge."""
    kernel, gamma, inputs = params["kernel"], params["gamma"], problem.inputs
    cap = patience * iteration_cap(len(inputs), kernel)

    def solve(cost: float) -> SupportVectors | Additive | None:
        model = _solve(inputs, problem, cap, kernel=kernel, gamma=gamma, C=cost)
        return None if model is None else _scorer(model, problem, params)

    with ExitStack() as stack:
        if len(inputs) <= _MAX_MATRIX_ROWS:
            matrix = stack.enter_context(_spare_matrix(problem))
            kernel, inputs = "precomputed", kernel_matrix(*kernel_terms(inputs, inputs, kernel, gamma), kernel, matrix)
        yield solve


@contextmanager
def _spare_matrix(problem: Problem) -> Iterator[Array]:
    """Fresh memory of this size costs more than filling it, so it is reused for as long as the problems live."""
    rows = len(problem.inputs)
    try:
        memory = _spare_memory.pop()
    except IndexError:
        memory = np.empty(_MAX_MATRIX_ROWS**2)
    yield memory[: rows**2].reshape(rows, rows)
    _spare_memory.append(memory)
    weakref.finalize(problem, _spare_memory.clear)


def _fit(problem: Problem, params: Params) -> SupportVectors | Additive:
    with _solver(problem, params, _FINAL_FIT_PATIENCE) as solve:
        scorer = solve(params["c"])
    if scorer is None:
        raise InputError(_("The SVM did not converge."), _("Lower its C or gamma, or scale the factors."))
    return scorer


def _score_costs(
    problem: Problem, held_out: Array, params: Params, wanted: list[float], costs: list[float]
) -> Iterator[tuple[float, Array | None]]:
    """The lowest C can settle all the others: if it does not converge, or if it holds no sample back."""
    least, key = min(costs), (params["kernel"], params["gamma"], min(costs))
    with _solver(problem, params) as solve:
        if key not in problem.memo:
            problem.memo[key] = solve(least)
        first = problem.memo[key]
        if first is None or (
            isinstance(first, SupportVectors) and abs(first.weights).max() < least * problem.weights.min()
        ):
            yield from dict.fromkeys(costs, first.score(held_out) if first else None).items()
            return
        for cost in wanted:
            scorer = first if cost == least else solve(cost)
            yield cost, scorer.score(held_out) if scorer else None


SUPPORT_VECTOR_MACHINE = Family(
    N_("Support vector machine (SVM)"),
    N_("The widest border between events and non-events. Slow to map."),
    _fit,
    {
        "kernel": Parameter(N_("Kernel"), "rbf", ("linear", "poly", "rbf", "sigmoid"), ("poly", "rbf", "sigmoid")),
        "gamma": Parameter(N_("Gamma"), 2.0**-7, (1e-9, 1e3), (2.0 ** np.arange(-15, 4, 2)).tolist()),
        "c": Parameter(N_("Flexibility (C)"), 150.0, (1e-4, 1e5), np.arange(10.0, 201, 10).tolist()),
    },
    SharedWork("c", _score_costs, is_one_fit=False),
    row_limit=20_000,
)
