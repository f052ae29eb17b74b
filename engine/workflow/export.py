"""Exports the draft or an edition to a folder."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from engine.core.errors import InputError
from engine.core.files import companion_files
from engine.core.i18n import _, language
from engine.core.progress import SILENT, Progress
from engine.maps.zone_change import HIGHER, LOWER, NEWLY_ASSESSED, NO_LONGER_ASSESSED, compare_zonings
from engine.project.edition import Edition, FrozenFile
from engine.project.project import Project
from engine.results import Results
from engine.workflow.approval import approve, draft_digest, is_approval_requested, next_edition, unchanged_edition
from engine.workflow.outputs import OutputFile, output_files, slots_of, write_files
from engine.workflow.plan import Plan
from engine.workflow.products import PRODUCTS, SIGNED_PRODUCTS
from engine.workflow.runner import Runner


def export(runner: Runner, products: Sequence[str], folder: Path, progress: Progress = SILENT) -> None:
    """Writes these products of the draft. A draft that equals an edition gives that edition's files."""
    files = files_of_draft(runner, products, progress.part(0, 0.5))
    refuse_overwriting((folder / file.name for file in files), runner.project)
    write_files(files, folder, progress.part(0.5, 1))


def export_edition(
    project: Project, edition: Edition, products: Sequence[str], folder: Path, progress: Progress = SILENT
) -> None:
    """Writes these products exactly as they were approved. It needs no input and no cache."""
    files = files_of_edition(edition, products)
    refuse_overwriting((folder / file.name for file in files), project)
    write_files(files, folder, progress)


def files_of_edition(edition: Edition, products: Sequence[str] = SIGNED_PRODUCTS) -> list[OutputFile]:
    """Returns an edition's frozen files."""

    def copy(file: FrozenFile, path: Path, _progress: Progress) -> None:
        file.copy_to(path)

    files = []
    for product in products:
        for name, file in edition.files.get(product, {}).items():
            files.append(OutputFile(name, product, partial(copy, file)))
    return files


def files_of_draft(runner: Runner, products: Sequence[str], progress: Progress = SILENT) -> list[OutputFile]:
    """Runs whatever steps the products still need, and returns their files."""
    signed = [name for name in products if PRODUCTS[name].is_signed]
    if signed and is_approval_requested(runner.project):
        runner.run_everywhere(slots_of(SIGNED_PRODUCTS), progress.part(0, 0.4))
        approve(runner, draft_digest(runner.plan), progress.part(0.4, 0.9))
        progress = progress.part(0.9, 1)
    edition = unchanged_edition(runner.plan)
    if edition is not None and edition.language == language():
        unsigned = [name for name in products if name not in signed]
        runner.run_everywhere(slots_of(unsigned), progress)
        return files_of_edition(edition, signed) + output_files(runner.plan, unsigned, runner.project.study.report)
    runner.run_everywhere(slots_of(products), progress)
    if edition is not None and _can_be_translated(runner.plan, edition):
        report = runner.project.study.report.but(edition=edition.name, date=edition.date)
        return output_files(runner.plan, products, report, is_approved=True)
    return output_files(runner.plan, products, next_edition(runner.project))


def _can_be_translated(plan: Plan, edition: Edition) -> bool:
    """Pages in another language must be drawn anew. They get the stamp only if no cell of the zoning differs."""
    if unchanged_edition(plan) is not edition:
        return False
    zoning = plan.results(only_ready=True).get(Results.zoning)
    if zoning is None or edition.zone_codes is None:
        return edition.zone_codes is None
    frozen = edition.maps[0].codes.raster()
    change = compare_zonings(frozen, edition.zone_codes, zoning.map.raster, zoning.codes, SILENT)
    return not any(change.area_km2(kind) for kind in (LOWER, HIGHER, NEWLY_ASSESSED, NO_LONGER_ASSESSED))


def refuse_overwriting(files: Iterable[Path], project: Project) -> None:
    """Refuses to write over any of the project's inputs."""
    inputs = {file.resolve() for path in project.study.paths() for file in companion_files(path)}
    for file in files:
        if file.resolve() in inputs:
            raise InputError(
                _("{file} is one of the study's inputs, and would be overwritten.").format(file=file),
                _("Choose another folder."),
            )
