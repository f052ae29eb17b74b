"""Exhibits of the data check and of the screening."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from engine.core.i18n import N_, _
from engine.core.records import Array
from engine.factors.terrain import factor_label
from engine.features.classing import Classing, class_label
from engine.features.collinearity import on_model_scale, tolerance
from engine.features.pipeline import component_column
from engine.features.screening import Screening
from engine.maps.scoring import ModelInputs
from engine.reports.items import ACCENT, MUTED, WARM, Draw, ReportContext, ReportItem, Table, Topic, short
from engine.reports.layer_makers import signed_computed_layer
from engine.reports.map_figure import map_of, maps_of
from engine.samples.records import EVENT_STATUS_LABELS
from engine.sources.crs import crs_name


def _screening(context: ReportContext) -> Screening:
    return Screening.of(context.results.samples, context.study.features)


def _halves(figure: Figure, left_to_right: float) -> Any:
    return figure.subfigures(1, 2, width_ratios=(left_to_right, 1))


def layers(context: ReportContext) -> ReportItem:
    area, stack = context.results.area, context.results.factors
    facts = [(area.facts[0].but(name=_("Elevation model")), None)] if area.facts else []
    facts += [
        (f.facts, stack.gap_cells[f.column.name] * area.grid.cell_km2)
        for f in (stack.factors if stack else ())
        if f.facts
    ]
    rows = [
        (own.name, own.file, own.crs, own.cell_size or _("shapes"), 100 * own.coverage, lost) for own, lost in facts
    ]
    if inventory := context.results.inventory:
        rows.append((_("Inventory"), inventory.file, inventory.crs, _("shapes"), None, None))
    header = [_("Layer"), _("File"), _("CRS"), _("Cell size"), _("Coverage (%)"), _("Area lost (km²)")]
    caption = _("The grid has {width} × {height} cells of {size:.4g} m, in {crs}. The area is {area:.1f} km².").format(
        width=area.grid.width, height=area.grid.height, size=area.grid.cell_m, crs=crs_name(area.grid.crs),
        area=area.inside_cells * area.grid.cell_km2,
    )  # fmt: skip
    return ReportItem(caption, table=Table(header, rows, [".1f"]))


def _tally(context: ReportContext) -> Any:
    own = (
        context.results.inventory
        if context.study.map.model_from
        else context.results.samples or context.results.inventory
    )
    return own.events if own else None


def events(context: ReportContext) -> ReportItem | None:
    if not (tally := _tally(context)):
        return None
    rows = [(_("read"), tally.read), (_("used"), tally.used)]
    rows += [(_("not used: {reason}").format(reason=reason), count) for reason, count in tally.dropped().items()]
    draw = map_of(context, "dropped", "inventory", "surveyed") if context.results.area else None
    return ReportItem(
        _("What became of each event of the inventory."), draw, Table([_("Events"), _("Count")], rows, [",d"]), 4
    )


def unused_events(context: ReportContext) -> ReportItem:
    tally = _tally(context)
    unused = np.flatnonzero(tally.fate) if tally else ()
    rows = [(int(row) + 1, _(EVENT_STATUS_LABELS[tally.fate[row]]), tally.x[row], tally.y[row]) for row in unused]
    table = Table([_("Number"), _("Reason"), "x", "y"], rows, ["d", "", ".0f"])
    return (
        ReportItem(_("Events are numbered in the order of their file."), table=table)
        if rows
        else ReportItem(_("All events are used."))
    )


def split(context: ReportContext) -> ReportItem:
    samples = context.results.samples
    parts = [
        (_("fold {number}").format(number=fold + 1), samples.folds[0] == fold) for fold in range(samples.fold_count)
    ]
    parts += [(_("test set"), samples.is_test)] * bool(samples.is_test.any())
    rows = [(name, int((own & samples.is_event).sum()), int((own & ~samples.is_event).sum())) for name, own in parts]
    captions = {
        "spatial": _("Each fold is a piece of ground, so a model is always judged on ground that it has not seen."),
        "random": _("The samples are split at random. Neighbours then lie on both sides, which flatters the scores."),
        "time": _("The models train on the earlier events, and are tested on the later ones against the whole area."),
    }
    draw = map_of(context, "split") if context.results.area and not context.study.map.model_from else None
    table = Table([_("Part"), _("Events"), _("Non-events")], rows, [",d"])
    return ReportItem(
        captions[samples.split] + " " + _("An event never lies on both sides of a split."), draw, table, 4
    )


def factor_profile(context: ReportContext) -> ReportItem:
    rows = _screening(context).rows
    column, values, area = (
        rows.columns[context.factor],
        rows.values[rows.is_event, context.factor],
        rows.area_values[:, context.factor],
    )
    names = [_("area") if context.results.samples.area else _("non-events"), _("events")]

    def draw(figure: Figure) -> None:
        has_map = context.results.factors and not context.study.map.model_from
        left, right = _halves(figure, 1.25) if has_map else (None, figure)
        if left:
            map_of(context, f"factor {column.name}")(left)
        axes = right.subplots()
        if column.kind == "continuous":
            scaled = [on_model_scale(column, side) for side in (area, values)]
            edges = np.histogram_bin_edges(np.quantile(np.concatenate(scaled), [0.005, 0.995]), 25)
            styles: Any = {"fill": True, "color": "#c5ccd3"}, {"color": WARM, "linewidth": 2}
            for side, name, style in zip(scaled, names, styles, strict=True):
                axes.stairs(
                    100 * np.histogram(side.clip(edges[0], edges[-1]), edges)[0] / len(side), edges, label=name, **style
                )
            axes.set(
                xlabel=("log₁₀ " if column.logarithmic else "") + factor_label(column, True), ylabel=_("Share (%)")
            )
        else:
            classing = Classing.fit(column, np.append(area, values), context.study.features)
            for side, name, shift, colour in zip((area, values), names, (-0.2, 0.2), ("#c5ccd3", WARM), strict=True):
                shares = 100 * np.bincount(classing.of(side), minlength=classing.count) / len(side)
                axes.barh(np.arange(classing.count) + shift, shares, 0.4, label=name, color=colour)
            axes.set_yticks(range(classing.count), [short(name, 18) for name in classing.labels(column)])
            axes.set(xlabel=_("Share (%)"), ylim=(classing.count - 0.5, -0.5))
        axes.legend()

    return ReportItem(_("Where the events' share stands above the area's, the factor favours events."), draw)


def statistics(context: ReportContext) -> ReportItem:
    screening = _screening(context)
    header = [_("Factor"), _("Mode"), _("Min"), _("Mean"), _("Max"), _("Deviation"), _("Skewness"), _("Kurtosis")]
    rows: list[Any] = [
        (factor_label(column, True), *screening.statistics(index))
        for index, column in enumerate(screening.rows.columns)
    ]
    for index, column in enumerate(screening.rows.columns):
        if column.classes:
            codes, counts = np.unique(screening.rows.values[:, index], return_counts=True)
            rows[index] = (rows[index][0], class_label(column, codes[counts.argmax()]), *rows[index][2:])
    return ReportItem(_("Of the samples outside the test set."), table=Table(header, rows, [".4g"] * 6 + [".2f"]))


def heat_map(matrix: Array, rows: list[str], columns: list[str], strong: float = 1.1) -> Draw:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        figure.colorbar(
            axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto"), shrink=0.8
        ).outline.set_visible(False)
        size = 8 if len(columns) <= 12 else 5.5
        axes.set_xticks(range(len(columns)), columns, rotation=35, ha="right", fontsize=size)
        axes.set_yticks(range(len(rows)), rows, fontsize=size)
        axes.spines[:].set_visible(False)
        for (row, col), value in np.ndenumerate(matrix) if len(columns) <= 20 else ():
            is_flagged = abs(value) >= strong and row != col
            style: Any = {
                "color": "white" if abs(value) > 0.6 else "black",
                "weight": "bold" if is_flagged else "normal",
            }
            axes.text(col, row, f"{value:.2f}", ha="center", va="center", fontsize=size, **style)

    return draw


def _matrix_item(caption: str, names: list[str], matrix: Array, strong: float) -> ReportItem:
    table = Table(["", *names], [(name, *row) for name, row in zip(names, matrix.tolist(), strict=True)], [".2f"])
    return ReportItem(caption, heat_map(matrix, names, names, strong), table, min(2.2 + 0.22 * len(names), 6.5))


def pearson(context: ReportContext) -> ReportItem | None:
    (columns, matrix), limit = _screening(context).pearson(), context.study.features.correlation_limit
    names = [short(factor_label(column)) for column in columns]
    pairs = [f"{names[one]} – {names[other]}" for one, other in np.argwhere(np.triu(abs(matrix) >= limit, 1))]
    caption = _("Pairs with a correlation of {limit:g} or more: {pairs}.").format(
        limit=limit, pairs="; ".join(pairs[:10]) or _("none")
    )
    return _matrix_item(caption, names, matrix, limit) if len(names) > 1 else None


def inflation(context: ReportContext) -> ReportItem | None:
    found, settings = _screening(context).inflation(), context.study.features
    verdict = _("dropped at step {step}") if settings.drop_collinear else _("would go at step {step}")
    rows = [
        (factor_label(column), vif, tolerance(vif), verdict.format(step=step) if step else "")
        for column, vif, step in found
    ]
    caption = _(
        "A VIF over {limit:g} means that the other factors nearly repeat this one. Each fold decides for itself which "
        "to drop."
    )
    table = Table([_("Factor"), _("VIF"), _("Tolerance"), _("Stepwise removal")], rows, ["", ".2f", ".3f"])
    return ReportItem(caption.format(limit=settings.vif_limit), table=table) if len(rows) > 1 else None


def associations(context: ReportContext) -> ReportItem | None:
    columns, matrix = _screening(context).associations()
    names = [*(short(factor_label(column)) for column in columns), _("events")]
    caption = _("Cramér's V runs from 0, for unrelated classes, to 1, where one layer repeats the other.")
    return _matrix_item(caption, names, matrix, context.study.features.correlation_limit) if columns else None


def components(context: ReportContext) -> ReportItem | None:
    if not (found := _screening(context).components()):
        return None
    labels, shares, kept = context.factor_labels, 100 * found.variance_shares, len(found.loadings)
    inputs = [
        labels[e.source] + part for e in found.encoders for part in ((" (sin)", " (cos)") if e.width == 2 else ("",))
    ]
    names = [component_column(number).name for number in range(kept)]

    def draw(figure: Figure) -> None:
        left, right = _halves(figure, 0.7)
        axes, numbers = left.subplots(), np.arange(1, len(shares) + 1)
        axes.bar(numbers, shares, color=[ACCENT] * kept + ["#c5ccd3"] * (len(shares) - kept))
        axes.plot(numbers, shares.cumsum(), "o-", color=WARM, markersize=3)
        axes.axhline(100 * context.study.features.pca_variance, color=MUTED, linestyle=":")
        axes.set(xlabel=_("Component"), ylabel=_("Variance (%)"), xticks=numbers[:: len(numbers) // 12 + 1])
        heat_map(found.loadings.T, inputs, names)(right)

    rows = [
        (_("Variance (%)"), *shares[:kept]),
        *((name, *row) for name, row in zip(inputs, found.loadings.T, strict=True)),
    ]
    caption = _(
        "The first {count} components hold {share:.0f}% of the variance. The colours show what each is made of."
    )
    return ReportItem(caption.format(count=kept, share=shares[:kept].sum()), draw, Table(["", *names], rows, [".3f"]))


def component_maps(context: ReportContext) -> ReportItem | None:
    if not (found := _screening(context).components()):
        return None
    stack, names = context.results.factors, [component_column(number).name for number in range(len(found.loadings))][:6]
    inputs = ModelInputs.of(stack, context.results.samples.columns)
    panels = [
        signed_computed_layer(name, name, inputs, stack.assessed, lambda values, at=at: found.of(list(values))[at])  # type: ignore[misc]
        for at, name in enumerate(names)
    ]
    return ReportItem(
        _("Red is a high value of the component, and blue a low one."), maps_of(context, panels), height_in=5.5
    )


def evidence(context: ReportContext) -> ReportItem:
    names, found = _screening(context).evidence(context.factor)

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        places = np.arange(len(names))
        left.barh(
            places, found.contrast, xerr=found.deviation, color=np.where(found.contrast > 0, WARM, ACCENT), ecolor=MUTED
        )
        right.barh(places, found.frequency_ratio, color=np.where(found.frequency_ratio > 1, WARM, ACCENT))
        left.set_yticks(places, [short(name) for name in names])
        left.set(xlabel=_("Contrast"), ylim=(len(names) - 0.5, -0.5), title=context.factor_labels[context.factor])
        right.set(xlabel=_("Frequency ratio"))
        for axes, neutral in ((left, 0), (right, 1)):
            axes.axvline(neutral, color=MUTED, linewidth=0.8)

    header = [_("Class"), _("Events"), _("Area (%)"), "W+", "W−", _("Contrast"), _("Deviation"), _("Frequency ratio")]
    numbers = found.events, 100 * found.cells / found.cells.sum(), found.positive, found.negative, found.contrast
    rows = list(zip(names, *numbers, found.deviation, found.frequency_ratio, strict=True))
    caption = _(
        "A contrast above 0, or a ratio above 1, marks a class with more events than its area would lead one to expect."
    )
    return ReportItem(caption, draw, Table(header, rows, ["", ".0f", ".1f", ".3f"]), 2.6)


DATA_TOPICS = {
    "layers": Topic(N_("Layers"), layers, ("area",)),
    "events": Topic(N_("Events"), events, ()),
    "unused_events": Topic(N_("Events not used"), unused_events, ()),
}
SCREENING_TOPICS = {
    "profile": Topic(N_("Factor and events"), factor_profile, ("samples",), ("factor",)),
    "split": Topic(N_("Folds and test set"), split, ("samples",)),
    "statistics": Topic(N_("Statistics"), statistics, ("samples",)),
    "pearson": Topic(N_("Correlation"), pearson, ("samples",)),
    "inflation": Topic(N_("VIF and tolerance"), inflation, ("samples",)),
    "associations": Topic(N_("Cramér's V"), associations, ("samples",)),
    "evidence": Topic(N_("Weights of evidence"), evidence, ("samples",), ("factor",)),
    "components": Topic(N_("Principal components"), components, ("samples",)),
    "component_maps": Topic(N_("Maps of the components"), component_maps, ("samples", "factors")),
}
