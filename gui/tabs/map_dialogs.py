"""The Map tab's dialogs: scenarios, corrections and the export."""

import datetime
from contextlib import suppress
from pathlib import Path
from typing import Any

import shapely
from PySide6.QtWidgets import QCheckBox, QWidget

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.maps.legend import class_legend
from engine.sources.crs import crs_text
from engine.sources.describe import free_name, zone_names
from engine.sources.vectors import read_polygons
from engine.study.inputs import LayerSource, Source
from engine.study.products import Correction, ScenarioSettings
from engine.workflow.outputs import PRODUCTS
from gui.session import Session
from gui.widgets.basics import column, label, row
from gui.widgets.dialogs import Dialog, ask, choose_folder, wait_for
from gui.widgets.files import choose_inputs, edit_source
from gui.widgets.forms import SectionDialog, StudyForm
from gui.widgets.tables import EditableTable
from gui.widgets.typed import shown, typed_value


def new_scenario(parent: QWidget, session: Session) -> ScenarioSettings | None:
    for path in choose_inputs(parent, _("Trigger")):
        if trigger := edit_source(parent, LayerSource, {"path": path}):
            name = free_name(trigger, [own.name for own in session.study.scenarios])
            return edit_scenario(parent, session, ScenarioSettings(name=name, trigger=trigger))
    return None


def edit_scenario(parent: QWidget, session: Session, scenario: ScenarioSettings) -> ScenarioSettings | None:
    zones = wait_for(parent, _("Looking at the files"), lambda _progress: zone_names(scenario.trigger)) or list(
        scenario.ratings
    )
    ratings: dict[str, Any] = dict(scenario.ratings)

    def rate(place: int, _column: int, text: str) -> None:
        ratings.pop(zones[place], None)
        if text:
            ratings[zones[place]] = text  # if it cannot be read, OK says so
            with suppress(InputError):
                ratings[zones[place]] = typed_value(text)

    table = EditableTable([_("Zone"), _("Rating, from 0 to 1")], rate)
    table.show_rows([(zone, shown(ratings.get(zone))) for zone in zones])
    names = ("name", "weight", "form", "low", "high", "group", "own_breaks")
    dialog = SectionDialog(
        parent,
        _("Scenario"),
        ScenarioSettings,
        dict(scenario) | {"ratings": ratings},
        names,
        extra=table if zones else None,
    )
    return dialog.edited()


def edit_correction(parent: QWidget, session: Session, values: dict[str, Any]) -> Correction | None:
    study, classes = session.study, session.results.classes
    entries = class_legend(study.legend, classes.count if classes else study.classes.count)
    usual = {
        "to_class": len(entries),
        "reason": "",
        "author": study.report.author,
        "date": datetime.date.today().isoformat(),
    }
    options = {"to_class": lambda: {entry.code: entry.name for entry in entries[::-1]}}
    return SectionDialog(
        parent, _("Correction"), Correction, usual | values | {"of_classes": len(entries)}, usual, options
    ).edited()


def import_corrections(parent: QWidget, session: Session) -> list[Correction]:
    """All polygons of a file, under one reason."""
    for path in choose_inputs(parent, _("Corrections")):
        source = edit_source(parent, Source, {"path": path})
        if shapes := source and wait_for(parent, _("Looking at the files"), lambda _progress: read_polygons(source)):  # noqa: B023
            outlines = shapely.to_wkt(shapes.geometry[shapely.get_dimensions(shapes.geometry) == 2], 8)
            if first := edit_correction(parent, session, {"wkt": outlines[0], "crs": crs_text(shapes.crs)}):
                return [first.but(wkt=outline) for outline in outlines]
    return []


def choose_export(parent: QWidget, session: Session) -> tuple[list[str], Path] | None:
    """The products, and the folder for them."""
    boxes = {
        name: QCheckBox(_(product.label))
        for name, product in PRODUCTS.items()
        if not (session.study.table and (product.needs_map or name == "factors"))
    }
    for name, box in boxes.items():
        box.setChecked(name not in ("factors", "samples"))
    details = StudyForm(session, "report", "author organisation edition status date paper sources")
    details.show_rows(paper=not session.study.table)
    left = column(label(_("What do you want to hand over?"), "heading"), *boxes.values(), None)
    right = column(label(_("On the sheet and the report"), "heading"), details, None)
    dialog = Dialog(parent, _("Export"), row(left, right, grows=right, spacing=24), width=740)
    if not dialog.confirmed() or not (chosen := [name for name, box in boxes.items() if box.isChecked()]):
        return None
    folder = choose_folder(parent, _("Export"))
    if folder and any(
        (folder / name).exists()
        for name in (
            "zoning.tif",
            "report.pdf",
            "map_sheet.pdf",
            "zones.gpkg",
            "tables.xlsx",
            "zoning.kmz",
            "samples.csv",
            "factors",
        )
    ):
        question = _("{folder} holds an earlier export. Replace its files?").format(folder=folder)
        if ask(parent, question, _("Replace"), _("Cancel")):
            return None
    return (chosen, folder) if folder else None
