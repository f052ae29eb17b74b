"""The map with its layer list, legend, coordinates and the story of a clicked cell."""

import html
import re
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QLabel, QLineEdit, QListWidget, QListWidgetItem, QSizePolicy, QWidget

from engine.core.i18n import _
from engine.core.records import fields_of
from engine.evaluation.cell import PlaceCard, describe_place
from engine.factors.terrain import factor_label
from engine.maps.legend import not_assessed, ramp
from engine.reports.explanation_topics import value_text
from engine.reports.items import short
from engine.reports.map_layers import Makers, available_layers, zoning_entries
from engine.reports.painting import MapLayer, Scale
from engine.sources.crs import LONLAT, move_points
from engine.sources.values import to_degrees, to_number
from gui import theme
from gui.jobs import Latest
from gui.session import Session
from gui.widgets.basics import Choice, OnEvent, button, column, label, panel, percent_slider, row, scrolled, set_help
from gui.widgets.map_canvas import MapCanvas, Stack

_EXCLUSIVE = ("zoning", "classes", "index", "scenario ", "model ", "factor ", "stability")  # each hides the others


def _legend_html(layer: MapLayer) -> str:
    title = f"<b>{html.escape(layer.label)}</b>"
    if isinstance(legend := layer.legend, Scale):
        cells = "".join(f'<td bgcolor="{colour}"></td>' for colour in ramp(24, legend.colours))
        high = f"{legend.high:.4g} {html.escape(legend.unit)}"
        ends = f'<td colspan="12">{legend.low:.4g}</td><td colspan="12" align="right">{high}</td>'
        return f'<div>{title}<table width="100%" cellspacing="0"><tr>{cells}</tr><tr>{ends}</tr></table></div>'
    rows, is_alone = [], [entry.name for entry in legend] == [layer.label]  # then its one entry is its heading
    for entry in legend[:40]:
        ground, mark = (
            (entry.colour, "") if layer.kind == "fill" else ("#ffffff", "●" if layer.kind == "points" else "━━")
        )
        key = f'<td bgcolor="{ground}" align="center" width="22" style="color:{entry.colour}">{mark}</td>'
        rows.append(f"<tr>{key}<td>{title if is_alone else html.escape(entry.name)}</td></tr>")
    table = f'<table cellspacing="3" style="margin-bottom:6px">{"".join(rows)}</table>'
    return f"<div>{title * (not is_alone)}{table}</div>" if rows else ""


def typed_place(text: str, crs: str) -> tuple[float, float] | None:
    """From "x y" in the grid's CRS, or "latitude longitude" in degrees."""
    for parts in (re.split(r"\s*;\s*|,\s+|(?<=[NS])\s+", text.strip()), text.split(), text.split(",")):
        numbers = [to_number(part, "comma" if "," in part else "point") for part in parts]
        numbers = [
            to_degrees(part) if np.isnan(number) else number for part, number in zip(parts, numbers, strict=True)
        ]
        if len(numbers) == 2 and np.isfinite(numbers).all():
            if abs(numbers[0]) > 90 or abs(numbers[1]) > 180:
                return numbers[0], numbers[1]
            x, y = move_points(np.array(numbers[1:]), np.array(numbers[:1]), LONLAT, crs)
            return float(x[0]), float(y[0])
    return None


