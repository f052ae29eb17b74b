"""Forms that follow from the settings: each field's type gives its widget, and its title the label."""

from collections.abc import Callable, Iterable
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from engine.core.errors import InputError
from engine.core.i18n import N_, _
from engine.core.metrics import METRIC_LABELS
from engine.study.fields import Section, choices_of
from engine.study.file import explain
from gui.session import Session
from gui.widgets.basics import Choice, Fault, column, label, panel, row, scrolled, set_help
from gui.widgets.dialogs import Dialog
from gui.widgets.typed import shown, typed_list, typed_value

WORD_LABELS = METRIC_LABELS | {
    "landslide": N_("Landslides"), "avalanche": N_("Avalanches"), "rockfall": N_("Rockfall"),
    "m": N_("metres"), "ft": N_("feet"), "us_ft": N_("US survey feet"), "dm": N_("decimetres"), "cm": N_("centimetres"),
    "point": N_("point"), "comma": N_("comma"), "day_first": N_("day first"), "month_first": N_("month first"),
    "continuous": N_("Numbers"), "categorical": N_("Classes"), "distance": N_("Distance to it"), "aspect": N_("Aspect"),
    "not_assessed": N_("not assessed"), "unknown": N_("a class of their own"),
    "one": N_("one"), "several": N_("several"), "all": N_("all"), "top": N_("the top third"),
    "spatial": N_("by space"), "random": N_("at random"), "time": N_("by time"),
    "standard": N_("standard"), "robust": N_("robust"), "min_max": N_("from 0 to 1"), "none": N_("none"),
    "quantiles": N_("quantiles"), "equal": N_("equal intervals"), "natural_breaks": N_("natural breaks"),
    "event_share": N_("share of events"), "manual": N_("manual"),
    "one_hot": N_("the factors"), "woe": N_("weights of evidence"), "grouped_woe": N_("weights by group"),
    "sum": N_("weighted sum"), "product": N_("product"), "draft": N_("draft"), "approved": N_("approved"),
    "a4": "A4", "a3": "A3",
}  # fmt: skip

Options = dict[str, Callable[[], dict[Any, str]]]  # for fields whose choices depend on the study


def _holds(annotation: Any, kind: type) -> bool:
    return kind in (annotation, get_origin(annotation)) or any(_holds(inner, kind) for inner in get_args(annotation))


