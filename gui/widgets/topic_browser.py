"""A list of topics beside the chosen one's figure and table."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel, QListWidget, QSizePolicy, QWidget

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.core.records import fields_of
from engine.reports.items import ReportContext, ReportItem, Topic, render, save_figure
from engine.search.catalogue import run_label
from gui.jobs import Latest
from gui.session import Session
from gui.widgets.basics import Choice, OnEvent, button, column, keep_narrow, label, panel, percent_slider, row
from gui.widgets.dialogs import choose_target, wait_for
from gui.widgets.tables import TableView

_DPI, _LEAST_SIZE_IN = 104, (5.5, 2.0)


class TopicBrowser(QWidget):
    def __init__(self, session: Session, topics: dict[str, Topic], with_list: bool = True) -> None:
        super().__init__()
        self._session, self._topics, self._keys = session, topics, list[str]()
        self._shown: Any = None
        self.item: ReportItem | None = None
        self._item_topic: Topic | None = None
        self.list = QListWidget()
        self.list.currentRowChanged.connect(self.refresh)
        self.run, self._factor = Choice(lambda _name: self.refresh()), Choice(lambda _index: self.refresh())
        self._place, self._threshold = percent_slider(0), percent_slider(50)
        self._place.setInvertedAppearance(True)
        self._place.valueChanged.connect(self.refresh)
        self._threshold.setTracking(False)
        self._threshold.valueChanged.connect(lambda percent: session.edit("evaluation.threshold", percent / 100))
        self._use = button(_("Use for the map"), self._use_for_map)
        self._controls = {
            "run": panel(row(label(_("Model"), wrap=False), self.run, self._use)),
            "factor": panel(row(label(_("Factor"), wrap=False), self._factor)),
            "place": panel(row(label(_("Sample, by its index"), wrap=False), self._place)),
            "threshold": panel(row(label(_("Threshold"), wrap=False), self._threshold)),
        }
        for control in self._controls.values():
            control.hide()  # all four at once would force the window wide
        self.run.setMinimumContentsLength(16)
        self._factor.setMinimumContentsLength(20)
        self.caption, self._picture, self._table = label(), QLabel(alignment=Qt.AlignmentFlag.AlignCenter), TableView()
        self.caption.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._picture.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._save_figure = button(_("Save figure…"), self._export_figure)
        self._table_buttons = panel(
            row(button(_("Copy table"), self._table.copy), button(_("Save table…"), self._export_table))
        )
        body = column(
            row(*self._controls.values(), None, spacing=14), self.caption, self._picture, self._table,
            row(None, self._save_figure, self._table_buttons), grows=self._picture,
        )  # fmt: skip
        self.setLayout(row(self.list, body, grows=body, spacing=10) if with_list else body)
        if with_list:
            keep_narrow(self.list, 16, 29)
            self.layout().setStretch(0, 1)  # type: ignore[union-attr]
        self._maker, self._painter, self._resized = (
            Latest(self),
            Latest(self),
            QTimer(self, singleShot=True, interval=60),
        )
        self._maker.done.connect(self._show)
        self._maker.failed.connect(self._fail)
        self._painter.done.connect(self._show_picture)
        self._painter.failed.connect(self._fail)
        self._resized.timeout.connect(self._paint)
        OnEvent(self._picture, QEvent.Type.Resize, self._resized.start)
        OnEvent(self, QEvent.Type.Show, self.refresh)

    @property
    def is_busy(self) -> bool:
        return self._maker.is_busy or self._painter.is_busy or self._resized.isActive()

    def choose(self, key: str) -> None:
        self.list.setCurrentRow(self._keys.index(key))

    def refresh(self) -> None:
        if not self.isVisible():
            return
        session, topic = self._session, self._list_topics()
        context = self._context(topic)
        if lacking := session.lacks(topic.needs):
            session.want(lacking)
        state = (
            topic,
            session.study,
            context.run_name,
            context.factor,
            context.place,
            [*map(id, fields_of(session.results).values())],
            bool(lacking and session.job),
        )
        if state == self._shown:
            return
        self._shown = state
        if lacking or not (session.results.area or session.results.samples):
            self._maker.forget()
            if not (session.job and self.item and topic is self._item_topic):
                self._show(ReportItem(_("Working…") if session.job else _("Nothing to show yet.")))
        else:
            self._item_topic = topic
            self._maker.ask(
                lambda _progress: topic.make(context) or ReportItem(_("This does not apply to this study."))
            )

    def _list_topics(self) -> Topic:
        keys = [key for key, topic in self._topics.items() if set(topic.needs) <= self._session.plan.steps.keys()]
        if keys != self._keys:
            current, self._keys = self._keys[self.list.currentRow()] if self._keys else "", keys
            self.list.blockSignals(True)
            self.list.clear()
            self.list.addItems([_(self._topics[key].title) for key in keys])
            self.list.setCurrentRow(keys.index(current) if current in keys else 0)
            self.list.blockSignals(False)
        return self._topics[keys[self.list.currentRow()]] if keys else Topic("", lambda context: None, ())

    def _context(self, topic: Topic) -> ReportContext:
        found, context = self._session.results, ReportContext(self._session.study, self._session.results)
        if found.training:
            marks = {context.run.name: _("{model} (for the map)")}
            names = {
                run.name: marks.get(run.name, "{model}").format(model=run_label(run.name))
                for run in found.training.runs
            }
            self.run.offer(names, self.run.value if self.run.value in names else context.run.name)
            self._use.setEnabled(self.run.value != context.run.name and not context.study.map.model_from)
        if found.samples:
            self._factor.offer(dict(enumerate(context.factor_labels)), self._factor.value)
        self._threshold.blockSignals(True)
        self._threshold.setValue(round(100 * context.study.evaluation.threshold))
        self._threshold.blockSignals(False)
        for name, control in self._controls.items():
            control.setVisible(
                name in topic.varies_by and bool(found.samples) and (name == "factor" or bool(found.training))
            )
        return replace(
            context, run_name=self.run.value or "", factor=self._factor.value or 0, place=self._place.value()
        )

    def _use_for_map(self) -> None:
        training = self._session.results.training
        self._session.edit("map.model", None if training and self.run.value == training.winner else self.run.value)

    def _show(self, item: ReportItem) -> None:
        self.item = item
        self.caption.setText(item.caption)
        self._picture.setVisible(bool(item.draw or not item.table))
        self._save_figure.setVisible(bool(item.draw))
        self._table.setVisible(bool(item.table))
        self._table_buttons.setVisible(bool(item.table))
        if item.table:
            self._table.show_table(item.table)
            most_px = round(self.height() * (0.5 if item.height_in < 3 else 0.3))  # a low figure needs less room
            self._table.setMaximumHeight(min(self._table.natural_height(), most_px) if item.draw else 2**16)
        self._resized.start(0)

    def _fail(self, problem: InputError) -> None:
        self._show(ReportItem(str(problem)))

    def _paint(self) -> None:
        self._resized.setInterval(60)
        if not (self.item and (draw := self.item.draw)):
            self._painter.forget()
            self._picture.clear()
            return
        width, height = max(self._picture.width(), 1), max(self._picture.height(), 1)
        dpi = min(_DPI, width / _LEAST_SIZE_IN[0], height / _LEAST_SIZE_IN[1])  # in a small window it shrinks whole
        size_in, ratio = (width / dpi, height / dpi), self.devicePixelRatio()
        self._painter.ask(lambda _progress: render(draw, size_in, max(dpi * ratio, 30)))

    def _show_picture(self, pixels: Any) -> None:
        pixmap = QPixmap.fromImage(QImage(pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBA8888))
        pixmap.setDevicePixelRatio(max(self.devicePixelRatio(), pixmap.height() / max(self._picture.height(), 1)))
        self._picture.setPixmap(pixmap)

    def _title(self) -> str:
        return _(self._item_topic.title) if self._item_topic else ""

    def _export_figure(self) -> None:
        draw = self.item and self.item.draw
        if draw and (path := choose_target(self, _("Save figure…"), self._title(), ".png", ".svg", ".pdf")):
            wait_for(self, _("Writing {file}").format(file=path.name), lambda _progress: save_figure(draw, path))

    def _export_table(self) -> None:
        table = self.item and self.item.table
        if table and (path := choose_target(self, _("Save table…"), self._title(), ".csv")):
            wait_for(self, _("Writing {file}").format(file=path.name), lambda _progress: table.save_csv(path))
