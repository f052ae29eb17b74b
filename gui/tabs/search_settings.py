"""The folded editors of the Optimizer tab: the budget, and each model's settings and ranges."""

from typing import Any

from pydantic import ValidationError
from PySide6.QtWidgets import QHeaderView, QWidget

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.models.catalogue import FAMILIES, fixed_params, search_values
from engine.models.meanings import MEANINGS
from engine.study.method import TrainingSettings
from gui.session import Session
from gui.widgets.basics import Choice, Fault, column, row
from gui.widgets.forms import StudyForm
from gui.widgets.tables import EditableTable
from gui.widgets.typed import refusal_text, shown, typed_list, typed_value

_USUAL_MINUTES = 5


class BudgetForm(StudyForm):
    """Shows only the one kind of budget that governs."""

    def __init__(self, session: Session) -> None:
        self._session, self.kind = session, Choice(self._choose)
        names = "objective population generations evaluations minutes max_rows"
        super().__init__(session, "training", names, explains=True)
        self.insert_before("generations", _("Budget"), self.kind)

    def _choose(self, kind: str) -> None:
        training = self._session.study.training
        evaluations = training.evaluations or training.population * training.generations
        self._session.edit(
            "training",
            training.but(
                evaluations=evaluations if kind == "evaluations" else None,
                minutes=(training.minutes or _USUAL_MINUTES) if kind == "minutes" else None,
            ),
        )

    def refresh(self) -> None:
        super().refresh()
        training, kinds = self._session.study.training, ("generations", "evaluations", "minutes")
        kind = "minutes" if training.minutes else "evaluations" if training.evaluations else "generations"
        self.kind.offer({name: _(TrainingSettings.model_fields[name].title or name) for name in kinds}, kind)
        self.show_rows(generations=kind == "generations", evaluations=training.evaluations, minutes=training.minutes)


class RangesEditor(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.model, self.fault = session, Choice(lambda _model: self.refresh()), Fault()
        self.model.offer({name: _(family.label) for name, family in FAMILIES.items() if family.parameters}, "sgb")
        self.model.setMinimumContentsLength(34)
        self.table = EditableTable(
            [_("Setting"), _("Fixed"), _("Values to search"), _("What it does")], self._edit, (0, 3)
        )
        header = self.table.horizontalHeader()
        header.setMinimumSectionSize(self.fontMetrics().averageCharWidth() * 16)
        for place in (0, 1):
            header.setSectionResizeMode(place, QHeaderView.ResizeMode.ResizeToContents)
        self.setLayout(column(row(self.model, None), self.table, self.fault))

    def _edit(self, place: int, column: int, text: str) -> None:
        try:
            self._session.edit(
                "training", self._edited(list(FAMILIES[self.model.value].parameters)[place], column, text)
            )
            self.refresh()
        except (InputError, ValidationError) as error:
            self.refresh()
            self.fault.say(refusal_text(error))

    def _edited(self, name: str, column: int, text: str) -> TrainingSettings:
        """An emptied cell goes back to its default."""
        training, model = self._session.study.training, self.model.value
        is_whole, searched = isinstance(FAMILIES[model].parameters[name].default, int), search_values(model, training)
        params, ranges = (dict[str, Any](own.get(model, {})) for own in (training.params, training.ranges))
        (params if column == 1 else ranges).pop(name, None)
        if text and column == 1:
            params[name] = typed_value(text, is_whole)
            if name in searched:  # fixing it would otherwise end its search too
                ranges[name] = searched[name]
        elif text:
            ranges[name] = typed_list(text, is_whole)
        changed = training.but(params=training.params | {model: params}, ranges=training.ranges | {model: ranges})
        fixed_params(model, changed)
        search_values(model, changed)
        return changed

    def refresh(self) -> None:
        training, model = self._session.study.training, self.model.value
        self.fault.say("")
        try:
            fixed, values = fixed_params(model, training), search_values(model, training)
        except InputError as problem:
            self.fault.say(str(problem))
            return
        self.table.show_rows(
            [
                (_(own.label), shown(fixed[name]), shown(values.get(name)), _(MEANINGS.get(name, "")))
                for name, own in FAMILIES[model].parameters.items()
            ]
        )
