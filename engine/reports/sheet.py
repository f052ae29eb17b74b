"""The map sheet: the zoning at a round scale, with all that a signed map needs."""

import datetime
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from engine.core.grid import Grid
from engine.core.i18n import N_, _
from engine.reports.items import ACCENT, INK, MUTED, WARM, ReportContext, save_figure, short
from engine.reports.map_figure import add_scale_and_north, layers_of, legend_handles, round_length, show_layers
from engine.reports.map_layers import zoning_entries
from engine.reports.map_topics import SHEET_LAYERS
from engine.search.catalogue import run_label
from engine.sources.crs import crs_name
from engine.study.settings import Study

_PAPERS_MM = {"a4": (297, 210), "a3": (420, 297)}
_ROUND_SCALES = [step * 10**power for power in range(2, 8) for step in (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5)]
_MARGIN_MM, _PANEL_MM, _DPI = 12, 74, 250
_TITLES = {
    "landslide": N_("Landslide susceptibility"),
    "avalanche": N_("Avalanche susceptibility"),
    "rockfall": N_("Rockfall susceptibility"),
}
LIMITS = N_(
    "This map shows where events are more likely, judged from past ones. It does not say when, or how large. A low "
    "class is no proof of safety, and the map does not replace a study of the site."
)


def hazard_title(study: Study) -> str:
    return _(_TITLES[study.hazard])


def stamp(study: Study) -> str:
    status = _("APPROVED") if study.report.status == "approved" else _("DRAFT")
    return _("{status} · edition {edition}").format(status=status, edition=study.report.edition)


def edition_date(study: Study) -> str:
    return study.report.date or datetime.date.today().isoformat()


def sources_text(study: Study) -> str:
    return study.report.sources or ", ".join(dict.fromkeys(path.name for path in study.paths()))


def round_scale(grid: Grid, width_mm: float, height_mm: float) -> int:
    """The largest round scale at which the grid fits."""
    needed = 1000 * grid.cell_m * max(grid.width / width_mm, grid.height / height_mm)
    return int(next(scale for scale in _ROUND_SCALES if scale >= needed))


def save_sheet(context: ReportContext, path: Path) -> None:
    grid, (paper_w, paper_h) = context.results.area.grid, _PAPERS_MM[context.study.report.paper]
    left_mm, bottom_mm = _MARGIN_MM + 4, _MARGIN_MM + 3
    width_mm, height_mm = paper_w - left_mm - _PANEL_MM - _MARGIN_MM - 6, paper_h - bottom_mm - _MARGIN_MM
    scale = round_scale(grid, width_mm, height_mm)
    pixel_m, (west, south, east, north) = scale * 0.0254 / _DPI, grid.bounds
    width, height = round(width_mm / 25.4 * _DPI), round(height_mm / 25.4 * _DPI)
    frame = Grid(
        crs=grid.crs,
        west=(west + east - width * pixel_m) / 2,
        north=(south + north + height * pixel_m) / 2,
        cell_m=pixel_m,
        width=width,
        height=height,
    )

    def draw(figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes = figure.add_axes((left_mm / paper_w, bottom_mm / paper_h, width_mm / paper_w, height_mm / paper_h))
        layers = layers_of(context, *SHEET_LAYERS)
        show_layers(axes, layers, frame, _DPI / 72)
        add_scale_and_north(axes, frame)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MultipleLocator(round_length(scale * 0.06)))
            axis.set_major_formatter("{x:.0f}")
        axes.tick_params(labelsize=6.5, length=2)
        axes.tick_params("y", labelrotation=90)
        for label in axes.get_yticklabels():
            label.set_verticalalignment("center")
        axes.grid(color=INK, linewidth=0.25, alpha=0.5)
        panel = figure.add_axes(
            (1 - (_PANEL_MM + _MARGIN_MM) / paper_w, bottom_mm / paper_h, _PANEL_MM / paper_w, height_mm / paper_h)
        )
        _write_panel(panel, height_mm, context, legend_handles(layers), scale)

    save_figure(draw, path, (paper_w / 25.4, paper_h / 25.4), _DPI)


def _write_panel(panel: Axes, height_mm: float, context: ReportContext, handles: list[Any], scale: int) -> None:
    study, found, down_mm = context.study, context.results, 0.0
    panel.set(xlim=(0, _PANEL_MM), ylim=(height_mm, 0))
    panel.set_axis_off()

    def write(text: str, size: float, gap_mm: float = 1.5, most_lines: int = 4, **style: Any) -> None:
        nonlocal down_mm
        letters = int(_PANEL_MM / size / (0.245 if style.get("weight") else 0.195))
        lines = textwrap.wrap(text, letters, max_lines=most_lines, placeholder=" …")
        panel.text(0, down_mm, "\n".join(lines), fontsize=size, va="top", linespacing=1.25, **style)
        down_mm += len(lines) * size * 0.44 + gap_mm

    write(study.name or hazard_title(study), 13, most_lines=3, weight="bold")
    write(" · ".join([hazard_title(study)] * bool(study.name) + [_("Zoning")]), 9, color=ACCENT)
    write(stamp(study), 9, 3, weight="bold", color=ACCENT if study.report.status == "approved" else WARM)
    actions = {entry.name: entry.action for entry in zoning_entries(study, found)}
    labels = [
        textwrap.fill(": ".join(filter(None, (short(name, 44), actions.get(name)))), 48, max_lines=2, placeholder=" …")
        for name in (handle.get_label() for handle in handles)
    ]
    panel.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 1 - down_mm / height_mm),
        borderaxespad=0,
        borderpad=0,
        fontsize=7,
        labelspacing=0.45,
    )
    down_mm += sum(3.75 + 2.9 * label.count("\n") for label in labels) + 3

    auc = found.scores.runs[found.delivered.run].cv["auc"]
    facts = {
        _("Scale"): _("1:{scale} on {paper} paper; cells of {size:.4g} m").format(
            scale=f"{scale:,}".replace(",", " "), paper=study.report.paper.upper(), size=found.area.grid.cell_m
        ),
        _("CRS"): crs_name(found.area.grid.crs),
        _("Model"): _("{model}, cross-validated AUC {auc:.2f}").format(model=run_label(found.delivered.run), auc=auc)
        + (f" ({study.map.model_from.name})" if study.map.model_from else ""),
        _("Sources"): sources_text(study),
        _("Author"): ", ".join(filter(None, (study.report.author, study.report.organisation))) or "–",
        _("Date"): edition_date(study),
    }
    for title, text in facts.items():
        write(f"{title}: {text}", 7, 1, 3)
    down_mm += 1.5
    write(_(LIMITS), 6.5, most_lines=8)
    for warning in found.trust.notices if found.trust else ():
        write(str(warning), 6.5, color=WARM)
    if found.reach:
        write(
            _("The reach is an empirical screening at an angle of {angle:g}°.").format(angle=found.reach.angle_deg), 6.5
        )
    panel.plot([0, _PANEL_MM], [height_mm - 4] * 2, "-", color=MUTED, linewidth=0.6)
    panel.text(0, height_mm, _("Signature"), fontsize=7, color=MUTED, va="bottom")
