"""One search: an optimizer's moves, scored by the evaluator, within a budget."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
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
from engine.study.method import TrainingSettings, split_run_name

HOPELESS_GAPS = (0.06, 0.02)  # behind the best of the earlier generations, after one fold and after two
MAX_EVALUATIONS = 1_000_000
_TIMED_GENERATIONS = 100  # the horizon of a search that the clock ends

Point = tuple[int, ...]


@dataclass(frozen=True)
class Budget:
    horizon: int  # the generations that the optimizer plans for
    generations: int
    evaluations: int
    seconds: float = math.inf

    @classmethod
    def of(cls, name: str, settings: TrainingSettings) -> "Budget":
        population = settings.population
        most = min(settings.evaluations or MAX_EVALUATIONS, MAX_EVALUATIONS)
        if name in settings.generations_reached:
            return cls(_TIMED_GENERATIONS, max(settings.generations_reached[name], 1), most)
        if settings.minutes:
            searches = sum(split_run_name(run)[1] != "none" for run in settings.all_runs)
            return cls(_TIMED_GENERATIONS, _TIMED_GENERATIONS, most, 60 * settings.minutes / searches)
        evaluations = settings.evaluations or population * settings.generations
        if evaluations > MAX_EVALUATIONS:
            raise InputError(_("The budget is over a million candidates a run."), _("Lower it."))
        generations = -(-evaluations // population)
        return cls(generations, generations, evaluations)


class _Race:
    """Scores the points of one search. It judges by that search's own earlier generations alone."""

    def __init__(self, evaluator: Evaluator, params_at: Callable[[Point], Params]) -> None:
        self._evaluator, self._params_at = evaluator, params_at
        self.results: dict[Point, tuple[float, Outcome]] = {}
        self._leader = np.full(evaluator.fold_count, -np.inf)  # the best candidate's score on each fold

    def run(self, points: list[Point], progress: Progress) -> None:
        folds, scores = self._evaluator.fold_count, np.zeros((len(points), 0))
        for done, end, allowed_gap in zip((0, 1, 2), (1, 2, folds), (*HOPELESS_GAPS, np.inf), strict=True):
            # With few candidates the first two folds are fitted at once, to keep the cores busy.
            wanted = range(done, 2 if done == 0 and len(points) <= 2 else end)
            found = self._evaluator.scores(
                list(map(self._params_at, points)), wanted, progress.part(done / folds, end / folds)
            )
            scores = np.hstack([scores, found[:, : end - done]])
            going = []
            for at, (point, own) in enumerate(zip(points, scores, strict=True)):
                if not np.isfinite(own).all():
                    self.results[point] = -np.inf, Outcome.NOT_CONVERGED
                elif (gap := (self._leader[:end] - own).mean()) > allowed_gap:
                    self.results[point] = self._leader.mean() - gap, Outcome.HOPELESS
                else:
                    going.append(at)
            points, scores = [points[at] for at in going], scores[going]
        self.results |= {point: (own.mean(), Outcome.FINISHED) for point, own in zip(points, scores, strict=True)}
        self._leader = max([self._leader, *scores], key=np.mean)


def search(
    name: str,
    settings: TrainingSettings,
    seed: int,
    evaluator: Evaluator,
    progress: Progress,
    on_generation: Callable[[History], None],
) -> tuple[Params, History]:
    model, optimizer = split_run_name(name)
    fixed, values, budget = fixed_params(model, settings), search_values(model, settings), Budget.of(name, settings)
    levels = tuple(map(len, values.values())) or (1,)

    def params_at(point: Point) -> Params:
        return fixed | {key: options[level] for (key, options), level in zip(values.items(), point, strict=False)}

    moves = OPTIMIZERS[optimizer].moves(
        SearchProblem(levels, settings.population, budget.horizon, settings, random_stream(seed, name))
    )
    race, started, shown_at = _Race(evaluator, params_at), time.monotonic(), -math.inf
    tried: list[Point] = []
    log: list[Array] = []

    def history() -> History:
        generation, score, outcome, is_new = np.vstack(log).T
        score[np.isinf(score)] = np.nan
        return History(
            generation=generation.astype(int), score=score, outcome=outcome.astype(int), is_new=is_new.astype(int)
        )

    positions = next(moves)
    with suppress(StopIteration):
        for generation in range(budget.generations):
            cells = np.minimum((positions * levels).astype(int), np.array(levels) - 1)
            points = list(map(tuple, cells[: budget.evaluations - len(tried)].tolist()))
            new = {point: place for place, point in reversed(list(enumerate(points))) if point not in race.results}
            elapsed = (time.monotonic() - started) / budget.seconds
            race.run(
                sorted(new),
                progress.part(elapsed, elapsed) if elapsed else progress.step(generation, budget.generations),
            )
            log.append(np.array([(generation + 1, *race.results[p], new.get(p) == at) for at, p in enumerate(points)]))
            tried += points
            if time.monotonic() > shown_at + 0.2:
                on_generation(history())
                shown_at = time.monotonic()
            if len(tried) >= budget.evaluations or time.monotonic() > started + budget.seconds:
                break
            positions = moves.send(log[-1][:, 1])
    evaluator.save()
    found = history()
    if np.isnan(found.best_so_far[-1]):
        raise InputError(_("No candidate converged."), _("Narrow the ranges, or scale the factors."))
    return params_at(tried[found.best]), found
