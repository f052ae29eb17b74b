"""The picture of a map, with pan, zoom, swipe and drawing. Its pixels are made in the background."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen

from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.records import Array
from engine.reports.layer_makers import CORRECTIONS_COLOUR
from engine.reports.map_features import Labels
from engine.reports.map_figure import length_text, round_length
from engine.reports.painting import SCREEN_PIXELS_PER_POINT, MapLayer, compose, frame_around
from gui.jobs import LatestJob, Work
from gui.widgets.map_labels import PlacedLabel, draw_labels, place_labels

Stack = list[tuple[MapLayer, float]]  # layers and their opacities
Stacks = Callable[[], list[Stack]]  # one, or the two sides of a swipe; it runs in the background
Corners = list[tuple[float, float]]
Receiver = Callable[[Corners | None], object]

_PAN_KEYS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_ZOOM_STEP = 1.4
_OVERVIEW_PX = 700
_OVERVIEW_WEIGHT = 0.8  # so fine that a hatch becomes a tint, which can be stretched to any zoom
_INK = "#1f2933"


class _Painting(NamedTuple):
    """An image for each stack, on a grid whose cells are its pixels."""

    frame: Grid
    images: list[Array]
    stacks: list[Stack]


def _put_image(item: pg.ImageItem, frame: Grid, pixels: Array) -> None:
    west, south, east, north = frame.bounds
    item.setImage(pixels, autoLevels=False, levels=None)
    item.setRect(QRectF(west, north, east - west, south - north))


def _fill_label(stack: Stack) -> str:
    """Returns the label of the stack's first filled layer, which names its side of a swipe."""
    return next((layer.label for layer, _opacity in stack if layer.kind == "fill"), "")


def _draw_plate(painter: QPainter, plate: QRectF, text: str, text_box: QRectF | None = None) -> None:
    """Draws text on a pale ground, so that it can be read over any map."""
    painter.fillRect(plate, QColor(255, 255, 255, 215))
    painter.setPen(QColor(_INK))
    painter.drawText(plate if text_box is None else text_box, Qt.AlignmentFlag.AlignCenter, text)


