"""Step 6: the map, and all that is drawn from it."""

from functools import partial

import shapely
from pydantic import ValidationError
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from engine.core.i18n import N_, _
from engine.maps.legend import LegendEntry, class_legend
from engine.reports.map_topics import MAP_TOPICS
from engine.search.catalogue import run_label
from engine.study.inputs import LayerSource, Source
from engine.study.products import DistrictSettings
from engine.workflow.outputs import MAP_STEPS
from gui.session import Session
from gui.tabs.map_dialogs import edit_correction, edit_scenario, import_corrections, new_scenario
from gui.tabs.tab import Tab, pages
from gui.widgets.basics import Collapsible, button, label, row
from gui.widgets.files import FileSlot, ItemList, choose_inputs, edit_source
from gui.widgets.forms import StudyForm
from gui.widgets.map_viewer import MapViewer
from gui.widgets.tables import EditableTable
from gui.widgets.topic_browser import TopicBrowser

_LEGEND_FIELDS = ("colours", "names", "actions")


class MapTab(Tab):
    name, title = "Map", N_("Map")
    purpose = N_(
        "This is the map for signature. Click it to see why a place rates as it does, correct it, and export it."
    )
    steps = ("area", "factors", "surface", *MAP_STEPS)
    notices_of = ("training", "surface", "classes", "scenarios", "trust")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.viewer = MapViewer(
            session,
            "zoning",
            "districts",
            "corrections",
            "surveyed",
            *["applicability"] * bool(session.study.map.model_from),
        )
        self.browser = TopicBrowser(session, MAP_TOPICS)
        self.viewer.canvas.drawn.connect(self._drawn, Qt.ConnectionType.QueuedConnection)
        self._classes = StudyForm(session, "classes", "method count shares breaks")
        self._legend = EditableTable([_("Colour"), _("Name"), _("Action")], self._edit_legend)
        self._legend.cellActivated.connect(self._pick_colour)
        self._legend.cellClicked.connect(self._pick_colour)
        self._freeze = button(_("Freeze these breaks"), self._freeze_breaks)
        self._hint = label(
            _("Click the corners on the map. End with a double click or Enter; give up with Esc."), "stale"
        )
        self._hint.hide()
        self._trust = button(_("Add the trust layers"), self._add_trust)
        self.corrections: ItemList = ItemList(
            session, "zoning.corrections", lambda own: f"{own.reason} ({own.author}, {own.date})",
            lambda own: edit_correction(self, session, dict(own)),
            {_("Draw"): self._draw, _("Import…"): lambda: self.corrections.add(*import_corrections(self, session))},
        )  # fmt: skip
        scenarios: ItemList = ItemList(
            session, "scenarios", lambda own: own.name, partial(edit_scenario, self, session),
            {_("Add…"): lambda: scenarios.add(new_scenario(self, session))},
        )  # fmt: skip
        self._overlays = ItemList(
            session,
            "overlays",
            lambda own: own.path.name,
            lambda own: edit_source(self, Source, dict(own)),
            {_("Add…"): self._add_overlay},
        )
        self._own_model = [
            Collapsible(_("Model"), StudyForm(session, "map", "model refit", {"model": self._models})),
            Collapsible(_("Classes"), self._classes, row(self._freeze, None), is_open=True),
        ]
        self._pages = pages({_("Map"): self.viewer, _("Tables and figures"): self.browser})
        self.folds = [
            *self._own_model,
            Collapsible(_("Legend"), self._legend),
            Collapsible(
                _("Reach"),
                StudyForm(session, "reach", "enabled angle_deg fit source_classes"),
                label(_("An empirical screening of the ground below the source slopes."), "muted"),
            ),
            Collapsible(
                _("Zoning and corrections"), StudyForm(session, "zoning", "min_area_ha"), self.corrections, self._hint
            ),
            Collapsible(_("Scenarios"), scenarios),
            Collapsible(
                _("Districts and exposure"),
                FileSlot(session, "districts", DistrictSettings, _("Districts")),
                FileSlot(session, "exposure.buildings", Source, _("Buildings")),
                FileSlot(session, "exposure.roads", Source, _("Roads")),
                FileSlot(session, "exposure.population", LayerSource, _("Population")),
            ),
            Collapsible(_("Your own layers"), self._overlays),
        ]
        self.arrange([*self.folds, row(self._trust, None)], self._pages)

    @classmethod
    def wanted(cls, session: Session) -> tuple[str, ...]:
        return super().wanted(session) + ("trust",) * bool(session.study.map.model_from)

    @classmethod
    def obstacle(cls, session: Session) -> str:
        return (
            _("A table of samples has no map. You can still export its report.")
            if session.study.table
            else super().obstacle(session)
        )

    def _models(self) -> dict[str | None, str]:
        training = self.session.results.training
        if not training:
            return {}
        return {None: _("the winner: {model}").format(model=run_label(training.winner))} | {
            name: run_label(name) for name in training.by_name
        }

    def _entries(self) -> list[LegendEntry]:
        study, classes = self.session.study, self.session.results.classes
        return class_legend(study.legend, classes.count if classes else study.classes.count)

    def _edit_legend(self, place: int, column: int, text: str) -> None:
        field = _LEGEND_FIELDS[column]
        entries = self._entries()
        values = (
            [entry.colour for entry in entries]
            if column == 0
            else list(getattr(self.session.study.legend, field) or [""] * len(entries))
        )
        values[-1 - place] = text
        try:
            self.session.edit(f"legend.{field}", values)
        except ValidationError:
            self.refresh()

    def _pick_colour(self, place: int, column: int) -> None:
        if (
            column == 0
            and (colour := QColorDialog.getColor(QColor(self._entries()[-1 - place].colour), self)).isValid()
        ):
            self._edit_legend(place, 0, colour.name())

    def _freeze_breaks(self) -> None:
        if classes := self.session.results.classes:
            self.session.edit("classes", self.session.study.classes.but(method="manual", breaks=classes.breaks))

    def _draw(self) -> None:
        self._pages.setCurrentIndex(0)
        self._hint.show()
        self.viewer.canvas.start_drawing()

    def _drawn(self, corners: list[tuple[float, float]] | None) -> None:
        self._hint.hide()
        if corners and (grid := self.viewer.canvas.grid):
            outline = {"wkt": shapely.to_wkt(shapely.Polygon(corners), 2), "crs": grid.crs}
            self.corrections.add(edit_correction(self, self.session, outline))

    def _add_overlay(self) -> None:
        for path in choose_inputs(self, _("Your own layers")):
            self.viewer.visible.add(f"own {path}")
            self._overlays.add(edit_source(self, Source, {"path": path}))

    def _add_trust(self) -> None:
        self.viewer.visible.add("applicability")
        self.session.run([*self.steps, "trust"])

    def refresh(self) -> None:
        session, method = self.session, self.session.study.classes.method
        self._classes.show_rows(count=method != "manual", shares=method == "event_share", breaks=method == "manual")
        self._freeze.setVisible(method != "manual")
        self._freeze.setEnabled(bool(session.results.classes))
        self._trust.setVisible(bool(session.results.zoning and not session.results.trust))
        for fold in self._own_model:
            fold.setVisible(not session.study.map.model_from)
        entries = self._entries()[::-1]
        self._legend.show_rows([("", entry.name, entry.action) for entry in entries])
        self._legend.blockSignals(True)
        for place, entry in enumerate(entries):
            self._legend.item(place, 0).setBackground(QColor(entry.colour))  # type: ignore[union-attr]
        self._legend.blockSignals(False)
        self.setEnabled(not session.study.table)
        super().refresh()
