"""The files that a study hands over, in groups that can be asked for one by one."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from engine.core.errors import InputError
from engine.core.files import companion_files, replacing
from engine.core.i18n import N_, _
from engine.core.progress import SILENT, Progress
from engine.core.raster import Raster
from engine.core.records import Array
from engine.evaluation.trust import FAMILIAR, UNFAMILIAR
from engine.maps.legend import REACH_COLOUR, Entry, class_legend
from engine.maps.zoning import in_mapping_units
from engine.project.file import library_versions, revision_of, save_project
from engine.project.project import Project
from engine.reports import data_files
from engine.reports.exhibit import View
from engine.reports.geotiff import save_geotiff
from engine.reports.kmz import save_kmz
from engine.reports.map_layers import INDEX_SCALE, zoning_entries
from engine.reports.pdf import save_pdf
from engine.reports.polygons import save_zones, trace_zones
from engine.reports.report import Block, report_blocks
from engine.reports.sheet import LIMITS, hazard_title, save_sheet, stamp
from engine.reports.word import save_word
from engine.workflow.runner import Runner

Files = Iterator[tuple[str, Callable[[Path, Progress], object]]]  # each name, and what writes it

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


def _factors(view: View, _project: Project) -> Files:
    for factor in view.found.factors.factors if view.found.factors else ():
        names = [Entry(code, name, "") for code, name in factor.column.classes.items()]
        yield f"factors/{factor.column.name}.tif", _tiff(factor.raster, names, overviews=False)


def _samples(view: View, _project: Project) -> Files:
    if not view.study.map.model_from:
        yield "samples.csv", lambda path, _progress: data_files.save_samples(view, path)


def _maps(view: View, _project: Project) -> Files:
    found = view.found
    entries = class_legend(view.study.legend, found.classes.count)
    yield "susceptibility.tif", _tiff(found.surface.raster, INDEX_SCALE)
    yield "classes.tif", _tiff(found.classes.map.raster, entries)
    yield "zoning.tif", _tiff(found.zoning.raster, zoning_entries(view.study, found))
    if found.reach:
        legend = [Entry(0, _("beyond reach"), "#ffffff"), Entry(1, _("within reach"), REACH_COLOUR)]
        yield "reach.tif", _tiff(found.reach.map.raster, legend, from_zero=True)
    for scenario in found.scenarios.scenarios if found.scenarios else ():
        yield f"scenarios/{scenario.name}.tif", _tiff(scenario.index, INDEX_SCALE)
        yield f"scenarios/{scenario.name}_classes.tif", _tiff(scenario.classes.map.raster, entries)
    if found.districts:
        yield "districts.csv", lambda path, _progress: data_files.save_districts(found.districts, path)
    if found.trust:
        legend = [
            Entry(FAMILIAR, _("like the training samples"), "#ffffff"),
            Entry(UNFAMILIAR, _("unlike any training sample"), "#5e3c99"),
        ]
        yield "applicability.tif", _tiff(found.trust.applicability, legend)
        yield "stability.tif", _tiff(found.trust.stability)


def _heading(view: View) -> str:
    return f"{view.study.name or hazard_title(view.study)} · {stamp(view.study)}"


def _report(view: View, project: Project) -> Files:
    blocks: list[Block] = []

    def pdf(path: Path, progress: Progress) -> None:
        inputs = {file.name: project.fingerprints.get(file, "") for file in view.study.paths()}
        blocks.extend(report_blocks(view, inputs, library_versions(), progress))
        save_pdf(blocks, _heading(view), path)

    yield "report.pdf", pdf
    yield "report.docx", lambda path, _progress: save_word(blocks, _heading(view), path)


def _sheet(view: View, _project: Project) -> Files:
    yield "map_sheet.pdf", lambda path, _progress: save_sheet(view, path)


def _polygons(view: View, _project: Project) -> Files:
    traced: list[Array] = []

    def save(path: Path, progress: Progress) -> None:
        found = view.found
        if not traced:
            zones = in_mapping_units(
                view.study, found.area, found.inventory, found.classes, found.zoning, progress.part(0, 0.4)
            )
            traced.extend(trace_zones(zones, progress.part(0.4, 0.9)))
        save_zones(traced[0], traced[1], zoning_entries(view.study, view.found), view.found.area.grid.crs, path)

    yield from (("zones.gpkg", save), ("zones.shp", save))


def _phone(view: View, _project: Project) -> Files:
    yield (
        "zoning.kmz",
        partial(save_kmz, view.found.zoning.raster, zoning_entries(view.study, view.found), _heading(view), _(LIMITS)),
    )


def _tables(view: View, _project: Project) -> Files:
    tables = data_files.all_tables(view)
    yield "tables.xlsx", lambda path, _progress: data_files.save_workbook(tables, path)
    for key, table in tables.items():
        yield f"tables/{key}.csv", partial(lambda table, path, _progress: table.save_csv(path), table)


@dataclass(frozen=True)
class Product:
    label: str
    steps: tuple[str, ...]
    files: Callable[[View, Project], Files]
    needs_map: bool = True
    weight: float = 1  # on the progress bar


PRODUCTS = {
    "maps": Product(N_("Maps as GeoTIFF, with QGIS styles"), ("area", "surface", *MAP_STEPS), _maps),
    "sheet": Product(N_("Map sheet (PDF)"), ("area", "scores", *MAP_STEPS), _sheet),
    "report": Product(N_("Report (PDF and Word)"), REPORT_STEPS, _report, False, 4),
    "polygons": Product(N_("Zones as GeoPackage and shapefile"), ("area", "inventory", *MAP_STEPS), _polygons),
    "phone": Product(N_("KMZ for a phone"), ("area", *MAP_STEPS), _phone),
    "tables": Product(N_("Tables as Excel and CSV"), REPORT_STEPS, _tables, False),
    "samples": Product(N_("Samples (CSV)"), ("samples",), _samples, False, 0.2),
    "factors": Product(N_("Factors as GeoTIFF"), ("factors",), _factors),
}
STAGES = {  # for `--until`: the steps and the products of each
    "factors": (("factors",), ("factors",)),
    "samples": ((), ("factors", "samples")),
    "training": (("scores",), ("factors", "samples")),
    "map": ((), tuple(PRODUCTS)),
}


def planned_files(
    runner: Runner, products: Iterable[str]
) -> dict[str, list[tuple[str, Callable[[Path, Progress], object]]]]:
    view = View(runner.project.study, runner.plan.results)
    return {
        name: list(PRODUCTS[name].files(view, runner.project))
        for name in products
        if not (view.study.table and PRODUCTS[name].needs_map)
    }


def write_products(runner: Runner, products: Iterable[str], folder: Path, progress: Progress = SILENT) -> list[str]:
    """Runs whatever steps they still need. Returns the names of the files."""
    products = list(products)
    runner.run([step for name in products for step in PRODUCTS[name].steps], progress.part(0, 0.3))
    planned = planned_files(runner, products)
    names = [name for files in planned.values() for name, _write in files]
    inputs = _input_files(runner.project)
    for name in (name for name in names if (folder / name).resolve() in inputs):
        raise InputError(
            _("{file} is one of the study's inputs, and would be overwritten.").format(file=folder / name),
            _("Choose another folder."),
        )
    done, total = 0.0, sum(PRODUCTS[product].weight for product in planned)
    for product, files in planned.items():
        part, started = (
            progress.part(0.3, 1).part(done / total, (done := done + PRODUCTS[product].weight) / total),
            time.perf_counter(),
        )
        for number, (name, write) in enumerate(files):
            step = part.step(number, len(files), _("Writing {file}").format(file=name))
            step(0)
            write(folder / name, step)
        runner.seconds[f"write {product}"] += time.perf_counter() - started
    return names


def _input_files(project: Project) -> set[Path]:
    return {file.resolve() for path in project.study.paths() for file in companion_files(path)}


def run_to_folder(project: Project, folder: Path, until: str = "map", progress: Progress = SILENT) -> Runner:
    """What `versant run` does. Afterwards the folder holds nothing of an earlier run that could pass for this one's."""
    runner, (steps, products) = Runner(project), STAGES[until]
    with replacing(folder / "~") as probe:  # an unwritable folder should not wait for the training to say so
        probe.touch()
    (folder / "~").unlink()
    try:
        earlier = dict(json.loads((folder / "results.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        earlier = {}
    runner.run([*steps, *(step for name in products for step in PRODUCTS[name].steps)], progress.part(0, 0.75))
    _clear(folder, earlier, _input_files(runner.project))
    names = write_products(runner, products, folder, progress.part(0.65, 1))
    origin = save_project(runner.project, folder / "project.versant")
    summary = data_files.results_summary(View(runner.project.study, runner.plan.results))
    summary |= {"seconds": _seconds_by_stage(runner.seconds), "files": names, "revision": origin.revision}
    with replacing(folder / "results.json") as file:
        file.write_text(json.dumps(summary, indent=1, ensure_ascii=False), "utf-8")
    return runner


def _clear(folder: Path, earlier: dict[str, Any], inputs: set[Path]) -> None:
    """Removes what the last run listed as its own. A project that has been edited since is kept under another name."""
    for name in earlier.get("files", ()):
        file = (folder / str(name)).resolve()
        if file.is_relative_to(folder.resolve()) and file.is_file() and file not in inputs:
            for part in (*companion_files(file), file.with_suffix(".qml")):
                with suppress(OSError):  # one that is open elsewhere gets its message when it is written
                    part.unlink()
    project = folder / "project.versant"
    if project.exists() and revision_of(project) != earlier.get("revision"):
        project.rename(
            next(spare for number in count(1) if not (spare := folder / f"project-earlier-{number}.versant").exists())
        )


def _seconds_by_stage(seconds: dict[str, float]) -> dict[str, float]:
    stages = {
        "factors": ("area", "factors", "write factors"),
        "samples": ("inventory", "samples", "write samples"),
        "training": ("training", "delivered"),
        "evaluation": ("scores", "area_scores", "importance", "explanation", "trust", "check"),
        "map": ("surface", "classes", "captures", "write maps"),
        "zoning": ("zones", "reach", "zoning", "scenarios", "districts", "exposure"),
        "report": ("write report", "write sheet", "write tables"),
        "exports": ("write polygons", "write phone"),
    }
    return {stage: round(sum(seconds.get(name, 0) for name in names), 3) for stage, names in stages.items()}
