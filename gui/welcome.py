"""The first page. It imports nothing heavy, so that it shows at once."""

import datetime
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLabel, QLayout, QPushButton, QWidget

from engine.core.i18n import _
from gui import preferences, theme
from gui.autosave import abandoned_autosaves
from gui.widgets.basics import Card, Part, button, column, label, panel, row, set_help


class Welcome(QWidget):
    """Offers ways to start, work left by a crash, and the recent projects. `actions` are keyed as `cards` are."""

    def __init__(
        self,
        actions: Mapping[str, Callable[[], object]],
        open_path: Callable[[Path], object],
        discard: Callable[[Path], object],
    ) -> None:
        super().__init__()
        self._open_path = open_path
        self._discard = discard
        self.recover_buttons: list[QPushButton] = []
        self.cards = {
            "new": Card(_("New project"), _("Start from your own elevation model and inventory.")),
            "open": Card(_("Open…"), _("A project, or a study file.")),
            "practice": Card(_("Practice study"), _("Learn on made-up mountains. It takes about a minute.")),
        }
        for name, card in self.cards.items():
            card.clicked.connect(lambda _checked=False, name=name: actions[name]())

        parts: list[Part] = [self._build_title(), row(*self.cards.values(), spacing=12)]
        for path, saved_at in abandoned_autosaves()[:3]:
            parts.append(self._build_recovery_offer(path, saved_at))
        if recent := preferences.recent_projects():
            parts.append(self._build_recent_links(recent))
        page = panel(column(*parts, spacing=24))
        page.setFixedWidth(720)
        self.setLayout(column(None, row(None, page, None), None, None))

    def _build_title(self) -> QLayout:
        icon = QLabel()
        icon.setPixmap(theme.app_icon().pixmap(64))
        name = label("Versant", "title")
        tagline = label(_("Map where landslides and avalanches are likely."), "muted", wrap=False)
        return row(icon, column(name, tagline, spacing=0), None, spacing=16)

    def _build_recovery_offer(self, path: Path, saved_at: datetime.datetime) -> QWidget:
        text = _("Versant closed unexpectedly. Work from {time} can be recovered.")
        message = label(text.format(time=f"{saved_at:%Y-%m-%d %H:%M}"))
        recover = button(_("Recover"), partial(self._open_path, path), "primary")
        discard = button(_("Discard"), partial(self._discard, path))
        self.recover_buttons.append(recover)
        return panel(row(message, recover, discard, grows=message, margin=8), "notice")

    def _build_recent_links(self, paths: list[Path]) -> QLayout:
        links = []
        for path in paths:
            folder = str(path.parent)[-60:]
            link = button(f"{path.stem}   ·   {folder}", partial(self._open_path, path), "link")
            set_help(link, str(path))
            links.append(link)
        return column(label(_("Recent projects"), "heading"), *links, spacing=2)
