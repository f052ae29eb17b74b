"""Brings steps up to date, reusing whatever the project or the cache already holds."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from engine.core import cache
from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.progress import SILENT, Progress
from engine.core.records import Record
from engine.project.project import Project
from engine.recipes.catalogue import what_is_lacking
from engine.recipes.ground import GROUND_SLOTS
from engine.results import AnySlot, Results
from engine.sources.inputs import not_found
from engine.workflow.plan import WHOLE_PROJECT, Plan, Task


@dataclass(frozen=True)
class StepNews:
    """Published as each step ends, so that a later failure or a cancel loses nothing."""

    key: str
    record: Record


@dataclass(frozen=True)
class AnalysisNews:
    """What a step publishes while it runs, with the key of its task."""

    key: str
    news: object


class Runner:
    """Runs the steps of a project, whose inputs it first reads as they are now."""

    def __init__(self, project: Project) -> None:
        self.plan = Plan(project.with_inputs_checked())
        self.seconds: dict[str, float] = defaultdict(float)  # by step

    @property
    def project(self) -> Project:
        return self.plan.project

    def run(self, slots: Iterable[AnySlot], progress: Progress = SILENT, analysis: str = WHOLE_PROJECT) -> Results:
        """Makes these results of one analysis, and returns all that it has. Slots that it lacks are passed over."""
        self.run_each({analysis: tuple(slots)}, progress)
        return self.plan.results(analysis)

    def run_everywhere(self, slots: Iterable[AnySlot], progress: Progress = SILENT) -> Results:
        """Makes these results of every analysis and of the whole project, and returns those of the project."""
        wanted = tuple(slots)
        self.run_each(dict.fromkeys(self.plan.tasks, wanted), progress)
        return self.plan.results()

    def run_each(self, wanted: Mapping[str, Sequence[AnySlot]], progress: Progress = SILENT) -> None:
        """Makes the results that are wanted of each analysis."""

        def due() -> list[Task]:
            """A result can change the keys, or the standing, of those after it. So this is asked after each."""
            return self.plan.due(task for name, slots in wanted.items() for task in self.plan.tasks_for(slots, name))

        _refuse_incomplete(due())
        done_share = 0.0
        while tasks := due():
            share = (1 - done_share) * tasks[0].step.seconds / sum(task.step.seconds for task in tasks)
            self._run_task(tasks[0], progress.part(done_share, done_share + share))
            done_share += share

    def _run_task(self, task: Task, progress: Progress) -> None:
        started = time.perf_counter()
        label = _(task.step.label)

        def report(fraction: float, text: str) -> None:
            progress.report(fraction, f"{task.analysis}: {text}" if task.analysis else text)

        def publish(news: object) -> None:
            progress.publish(AnalysisNews(task.key, news))

        own_progress = replace(progress, report=report, on_news=publish, text=label)
        own_progress(0)
        try:
            record = self._compute(task, own_progress)
        except InputError as error:
            error.analysis = task.analysis
            raise
        self.plan = Plan(self.plan.with_result(task.key, record))
        progress.publish(StepNews(task.key, record))
        self.seconds[task.step.slot.name] += time.perf_counter() - started

    def _compute(self, task: Task, progress: Progress) -> Record:
        step = task.step
        study = task.study.only(step.settings)
        analyses = {name: self._needed(task, name, slots) for name, slots in step.needs_of_analyses.items()}
        results = Results(self._needed(task, task.analysis, step.needs).records, analyses, step.needs)
        needed_records = [self.plan.record(need) for need in task.needs]
        key = cache.key_of(step.name, step.method, study, needed_records, list(analyses))
        record: Record | None = cache.load(key, step.slot.kind)
        if record is None:
            record = step.run(study, results, progress)
            if step.is_final(record):
                cache.store(key, record)
        if not cache.is_whole(record):
            raise InputError(
                _("A working file in {folder} is missing or damaged.").format(folder=cache.cache_folder()),
                _("Empty that folder, then run the step again."),
            )
        return record

    def _needed(self, task: Task, analysis: str, declared: tuple[AnySlot, ...]) -> Results:
        records = {}
        for need in task.needs:
            record = self.plan.record(need)
            if need.analysis == analysis and record is not None:
                records[need.step.slot] = record
        return Results(records, declared=declared)


def _refuse_incomplete(tasks: list[Task]) -> None:
    """Says so before, and not after, a long training."""
    for task in tasks:
        is_of_an_analysis = not task.study.analyses
        lack = what_is_lacking(task.study) if is_of_an_analysis and task.step.slot not in GROUND_SLOTS else ""
        if lack:
            error = InputError(_("The study is not complete."), lack)
            error.analysis = task.analysis
            raise error
    for task in tasks:
        for path in task.study.only(task.step.settings).paths():
            if not path.exists():
                raise not_found(path)
