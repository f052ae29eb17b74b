"""Messages, questions, file choosers and short waits."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QMessageBox, QProgressBar, QWidget

from engine.core.errors import InputError
from engine.core.i18n import _
from gui import preferences
from gui.jobs import Job, Work
from gui.widgets.basics import Fault, Part, button, column, label, row


def ask(parent: QWidget | None, text: str, *answers: str) -> int:
    """The number of the chosen answer. The first is the default, and closing the box gives the last."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Versant", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers or (_("OK"),)]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])
    box.exec()
    chosen = next((place for place, own in enumerate(buttons) if own is box.clickedButton()), len(buttons) - 1)
    box.deleteLater()
    return chosen


def tell_problem(parent: QWidget, problem: InputError) -> None:
    ask(parent, f"{problem.problem}\n\n{problem.remedy}")


class Dialog(QDialog):
    """Its parts above OK and Cancel. It stays open for as long as `check` names a fault."""

    def __init__(self, parent: QWidget, title: str, *parts: Part, width: int = 480) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self._fault = Fault()
        buttons = QDialogButtonBox()
        buttons.addButton(_("OK"), QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.addButton(_("Cancel"), QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(*parts, self._fault, buttons, margin=12))
        self.setMinimumWidth(width)

    def check(self) -> str:
        return ""

    def accept(self) -> None:
        self.setFocus()  # ends the edit in hand
        self._fault.say(self.check())
        if not self._fault.text():
            super().accept()

    def confirmed(self) -> bool:
        is_confirmed = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return is_confirmed


def _remembered(names: list[str]) -> list[Path]:
    paths = [Path(name) for name in names if name]
    if paths:
        preferences.remember("folder", str(paths[0].parent))
    return paths


def choose_files(parent: QWidget, title: str, patterns: str = "", many: bool = False) -> list[Path]:
    kinds = ";;".join(filter(None, (patterns, _("All files") + " (*)")))
    folder = preferences.recall("folder")
    if many:
        return _remembered(QFileDialog.getOpenFileNames(parent, title, folder, kinds)[0])
    return _remembered([QFileDialog.getOpenFileName(parent, title, folder, kinds)[0]])


def choose_folder(parent: QWidget, title: str) -> Path | None:
    return next(
        iter(_remembered([QFileDialog.getExistingDirectory(parent, title, preferences.recall("folder"))])), None
    )


def choose_target(parent: QWidget, title: str, name: str, *suffixes: str) -> Path | None:
    kinds = {f"{suffix[1:].upper()} (*{suffix})": suffix for suffix in suffixes}
    proposed = Path(preferences.recall("folder")) / (
        "".join(c if c.isalnum() or c in " -_" else " " for c in name).strip() + suffixes[0]
    )
    text, kind = QFileDialog.getSaveFileName(parent, title, str(proposed), ";;".join(kinds))
    for path in _remembered([text]):
        if path.suffix.lower() in suffixes:
            return path
        path = path.with_name(path.name + kinds.get(kind, suffixes[0]))
        if (
            not path.exists()
            or ask(parent, _("Replace {file}?").format(file=path.name), _("Replace"), _("Cancel")) == 0
        ):
            return path
    return None


def wait_for(parent: QWidget, text: str, work: Work) -> Any:
    """The work's result, or None if it was cancelled or failed, which the user is told. The window keeps drawing."""
    outcome, problems, loop = list[Any](), list[InputError](), QEventLoop()
    dialog, bar = QDialog(parent), QProgressBar(textVisible=False)
    dialog.setWindowTitle("Versant")
    dialog.setModal(True)
    dialog.setMinimumWidth(380)
    dialog.setLayout(column(label(text), bar, row(None, button(_("Cancel"), dialog.reject)), margin=14, spacing=10))
    job = Job(dialog, work)
    job.done.connect(outcome.append)
    job.failed.connect(problems.append)
    job.moved.connect(lambda: bar.setMaximum(100 if job.fraction else 0))
    job.moved.connect(lambda: bar.setValue(round(100 * job.fraction)))
    job.ended.connect(loop.quit)
    dialog.rejected.connect(job.cancel)
    ended: list[bool] = []
    job.ended.connect(lambda: ended.append(True))
    QTimer.singleShot(300, dialog, loop.quit)  # quick work shows no dialog, and takes no clicks meanwhile
    loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    if not ended:
        dialog.show()
        while not ended:
            loop.exec()
    dialog.hide()
    dialog.deleteLater()
    for problem in problems:
        tell_problem(parent, problem)
    return outcome[0] if outcome else None
