"""Step 1: the files."""

from collections.abc import Sequence
from pathlib import Path

from engine.core.i18n import N_, _
from engine.reports.data_topics import DATA_TOPICS
from engine.study.inputs import AreaSettings, FactorSettings, InventorySettings, Source, TableSettings
from gui.session import Session
from gui.tabs.adding import add_files
from gui.tabs.tab import Tab, pages
from gui.widgets.basics import Collapsible, Part, button, label, row
from gui.widgets.dialogs import choose_files, choose_folder
from gui.widgets.files import FileSlot, ItemList, choose_inputs, edit_source
from gui.widgets.forms import WORD_LABELS, SectionDialog, StudyForm
from gui.widgets.map_viewer import MapViewer
from gui.widgets.topic_browser import TopicBrowser


class _DemSlot(FileSlot):
    def paths(self) -> Sequence[Path]:
        return self._session.study.area.dem

    def choose(self) -> None:
        self._session.edit("area.dem", choose_inputs(self, self._title, many=True))

    def edit(self) -> None:
        names = ("height_unit", "nodata", "band", "dem_crs")
        if area := SectionDialog(self, self._title, AreaSettings, dict(self._session.study.area), names).edited():
            self._session.edit("area", area)

    def remove(self) -> None:
        area = self._session.study.area
        self._session.edit("area", area.but(dem=(), height_unit=None, nodata=None, band=1, dem_crs=None))


class _ModelSlot(FileSlot):
    def choose(self) -> None:
        for path in choose_files(self, self._title, "Versant (*.versant)"):
            self._session.edit(self._key, path)


class _StableSlot(FileSlot):
    def paths(self) -> Sequence[Path]:
        return super().paths() if self._session.study.inventory else []

    def refresh(self) -> None:
        super().refresh()
        self.setEnabled(bool(self._session.study.inventory))


class DataTab(Tab):
    name, title = "Data", N_("Data")
    purpose = N_("Add an elevation model, an inventory of past events and any other layers. You can drop files here.")
    steps = ("area", "inventory", "factors")
    notices_of = steps

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.viewer, self.browser = (
            MapViewer(session, "inventory", "dropped", "boundary"),
            TopicBrowser(session, DATA_TOPICS),
        )
        self._table = FileSlot(
            session,
            "table",
            TableSettings,
            _("Table of samples"),
            _("A ready table, in place of layers and an inventory."),
        )
        self._more = Collapsible(
            _("More"),
            FileSlot(
                session,
                "area.surveyed",
                Source,
                _("Surveyed area"),
                _("Where events were looked for. Non-events come from here."),
            ),
            _StableSlot(
                session,
                "inventory.non_events",
                Source,
                _("Known stable sites"),
                _("Used in place of random non-events."),
            ),
            self._table,
            _ModelSlot(
                session,
                "map.model_from",
                None,
                _("Model of another project"),
                _("Applied here with its own class breaks."),
            ),
        )
        factors = ItemList(
            session, "factors", lambda own: f"{own.name}  ·  {_(WORD_LABELS[own.kind]).lower()}",
            lambda own: edit_source(self, FactorSettings, dict(own)), {},
        )  # fmt: skip
        self._no_factors = label(
            _("Geology, land cover, faults, roads, rain… Slope and the like are made for you in the next step."),
            "muted",
        )
        self._pages = pages({_("Map"): self.viewer, _("Data check"): self.browser})
        settings: list[Part] = [
            StudyForm(session, "", "name hazard"),
            row(
                button(_("Add files…"), self._add_files, "primary"), button(_("Add a folder…"), self._add_folder), None
            ),
            Collapsible(
                _("Area and events"),
                _DemSlot(session, "area.dem", Source, _("Elevation model")),
                FileSlot(session, "inventory", InventorySettings, _("Inventory")),
                FileSlot(session, "area.boundary", Source, _("Boundary"), _("The map stops at this outline.")),
                is_open=True,
            ),
            Collapsible(_("Your layers"), self._no_factors, factors, is_open=True),
            Collapsible(_("Grid"), StudyForm(session, "area", "cell_size_m crs")),
            self._more,
        ]
        self.arrange(settings, self._pages)

    def _add_files(self) -> None:
        add_files(self, self.session, choose_inputs(self, _("Add files"), many=True))

    def _add_folder(self) -> None:
        if folder := choose_folder(self, _("A folder of tiles, an Esri grid or a geodatabase")):
            add_files(self, self.session, [folder])

    @classmethod
    def wanted(cls, session: Session) -> tuple[str, ...]:
        study = session.study
        return ("samples",) if study.table else cls.steps if study.area.dem or study.factors else ()

    def refresh(self) -> None:
        study = self.session.study
        self._no_factors.setVisible(not study.factors)
        self._pages.setTabVisible(0, not study.table)
        if study.table or study.map.model_from:
            self._more.heading.setChecked(True)
        super().refresh()
