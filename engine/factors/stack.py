"""All of a study's factors on its grid, and the cells where none has a gap."""

from collections import Counter

import numpy as np
from rasterio.windows import Window

from engine.core.cache import cache_folder
from engine.core.errors import InputError
from engine.core.files import require_disk_space
from engine.core.i18n import _
from engine.core.progress import Progress
from engine.core.raster import make_raster
from engine.core.records import Array, Notice, notice
from engine.factors.layers import layer_factor, misses_area
from engine.factors.records import Area, Factor, FactorStack
from engine.factors.terrain import derive, terrain_column
from engine.study.settings import Study

SAMPLE_FIELDS = ("x", "y", "label", "group", "split", "score")  # the other columns of samples.csv
_NOTABLE_GAP_SHARE = 0.01


def build_factors(study: Study, area: Area, progress: Progress) -> FactorStack:
    own_names = [factor.name for factor in study.factors]
    derived: list[str] = list(study.terrain.names(study.hazard)) if area.dem else []
    if study.terrain.derive is None:  # the user's own slope, say, stands in for the default one
        derived = [name for name in derived if name not in map(str.casefold, own_names)]
    _check_names(derived + own_names)
    require_disk_space(cache_folder(), 4 * area.inside_cells * len(derived + own_names))

    terrain_share = 0.9 * len(derived) / (len(derived) + len(own_names))
    rasters = {}
    if area.dem:
        names = list(dict.fromkeys([*derived, "slope"]))
        rasters = derive(area.dem, names, study.terrain, progress.part(0, terrain_share, _("Deriving the terrain")))
    factors = [Factor(column=terrain_column(name), raster=rasters[name]) for name in derived]
    for index, settings in enumerate(study.factors):
        text = _("Reading {file}").format(file=settings.path.name)
        factors.append(
            layer_factor(settings, area.grid, progress.part(terrain_share, 0.9).step(index, len(own_names), text))
        )

    counts = []

    def assessed(tile: Window) -> Array:
        inside = area.inside.read(tile) > 0
        gaps = [inside & np.isnan(factor.raster.read(tile)) if inside.any() else inside for factor in factors]
        whole = inside & ~np.any(gaps, axis=0)
        counts.append([np.count_nonzero(cells) for cells in (whole, *gaps)])
        return whole

    mask = make_raster(area.grid, assessed, progress.part(0.9, 1), "uint8")
    assessed_cells, *gap_cells = np.sum(counts, axis=0).tolist()
    notices: list[Notice] = []
    for index, gaps in enumerate(gap_cells):
        factor, share = factors[index], gaps / area.inside_cells
        notices += factor.notices
        if factor.facts:
            if share == 1:
                raise misses_area(factor.facts.file)
            factors[index] = factor.but(facts=factor.facts.but(coverage=1 - share))
        if share >= _NOTABLE_GAP_SHARE:
            notices.append(
                notice(
                    "{name} has no value on {share}% of the area, which is therefore not assessed.",
                    name=factor.column.name,
                    share=round(100 * share),
                )
            )
    if not assessed_cells:
        raise InputError(
            _("There is no place where all factors have a value."), _("Remove the layers that cover other ground.")
        )
    return FactorStack(
        factors=tuple(factors),
        assessed=mask,
        assessed_cells=assessed_cells,
        gap_cells={factor.column.name: gaps for factor, gaps in zip(factors, gap_cells, strict=True)},
        slope=rasters.get("slope"),
        notices=tuple(notices),
    )


def _check_names(names: list[str]) -> None:
    if not names:
        raise InputError(_("The study has no factors."), _("Tick some terrain factors, or add a layer."))
    for name, count in Counter(name.casefold() for name in (*names, *SAMPLE_FIELDS)).items():
        if count > 1:
            raise InputError(_("The name {name} is already taken.").format(name=name), _("Rename that factor."))
