"""All of a study's factors on its grid, and the cells where none that is used has a gap."""

from collections import Counter
from collections.abc import Collection

import numpy as np
from rasterio.windows import Window

from engine.core.cache import cache_folder
from engine.core.errors import InputError
from engine.core.files import require_disk_space
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import Raster, make_raster
from engine.core.records import Array, Notice, notice
from engine.factors.layers import layer_factor, offering_fields, outside_area_error
from engine.factors.records import Area, Factor, FactorStack
from engine.factors.terrain import derive, terrain_column
from engine.study.settings import Study

SAMPLE_FIELDS = ("x", "y", "label", "group", "split", "score")  # the other columns of samples.csv
_NOTABLE_GAP_SHARE = 0.01


def build_factors(study: Study, area: Area, progress: Progress, unused: Collection[str] = ()) -> FactorStack:
    """Derive the terrain factors, read the user's own, and mark the cells where all have a value.

    The gaps of the user's layers that are named in `unused` do not count, since no model reads them.
    """
    layer_names = [factor.name for factor in study.factors]
    terrain_names = _terrain_names(study, area)
    names = terrain_names + layer_names
    _check_names(names)
    require_disk_space(cache_folder(), 4 * area.inside_cells * len(names))

    terrain_share = 0.9 * len(terrain_names) / len(names)  # of the progress
    terrain = {}
    if area.dem:
        with_slope = list(dict.fromkeys([*terrain_names, "slope"]))
        terrain_progress = progress.part(0, terrain_share, _("Deriving the terrain"))
        terrain = derive(area.dem, with_slope, study.terrain, terrain_progress)
    factors = [Factor(column=terrain_column(name), raster=terrain[name]) for name in terrain_names]
    for index, settings in enumerate(study.factors):
        text = _("Reading {file}").format(file=settings.path.name)
        layer_progress = progress.part(terrain_share, 0.9).step(index, len(layer_names), text)
        with offering_fields(f"factors.{index}.field"):
            factors.append(layer_factor(settings, area.grid, layer_progress))

    needed = [name for name in names if name in terrain_names or name not in unused]
    assessed, assessed_cells, gap_cells = _mark_assessed(area, factors, needed, progress.part(0.9, 1))
    notices: list[Notice] = []
    for index, factor in enumerate(factors):
        gap_share = gap_cells[factor.column.name] / area.inside_cells
        factors[index] = _with_coverage(factor, gap_share)
        notices += factor.notices
        if gap_share >= _NOTABLE_GAP_SHARE and factor.column.name in needed:
            notices.append(
                notice(
                    "{name} has no value on {share}% of the area, which is therefore not assessed.",
                    name=factor.column.name,
                    share=round(100 * gap_share),
                ).weighing("limit")
            )
    if not assessed_cells:
        raise InputError(
            _("There is no place where all factors have a value."), _("Remove the layers that cover other ground.")
        )
    return FactorStack(
        factors=tuple(factors),
        assessed=assessed,
        assessed_cells=assessed_cells,
        gap_cells=gap_cells,
        slope=terrain.get("slope"),
        notices=tuple(notices),
    )


def without_unused_gaps(stack: FactorStack, unused: Collection[str]) -> FactorStack:
    """Return the stack without those of the user's unused layers that have gaps, which samples cannot hold."""
    with_gaps = {name for name in unused if stack.gap_cells.get(name)}
    kept = [factor for factor in stack.factors if factor.column.is_terrain or factor.column.name not in with_gaps]
    if not kept:
        raise InputError(_("No factor is left that varies between the samples."), _("Add factors, or leave out fewer."))
    return stack.but(factors=kept)


def _terrain_names(study: Study, area: Area) -> list[str]:
    names: list[str] = list(study.terrain.names(study.hazard)) if area.dem else []
    if study.terrain.derive is None:  # the user's own slope, say, stands in for the default one
        layer_names = {factor.name.casefold() for factor in study.factors}
        names = [name for name in names if name not in layer_names]
    return names


def _mark_assessed(
    area: Area, factors: list[Factor], needed: list[str], progress: Progress
) -> tuple[Raster, int, dict[str, int]]:
    """Return the mask of the area's cells with every needed factor, their count, and each factor's count of gaps."""
    names = [factor.column.name for factor in factors]
    is_needed = np.isin(names, needed)
    counts = []

    def assessed(tile: Window) -> Array:
        is_inside = area.inside.read(tile) > 0
        if not is_inside.any():
            counts.append([0] * (1 + len(factors)))
            return is_inside
        gaps = np.array([is_inside & np.isnan(factor.raster.read(tile)) for factor in factors])
        is_assessed = is_inside & ~gaps[is_needed].any(axis=0)
        counts.append([int(np.count_nonzero(cells)) for cells in (is_assessed, *gaps)])
        return is_assessed

    mask = make_raster(area.grid, assessed, progress, "uint8")
    assessed_cells, *gap_cells = np.sum(counts, axis=0).tolist()
    return mask, assessed_cells, dict(zip(names, gap_cells, strict=True))


def _with_coverage(factor: Factor, gap_share: float) -> Factor:
    """Note how much of the area one of the user's layers covers, and refuse one that covers none."""
    if not factor.facts:
        return factor
    if gap_share == 1:
        raise outside_area_error(factor.facts.file)
    return factor.but(facts=factor.facts.but(coverage=1 - gap_share))


def _check_names(names: list[str]) -> None:
    if not names:
        raise InputError(_("The study has no factors."), _("Tick some terrain factors, or add a layer."))
    for name, count in Counter(name.casefold() for name in (*names, *SAMPLE_FIELDS)).items():
        if count > 1:
            raise InputError(_("The name {name} is already taken.").format(name=name), _("Rename that factor."))
