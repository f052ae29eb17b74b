"""Step 2: factors, samples, splits and transforms."""

from typing import Any

from pydantic import ValidationError
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from engine.core.errors import InputError
from engine.core.i18n import N_, _
from engine.factors.records import Column
from engine.factors.terrain import TERRAIN, factor_label
from engine.reports.data_topics import SCREENING_TOPICS
from gui.session import Session
from gui.tabs.tab import Tab, pages
from gui.widgets.basics import Collapsible, Fault
from gui.widgets.forms import StudyForm
from gui.widgets.map_viewer import MapViewer
from gui.widgets.tables import EditableTable
from gui.widgets.topic_browser import TopicBrowser
from gui.widgets.typed import refusal_text, shown, typed_list


class PreprocessingTab(Tab):
    name, title = "Preprocessing", N_("Preprocessing")
    purpose = N_("Versant derives the terrain, draws samples and splits them. The defaults suit most studies.")
    steps = ("factors", "samples")
    notices_of = ("samples",)
    _columns: tuple[Column, ...] = ()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.browser, self.viewer = TopicBrowser(session, SCREENING_TOPICS), MapViewer(session, "samples", "surveyed")
        self.terrain_boxes = {name: QCheckBox(_(factor.label)) for name, factor in TERRAIN.items()}
        for box in self.terrain_boxes.values():
            box.clicked.connect(self._tick_terrain)
        self._terrain = StudyForm(session, "terrain", "tpi_radius_m drainage_km2 wind_from_deg wind_distance_m")
        self._split = StudyForm(session, "validation", "split test_from test_share folds repeats random_test_share")
        self._features = StudyForm(
            session,
            "features",
            "correlation_limit vif_limit drop_collinear scaling pca pca_variance binning bins encoding",
        )
        self._per_factor = EditableTable([_("Use"), _("Bin edges"), _("Group")], self._edit_factor)
        self._fault = Fault()
        strata = {"strata": lambda: {column.name: factor_label(column) for column in self._columns}}
        self._map_folds = [
            Collapsible(_("Terrain factors"), *self.terrain_boxes.values(), self._terrain, is_open=True),
            Collapsible(
                _("Samples"),
                StudyForm(
                    session, "sampling", "cells max_cells ratio buffer_m min_slope_deg max_slope_deg strata", strata
                ),
            ),
        ]
        self._pages = pages({_("Factors"): self.browser, _("Map"): self.viewer})
        folds = [
            Collapsible(_("Split"), self._split, StudyForm(session, "", "seed")),
            Collapsible(_("Screening and transforms"), self._features, self._per_factor, self._fault),
        ]
        self.arrange([self._map_folds[1], *folds, self._map_folds[0]], self._pages)

    def _tick_terrain(self) -> None:
        self.session.edit("terrain.derive", [name for name, box in self.terrain_boxes.items() if box.isChecked()])

    def _edit_factor(self, place: int, column: int, text: str) -> None:
        try:
            self.session.edit("features", self.session.study.features.but(**self._factor_change(place, column, text)))
        except (InputError, ValidationError) as error:
            self._fault.say(refusal_text(error))

    def _factor_change(self, place: int, column: int, text: str) -> dict[str, Any]:
        features, name = self.session.study.features, self._columns[place].name
        if column == 0:
            is_used = self._per_factor.item(place, 0).checkState() == Qt.CheckState.Checked  # type: ignore[union-attr]
            return {"exclude": [other for other in features.exclude if other != name] + [name] * (not is_used)}
        if column == 1:
            bins = features.manual_bins | {name: typed_list(text)}
            return {"manual_bins": {key: edges for key, edges in bins.items() if edges}}
        groups = {group: [other for other in names if other != name] for group, names in features.groups.items()}
        groups[text] = [*groups.get(text, []), name]
        return {"groups": {group: names for group, names in groups.items() if group and names}}

    def refresh(self) -> None:
        study, samples = self.session.study, self.session.results.samples
        derived, features = study.terrain.names(study.hazard), study.features
        for name, box in self.terrain_boxes.items():
            box.setChecked(name in derived)
        for fold in self._map_folds:
            fold.setVisible(not study.table)
        self._map_folds[0].setEnabled(bool(study.area.dem))
        self._pages.setTabVisible(1, not study.table)
        has_wind = "wind_shelter" in derived
        self._terrain.show_rows(
            wind_from_deg=has_wind, wind_distance_m=has_wind, drainage_km2="distance_to_drainage" in derived
        )
        self._split.show_rows(test_from=study.validation.split == "time", test_share=study.validation.split != "time")
        self._features.show_rows(pca_variance=features.pca)
        self._fault.say("")
        self._columns = samples.columns if samples else self._columns
        group_of = {name: group for group, names in features.groups.items() for name in names}
        self._per_factor.show_rows(
            [
                (factor_label(own), shown(features.manual_bins.get(own.name)), group_of.get(own.name, ""))
                for own in self._columns
            ]
        )
        self._per_factor.show_ticks([own.name not in features.exclude for own in self._columns])
        self._per_factor.setColumnHidden(2, features.encoding != "grouped_woe")
        super().refresh()
