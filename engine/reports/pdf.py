"""The report as a PDF."""

import io
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from reportlab import platypus, rl_config
from reportlab.lib import pagesizes, styles, units
from reportlab.pdfbase import pdfmetrics, ttfonts

from engine.core.files import replacing
from engine.reports.items import ACCENT, INK, MUTED, Table, short
from engine.reports.report import PAGE_WIDTH_IN, Block, Picture, Text

rl_config.useA85 = 0  # it would spell every picture out as text, slowly

_WIDTH = PAGE_WIDTH_IN * units.inch
_PADDING = 2.5
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"fontName": "Bold", "fontSize": 20, "spaceAfter": 4},
    "subtitle": {"fontSize": 10, "textColor": ACCENT, "spaceAfter": 10},
    "chapter": {
        "fontName": "Bold",
        "fontSize": 15,
        "textColor": ACCENT,
        "spaceBefore": 20,
        "spaceAfter": 4,
        "keepWithNext": 1,
    },
    "section": {"fontName": "Bold", "fontSize": 10.5, "spaceBefore": 12, "spaceAfter": 3, "keepWithNext": 1},
    "body": {"fontSize": 9, "spaceAfter": 5},
    "bullet": {"fontSize": 9, "spaceAfter": 3, "leftIndent": 12, "bulletText": "•", "bulletFontName": "Regular"},
    "caption": {"fontSize": 8.5, "textColor": "#52606d", "spaceAfter": 4, "keepWithNext": 1},
}


@cache
def _register_fonts() -> None:
    for name, file in (("Regular", "DejaVuSans.ttf"), ("Bold", "DejaVuSans-Bold.ttf")):
        pdfmetrics.registerFont(ttfonts.TTFont(name, Path(matplotlib.get_data_path()) / "fonts" / "ttf" / file))


def _paragraph(text: str, **style: Any) -> platypus.Paragraph:
    """Escaped, since ReportLab reads markup."""
    settings = {"fontName": "Regular", "textColor": INK, "leading": style["fontSize"] * 1.35} | style
    return platypus.Paragraph(escape(text).replace("\n", "<br/>"), styles.ParagraphStyle("", **settings))


def _table(table: Table) -> platypus.Table:
    texts, count = [[short(text, 600) for text in row] for row in table.texts()], len(table.header)
    size = 7.5 if count <= 9 else 5.8

    def width(text: str, font: str = "Regular") -> float:
        return pdfmetrics.stringWidth(text, font, size) + 2 * _PADDING + 1

    # Each column gets its longest word at least, and shares the rest by the length of its texts.
    least = np.array(
        [
            min(max(width(word) for row in (table.header, *texts) for word in row[at].split(" ")), _WIDTH / 4)
            for at in range(count)
        ]
    )
    wanted = np.array([max(width(row[at]) for row in ([""] * count, *texts)) for at in range(count)])
    least += 4  # keeps a column of numbers clear of the text beside it
    extra = np.maximum(wanted - least, 0) + 12
    widths = least + extra / extra.sum() * max(_WIDTH - least.sum(), 0)
    widths *= _WIDTH / widths.sum()
    numeric = [table.is_numeric(at) for at in range(count)]
    header = [
        _paragraph(name, fontSize=size, textColor=ACCENT, alignment=2 * numeric[at])
        for at, name in enumerate(table.header)
    ]
    body = [
        [text if width(text) <= widths[at] else _paragraph(text, fontSize=size) for at, text in enumerate(row)]
        for row in texts
    ]
    everything = (0, 0), (-1, -1)
    style = [
        ("FONT", *everything, "Regular", size),
        ("TEXTCOLOR", *everything, INK),
        ("VALIGN", *everything, "TOP"),
        ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
        *((f"{side}PADDING", *everything, _PADDING) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")),
        *([("NOSPLIT", *everything)] if len(body) <= 15 else []),
        ("LINEBELOW", (0, 0), (-1, 0), 0.7, ACCENT),
        ("ROWBACKGROUNDS", (0, 1), (-1, -1), ["#ffffff", "#f3f5f7"]),
        ("LINEBELOW", (0, -1), (-1, -1), 0.4, MUTED),
        *(("LEFTPADDING", (at, 0), (at, -1), _PADDING + 4) for at in range(1, count) if numeric[at - 1] > numeric[at]),
        *(("ALIGN", (at, 0), (at, -1), "RIGHT") for at in range(count) if numeric[at]),
    ]
    return platypus.Table([header, *body], widths.tolist(), style=style, repeatRows=1, spaceBefore=4, spaceAfter=8)


def _flowable(block: Block) -> platypus.Flowable:
    if isinstance(block, Text):
        return _paragraph(block.text, **_STYLES[block.style])
    if isinstance(block, Picture):
        return platypus.Image(io.BytesIO(block.jpeg), _WIDTH, block.height_in * units.inch)
    return _table(block)


def save_pdf(blocks: list[Block], footer: str, path: Path) -> None:
    _register_fonts()
    margin = (pagesizes.A4[0] - _WIDTH) / 2

    def write_footer(canvas: Any, document: Any) -> None:
        canvas.setFont("Regular", 7.5)
        canvas.setFillColor(MUTED)
        canvas.drawString(margin, 28, short(footer, 100))
        canvas.drawRightString(margin + _WIDTH, 28, str(document.page))

    with replacing(path) as file, file.open("wb") as stream:
        margins = {"leftMargin": margin - 6, "rightMargin": margin - 6, "topMargin": 42, "bottomMargin": 44}
        document = platypus.SimpleDocTemplate(
            stream, pagesize=pagesizes.A4, title=footer, author="", creator="Versant", **margins
        )
        document.build(list(map(_flowable, blocks)), write_footer, write_footer)
