"""Brings steps up to date, reusing whatever the project or the cache already holds."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from engine.core import cache
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import SILENT, Progress
from engine.core.records import Record
from engine.evaluation.results import Results
from engine.project.project import Project
from engine.search.records import Training
from engine.search.training import repeatable
from engine.sources.inputs import not_found
from engine.workflow.plan import Plan
from engine.workflow.steps import what_is_lacking

_BEFORE_SAMPLES = ("area", "inventory", "factors")


@dataclass(frozen=True)
class StepNews:
    """Published as each step ends, so that a later failure or a cancel loses nothing."""

    name: str
    key: str
    result: Record


class Runner:
    def __init__(self, project: Project) -> None:
        self.plan = Plan(project.with_inputs_checked())
        self.seconds: dict[str, float] = defaultdict(float)

    @property
    def project(self) -> Project:
        return self.plan.project

    def run(self, wanted: Iterable[str], progress: Progress = SILENT) -> Results:
        """Steps that the study does not have are passed over."""
        due = self._due([name for name in wanted if name in self.plan.steps])
        if set(due) - set(_BEFORE_SAMPLES) and (lack := what_is_lacking(self.project.study)):
            raise InputError(_("The study is not complete."), lack)
        declared = [key for name in due for key in self.plan.steps[name].settings]
        for path in self.project.study.only(declared).paths():
            if not path.exists():  # say so before, not after, a long training
                raise not_found(path)
        total, done = sum(self.plan.steps[name].seconds for name in due), 0.0
        for name in due:
            step, started = self.plan.steps[name], time.perf_counter()
            part = progress.part(done / total, (done + step.seconds) / total, _(step.label))
            part(0)
            self._keep(name, self._compute(name, part))
            progress.publish(StepNews(name, self.plan.keys[name], getattr(self.project.results, name)))
            self.seconds[name] += time.perf_counter() - started
            done += step.seconds
        return self.plan.results

    def _due(self, wanted: list[str]) -> list[str]:
        """A result whose maps have left the cache is made again, but only if something asks for it."""
        asked, due = set(wanted), []
        for name in reversed(self.plan.steps):
            if name in asked and not (
                self.plan.state(name) == "done" and cache.is_whole(getattr(self.plan.results, name))
            ):
                due.append(name)
                asked.update(self.plan.steps[name].needs)
        return due[::-1]

    def _compute(self, name: str, progress: Progress) -> Record:
        step = self.plan.steps[name]
        study = self.project.study.only(step.settings)
        found = Results.model_construct(**{need: getattr(self.project.results, need) for need in step.needs})
        key = cache.key_of(name, study, found)
        result = cache.load(key, get_args(Results.model_fields[name].annotation)[0])
        if result is None:
            result = step.run(study, found, progress)
            if not (isinstance(result, Training) and result.failures):  # the cause may have gone by the next try
                cache.store(key, result)
        return result

    def _keep(self, name: str, result: Record) -> None:
        if isinstance(result, Training):
            self.plan = Plan(replace(self.project, study=repeatable(self.project.study, result)))
        self.plan = Plan(self.plan.with_result(name, self.plan.keys[name], result))
