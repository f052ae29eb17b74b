"""Small makers of widgets. All text is shown as plain text, since much of it is the user's."""

import html
from collections.abc import Callable
from typing import Any, TypeVar

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidgetItem,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)  # fmt: skip

from engine.core.i18n import _

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QLayout | None  # None is a stretch


def set_role(widget: QWidget, role: str) -> None:
    """The style sheet knows the roles."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def set_help(widget: QWidget | QListWidgetItem | QTableWidgetItem, text: str) -> None:
    widget.setToolTip(f"<p>{html.escape(text)}</p>" if text else "")


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


class Fault(QLabel):
    """A line of red text that takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("role", "error")
        self.hide()

    def say(self, text: str) -> None:
        self.setText(text)
        self.setVisible(bool(text))


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text.replace("&", "&&"))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: on_click())
    return made


def _filled(box: Box, parts: tuple[Part, ...], grows: Part, margin: int, spacing: int) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for part in parts:
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QWidget):
            box.addWidget(part, int(part is grows))
        else:
            box.addLayout(part, int(part is grows))
    return box


def row(*parts: Part, grows: Part = None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    return _filled(QHBoxLayout(), parts, grows, margin, spacing)


def column(*parts: Part, grows: Part = None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    return _filled(QVBoxLayout(), parts, grows, margin, spacing)


def panel(layout: QLayout, role: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def scrolled(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(panel(layout))
    return area


def percent_slider(value: int) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setRange(0, 100)
    made.setValue(value)
    return made


def keep_narrow(widget: QWidget, least_letters: int, most_letters: int) -> None:
    """For a side panel beside a view that grows: as wide as it may be, but giving way on a small screen."""
    letter_px = widget.fontMetrics().averageCharWidth()
    widget.setMinimumWidth(least_letters * letter_px)
    widget.setMaximumWidth(most_letters * letter_px)
    widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return _("{count} s").format(count=max(round(seconds), 1))
    return (
        _("{count} min").format(count=round(seconds / 60))
        if seconds < 5400
        else _("{count} h").format(count=round(seconds / 3600, 1))
    )


class Card(QPushButton):
    """A large button with a title and a line below it."""

    def __init__(self, title: str, text: str = "", wrap: bool = True) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName(title)
        self.heading, self.note = label(title, "heading", wrap=False), label(text, "muted", wrap)
        self._box = column(self.heading, self.note, None, margin=10 if wrap else 6, spacing=2 if wrap else 0)
        self.setLayout(self._box)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        policy.setHeightForWidth(wrap)
        self.setSizePolicy(policy)

    def sizeHint(self) -> QSize:
        return self._box.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return QSize(60, self._box.minimumSize().height())


class Choice(QComboBox):
    """Holds values rather than positions, and is not turned by a wheel that only scrolls past."""

    def __init__(self, on_pick: Callable[[Any], object]) -> None:
        super().__init__()
        self._options: dict[Any, str] = {}
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.activated.connect(lambda: on_pick(self.value))

    @property
    def value(self) -> Any:
        return list(self._options)[self.currentIndex()] if self._options else None

    def offer(self, options: dict[Any, str], value: Any) -> None:
        if list(options.items()) != list(self._options.items()):
            self._options = options
            self.clear()
            self.addItems(list(options.values()))
            self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 600))
        self.setCurrentIndex(list(options).index(value) if value in options else 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Collapsible(QWidget):
    """A heading that opens and closes what is under it."""

    def __init__(self, title: str, *parts: Part, is_open: bool = False) -> None:
        super().__init__()
        self.heading = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setText(title)
        self.heading.setCheckable(True)
        self.heading.setProperty("role", "fold")
        self.heading.setIconSize(QSize(10, 10))
        self.heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._body = panel(column(*parts))
        self.setLayout(column(self.heading, self._body, spacing=2))
        self.heading.toggled.connect(self._open)
        self.heading.setChecked(is_open)
        self._open(is_open)

    def _open(self, is_open: bool) -> None:
        self.heading.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self._body.setVisible(is_open)


class OnEvent(QObject):
    """Calls a function when a widget gets an event of some type."""

    def __init__(self, widget: QWidget, kind: QEvent.Type, call: Callable[[], object]) -> None:
        super().__init__(widget)
        self._kind, self._call = kind, call
        widget.installEventFilter(self)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == self._kind:
            self._call()
        return False
