"""One search: an optimizer's moves, scored by the evaluator, within a budget."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.records import Array
from engine.core.seeds import random_stream
from engine.models.catalogue import fixed_params, search_values
from engine.models.family import Params
from engine.search.catalogue import OPTIMIZERS
from engine.search.evaluator import Evaluator
from engine.search.optimizer import SearchProblem
from engine.search.records import History, Outcome
from engine.study.fields import Value
from engine.study.method import TrainingSettings, split_run_name

HOPELESS_GAPS = (0.06, 0.02)  # behind the best of the earlier generations, after one fold and after two
MAX_EVALUATIONS = 1_000_000
_TIMED_GENERATIONS = 100  # the horizon of a search that the clock ends

_REPORT_EVERY_S = 0.2

Point = tuple[int, ...]  # a candidate, as the index of its value on each axis


@dataclass(frozen=True)
class Budget:
    """Holds the limits of one search. The first that is reached ends it."""

    horizon: int  # the generations that the optimizer plans for
    generations: int
    evaluations: int
    seconds: float = math.inf

    @classmethod
    def of(cls, name: str, settings: TrainingSettings) -> "Budget":
        """Return the budget of the named run: what a timed search once reached, or else minutes, or else a count."""
        most_evaluations = min(settings.evaluations or MAX_EVALUATIONS, MAX_EVALUATIONS)
        if name in settings.generations_reached:
            generations = max(settings.generations_reached[name], 1)
            return cls(horizon=_TIMED_GENERATIONS, generations=generations, evaluations=most_evaluations)
        if settings.minutes:
            search_count = sum(split_run_name(run)[1] != "none" for run in settings.all_runs)
            return cls(
                horizon=_TIMED_GENERATIONS,
                generations=_TIMED_GENERATIONS,
                evaluations=most_evaluations,
                seconds=60 * settings.minutes / search_count,
            )
        evaluations = settings.evaluations or settings.population * settings.generations
        if evaluations > MAX_EVALUATIONS:
            raise InputError(_("The budget is over a million candidates a run."), _("Lower it."))
        generations = math.ceil(evaluations / settings.population)
        return cls(horizon=generations, generations=generations, evaluations=evaluations)


@dataclass(frozen=True)
class _SearchSpace:
    """Maps the optimizers' unit cube to a model's settings. Each setting that is searched is one axis."""

    fixed: Params
    values: dict[str, list[Value]]

    @property
    def levels(self) -> tuple[int, ...]:
        """Return the number of values on each axis. With nothing to search, there is one axis of one value."""
        if not self.values:
            return (1,)
        return tuple(len(options) for options in self.values.values())

    def points_at(self, positions: Array) -> list[Point]:
        """Return the candidate at each position in the unit cube."""
        levels = np.array(self.levels)
        indices = np.minimum((positions * levels).astype(int), levels - 1)
        return [tuple(row) for row in indices.tolist()]

    def params_at(self, point: Point) -> Params:
        """Return all of the model's settings for a candidate."""
        params = dict(self.fixed)
        for axis, (name, options) in enumerate(self.values.items()):
            params[name] = options[point[axis]]
        return params


