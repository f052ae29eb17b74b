"""The results as CSV, Excel and JSON."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from engine.core.files import replacing
from engine.core.i18n import _
from engine.core.records import Array
from engine.evaluation.scores import RunScores
from engine.factors.records import Column
from engine.features.classing import class_label
from engine.maps.districts import Districts
from engine.maps.legend import class_legend
from engine.reports.items import ReportContext, Table, Topic, spreadsheet_cell, stack_tables
from engine.reports.report import TOPICS, is_available
from engine.search.records import TrainingRun

_TOPICS_NOT_EXPORTED = ("profile", "dependence", "component_maps", "waterfall")
_SCORE_PARTS = ("train", "cv", "cv_deviation", "test", "low", "high", "random")
_MAX_WORKSHEET_NAME = 31  # Excel's limit


def save_samples(context: ReportContext, path: Path) -> None:
    """Writes a CSV file with each sample's position, label, factors and score."""
    samples = context.results.samples
    table = {
        "x": samples.rows.x,
        "y": samples.rows.y,
        "label": samples.is_event.astype(int),
        "group": samples.group,
        "split": np.where(samples.is_test, "test", "train"),
    }
    for column, values in zip(samples.columns, samples.rows.values.T, strict=True):
        table[spreadsheet_cell(column.name)] = _factor_cells(column, values)
    if context.results.training:
        table["score"] = context.run.unseen
    with replacing(path) as file:
        pd.DataFrame(table).to_csv(file, index=False, lineterminator="\n")


def _factor_cells(column: Column, values: Array) -> Array | pd.Series:
    """Returns a factor's values for export: a class goes by its name if it has one, and else by its whole number."""
    has_names = any(name != str(code) for code, name in column.classes.items())
    if has_names:
        names = {code: spreadsheet_cell(class_label(column, code)) for code in column.classes}
        return pd.Series(values).map(names)
    if column.classes:
        return values.astype(int)
    return values


def save_districts(districts: Districts, path: Path) -> None:
    """Writes a CSV file with a row for each map, district and class."""
    rows = [
        (districts.maps[map_index], districts.names[district_index], code, area_km2)
        for (map_index, district_index, code), area_km2 in np.ndenumerate(districts.areas_km2)
    ]
    with replacing(path) as file:
        file.write_text(Table(["map", "district", "class", "area_km2"], rows).as_csv(), "utf-8")


def all_tables(context: ReportContext) -> dict[str, Table]:
    """Returns the tables to export, by topic. A table that is for one factor is stacked for all of them."""
    tables = {}
    for key, topic in TOPICS.items():
        if key in _TOPICS_NOT_EXPORTED or not is_available(topic, context):
            continue
        if "factor" in topic.varies_by:
            tables[key] = _table_of_all_factors(topic, context)
            continue
        item = topic.make(context)
        if item and item.table:
            tables[key] = item.table
    return tables


def _table_of_all_factors(topic: Topic, context: ReportContext) -> Table:
    tables = []
    for index, label in enumerate(context.factor_labels):
        item = topic.make(replace(context, factor=index))
        assert item and item.table
        tables.append((label, item.table))
    return stack_tables(_("Factor"), tables)


def save_workbook(tables: dict[str, Table], path: Path) -> None:
    """Writes an Excel workbook with a worksheet for each topic's table. Text never becomes a formula or a link."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with replacing(path) as file, file.open("wb") as stream, xlsxwriter.Workbook(stream, options) as book:
        header_format = book.add_format({"bold": True, "bottom": 1})
        for number, (key, table) in enumerate(tables.items(), 1):
            sheet = book.add_worksheet(_worksheet_name(f"{number} {_(TOPICS[key].title)}"))
            _fill_worksheet(sheet, table, header_format)


def _worksheet_name(title: str) -> str:
    """Returns the title without the characters that Excel forbids, and no longer than it allows."""
    return re.sub(r"[\[\]:*?/\\']", "", title)[:_MAX_WORKSHEET_NAME]


def _fill_worksheet(sheet: Worksheet, table: Table, header_format: Format) -> None:
    for column, title in enumerate(table.header):
        sheet.write_string(0, column, title, header_format)
    for row, values in enumerate(table.rows, 1):
        for column, value in enumerate(values):
            if isinstance(value, str):
                sheet.write_string(row, column, value)
            elif value is not None and np.isfinite(value):
                sheet.write_number(row, column, value)
    sheet.freeze_panes(1, 0)
    sheet.autofit()


def results_summary(context: ReportContext) -> dict[str, object]:
    """Returns the content of results.json, except for its timings."""
    results = context.results
    summary: dict[str, object] = {}
    event_source = results.inventory if context.study.map.model_from else results.samples
    if event_source:
        events = event_source.events
        summary["events"] = {"read": events.read, "used": events.used, "dropped": events.dropped()}
    if results.scores:
        summary["best"] = context.run.name
        summary["winner"] = results.training.winner
        summary["failed"] = results.training.failures
        summary["models"] = {
            run.name: _run_summary(run, results.scores.runs[run.name]) for run in results.training.runs
        }
    if results.classes:
        areas_km2 = results.classes.map.areas_km2
        entries = class_legend(context.study.legend, results.classes.count)
        upper_limits = (*results.classes.breaks, 1.0)
        summary["classes"] = [
            {"name": entry.name, "upper": upper, "area_km2": areas_km2[entry.code]}
            for entry, upper in zip(entries, upper_limits, strict=True)
        ]
        summary["not_assessed_km2"] = areas_km2[0]
    if results.reach:
        summary["reach_angle_deg"] = results.reach.angle_deg
    summary["warnings"] = [str(notice) for notice in results.notices()]
    return summary


def _run_summary(run: TrainingRun, scores: RunScores) -> dict[str, object]:
    summary: dict[str, object] = {"params": run.params}
    for part in _SCORE_PARTS:
        summary[part] = _json_numbers(getattr(scores, part))
    summary["sloping_auc"] = scores.sloping_auc
    if run.history:
        summary["distinct_fits"] = int(run.history.is_new.sum())
        summary["generations"] = int(run.history.generation[-1])
    return summary


def _json_numbers(metrics: dict[str, float]) -> dict[str, float | None]:
    """Returns the metrics with None for NaN and infinity, which JSON lacks."""
    return {name: value if np.isfinite(value) else None for name, value in metrics.items()}
