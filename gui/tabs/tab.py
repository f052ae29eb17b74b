"""What the six tabs share."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from engine.core.i18n import _
from engine.workflow.steps import what_is_lacking
from gui.session import Session
from gui.widgets.basics import Part, column, keep_narrow, panel, row, scrolled
from gui.widgets.files import FileSlot, ItemList
from gui.widgets.forms import Form
from gui.widgets.map_viewer import MapViewer
from gui.widgets.topic_browser import TopicBrowser


class Tab(QWidget):
    name = ""  # its heading in the manual
    title = ""
    purpose = ""
    steps: tuple[str, ...] = ()  # what it shows, and makes when it is opened
    notices_of: tuple[str, ...] = ()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def arrange(self, settings: Sequence[Part], view: QWidget) -> None:
        side = scrolled(column(*settings, None, spacing=4))
        side.widget().layout().setContentsMargins(0, 0, 8, 0)  # type: ignore[union-attr]
        side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        keep_narrow(side, 46, 53)
        self.setLayout(both := row(side, view, grows=view, spacing=8))
        both.setStretch(0, 1)

    def refresh(self) -> None:
        """Shows the session as it is now."""
        for kind in (Form, FileSlot, ItemList, TopicBrowser, MapViewer):
            children: Any = self.findChildren(kind)
            for child in children:
                child.refresh()

    @classmethod
    def wanted(cls, session: Session) -> tuple[str, ...]:
        """The steps that it can make now."""
        return () if what_is_lacking(session.study) else cls.steps

    @classmethod
    def obstacle(cls, session: Session) -> str:
        """Why it cannot go to work; empty if it can."""
        if lack := what_is_lacking(session.study):
            return lack
        if "training" not in cls.steps and session.would_train(cls.steps):
            is_stale = session.plan.state("training") == "stale"
            return (
                _("The data or the settings have changed. Train the models again.")
                if is_stale
                else _("Train the models first.")
            )
        return ""


def pages(views: dict[str, QWidget]) -> QTabWidget:
    book = QTabWidget(documentMode=True)
    for title, view in views.items():
        book.addTab(panel(column(view, margin=0)), title)
        view.parentWidget().layout().setContentsMargins(0, 6, 0, 0)  # type: ignore[union-attr]
    return book
