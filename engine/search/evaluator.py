"""Scores candidates on the study's folds. All optimizers of a model share one, and it outlives a crash."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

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
from engine.study.fields import Value

SEARCH_ROWS = 10_000  # on each side of a fold; the chosen settings are then fitted to all rows
_SAVE_EVERY_S = 5
_MAX_KEPT_VALUES = 10**8  # of prepared folds


def objective_score(objective: str, is_event: Array, scores: Array, threshold: float) -> float:
    """Return the named metric of the scores. All but the AUC first split them at the threshold."""
    if objective == "auc":
        return auc(is_event, scores)
    return Confusion.of(is_event, scores, threshold).metrics()[objective]


def _search_masks(samples: Samples, seed: int) -> list[tuple[Array, Array]]:
    """Return each fold's training rows and held-out rows, with the latter thinned to about `SEARCH_ROWS`."""
    draws = random_stream(seed, "held out").random(len(samples.rows))
    masks = []
    # Tuning on the first repeat alone is quicker, and leaves the other repeats to judge it.
    for is_training, is_held_out in samples.fold_masks()[: samples.fold_count]:
        is_drawn = draws * is_held_out.sum() < SEARCH_ROWS
        masks.append((is_training, is_held_out & is_drawn))
    return masks


class _SavedScores(Record):
    candidates: tuple[str, ...]
    scores: Floats  # candidates by folds: NaN if not tried yet, and minus infinity if it did not converge


class Evaluator:
    """Scores one model's candidates by cross-validation, and remembers every score.

    What it remembers changes the time that a search takes, never its result.
    """

    def __init__(self, samples: Samples, fitter: ModelFitter, objective: str, values: dict[str, list[Value]]) -> None:
        self._samples = samples
        self._fitter = fitter
        self._objective = objective
        self._values = values
        self._family = FAMILIES[fitter.model]
        self._masks = _search_masks(samples, fitter.seed)
        self._prepared: dict[int, tuple[Problem, Array]] = {}
        self._lock = threading.Lock()
        self._saved_at = time.monotonic()
        self._key = key_of("evaluator", samples, vars(fitter), objective, values)
        self._scores: dict[str, Array] = defaultdict(lambda: np.full(self.fold_count, np.nan))
        if saved := load(self._key, _SavedScores):
            self._scores.update(zip(saved.candidates, saved.scores, strict=True))

    @property
    def fold_count(self) -> int:
        return len(self._masks)

    def scores(self, candidates: Sequence[Params], folds: range, progress: Progress) -> Array:
        """Return the objective as candidates by folds, with minus infinity where a fit did not converge."""
        tasks = self._unscored_tasks(candidates, folds)

        def work(task: tuple[str, int]) -> None:
            _group, fold = task
            self._score_fold(tasks[task], fold)

        try:
            for _done in in_parallel(
                work, sorted(tasks, key=lambda task: -len(tasks[task])), progress, ahead=len(tasks)
            ):
                if time.monotonic() > self._saved_at + _SAVE_EVERY_S:
                    self.save()
        except BaseException:
            self.save()
            raise
        scores = [self._scores[_candidate_key(params)][folds] for params in candidates]
        return np.array(scores).reshape(len(candidates), len(folds))

    def save(self) -> None:
        """Write all the scores so far to the cache."""
        with self._lock:
            saved = _SavedScores(candidates=tuple(self._scores), scores=np.array(list(self._scores.values())))
        store(self._key, saved)
        self._saved_at = time.monotonic()

    def _unscored_tasks(self, candidates: Sequence[Params], folds: range) -> dict[tuple[str, int], list[Params]]:
        """Group the candidates that lack a score by fold, and by the settings in which they cannot share work."""
        shared_parameter = self._family.shared.parameter if self._family.shared else None
        tasks: dict[tuple[str, int], list[Params]] = defaultdict(list)
        for params in candidates:
            group = _candidate_key({name: value for name, value in params.items() if name != shared_parameter})
            for fold in folds:
                if np.isnan(self._scores[_candidate_key(params)][fold]):
                    tasks[group, fold].append(params)
        return tasks

    def _score_fold(self, candidates: list[Params], fold: int) -> None:
        """Score one group of candidates on one fold, and remember the results."""
        _is_training, is_held_out = self._masks[fold]
        is_event = self._samples.is_event[is_held_out]
        for params, raw in self._raw_scores(candidates, fold):
            score = -np.inf if raw is None else objective_score(self._objective, is_event, raw, threshold=0)
            with self._lock:
                self._scores[_candidate_key(params)][fold] = score

    def _raw_scores(self, candidates: list[Params], fold: int) -> Iterator[tuple[Params, Array | None]]:
        """Yield each candidate with its raw held-out scores, and any others that the shared work gives for free."""
        problem, held_out = self._prepared_fold(fold)
        params = candidates[0]
        shared = self._family.shared
        if shared is None:
            yield params, self._family.fit(problem, params).score(held_out)
            return
        wanted = [candidate[shared.parameter] for candidate in candidates]
        values = self._values.get(shared.parameter, wanted)
        for value, raw in shared.score(problem, held_out, params, wanted, values):
            yield params | {shared.parameter: value}, raw

    def _prepared_fold(self, fold: int) -> tuple[Problem, Array]:
        """Return a fold's training problem and its held-out inputs. They are kept while memory allows."""
        if fold in self._prepared:
            return self._prepared[fold]
        is_training, is_held_out = self._masks[fold]
        rows = self._samples.training_rows(is_training)
        # The best settings of SVM and KNN depend on the number of rows, and they have a limit of their own.
        if not self._family.row_limit:
            rows = rows.at_most(SEARCH_ROWS, self._fitter.seed)
        pipeline, problem = self._fitter.prepare(rows)
        held_out = pipeline.inputs(self._samples.rows.values[is_held_out].T)
        prepared = (problem, held_out)
        if (len(self._prepared) + 1) * problem.inputs.size < _MAX_KEPT_VALUES:
            self._prepared[fold] = prepared
        return prepared


def _candidate_key(params: Params) -> str:
    return json.dumps(params, sort_keys=True)
