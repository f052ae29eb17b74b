"""Step 4: the runs, live."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHeaderView, QLabel, QProgressBar

from engine.core.i18n import N_, _
from engine.core.metrics import METRIC_LABELS
from engine.reports.items import SERIES
from engine.reports.score_topics import SCORE_TOPICS
from engine.search.catalogue import run_label
from engine.search.records import History, Outcome, RunNews
from engine.search.validation import fold_scores
from gui import theme
from gui.session import Session
from gui.tabs.tab import Tab, pages
from gui.widgets.basics import button, column, duration_text, panel, row, set_help
from gui.widgets.tables import EditableTable
from gui.widgets.topic_browser import TopicBrowser

_MOST_DOTS = 1500
_DASHES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine)


class TrainingTab(Tab):
    name, title = "Training", N_("Training")
    purpose = N_(
        "The models learn here. You can cancel at any time: finished work is kept, and a search goes on from where it "
        "was."
    )
    steps = ("training",)
    notices_of = steps

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.news: dict[str, RunNews] = {}
        self._scores: dict[str, float] = {}
        self._key = ""
        self.start = button(_("Start training"), self.train, "primary")
        self._keep = button(_("Go on with the finished runs"), self._keep_finished)
        self._table = EditableTable([_("Run"), _("Progress"), "", _("Time"), _("State")], lambda *_edit: None, range(5))
        self._table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        self._table.horizontalHeader().setDefaultSectionSize(self.fontMetrics().averageCharWidth() * 22)
        self._table.horizontalHeader().setStretchLastSection(True)
        self.by_generation, self.by_candidate = (self._plot(text) for text in (_("Generation"), _("Candidate")))
        self.by_generation.setTitle(_("Best so far"), color=theme.colours["text"])
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter)
        self.legend.setTextInteractionFlags(
            Qt.TextInteractionFlag.LinksAccessibleByMouse | Qt.TextInteractionFlag.LinksAccessibleByKeyboard
        )
        self.legend.linkActivated.connect(self._pick)
        set_help(self.legend, _("Click a run to see its candidates."))
        self._picked = ""
        self._drawn: dict[str, History] = {}
        self.browser = TopicBrowser(session, {"searches": SCORE_TOPICS["searches"]}, with_list=False)
        plots = panel(row(self.by_generation, self.by_candidate))
        self._convergence = panel(column(plots, self.legend, grows=plots))
        runs = column(row(self.start, self._keep, None), self._table, self._convergence, grows=self._convergence)
        runs.addStretch(0)  # holds the table at the top where there are no plots
        self._pages = pages({_("Runs"): panel(runs), _("Searches"): self.browser})
        self.setLayout(column(self._pages))
        self._redraw = QTimer(self, singleShot=True, interval=250)
        self._redraw.timeout.connect(self._show_runs)
        session.run_news.connect(self._hear)

    @staticmethod
    def _plot(bottom: str) -> pg.PlotWidget:
        plot = pg.PlotWidget(background=theme.colours["base"], enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        for side in ("left", "bottom"):
            plot.getAxis(side).setTextPen(theme.colours["text"])
            plot.getAxis(side).enableAutoSIPrefix(False)
        plot.setLabel("bottom", bottom)
        return plot

    def train(self) -> None:
        self.session.run(["training"])

    def _keep_finished(self) -> None:
        training = self.session.study.training
        done = [name for name in training.all_runs if name in self._scores]
        self.session.edit("training", training.with_runs(done))
        self.train()

    def _follow_key(self) -> None:
        if self._key != (key := self.session.plan.keys["training"]):
            self._key, self.news, self._scores = key, {}, {}

    def _hear(self, news: RunNews) -> None:
        self._follow_key()
        self.news[news.name] = news
        if news.finished and (samples := self.session.results.samples):
            history = news.finished.history
            self._scores[news.name] = history.best_so_far[-1] if history else np.nan
            if len(samples.rows) * len(samples.folds) < 10**6:
                self._scores[news.name] = fold_scores(
                    news.finished, samples, self.session.study.training.objective
                ).mean()
        if not self._redraw.isActive():
            self._redraw.start()

    def refresh(self) -> None:
        session, training = self.session, self.session.results.training
        self._follow_key()
        for run in training.runs if training else ():
            if run.name not in self._scores:
                self._hear(RunNews(name=run.name, fraction=1, seconds=run.seconds, finished=run))
        self.start.setVisible(not training and not self._is_running)
        self.start.setEnabled(not self.obstacle(session))
        self.start.setText(_("Resume training") if self.news else _("Start training"))
        self._keep.setVisible(bool(self._scores) and not training and not self._is_running)
        self._pages.setTabEnabled(1, bool(training))
        self._convergence.setVisible(any("-" in name for name in session.study.training.runs))
        self._show_runs()
        super().refresh()

    @property
    def _is_running(self) -> bool:
        return "training" in self.session.job_steps

    def _line(self, name: str) -> list[str]:
        news, training = self.news.get(name), self.session.results.training
        failure = training.failures.get(name, "") if training else news.failure if news else ""
        if failure or not news:
            idle = _("waiting") if self._is_running else _("not started")
            return [run_label(name), "", "", "", _("failed: {cause}").format(cause=failure) if failure else idle]
        score = self._scores.get(name, news.history.best_so_far[-1] if news.history else np.nan)
        state = _("running") if self._is_running else _("stopped")
        time = ""
        if news.finished:
            time, state = duration_text(news.seconds), _("done")
            if training and name == training.winner:
                is_best = not any(self._scores.get(own, 0) > score for own in self.session.study.training.runs)
                state = _("done: the winner") if is_best else _("done: the winner, as the simplest of those that tie")
        elif self._is_running and news.fraction > 0.02:
            time = _("{time} left").format(time=duration_text(news.seconds * (1 - news.fraction) / news.fraction))
        return [run_label(name), "", "" if np.isnan(score) else f"{score:.4f}", time, state]

    def _show_runs(self) -> None:
        training = self.session.results.training
        names = [*training.by_name, *training.failures] if training else list(self.session.study.training.all_runs)
        if heading := self._table.horizontalHeaderItem(2):
            heading.setText(_(METRIC_LABELS[self.session.study.training.objective]))
        self._table.show_rows([self._line(name) for name in names])
        for place, name in enumerate(names):
            if self._table.cellWidget(place, 1) is None:
                self._table.setCellWidget(place, 1, panel(row(QProgressBar(textVisible=False), margin=4)))
            if bar := self._table.cellWidget(place, 1).findChild(QProgressBar):
                bar.setValue(round(100 * self.news[name].fraction) if name in self.news else 0)
        histories = {name: history for name, news in self.news.items() if (history := (news.finished or news).history)}
        if [*map(id, histories.values())] != [*map(id, self._drawn.values())]:
            self._drawn = histories
            self._draw(histories)

    def _pick(self, name: str) -> None:
        self._picked = name
        self._draw(self._drawn)

    def _draw(self, histories: dict[str, History]) -> None:
        picked, keys = self._picked if self._picked in histories else [None, *histories][-1], []
        for plot in (self.by_generation, self.by_candidate):
            plot.clear()
            plot.setLabel("left", _(METRIC_LABELS[self.session.study.training.objective]))
        for place, (name, history) in enumerate(histories.items()):
            colour, best = SERIES[place % len(SERIES)].replace("#333333", "#8a949e"), history.best_by_generation
            dots = {"symbol": "o", "symbolSize": 5, "symbolBrush": colour, "symbolPen": None}
            pen = pg.mkPen(colour, width=2, style=_DASHES[place // len(SERIES) % len(_DASHES)])
            self.by_generation.plot(np.arange(len(best)) + 1, best, pen=pen, **dots)
            style = f"color:{theme.colours['text']}; text-decoration:{'underline' if name == picked else 'none'}"
            link = f'<a href="{name}" style="{style}">{run_label(name)}</a>'
            keys.append(f'<nobr><span style="color:{colour}">●</span>&nbsp;{link}</nobr>')
            if name == picked:
                some = np.flatnonzero(history.outcome == Outcome.FINISHED)
                some = some[:: len(some) // _MOST_DOTS + 1]
                self.by_candidate.plot(some + 1, history.score[some], pen=None, **dots)
                self.by_candidate.plot(some + 1, history.best_so_far[some], pen=pg.mkPen(colour, width=2))
                self.by_candidate.setTitle(run_label(name), color=theme.colours["text"])
        generations = max((int(history.generation[-1]) for history in histories.values()), default=0)
        self.by_generation.getAxis("bottom").setTickSpacing(*(1, 1) * (generations <= 12))
        self.legend.setText(" &nbsp;&nbsp;&nbsp;".join(keys))
