"""Exhibits of why a model says what it says."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from scipy.stats import rankdata

from engine.core.i18n import N_, _
from engine.core.progress import SILENT
from engine.core.records import Array
from engine.evaluation.explanation import Explanation, explain_run
from engine.factors.rasterize import ragged_range
from engine.factors.records import Column
from engine.factors.terrain import factor_label
from engine.features.classing import class_label
from engine.reports.items import ACCENT, MUTED, WARM, ReportContext, ReportItem, Table, Topic, short
from engine.search.catalogue import run_label

_MOST_FACTORS, _MOST_PANELS = 20, 10
_SCALE = N_("SHAP value (log-odds of the index)")


def _explanation(context: ReportContext) -> Explanation:
    """The project holds that of the map's model. Any other is made now."""
    if (
        context.results.explanation
        and context.run is ReportContext(context.study, context.results).run
        and not context.study.map.model_from
    ):
        return context.results.explanation
    return explain_run(context.run, context.results.samples, context.study.evaluation.explained_rows, SILENT)


def value_text(column: Column, value: float) -> str:
    if column.kind == "categorical":
        return class_label(column, value)
    if column.kind == "aspect" and value < 0:
        return _("flat")
    return (f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}") + (
        column.unit if column.unit == "°" else f" {column.unit}".rstrip()
    )


def _height_in(count: int) -> float:
    return 1 + 0.24 * min(count, _MOST_FACTORS)


def _swarm(values: Array) -> Array:
    """Offsets that pile equal values up on both sides of a line."""
    bins = ((values - values.min()) / (np.ptp(values) or 1) * 60).astype(int)
    rank = np.empty(len(values))
    rank[np.argsort(bins, kind="stable")] = ragged_range(np.bincount(bins))[1]
    return np.asarray((rank + 1) // 2 * (-1) ** rank / (rank.max() + 1) * 0.8)


def beeswarm(context: ReportContext) -> ReportItem:
    found, columns = _explanation(context), context.results.samples.columns
    order = found.ranking[:_MOST_FACTORS]

    def draw(figure: Figure) -> None:
        axes, shades = figure.subplots(), ScalarMappable(Normalize(0, 1), "coolwarm")
        for place, factor in enumerate(order):
            own, ranks = found.contributions[:, factor], rankdata(found.values[:, factor]) / len(found.values)
            colours = shades.to_rgba(ranks) if columns[factor].kind == "continuous" else MUTED
            axes.scatter(own, place + _swarm(own), 7, colours, linewidths=0, rasterized=True)
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.set_yticks(range(len(order)), [context.factor_labels[factor] for factor in order])
        axes.set(xlabel=_(_SCALE), ylim=(len(order) - 0.4, -0.6))
        bar = figure.colorbar(shades, ax=axes, aspect=40, label=_("Value of the factor"))
        bar.set_ticks([0, 1], labels=[_("low"), _("high")])
        bar.outline.set_visible(False)

    caption = _(
        "Each dot is a sample. To the right of 0, the factor raises the index of {model}. Classes and aspects have no "
        "order, and are grey."
    )
    return ReportItem(caption.format(model=run_label(context.run.name)), draw, height_in=_height_in(len(order)))


def influence(context: ReportContext) -> ReportItem:
    found = _explanation(context)
    rows = [(context.factor_labels[factor], abs(found.contributions[:, factor]).mean()) for factor in found.ranking]

    def draw(figure: Figure) -> None:
        axes, (names, sizes) = figure.subplots(), zip(*rows[:_MOST_FACTORS], strict=True)
        axes.bar_label(
            axes.barh(range(len(names)), sizes, color=ACCENT, tick_label=names), fmt="%.2f", padding=3, fontsize=8
        )
        axes.set(xlabel=_("Mean size of the SHAP value (log-odds of the index)"), ylim=(len(names) - 0.4, -0.6))

    caption = _("How far each factor moves the index of {model}, on average.").format(model=run_label(context.run.name))
    return ReportItem(caption, draw, Table([_("Factor"), _(_SCALE)], rows, [".3f"]), _height_in(len(rows)))


def dependence(context: ReportContext) -> ReportItem:
    found, column = _explanation(context), context.results.samples.columns[context.factor]
    values, own = found.values[:, context.factor], found.contributions[:, context.factor]

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), values
        if column.kind == "categorical":
            codes, places = np.unique(values, return_inverse=True)
            places = places + np.random.default_rng(0).uniform(-0.25, 0.25, len(places))
            axes.set_xticks(
                range(len(codes)), [short(class_label(column, code), 18) for code in codes], rotation=30, ha="right"
            )
        axes.scatter(places, own, 10, ACCENT, alpha=0.5, linewidths=0, rasterized=True)
        axes.axhline(0, color=MUTED, linewidth=0.8)
        axes.set(xlabel=factor_label(column, True), ylabel=_(_SCALE))
        if column.logarithmic:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")

    return ReportItem(
        _("Above 0, that value of the factor raises the index. Spread at one value comes from the other factors."),
        draw,
        height_in=2.7,
    )


