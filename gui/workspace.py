"""The six tabs, with the bar of steps above them and the progress below."""

import time
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStackedWidget, QWidget

from engine.core.i18n import _
from engine.workflow.outputs import PRODUCTS, export
from gui.banners import Banners
from gui.session import Session
from gui.tabs.data import DataTab
from gui.tabs.evaluation import EvaluationTab
from gui.tabs.map import MapTab
from gui.tabs.map_dialogs import choose_export
from gui.tabs.optimizer import OptimizerTab
from gui.tabs.preprocessing import PreprocessingTab
from gui.tabs.tab import Tab
from gui.tabs.training import TrainingTab
from gui.widgets.basics import Card, button, column, duration_text, label, panel, row, set_help, set_role

TABS: tuple[type[Tab], ...] = (DataTab, PreprocessingTab, OptimizerTab, TrainingTab, EvaluationTab, MapTab)


def tab_status(kind: type[Tab], session: Session) -> tuple[str, str]:
    """Its state, and in a few words why."""
    steps = [name for name in kind.wanted(session) or kind.steps if name in session.plan.steps]
    states = {session.plan.state(name) for name in steps}
    if set(session.job_steps) & set(session.lacks(steps)) and kind is not OptimizerTab:
        return "waiting", _("working…")
    if kind is MapTab and session.study.table:
        return "waiting", _("not for a table")
    if not kind.wanted(session) or (kind is DataTab and kind.obstacle(session)):
        return "waiting", _("needs data")
    if session.problem and session.lacks(DataTab.wanted(session)):
        return "waiting", _("needs data")
    if states == {"done"}:
        return "done", "✓ " + _("done")
    if "stale" in states:
        return "stale", _("stale: run it again")
    return "waiting", _("needs training") if kind.obstacle(session) else _("ready")


class Workspace(QWidget):
    def __init__(self, session: Session, first: int = 0) -> None:
        super().__init__()
        self.session, self.place, self._tabs = session, first, dict[int, Tab]()
        self.step_buttons = [Card(f"{place + 1}  {_(kind.title)}", wrap=False) for place, kind in enumerate(TABS)]
        for place, card in enumerate(self.step_buttons):
            card.setCheckable(True)
            card.setShortcut(f"Ctrl+{place + 1}")
            card.clicked.connect(partial(self.go, place))
        self._purpose, self.banners, self._stack = label(), Banners(session), QStackedWidget()
        self.status, self._bar = label(role="muted", wrap=False), QProgressBar(textVisible=False, maximum=1000)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar.setFixedWidth(200)
        self.cancel = button(_("Cancel"), session.cancel)
        self._progress = panel(row(self._bar, self.cancel))
        self.back, self.next = button(_("Back"), lambda: self.go(self.place - 1)), button("", self._go_on, "primary")
        bottom = row(self._progress, self.status, self.back, self.next, grows=self.status)
        self.setLayout(
            column(
                row(*self.step_buttons), self._purpose, self.banners, self._stack, bottom, grows=self._stack, margin=10
            )
        )
        self._message = ""
        self._due = QTimer(self, singleShot=True, interval=0)  # many changes in a row cost one refresh
        self._due.timeout.connect(self.refresh)
        self._ahead = QTimer(self, singleShot=True, interval=300)  # building and showing a tab at once is a long pause
        self._ahead.timeout.connect(lambda: self._build(min(self.place + 1, len(TABS) - 1)))
        session.changed.connect(self._due.start)
        session.progressed.connect(self._show_progress)
        self.go(first)

    @property
    def tab(self) -> Tab:
        return self._tabs[self.place]

    @property
    def is_settled(self) -> bool:
        return not self.session.job and not self._due.isActive()

    def go(self, place: int) -> None:
        self.place, self._message = place, ""
        self._build(place)
        inputs = [
            child
            for child in self.tab.findChildren(QWidget)
            if child.focusPolicy() & Qt.FocusPolicy.TabFocus and self.isAncestorOf(child)
        ]
        for one, following in pairwise([self.step_buttons[-1], *inputs, self.cancel, self.back, self.next]):
            QWidget.setTabOrder(one, following)
        self._stack.setCurrentWidget(self.tab)
        self.refresh()
        self._ahead.start()

    def _build(self, place: int) -> None:
        if place not in self._tabs:
            self._tabs[place] = TABS[place](self.session)
            self._stack.addWidget(self._tabs[place])

    def _go_on(self) -> None:
        if isinstance(self.tab, MapTab):
            self.export()
            return
        self.go(self.place + 1)
        if (
            isinstance(self.tab, TrainingTab)
            and self.session.would_train(["training"])
            and "training" not in self.session.job_steps
        ):
            self.tab.train()

    def export(self) -> None:
        if chosen := choose_export(self, self.session):
            self.export_to(*chosen)

    def export_to(self, products: list[str], folder: Path) -> None:
        steps = [step for name in products for step in PRODUCTS[name].steps]
        job = self.session.run(steps, lambda runner, progress: export(runner, products, folder, progress))
        job.done.connect(
            lambda _names: setattr(self, "_message", _("The results are in {folder}.").format(folder=folder))
        )

    def refresh(self) -> None:
        session, kind = self.session, TABS[self.place]
        wanted, obstacle = kind.wanted(session), kind.obstacle(session)
        session.want(wanted)
        for place, card in enumerate(self.step_buttons):
            state, text = tab_status(TABS[place], session)
            card.setChecked(place == self.place)
            card.note.setText(text)
            set_role(card.note, state)
            set_help(card, TABS[place].obstacle(session))
        is_blocked = bool(obstacle) and not (kind is DataTab and not session.study.paths())
        self._purpose.setText(obstacle if is_blocked else _(kind.purpose))
        set_role(self._purpose, "stale" if is_blocked else "")
        is_stopped = not session.job and bool(session.lacks(wanted)) and not session.would_train(wanted)
        self.banners.refresh(
            [str(notice) for notice in session.results.notices(*kind.notices_of or ("none",))], is_stopped
        )
        self.back.setEnabled(self.place > 0)
        self.next.setText(_("Export…") if kind is MapTab else _("Next"))
        needs_training = self.place >= TABS.index(TrainingTab) and session.would_train(["training"])
        self.next.setEnabled(
            not DataTab.obstacle(session) and not needs_training and not (kind is MapTab and session.job)
        )
        self.tab.refresh()
        self._show_progress()

    def _show_progress(self) -> None:
        job = self.session.job
        is_shown = bool(job and time.monotonic() > job.started_at + 0.15)
        self._progress.setVisible(is_shown)
        text = self._message
        if job and is_shown:
            self._bar.setValue(round(1000 * job.fraction))
            left = job.seconds_left
            text = job.text + ("  ·  " + _("{time} left").format(time=duration_text(left)) if left else "")
        self.status.setText(text)
