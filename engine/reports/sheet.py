"""The map sheet: the zoning at a round scale, with all that a signed map needs."""

import textwrap
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from engine.core.grid import Grid
from engine.core.i18n import _
from engine.core.records import Notice
from engine.maps.legend import LegendEntry, zoning_legend
from engine.reports.analysis_legends import analysis_label
from engine.reports.fitness import later_prediction_rate, tested_scores
from engine.reports.items import ACCENT, INK, MUTED, WARM, ReportContext, save_figure, short
from engine.reports.map_figure import (
    add_scale_and_north,
    layers_with_hillshade,
    legend_handles,
    named_layers,
    round_length,
    show_layers,
)
from engine.reports.map_topics import SHEET_LAYERS
from engine.reports.painting import MapLayer, frame_around
from engine.reports.titles import LIMITS, edition_date, hazard_title, main_title, partial_map_note, sources_text, stamp
from engine.results import Results
from engine.sources.crs import crs_name

_PAPERS_MM = {"a4": (297, 210), "a3": (420, 297)}
_ROUND_SCALES = [step * 10**power for power in range(2, 8) for step in (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 7.5)]
_MARGIN_MM = 12
_PANEL_WIDTH_MM = 74
_MAP_LEFT_MM = _MARGIN_MM + 4  # with room for the coordinates
_MAP_BOTTOM_MM = _MARGIN_MM + 3
_GUTTER_MM = 6  # between the map and the panel
_INSET_MM = 42
_SIGNATURE_MM = 12
_WARNING_MM = 14  # the most that one warning takes, with the line that counts the others
_ALARM = "#b3261e"
_ALARM_LETTER_MM = 2.3  # with room left for the north arrow
_DPI = 250
_MOST_DESCRIBED_ANALYSES = 4  # the panel has no room for more
_MM_PER_INCH = 25.4
_METRES_PER_INCH = 0.0254
_POINTS_PER_INCH = 72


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
        _add_reasons_not_to_sign(axes, context.notices_weighing("stop"), map_width_mm)
        _add_coordinate_grid(axes, scale)
        panel = _Panel(figure.add_axes(panel_box), map_height_mm)
        _write_heading(panel, context)
        panel.add_legend(legend_handles(layers), zoning_legend(context.study.legend, context.results.zoning.codes))
        _write_facts(panel, context, scale)
        _write_cautions(panel, context)
        panel.add_inset(named_layers(context, "deciders"), grid)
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


def _add_reasons_not_to_sign(axes: Axes, reasons: list[Notice], map_width_mm: float) -> None:
    """Writes across the top of the map itself, where no copy or crop of the sheet loses it."""
    if not reasons:
        return
    letters_per_line = int(map_width_mm / _ALARM_LETTER_MM)
    lines = [textwrap.fill(str(reason), letters_per_line) for reason in reasons]
    box = {"facecolor": "white", "edgecolor": _ALARM, "linewidth": 1.2, "boxstyle": "square,pad=0.6"}
    axes.text(
        0.02,
        0.975,
        "\n".join(lines),
        transform=axes.transAxes,
        va="top",
        fontsize=9,
        weight="bold",
        color=_ALARM,
        linespacing=1.35,
        bbox=box,
        zorder=10,
    )


class _Panel:
    """Fills the column beside the map from the top down."""

    def __init__(self, axes: Axes, height_mm: float) -> None:
        self._axes = axes
        self._height_mm = height_mm
        self._filled_mm = 0.0
        axes.set(xlim=(0, _PANEL_WIDTH_MM), ylim=(height_mm, 0))
        axes.set_axis_off()

    @property
    def room_mm(self) -> float:
        """The height that is left above the signature."""
        return self._height_mm - self._filled_mm - _SIGNATURE_MM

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

    def add_inset(self, layers: list[MapLayer], grid: Grid) -> None:
        """Adds a small map with its legend, if there is one and the panel has room left for it."""
        height_mm = min(self.room_mm - 6, _INSET_MM)
        if not layers or height_mm < _INSET_MM / 2:
            return
        self.skip(1)
        self.write(layers[0].label, 7, gap_mm=1, bold=True)
        bottom = 1 - (self._filled_mm + height_mm) / self._height_mm
        box = (0, bottom, _INSET_MM / _PANEL_WIDTH_MM, height_mm / self._height_mm)
        axes = self._axes.inset_axes(box, anchor="NW", xticks=[], yticks=[])
        show_layers(axes, layers, frame_around(grid, round(_INSET_MM / _MM_PER_INCH * _DPI)), _DPI / _POINTS_PER_INCH)
        handles = legend_handles(layers)
        labels = [textwrap.fill(str(handle.get_label()), 20, max_lines=2, placeholder="…") for handle in handles]
        axes.legend(
            handles, labels, loc="upper left", bbox_to_anchor=(1.02, 1), borderpad=0, fontsize=6, handlelength=1
        )

    def add_signature_line(self) -> None:
        """Adds a line to sign on, at the foot."""
        line_mm = self._height_mm - 4
        self._axes.plot([0, _PANEL_WIDTH_MM], [line_mm, line_mm], "-", color=MUTED, linewidth=0.6)
        self._axes.text(0, self._height_mm, _("Signature"), fontsize=7, color=MUTED, va="bottom")


