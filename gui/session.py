"""The open project: its edits, its undo, and the job that brings its steps up to date."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from engine.core.cache import is_whole
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.records import fields_of
from engine.evaluation.results import Results
from engine.project.file import Origin
from engine.project.project import Project
from engine.search.records import RunNews, Training
from engine.search.training import repeatable
from engine.study.settings import Study, without_lost_names
from engine.workflow.plan import Plan
from engine.workflow.runner import Runner, StepNews
from engine.workflow.steps import STEPS
from gui.jobs import Job, Latest

_MOST_EARLIER_RESULTS = 100


class Session(QObject):
    changed = Signal()
    progressed = Signal()
    run_news = Signal(object)

    def __init__(self, project: Project, origin: Origin | None) -> None:
        super().__init__()
        self.origin, self.saved = origin, project
        self.job: Job | None = None
        self.job_steps: tuple[str, ...] = ()
        self.problem: InputError | None = None
        self._undo: list[Study] = []
        self._redo: list[Study] = []
        self._tried: set[tuple[str, str]] = set()
        self._earlier: dict[str, Any] = {}
        self._looker = Latest(self)
        self._looker.done.connect(self.adopt_inputs)
        self._set(project)

    @property
    def project(self) -> Project:
        return self.plan.project

    @property
    def study(self) -> Study:
        return self.plan.project.study

    @property
    def is_modified(self) -> bool:
        return (self.study, self.project.keys) != (self.saved.study, self.saved.keys)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def edit(self, key: str, value: Any) -> None:
        """Raises a `ValidationError` for a value that the setting does not allow."""
        self.change(self.study.set(key, value))

    def change(self, study: Study) -> None:
        if study.training != self.study.training:  # other searches get their minutes anew
            study = study.set("training.generations_reached", {})
        if (study := without_lost_names(study)) != self.study:
            self._undo.append(self.study)
            self._redo.clear()
            self._use(self._unapproved_if_changed(replace(self.project, study=study)).study)

    def undo(self) -> None:
        self._step_through(self._undo, self._redo)

    def redo(self) -> None:
        self._step_through(self._redo, self._undo)

    def check_inputs(self) -> None:
        """Notices files that have changed or gone."""
        project = self.project
        self._looker.ask(lambda _progress: project.with_inputs_checked())

    def lacks(self, steps: Iterable[str]) -> list[str]:
        return [name for name in steps if name in self.plan.steps and getattr(self.results, name) is None]

    def would_train(self, steps: Iterable[str]) -> bool:
        is_needed = any(name == "training" or name in self.plan.after("training") for name in steps)
        return is_needed and bool(self.lacks(["training"])) and not self.study.map.model_from

    def want(self, steps: Iterable[str]) -> None:
        """Makes what is lacking, unless that takes a training, or has just failed or been cancelled."""
        lacking = self.lacks(steps)
        attempt = {(name, self.plan.keys[name]) for name in lacking}
        if not self.job and not attempt <= self._tried and not self.would_train(lacking):
            self.run(lacking)

    def run(self, steps: Iterable[str], then: Callable[[Runner, Progress], Any] | None = None) -> Job:
        if self.job:
            self.job.cancel()
        project, wanted = self.project, tuple(steps)

        def work(progress: Progress) -> Any:
            runner = Runner(project)
            progress.publish(runner.project)
            return then(runner, progress) if then else runner.run(wanted, progress)

        self.job, self.job_steps, self.problem = Job(self, work, poll_ms=40), wanted, None
        self.job.news.connect(self._hear)
        self.job.moved.connect(self.progressed)
        self.job.failed.connect(self._fail)
        self.job.ended.connect(self._job_ended)
        self.changed.emit()
        return self.job

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def try_again(self) -> None:
        self._tried.clear()
        self.problem = None
        self._set(self.project)

    def _unapproved_if_changed(self, project: Project) -> Project:
        """An approval is of one map."""
        if project.study.report.status == "draft" or Plan(project).keys.get("zoning") == self.plan.keys.get("zoning"):
            return project
        return replace(project, study=project.study.set("report.status", "draft"))

    def _step_through(self, source: list[Study], target: list[Study]) -> None:
        if source:
            target.append(self.study)
            self._use(source.pop())

    def _use(self, study: Study) -> None:
        before, has_new_paths = self.plan, set(study.paths()) != set(self.study.paths())
        project = self._with_earlier_results(replace(self.project, study=study))
        if self.job and any(Plan(project).keys.get(name) != before.keys.get(name) for name in self.job_steps):
            self.job_steps = ()
            self.job.blockSignals(True)
            self.job.cancel()
            self.job = None
        self._tried.clear()
        self.problem = None
        self._set(project)
        if has_new_paths:
            self.check_inputs()

    def _with_earlier_results(self, project: Project) -> Project:
        """Going back to earlier settings brings their results back too, with no new training."""
        self._earlier |= {key: getattr(project.results, name) for name, key in project.keys.items() if name in STEPS}
        self._earlier = dict(list(self._earlier.items())[-_MOST_EARLIER_RESULTS:])
        known = {name: key for name, key in Plan(project).keys.items() if self._earlier.get(key)}
        results = project.results.model_copy(update={name: self._earlier[key] for name, key in known.items()})
        return replace(project, results=results, keys={**project.keys, **known})

    def _set(self, project: Project) -> None:
        self.plan = Plan(project)
        done = fields_of(self.plan.results)
        self.results = Results.model_construct(
            **{name: result for name, result in done.items() if result and is_whole(result)}
        )
        self.changed.emit()

    def adopt_inputs(self, seen: Project) -> None:
        fingerprints = {**self.project.fingerprints, **seen.fingerprints}
        if (fingerprints, seen.missing) != (self.project.fingerprints, self.project.missing):
            self._set(
                self._unapproved_if_changed(replace(self.project, fingerprints=fingerprints, missing=seen.missing))
            )

    def _hear(self, news: object) -> None:
        if isinstance(news, RunNews):
            self.run_news.emit(news)
        elif isinstance(news, Project):
            self.adopt_inputs(news)
        elif isinstance(news, StepNews):
            study = repeatable(self.study, news.result) if isinstance(news.result, Training) else self.study
            plan = Plan(replace(self.project, study=study))
            if plan.keys.get(news.name) == news.key:
                self._set(plan.with_result(news.name, news.key, news.result))

    def _fail(self, problem: InputError) -> None:
        self.problem = problem

    def _job_ended(self) -> None:
        self._tried |= {(name, self.plan.keys[name]) for name in self.lacks(self.job_steps)}
        self.job, self.job_steps = None, ()
        self.changed.emit()
