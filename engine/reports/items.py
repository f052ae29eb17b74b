"""A figure or a table with its caption. The window and the report show the very same ones."""

import csv
import io
import math
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from engine.core.files import replacing
from engine.core.records import Array
from engine.factors.terrain import factor_label
from engine.search.records import TrainingRun
from engine.study.settings import Study

INK, MUTED, ACCENT, WARM = "#1f2933", "#7b8794", "#1f6f8b", "#c8472f"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31", "#7570b3")

matplotlib.rcParams.update(
    {
        "text.parse_math": False,  # a factor named $x$ stays text
        "font.size": 9,
        "text.color": INK,
        "axes.edgecolor": MUTED,
        "axes.labelcolor": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9.5,
        "axes.titlelocation": "left",
        "axes.titleweight": "bold",
        "axes.formatter.useoffset": False,
        "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=SERIES),
        "xtick.color": INK,
        "ytick.color": INK,
        "legend.frameon": False,
        "legend.fontsize": 8,
        "pdf.fonttype": 42,
    }
)
_one_figure = threading.RLock()  # matplotlib is not safe on several threads at once

Draw = Callable[[Figure], None]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]  # text, numbers, and None or NaN for an empty cell
    formats: Sequence[str] = ()  # for the numbers of each column; the last one goes on to the end

    def text(self, value: Any, column: int) -> str:
        if isinstance(value, str):
            return value
        if value is None or math.isnan(value):
            return "–"
        return format(value, self._format(column)).replace(",", "\u202f")

    def texts(self) -> list[list[str]]:
        return [[self.text(value, column) for column, value in enumerate(row)] for row in self.rows]

    def without_empty_columns(self) -> "Table":
        kept = [at for at in range(len(self.header)) if any(row[at] not in (None, "") for row in self.rows)]
        header, formats, *rows = (
            [line[at] for at in kept]
            for line in (self.header, list(map(self._format, range(len(self.header)))), *self.rows)
        )
        return Table(header, rows, formats)

    def _format(self, column: int) -> str:
        return self.formats[min(column, len(self.formats) - 1)] if self.formats else ".4g"

    def is_numeric(self, column: int) -> bool:
        return not all(isinstance(row[column], str) for row in self.rows[:50])

    def as_csv(self, separator: str = ",") -> str:
        stream = io.StringIO()
        rows = ([spreadsheet_cell(value) for value in row] for row in (self.header, *self.rows))
        csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(rows)
        return stream.getvalue()

    def save_csv(self, path: Path) -> None:
        with replacing(path) as file:
            file.write_text(self.as_csv(), "utf-8-sig")  # without the mark, Excel garbles accents


def spreadsheet_cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return "'" + value if re.match(r"\s*[=+\-@]|[\t\r]", value) else value
    return "" if value is None or math.isnan(value) else f"{value:.12g}"


@dataclass(frozen=True)
class ReportItem:
    caption: str
    draw: Draw | None = None
    table: Table | None = None
    height_in: float = 3.2  # on a page


@dataclass(frozen=True)
class ReportContext:
    """What an exhibit is drawn from."""

    study: Study
    results: Any  # a `Results` in which the topic's needs are filled in
    run_name: str = ""
    factor: int = 0
    place: int = 0  # for an explanation: 0 is the sample with the highest index, and 100 the one with the lowest

    @property
    def run(self) -> TrainingRun:
        training = self.results.training
        return (
            training.by_name.get(self.run_name)
            or training.by_name.get(self.study.map.model)
            or training.by_name[training.winner]
        )

    @property
    def factor_labels(self) -> list[str]:
        return [short(factor_label(column)) for column in self.results.samples.columns]


@dataclass(frozen=True)
class Topic:
    title: str
    make: Callable[[ReportContext], ReportItem | None]  # None where the study gives it nothing to show
    needs: tuple[str, ...]  # steps
    varies_by: tuple[str, ...] = ()  # of "run", "factor", "place" and "threshold"


def short(text: str, most: int = 28) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _drawn(draw: Draw, size_in: tuple[float, float], dpi: float) -> Figure:
    figure = Figure(size_in, dpi, layout="constrained")
    draw(figure)
    return figure


def render(draw: Draw, size_in: tuple[float, float], dpi: float) -> Array:
    """Rows by columns by RGBA."""
    with _one_figure:
        canvas = FigureCanvasAgg(_drawn(draw, size_in, dpi))
        canvas.draw()
        return np.array(canvas.buffer_rgba())


def save_figure(draw: Draw, path: Path, size_in: tuple[float, float] = (7.0, 4.4), dpi: float = 200) -> None:
    """As PNG, SVG or PDF, by the file's ending."""
    with _one_figure, replacing(path) as file:
        _drawn(draw, size_in, dpi).savefig(file)