def waterfall(context: ReportContext) -> ReportItem:
    found, columns = _explanation(context), context.results.samples.columns
    row = np.argsort(-found.log_odds)[round(context.place / 100 * (len(found.values) - 1))]
    own, end = found.contributions[row], found.log_odds[row]
    order = np.argsort(abs(own))
    names = [
        f"{context.factor_labels[factor]} = {short(value_text(columns[factor], found.values[row, factor]), 20)}"
        for factor in order
    ]

    def draw(figure: Figure) -> None:
        axes, steps, labels = figure.subplots(), own[order], names
        if len(steps) > _MOST_FACTORS:
            steps, labels = (
                np.append(steps[:-_MOST_FACTORS].sum(), steps[-_MOST_FACTORS:]),
                [_("all others"), *names[-_MOST_FACTORS:]],
            )
        bars = axes.barh(
            range(len(steps)),
            steps,
            left=found.base + steps.cumsum() - steps,
            color=np.where(steps > 0, WARM, ACCENT),
            tick_label=labels,
        )
        axes.bar_label(bars, [f"{step:+.2f}" for step in steps], padding=3, fontsize=8)
        axes.axvline(found.base, color=MUTED, linestyle=":")
        axes.use_sticky_edges = False
        axes.margins(x=0.12)
        axes.set(xlabel=_("Log-odds of the index"))

    caption = _("One sample, from the average (dotted) to its own index of {index:.2f}.").format(
        index=1 / (1 + np.exp(-end))
    )
    return ReportItem(
        caption,
        draw,
        Table([_("Factor"), _(_SCALE)], list(zip(names, own[order], strict=True))[::-1], ["+.3f"]),
        _height_in(len(own)),
    )


def decision(context: ReportContext) -> ReportItem:
    found = _explanation(context)
    order, some = found.ranking[:_MOST_FACTORS], slice(150)

    def draw(figure: Figure) -> None:
        axes, ends = figure.subplots(), found.log_odds[some]
        paths = ends[:, None] - np.pad(found.contributions[some][:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        for path, colour in zip(paths, ScalarMappable(Normalize(-3, 3), "coolwarm").to_rgba(ends), strict=True):
            axes.plot(path, np.arange(len(path)) - 0.5, "-", color=colour, linewidth=0.6, alpha=0.8)
        axes.set_yticks(range(len(order)), [context.factor_labels[factor] for factor in order])
        axes.set(xlabel=_("Log-odds of the index"), ylim=(len(order) - 0.5, -0.5))

    return ReportItem(
        _("Each line is a sample. It starts at the average at the bottom, and each factor bends it on the way up."),
        draw,
        height_in=_height_in(len(order)),
    )


def importance(context: ReportContext) -> ReportItem:
    runs = context.results.importance.runs
    matrix = np.array(list(runs.values())).T
    order = np.argsort(-matrix.mean(axis=1))
    names = [context.factor_labels[factor] for factor in order]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, min(len(runs), _MOST_PANELS), sharey=True, squeeze=False)[0]
        for axes, (name, losses) in zip(panels, runs.items(), strict=False):
            shown = losses[order[:_MOST_FACTORS]]
            axes.barh(range(len(shown)), shown, color=ACCENT, tick_label=names[:_MOST_FACTORS])
            axes.set(xlim=(0, 100), xticks=[100], ylim=(len(shown) - 0.4, -0.6))
            axes.set_title(run_label(name), fontsize=9 if len(runs) < 7 else 7)

    rows = [(name, *matrix[factor]) for name, factor in zip(names, order, strict=True)]
    caption = _("How much AUC each model loses when a factor is shuffled. Its most important factor is 100.")
    return ReportItem(caption, draw, Table([_("Factor"), *map(run_label, runs)], rows, [".0f"]), _height_in(len(names)))


_NEEDS = ("samples", "training", "explanation")

EXPLANATION_TOPICS = {
    "influence": Topic(N_("Which factors matter"), influence, _NEEDS, ("run",)),
    "beeswarm": Topic(N_("How they act"), beeswarm, _NEEDS, ("run",)),
    "dependence": Topic(N_("One factor's effect"), dependence, _NEEDS, ("run", "factor")),
    "waterfall": Topic(N_("One sample explained"), waterfall, _NEEDS, ("run", "place")),
    "decision": Topic(N_("Decision paths"), decision, _NEEDS, ("run",)),
    "importance": Topic(N_("Importance in each model"), importance, ("samples", "importance")),
}
