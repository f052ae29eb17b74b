"""The six tabs and the project's pages, with the bar of steps above them and the progress below."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLayout, QProgressBar, QSizePolicy, QStackedWidget, QWidget

from engine.core.i18n import _
from engine.recipes.catalogue import what_is_lacking
from engine.results import Results
from engine.workflow.approval import unchanged_edition
from engine.workflow.export import export
from engine.workflow.outputs import slots_of
from engine.workflow.plan import WHOLE_PROJECT
from gui.approving import approve_draft
from gui.banners import Banners
from gui.exporting import choose_export
from gui.jobs import is_any_job_running
from gui.project_bar import ProjectBar
from gui.session import Session
from gui.stale_banner import StaleBanner
from gui.tabs.analyses import AnalysesPage
from gui.tabs.data import DataTab
from gui.tabs.editions import EditionsPage
from gui.tabs.evaluation import EvaluationTab
from gui.tabs.map import MapTab
from gui.tabs.optimizer import OptimizerTab
from gui.tabs.preprocessing import PreprocessingTab
from gui.tabs.tab import Tab
from gui.tabs.training import TrainingTab
from gui.widgets.basics import button, column, duration_text, label, panel, row, set_help
from gui.widgets.step_button import StepButton

TABS: tuple[type[Tab], ...] = (DataTab, PreprocessingTab, OptimizerTab, TrainingTab, EvaluationTab, MapTab)
PAGES: tuple[type[Tab], ...] = (*TABS, AnalysesPage, EditionsPage)


def tab_status(kind: type[Tab], session: Session) -> tuple[str, str]:
    """Returns a tab's state, and in a few words why."""
    if kind.is_idle(session):
        return "waiting", _("does not apply")
    wanted = kind.wanted(session)
    states = {session.plan.state(task) for task in session.tasks(wanted or kind.slots)}
    if kind is not OptimizerTab and session.is_making(wanted or kind.slots):
        return "waiting", _("working…")
    if kind is MapTab and not session.has(Results.zoning):
        return "waiting", _("not for a table")
    if kind is OptimizerTab and session.study.map.basis and what_is_lacking(session.study):
        return "waiting", _("needs your input")
    if kind is OptimizerTab and OptimizerTab.lacks_ratings(session):
        return "waiting", _("needs your ratings")
    if not wanted or (kind is DataTab and kind.obstacle(session)):
        return "waiting", _("needs data")
    if session.problem and session.lacks(DataTab.wanted(session)):
        return "waiting", _("needs data")
    if kind in (OptimizerTab, TrainingTab) and OptimizerTab.refuses_a_model(session):
        return "stale", "⚠ " + _("a model is refused")
    if kind is TrainingTab and session.results.has(Results.training) and session.results.training.failures:
        return "stale", "⚠ " + _("a model failed")
    if kind is OptimizerTab and not states:  # a basis that needs no samples
        return "done", "✓ " + _("done")
    if not states:
        return "waiting", _("does not apply")
    if states == {"done"} and kind is MapTab and session.context().notices_weighing("stop"):
        return "stale", "⚠ " + _("not fit to sign")
    if states == {"done"}:
        return "done", "✓ " + _("done")
    if "stale" in states and session.would_train(wanted):  # anything else is made again as the tab opens
        return "stale", _("stale: run it again")
    return "waiting", _("needs training") if kind.obstacle(session) else _("ready")


def first_page(session: Session) -> int:
    """Returns the page on which a project opens: its map if it has one, else its editions, else its data."""
    has_stale_map = session.is_stale(WHOLE_PROJECT) and session.has(Results.zoning, WHOLE_PROJECT)
    has_map = has_stale_map or session.plan.results().has(Results.zoning)
    if has_map and not (session.project.missing and session.project.editions):
        return PAGES.index(AnalysesPage if session.project.study.analyses else MapTab)
    return PAGES.index(EditionsPage if session.project.editions else DataTab)


