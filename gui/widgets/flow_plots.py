"""The two small plots of flows: the mapped events' angles, and the profile of a run."""

from functools import cached_property

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from engine.core.i18n import _
from engine.maps.impact.probes import Profile
from engine.maps.impact.records import Mobility
from gui import theme
from gui.widgets.basics import column

_BIN_DEG = 2
_FLOW_COLOUR = "#b45fd6"  # it reads on the light and the dark theme


def _faint(colour: str, alpha: int) -> QColor:
    faint = QColor(colour)
    faint.setAlpha(alpha)
    return faint


class _StillPlot(pg.PlotWidget):
    """A plot that lets the wheel scroll past."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class _KeyedPlot(QWidget):
    """A small plot above a line that names its marks."""

    def __init__(self, name: str, height_lines: int) -> None:
        super().__init__()
        self._name = name
        self._height_lines = height_lines
        self._key = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self._parts = column(self._key, spacing=2)
        self.setLayout(self._parts)

    @cached_property
    def plot(self) -> _StillPlot:
        """It is built when it is first drawn on, since that is slow."""
        plot = _StillPlot(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        plot.setAccessibleName(self._name)
        plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        plot.setFixedHeight(self._height_lines * self.fontMetrics().height())
        self._parts.insertWidget(0, plot)
        return plot

    def _start(self, x_label: str, marks: list[tuple[str, str, str]]) -> None:
        """Empties the plot. Each mark is a sign, its colour and its name."""
        self.plot.clear()
        self.plot.setBackground(theme.colours["base"])
        for side in ("left", "bottom"):
            axis = self.plot.getAxis(side)
            axis.setTextPen(theme.colours["muted"])
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=1, maxTextLevel=1)
        self.plot.setLabel("bottom", x_label)
        entries = [f'<nobr><span style="color:{colour}">{sign}</span> {name}</nobr>' for sign, colour, name in marks]
        self._key.setText(f"<small>{' &nbsp; '.join(entries)}</small>")


class AnglesPlot(_KeyedPlot):
    """A histogram of the mapped events' angles of reach, with the angles in use."""

    def __init__(self) -> None:
        super().__init__(_("Angle of reach (°)"), 7)

    def show_mobility(self, mobility: Mobility) -> None:
        """Draws it. There must be at least one event's angle."""
        colours = theme.colours
        marks = [
            ("■", colours["muted"], _("mapped events")),
            ("■", _faint(_FLOW_COLOUR, 110).name(QColor.NameFormat.HexArgb), _("angles in use")),
            ("┃", colours["bad"], _("outer limit")),
        ]
        self._start(_("Angle of reach (°)"), marks)
        self.plot.hideAxis("left")
        in_use_deg = (mobility.outer_angle_deg, float(mobility.angles_deg[-1]))
        all_deg = np.append(mobility.event_angles_deg, in_use_deg)
        edges_deg = np.arange(all_deg.min() // _BIN_DEG - 1, all_deg.max() // _BIN_DEG + 3) * _BIN_DEG
        counts, _edges = np.histogram(mobility.event_angles_deg, edges_deg)
        self.band = pg.LinearRegionItem(in_use_deg, movable=False, brush=_faint(_FLOW_COLOUR, 60), pen=pg.mkPen(None))
        self.bars = pg.BarGraphItem(
            x0=edges_deg[:-1], x1=edges_deg[1:], height=counts, brush=colours["muted"], pen=colours["base"]
        )
        self.limit = pg.InfiniteLine(mobility.outer_angle_deg, pen=pg.mkPen(colours["bad"], width=2))
        for item in (self.band, self.bars, self.limit):
            self.plot.addItem(item)
        self.plot.setRange(xRange=(edges_deg[0], edges_deg[-1]), yRange=(0, counts.max() * 1.1), padding=0)


class ProfilePlot(_KeyedPlot):
    """The ground under a run and its energy line, above the share of flows that still move."""

    def __init__(self) -> None:
        super().__init__(_("Profile"), 10)
        self.moving = pg.PlotCurveItem(pen=pg.mkPen(_FLOW_COLOUR, width=2), antialias=True)

    @cached_property
    def _shares(self) -> pg.ViewBox:
        """The second scale, which is built with the plot."""
        shares = pg.ViewBox(enableMouse=False, enableMenu=False)
        self.plot.showAxis("right")
        self.plot.scene().addItem(shares)
        axis = self.plot.getAxis("right")
        axis.linkToView(shares)
        axis.setTicks([[(0, "0%"), (0.5, "50%"), (1, "100%")]])
        axis.setTextPen(_FLOW_COLOUR)
        shares.addItem(self.moving)
        self.plot.getViewBox().sigResized.connect(lambda box: shares.setGeometry(box.sceneBoundingRect()))
        return shares

    def show_profile(self, profile: Profile) -> None:
        """Draws it."""
        colours = theme.colours
        marks = [
            ("■", colours["muted"], _("ground (m)")),
            ("╍", colours["bad"], _("energy line")),
            ("━", _FLOW_COLOUR, _("share still moving")),
        ]
        self._start(_("Distance (m)"), marks)
        distances_m = profile.distances_m
        margin_m = 0.08 * float(profile.energy_line_m.max() - profile.heights_m.min())
        floor_m = profile.heights_m.min() - margin_m
        self.ground = self.plot.plot(
            distances_m,
            profile.heights_m,
            pen=pg.mkPen(colours["muted"], width=1.5),
            fillLevel=floor_m,
            brush=_faint(colours["muted"], 80),
            antialias=True,
        )
        dashes = pg.mkPen(colours["bad"], width=1.5, style=Qt.PenStyle.DashLine)
        self.energy = self.plot.plot(distances_m, profile.energy_line_m, pen=dashes, antialias=True)
        self.moving.setData(distances_m, profile.moving_shares)
        along_m = (0, distances_m[-1])
        self.plot.setRange(xRange=along_m, yRange=(floor_m, profile.energy_line_m.max() + margin_m), padding=0)
        self._shares.setRange(xRange=along_m, yRange=(-0.07, 1.07), padding=0)