class Form(QWidget):
    """`write` raises a `ValidationError` for a value that is not allowed. That is shown, and nothing changes."""

    def __init__(
        self, kind: type[Section], names: Iterable[str], read: Callable[[str], Any], write: Callable[[str, Any], None],
        options: Options | None = None, explains: bool = False,
    ) -> None:  # fmt: skip
        """With `explains`, each field's help stands beside it."""
        super().__init__()
        self._explains, self._rows = explains, dict[str, QWidget]()
        self._fields = {name: kind.model_fields[name] for name in names}
        self._read, self._write, self._options = read, write, options or {}
        self.fault, self._layout = Fault(), QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.editors = {name: self._add_row(name, field) for name, field in self._fields.items()}
        self._layout.addRow(self.fault)
        self.refresh()

    def _add_row(self, name: str, field: FieldInfo) -> Any:
        title, editor = _(field.title or name), QWidget()
        if field.annotation is bool:
            editor = QCheckBox(title)
            editor.clicked.connect(lambda checked: self._commit(name, checked))
            editor.setMinimumWidth(100)
            self._layout.addRow(editor)
        else:
            if name in self._options or choices_of(field.annotation):
                editor = Choice(lambda value: self._commit(name, value))
            else:
                editor = line = QLineEdit(
                    placeholderText=_("automatic")
                    if field.default is None and (field.description or "").startswith("By default")
                    else ""
                )
                line.editingFinished.connect(lambda: self._commit_typed(name, line) if line.isModified() else None)
            caption = self._caption(title, editor)
            set_help(caption, _(field.description or ""))
            self._rows[name] = editor
            if self._explains:
                editor.setFixedWidth(caption.width())
                note = label(_(field.description or ""), "muted")
                self._rows[name] = panel(row(editor, note, grows=note, spacing=12))
            self._layout.addRow(caption, self._rows[name])
        editor.setAccessibleName(title)
        set_help(editor, _(field.description or ""))
        return editor

    def _caption(self, title: str, editor: QWidget) -> QWidget:
        caption = label(title)
        caption.setFixedWidth(self.fontMetrics().averageCharWidth() * 23)
        caption.setBuddy(editor)
        return caption

    def insert_before(self, name: str, title: str, editor: QWidget) -> None:
        editor.setAccessibleName(title)
        editor.setFixedWidth(self.editors[name].width())
        self._layout.insertRow(list(self.editors).index(name), self._caption(title, editor), editor)

    @staticmethod
    def _parsed(field: FieldInfo, text: str) -> Any:
        is_whole = _holds(field.annotation, int) and not _holds(field.annotation, float)
        is_number = is_whole or _holds(field.annotation, float)
        if not text.strip():
            return "" if field.is_required() else field.default
        if _holds(field.annotation, tuple):
            return (
                typed_list(text, is_whole) if is_number else [item.strip() for item in text.split(";") if item.strip()]
            )
        return typed_value(text, is_whole) if is_number else text.strip()

    def _commit_typed(self, name: str, line: QLineEdit) -> None:
        line.setModified(False)
        try:
            self._commit(name, self._parsed(self._fields[name], line.text()))
        except InputError as problem:
            self.refresh()
            self.fault.say(str(problem))

    def _commit(self, name: str, value: Any) -> None:
        try:
            self._write(name, value)
            self.refresh()
        except ValidationError as error:
            self.refresh()
            self.fault.say(
                f"{_(self._fields[name].title or name)} “{shown(value)}”: {explain(error, with_keys=False)}."
            )

    def show_rows(self, **visible: object) -> None:
        for name, is_visible in visible.items():
            self._layout.setRowVisible(self._rows.get(name, self.editors[name]), bool(is_visible))

    def refresh(self) -> None:
        self.fault.say("")
        for name, editor in self.editors.items():
            value, field = self._read(name), self._fields[name]
            if isinstance(editor, QCheckBox):
                editor.setChecked(value)
            elif isinstance(editor, Choice):
                words = {word: _(WORD_LABELS[word]) for word in choices_of(field.annotation)}
                options = self._options[name]() if name in self._options else words
                unset = {None: _("automatic") if words else "–"} if field.default is None else {}
                editor.offer(
                    unset | options | ({} if value is None or value in options else {value: str(value)}), value
                )
            elif not editor.isModified() and editor.text() != shown(value):
                editor.setText(shown(value))
                editor.setCursorPosition(0)


class StudyForm(Form):
    """Edits the fields of one section of the open study."""

    def __init__(
        self, session: Session, section: str, names: str, options: Options | None = None, explains: bool = False
    ) -> None:
        prefix = f"{section}." if section else ""
        kind = type(session.study.get(section)) if section else type(session.study)
        super().__init__(
            kind, names.split(), lambda name: session.study.get(prefix + name),
            lambda name, value: session.edit(prefix + name, value), options, explains,
        )  # fmt: skip


class SectionDialog(Dialog):
    """Edits a draft, which need be valid only once the user says OK."""

    def __init__(
        self, parent: QWidget, title: str, kind: type[Section], values: dict[str, Any], names: Iterable[str],
        options: Options | None = None, extra: QWidget | None = None,
    ) -> None:  # fmt: skip
        self._kind, self.draft = (
            kind,
            {name: field.default for name, field in kind.model_fields.items() if not field.is_required()} | values,
        )
        self.form = Form(kind, names, self.draft.get, self.draft.__setitem__, options)
        body = column(self.form, *filter(None, [extra]), None)
        area = scrolled(body)
        area.setMinimumHeight(min(body.sizeHint().height() + 10, parent.screen().availableSize().height() - 130))
        super().__init__(parent, title, area)

    def check(self) -> str:
        if unread := self.form.fault.text():  # a field that lost its focus to OK was just refused
            self.form.fault.say("")
            return unread
        try:
            self.section = self._kind(**self.draft)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            return f"{_(self._kind.model_fields[name].title or name)}: {explain(error, with_keys=False)}."
        return ""

    def edited(self) -> Any:
        """The section, or None if the user cancelled."""
        return self.section if self.confirmed() else None
