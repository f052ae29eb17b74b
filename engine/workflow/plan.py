"""Which steps a project has, the key of each, and so which results are done and which are stale."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from engine.core.cache import is_whole, key_of
from engine.core.records import Notice, Record, notice
from engine.project.project import OUTDATED_SOURCE, Project, StoredResult
from engine.recipes.catalogue import recipe_of
from engine.recipes.joint import joint_steps
from engine.recipes.step import AnyStep
from engine.results import AnySlot, Results
from engine.study.analyses import analysis_names
from engine.study.settings import Study

State = Literal["done", "stale", "waiting"]

WHOLE_PROJECT = ""  # in place of an analysis's name. A study that lists no analyses is both
_MOST_STALE_RESULTS = 100  # going back to earlier settings brings these back, with no new training


@dataclass(frozen=True, eq=False)
class Task:
    """A step of one analysis, or of the whole project.

    Its key is a digest of the step's name, every setting that it declares, their files' contents and the keys of its
    needs. Tasks of one key share one result. The method's version is no part of it: an edit makes a result stale,
    but a new method does not.
    """

    analysis: str
    step: AnyStep
    study: Study
    needs: tuple["Task", ...]
    key: str

    def lineage(self) -> list["Task"]:
        """Returns this task and all that it builds on, each once."""
        tasks = [self]
        for task in tasks:
            tasks += [need for need in task.needs if need not in tasks]
        return tasks


class Plan:
    """The tasks of a project, and the state of each. It reads no input, so it is quick enough for the window."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.tasks: dict[str, dict[AnySlot, Task]] = {}  # the analyses, and last the whole project
        study = project.study
        for name in analysis_names(study):
            settings = study.of_analysis(name)
            self._add_tasks(name, settings, recipe_of(settings).steps(settings))
        if study.analyses:
            slots_by_analysis = {name: tasks.keys() for name, tasks in self.tasks.items()}
            self._add_tasks(WHOLE_PROJECT, study, joint_steps(study, slots_by_analysis))

    def _add_tasks(self, analysis: str, study: Study, steps: list[AnyStep]) -> None:
        tasks: dict[AnySlot, Task] = {}
        for step in steps:
            needs = [tasks[slot] for slot in step.needs if slot in tasks]
            for other, slots in step.needs_of_analyses.items():
                needs += [self.tasks[other][slot] for slot in slots if slot in self.tasks[other]]
            key = key_of(
                step.name,
                {setting: study.get(setting) for setting in step.settings},
                [need.key for need in needs],
                list(step.needs_of_analyses),
                identify=self.project.fingerprints.get,
            )
            tasks[step.slot] = Task(analysis, step, study, tuple(needs), key)
        self.tasks[analysis] = tasks

    def all_tasks(self) -> Iterator[Task]:
        """Yields every task after those that it needs."""
        for tasks in self.tasks.values():
            yield from tasks.values()

    def tasks_for(self, slots: Iterable[AnySlot], analysis: str = WHOLE_PROJECT) -> list[Task]:
        """Returns the tasks that fill these slots. A slot that the analysis does not have is passed over."""
        tasks = self.tasks[analysis]
        return [tasks[slot] for slot in slots if slot in tasks]

    def has(self, slot: AnySlot, analysis: str = WHOLE_PROJECT) -> bool:
        """Tells whether an analysis has a step for a slot."""
        return slot in self.tasks[analysis]

    def reads(self, setting: str, analysis: str = WHOLE_PROJECT) -> bool:
        """Tells whether any step of an analysis declares this dotted key."""
        return any(setting in task.step.settings for task in self.tasks[analysis].values())

    def record(self, task: Task) -> Record | None:
        """Returns a task's result if it is done."""
        stored = self.project.results.get(task.key)
        return None if stored is None else stored.record

    def state(self, task: Task) -> State:
        """Returns "done" also for a result of an earlier method, and "stale" if other settings had one."""
        if self.record(task) is not None:
            return "done"
        if any(stored.step == task.step.slot.name for stored in self.project.results.values()):
            return "stale"
        return "waiting"

    def is_ready(self, task: Task) -> bool:
        """Tells whether a task is done, and the cache still has its maps."""
        return self.record(task) is not None and is_whole(self.project.results[task.key].rasters)

    def results(self, analysis: str = WHOLE_PROJECT, only_ready: bool = False) -> Results:
        """Returns the results that are done. Those of the whole project include each analysis's."""
        records = {}
        for slot, task in self.tasks[analysis].items():
            record = self.record(task)
            if record is not None and (not only_ready or self.is_ready(task)):
                records[slot] = record
        if analysis != WHOLE_PROJECT:
            return Results(records)
        return Results(records, {name: self.results(name, only_ready) for name in self.tasks if name != WHOLE_PROJECT})

    def due(self, wanted: Iterable[Task]) -> list[Task]:
        """Returns what must run for these tasks, in order. Lost maps are made again only if something asks for them."""
        asked_keys = {task.key for task in wanted}
        due = {}
        for task in reversed(list(self.all_tasks())):
            if task.key in asked_keys and not self.is_ready(task):
                due[task.key] = task
                asked_keys.update(need.key for need in task.needs)
        return [task for task in self.all_tasks() if due.get(task.key) is task]

    def method_of(self, task: Task) -> int:
        """Returns the version of the method that made a task's result, or that will make it."""
        stored = self.project.results.get(task.key)
        return task.step.method if stored is None else stored.method

    def by_earlier_method(self, analyses: Container[str] | None = None) -> list[Task]:
        """Returns the tasks, of these analyses or of all, whose results an earlier method made."""
        tasks = [task for task in self.all_tasks() if analyses is None or task.analysis in analyses]
        return [task for task in tasks if self.record(task) is not None and self.method_of(task) != task.step.method]

    def method_notices(self, analyses: Container[str] | None = None) -> list[Notice]:
        """Returns a notice for each step whose result an earlier method made."""
        labels = dict.fromkeys(task.step.label for task in self.by_earlier_method(analyses))
        return [
            notice(
                "The step “{step}” was done by an earlier version of Versant, whose method has changed since.",
                step=Notice(template=label, values={}),
            )
            for label in labels
        ]

    def without_earlier_methods(self) -> Project:
        """Returns the project without the results of earlier methods, and without all that was made from them."""
        results = dict(self.project.results)
        for task in self.by_earlier_method():
            for key in (task.key, *_made_from(task.key, results)):
                results.pop(key, None)
        return replace(self.project, results=results)

    def with_result(self, key: str, record: Record) -> Project:
        """Returns the project with a new result. One for which no task has the key any more is passed over."""
        tasks = [task for task in self.all_tasks() if task.key == key]
        if not tasks:
            return self.project
        study = self.project.study
        for task in tasks:
            study = _with_analysis(study, task.analysis, task.step.pinned(task.study, record))
        plan = self if study == self.project.study else Plan(replace(self.project, study=study))
        return plan._with_result_of(plan.tasks[tasks[0].analysis][tasks[0].step.slot], record)

    def _with_result_of(self, task: Task, record: Record) -> Project:
        results = dict(self.project.results)
        previous = results.pop(task.key, None)
        approved_drafts = self.project.approved_drafts
        if (
            task.step.is_training and previous is not None and previous.record is None
        ):  # it was damaged, and a new one need not be the same
            approved_drafts = {}
        if previous is None or (task.step.is_training and previous.record is not record):
            # Samples that already say that their source is outdated stay, and so does the model trained on them.
            unmarked = {key: stored for key, stored in results.items() if stored.method != OUTDATED_SOURCE}
            for key in _made_from(task.key, unmarked):  # they came from some other result under this key
                del results[key]
        elif previous.method != task.step.method:
            results = self._after_change_of_method(task, results)
        sources = tuple(need.key for need in task.needs)
        results[task.key] = StoredResult(task.step.slot.name, task.step.method, record, sources)
        current_keys = {other.key for other in self.all_tasks()}
        for key in [key for key in results if key not in current_keys][:-_MOST_STALE_RESULTS]:
            del results[key]
        return replace(self.project, results=results, approved_drafts=approved_drafts)

    def _after_change_of_method(self, remade: Task, results: dict[str, StoredResult]) -> dict[str, StoredResult]:
        """A lost map came back by a newer method, so what was made from it goes. A trained model stays, and says so."""
        trained_keys: set[str] = set()
        for task in self.all_tasks():
            if task.step.is_training:
                trained_keys.update(need.key for need in task.needs)
        others = {key: stored for key, stored in results.items() if key not in trained_keys}
        lost_keys = set(_made_from(remade.key, others))
        kept = {key: stored for key, stored in results.items() if key not in lost_keys}
        for key in trained_keys.intersection(_made_from(remade.key, results)):
            kept[key] = replace(kept[key], method=OUTDATED_SOURCE)
        return kept


def _made_from(key: str, results: dict[str, StoredResult]) -> list[str]:
    keys = [key]
    for source in keys:
        keys += [other for other, stored in results.items() if source in stored.sources and other not in keys]
    return keys[1:]


def _with_analysis(study: Study, name: str, settings: Study) -> Study:
    if settings is study.of_analysis(name):
        return study
    if name == WHOLE_PROJECT:
        return settings
    return study.set(f"analyses.{analysis_names(study).index(name)}.study", settings)
