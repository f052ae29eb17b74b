"""A table under its title and caption, as tall as its rows."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QWidget

from engine.core.i18n import _
from engine.reports.items import ReportItem
from gui.widgets.basics import button, column, label, row
from gui.widgets.tables import TableView

_MOST_SHOWN_ROWS = 14


class TitledTable(QWidget):
    """It hides while it has no table. Long headings wrap, so that it fits a side panel."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.item: ReportItem | None = None
        self.caption = label(role="muted")
        self._table = TableView()
        header = self._table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setStretchLastSection(False)
        self._table.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        heading = label(title, "heading")
        top = row(heading, button(_("Copy table"), self._table.copy, "link"), grows=heading)
        layout = column(top, self.caption, self._table, spacing=2)
        layout.setContentsMargins(0, 0, 0, 8)
        self.setLayout(layout)
        self.hide()

    def show_item(self, item: ReportItem | None) -> None:
        """Shows an item's caption and table."""
        self.item = item
        if item is None or item.table is None:
            self.hide()
            return
        self.caption.setText(item.caption)
        self._table.show_table(item.table, wraps_header=True)
        hidden_rows = max(len(item.table.rows) - _MOST_SHOWN_ROWS, 0)
        row_px = self._table.verticalHeader().defaultSectionSize()
        self._table.setFixedHeight(self._table.natural_height() - hidden_rows * row_px)
        self.show()
