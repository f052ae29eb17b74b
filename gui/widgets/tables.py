"""Tables to read, and tables to type in."""

import math
from collections.abc import Callable, Container, Sequence
from itertools import pairwise
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QHeaderView, QTableView, QTableWidget, QTableWidgetItem

from engine.reports.items import Table
from gui.widgets.basics import set_help

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table, self._rows = table, list(table.rows)
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        left = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
        self._alignments = [right if table.is_numeric(column) else left for column in range(len(table.header))]
        # Text would otherwise butt against the numbers to its left.
        self._indents = ["\u2003" * (pair == (right, left)) for pair in pairwise([left, *self._alignments])]

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self._rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.header)

    def data(self, index: Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            column = index.column()
            return self._indents[column] + self.table.text(self._rows[index.row()][column], column)
        return self._alignments[index.column()] if role == Qt.ItemDataRole.TextAlignmentRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self._indents[section] + self.table.header[section]
        return self._alignments[section] if role == Qt.ItemDataRole.TextAlignmentRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        def key(row: Sequence[Any]) -> tuple[float, str]:
            value = row[column]
            return (
                (0, value.casefold())
                if isinstance(value, str)
                else (-math.inf if value is None or math.isnan(value) else value, "")
            )

        if column >= 0:
            self.beginResetModel()
            self._rows.sort(key=key, reverse=order == Qt.SortOrder.DescendingOrder)
            self.endResetModel()


class TableView(QTableView):
    """Sorts by a click on a column, and copies itself whole."""

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self._model = _Model(Table([], []))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setResizeContentsPrecision(12)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)

    def show_table(self, table: Table) -> None:
        model = _Model(table)
        self.setModel(model)
        self._model = model
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.resizeColumnsToContents()
        for column in range(len(table.header)):
            self.setColumnWidth(column, self.columnWidth(column) + 8)

    def natural_height(self) -> int:
        return self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 20

    def copy(self) -> None:
        QApplication.clipboard().setText(self._model.table.as_csv("\t"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)


class EditableTable(QTableWidget):
    """Named rows of text to type in. `on_edit` gets the row, the column and the text."""

    def __init__(
        self, header: Sequence[str], on_edit: Callable[[int, int, str], object], fixed_columns: Container[int] = (0,)
    ) -> None:
        super().__init__(0, len(header))
        self._fixed_columns = fixed_columns
        self.setHorizontalHeaderLabels(list(header))
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers ^ QTableWidget.EditTrigger.CurrentChanged)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.itemChanged.connect(lambda item: on_edit(item.row(), item.column(), item.text().strip()))

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self.blockSignals(True)
        self.setRowCount(len(rows))
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                if (item := self.item(row, column)) is None:
                    self.setItem(row, column, item := QTableWidgetItem())
                    if column in self._fixed_columns:
                        item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                item.setText(text)
                set_help(item, text if len(text) > 40 else "")
        self.blockSignals(False)
        self.setFixedHeight(
            self.horizontalHeader().sizeHint().height()
            + min(len(rows), 10) * self.verticalHeader().defaultSectionSize()
            + 4
        )

    def show_ticks(self, ticks: Sequence[bool]) -> None:
        """A check box in each row's first cell."""
        self.blockSignals(True)
        for row, is_ticked in enumerate(ticks):
            if item := self.item(row, 0):
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsUserCheckable | Qt.ItemFlag.ItemIsSelectable)
                item.setCheckState(Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
        self.blockSignals(False)
