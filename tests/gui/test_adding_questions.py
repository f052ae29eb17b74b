import numpy as np
import pytest
from PySide6.QtWidgets import QToolButton

from engine.samples.questions import Answer, Question
from engine.sources.describe import describe
from engine.study.inputs import FactorSettings, Source
from gui.tabs.adding import add_files
from gui.widgets.files import edit_source
from gui.widgets.questions import QuestionDialog
from tests.makers import write_raster


def write_table(path, header, row_of, encoding="utf-8"):
    rows = [f"{40.5 + row / 100};{41 + row % 7 / 100};{row_of(row)}" for row in range(24)]
    path.write_text("\n".join([f"lon;lat;{header}", *rows]), encoding)
    return path


def add(user, path, *choices):
    """Adds a file, picking one answer to each question. Returns the first row of the preview of each."""
    remaining = list(choices)
    previews = []

    def answer(dialog):
        if isinstance(dialog, QuestionDialog):
            dialog.buttons[remaining.pop(0)].click()
            previews.append(list(dialog.preview.model().table.rows[0][:2]))

    user.on_dialog = answer
    user.window.new()
    add_files(user.window, user.session, [path])
    user.settle()
    assert not remaining
    return previews


def accident(row):
    return f"Çığ;0{row % 9 + 1}/11/2020;{'evet' if row % 3 else 'hayır'}"


def test_the_encoding_the_label_and_the_date_order_are_asked_with_a_preview(user, tmp_path):
    path = write_table(tmp_path / "kazalar.csv", "tür;tarih;durum", accident, "cp1254")
    previews = add(user, path, 0, 1, 1)
    assert previews == [["Çığ", "hayır"], ["non-event", "hayır"], ["January 11, 2020", "01/11/2020"]]
    inventory = user.session.study.inventory
    assert (inventory.encoding, inventory.label, inventory.date_order) == ("cp1254", "durum", "month_first")


def test_a_file_that_no_usual_encoding_fits_can_be_added(user, tmp_path):
    path = write_table(tmp_path / "plazovi.csv", "kraj", lambda _row: "Žiče", "cp1250")
    assert add(user, path, 1)[0][0] == "Žiče"
    assert user.session.study.inventory.encoding == "cp1250"


def test_every_row_may_be_an_event_and_unicode_needs_no_question(user, tmp_path):
    add(user, write_table(tmp_path / "kazalar.csv", "tür;tarih;durum", accident), 0, 0)
    inventory = user.session.study.inventory
    assert (inventory.label, inventory.encoding, inventory.date_order) == ("none", None, "day_first")


def test_gauges_become_a_factor(user, tmp_path):
    path = write_table(tmp_path / "rain gauges.csv", "id;height;mm", lambda row: f"{row};{9 * row};1,{200 + row}")
    path.write_text(path.read_text().replace(";41.0;", ";41,0;"))  # both marks, so that the file does not tell
    assert add(user, path, 0) == [["1200", "1,200"]]
    (factor,) = user.session.study.factors
    assert (factor.kind, factor.field, factor.decimal) == ("continuous", "mm", "point")


def test_a_mask_of_landslides_becomes_the_inventory(user, tmp_path):
    path = write_raster(tmp_path / "landslides.tif", np.eye(30, dtype="uint8"))
    add(user, path)
    assert user.session.study.inventory.path == path


def test_a_table_of_class_names_can_be_chosen(user, tmp_path):
    path = write_raster(tmp_path / "soil.tif", np.eye(30, dtype="uint8") + 1)
    user.files = [tmp_path / "names.csv"]
    user.files[0].write_text("code,name\n1,clay\n2,sand\n")
    user.on_dialog = lambda dialog: next(b for b in dialog.findChildren(QToolButton) if b.text() == "Choose…").click()
    factor = edit_source(user.window, FactorSettings, {"path": path, "name": "soil", "kind": "categorical"})
    assert factor.class_names.path == user.files[0]


@pytest.mark.parametrize(
    ("header", "row_of", "role"),
    [
        ("when;fatal;a;b;c", lambda row: f"1/2/20{row:02};{row % 2};{row};{row};{row}", "inventory"),
        ("fatal;victims", lambda row: f"{row % 2};{row}", "inventory"),
        ("label;slope", lambda row: f"{row % 2};{row}", "table"),
        ("ls;a;b;c", lambda row: f"{row % 2};{2000 + row};{row};{row}", "table"),
    ],
)
def test_a_column_of_yes_and_no_makes_no_table_of_samples(tmp_path, header, row_of, role):
    assert describe(Source(path=write_table(tmp_path / "list.csv", header, row_of)))[0].role == role


def test_a_question_with_no_likely_answer_cannot_be_waved_through(user):
    answers = [Answer(text, {"label": text}, {"found": ["yes", "no"]}) for text in ("none", "found")]
    dialog = QuestionDialog(user.window, "points.csv", Question("Which?", answers, has_likely_answer=False))
    assert dialog.check()
    dialog.buttons[1].click()
    assert not dialog.check()
    assert dialog.answer.settings == {"label": "found"}
