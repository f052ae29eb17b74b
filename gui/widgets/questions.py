"""Asks what a file leaves open, with a preview of how each answer reads it."""

from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QRadioButton, QWidget

from engine.core.i18n import _
from engine.core.progress import Progress
from engine.reports.items import Table, short
from engine.samples.questions import Answer, Asker, Question, first_question
from engine.study.inputs import Source
from gui.widgets.basics import label
from gui.widgets.dialogs import Dialog, wait_for
from gui.widgets.tables import TableView

AnySource = TypeVar("AnySource", bound=Source)

_PREVIEW_LETTERS = 40


class QuestionDialog(Dialog):
    """One question about a file, above some of its rows as the chosen answer reads them."""

    def __init__(self, parent: QWidget, file: str, question: Question) -> None:
        self.preview = TableView()
        self.buttons = []
        for answer in question.answers:
            answer_button = QRadioButton(answer.label.replace("&", "&&"))
            answer_button.clicked.connect(partial(self._choose, answer))
            self.buttons.append(answer_button)
        super().__init__(parent, file, label(question.text, "heading"), *self.buttons, self.preview, width=620)
        self._choose(question.answers[0])
        self.buttons[0].setChecked(question.has_likely_answer)
        self.preview.setMinimumHeight(self.preview.natural_height())

    def check(self) -> str:
        return "" if any(button.isChecked() for button in self.buttons) else _("Choose an answer.")

    def _choose(self, answer: Answer, _is_checked: bool = True) -> None:
        self.answer = answer
        columns = [[short(text, _PREVIEW_LETTERS) for text in texts] for texts in answer.preview.values()]
        self.preview.show_table(Table(list(answer.preview), list(zip(*columns, strict=True))))


def _open_questions(source: Source, askers: tuple[Asker, ...], _progress: Progress) -> list[Question]:
    """Returns the next question or none, in a list, since `wait_for` gives None for a cancelled wait."""
    question = first_question(source, askers)
    return [question] if question else []


def answered(parent: QWidget, source: AnySource, *askers: Asker) -> AnySource | None:
    """Asks each question that the file leaves open, and returns the source with the answers, or None on Cancel."""
    waiting_text = _("Reading {file}").format(file=source.path.name)
    while True:
        questions = wait_for(parent, waiting_text, partial(_open_questions, source, askers))
        if questions is None:
            return None
        if not questions:
            return source
        dialog = QuestionDialog(parent, source.path.name, questions[0])
        if not dialog.confirmed():
            return None
        source = source.but(**dialog.answer.settings)