class _Race:
    """Scores the points of one search, and drops the hopeless ones after their first folds.

    It judges by that search's own earlier generations alone.
    """

    def __init__(self, evaluator: Evaluator, space: _SearchSpace) -> None:
        self._evaluator = evaluator
        self._space = space
        self._leader = np.full(evaluator.fold_count, -np.inf)  # the best candidate's score on each fold
        self.results: dict[Point, tuple[float, Outcome]] = {}

    def run(self, points: list[Point], progress: Progress) -> None:
        """Add the score and the outcome of each point to `results`."""
        fold_count = self._evaluator.fold_count
        scores = np.zeros((len(points), 0))
        stages = [(0, 1, HOPELESS_GAPS[0]), (1, 2, HOPELESS_GAPS[1]), (2, fold_count, np.inf)]
        for first_fold, end_fold, allowed_gap in stages:
            folds = range(first_fold, end_fold)
            # With few candidates the first two folds are fitted at once, to keep the cores busy.
            fitted_folds = range(2) if first_fold == 0 and len(points) <= 2 else folds
            candidates = [self._space.params_at(point) for point in points]
            stage_progress = progress.part(first_fold / fold_count, end_fold / fold_count)
            stage_scores = self._evaluator.scores(candidates, fitted_folds, stage_progress)
            scores = np.hstack([scores, stage_scores[:, : len(folds)]])
            survivors = self._eliminate(points, scores, allowed_gap)
            points = [points[index] for index in survivors]
            scores = scores[survivors]
        for point, point_scores in zip(points, scores, strict=True):
            self.results[point] = (point_scores.mean(), Outcome.FINISHED)
        self._leader = max([self._leader, *scores], key=np.mean)

    def _eliminate(self, points: list[Point], scores: Array, allowed_gap: float) -> list[int]:
        """Record the points that failed or fell too far behind, and return the indices of the others."""
        leader_so_far = self._leader[: scores.shape[1]]
        survivors = []
        for index, point in enumerate(points):
            if not np.isfinite(scores[index]).all():
                self.results[point] = (-np.inf, Outcome.NOT_CONVERGED)
                continue
            gap = (leader_so_far - scores[index]).mean()
            if gap > allowed_gap:
                self.results[point] = (self._leader.mean() - gap, Outcome.HOPELESS)
            else:
                survivors.append(index)
        return survivors


class _SearchLog:
    """Collects the candidates of a search, generation by generation."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self._seen: set[Point] = set()
        self._generations: list[Array] = []  # each is candidates by the four fields of a `History`

    def add_generation(self, points: list[Point], results: dict[Point, tuple[float, Outcome]]) -> None:
        """Append the points of the next generation, with their results."""
        generation = len(self._generations) + 1
        rows = []
        for point in points:
            score, outcome = results[point]
            is_new = point not in self._seen
            self._seen.add(point)
            rows.append((generation, score, outcome, is_new))
        self._generations.append(np.array(rows))
        self.points += points

    def history(self) -> History:
        """Return the history so far."""
        generation, score, outcome, is_new = np.vstack(self._generations).T
        score[np.isinf(score)] = np.nan
        return History(
            generation=generation.astype(int), score=score, outcome=outcome.astype(int), is_new=is_new.astype(int)
        )


def search(
    name: str,
    settings: TrainingSettings,
    seed: int,
    evaluator: Evaluator,
    progress: Progress,
    on_generation: Callable[[History], None],
) -> tuple[Params, History]:
    """Run the named run's optimizer until its budget is spent, and return the best settings and the history.

    `on_generation` gets the history so far, at most a few times a second.
    """
    model, optimizer = split_run_name(name)
    space = _SearchSpace(fixed_params(model, settings), search_values(model, settings))
    budget = Budget.of(name, settings)
    problem = SearchProblem(space.levels, settings.population, budget.horizon, settings, random_stream(seed, name))
    moves = OPTIMIZERS[optimizer].moves(problem)
    race = _Race(evaluator, space)
    log = _SearchLog()
    started = time.monotonic()
    reported_at = -math.inf

    positions = next(moves)
    for generation in range(budget.generations):
        evaluations_left = budget.evaluations - len(log.points)
        points = space.points_at(positions)[:evaluations_left]
        new_points = sorted({point for point in points if point not in race.results})
        time_share = (time.monotonic() - started) / budget.seconds  # 0 without a limit in minutes
        if time_share:
            race.run(new_points, progress.part(time_share, time_share))
        else:
            race.run(new_points, progress.step(generation, budget.generations))
        log.add_generation(points, race.results)
        if time.monotonic() > reported_at + _REPORT_EVERY_S:
            on_generation(log.history())
            reported_at = time.monotonic()
        if len(log.points) >= budget.evaluations or time.monotonic() > started + budget.seconds:
            break
        scores = np.array([race.results[point][0] for point in points])
        try:
            positions = moves.send(scores)
        except StopIteration:  # a grid can end before the budget does
            break

    evaluator.save()
    history = log.history()
    if np.isnan(history.best_so_far[-1]):
        raise InputError(_("No candidate converged."), _("Narrow the ranges, or scale the factors."))
    return space.params_at(log.points[history.best]), history
