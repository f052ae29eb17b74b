"""The map sheet: the zoning at a round scale, with all that a signed map needs."""

import datetime
import textwrap
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from engine.core.grid import Grid
from engine.core.i18n import N_, _
from engine.maps.legend import LegendEntry
from engine.reports.items import ACCENT, INK, MUTED, WARM, ReportContext, save_figure, short
from engine.reports.map_figure import (
    add_scale_and_north,
    layers_with_hillshade,
    legend_handles,
    round_length,
    show_layers,
)
from engine.reports.map_layers import zoning_entries
from engine.reports.map_topics import SHEET_LAYERS
from engine.search.catalogue import run_label
from engine.sources.crs import crs_name
from engine.study.settings import Study

_PAPERS_MM = {"a4": (297, 210), "a3": (420, 297)}
_ROUND_SCALES = [step * 10**power for power in range(2, 8) for step in (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5)]
_MARGIN_MM = 12
_PANEL_WIDTH_MM = 74
_MAP_LEFT_MM = _MARGIN_MM + 4  # with room for the coordinates
_MAP_BOTTOM_MM = _MARGIN_MM + 3
_GUTTER_MM = 6  # between the map and the panel
_DPI = 250
_MM_PER_INCH = 25.4
_METRES_PER_INCH = 0.0254
_POINTS_PER_INCH = 72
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
    """Returns the title for the study's hazard, such as "Landslide susceptibility"."""
    return _(_TITLES[study.hazard])


def stamp(study: Study) -> str:
    """Returns the line that says whether the map is a draft or approved, and gives its edition."""
    status = _("APPROVED") if study.report.status == "approved" else _("DRAFT")
    return _("{status} · edition {edition}").format(status=status, edition=study.report.edition)


def edition_date(study: Study) -> str:
    """Returns the date that the study gives, or else today's."""
    return study.report.date or datetime.date.today().isoformat()


def sources_text(study: Study) -> str:
    """Returns the study's credits for its data, or else the names of its files."""
    file_names = dict.fromkeys(path.name for path in study.paths())
    return study.report.sources or ", ".join(file_names)


def round_scale(grid: Grid, width_mm: float, height_mm: float) -> int:
    """Returns the denominator of the largest round scale at which the grid fits."""
    needed = 1000 * grid.cell_m * max(grid.width / width_mm, grid.height / height_mm)
    return int(next(scale for scale in _ROUND_SCALES if scale >= needed))


def save_sheet(context: ReportContext, path: Path) -> None:
    """Writes the map sheet: the map on the left, and a panel of text on the right."""
    grid = context.results.area.grid
    paper_width_mm, paper_height_mm = _PAPERS_MM[context.study.report.paper]
    map_width_mm = paper_width_mm - _MAP_LEFT_MM - _GUTTER_MM - _PANEL_WIDTH_MM - _MARGIN_MM
    map_height_mm = paper_height_mm - _MAP_BOTTOM_MM - _MARGIN_MM
    scale = round_scale(grid, map_width_mm, map_height_mm)
    frame = _centred_frame(grid, scale, map_width_mm, map_height_mm)

    # matplotlib places axes by shares of the paper.
    bottom = _MAP_BOTTOM_MM / paper_height_mm
    height = map_height_mm / paper_height_mm
    map_box = (_MAP_LEFT_MM / paper_width_mm, bottom, map_width_mm / paper_width_mm, height)
    panel_left = 1 - (_PANEL_WIDTH_MM + _MARGIN_MM) / paper_width_mm
    panel_box = (panel_left, bottom, _PANEL_WIDTH_MM / paper_width_mm, height)

    def draw(figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes = figure.add_axes(map_box)
        layers = layers_with_hillshade(context, *SHEET_LAYERS)
        show_layers(axes, layers, frame, _DPI / _POINTS_PER_INCH)
        add_scale_and_north(axes, frame)
        _add_coordinate_grid(axes, scale)
        panel = _Panel(figure.add_axes(panel_box), map_height_mm)
        _write_heading(panel, context.study)
        panel.add_legend(legend_handles(layers), zoning_entries(context.study, context.results))
        _write_facts(panel, context, scale)
        _write_cautions(panel, context)
        panel.add_signature_line()

    save_figure(draw, path, (paper_width_mm / _MM_PER_INCH, paper_height_mm / _MM_PER_INCH), _DPI)


def _centred_frame(grid: Grid, scale: int, width_mm: float, height_mm: float) -> Grid:
    """Returns the pixels of a map of this scale and size, with the grid in their middle."""
    pixel_m = scale * _METRES_PER_INCH / _DPI
    width_px = round(width_mm / _MM_PER_INCH * _DPI)
    height_px = round(height_mm / _MM_PER_INCH * _DPI)
    west, south, east, north = grid.bounds
    return Grid(
        crs=grid.crs,
        west=(west + east - width_px * pixel_m) / 2,
        north=(south + north + height_px * pixel_m) / 2,
        cell_m=pixel_m,
        width=width_px,
        height=height_px,
    )


def _add_coordinate_grid(axes: Axes, scale: int) -> None:
    spacing_m = round_length(scale * 0.06)  # at most 6 cm on paper
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MultipleLocator(spacing_m))
        axis.set_major_formatter("{x:.0f}")
    axes.tick_params(labelsize=6.5, length=2)
    axes.tick_params("y", labelrotation=90)
    for label in axes.get_yticklabels():
        label.set_verticalalignment("center")
    axes.grid(color=INK, linewidth=0.25, alpha=0.5)