class Workspace(QWidget):
    """Shows one page at a time, and asks for the results that it needs."""

    def __init__(
        self, parent: QWidget, session: Session, page_index: int, save: Callable[[], object], top_row: QLayout
    ) -> None:
        """The project's bar is placed in `top_row`, which lies outside the workspace."""
        super().__init__(parent)
        self.session = session
        self.page_index = page_index
        self._save = save
        self._pages: dict[int, Tab] = {}
        self._message = ""
        self.project_bar = ProjectBar(session, partial(self.go_to, AnalysesPage), self.show_editions)
        self.project_bar.analysis_chosen.connect(self._leave_project_page)
        top_row.addWidget(self.project_bar)
        self._obstacle = label(role="stale")
        self.banners = Banners(session)
        self.stale_banner = StaleBanner(session)
        self.banners.add_line(self.stale_banner)
        self._stack = QStackedWidget()
        self.idle_page = self._build_idle_page()
        self._stack.addWidget(self.idle_page)
        parts = (self._build_steps(), self._obstacle, self.banners, self._stack, self._build_footer())
        layout = column(*parts, grows=self._stack, spacing=3)
        layout.setContentsMargins(6, 2, 6, 3)
        self.setLayout(layout)
        self._refresh_timer = QTimer(self, singleShot=True, interval=0)  # many changes in a row cost one refresh
        self._refresh_timer.timeout.connect(self.refresh)
        self._build_timer = QTimer(self, singleShot=True, interval=100)  # to build a tab as it is shown is a long pause
        self._build_timer.timeout.connect(self._build_next)
        session.changed.connect(self._refresh_timer.start)
        session.progressed.connect(self._show_progress)
        self.go(page_index)

    def _build_steps(self) -> QLayout:
        self.step_buttons = []
        for index, kind in enumerate(TABS):
            card = StepButton(f"{index + 1}  {_(kind.title)}")
            card.setShortcut(f"Ctrl+{index + 1}")
            card.clicked.connect(partial(self.go, index))
            self.step_buttons.append(card)
        return row(*self.step_buttons, spacing=4)

    def _build_idle_page(self) -> QWidget:
        note = label(_("This step does not apply: the map of this study needs no model."), "muted")
        return panel(column(note, row(button(_("Go to the map"), partial(self.go_to, MapTab)), None), None))

    def _build_footer(self) -> QLayout:
        self._purpose = label(role="muted")
        self._purpose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._purpose.setMinimumHeight(2 * self.fontMetrics().height())
        self.status = label(role="muted", wrap=False)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedWidth(200)
        self.cancel = button(_("Cancel"), self.session.cancel)
        self._progress = panel(row(self._bar, self.cancel))
        self.back = button(_("Back"), self._go_back)
        self.approve_button = button(_("Approve…"), self.approve)
        self.next = button("", self._go_on, "primary")
        words = row(self._purpose, self.status)
        return row(self._progress, words, self.back, self.approve_button, self.next, grows=words)

    @property
    def tab(self) -> Tab:
        return self._pages[self.page_index]

    @property
    def is_settled(self) -> bool:
        return not self.session.job and not self._refresh_timer.isActive()

    @property
    def can_export(self) -> bool:
        return not self.session.job and not self.session.is_zoning_unready()

    @property
    def can_approve(self) -> bool:
        return self.can_export and unchanged_edition(self.session.plan) is None

    @property
    def _last_page(self) -> type[Tab]:
        """The page that shows the map for signature."""
        return AnalysesPage if self.session.project.study.analyses else MapTab

    def go_to(self, kind: type[Tab]) -> None:
        """Turns to a page."""
        self.go(PAGES.index(kind))

    def go(self, page_index: int) -> None:
        """Turns to a page by its position."""
        self.page_index = page_index
        self._message = ""
        self._build(page_index)
        self._add_to_stack(page_index)
        inputs = [
            child
            for child in self.tab.findChildren(QWidget)
            if child.focusPolicy() & Qt.FocusPolicy.TabFocus and self.isAncestorOf(child)
        ]
        footer = [self.cancel, self.back, self.approve_button, self.next]
        for one, following in pairwise([self.step_buttons[-1], *inputs, *footer]):
            QWidget.setTabOrder(one, following)
        self.refresh()
        self._build_timer.start()

    def compare_analyses(self) -> None:
        """Turns to the comparison of the analyses."""
        self.go_to(AnalysesPage)
        assert isinstance(self.tab, AnalysesPage)
        self.tab.show_comparison()

    def show_editions(self) -> None:
        """Turns to the editions."""
        self.go_to(EditionsPage)

    def export(self) -> None:
        """Asks what to hand over and where, and exports the edition on show, or else the draft."""
        self._message = ""
        self._show_progress()
        if isinstance(self.tab, EditionsPage):
            if folder := self.tab.export():
                self._say_exported(folder)
        elif chosen := choose_export(self, self.session):
            self.export_to(chosen.products, chosen.folder, chosen.with_analyses)

    def export_to(self, products: list[str], folder: Path, with_analyses: bool = True) -> None:
        """Exports the draft in the background. A variant that is not ready is left out."""
        session = self.session
        listed = [analysis.name for analysis in session.project.study.analyses] if with_analyses else []
        analyses = [name for name in listed if name not in session.unready_analyses()]
        job = session.run_everywhere(
            slots_of(products), lambda runner, progress: export(runner, products, folder, progress, analyses)
        )
        self._message = _("The export did not finish.")  # it shows once the job has ended in any other way
        job.done.connect(lambda _nothing: self._say_exported(folder))

    def approve(self) -> None:
        """Freezes the draft as an edition, once the user has seen the map for signature, and saves the project."""
        self.go_to(self._last_page)
        if self.session.lacks([Results.zoning], WHOLE_PROJECT):
            job = self.session.run([Results.area, Results.zoning], WHOLE_PROJECT)
            job.done.connect(lambda _nothing: QTimer.singleShot(0, self, self.approve))
        elif approve_draft(self, self.session):
            self.go_to(EditionsPage)
            self._save()

    def refresh(self) -> None:
        """Shows the session as it is now, and starts whatever the page lacks."""
        session = self.session
        kind = PAGES[self.page_index]
        if kind is AnalysesPage and not session.project.study.analyses:
            self.go_to(MapTab)
            return
        wanted = kind.wanted(session)
        is_stale = kind.shows_stale and session.is_stale(kind.analysis)
        if is_stale:
            session.want_shown(wanted, kind.analysis)
        else:
            session.want(wanted, kind.analysis)
        self.stale_banner.refresh(is_stale, wanted, session.what_is_lacking(kind.analysis), kind.analysis)
        self._stack.setCurrentWidget(self.idle_page if kind.is_idle(session) else self.tab)
        self.project_bar.refresh(is_comparing=kind is AnalysesPage, is_on_editions=kind is EditionsPage)
        self._refresh_steps()
        self._refresh_purpose("" if is_stale else kind.obstacle(session))
        is_unfinished = bool(session.lacks(wanted, kind.analysis)) and not session.would_train(wanted, kind.analysis)
        is_stopped = is_unfinished and not session.job
        if is_stopped:
            session.recall_problem(wanted, kind.analysis)
        self.banners.refresh(
            [*session.project.damage, *self.tab.notices()],
            is_stopped=is_stopped,
            shows_draft=kind is not EditionsPage,
        )
        self._refresh_footer()
        self.tab.refresh()
        self._show_progress()

    def _refresh_steps(self) -> None:
        for index, (card, kind) in enumerate(zip(self.step_buttons, TABS, strict=True)):
            state, text = tab_status(kind, self.session)
            card.setChecked(index == self.page_index)
            card.show_status(state, text)
            set_help(card, kind.obstacle(self.session) or text)

    def _refresh_purpose(self, obstacle: str) -> None:
        is_blank_start = isinstance(self.tab, DataTab) and not self.session.study.paths()
        is_blocked = bool(obstacle) and not is_blank_start
        self._obstacle.setText(obstacle)
        self._obstacle.setVisible(is_blocked)
        self._purpose.setText("" if is_blocked or self.tab.is_idle(self.session) else self.tab.purpose_text())
        set_help(self._purpose, self._purpose.text())

    def _refresh_purpose_of_page(self) -> None:
        self._refresh_purpose(self._obstacle.text())

    def _refresh_footer(self) -> None:
        is_last = isinstance(self.tab, self._last_page)
        self.back.setEnabled(self.page_index > 0)
        self.approve_button.setVisible(is_last)
        self.approve_button.setEnabled(self.can_approve)
        if isinstance(self.tab, EditionsPage):
            self.next.setText(_("Export this edition…"))
            self.next.setEnabled(True)
        elif is_last:
            self.next.setText(_("Export…"))
            self.next.setEnabled(self.can_export)
        else:
            needs_training = self.page_index >= TABS.index(TrainingTab) and self.session.would_train([Results.training])
            needs_training = needs_training and not self.session.is_stale()
            self.next.setText(_("Next"))
            # What a chosen basis still lacks is given on the Optimizer tab, so the way there stays open.
            leads_to_basis = self.page_index < TABS.index(OptimizerTab) and self.session.study.map.basis is not None
            self.next.setEnabled(leads_to_basis or not (DataTab.obstacle(self.session) or needs_training))

    def _build(self, page_index: int) -> None:
        if page_index not in self._pages:
            self._pages[page_index] = PAGES[page_index](self.session)
            self._pages[page_index].purpose_changed.connect(self._refresh_purpose_of_page)

    def _add_to_stack(self, page_index: int) -> None:
        if self._stack.indexOf(self._pages[page_index]) < 0:
            self._stack.addWidget(self._pages[page_index])

    def _build_next(self) -> None:
        """Builds the next tab, and adds it a moment later, since Qt then styles all its parts.

        Beside a job either would take several times as long, since each call to Qt lets go of the GIL.
        """
        next_index = min(self.page_index + 1, len(TABS) - 1)
        if is_any_job_running():
            self._build_timer.start()
        elif next_index not in self._pages:
            self._build(next_index)
            self._build_timer.start()
        else:
            self._add_to_stack(next_index)

    def _leave_project_page(self) -> None:
        if self.page_index >= len(TABS):
            self.go_to(MapTab)

    def _go_back(self) -> None:
        if isinstance(self.tab, EditionsPage):
            self.go_to(self._last_page)
        else:
            self.go(self._page_with_work(-1))

    def _go_on(self) -> None:
        if isinstance(self.tab, (EditionsPage, self._last_page)):
            self.export()
        else:
            self.go(self._page_with_work(1))
            self._start_training_if_due()

    def _page_with_work(self, direction: int) -> int:
        """Returns the next or the previous page, past the steps that do not apply."""
        index = self.page_index + direction
        while PAGES[index].is_idle(self.session) or (
            PAGES[index] is EvaluationTab and not self.session.tasks([*EvaluationTab.slots, Results.check])
        ):
            index += direction
        return index

    def _start_training_if_due(self) -> None:
        is_due = self.session.would_train([Results.training]) and not self.session.is_making([Results.training])
        if isinstance(self.tab, TrainingTab) and is_due:
            self.tab.train()

    def _say_exported(self, folder: Path) -> None:
        self._message = _("The results are in {folder}.").format(folder=folder)
        self._show_progress()

    def _show_progress(self) -> None:
        job = self.session.job
        if job is None or time.monotonic() < job.started_at + 0.15:
            self._progress.hide()
            self._say(self._message if job is None else "")
            return
        self._progress.show()
        self._bar.setValue(round(1000 * job.fraction))
        text = job.text
        if job.seconds_left:
            text += "  ·  " + _("{time} left").format(time=duration_text(job.seconds_left))
        self._say(text)

    def _say(self, status: str) -> None:
        """The line that says what to do here gives way to any news of the work."""
        self.status.setText(status)
        self.status.setVisible(bool(status))
        self._purpose.setVisible(not status)
