"""The names, colours and actions of the classes and zones."""

from dataclasses import dataclass

import numpy as np

from engine.core.i18n import N_, _
from engine.maps.coded import NOT_ASSESSED
from engine.maps.zone_codes import ZoneCodes
from engine.study.products import LegendSettings

NOT_ASSESSED_COLOUR = "#c9ced4"
REACH_COLOUR = "#5b8fd0"
STEEP_COLOUR = "#8fd3c7"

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
    """How one code of a map is named and drawn."""

    code: int
    name: str
    colour: str
    action: str = ""
    is_mark: bool = False  # it is no class, and stands below them in a legend


def rgb(colour: str) -> tuple[int, ...]:
    """Returns the red, green and blue of "#rrggbb"."""
    return tuple(bytes.fromhex(colour[1:]))


def ramp(count: int, stops: tuple[str, ...] = _RAMP) -> list[str]:
    """Returns `count` colours, spaced evenly from the first stop to the last."""
    positions = np.linspace(0, len(stops) - 1, count)
    stop_channels = np.array([rgb(stop) for stop in stops]).T
    channels = [np.interp(positions, range(len(stops)), channel) for channel in stop_channels]
    return ["#" + bytes(colour).hex() for colour in np.round(channels).T.astype(int).tolist()]


def class_legend(settings: LegendSettings, count: int) -> list[LegendEntry]:
    """Returns an entry for each class, from class 1 up."""
    if count in _NAMES:
        usual_names = [_(name) for name in _NAMES[count]]
    else:
        usual_names = [_("class {number}").format(number=number) for number in range(1, count + 1)]
    names = _chosen_or_usual(settings.names, usual_names)
    colours = _chosen_or_usual(settings.colours, ramp(count))
    actions = _chosen_or_usual(settings.actions, [""] * count)
    return [LegendEntry(index + 1, names[index], colours[index], actions[index]) for index in range(count)]


def zoning_legend(settings: LegendSettings, codes: ZoneCodes) -> list[LegendEntry]:
    """Returns an entry for each class of a zoning, and then for each mark that it can have."""
    entries = class_legend(settings, codes.class_count)
    if codes.has_reach:
        entries.append(LegendEntry(codes.within_reach, _("within reach of slopes above"), REACH_COLOUR, is_mark=True))
    if codes.marks_steep:
        name = _("rated low, but 30° to 50° steep")
        entries.append(LegendEntry(codes.steep_but_low, name, STEEP_COLOUR, is_mark=True))
    return entries


def not_assessed() -> LegendEntry:
    """Returns the entry of ground of which the map says nothing."""
    return LegendEntry(NOT_ASSESSED, _("not assessed"), NOT_ASSESSED_COLOUR, is_mark=True)


def top_down(entries: list[LegendEntry]) -> list[LegendEntry]:
    """Returns entries in the order of a legend: the classes from the highest down, and then the marks."""
    classes = [entry for entry in reversed(entries) if not entry.is_mark]
    return classes + [entry for entry in entries if entry.is_mark]


def _chosen_or_usual(chosen: tuple[str, ...], usual: list[str]) -> list[str]:
    """A list of the user's that is for another number of classes is passed over."""
    if len(chosen) != len(usual):
        return usual
    return [text or usual_text for text, usual_text in zip(chosen, usual, strict=True)]