def _write_heading(panel: _Panel, context: ReportContext) -> None:
    study = context.study
    panel.write(main_title(context), 13, max_lines=3, bold=True)
    subtitle = _("Zoning")
    if study.name:
        subtitle = f"{hazard_title(study)} · {subtitle}"
    panel.write(subtitle, 9, colour=ACCENT)
    stamp_colour = ACCENT if context.is_approved else WARM
    panel.write(stamp(context), 9, gap_mm=3, bold=True, colour=stamp_colour)
    if note := partial_map_note(context):
        panel.write(note, 7, gap_mm=3, colour=WARM)


def _write_facts(panel: _Panel, context: ReportContext, scale: int) -> None:
    study = context.study
    results = context.results
    grid = results.area.grid
    scale_text = _("1:{scale} on {paper} paper; cells of {size:.4g} m").format(
        scale=f"{scale:,}".replace(",", " "), paper=study.report.paper.upper(), size=grid.cell_m
    )
    author_text = ", ".join(filter(None, (study.report.author, study.report.organisation)))
    facts = [
        (_("Scale"), scale_text),
        (_("CRS"), crs_name(grid.crs)),
        *_model_facts(context),
        (_("Sources"), sources_text(study)),
        (_("Author"), author_text or "–"),
        (_("Date"), edition_date(study)),
    ]
    for title, text in facts:
        panel.write(f"{title}: {text}", 7, gap_mm=1, max_lines=3)
    panel.skip(1.5)


def _model_facts(context: ReportContext) -> list[tuple[str, str]]:
    analyses = context.zoned_analyses()
    if not analyses:
        return [(_("Model"), _method_text(context))]
    labels = [analysis_label(context.study, analysis.analysis) for analysis in analyses]
    facts = [(_("The worst of"), ", ".join(labels))]
    if len(analyses) <= _MOST_DESCRIBED_ANALYSES:
        facts += [(analysis.analysis, _method_text(analysis)) for analysis in analyses]
    return facts


def _method_text(context: ReportContext) -> str:
    """Returns the model's name, with the score of every test that it has had."""
    results = context.results
    model = results.susceptibility.method
    auc = results.susceptibility.auc
    if auc is None:
        parts = [_("{model}, not checked against events").format(model=model)]
    else:
        parts = [_("{model}, cross-validated AUC {auc:.2f}").format(model=model, auc=auc)]
    if scores := tested_scores(results, context.mapped_run_if_any):
        text = _("{auc:.2f} on the later events") if results.samples.split == "time" else _("{auc:.2f} on the test set")
        parts.append(text.format(auc=scores.test["auc"]))
    rate = later_prediction_rate(results)
    if rate is not None:
        parts.append(_("prediction rate {rate:.2f} on a later inventory").format(rate=rate))
    return "; ".join(parts)


def _write_cautions(panel: _Panel, context: ReportContext) -> None:
    panel.write(_(LIMITS), 6.5, max_lines=8)
    analyses = context.zoned_analyses() or [context]
    angles_deg = {analysis.results.reach.angle_deg for analysis in analyses if analysis.results.has(Results.reach)}
    if angles_deg:
        angles = "° / ".join(f"{angle_deg:g}" for angle_deg in sorted(angles_deg))
        panel.write(_("The reach is an empirical screening at an angle of {angle}°.").format(angle=angles), 6.5)
    limits = context.notices_weighing("limit")
    while limits and panel.room_mm > _WARNING_MM:
        panel.write(str(limits.pop(0)), 6.5, colour=WARM)
    if limits:
        panel.write(_("Further warnings in the report: {count}.").format(count=len(limits)), 6.5, colour=WARM)
