"""The main window: its menus, the welcome page, and the open project."""

import importlib
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEvent, QLibraryInfo, QSize, Qt, QTimer, QTranslator
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu

import engine
from engine.core.i18n import LANGUAGES, _, language, set_language
from gui import preferences, theme
from gui.autosave import AutosaveFile
from gui.manual import PAGES, Manual
from gui.welcome import Welcome
from gui.widgets.dialogs import ask, choose_files, wait_for

if TYPE_CHECKING:  # these load the engine, which takes seconds, so they are imported behind the first window
    from gui.document import Document
    from gui.workspace import Workspace


_one_loader = threading.Lock()


def load_engine(_progress: object = None) -> bool:
    with _one_loader:  # two threads that import the same packages can find them half made
        for name in ("gui.document", "gui.workspace", "sklearn.linear_model"):
            importlib.import_module(name)
    return True


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.document: Document | None = None
        self.workspace: Workspace | None = None
        self.manual: Manual | None = None
        self._translator = QTranslator(self)
        self.setAcceptDrops(True)
        self.setWindowIcon(theme.app_icon())
        self.resize(self.screen().availableSize().boundedTo(QSize(1500, 950)))
        self._dress()

    def _dress(self) -> None:
        """Builds everything that depends on the language or the theme."""
        application: Any = QApplication.instance()
        set_language(preferences.chosen_language())
        application.removeTranslator(self._translator)
        if self._translator.load(f"qtbase_{language()}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)):
            application.installTranslator(self._translator)
        theme.apply_theme(application, preferences.recall("theme", "system"))
        self._build_menus()
        self._show(self.workspace.place if self.workspace else 0)

    def _build_menus(self) -> None:
        self.menuBar().clear()
        self.actions_by_name: dict[str, QAction] = {}
        file, edit, view, help_menu = (
            self.menuBar().addMenu(title) for title in (_("&File"), _("&Edit"), _("&View"), _("&Help"))
        )

        def add(menu: QMenu, name: str, text: str, call: Callable[[], object], shortcut: str = "") -> None:
            action = self.actions_by_name[name] = menu.addAction(text)
            action.setShortcut(shortcut)
            action.triggered.connect(lambda: call())

        def document() -> Any:  # its actions are disabled while there is none
            return self.document

        add(file, "new", _("New project"), self.new, "Ctrl+N")
        add(file, "open", _("Open…"), self.choose_and_open, "Ctrl+O")
        add(file, "practice", _("Practice study"), partial(self.open, None))
        file.addSeparator()
        add(file, "save", _("Save"), lambda: self._end_edit() and document().save(), "Ctrl+S")
        add(file, "save as", _("Save as…"), lambda: self._end_edit() and document().save(choose=True), "Ctrl+Shift+S")
        add(file, "pack", _("Pack for another laptop…"), lambda: document().pack())
        add(file, "study file", _("Save the study file…"), lambda: document().save_study_file())
        add(file, "export", _("Export…"), lambda: self.workspace.export() if self.workspace else None, "Ctrl+E")
        file.addSeparator()
        add(file, "close", _("Close the project"), lambda: self._use(None) if self._may_close() else None, "Ctrl+W")
        add(file, "quit", _("Quit"), self.close, "Ctrl+Q")
        add(edit, "undo", _("Undo"), lambda: document().session.undo(), "Ctrl+Z")
        add(edit, "redo", _("Redo"), lambda: document().session.redo(), "Ctrl+Y")
        self._add_choices(view.addMenu(_("Language")), "language", LANGUAGES, language())
        themes = {"system": _("As the system"), "light": _("Light"), "dark": _("Dark")}
        self._add_choices(view.addMenu(_("Theme")), "theme", themes, preferences.recall("theme", "system"))
        add(help_menu, "manual", _("Manual"), self.show_manual, "F1")
        about = _(
            "Versant {version} works offline and never opens a connection. Its translations were made by a language "
            "model."
        )
        add(help_menu, "about", _("About Versant"), lambda: ask(self, about.format(version=engine.__version__)))

    def _add_choices(self, menu: QMenu, name: str, options: dict[str, str], current: str) -> None:
        group = QActionGroup(menu)
        for value, text in options.items():
            action = self.actions_by_name[f"{name} {value}"] = group.addAction(menu.addAction(text))
            action.setCheckable(True)
            action.setChecked(value == current)
            action.triggered.connect(partial(self._prefer, name, value), Qt.ConnectionType.QueuedConnection)

    def _prefer(self, name: str, value: str, _checked: bool = False) -> None:
        preferences.remember(name, value)
        self.manual = None
        self._dress()

    def new(self) -> None:
        if self._may_close() and wait_for(self, _("Starting"), load_engine):
            from engine.project.project import Project
            from gui.document import Document

            self._use(Document(self, Project(), None))

    def choose_and_open(self) -> None:
        for path in choose_files(self, _("Open…"), "Versant (*.versant *.toml)"):
            self.open(path)

    def open(self, path: Path | None) -> None:
        if self._may_close() and wait_for(self, _("Starting"), load_engine):
            from gui.document import Document

            if document := Document.open(self, path):
                self._use(document)

    def show_manual(self) -> None:
        self.manual = self.manual or Manual(self)
        self.manual.turn_to(PAGES[0], self.workspace.tab.name if self.workspace else "")

    def _end_edit(self) -> bool:
        """A value that is still being typed counts."""
        if focused := self.focusWidget():
            focused.clearFocus()
        return True

    def _may_close(self) -> bool:
        return self._end_edit() and (self.document is None or self.document.may_close())

    def _use(self, document: "Document | None") -> None:
        if self.document:
            self.document.close()
        self.document = document
        if document:
            document.session.changed.connect(self._show_state)
        self._show(5 if document and document.session.plan.results.zoning else 0)

    def _show(self, place: int) -> None:
        if self.document:
            from gui.workspace import Workspace

            self.workspace = Workspace(self.document.session, place)
        else:
            self.workspace = None
        starts = {name: self.actions_by_name[name].trigger for name in ("new", "open", "practice")}
        self.setCentralWidget(self.workspace or Welcome(starts, self.open, self._discard_autosave))
        self._show_state()

    def _discard_autosave(self, path: Path) -> None:
        AutosaveFile(path).discard()
        self._show(0)

    def _show_state(self) -> None:
        session = self.document.session if self.document else None
        self.setWindowTitle(f"{self.document.name}[*] – Versant" if self.document else "Versant")
        self.setWindowModified(bool(session and session.is_modified))
        enabled = dict.fromkeys(("save", "save as", "pack", "study file", "close"), session) | {
            "export": session and not session.would_train(["training"]) and not session.job,
            "undo": session and session.can_undo,
            "redo": session and session.can_redo,
        }
        for name, is_enabled in enabled.items():
            self.actions_by_name[name].setEnabled(bool(is_enabled))

    def add_paths(self, paths: list[Path]) -> None:
        """What is dropped on the window, or named when it starts."""
        if len(paths) == 1 and paths[0].suffix.lower() in (".versant", ".toml"):
            self.open(paths[0])
        elif paths:
            if not self.document:
                self.new()
            if self.workspace:
                from gui.tabs.adding import add_files

                self.workspace.go(0)
                add_files(self, self.workspace.session, paths)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        QTimer.singleShot(0, self, lambda: self.add_paths(paths))  # or the file manager would wait for our dialog

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.document:
            self.document.session.check_inputs()  # the user may come back from editing a layer
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._may_close():
            self._use(None)
        else:
            event.ignore()
