"""The first page. It imports nothing heavy, so that it shows at once."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLabel, QWidget

from engine.core.i18n import _
from gui import preferences, theme
from gui.autosave import abandoned_autosaves
from gui.widgets.basics import Card, Part, button, column, label, panel, row, set_help


class Welcome(QWidget):
    def __init__(
        self,
        actions: Mapping[str, Callable[[], object]],
        open_path: Callable[[Path], object],
        discard: Callable[[Path], object],
    ) -> None:
        super().__init__()
        icon = QLabel()
        icon.setPixmap(theme.app_icon().pixmap(64))
        self.cards = {
            "new": Card(_("New project"), _("Start from your own elevation model and inventory.")),
            "open": Card(_("Open…"), _("A project, or a study file.")),
            "practice": Card(_("Practice study"), _("Learn on made-up mountains. It takes about a minute.")),
        }
        for name, card in self.cards.items():
            card.clicked.connect(lambda _checked=False, name=name: actions[name]())
        parts: list[Part] = [
            row(
                icon,
                column(
                    label("Versant", "title"),
                    label(_("Map where landslides and avalanches are likely."), "muted", wrap=False),
                    spacing=0,
                ),
                None,
                spacing=16,
            ),
            row(*self.cards.values(), spacing=12),
        ]
        self.recover = []
        for path, when in abandoned_autosaves()[:3]:
            text = label(
                _("Versant closed unexpectedly. Work from {time} can be recovered.").format(
                    time=f"{when:%Y-%m-%d %H:%M}"
                )
            )
            self.recover.append(button(_("Recover"), partial(open_path, path), "primary"))
            parts.append(
                panel(
                    row(text, self.recover[-1], button(_("Discard"), partial(discard, path)), grows=text, margin=8),
                    "notice",
                )
            )
        if recent := preferences.recent_projects():
            links = [
                button(f"{path.stem}   ·   {str(path.parent)[-60:]}", partial(open_path, path), "link")
                for path in recent
            ]
            for link, path in zip(links, recent, strict=True):
                set_help(link, str(path))
            parts.append(column(label(_("Recent projects"), "heading"), *links, spacing=2))
        page = panel(column(*parts, spacing=24))
        page.setFixedWidth(720)
        self.setLayout(column(None, row(None, page, None), None, None))
