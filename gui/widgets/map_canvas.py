"""The picture of a map, with pan, zoom, swipe and drawing. Its pixels are made in the background."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen

from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.records import Array
from engine.reports.map_figure import length_text, round_length
from engine.reports.painting import MapLayer, compose, frame_around
from gui.jobs import Latest

Stack = list[tuple[MapLayer, float]]
Stacks = Callable[[], list[Stack]]  # one, or the two sides of a swipe; it runs in the background

_PAN_KEYS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}


class MapCanvas(pg.GraphicsView):
    hovered = Signal(float, float)
    clicked = Signal(float, float)
    drawn = Signal(object)  # the corners of a polygon, or None if the user gave up
    drawing = Signal()
    painted = Signal(object)  # the layers that are now shown
    failed = Signal(object)

    def __init__(self) -> None:
        super().__init__(background="#ffffff")
        self.grid: Grid | None = None
        self._stacks: Stacks | None = None
        self._images: list[Array] = []
        self._corners: list[tuple[float, float]] | None = None
        self.box = pg.ViewBox(lockAspect=True, enableMenu=False, defaultPadding=0.01)
        self.setCentralItem(self.box)
        # The coarse whole shows at once wherever the sharp view has not caught up.
        self._whole, self._sharp = (pg.ImageItem(axisOrder="row-major") for _image in range(2))
        self._swipe = pg.InfiniteLine(
            movable=True, pen=pg.mkPen("#1f6f8b", width=3), hoverPen=pg.mkPen("#c8472f", width=4)
        )
        self._sketch = pg.PlotDataItem(
            pen=pg.mkPen("#00897b", width=2), symbol="o", symbolSize=7, symbolBrush="#ffffff", symbolPen="k"
        )
        for item in (self._whole, self._sharp, self._swipe, self._sketch):
            self.box.addItem(item, ignoreBounds=True)
        self._swipe.hide()
        self._sharp_painter, self._whole_painter, self._moved = (
            Latest(self),
            Latest(self),
            QTimer(self, singleShot=True, interval=25),
        )
        self._sharp_painter.done.connect(self._show_sharp)
        self._sharp_painter.failed.connect(self.failed)
        self._whole_painter.done.connect(lambda made: self._place(self._whole, made[0], made[1][0]))
        self._moved.timeout.connect(self._paint_view)
        self.box.sigRangeChanged.connect(lambda: self._moved.isActive() or self._moved.start())
        self._swipe.sigPositionChanged.connect(self._join_sides)
        self.scene().sigMouseMoved.connect(lambda at: self.hovered.emit(*self._on_map(at)))
        self.scene().sigMouseClicked.connect(self._click)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(_("Map"))
        self.setViewportUpdateMode(
            self.ViewportUpdateMode.FullViewportUpdate
        )  # the scale bar does not move with the map

    @property
    def is_busy(self) -> bool:
        return self._sharp_painter.is_busy or self._whole_painter.is_busy or self._moved.isActive()

    def show_stacks(self, grid: Grid | None, stacks: Stacks) -> None:
        is_new, self.grid, self._stacks = grid != self.grid, grid, stacks
        self._whole.clear()
        if grid is None:
            self._sharp_painter.forget()
            self._whole_painter.forget()
            self._sharp.clear()
            return
        if is_new:
            self._sharp.clear()
            self.show_all()
        self._whole_is_due = True
        self._whole_painter.forget()
        self._paint_view()

    def show_all(self) -> None:
        if self.grid:
            west, south, east, north = self.grid.bounds
            span = max(east - west, north - south)
            self.box.setLimits(minYRange=8 * self.grid.cell_m, maxYRange=20 * span)
            self.box.setRange(xRange=(west, east), yRange=(south, north))

    def go_to(self, x: float, y: float) -> None:
        if self.grid:
            half_m = min(60 * self.grid.cell_m, self.box.viewRect().height() / 2)
            self.box.setRange(xRange=(x - half_m, x + half_m), yRange=(y - half_m, y + half_m))
            self._pick(x, y)

    def start_drawing(self) -> None:
        self._corners = []
        self.drawing.emit()
        self._sketch.clear()
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocus()

    def _work(self, frame: Grid, weight: float) -> Any:
        make_stacks = self._stacks

        def work(_progress: object) -> tuple[Grid, list[Array], list[Stack]]:
            stacks = make_stacks() if make_stacks else []
            return frame, [compose(stack, frame, weight) for stack in stacks], stacks

        return work

    def _paint_view(self) -> None:
        if self.grid and self.isVisible():
            view, ratio = self.box.viewRect(), self.devicePixelRatio()
            width, height = (max(round(length * ratio), 1) for length in (self.box.width(), self.box.height()))
            frame = self.grid.but(
                west=view.left(), north=view.bottom(), cell_m=view.width() / width, width=width, height=height
            )
            self._sharp_painter.ask(self._work(frame, 1.33 * ratio))

    def _show_sharp(self, made: tuple[Grid, list[Array], list[Stack]]) -> None:
        self._frame, self._images, stacks = made
        west, _south, east, _north = self._frame.bounds
        if len(stacks) > 1 and not (self._swipe.isVisible() and west < self._swipe.value() < east):
            self._swipe.setValue((west + east) / 2)
        self._swipe.setVisible(len(stacks) > 1)
        self.side_names = [
            next((layer.label for layer, _opacity in stack if layer.kind == "fill"), "") for stack in stacks
        ]
        self._join_sides()
        self.painted.emit(list({layer.key: layer for stack in stacks for layer, _opacity in stack}.values()))
        if self._whole_is_due and self.grid:
            self._whole_is_due = False
            self._whole_painter.ask(self._work(frame_around(self.grid, 700), 1))

    def _join_sides(self) -> None:
        if self._images:
            split = max(round((self._swipe.value() - self._frame.west) / self._frame.cell_m), 0)
            self._place(self._sharp, self._frame, np.hstack([self._images[0][:, :split], self._images[-1][:, split:]]))

    @staticmethod
    def _place(item: Any, frame: Grid, pixels: Array) -> None:
        west, south, east, north = frame.bounds
        item.setImage(pixels, autoLevels=False, levels=None)
        item.setRect(QRectF(west, north, east - west, south - north))

    def _on_map(self, at: QPointF) -> tuple[float, float]:
        point = self.box.mapSceneToView(at)
        return point.x(), point.y()

    def _click(self, event: Any) -> None:
        if self._corners is not None and (event.double() or event.button() == Qt.MouseButton.RightButton):
            self._end_drawing(keep=True)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._pick(*self._on_map(event.scenePos()))

    def _pick(self, x: float, y: float) -> None:
        if self._corners is None:
            self._sketch.setData([x], [y])
            self.clicked.emit(x, y)
        else:
            self._corners.append((x, y))
            self._sketch.setData(np.array([*self._corners, self._corners[0]]))

    def _end_drawing(self, keep: bool) -> None:
        corners, self._corners = self._corners or [], None
        self._sketch.setData([], [])
        self.unsetCursor()
        self.drawn.emit(corners if keep and len(corners) > 2 else None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, view = Qt.Key(event.key()), self.box.viewRect()
        if key in _PAN_KEYS:
            self.box.translateBy(np.array(_PAN_KEYS[key]) * view.height() / 8)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.box.scaleBy((1.4 if key == Qt.Key.Key_Minus else 1 / 1.4,) * 2)
        elif key == Qt.Key.Key_Space:
            self._pick(view.center().x(), view.center().y())
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape):
            self._end_drawing(keep=key != Qt.Key.Key_Escape)
        else:
            event.ignore()

    def drawForeground(self, painter: QPainter, _rect: Any) -> None:
        """The scale bar and the north arrow."""
        if not (self.grid and self.box.width() > 0):
            return
        metres_per_px = self.box.viewRect().width() / self.box.width()
        length_m, bottom, right = round_length(150 * metres_per_px), self.height() - 10, self.width() - 10
        painter.resetTransform()
        if self._swipe.isVisible():
            at = self.mapFromScene(self.box.mapViewToScene(QPointF(self._swipe.value(), 0))).x()
            for text, is_left in zip(self.side_names, (True, False), strict=True):
                width = painter.fontMetrics().horizontalAdvance(text) + 12
                plate = QRectF(at - width - 4 if is_left else at + 4, 54, width, 22)
                painter.fillRect(plate, QColor(255, 255, 255, 215))
                painter.setPen(QColor("#1f2933"))
                painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
        bar = QRectF(10, bottom - 28, max(length_m / metres_per_px, 44) + 16, 28)
        for plate, text in (
            (bar.adjusted(0, 0, 0, -6), length_text(length_m)),
            (QRectF(right - 24, 10, 24, 38), "▲\n" + _("N")),
        ):
            painter.fillRect(bar if plate.left() == bar.left() else plate, QColor(255, 255, 255, 215))
            painter.setPen(QColor("#1f2933"))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(QPen(QColor("#1f2933"), 3, c=Qt.PenCapStyle.FlatCap))
        painter.drawLine(QPointF(18, bottom - 6), QPointF(18 + length_m / metres_per_px, bottom - 6))
