"""The Map tab's dialogs: scenarios, corrections and the export."""

import datetime
from contextlib import suppress
from pathlib import Path
from typing import Any

import shapely
from PySide6.QtWidgets import QCheckBox, QWidget

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.maps.legend import LegendEntry, class_legend
from engine.sources.crs import crs_text
from engine.sources.describe import free_name, zone_names
from engine.sources.vectors import read_polygons
from engine.study.inputs import LayerSource, Source
from engine.study.products import Correction, ScenarioSettings
from engine.workflow.outputs import PRODUCTS
from gui.session import Session
from gui.widgets.basics import column, label, row
from gui.widgets.dialogs import Dialog, ask, choose_folder, wait_for
from gui.widgets.files import choose_input, edit_source
from gui.widgets.forms import Options, SectionDialog, StudyForm
from gui.widgets.tables import EditableTable
from gui.widgets.typed import shown, typed_value

# A folder that holds any of these holds an earlier export.
_EXPORTED_NAMES = (
    "zoning.tif",
    "report.pdf",
    "map_sheet.pdf",
    "zones.gpkg",
    "tables.xlsx",
    "zoning.kmz",
    "samples.csv",
    "factors",
)


def legend_entries(session: Session) -> list[LegendEntry]:
    """Returns the legend of the map's classes, the lowest first. Until there is a map, the settings give the count."""
    classes = session.results.classes
    count = classes.count if classes else session.study.classes.count
    return class_legend(session.study.legend, count)


def new_scenario(parent: QWidget, session: Session) -> ScenarioSettings | None:
    """Asks for a trigger layer and its scenario. Returns None if the user cancels."""
    path = choose_input(parent, _("Trigger"))
    if not path:
        return None
    trigger = edit_source(parent, LayerSource, {"path": path})
    if not trigger:
        return None
    name = free_name(trigger, [scenario.name for scenario in session.study.scenarios])
    return edit_scenario(parent, session, ScenarioSettings(name=name, trigger=trigger))


def edit_scenario(parent: QWidget, session: Session, scenario: ScenarioSettings) -> ScenarioSettings | None:
    """Returns the scenario as the user changes it, or None if the user cancels."""
    zones = wait_for(parent, _("Looking at the files"), lambda _progress: zone_names(scenario.trigger))
    if not zones:
        zones = list(scenario.ratings)
    ratings: dict[str, object] = dict(scenario.ratings)
    table = _ratings_table(zones, ratings) if zones else None
    values = dict(scenario) | {"ratings": ratings}
    names = ("name", "weight", "form", "low", "high", "group", "own_breaks")
    return SectionDialog(parent, _("Scenario"), ScenarioSettings, values, names, extra=table).edited()


def _ratings_table(zones: list[str], ratings: dict[str, object]) -> EditableTable:
    """Returns a table that edits `ratings` in place."""

    def rate(row_index: int, _column_index: int, text: str) -> None:
        zone = zones[row_index]
        ratings.pop(zone, None)
        if text:
            ratings[zone] = text  # if it cannot be read, OK says so
            with suppress(InputError):
                ratings[zone] = typed_value(text)

    table = EditableTable([_("Zone"), _("Rating, from 0 to 1")], rate)
    table.show_rows([(zone, shown(ratings.get(zone))) for zone in zones])
    return table


def edit_correction(parent: QWidget, session: Session, values: dict[str, Any]) -> Correction | None:
    """Asks for the class and the reason of the outline in `values`. Returns None if the user cancels."""
    entries = legend_entries(session)
    defaults = {
        "to_class": len(entries),
        "reason": "",
        "author": session.study.report.author,
        "date": datetime.date.today().isoformat(),
    }
    draft = defaults | values | {"of_classes": len(entries)}
    options: Options = {"to_class": lambda: {entry.code: entry.name for entry in reversed(entries)}}
    return SectionDialog(parent, _("Correction"), Correction, draft, names=list(defaults), options=options).edited()


def import_corrections(parent: QWidget, session: Session) -> list[Correction]:
    """Asks for a file, and returns all its polygons as corrections under one reason."""
    path = choose_input(parent, _("Corrections"))
    if not path:
        return []
    source = edit_source(parent, Source, {"path": path})
    if not source:
        return []
    shapes = wait_for(parent, _("Looking at the files"), lambda _progress: read_polygons(source))
    if not shapes:
        return []
    polygons = shapes.geometry[shapely.get_dimensions(shapes.geometry) == 2]
    outlines = shapely.to_wkt(polygons, rounding_precision=8)
    first = edit_correction(parent, session, {"wkt": outlines[0], "crs": crs_text(shapes.crs)})
    if not first:
        return []
    return [first.but(wkt=outline) for outline in outlines]


def choose_export(parent: QWidget, session: Session) -> tuple[list[str], Path] | None:
    """Asks for the products and the folder for them. Returns None if the user cancels or ticks nothing."""
    products = _choose_products(parent, session)
    if not products:
        return None
    folder = choose_folder(parent, _("Export"))
    if not folder or not _may_export_to(parent, folder):
        return None
    return products, folder


def _choose_products(parent: QWidget, session: Session) -> list[str]:
    boxes = {}
    for name, product in PRODUCTS.items():
        needs_grid = product.needs_map or name == "factors"
        if needs_grid and session.study.table:
            continue
        boxes[name] = QCheckBox(_(product.label))
        boxes[name].setChecked(name not in ("factors", "samples"))
    details = StudyForm(session, "report", "author organisation edition status date paper sources")
    details.show_rows(paper=not session.study.table)
    left = column(label(_("What do you want to hand over?"), "heading"), *boxes.values(), None)
    right = column(label(_("On the sheet and the report"), "heading"), details, None)
    dialog = Dialog(parent, _("Export"), row(left, right, grows=right, spacing=24), width=740)
    if not dialog.confirmed():
        return []
    return [name for name, box in boxes.items() if box.isChecked()]


def _may_export_to(parent: QWidget, folder: Path) -> bool:
    if not any((folder / name).exists() for name in _EXPORTED_NAMES):
        return True
    question = _("{folder} holds an earlier export. Replace its files?").format(folder=folder)
    return ask(parent, question, _("Replace"), _("Cancel")) == 0
