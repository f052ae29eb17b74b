"""A map on a matplotlib figure, with its legend, scale bar and north arrow."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import colors, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from engine.core.grid import Grid
from engine.core.i18n import _
from engine.reports.items import INK, MUTED, Draw, ReportContext
from engine.reports.map_layers import available_layers
from engine.reports.painting import MapLayer, Scale, compose, frame_around

_MAX_LEGEND_ENTRIES = 16


def round_length(at_most: float) -> float:
    """1, 2 or 5 times a power of ten."""
    unit = 10.0 ** math.floor(math.log10(at_most))
    return unit * max(step for step in (1, 2, 5) if step * unit <= at_most * (1 + 1e-9))


def length_text(metres: float) -> str:
    return f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"


def show_layers(axes: Axes, layers: Sequence[MapLayer], frame: Grid, pixels_per_point: float) -> None:
    west, south, east, north = frame.bounds
    image = compose([(layer, 1.0) for layer in layers], frame, pixels_per_point)
    axes.imshow(image, extent=(west, east, south, north), interpolation="nearest")
    axes.spines[:].set(visible=True, color=MUTED, linewidth=0.6)
    axes.set(xlim=(west, east), ylim=(south, north))


def add_scale_and_north(axes: Axes, frame: Grid) -> None:
    width_m = frame.width * frame.cell_m
    length_m = round_length(width_m / 4)
    place: Any = {"transform": axes.transAxes, "color": INK}
    axes.plot(
        [0.04, 0.04 + length_m / width_m],
        [0.035] * 2,
        "-",
        linewidth=2,
        solid_capstyle="butt",
        path_effects=_outlined(4),
        **place,
    )
    axes.text(0.04, 0.05, length_text(length_m), fontsize=8, va="bottom", path_effects=_outlined(2.5), **place)
    axes.text(0.96, 0.98, "▲\n" + _("N"), ha="center", va="top", linespacing=0.9, path_effects=_outlined(2.5), **place)


def _outlined(width_pt: float) -> list[Any]:
    return [patheffects.withStroke(linewidth=width_pt, foreground="white")]


def legend_handles(layers: Sequence[MapLayer]) -> list[Any]:
    handles: list[Any] = []
    for layer in layers:
        for entry in () if isinstance(layer.legend, Scale) else layer.legend:
            if layer.kind == "fill":
                handles.append(Patch(facecolor=entry.colour, edgecolor=MUTED, linewidth=0.4, label=entry.name))
            else:
                style: Any = {"linestyle": "none", "marker": "o", "markersize": 4} if layer.kind == "points" else {}
                handles.append(Line2D([], [], color=entry.colour, label=entry.name, **style))
    return handles


def draw_map(axes: Axes, layers: Sequence[MapLayer], grid: Grid, with_furniture: bool = True) -> None:
    figure: Any = axes.get_figure(root=True)
    box, dpi = axes.get_position(), figure.dpi
    pixel_m = (
        grid.cell_m
        * max(grid.width / (box.width * figure.get_figwidth()), grid.height / (box.height * figure.get_figheight()))
        / dpi
    )
    frame = frame_around(grid, round(1.15 * max(grid.width, grid.height) * grid.cell_m / pixel_m))
    show_layers(axes, layers, frame, dpi / 72)
    axes.set(xticks=[], yticks=[])
    if with_furniture:
        add_scale_and_north(axes, frame)
    for scale in (layer.legend for layer in layers if isinstance(layer.legend, Scale)):
        mappable = ScalarMappable(
            colors.Normalize(scale.low, scale.high), colors.LinearSegmentedColormap.from_list("", scale.colours)
        )
        bar = figure.colorbar(mappable, cax=axes.inset_axes((1.03, 0.1, 0.04, 0.8)), label=scale.unit)
        bar.ax.tick_params(labelsize=7)
        bar.outline.set_visible(False)
    if handles := legend_handles(layers)[:_MAX_LEGEND_ENTRIES]:
        names = [
            textwrap.fill(handle.get_label(), 22 if with_furniture else 15, max_lines=2, placeholder="…")
            for handle in handles
        ]
        spacing = {} if with_furniture else {"fontsize": 6, "labelspacing": 0.25, "handlelength": 1, "borderaxespad": 0}
        axes.legend(handles, names, loc="center left", bbox_to_anchor=(1.01, 0.5), **spacing)


def named_layers(context: ReportContext, *wanted: str | MapLayer) -> list[MapLayer]:
    """Returns the wanted layers, each given by its key or ready made. A key that the study lacks is passed over."""
    offers = available_layers(context.study, context.results)
    layers = []
    for key_or_layer in wanted:
        if isinstance(key_or_layer, MapLayer):
            layers.append(key_or_layer)
        elif key_or_layer in offers:
            layers.append(offers[key_or_layer].make())
    return layers


def layers_with_hillshade(context: ReportContext, *wanted: str | MapLayer) -> list[MapLayer]:
    """Returns the wanted layers that the study has, and its hillshade."""
    return named_layers(context, *wanted, "hillshade")


def map_of(context: ReportContext, *wanted: str | MapLayer) -> Draw:
    def draw(figure: Figure) -> None:
        if isinstance(figure, Figure):  # and not a part of one
            figure.set_layout_engine("compressed")
        draw_map(figure.subplots(), layers_with_hillshade(context, *wanted), context.results.area.grid)

    return draw


def maps_of(context: ReportContext, panels: Sequence[MapLayer]) -> Draw:
    def draw(figure: Figure) -> None:
        columns = min(len(panels), 2 if len(panels) <= 6 else 3)
        for place, layer in enumerate(panels):
            axes = figure.add_subplot(
                -(-len(panels) // columns), columns, place + 1, title=textwrap.fill(layer.label, 26, max_lines=2)
            )
            draw_map(axes, layers_with_hillshade(context, layer), context.results.area.grid, with_furniture=False)

    return draw
