"""Exhibits of the maps and of the tables drawn from them."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from engine.core.i18n import N_, _
from engine.core.records import Array
from engine.evaluation.capture import Capture
from engine.evaluation.later_check import HIGHER, LOWER, SAME
from engine.features.classing import frequency_ratio
from engine.maps.classes import WITHIN_REACH
from engine.maps.districts import top_share
from engine.maps.legend import LegendEntry, class_legend, not_assessed, top_down
from engine.reports.items import MUTED, ReportContext, ReportItem, Table, Topic, short
from engine.reports.map_figure import layers_of, map_of, maps_of
from engine.reports.map_layers import zoning_entries
from engine.reports.score_topics import square_axes
from engine.search.catalogue import run_label

MAP_HEIGHT_IN = 5.2
_MOST_BARS = 12


def _entries(context: ReportContext) -> list[LegendEntry]:
    """From class 0 up."""
    return [not_assessed(), *class_legend(context.study.legend, context.results.classes.count)]


def _percent(amounts: Array) -> Array:
    return np.asarray(100 * amounts / (amounts.sum() or np.nan))


def _area_table(entries: list[LegendEntry], areas_km2: Array) -> Table:
    rows = [
        (entry.name, areas_km2[entry.code], _percent(areas_km2)[entry.code], entry.action)
        for entry in top_down(entries[1:]) + entries[:1]
    ]
    width = 4 if any(entry.action for entry in entries) else 3
    header = [_("Class"), _("Area (km²)"), _("Share of the study area (%)"), _("Action")]
    return Table(header[:width], [row[:width] for row in rows], ["", ",.2f", ".1f"])


def zoning(context: ReportContext) -> ReportItem:
    caption = _(
        "The classes without patches under {area:g} ha, joined with the reach and with the mapped events, which "
        "always take the top class."
    )
    table = _area_table(
        [not_assessed(), *zoning_entries(context.study, context.results)], context.results.zoning.areas_km2
    )
    return ReportItem(
        caption.format(area=context.study.zoning.min_area_ha), map_of(context, *SHEET_LAYERS), table, MAP_HEIGHT_IN
    )


SHEET_LAYERS = ("zoning", "districts", "corrections", "surveyed")


def corrections(context: ReportContext) -> ReportItem | None:
    names = {entry.code: entry.name for entry in _entries(context)}
    rows = [(names.get(own.to_class, ""), own.reason, own.author, own.date) for own in context.study.zoning.corrections]
    table = Table([_("Class"), _("Reason"), _("Author"), _("Date")], rows)
    return ReportItem(_("Ground that the geologist has given another class."), table=table) if rows else None


def classes(context: ReportContext) -> ReportItem:
    found, refit = context.results, context.study.map.refit
    text = (
        _("The index of {model}, refitted on all events.")
        if refit
        else _("The index of the very {model} model that was tested.")
    )
    caption = (
        text.format(model=run_label(found.delivered.run))
        + " "
        + _("The class breaks are {breaks}.").format(breaks="; ".join(f"{upper:.3f}" for upper in found.classes.breaks))
    )
    return ReportItem(
        caption, map_of(context, "classes"), _area_table(_entries(context), found.classes.map.areas_km2), MAP_HEIGHT_IN
    )


def _capture_rows(names: list[str], found: Capture) -> list[tuple[Any, ...]]:
    areas, events = found.areas_km2, found.events
    held_out = [] if found.held_out is None else [_percent(found.held_out)]
    ratios = np.append(np.nan, frequency_ratio(events[1:], areas[1:]))
    columns = (
        areas,
        _percent(areas),
        events,
        _percent(events),
        *held_out,
        events / np.where(areas > 0, areas, np.nan),
        ratios,
    )
    return list(zip(names, *columns, strict=True))[::-1]


def _capture_table(parts: dict[str, tuple[list[str], Capture]], first_column: str) -> Table:
    held_out = [_("Held-out events (%)")] * (next(iter(parts.values()))[1].held_out is not None)
    header = [
        first_column,
        _("Class"),
        _("Area (km²)"),
        _("Area (%)"),
        _("Events"),
        _("Events (%)"),
        *held_out,
        _("Events per km²"),
        _("Frequency ratio"),
    ]
    rows = [(title, *row) for title, part in parts.items() for row in _capture_rows(*part)]
    formats, start = (
        ["", "", ",.2f", ".1f", ".0f", ".1f", *[".1f"] * len(held_out), ".2f", ".3f"],
        0 if first_column else 1,
    )
    return Table(header[start:], [row[start:] for row in rows], formats[start:])


def _stacked_bars(figure: Figure, bars: dict[str, Array], entries: list[LegendEntry]) -> None:
    axes, shares = figure.subplots(), np.array([_percent(amounts) for amounts in bars.values()])
    left, handles = np.zeros(len(bars)), list[Any]()
    for entry in entries[::-1]:
        widths = np.nan_to_num(shares[:, entry.code])
        handles.append(
            axes.barh(range(len(bars)), widths, 0.72, left, color=entry.colour, edgecolor=MUTED, linewidth=0.3)
        )
        ink = "white" if entry.code > 0.65 * (len(entries) - 1) else "black"
        axes.bar_label(
            handles[-1],
            [f"{width:.0f}" if width >= 3 else "" for width in widths],
            label_type="center",
            color=ink,
            fontsize=8,
        )
        left += widths
    axes.set_yticks(range(len(bars)), [short(name, 34) for name in bars])
    axes.set(xlim=(0, 100), ylim=(len(bars) - 0.5, -0.5), xlabel=_("Share (%)"))
    figure.legend(
        handles,
        [short(entry.name, 16) for entry in entries[::-1]],
        loc="outside upper center",
        ncols=6,
        columnspacing=1,
        handlelength=1.2,
    )


def capture(context: ReportContext) -> ReportItem:
    found, entries = context.results.captures.delivered, _entries(context)
    bars = {_("Area"): found.areas_km2, _("All events"): found.events, _("Held-out events"): found.held_out}
    caption = _(
        "A good map holds most events on little land. Held-out events were scored by a fit that did not see them, so "
        "their shares are the honest ones."
    )
    table = _capture_table({"": ([entry.name for entry in entries], found)}, "")
    return ReportItem(caption, lambda figure: _stacked_bars(figure, bars, entries), table, 2)


def model_captures(context: ReportContext) -> ReportItem:
    runs, entries = context.results.captures.runs, _entries(context)
    bars = {
        f"{run_label(name)}: {part}": amounts
        for name, own in runs.items()
        for part, amounts in ((_("area"), own.areas_km2), (_("held-out events"), own.held_out))
    }
    table = _capture_table(
        {run_label(name): ([entry.name for entry in entries], own) for name, own in runs.items()}, _("Model")
    )
    caption = _(
        "Each model as it was tested, under its own breaks. Areas are estimated from an even draw of {count} cells."
    ).format(count=len(context.results.samples.area))
    return ReportItem(caption, lambda figure: _stacked_bars(figure, bars, entries), table, 1 + 0.2 * len(bars))


def reach(context: ReportContext) -> ReportItem:
    areas = context.results.reach.map.areas_km2
    caption = _(
        "With an angle of reach of {angle:g}°, {share:.0f}% of the study area lies on or below the source slopes. "
        "This is an empirical screening: it knows nothing of volume, speed, forest or defences."
    )
    return ReportItem(
        caption.format(angle=context.results.reach.angle_deg, share=_percent(areas)[WITHIN_REACH]),
        map_of(context, "reach"),
        height_in=4.2,
    )


def scenarios(context: ReportContext) -> ReportItem:
    found, entries = context.results.scenarios.scenarios, _entries(context)
    rows = [
        (
            own.name,
            *(own.limits or (None, None)),
            *own.classes.map.areas_km2[::-1],
            100 * top_share(own.classes.map.areas_km2),
        )
        for own in found
    ]
    header = [
        _("Scenario"),
        _("Trigger 0"),
        _("Trigger 1"),
        *(f"{entry.name} (km²)" for entry in entries[::-1]),
        _("Top two classes (% of assessed)"),
    ]
    keys = [f"scenario {own.name}" for own in found[:6]]
    draw = maps_of(context, layers_of(context, *keys)[: len(keys)]) if len(keys) > 1 else map_of(context, *keys)
    caption = _(
        "Susceptibility joined with a trigger. The result is an index, not a probability. A trigger halfway between "
        "its limits repeats the susceptibility classes."
    )
    return ReportItem(caption, draw, Table(header, rows, ["", ".4g", ".4g", ",.1f"]), 4.4)


def districts(context: ReportContext) -> ReportItem:
    found, entries = context.results.districts, _entries(context)
    rows = [
        (_("susceptibility") if number == 0 else name, district, *areas[::-1], 100 * top_share(areas))
        for number, name in enumerate(found.maps)
        for district, areas in (
            *zip(found.names, found.areas_km2[number], strict=True),
            (_("all districts"), found.areas_km2[number].sum(axis=0)),
        )
    ]
    header = [
        _("Map"),
        _("District"),
        *(f"{entry.name} (km²)" for entry in entries[::-1]),
        _("Top two classes (% of assessed)"),
    ]
    worst = np.argsort(-np.nan_to_num(top_share(found.areas_km2[0])))[:_MOST_BARS]
    bars = {found.names[place]: found.areas_km2[0, place] for place in worst}
    caption = _("The bars show the districts with the largest share in the top two classes.")
    return ReportItem(
        caption,
        lambda figure: _stacked_bars(figure, bars, entries),
        Table(header, rows, [",.2f"] * (len(header) - 1) + [".1f"]),
        1 + 0.2 * len(bars),
    )


def district_zoning(context: ReportContext) -> ReportItem:
    found, entries = (
        context.results.districts,
        [*top_down(zoning_entries(context.study, context.results)), not_assessed()],
    )
    rows = [
        (name, *(areas[entry.code] for entry in entries))
        for name, areas in zip(found.names, found.zoning_km2, strict=True)
    ]
    table = Table([_("District"), *(f"{entry.name} (km²)" for entry in entries)], rows, [",.2f"])
    return ReportItem(_("The map for signature, with its reach, mapped events and corrections."), table=table)


def exposure(context: ReportContext) -> ReportItem:
    found, names = context.results.exposure, [entry.name for entry in _entries(context)]
    kinds = (
        (_("Buildings"), found.buildings, ",.0f"),
        (_("Roads (km)"), found.roads_km, ",.1f"),
        (_("People"), found.people, ",.0f"),
    )
    labels, amounts, formats = zip(*(kind for kind in kinds if kind[1] is not None), strict=True)
    *rows, reached = zip([*names, _("within reach, in any class")], *amounts, strict=True)
    table = Table([_("Class"), *labels], rows[::-1] + [reached] * bool(context.results.reach), ["", *formats])
    return ReportItem(_("Within the study area. A building counts in the highest class under it."), table=table)


def trust(context: ReportContext) -> ReportItem:
    found = context.results.trust
    caption = _(
        "On {unlike:.0f}% of the assessed area the terrain is unlike anything that the model trained on, so the map is "
        "a guess there. On {agreed:.0f}% the models of all folds agree on the class."
    )
    panels = layers_of(context, "applicability", "stability")[:2]
    return ReportItem(
        caption.format(unlike=100 * found.unfamiliar_share, agreed=100 * found.unanimous_share),
        maps_of(context, panels),
        height_in=3.2,
    )


def later_check(context: ReportContext) -> ReportItem | None:
    found = context.results.check
    if not found.ours:
        return None
    verdicts = {_("This map"): found.ours} | ({_("Official map"): found.official} if found.official else {})
    names = [entry.name for entry in _entries(context)]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for title, own in verdicts.items():
            axes.plot(
                own.area_share, own.event_share, label=f"{title}  {np.trapezoid(own.event_share, own.area_share):.3f}"
            )
        square_axes(
            axes,
            _("Prediction rate") if found.on_later_events else _("Success rate"),
            _("Share of the area, highest index first"),
            _("Share of the events"),
        )

    table = _capture_table(
        {title: ([names[0], *(own.class_names or names[1:])], own.capture) for title, own in verdicts.items()}, _("Map")
    )
    caption = (
        _("Judged on the later inventory. The map was not changed.")
        if found.on_later_events
        else _("Judged on the study's own events, which favours this map: it was fitted to them.")
    )
    return ReportItem(caption, draw, table)


def change(context: ReportContext) -> ReportItem | None:
    if not (found := context.results.check.change):
        return None
    entries = [
        LegendEntry(code, name, "")
        for code, name in (
            (0, _("not in both editions")),
            (LOWER, _("now lower")),
            (SAME, _("unchanged")),
            (HIGHER, _("now higher")),
        )
    ]
    return ReportItem(
        _("Where the class differs from the earlier edition."),
        map_of(context, "change"),
        _area_table(entries, found.areas_km2),
        4.2,
    )


MAP_TOPICS = {
    "zoning": Topic(N_("Zoning"), zoning, ("area", "classes", "zoning")),
    "corrections": Topic(N_("Corrections"), corrections, ("classes", "zoning")),
    "classes": Topic(N_("Susceptibility classes"), classes, ("area", "delivered", "classes")),
    "capture": Topic(N_("Events in each class"), capture, ("classes", "captures")),
    "model_captures": Topic(N_("Classes of each model"), model_captures, ("samples", "classes", "captures")),
    "reach": Topic(N_("Reach"), reach, ("area", "reach")),
    "scenarios": Topic(N_("Scenarios"), scenarios, ("area", "classes", "scenarios")),
    "districts": Topic(N_("Districts"), districts, ("classes", "districts")),
    "district_zoning": Topic(N_("Zoning by district"), district_zoning, ("area", "classes", "districts")),
    "exposure": Topic(N_("Exposure"), exposure, ("classes", "exposure")),
}
TRUST_TOPICS = {
    "trust": Topic(N_("Where not to trust it"), trust, ("area", "trust")),
    "later_check": Topic(N_("Against other events or maps"), later_check, ("classes", "check")),
    "change": Topic(N_("Change since the earlier edition"), change, ("area", "check")),
}
