"""The names, colours and actions of the classes."""

from dataclasses import dataclass

import numpy as np

from engine.core.i18n import N_, _
from engine.study.products import LegendSettings

NOT_ASSESSED = N_("not assessed")
NOT_ASSESSED_COLOUR = "#c9ced4"
REACH_COLOUR, STEEP_COLOUR = "#5b8fd0", "#8fd3c7"

# Lightness falls steadily, so the order survives a grey printer and any kind of colour blindness.
_RAMP = ("#fff8d0", "#fdd272", "#f58b3d", "#cf3a2b", "#73102f")
_NAMES = {
    2: (N_("low"), N_("high")),
    3: (N_("low"), N_("moderate"), N_("high")),
    4: (N_("low"), N_("moderate"), N_("high"), N_("very high")),
    5: (N_("very low"), N_("low"), N_("moderate"), N_("high"), N_("very high")),
}


@dataclass(frozen=True)
class LegendEntry:
    code: int
    name: str
    colour: str
    action: str = ""


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))


def ramp(count: int, stops: tuple[str, ...] = _RAMP) -> list[str]:
    places = np.linspace(0, len(stops) - 1, count)
    channels = [np.interp(places, range(len(stops)), channel) for channel in np.array(list(map(rgb, stops))).T]
    return ["#" + bytes(colour).hex() for colour in np.round(channels).T.astype(int).tolist()]


def class_legend(settings: LegendSettings, count: int) -> list[LegendEntry]:
    """From class 1 up. A list of the user's that is for another number of classes is passed over."""
    usual = [_(name) for name in _NAMES.get(count, ())] or [
        _("class {number}").format(number=n + 1) for n in range(count)
    ]
    names, colours, actions = (
        [own or default for own, default in zip(chosen, defaults, strict=True)] if len(chosen) == count else defaults
        for chosen, defaults in (
            (settings.names, usual),
            (settings.colours, ramp(count)),
            (settings.actions, [""] * count),
        )
    )
    return [LegendEntry(code, *parts) for code, parts in enumerate(zip(names, colours, actions, strict=True), 1)]


def zoning_legend(settings: LegendSettings, count: int, has_reach: bool, marks_steep: bool) -> list[LegendEntry]:
    entries = class_legend(settings, count)
    if has_reach:
        entries.append(LegendEntry(count + 1, _("within reach of slopes above"), REACH_COLOUR))
    if marks_steep:
        entries.append(LegendEntry(count + 2, _("rated low, but 30° to 50° steep"), STEEP_COLOUR))
    return entries


def not_assessed() -> LegendEntry:
    return LegendEntry(0, _(NOT_ASSESSED), NOT_ASSESSED_COLOUR)


def top_down(entries: list[LegendEntry]) -> list[LegendEntry]:
    """The order of a legend: the classes from the highest down, then the other marks."""
    marks = [entry for entry in entries if entry.colour in (REACH_COLOUR, STEEP_COLOUR)]
    return [entry for entry in entries[::-1] if entry not in marks] + marks
