"""Adds files to the study, once the user has confirmed what each one is."""

from pathlib import Path

from PySide6.QtWidgets import QGridLayout, QWidget

from engine.core.errors import InputError
from engine.core.i18n import N_, _
from engine.core.progress import Progress
from engine.reports.items import short
from engine.sources.describe import ROLES_OF_KIND, Description, add_to_study, describe, with_likely_dem
from engine.sources.inputs import is_sidecar
from engine.study.inputs import MAX_FACTORS, Source
from gui.session import Session
from gui.widgets.basics import Choice, column, label, scrolled
from gui.widgets.dialogs import Dialog, wait_for

_ROLE_LABELS = {
    "dem": N_("Elevation model"),
    "inventory": N_("Inventory"),
    "boundary": N_("Boundary"),
    "continuous": N_("Factor: numbers"),
    "categorical": N_("Factor: classes"),
    "distance": N_("Factor: distance to it"),
    "districts": N_("Districts"),
    "table": N_("Table of samples"),
}
_SINGLE_ROLES = ("inventory", "boundary", "districts", "table")


class _Line:
    def __init__(self, found: Description) -> None:
        self.found, self.column = found, Choice(lambda _name: None)
        self.role = Choice(lambda _role: self._offer_columns())
        self.role.offer(
            {role: _(_ROLE_LABELS[role]) for role in ROLES_OF_KIND[found.kind]} | {None: _("Leave out")}, found.role
        )
        self._offer_columns()

    def _offer_columns(self) -> None:
        role, found = self.role.value, self.found
        names = {name: name for name in found.columns}
        if role == "inventory":
            self.column.offer(
                {None: _("every row is an event")} | {name: _("label: {name}").format(name=name) for name in names},
                found.inventory_label if found.kind == "table" else None,
            )
        else:
            takes_column = role in ("continuous", "categorical", "districts", "table")
            self.column.offer(names if takes_column else {}, found.label if role == "table" else found.field)
        self.column.setEnabled(self.column.count() > 0)


class AddDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, found: list[Description], problems: list[InputError]) -> None:
        self._session, self.lines, grid = session, [_Line(own) for own in found], QGridLayout()
        for place, title in enumerate((_("File"), _("Use as"), _("Field")) if found else ()):
            grid.addWidget(label(title, "heading"), 0, place)
            grid.setColumnStretch(place, 1)
        for place, line in enumerate(self.lines, 1):
            name = " › ".join(filter(None, (line.found.source.path.name, line.found.source.layer)))
            for at, widget in enumerate((label(short(name, 40), wrap=False), line.role, line.column)):
                grid.addWidget(widget, place, at)
        body = scrolled(column(grid, *(label(str(problem), "error") for problem in problems[:10]), None))
        body.setMinimumHeight(min(50 + 32 * len(found) + 40 * len(problems), 340))
        super().__init__(
            parent,
            _("Add files"),
            label(
                _(
                    "Check what each file is for. A new inventory, boundary or file of districts replaces the present "
                    "one."
                )
                if found
                else ""
            ),
            body,
            width=680,
        )

    def check(self) -> str:
        roles = [line.role.value for line in self.lines]
        for role in _SINGLE_ROLES:
            if roles.count(role) > 1:
                return _("Only one file can be used as: {role}.").format(role=_(_ROLE_LABELS[role]))
        if (
            len(self._session.study.factors) + sum(role in ("continuous", "categorical", "distance") for role in roles)
            > MAX_FACTORS
        ):
            return _("A study needs from 1 to {limit}.").format(limit=MAX_FACTORS)
        return ""

    def add(self) -> None:
        study = self._session.study
        for line in self.lines:
            if line.role.value:
                study = add_to_study(study, line.found, line.role.value, line.column.value)
        self._session.change(study)


def add_files(parent: QWidget, session: Session, paths: list[Path]) -> None:
    wanted = [path for path in paths if not is_sidecar(path)] or paths

    def look(progress: Progress) -> tuple[list[Description], list[InputError]]:
        found, problems = [], []
        for done, path in enumerate(wanted):
            progress(done / len(wanted))
            try:
                found += describe(Source(path=path))
            except InputError as problem:
                problems.append(problem)
        return with_likely_dem(session.study, found), problems

    if paths and (seen := wait_for(parent, _("Looking at the files"), look)):
        dialog = AddDialog(parent, session, *seen)
        if dialog.confirmed():
            dialog.add()
