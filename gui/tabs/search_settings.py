"""The folded editors of the Optimizer tab: the budget, and each model's settings and ranges."""

from pydantic import ValidationError
from PySide6.QtWidgets import QHeaderView, QWidget

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.models.catalogue import FAMILIES, fixed_params, search_values
from engine.models.meanings import PARAMETER_HELP
from engine.study.method import TrainingSettings
from gui.session import Session
from gui.widgets.basics import Choice, ErrorLabel, column, row
from gui.widgets.forms import StudyForm
from gui.widgets.tables import EditableTable
from gui.widgets.typed import refusal_text, shown, typed_list, typed_value

_USUAL_MINUTES = 5
_BUDGET_KINDS = ("generations", "evaluations", "minutes")
_NAME_COLUMN = 0
_FIXED_COLUMN = 1
_MEANING_COLUMN = 3


class BudgetForm(StudyForm):
    """Shows only the one kind of budget that governs."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.kind = Choice(self._choose_kind)
        names = "objective population generations evaluations minutes max_rows"
        super().__init__(session, "training", names, explains=True)
        self.insert_before("generations", _("Budget"), self.kind)

    def _choose_kind(self, kind: str) -> None:
        training = self._session.study.training
        evaluations = None
        minutes = None
        if kind == "evaluations":
            evaluations = training.evaluations or training.population * training.generations
        elif kind == "minutes":
            minutes = training.minutes or _USUAL_MINUTES
        self._session.edit("training", training.but(evaluations=evaluations, minutes=minutes))

    def refresh(self) -> None:
        """Shows the values, and hides the kinds of budget that are not in use."""
        super().refresh()
        training = self._session.study.training
        if training.minutes:
            kind = "minutes"
        elif training.evaluations:
            kind = "evaluations"
        else:
            kind = "generations"
        titles = {name: _(TrainingSettings.model_fields[name].title or name) for name in _BUDGET_KINDS}
        self.kind.offer(titles, kind)
        self.show_rows(generations=kind == "generations", evaluations=training.evaluations, minutes=training.minutes)


class RangesEditor(QWidget):
    """A table of one model's hyperparameters: the fixed value of each, and the values that a search tries."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.fault = ErrorLabel()
        self.model = Choice(lambda _model: self.refresh())
        self.model.offer({name: _(family.label) for name, family in FAMILIES.items() if family.parameters}, "sgb")
        self.model.setMinimumContentsLength(34)
        self.table = self._build_table()
        self.setLayout(column(row(self.model, None), self.table, self.fault))

    def _build_table(self) -> EditableTable:
        titles = [_("Setting"), _("Fixed"), _("Values to search"), _("What it does")]
        table = EditableTable(titles, self._edit_cell, fixed_columns=(_NAME_COLUMN, _MEANING_COLUMN))
        header = table.horizontalHeader()
        header.setMinimumSectionSize(self.fontMetrics().averageCharWidth() * 16)
        for index in (_NAME_COLUMN, _FIXED_COLUMN):
            header.setSectionResizeMode(index, QHeaderView.ResizeMode.ResizeToContents)
        return table

    def _edit_cell(self, row_index: int, column_index: int, text: str) -> None:
        name = list(FAMILIES[self.model.value].parameters)[row_index]
        try:
            self._session.edit("training", self._edited_settings(name, column_index, text))
            self.refresh()
        except (InputError, ValidationError) as error:
            self.refresh()
            self.fault.say(refusal_text(error))

    def _edited_settings(self, name: str, column_index: int, text: str) -> TrainingSettings:
        """Returns the settings with one cell changed. An emptied cell goes back to its default."""
        training = self._session.study.training
        model = self.model.value
        is_whole = isinstance(FAMILIES[model].parameters[name].default, int)
        searched = search_values(model, training)
        params: dict[str, object] = dict(training.params.get(model, {}))
        ranges: dict[str, object] = dict(training.ranges.get(model, {}))
        if column_index == _FIXED_COLUMN:
            params.pop(name, None)
            if text:
                params[name] = typed_value(text, is_whole)
                if name in searched:  # fixing it would otherwise end its search too
                    ranges[name] = searched[name]
        else:
            ranges.pop(name, None)
            if text:
                ranges[name] = typed_list(text, is_whole)
        changed = training.but(params=training.params | {model: params}, ranges=training.ranges | {model: ranges})
        # These two raise for a value that the model does not allow.
        fixed_params(model, changed)
        search_values(model, changed)
        return changed

    def refresh(self) -> None:
        """Shows the chosen model's hyperparameters, or why those in the study are not allowed."""
        training = self._session.study.training
        model = self.model.value
        self.fault.say("")
        try:
            fixed = fixed_params(model, training)
            searched = search_values(model, training)
        except InputError as problem:
            self.fault.say(str(problem))
            return
        rows = [
            (_(parameter.label), shown(fixed[name]), shown(searched.get(name)), _(PARAMETER_HELP.get(name, "")))
            for name, parameter in FAMILIES[model].parameters.items()
        ]
        self.table.show_rows(rows)
