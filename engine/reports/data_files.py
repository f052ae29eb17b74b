"""The results as CSV, Excel and JSON."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from engine.core.files import replacing
from engine.core.i18n import _
from engine.features.classing import class_label
from engine.maps.districts import Districts
from engine.maps.legend import class_legend
from engine.reports.items import ReportContext, Table, spreadsheet_cell
from engine.reports.report import TOPICS, is_available


def save_samples(context: ReportContext, path: Path) -> None:
    samples = context.results.samples
    table: dict[str, Any] = {
        "x": samples.rows.x,
        "y": samples.rows.y,
        "label": samples.is_event.astype(int),
        "group": samples.group,
    }
    table["split"] = np.where(samples.is_test, "test", "train")
    for column, values in zip(samples.columns, samples.rows.values.T, strict=True):
        if any(name != str(code) for code, name in column.classes.items()):
            values = pd.Series(values).map(
                {code: spreadsheet_cell(class_label(column, code)) for code in column.classes}
            )
        table[spreadsheet_cell(column.name)] = (
            values.astype(int) if column.classes and values.dtype.kind == "f" else values
        )
    if context.results.training:
        table["score"] = context.run.unseen
    with replacing(path) as file:
        pd.DataFrame(table).to_csv(file, index=False, lineterminator="\n")


def save_districts(found: Districts, path: Path) -> None:
    rows = [
        (found.maps[which], found.names[district], code, area)
        for (which, district, code), area in np.ndenumerate(found.areas_km2)
    ]
    with replacing(path) as file:
        file.write_text(Table(["map", "district", "class", "area_km2"], rows).as_csv(), "utf-8")


def all_tables(context: ReportContext) -> dict[str, Table]:
    """By topic. A table that is for one factor is stacked for all of them."""
    tables = {}
    for key, topic in TOPICS.items():
        if not is_available(topic, context) or key in ("profile", "dependence", "component_maps", "waterfall"):
            continue
        if "factor" in topic.varies_by:
            items: Any = [topic.make(replace(context, factor=index)) for index in range(len(context.factor_labels))]
            rows = [
                (label, *row) for label, own in zip(context.factor_labels, items, strict=True) for row in own.table.rows
            ]
            tables[key] = Table([_("Factor"), *items[0].table.header], rows, ["", *items[0].table.formats])
        elif (item := topic.make(context)) and item.table:
            tables[key] = item.table
    return tables


def save_workbook(tables: dict[str, Table], path: Path) -> None:
    as_typed = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with replacing(path) as file, file.open("wb") as stream, xlsxwriter.Workbook(stream, as_typed) as book:
        bold = book.add_format({"bold": True, "bottom": 1})
        for number, (key, table) in enumerate(tables.items(), 1):
            sheet = book.add_worksheet(re.sub(r"[\[\]:*?/\\']", "", f"{number} {_(TOPICS[key].title)}")[:31])
            for row, values in enumerate((table.header, *table.rows)):
                for column, value in enumerate(values):
                    if isinstance(value, str):
                        sheet.write_string(row, column, value, None if row else bold)
                    elif value is not None and np.isfinite(value):
                        sheet.write_number(row, column, value)
            sheet.freeze_panes(1, 0)
            sheet.autofit()


def _plain_numbers(metrics: dict[str, float]) -> dict[str, float | None]:
    return {name: value if np.isfinite(value) else None for name, value in metrics.items()}


def results_summary(context: ReportContext) -> dict[str, Any]:
    """The content of results.json, but for its timings."""
    found, summary = context.results, dict[str, Any]()
    if own := (found.inventory if context.study.map.model_from else found.samples):
        summary["events"] = {"read": own.events.read, "used": own.events.used, "dropped": own.events.dropped()}
    if found.scores:
        summary |= {
            "best": context.run.name,
            "winner": found.training.winner,
            "failed": found.training.failures,
            "models": {},
        }
        for run in found.training.runs:
            scores = found.scores.runs[run.name]
            parts = {
                part: _plain_numbers(getattr(scores, part))
                for part in ("train", "cv", "cv_deviation", "test", "low", "high", "random")
            }
            search = (
                {"distinct_fits": int(run.history.is_new.sum()), "generations": int(run.history.generation[-1])}
                if run.history
                else {}
            )
            summary["models"][run.name] = {"params": run.params, **parts, "sloping_auc": scores.sloping_auc, **search}
    if found.classes:
        areas, entries = found.classes.map.areas_km2, class_legend(context.study.legend, found.classes.count)
        summary["classes"] = [
            {"name": entry.name, "upper": upper, "area_km2": areas[entry.code]}
            for entry, upper in zip(entries, (*found.classes.breaks, 1.0), strict=True)
        ]
        summary["not_assessed_km2"] = areas[0]
    if found.reach:
        summary["reach_angle_deg"] = found.reach.angle_deg
    return summary | {"warnings": [str(notice) for notice in found.notices()]}