class _Panel:
    """Fills the column beside the map from the top down."""

    def __init__(self, axes: Axes, height_mm: float) -> None:
        self._axes = axes
        self._height_mm = height_mm
        self._filled_mm = 0.0
        axes.set(xlim=(0, _PANEL_WIDTH_MM), ylim=(height_mm, 0))
        axes.set_axis_off()

    def skip(self, gap_mm: float) -> None:
        """Leaves a gap."""
        self._filled_mm += gap_mm

    def write(
        self,
        text: str,
        size_pt: float,
        *,
        gap_mm: float = 1.5,
        max_lines: int = 4,
        bold: bool = False,
        colour: str = INK,
    ) -> None:
        """Writes a paragraph, and leaves a gap below it."""
        letter_mm_per_pt = 0.245 if bold else 0.195
        letters_per_line = int(_PANEL_WIDTH_MM / size_pt / letter_mm_per_pt)
        lines = textwrap.wrap(text, letters_per_line, max_lines=max_lines, placeholder=" …")
        weight = "bold" if bold else "normal"
        self._axes.text(
            0,
            self._filled_mm,
            "\n".join(lines),
            fontsize=size_pt,
            va="top",
            linespacing=1.25,
            weight=weight,
            color=colour,
        )
        self.skip(len(lines) * size_pt * 0.44 + gap_mm)

    def add_legend(self, handles: list[Artist], zones: list[LegendEntry]) -> None:
        """Adds the legend, with each zone's action after its name."""
        actions = {zone.name: zone.action for zone in zones}
        labels = []
        for handle in handles:
            name = str(handle.get_label())
            label = ": ".join(filter(None, (short(name, 44), actions.get(name))))
            labels.append(textwrap.fill(label, 48, max_lines=2, placeholder=" …"))
        self._axes.legend(
            handles,
            labels,
            loc="upper left",
            bbox_to_anchor=(0, 1 - self._filled_mm / self._height_mm),
            borderaxespad=0,
            borderpad=0,
            fontsize=7,
            labelspacing=0.45,
        )
        legend_height_mm = sum(3.75 + 2.9 * label.count("\n") for label in labels)
        self.skip(legend_height_mm + 3)

    def add_signature_line(self) -> None:
        """Adds a line to sign on, at the foot."""
        line_mm = self._height_mm - 4
        self._axes.plot([0, _PANEL_WIDTH_MM], [line_mm, line_mm], "-", color=MUTED, linewidth=0.6)
        self._axes.text(0, self._height_mm, _("Signature"), fontsize=7, color=MUTED, va="bottom")


def _write_heading(panel: _Panel, study: Study) -> None:
    panel.write(study.name or hazard_title(study), 13, max_lines=3, bold=True)
    subtitle = _("Zoning")
    if study.name:
        subtitle = f"{hazard_title(study)} · {subtitle}"
    panel.write(subtitle, 9, colour=ACCENT)
    stamp_colour = ACCENT if study.report.status == "approved" else WARM
    panel.write(stamp(study), 9, gap_mm=3, bold=True, colour=stamp_colour)


def _write_facts(panel: _Panel, context: ReportContext, scale: int) -> None:
    study = context.study
    results = context.results
    grid = results.area.grid
    scale_text = _("1:{scale} on {paper} paper; cells of {size:.4g} m").format(
        scale=f"{scale:,}".replace(",", " "), paper=study.report.paper.upper(), size=grid.cell_m
    )
    auc = results.scores.runs[results.delivered.run].cv["auc"]
    model_text = _("{model}, cross-validated AUC {auc:.2f}").format(model=run_label(results.delivered.run), auc=auc)
    if study.map.model_from:
        model_text += f" ({study.map.model_from.name})"
    author_text = ", ".join(filter(None, (study.report.author, study.report.organisation)))
    facts = {
        _("Scale"): scale_text,
        _("CRS"): crs_name(grid.crs),
        _("Model"): model_text,
        _("Sources"): sources_text(study),
        _("Author"): author_text or "–",
        _("Date"): edition_date(study),
    }
    for title, text in facts.items():
        panel.write(f"{title}: {text}", 7, gap_mm=1, max_lines=3)
    panel.skip(1.5)


def _write_cautions(panel: _Panel, context: ReportContext) -> None:
    results = context.results
    panel.write(_(LIMITS), 6.5, max_lines=8)
    if results.trust:
        for notice in results.trust.notices:
            panel.write(str(notice), 6.5, colour=WARM)
    if results.reach:
        text = _("The reach is an empirical screening at an angle of {angle:g}°.")
        panel.write(text.format(angle=results.reach.angle_deg), 6.5)
