"""The files that a study hands over, in groups that can be asked for one by one."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from engine.core.errors import InputError
from engine.core.files import companion_files
from engine.core.i18n import N_, _
from engine.core.progress import SILENT, Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.evaluation.trust import FAMILIAR, UNFAMILIAR
from engine.maps.legend import REACH_COLOUR, LegendEntry, class_legend
from engine.maps.zoning import in_mapping_units
from engine.project.file import library_versions
from engine.project.project import Project
from engine.reports import data_files
from engine.reports.geotiff import save_geotiff
from engine.reports.items import ReportContext
from engine.reports.kmz import save_kmz
from engine.reports.map_layers import INDEX_SCALE, zoning_entries
from engine.reports.pdf import save_pdf
from engine.reports.polygons import save_zones, trace_zones
from engine.reports.report import Block, report_blocks
from engine.reports.sheet import LIMITS, hazard_title, save_sheet, stamp
from engine.reports.word import save_word
from engine.workflow.runner import Runner

Files = Iterator[tuple[str, Callable[[Path, Progress], object]]]  # each name, and what writes it

Planned = dict[str, list[tuple[str, Callable[[Path, Progress], object]]]]  # by product

MAP_STEPS = ("classes", "captures", "zoning", "reach", "scenarios", "districts", "exposure", "check")
REPORT_STEPS = (
    "area",
    "inventory",
    "factors",
    "scores",
    "area_scores",
    "importance",
    "explanation",
    *MAP_STEPS,
    "trust",
)


def _tiff(raster: Raster, *args: Any, **options: Any) -> Callable[[Path, Progress], None]:
    return lambda path, _progress: save_geotiff(raster, path, *args, **options)


def _factors(context: ReportContext, _project: Project) -> Files:
    for factor in context.results.factors.factors if context.results.factors else ():
        names = [LegendEntry(code, name, "") for code, name in factor.column.classes.items()]
        yield f"factors/{factor.column.name}.tif", _tiff(factor.raster, names, overviews=False)


def _samples(context: ReportContext, _project: Project) -> Files:
    if not context.study.map.model_from:
        yield "samples.csv", lambda path, _progress: data_files.save_samples(context, path)


def _maps(context: ReportContext, _project: Project) -> Files:
    found = context.results
    entries = class_legend(context.study.legend, found.classes.count)
    yield "susceptibility.tif", _tiff(found.surface.raster, INDEX_SCALE)
    yield "classes.tif", _tiff(found.classes.map.raster, entries)
    yield "zoning.tif", _tiff(found.zoning.raster, zoning_entries(context.study, found))
    if found.reach:
        legend = [LegendEntry(0, _("beyond reach"), "#ffffff"), LegendEntry(1, _("within reach"), REACH_COLOUR)]
        yield "reach.tif", _tiff(found.reach.map.raster, legend, from_zero=True)
    for scenario in found.scenarios.scenarios if found.scenarios else ():
        yield f"scenarios/{scenario.name}.tif", _tiff(scenario.index, INDEX_SCALE)
        yield f"scenarios/{scenario.name}_classes.tif", _tiff(scenario.classes.map.raster, entries)
    if found.districts:
        yield "districts.csv", lambda path, _progress: data_files.save_districts(found.districts, path)
    if found.trust:
        legend = [
            LegendEntry(FAMILIAR, _("like the training samples"), "#ffffff"),
            LegendEntry(UNFAMILIAR, _("unlike any training sample"), "#5e3c99"),
        ]
        yield "applicability.tif", _tiff(found.trust.applicability, legend)
        yield "stability.tif", _tiff(found.trust.stability)


def _heading(context: ReportContext) -> str:
    return f"{context.study.name or hazard_title(context.study)} · {stamp(context.study)}"


def _report(context: ReportContext, project: Project) -> Files:
    blocks: list[Block] = []

    def pdf(path: Path, progress: Progress) -> None:
        inputs = {file.name: project.fingerprints.get(file, "") for file in context.study.paths()}
        blocks.extend(report_blocks(context, inputs, library_versions(), progress))
        save_pdf(blocks, _heading(context), path)

    yield "report.pdf", pdf
    yield "report.docx", lambda path, _progress: save_word(blocks, _heading(context), path)


def _sheet(context: ReportContext, _project: Project) -> Files:
    yield "map_sheet.pdf", lambda path, _progress: save_sheet(context, path)


def _polygons(context: ReportContext, _project: Project) -> Files:
    traced: list[Array] = []

    def save(path: Path, progress: Progress) -> None:
        found = context.results
        if not traced:
            zones = in_mapping_units(
                context.study, found.area, found.inventory, found.classes, found.zoning, progress.part(0, 0.4)
            )
            traced.extend(trace_zones(zones, progress.part(0.4, 0.9)))
        save_zones(
            traced[0], traced[1], zoning_entries(context.study, context.results), context.results.area.grid.crs, path
        )

    yield from (("zones.gpkg", save), ("zones.shp", save))


def _phone(context: ReportContext, _project: Project) -> Files:
    yield (
        "zoning.kmz",
        partial(
            save_kmz,
            context.results.zoning.raster,
            zoning_entries(context.study, context.results),
            _heading(context),
            _(LIMITS),
        ),
    )


def _tables(context: ReportContext, _project: Project) -> Files:
    tables = data_files.all_tables(context)
    yield "tables.xlsx", lambda path, _progress: data_files.save_workbook(tables, path)
    for key, table in tables.items():
        yield f"tables/{key}.csv", partial(lambda table, path, _progress: table.save_csv(path), table)


@dataclass(frozen=True)
class Product:
    label: str
    steps: tuple[str, ...]
    files: Callable[[ReportContext, Project], Files]
    needs_map: bool = True
    weight: float = 1  # on the progress bar


PRODUCTS = {
    "maps": Product(N_("Maps as GeoTIFF, with QGIS styles"), ("area", "surface", *MAP_STEPS), _maps),
    "sheet": Product(N_("Map sheet (PDF)"), ("area", "scores", *MAP_STEPS, "trust"), _sheet),
    "report": Product(N_("Report (PDF and Word)"), REPORT_STEPS, _report, False, 4),
    "polygons": Product(N_("Zones as GeoPackage and shapefile"), ("area", "inventory", *MAP_STEPS), _polygons),
    "phone": Product(N_("KMZ for a phone"), ("area", *MAP_STEPS), _phone),
    "tables": Product(N_("Tables as Excel and CSV"), REPORT_STEPS, _tables, False),
    "samples": Product(N_("Samples (CSV)"), ("samples",), _samples, False, 0.2),
    "factors": Product(N_("Factors as GeoTIFF"), ("factors",), _factors),
}


def planned_files(runner: Runner, products: Iterable[str], progress: Progress = SILENT) -> Planned:
    """Runs whatever steps the products still need."""
    wanted = [name for name in products if not (runner.project.study.table and PRODUCTS[name].needs_map)]
    runner.run([step for name in wanted for step in PRODUCTS[name].steps], progress)
    context = ReportContext(runner.project.study, runner.plan.results)
    return {name: list(PRODUCTS[name].files(context, runner.project)) for name in wanted}


def names_of(planned: Planned) -> list[str]:
    return [name for files in planned.values() for name, _write in files]


def export(runner: Runner, products: Iterable[str], folder: Path, progress: Progress = SILENT) -> None:
    planned = planned_files(runner, products, progress.part(0, 0.3))
    refuse_overwriting((folder / name for name in names_of(planned)), runner.project)
    write_files(runner, planned, folder, progress.part(0.3, 1))


def write_files(runner: Runner, planned: Planned, folder: Path, progress: Progress) -> None:
    done, total = 0.0, sum(PRODUCTS[product].weight for product in planned)
    for product, files in planned.items():
        part, started = (
            progress.part(done / total, (done := done + PRODUCTS[product].weight) / total),
            time.perf_counter(),
        )
        for number, (name, write) in enumerate(files):
            step = part.step(number, len(files), _("Writing {file}").format(file=name))
            step(0)
            write(folder / name, step)
        runner.seconds[f"write {product}"] += time.perf_counter() - started


def refuse_overwriting(files: Iterable[Path], project: Project) -> None:
    inputs = {file.resolve() for path in project.study.paths() for file in companion_files(path)}
    for file in files:
        if file.resolve() in inputs:
            raise InputError(
                _("{file} is one of the study's inputs, and would be overwritten.").format(file=file),
                _("Choose another folder."),
            )
