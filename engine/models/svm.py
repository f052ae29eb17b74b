"""Support vector machines."""

import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import combinations_with_replacement

import numpy as np

from engine.core.errors import InputError
from engine.core.i18n import N_, _
from engine.core.records import Array
from engine.models.family import Family, Parameter, Params, Problem, SharedWork
from engine.models.scorers.additive import Additive
from engine.models.scorers.dense import POLYNOMIAL_DEGREE, SupportVectors, kernel_matrix, kernel_terms
from engine.models.svm_solver import solve_dual

_MAX_MATRIX_ROWS = 8500  # a kernel matrix of 290 MB on each thread; past it libsvm fits, keeping only some rows
_BLOCK_ROWS = 192
_FINAL_FIT_PATIENCE = 50
_PROBES = 64  # rows of each label
_spare_memory: list[Array] = []

warnings.filterwarnings("ignore", "Solver terminated early")  # read from the fit itself


def iteration_cap(rows: int, kernel: str) -> int:
    """Some polynomial kernels would run for hours, so they get the least patience."""
    return max(rows, 1000) * (10 if kernel == "poly" else 30)


def _library_solution(problem: Problem, params: Params, cost: float, steps: int) -> tuple[Array, float] | None:
    from sklearn.svm import SVC

    model = SVC(C=cost, kernel=params["kernel"], degree=POLYNOMIAL_DEGREE, gamma=params["gamma"], max_iter=steps)
    if model.fit(problem.inputs, problem.is_event, problem.weights).fit_status_:
        return None
    weights = np.zeros(len(problem.inputs))
    weights[model.support_] = model.dual_coef_[0]
    return weights, float(model.intercept_[0])


def _scorer(problem: Problem, params: Params, weights: Array, base: float) -> SupportVectors | Additive:
    vectors, weights = problem.inputs[weights != 0], weights[weights != 0]
    if params["kernel"] == "linear":
        return Additive.linear(weights @ vectors, base)
    return SupportVectors(kernel=params["kernel"], gamma=params["gamma"], base=base, vectors=vectors, weights=weights)


@contextmanager
def _solver(
    problem: Problem, params: Params, patience: int = 1
) -> Iterator[Callable[[float], SupportVectors | Additive | None]]:
    """Fits for any C from one kernel matrix. None means that it did not converge."""
    rows = len(problem.inputs)
    steps = patience * iteration_cap(rows, params["kernel"])
    with _whole_matrix(problem, params) if rows <= _MAX_MATRIX_ROWS else nullcontext() as matrix:

        def solve(cost: float) -> SupportVectors | Additive | None:
            if matrix is None:
                solution = _library_solution(problem, params, cost, steps)
            else:
                solution = solve_dual(matrix, problem.is_event, cost * problem.weights, steps)
            return None if solution is None else _scorer(problem, params, *solution)

        yield solve


@contextmanager
def _whole_matrix(problem: Problem, params: Params) -> Iterator[Array]:
    """Fresh memory of this size costs more than filling it, so it is reused for as long as the problems live."""
    try:
        memory = _spare_memory.pop()
    except IndexError:
        memory = np.empty(_MAX_MATRIX_ROWS**2, np.float32)
    left, right = kernel_terms(problem.inputs, problem.inputs, params["kernel"], params["gamma"])
    matrix = memory[: len(left) ** 2].reshape(len(left), -1)
    with np.errstate(over="ignore"):  # the solver gives up on such a matrix
        sides = [slice(first, first + _BLOCK_ROWS) for first in range(0, len(left), _BLOCK_ROWS)]
        for rows, cols in combinations_with_replacement(sides, 2):
            block = kernel_matrix(left[rows], right[:, cols], params["kernel"]).astype(np.float32)
            matrix[rows, cols], matrix[cols, rows] = block, block.T
    yield matrix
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
    sides = (np.flatnonzero(problem.is_event == side) for side in (True, False))
    probes = problem.inputs[np.concatenate([side[np.arange(_PROBES) * len(side) // _PROBES] for side in sides])].T

    def judged(scorer: SupportVectors | Additive | None) -> Array | None:
        """One that puts nearly all its own rows on one side found no border. Its folds would share no scale."""
        return scorer.score(held_out) if scorer and 0.03 < (scorer.score(probes) > 0).mean() < 0.97 else None

    with _solver(problem, params) as solve:
        if key not in problem.memo:
            problem.memo[key] = solve(least)
        first = problem.memo[key]
        if first is None or (
            isinstance(first, SupportVectors) and abs(first.weights).max() < least * problem.weights.min()
        ):
            yield from dict.fromkeys(costs, judged(first)).items()
            return
        for cost in wanted:
            yield cost, judged(first if cost == least else solve(cost))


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
