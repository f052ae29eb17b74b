"""Opening, saving, packing and autosaving the window's project."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from engine.core.environment import user_data_folder
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.practice.study import write_practice_study
from engine.project.file import SUFFIX, Origin, save_project
from engine.project.project import Project
from engine.study.file import write_study
from engine.workflow.opening import open_any
from engine.workflow.outputs import MAP_STEPS
from engine.workflow.runner import Runner
from gui import preferences
from gui.autosave import AutosaveFile, autosave_folder
from gui.jobs import Latest, Work
from gui.session import Session
from gui.widgets.dialogs import ask, choose_target, wait_for

AUTOSAVE_MS = 20_000


class Document(QObject):
    def __init__(self, window: QWidget, project: Project, origin: Origin | None) -> None:
        super().__init__(window)
        self._window, self._name = window, origin.path.stem if origin else ""
        is_recovered = bool(origin and origin.path.parent == autosave_folder())
        self._autosave = AutosaveFile(origin.path if origin and is_recovered else None)
        self.session = Session(project, None if is_recovered else origin)
        if origin and is_recovered:
            self.session.saved, self._name = Project(), Path(origin.saved_for).stem
        elif origin:
            preferences.add_recent_project(origin.path)
        self._autosaved, self._saver = project, Latest(self)
        self._timer = QTimer(self, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self.autosave)
        self._timer.start()

    @classmethod
    def open(cls, window: QWidget, path: Path | None) -> "Document | None":
        """None for the path gives the practice study."""

        def work(progress: Progress) -> tuple[Project, Origin | None]:
            project, origin = open_any(path or write_practice_study(user_data_folder() / "practice"), progress)
            return project.with_inputs_checked(), origin

        opened = wait_for(
            window, _("Opening {file}").format(file=path.name) if path else _("Making the practice study"), work
        )
        return cls(window, *opened) if opened else None

    @property
    def name(self) -> str:
        return self._name or self.session.study.name or _("Untitled")

    def autosave(self) -> None:
        project, path = self.session.project, self._autosave.path
        if self.session.is_modified and project is not self._autosaved:
            self._autosaved, name = project, self.name + SUFFIX
            self._saver.ask(lambda _progress: save_project(project, path, saved_for=name))

    def save(self, choose: bool = False) -> bool:
        session, project, origin = self.session, self.session.project, self.session.origin
        path = origin.path if origin and not choose else choose_target(self._window, _("Save as…"), self.name, SUFFIX)
        if not path:
            return False
        is_packed = bool(origin and origin.packed)  # its inputs may exist nowhere else
        saved = self._write(
            path, lambda progress: save_project(project, path, None if choose else origin, is_packed, progress=progress)
        )
        if saved:
            session.origin, session.saved, self._name = saved, project, path.stem
            self._autosave.path.unlink(missing_ok=True)
            preferences.add_recent_project(path)
            session.changed.emit()
        return bool(saved)

    def pack(self) -> None:
        session = self.session
        project, is_trained = session.project, not session.would_train(["training"])

        def work(progress: Progress) -> Origin:
            runner = Runner(project)
            runner.run(["area", "surface", *MAP_STEPS] if is_trained else [], progress.part(0, 0.5))
            return save_project(runner.project, path, packed=True, progress=progress.part(0.5, 1))  # type: ignore[arg-type]

        path = choose_target(
            self._window, _("Pack for another laptop…"), _("{name} packed").format(name=self.name), SUFFIX
        )
        if path:
            self._write(path, work)

    def save_study_file(self) -> None:
        study = self.session.study
        if path := choose_target(self._window, _("Save the study file…"), self.name, ".toml"):
            self._write(path, lambda _progress: write_study(study, path))

    def _write(self, path: Path, work: Work) -> Origin | None:
        return wait_for(self._window, _("Writing {file}").format(file=path.name), work)

    def may_close(self) -> bool:
        if not self.session.is_modified:
            return True
        answer = ask(
            self._window, _("Save the changes to {name}?").format(name=self.name), _("Save"), _("Discard"), _("Cancel")
        )
        return self.save() if answer == 0 else answer == 1

    def close(self) -> None:
        self._timer.stop()
        self.session.cancel()
        self._autosave.discard()
        self.deleteLater()
