"""Widgets that hold the study's files, and the dialog that says how one is to be read."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QListWidget, QSizePolicy, QToolButton, QWidget

from engine.core.i18n import _
from engine.sources.describe import Description, describe
from engine.sources.inputs import RASTER_DRIVERS, TABLE_SUFFIXES, VECTOR_SUFFIXES
from engine.study.inputs import Source
from gui.session import Session
from gui.widgets.basics import button, column, label, row, set_help, set_role
from gui.widgets.dialogs import choose_files, wait_for
from gui.widgets.forms import Options, SectionDialog

_COLUMN_FIELDS = ("field", "x", "y", "label", "date", "type")
_ONLY_FOR = {
    "raster": ("band", "months"),
    "table": ("x", "y", "decimal"),
}
_NOT_FOR_RASTERS = ("field", "encoding")


def choose_inputs(parent: QWidget, title: str, many: bool = False) -> list[Path]:
    patterns = " ".join(f"*{suffix}" for suffix in (*RASTER_DRIVERS, *VECTOR_SUFFIXES, *TABLE_SUFFIXES))
    return choose_files(parent, title, _("Maps and tables") + f" ({patterns})", many)


def look_at(parent: QWidget, source: Source) -> list[Description] | None:
    plain = Source(path=source.path, encoding=source.encoding)
    found = wait_for(parent, _("Reading {file}").format(file=source.path.name), lambda _progress: describe(plain))
    return found and sorted(found, key=lambda own: own.source.layer != source.layer)


def edit_source(parent: QWidget, kind: type[Source], values: dict[str, Any]) -> Any:
    """The source as the user confirms it, or None."""
    found = look_at(parent, Source(path=values["path"], layer=values.get("layer"), encoding=values.get("encoding")))
    if not found:
        return None
    hidden = {
        "path",
        "non_events",
        *(name for own, names in _ONLY_FOR.items() if own != found[0].kind for name in names),
    }
    hidden |= {*(_NOT_FOR_RASTERS if found[0].kind == "raster" else ()), *(() if found[0].layers else ("layer",))}
    common = [name for name in Source.model_fields if name != "layer"]
    first = [name for name in ("name", "kind", "layer") if name in kind.model_fields]
    names = [
        name
        for name in dict.fromkeys([*first, *(name for name in kind.model_fields if name not in common), *common])
        if name not in hidden
    ]
    draft = {"layer": found[0].source.layer} | values

    def columns() -> dict[str, str]:
        own = next((own for own in found if own.source.layer == draft.get("layer")), found[0])
        return {name: name for name in own.columns}

    options: Options = dict.fromkeys(_COLUMN_FIELDS, columns) | {
        "layer": lambda: {name: name for name in found[0].layers}
    }
    dialog = SectionDialog(parent, values["path"].name, kind, draft, names, options)
    draft = dialog.draft
    return dialog.edited()


def _tool(text: str, help_text: str, on_click: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setAccessibleName(help_text)
    set_help(made, help_text)
    made.clicked.connect(lambda: on_click())
    return made


class FileSlot(QWidget):
    """One optional file of the study."""

    def __init__(self, session: Session, key: str, kind: type[Source] | None, title: str, help_text: str = "") -> None:
        super().__init__()
        self._session, self._key, self._kind, self._title = session, key, kind, title
        self._name = label(wrap=False)
        self._name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._choose = _tool(_("Choose…"), title, self.choose)
        self._options = _tool(_("Options…"), _("How to read this file"), self.edit)
        self._remove = _tool("✕", _("Remove"), self.remove)
        set_help(self, help_text)
        self.setLayout(
            row(column(label(title), self._name, spacing=0), self._choose, self._options, self._remove, spacing=3)
        )
        self.layout().setStretch(0, 1)  # type: ignore[union-attr]

    def paths(self) -> Sequence[Path]:
        value = self._session.study.get(self._key)
        return [getattr(value, "path", value)] if value else []

    def choose(self) -> None:
        for path in choose_inputs(self, self._title):
            self._put({"path": path})

    def edit(self) -> None:
        self._put(dict(self._session.study.get(self._key)))

    def remove(self) -> None:
        self._session.edit(self._key, None)

    def _put(self, values: dict[str, Any]) -> None:
        if self._kind and (source := edit_source(self, self._kind, values)):
            self._session.edit(self._key, source)

    def refresh(self) -> None:
        paths = self.paths()
        self._name.setText(paths[0].name + (f" (+{len(paths) - 1})" if len(paths) > 1 else "") if paths else _("none"))
        set_help(self._name, ", ".join(map(str, paths[:5])))
        set_role(
            self._name, "error" if set(paths) & set(self._session.project.missing) else "heading" if paths else "muted"
        )
        self._choose.setVisible(not paths)
        self._options.setVisible(bool(paths and self._kind))
        self._remove.setVisible(bool(paths))


class ItemList(QWidget):
    """A list of the study, such as its factors, with buttons to add, edit and remove."""

    def __init__(
        self, session: Session, key: str, text_of: Callable[[Any], str], edit: Callable[[Any], Any],
        adders: dict[str, Callable[[], object]],
    ) -> None:  # fmt: skip
        super().__init__()
        self._session, self._key, self._text_of, self._edit = session, key, text_of, edit
        self.list = QListWidget()
        self.list.itemActivated.connect(self._edit_current)
        self._on_item = row(button(_("Options…"), self._edit_current), button(_("Remove"), self._remove_current), None)
        self.setLayout(
            column(self.list, row(*(button(text, add) for text, add in adders.items()), None), self._on_item)
            if len(adders) > 1
            else column(self.list, row(*(button(text, add) for text, add in adders.items()), self._on_item))
        )

    def add(self, *items: Any) -> None:
        self._session.edit(self._key, (*self._session.study.get(self._key), *filter(None, items)))

    def _edit_current(self) -> None:
        place = self.list.currentRow()
        if place >= 0 and (item := self._edit(self._session.study.get(self._key)[place])):
            self._session.edit(f"{self._key}.{place}", item)

    def _remove_current(self) -> None:
        items = self._session.study.get(self._key)
        self._session.edit(self._key, [item for place, item in enumerate(items) if place != self.list.currentRow()])

    def refresh(self) -> None:
        texts = [self._text_of(item) for item in self._session.study.get(self._key)]
        if texts != [self.list.item(place).text() for place in range(self.list.count())]:
            place = self.list.currentRow()
            self.list.clear()
            self.list.addItems(texts)
            self.list.setCurrentRow(min(max(place, 0), len(texts) - 1))
        self.list.setVisible(bool(texts))
        self.list.setFixedHeight(min(len(texts), 7) * max(self.list.sizeHintForRow(0), 0) + 6)
        for place in range(2):
            self._on_item.itemAt(place).widget().setVisible(bool(texts))  # type: ignore[union-attr]
