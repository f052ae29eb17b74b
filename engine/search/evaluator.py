"""Scores candidates on the study's folds. All optimizers of a model share one, and it outlives a crash."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from engine.core.cache import key_of, load, store
from engine.core.metrics import Confusion, auc
from engine.core.parallel import in_parallel
from engine.core.progress import Progress
from engine.core.records import Array, Floats, Record
from engine.core.seeds import random_stream
from engine.models.catalogue import FAMILIES
from engine.models.family import Params, Problem
from engine.models.fitted import ModelFitter
from engine.samples.records import Samples

SEARCH_ROWS = 10_000  # on each side of a fold; the chosen settings are then fitted to all rows
_SAVE_EVERY_S = 5
_MAX_KEPT_VALUES = 10**8  # of prepared folds


def objective_score(objective: str, is_event: Array, scores: Array, threshold: float) -> float:
    return (
        auc(is_event, scores) if objective == "auc" else Confusion.of(is_event, scores, threshold).metrics()[objective]
    )


class _Memory(Record):
    candidates: tuple[str, ...]
    scores: Floats  # candidates by folds: NaN if not tried yet, and minus infinity if it did not converge


class Evaluator:
    """What it remembers changes the time that a search takes, never its result."""

    def __init__(self, samples: Samples, fitter: ModelFitter, objective: str, values: dict[str, list[Any]]) -> None:
        self._samples, self._recipe, self._objective, self._values = samples, fitter, objective, values
        # Tuning on the first repeat alone is quicker, and leaves the other repeats to judge it.
        self._masks, self._family = samples.fold_masks()[: samples.fold_count], FAMILIES[fitter.model]
        ranks = random_stream(fitter.seed, "held out").random(len(samples.rows))
        self._masks = [(train, held_out & (ranks * held_out.sum() < SEARCH_ROWS)) for train, held_out in self._masks]
        self._prepared: dict[int, tuple[Problem, Array]] = {}
        self._lock, self._saved_at = threading.Lock(), time.monotonic()
        self._key = key_of("evaluator", samples, vars(fitter), objective, values)
        self._scores: dict[str, Array] = defaultdict(lambda: np.full(self.fold_count, np.nan))
        if memory := load(self._key, _Memory):
            self._scores.update(zip(memory.candidates, memory.scores, strict=True))

    @property
    def fold_count(self) -> int:
        return len(self._masks)

    def scores(self, candidates: Sequence[Params], folds: range, progress: Progress) -> Array:
        """Candidates by folds."""
        shared = self._family.shared.parameter if self._family.shared else None
        tasks: dict[tuple[str, int], list[Params]] = defaultdict(list)
        for params in candidates:
            for fold in folds:
                if np.isnan(self._scores[_name(params)][fold]):
                    tasks[_name({name: value for name, value in params.items() if name != shared}), fold].append(params)

        def work(task: tuple[str, int]) -> None:
            fold = task[1]
            is_event = self._samples.is_event[self._masks[fold][1]]
            for params, raw in self._raw_scores(tasks[task], fold):
                score = -np.inf if raw is None else objective_score(self._objective, is_event, raw, 0)
                with self._lock:
                    self._scores[_name(params)][fold] = score

        try:
            for _done in in_parallel(
                work, sorted(tasks, key=lambda task: -len(tasks[task])), progress, ahead=len(tasks)
            ):
                if time.monotonic() > self._saved_at + _SAVE_EVERY_S:
                    self.save()
        except BaseException:
            self.save()
            raise
        return np.array([self._scores[_name(params)][folds] for params in candidates]).reshape(
            len(candidates), len(folds)
        )

    def save(self) -> None:
        with self._lock:
            memory = _Memory(candidates=tuple(self._scores), scores=np.array(list(self._scores.values())))
        store(self._key, memory)
        self._saved_at = time.monotonic()

    def _raw_scores(self, candidates: list[Params], fold: int) -> Iterator[tuple[Params, Array | None]]:
        problem, held_out = self._fold(fold)
        params, shared = candidates[0], self._family.shared
        if shared is None:
            yield params, self._family.fit(problem, params).score(held_out)
            return
        wanted = [candidate[shared.parameter] for candidate in candidates]
        values = self._values.get(shared.parameter, wanted)
        for value, raw in shared.score(problem, held_out, params, wanted, values):
            yield params | {shared.parameter: value}, raw

    def _fold(self, fold: int) -> tuple[Problem, Array]:
        if fold in self._prepared:
            return self._prepared[fold]
        train, held_out = self._masks[fold]
        rows = self._samples.training_rows(train)
        # The best settings of SVM and KNN depend on the number of rows, and they have a limit of their own.
        pipeline, problem = self._recipe.prepare(
            rows if self._family.row_limit else rows.at_most(SEARCH_ROWS, self._recipe.seed)
        )
        prepared = problem, pipeline.inputs(self._samples.rows.values[held_out].T)
        if (len(self._prepared) + 1) * problem.inputs.size < _MAX_KEPT_VALUES:
            self._prepared[fold] = prepared
        return prepared


def _name(params: Params) -> str:
    return json.dumps(params, sort_keys=True)
