"""Step 3: which models run, and how they are tuned."""

from functools import partial
from typing import Any, get_args

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout

from engine.core.errors import InputError
from engine.core.i18n import N_, _
from engine.core.progress import Progress
from engine.models.catalogue import FAMILIES
from engine.samples.records import Samples
from engine.search.catalogue import OPTIMIZERS, model_label, run_label
from engine.search.effort import estimate_seconds
from engine.search.training import check_plan, ensemble_members
from engine.study.file import preset_of, with_preset
from engine.study.method import UNTUNED_MODELS, ModelName, run_name
from engine.study.settings import Study
from gui.banners import Ways
from gui.jobs import Latest
from gui.session import Session
from gui.tabs.search_settings import BudgetForm, RangesEditor
from gui.tabs.tab import Tab
from gui.widgets.basics import (
    Card,
    Collapsible,
    column,
    duration_text,
    label,
    row,
    scrolled,
    set_help,
    set_role,
)
from gui.widgets.forms import StudyForm
from gui.widgets.tables import EditableTable

_PRESETS = {
    "recommended": (
        N_("Recommended"),
        N_("Four different models and their mean, judged on ground that they have not seen."),
    ),
    "alps": (N_("French Alps study"), N_("Three optimizers each tune an SVM, boosted trees and nearest neighbours.")),
    "rize": (N_("Rize study"), N_("Four kinds of tree ensembles on binned factors, with every cell of each polygon.")),
    "lima": (
        N_("Northern Lima study"),
        N_("Principal components and weights of evidence, alone and as inputs of five models."),
    ),
}


class OptimizerTab(Tab):
    name, title = "Optimizer", N_("Optimizer")
    purpose = N_("Choose a method. If in doubt, keep the recommended one and press Next.")
    steps = ("samples",)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.presets = {name: Card(_(title), _(text)) for name, (title, text) in _PRESETS.items()}
        for name, card in self.presets.items():
            card.setCheckable(True)
            card.clicked.connect(partial(self._choose_preset, name))
        self._runs, self.estimate = label(), label()
        self._estimator, self._estimated = Latest(self), None
        self._estimator.done.connect(self._show_estimate)
        self._estimator.failed.connect(self._show_problem)
        self.ranges, self.budget, self.ways = RangesEditor(session), BudgetForm(session), Ways(session)
        self._members = EditableTable([_("Members of the ensemble")], self._tick_member)
        tuning = [
            column(
                label(_(OPTIMIZERS[name].label), "heading"),
                label(_(OPTIMIZERS[name].summary), "muted"),
                StudyForm(
                    session,
                    f"training.{name}",
                    " ".join(type(session.study.get(f"training.{name}")).model_fields),
                    explains=True,
                ),
            )
            for name in ("pso", "gsa", "cs")
        ]
        self.folds = [
            Collapsible(_("Models and optimizers"), row(self._matrix(), column(self._members, None), None, spacing=30)),
            Collapsible(_("Objective and budget"), self.budget),
            Collapsible(_("Settings and ranges of the models"), self.ranges),
            Collapsible(_("Settings of the optimizers"), column(*tuning, spacing=14)),
        ]
        body = column(
            row(*self.presets.values(), spacing=10),
            self._runs,
            self.estimate,
            row(self.ways, None),
            *self.folds,
            None,
            spacing=8,
        )
        body.setContentsMargins(0, 0, 4, 0)
        self.setLayout(column(scrolled(body)))

    def _matrix(self) -> QGridLayout:
        grid, self.boxes = QGridLayout(), dict[str, QCheckBox]()
        grid.setHorizontalSpacing(22)
        grid.setVerticalSpacing(3)
        for place, optimizer in enumerate(("none", *OPTIMIZERS), 1):
            known = OPTIMIZERS.get(optimizer)
            grid.addWidget(
                heading := label(_(known.short_label) if known else _("Fixed"), "heading", wrap=False), 0, place
            )
            set_help(heading, f"{_(known.label)}. {_(known.summary)}" if known else _("Without an optimizer"))
            for line, model in enumerate(get_args(ModelName), 1):
                if not known:
                    grid.addWidget(name := label(model_label(model), wrap=False), line, 0)
                    set_help(name, _(FAMILIES[model].summary) if model in FAMILIES else _("The mean of other runs."))
                if not known or model not in UNTUNED_MODELS:
                    box = self.boxes[run_name(model, optimizer)] = QCheckBox()
                    box.setAccessibleName(run_label(run_name(model, optimizer)))
                    box.clicked.connect(self._tick_runs)
                    grid.addWidget(box, line, place, Qt.AlignmentFlag.AlignCenter)
        return grid

    def _choose_preset(self, name: Any) -> None:
        self.session.change(with_preset(self.session.study, name))
        self.refresh()

    def _tick_runs(self) -> None:
        training, ticked = self.session.study.training, [name for name, box in self.boxes.items() if box.isChecked()]
        runs = [name for name in dict.fromkeys((*training.runs, *ticked)) if name in ticked]
        self.session.edit("training", training.with_runs(runs))

    def _candidates(self) -> list[str]:
        return [name for name in self.session.study.training.all_runs if name != "ensemble"]

    def _tick_member(self, place: int, _column: int, _text: str) -> None:
        members = set(ensemble_members(self.session.study.training)) ^ {self._candidates()[place]}
        if members:  # none would mean all
            self.session.edit("training.members", [name for name in self._candidates() if name in members])
        self.refresh()

    def _show_estimate(self, seconds: float) -> None:
        set_role(self.estimate, "heading")
        text = (
            _("Training will take up to about {time} on this computer.")
            if self.session.study.training.minutes
            else _("Training will take about {time} on this computer.")
        )
        self.estimate.setText(text.format(time=duration_text(seconds)))

    def _show_problem(self, problem: InputError) -> None:
        set_role(self.estimate, "error")
        self.estimate.setText(str(problem))
        self.ways.offer(problem)

    def refresh(self) -> None:
        study, samples = self.session.study, self.session.results.samples
        training, preset = study.training, preset_of(study)
        for name, card in self.presets.items():
            card.setChecked(name == preset)
        for name, box in self.boxes.items():
            box.setChecked(name in training.runs)
        self._runs.setText(
            ("" if preset else _("You have changed the method.") + " ")
            + _("Runs: {names}. Logistic regression always runs, as the baseline.").format(
                names=", ".join(map(run_label, training.all_runs))
            )
        )
        self._members.show_rows([[run_label(name)] for name in self._candidates()])
        self._members.show_ticks([name in ensemble_members(training) for name in self._candidates()])
        self._members.setVisible("ensemble" in training.runs)
        self.ranges.refresh()
        state: Any = self.session.plan.keys["training"], bool(samples), self.session.would_train(["training"])
        if state != self._estimated:
            self._estimated = state
            self._estimator.forget()
            self.ways.offer(None)
            set_role(self.estimate, "muted")
            self.estimate.setText(_("Estimating the time…") if state[2] else _("These runs are trained."))
            if samples and state[2]:
                self._estimator.ask(partial(_estimate, study, samples))
        super().refresh()


def _estimate(study: Study, samples: Samples, progress: Progress) -> float:
    check_plan(study, samples)
    return estimate_seconds(study, samples, progress)