class MapCanvas(pg.GraphicsView):
    """Shows stacks of map layers. Its signals give points in the grid's CRS."""

    hovered = Signal(float, float)
    clicked = Signal(float, float)
    drawn = Signal(object)  # the corners of a polygon, or None if the user gave up
    line_drawn = Signal(object)  # the same of a line
    drawing = Signal()
    sketched = Signal(object)  # the corners so far, after each click
    drawing_ended = Signal()
    dismissed = Signal()  # by Esc, while nothing is being drawn
    painted = Signal(object)  # the layers that are now shown
    failed = Signal(object)

    def __init__(self) -> None:
        super().__init__(background="#ffffff")
        self.grid: Grid | None = None
        self._stacks: Stacks | None = None
        self._images: list[Array] = []
        self._corners: list[tuple[float, float]] | None = None  # None unless a shape is being drawn
        self._is_line = False
        self._labels: list[Labels] = []
        self._labelled_view: QRectF | None = None
        self.placed_labels: list[PlacedLabel] = []
        self._receiver: Receiver | None = None
        self.box = pg.ViewBox(lockAspect=True, enableMenu=False, defaultPadding=0.01)
        self.setCentralItem(self.box)
        self._build_items()
        self._build_painters()
        self._swipe.sigPositionChanged.connect(self._join_sides)
        self.scene().sigMouseMoved.connect(lambda point: self.hovered.emit(*self._to_map(point)))
        self.scene().sigMouseClicked.connect(self._click)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(_("Map"))
        # The scale bar does not move with the map.
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    def _build_items(self) -> None:
        # The coarse overview shows at once wherever the sharp view has not caught up.
        self._overview = pg.ImageItem(axisOrder="row-major")
        self._sharp = pg.ImageItem(axisOrder="row-major")
        self._swipe = pg.InfiniteLine(movable=True, pen=pg.mkPen(_INK, width=3), hoverPen=pg.mkPen("#c8472f", width=4))
        self._sketch = pg.PlotDataItem(
            pen=pg.mkPen(CORRECTIONS_COLOUR, width=2), symbol="o", symbolSize=7, symbolBrush="#ffffff", symbolPen="k"
        )
        for item in (self._overview, self._sharp, self._swipe, self._sketch):
            self.box.addItem(item, ignoreBounds=True)
        self._sketch.setZValue(2)  # a click's mark lies above whatever answers it
        self._swipe.hide()

    def _build_painters(self) -> None:
        self._sharp_painter = LatestJob(self)
        self._sharp_painter.done.connect(self._show_sharp)
        self._sharp_painter.failed.connect(self.failed)
        self._overview_painter = LatestJob(self)
        self._overview_painter.done.connect(self._show_overview)
        self._is_overview_due = False
        self._paint_timer = QTimer(self, singleShot=True, interval=0)  # joins the changes of one event
        self._paint_timer.timeout.connect(lambda: self._paint_view(has_only_moved=True))
        self.box.sigRangeChanged.connect(lambda: self._paint_soon())

    @property
    def is_busy(self) -> bool:
        return self._sharp_painter.is_busy or self._overview_painter.is_busy or self._paint_timer.isActive()

    @property
    def stacks(self) -> Stacks | None:
        return self._stacks

    def show_stacks(self, grid: Grid | None, stacks: Stacks) -> None:
        """Paints the stacks. A new grid is shown whole, and None clears the map."""
        is_new_grid = grid != self.grid
        self.grid = grid
        self._stacks = stacks
        self._overview.clear()
        if grid is None:
            self._sharp_painter.forget()
            self._overview_painter.forget()
            self._sharp.clear()
            return
        if is_new_grid:
            self._sharp.clear()
            self.show_all()
        self._is_overview_due = True
        self._overview_painter.forget()
        self._paint_view()

    def show_all(self) -> None:
        """Zooms to the whole grid."""
        if self.grid:
            west, south, east, north = self.grid.bounds
            span_m = max(east - west, north - south)
            self.box.setLimits(minYRange=8 * self.grid.cell_m, maxYRange=20 * span_m)
            self.box.setRange(xRange=(west, east), yRange=(south, north))

    def show_labels(self, labels: list[Labels]) -> None:
        """Writes the labels of some layers on the map. Those of the first have the first claim to room."""
        self._labels = labels
        self._labelled_view = None
        self.viewport().update()

    def go_to(self, x: float, y: float, bounds: tuple[float, float, float, float] | None = None) -> None:
        """Zooms to a point, with all of `bounds` in view, and picks it as a click would."""
        if self.grid:
            half_m = min(60 * self.grid.cell_m, self.box.viewRect().height() / 2)
            west, south, east, north = bounds or (x, y, x, y)
            x_range = (min(west, x - half_m), max(east, x + half_m))
            y_range = (min(south, y - half_m), max(north, y + half_m))
            self.box.setRange(xRange=x_range, yRange=y_range)
            self._pick(x, y)

    def clear_mark(self) -> None:
        """Takes away the mark of the last click. A drawing in hand stays."""
        if self._corners is None:
            self._sketch.setData([], [])

    def stop_drawing(self) -> None:
        """Gives up any drawing in hand."""
        if self._corners is not None:
            self._end_drawing(keep=False)

    def start_drawing(self, is_line: bool = False, receiver: Receiver | None = None) -> None:
        """Takes the next clicks as the corners of a polygon or a line.

        They go to `receiver` alone if there is one, and else to `drawn` or `line_drawn`.
        """
        if is_line != self._is_line or receiver != self._receiver:
            self.stop_drawing()
        self._corners = []
        self._is_line = is_line
        self._receiver = receiver
        self.drawing.emit()
        self._sketch.clear()
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFocus()

    def _painting_work(self, frame: Grid, line_weight: float) -> Work[_Painting]:
        make_stacks = self._stacks

        def work(_progress: object) -> _Painting:
            stacks = make_stacks() if make_stacks else []
            images = [compose(stack, frame, line_weight, on_all_cores=True) for stack in stacks]
            return _Painting(frame, images, stacks)

        return work

    def _paint_soon(self) -> None:
        if not self._paint_timer.isActive():
            self._paint_timer.start()

    def _paint_view(self, has_only_moved: bool = False) -> None:
        """During a drag, the picture of a moment ago is shown too, since it is sharper than the overview."""
        if not (self.grid and self.isVisible()):
            return
        view = self.box.viewRect()
        pixel_ratio = self.devicePixelRatio()
        width_px = max(round(self.box.width() * pixel_ratio), 1)
        height_px = max(round(self.box.height() * pixel_ratio), 1)
        frame = self.grid.but(
            west=view.left(), north=view.bottom(), cell_m=view.width() / width_px, width=width_px, height=height_px
        )
        self._sharp_painter.ask(self._painting_work(frame, SCREEN_PIXELS_PER_POINT * pixel_ratio), has_only_moved)

    def _show_sharp(self, painting: _Painting) -> None:
        self._frame, self._images, stacks = painting
        west, _south, east, _north = self._frame.bounds
        has_two_sides = len(stacks) > 1
        is_swipe_in_view = self._swipe.isVisible() and west < self._swipe.value() < east
        if has_two_sides and not is_swipe_in_view:
            self._swipe.setValue((west + east) / 2)
        self._swipe.setVisible(has_two_sides)
        self._side_names = [_fill_label(stack) for stack in stacks]
        self._join_sides()
        layers = {layer.key: layer for stack in stacks for layer, _opacity in stack}
        self.painted.emit(list(layers.values()))
        if self._is_overview_due and self.grid:
            self._is_overview_due = False
            self._overview_painter.ask(self._painting_work(frame_around(self.grid, _OVERVIEW_PX), _OVERVIEW_WEIGHT))

    def _show_overview(self, painting: _Painting) -> None:
        _put_image(self._overview, painting.frame, painting.images[0])

    def _join_sides(self) -> None:
        """Shows the first image to the left of the swipe line, and the last to its right."""
        if len(self._images) == 1:
            _put_image(self._sharp, self._frame, self._images[0])
        elif self._images:
            split_px = max(round((self._swipe.value() - self._frame.west) / self._frame.cell_m), 0)
            left = self._images[0][:, :split_px]
            right = self._images[-1][:, split_px:]
            _put_image(self._sharp, self._frame, np.hstack([left, right]))

    def _to_map(self, scene_point: QPointF) -> tuple[float, float]:
        point = self.box.mapSceneToView(scene_point)
        return point.x(), point.y()

    def _click(self, event: MouseClickEvent) -> None:
        if self._corners is not None and (event.double() or event.button() == Qt.MouseButton.RightButton):
            self._end_drawing(keep=True)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._pick(*self._to_map(event.scenePos()))

    def _pick(self, x: float, y: float) -> None:
        if self._corners is None:
            self._sketch.setData([x], [y], symbolSize=12, symbolPen=pg.mkPen(_INK, width=2.5))
            self.clicked.emit(x, y)
        else:
            self._corners.append((x, y))
            closing = [] if self._is_line else self._corners[:1]
            self._sketch.setData(np.array([*self._corners, *closing]), symbolSize=7, symbolPen="k")
            self.sketched.emit(list(self._corners))

    def _end_drawing(self, keep: bool) -> None:
        corners = self._corners or []
        self._corners = None
        self._sketch.setData([], [])
        self.unsetCursor()
        self.drawing_ended.emit()
        has_enough = len(set(corners)) > 1 if self._is_line else len(corners) > 2
        shape = corners if keep and has_enough else None
        if self._receiver:
            self._receiver(shape)
        elif self._is_line:
            self.line_drawn.emit(shape)
        else:
            self.drawn.emit(shape)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        view = self.box.viewRect()
        if key in _PAN_KEYS:
            self.box.translateBy(np.array(_PAN_KEYS[key]) * view.height() / 8)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal):
            self.box.scaleBy((1 / _ZOOM_STEP, 1 / _ZOOM_STEP))
        elif key == Qt.Key.Key_Minus:
            self.box.scaleBy((_ZOOM_STEP, _ZOOM_STEP))
        elif key == Qt.Key.Key_Space:
            self._pick(view.center().x(), view.center().y())
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape) and self._corners is not None:
            self._end_drawing(keep=key != Qt.Key.Key_Escape)
        elif key == Qt.Key.Key_Escape:
            self.dismissed.emit()
        else:
            event.ignore()

    def drawForeground(self, painter: QPainter, _rect: QRectF) -> None:
        if not (self.grid and self.box.width() > 0):
            return
        painter.resetTransform()
        self._draw_labels(painter)
        if self._swipe.isVisible():
            self._draw_side_names(painter)
        self._draw_scale_bar(painter)
        self._draw_north_arrow(painter)

    def _draw_labels(self, painter: QPainter) -> None:
        view = self.box.viewRect()
        if view != self._labelled_view:
            self._labelled_view = view
            self.placed_labels = place_labels(self._labels, view, self.box.width(), self.font())
        draw_labels(painter, self.placed_labels, self.font(), _INK)

    def _draw_side_names(self, painter: QPainter) -> None:
        swipe_px = self.mapFromScene(self.box.mapViewToScene(QPointF(self._swipe.value(), 0))).x()
        for text, is_left in zip(self._side_names, (True, False), strict=True):
            width_px = painter.fontMetrics().horizontalAdvance(text) + 12
            left_px = swipe_px - width_px - 4 if is_left else swipe_px + 4
            _draw_plate(painter, QRectF(left_px, 54, width_px, 22), text)

    def _draw_scale_bar(self, painter: QPainter) -> None:
        metres_per_px = self.box.viewRect().width() / self.box.width()
        length_m = round_length(150 * metres_per_px)
        length_px = length_m / metres_per_px
        bottom_px = self.height() - 10
        plate = QRectF(10, bottom_px - 28, max(length_px, 44) + 16, 28)
        _draw_plate(painter, plate, length_text(length_m), text_box=plate.adjusted(0, 0, 0, -6))
        painter.setPen(QPen(QColor(_INK), 3, c=Qt.PenCapStyle.FlatCap))
        painter.drawLine(QPointF(18, bottom_px - 6), QPointF(18 + length_px, bottom_px - 6))

    def _draw_north_arrow(self, painter: QPainter) -> None:
        right_px = self.width() - 10
        _draw_plate(painter, QRectF(right_px - 24, 10, 24, 38), "▲\n" + _("N"))
