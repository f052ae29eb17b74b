"""The report as a document that can be edited in Word."""

import io
import re
from pathlib import Path

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Inches, Mm, Pt

from engine.core.files import atomic_write
from engine.reports.items import Table
from engine.reports.report import PAGE_WIDTH_IN, Block, Picture, Text

_STYLES = {
    "title": "Title",
    "subtitle": "Subtitle",
    "chapter": "Heading 1",
    "section": "Heading 2",
    "body": "Normal",
    "bullet": "List Bullet",
    "caption": "Caption",
}


def xml_safe(text: str) -> str:
    """Returns text with a space for each character that XML forbids."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", text)


def _add_table(document: Document, table: Table) -> None:
    word_table = document.add_table(0, len(table.header), "Light List Accent 1")
    numeric = [table.is_numeric(column) for column in range(len(table.header))]
    font_size = Pt(8 if len(table.header) <= 9 else 6)
    for texts in (table.header, *table.texts()):
        for cell, text, is_numeric in zip(word_table.add_row().cells, texts, numeric, strict=True):
            paragraph = cell.paragraphs[0]
            run = paragraph.add_run(xml_safe(text))
            run.font.size = font_size
            if is_numeric:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.add_paragraph()


def save_word(blocks: list[Block], footer: str, path: Path) -> None:
    """Writes the report as a Word document of A4 pages."""
    document = docx.Document()
    page = document.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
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
    with atomic_write(path) as file:
        document.save(str(file))
