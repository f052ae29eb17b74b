"""The lines above a tab: what is wrong, with a way to mend it, and what the user should know."""

from functools import partial
from itertools import zip_longest
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from engine.core.errors import InputError, MissingCrsError
from engine.core.i18n import _
from engine.sources.crs import parse_crs
from engine.study.settings import with_crs
from gui.session import Session
from gui.widgets.basics import button, column, label, panel, row
from gui.widgets.dialogs import Dialog, ask, choose_files, choose_folder, wait_for


class _CrsDialog(Dialog):
    def __init__(self, parent: QWidget, file: str, proposed: str) -> None:
        self.line = QLineEdit(proposed)
        text = _("Which coordinate system is {file} in? Give its EPSG code. Longitude and latitude are EPSG:4326.")
        super().__init__(parent, _("Set the CRS…"), label(text.format(file=file)), self.line)

    def check(self) -> str:
        try:
            parse_crs(self.line.text())
        except InputError as problem:
            return str(problem)
        return ""


class Ways(QWidget):
    """A button for each edit that would mend a problem."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._ways: list[tuple[str, object]] = []
        self.buttons = [button("", partial(self._take, at)) for at in range(2)]
        self.setLayout(row(*self.buttons))
        self.offer(None)

    def _take(self, place: int) -> None:
        self._session.edit(*self._ways[place])

    def offer(self, problem: InputError | None) -> None:
        ways = problem.ways if problem else {}
        self._ways = list(ways.values())
        for made, text in zip_longest(self.buttons, ways):
            made.setText(text or "")
            made.setVisible(bool(text))
        self.setVisible(bool(ways))


class Banners(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._notices = session, list[str]()
        self.problem, self._notice = label(), label(wrap=False)
        self._notice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.set_crs, self.relink = button(_("Set the CRS…"), self._set_crs), button(_("Find it…"), self._relink)
        self.ways = Ways(session)
        self._again = button(_("Try again"), session.try_again)
        self._read_all = button("", lambda: ask(self, "\n\n".join(self._notices)), "link")
        self._problem_box = panel(
            row(self.problem, self.set_crs, self.relink, self.ways, self._again, grows=self.problem, margin=6), "error"
        )
        self._notice_box = panel(row(self._notice, self._read_all, grows=self._notice, margin=2), "notice")
        self.setLayout(column(self._problem_box, self._notice_box, spacing=4))

    def refresh(self, notices: list[str], is_stopped: bool) -> None:
        problem, missing = self._session.problem, self._session.project.missing
        text = str(problem) if problem else _("This step was stopped.") if is_stopped else ""
        if missing:
            text = _("{file} is no longer where it was. The results are kept.").format(file=missing[0]) + (
                f" (+{len(missing) - 1})" if missing[1:] else ""
            )
        self.problem.setText(text)
        self.relink.setVisible(bool(missing))
        self.set_crs.setVisible(isinstance(problem, MissingCrsError) and not missing)
        self.ways.offer(None if missing else problem)
        self._again.setVisible(not missing and self.ways.isHidden())
        self._problem_box.setVisible(bool(text))
        self._notices = notices
        self._notice.setText(" ⚠  " + "".join(notices[:1]))
        self._read_all.setText(_("All warnings ({count})").format(count=len(notices)))
        self._notice_box.setVisible(bool(notices))
        self.setVisible(bool(text or notices))

    def _set_crs(self) -> None:
        problem, area = self._session.problem, self._session.results.area
        if isinstance(problem, MissingCrsError):
            dialog = _CrsDialog(self, problem.file, problem.likely or (area.grid.crs if area else ""))
            if dialog.confirmed():
                self._session.change(with_crs(self._session.study, problem.file, dialog.line.text().strip()))

    def _relink(self) -> None:
        project = self._session.project
        lost: Path = project.missing[0]
        is_folder = lost.suffix.lower() in ("", ".gdb")
        found = (
            choose_folder(self, lost.name)
            if is_folder
            else next(iter(choose_files(self, lost.name, f"*{lost.suffix} (*{lost.suffix})")), None)
        )
        if found and (
            relinked := wait_for(self, _("Looking at the files"), lambda _progress: project.relinked(lost, found))
        ):
            self._session.adopt_inputs(relinked)
            self._session.change(relinked.study)
