"""The manual, inside the app."""

from importlib.resources import files
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from engine.core.i18n import _
from gui.widgets.basics import row

PAGES = ("walk-through", "inputs", "methods", "study-file", "installing", "project-format", "figures")
_PICTURE_WIDTH_PX = 640


class _Reader(QTextBrowser):
    def loadResource(self, _kind: int, name: QUrl | str) -> Any:
        """Only the manual's own pictures."""
        file = files("docs") / "images" / QUrl(name).fileName()
        image = QImage.fromData(file.read_bytes()) if file.is_file() else QImage()
        image.setDevicePixelRatio(max(image.width() / _PICTURE_WIDTH_PX, 1))
        return image


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Manual"))
        self._texts = [(files("docs") / f"{page}.md").read_text("utf-8") for page in PAGES]
        self._list, self.reader = QListWidget(), _Reader(openLinks=False)
        self._list.addItems([text.splitlines()[0].lstrip("# ") for text in self._texts])
        self._list.setFixedWidth(190)
        self._list.currentRowChanged.connect(lambda place: self.reader.setMarkdown(self._texts[place]))
        self.reader.anchorClicked.connect(
            lambda link: self.turn_to(link.fileName().removesuffix(".md"), link.fragment())
        )
        self.reader.document().setDocumentMargin(14)
        self.setLayout(row(self._list, self.reader, grows=self.reader, margin=8))
        self.resize(parent.size() * 0.85)

    def turn_to(self, page: str, heading: str = "") -> None:
        if page in PAGES:
            self._list.setCurrentRow(PAGES.index(page))
        self.show()
        document: QTextDocument = self.reader.document()
        block = document.begin()
        while heading and block.isValid():
            if block.blockFormat().headingLevel() and block.text().lower().endswith(heading.replace("-", " ").lower()):
                self.reader.moveCursor(QTextCursor.MoveOperation.End)  # so that the heading lands at the top
                self.reader.setTextCursor(QTextCursor(block))
                break
            block = block.next()
