"""Which steps a project has, the key of each, and so which results are done and which are stale."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from engine.core.cache import key_of
from engine.core.records import Record
from engine.evaluation.results import Results
from engine.project.project import Project
from engine.study.settings import Study, chosen_settings
from engine.workflow.borrowing import BORROWING_STEPS
from engine.workflow.steps import STEPS, TABLE_STEPS, Step

State = Literal["done", "stale", "waiting"]


def steps_of(study: Study) -> dict[str, Step]:
    if study.table:
        steps = {name: STEPS[name] for name in TABLE_STEPS}
    else:
        has = {
            "inventory": study.inventory,
            "captures": not study.map.model_from,
            "reach": study.reach.enabled and study.area.dem,
            "scenarios": study.scenarios,
            "districts": study.districts,
            "exposure": study.exposure != Study().exposure,
            "check": study.check.events or study.check.official_map or study.check.earlier_edition,
        }
        steps = {name: step for name, step in STEPS.items() if has.get(name, True)}
        steps |= BORROWING_STEPS if study.map.model_from else {}
        if not study.area.dem:  # a factor sets the grid
            steps["area"] = replace(steps["area"], settings=(*steps["area"].settings, "factors"))
    return {
        name: replace(step, needs=tuple(need for need in step.needs if need in steps)) for name, step in steps.items()
    }


@dataclass(frozen=True)
class Plan:
    """It reads no file, so it is quick enough for the window."""

    project: Project

    @cached_property
    def steps(self) -> dict[str, Step]:
        return steps_of(self.project.study)

    @cached_property
    def keys(self) -> dict[str, str]:
        keys: dict[str, str] = {}
        for name, step in self.steps.items():
            settings = chosen_settings(self.project.study.only(step.settings))
            keys[name] = key_of(
                name,
                step.version,
                settings,
                [keys[need] for need in step.needs],
                identify=self.project.fingerprints.get,
            )
        return keys

    def state(self, name: str) -> State:
        if getattr(self.project.results, name) is None:
            return "waiting"
        return "done" if self.project.keys.get(name, "") == self.keys.get(name) else "stale"

    @cached_property
    def results(self) -> Results:
        """Only those that are done."""
        return Results.model_construct(
            **{name: getattr(self.project.results, name) for name in self.steps if self.state(name) == "done"}
        )

    def with_result(self, name: str, key: str, result: Record) -> Project:
        project, keys = self.project, dict(self.project.keys)
        if keys.get(name) != key:  # what was made from an earlier result under this key need not fit this one
            for later in self.after(name):
                if keys.get(later) == self.keys[later]:
                    del keys[later]
        return replace(project, results=project.results.model_copy(update={name: result}), keys=keys | {name: key})

    def after(self, name: str) -> list[str]:
        """The steps that build on this one."""
        found = [name]
        for other, step in self.steps.items():
            if set(step.needs) & set(found):
                found.append(other)
        return found[1:]
