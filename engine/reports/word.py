"""The report as a document that can be edited in Word."""

import io
import re
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Inches, Mm, Pt

from engine.core.files import replacing
from engine.reports.items import Table
from engine.reports.report import PAGE_WIDTH_IN, Block, Picture, Text

_STYLES = {
    "title": "Title", "subtitle": "Subtitle", "chapter": "Heading 1", "section": "Heading 2", "body": "Normal",
    "bullet": "List Bullet", "caption": "Caption",
}  # fmt: skip


def xml_safe(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", text)


def _add_table(document: Any, table: Table) -> None:
    grid = document.add_table(0, len(table.header), "Light List Accent 1")
    numeric = [table.is_numeric(column) for column in range(len(table.header))]
    for texts in (table.header, *table.texts()):
        for cell, text, is_numeric in zip(grid.add_row().cells, texts, numeric, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(xml_safe(text)).font.size = Pt(8 if len(numeric) <= 9 else 6)
            if is_numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.add_paragraph()


def save_word(blocks: list[Block], footer: str, path: Path) -> None:
    document = docx.Document()
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(19.5)
    page.footer.paragraphs[0].text = xml_safe(footer)
    document.core_properties.author = document.core_properties.comments = ""
    for block in blocks:
        if isinstance(block, Text):
            document.add_paragraph(xml_safe(block.text), _STYLES[block.style])
        elif isinstance(block, Picture):
            document.add_picture(io.BytesIO(block.jpeg), Inches(PAGE_WIDTH_IN))
        else:
            _add_table(document, block)
    with replacing(path) as file:
        document.save(str(file))