class MapViewer(QWidget):
    def __init__(self, session: Session, *first_shown: str) -> None:
        super().__init__()
        self._session, self.visible, self._opacity = session, {"hillshade", *first_shown}, dict[str, float]()
        self._makers: Makers = {}
        self._state: Any = None
        self.canvas, self._list = MapCanvas(), QListWidget()
        self._list.setWordWrap(True)
        self._list.setTextElideMode(Qt.TextElideMode.ElideNone)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._slider, self.swipe = (
            percent_slider(100),
            Choice(lambda _key: self._repaint()),
        )
        self._legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True, alignment=Qt.AlignmentFlag.AlignTop)
        self._where, self.go_to = label(role="muted", wrap=False), QLineEdit(placeholderText=_("Go to x y, or lat lon"))
        self._where.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.go_to.setMaximumWidth(180)
        self.story = QLabel(textFormat=Qt.TextFormat.RichText)
        self._story_box = panel(
            column(
                self.story, row(None, button(_("Close"), lambda: self._story_box.hide(), "link")), margin=8, spacing=0
            ),
            "float",
        )
        self._story_box.setParent(self.canvas)
        self.canvas.drawing.connect(self._story_box.hide)
        self._story_box.hide()
        legend = scrolled(column(self._legend, None))
        side = column(
            self._list,
            row(label(_("Opacity"), wrap=False), self._slider),
            row(label(_("Swipe"), wrap=False), self.swipe, grows=self.swipe),
            legend,
            grows=legend,
        )
        side.setStretch(0, 1)
        (side_panel := panel(side)).setFixedWidth(self.fontMetrics().averageCharWidth() * 33)
        body = column(
            self.canvas,
            row(self._where, self.go_to, button(_("Whole area"), self.canvas.show_all), grows=self._where),
            grows=self.canvas,
        )
        self.setLayout(row(body, side_panel, grows=body, spacing=8))
        set_help(self.swipe, _("Shows another layer to the right of a line that you can drag."))

        self._teller = Latest(self)
        self._teller.done.connect(self._tell)
        self._list.itemChanged.connect(self._tick)
        self._list.currentRowChanged.connect(
            lambda: self._slider.setValue(round(100 * self._opacity.get(self._current, 1)))
        )
        self._slider.valueChanged.connect(self._fade)
        self.go_to.returnPressed.connect(self._go)
        self.canvas.hovered.connect(self._locate)
        self.canvas.clicked.connect(self._ask_story)
        self.canvas.painted.connect(self._show_legend)
        self.canvas.failed.connect(lambda problem: self._legend.setText(html.escape(str(problem))))
        OnEvent(self, QEvent.Type.Show, self.refresh)

    @property
    def _current(self) -> str:
        return list(self._makers)[self._list.currentRow()] if self._list.currentRow() >= 0 else ""

    def refresh(self) -> None:
        session, study = self._session, self._session.study
        state = (
            [*map(id, fields_of(session.results).values())],
            study.legend,
            study.overlays,
            study.zoning.corrections,
            session.project.missing,
        )
        # While a job remakes a layer that is on show, the last picture stays.
        makers = available_layers(study, session.results)
        if (
            not self.isVisible()
            or state == self._state
            or (session.job and (self._makers.keys() - makers.keys()) & self.visible)
        ):
            return
        if study.area.boundary and study.area.boundary.path in session.project.missing:
            makers.pop("boundary", None)
        current, self._state, self._makers = self._current, state, makers
        self._list.blockSignals(True)
        self._list.clear()
        for key, (text, _make) in makers.items():
            self._list.addItem(item := QListWidgetItem(text))
            set_help(item, text)
            if key == current:
                self._list.setCurrentItem(item)
        self._list.blockSignals(False)
        self.swipe.offer(
            {None: _("off")} | {key: text for key, (text, _make) in makers.items() if key.startswith(_EXCLUSIVE)},
            self.swipe.value,
        )
        self._story_box.hide()
        self._repaint()

    def switch(self, key: str, is_on: bool = True) -> None:
        if is_on and key.startswith(_EXCLUSIVE):
            self.visible = {other for other in self.visible if not other.startswith(_EXCLUSIVE)}
        self.visible = self.visible | {key} if is_on else self.visible - {key}
        self._repaint()

    def _tick(self, item: QListWidgetItem) -> None:
        self._list.setCurrentItem(item)
        self.switch(self._current, item.checkState() == Qt.CheckState.Checked)

    def _fade(self, percent: int) -> None:
        if self._current and self._opacity.get(self._current, 1) != percent / 100:
            self._opacity[self._current] = percent / 100
            self._repaint()

    def _repaint(self) -> None:
        self._list.blockSignals(True)
        for place, key in enumerate(self._makers):
            self._list.item(place).setCheckState(
                Qt.CheckState.Checked if key in self.visible else Qt.CheckState.Unchecked
            )
        self._list.blockSignals(False)
        makers, opacity, other, area = self._makers, dict(self._opacity), self.swipe.value, self._session.results.area
        sides = [[key for key in reversed(makers) if key in self.visible]]
        if other in makers:
            sides.append([other, *(key for key in sides[0] if not key.startswith(_EXCLUSIVE))])

        def stacks() -> list[Stack]:
            return [[(makers[key][1](), opacity.get(key, 1.0)) for key in keys] for keys in sides]

        self.canvas.show_stacks(area.grid if area and makers else None, stacks)
        if not makers:
            self._legend.clear()

    def _show_legend(self, layers: list[MapLayer]) -> None:
        self._legend.setText("".join(map(_legend_html, sorted(layers, key=lambda own: own.kind != "fill"))))

    def _locate(self, x: float, y: float) -> None:
        if grid := self.canvas.grid:
            lon, lat = move_points(np.array([x]), np.array([y]), grid.crs, LONLAT)
            self._where.setText(f"x {x:.0f}  y {y:.0f}   ·   {lat[0]:.5f}°, {lon[0]:.5f}°")

    def _go(self) -> None:
        grid = self.canvas.grid
        place = grid and typed_place(self.go_to.text(), grid.crs)
        if grid and place and grid.cells_at(*np.array(place)[:, None])[0][0] >= 0:
            self.canvas.go_to(*place)
        else:
            self._where.setText(_("That is not a place on this map."))

    def _ask_story(self, x: float, y: float) -> None:
        self._locate(x, y)
        self._is_click_left = x < self.canvas.box.viewRect().center().x()
        if (found := self._session.results).factors:
            self._teller.ask(lambda _progress: describe_place(found, x, y))

    def _tell(self, story: PlaceCard | None) -> None:
        self._story_box.setVisible(story is not None)
        if story is None:
            return
        found, lines = self._session.results, []
        if found.classes and found.area:
            names = {
                entry.code: html.escape(entry.name)
                for entry in (not_assessed(), *zoning_entries(self._session.study, found))
            }
            index = "" if np.isnan(story.index) else f" · {_('Index')} {story.index:.2f}"
            lines.append(f"<b>{names.get(story.class_code, '')}</b>{index}")
            if found.zoning and story.zoning_code != story.class_code:
                lines.append(f"{_('Zoning')}: <b>{names.get(story.zoning_code, '')}</b>")
        rows = []
        for own, value, part in story.factors[: max(self.canvas.height() // 42, 4)]:
            colour, effect = (
                theme.colours["bad" if part > 0 else "accent"],
                "" if np.isnan(part) else f"{'▲' if part > 0 else '▼'} {part:+.2f}",
            )
            texts = (
                html.escape(short(text))
                for text in (factor_label(own), "–" if np.isnan(value) else value_text(own, value))
            )
            rows.append(
                '<tr><td>{}</td><td align="right">{}</td><td style="color:{}">{}</td></tr>'.format(
                    *texts, colour, effect
                )
            )
        note = (
            "" if np.isnan(story.index) else f"<small>{_('▲ raises the index and ▼ lowers it, in log-odds.')}</small>"
        )
        self.story.setText(
            "<br>".join(lines) + f'<table cellspacing="0" cellpadding="2">{"".join(rows)}</table>' + note
        )
        self._story_box.adjustSize()
        self._story_box.move(self.canvas.width() - self._story_box.width() - 10 if self._is_click_left else 10, 10)
