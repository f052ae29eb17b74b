import datetime

import numpy as np
import pytest
import shapely
import xlsxwriter

from engine.core.errors import InputError
from engine.sources.columns import Columns
from engine.sources.tables import read_table
from engine.sources.values import class_codes, to_degrees
from engine.sources.vectors import read_shapes
from engine.study.inputs import Source

CLEAN = "Lieu,Coordonnée X,y\nForêt,1200.5,-3\nCôte,7.25,40\n"


def column_of(*values, separator=""):
    return Columns("t.csv", {"c": np.array(values, object)}, np.arange(len(values)) + 2, separator=separator)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("y\n", "y\n,(m),(m2)\n") + "Total,1207.75,37\n", "utf-8"),
        (CLEAN.replace("40", "４０"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", "\r"), "cp1252"),
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "utf-8"),
        ("Relevé, été 2019\n\n,,\n" + CLEAN + "\n\nSource: RTM\n", "utf-8"),
        (CLEAN.replace(",", " | ").upper().replace("FORÊT", "Forêt").replace("CÔTE", "Côte"), "utf-8"),
        (CLEAN.replace("1200.5", '"1,200.5"').replace("-3", "−3").replace("\n", ",,\n"), "utf-8"),
        (CLEAN.replace(",", ";").replace("1200.5", "1\u202f200,5").replace("7.25", "7,25"), "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_text(text, encoding, newline="")
    table = read_table(Source(path=tmp_path / "t.csv"))
    assert table.numbers("coordonnee x").tolist() == [1200.5, 7.25]
    assert table.numbers("Y").tolist() == [-3, 40]
    assert table.texts("lieu").tolist() == ["Forêt", "Côte"]


def test_a_workbook_with_a_title_and_real_dates(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        book.add_worksheet("Read me").write_column(0, 0, ["Surveyed in 2020", "Do not edit"])
        sheet.write_row(0, 0, ["Landslides"])
        sheet.write_row(2, 1, ["Longitude", "Latitude", "when"])
        sheet.write_row(3, 1, [15.125, "46°30'N"])
        sheet.write_datetime(3, 3, datetime.date(2020, 2, 1), book.add_format({"num_format": "dd/mm/yyyy"}))
    shapes = read_shapes(Source(path=tmp_path / "t.xlsx"))
    assert shapely.get_coordinates(shapes.geometry).tolist() == [[15.125, 46.5]]
    assert str(shapes.columns.dates("when", None)[0]) == "2020-02-01"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n1,5,2,5\n3,4\n5,6\n", "row 2 has more cells"),
        ("1,2\n3,4\n", "no table with a header"),
        ("", "no table"),
    ],
)
def test_broken_tables_name_their_fault(tmp_path, text, words):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read_table(Source(path=tmp_path / "t.csv"))


def test_an_ambiguous_number_is_refused_unless_its_neighbours_tell():
    assert column_of("1,234", "0,5").numbers("c").tolist() == [1.234, 0.5]
    assert column_of("1,234", "1,234,567").numbers("c").tolist() == [1234, 1234567]
    for table in (column_of("1,234", "12"), column_of("1.234", "12", separator=";")):
        with pytest.raises(InputError, match=r"row 2.*thousands or decimals"):
            table.numbers("c")
    with pytest.raises(InputError, match=r"row 3.*12 m.*not a number"):
        column_of("#N/A", "12 m").numbers("c")


@pytest.mark.parametrize(
    "text",
    [
        "2019-03-25",
        "2019/3/25 14:00:00",
        "25/03/2019",
        "3/25/19",
        "25.03.2019",
        "20190325",
        "25 mars 2019",
        "March 25, 2019",
        "25-Mar-19",
        "25 Mart 2019",
        "43549",
        "1553472000000",
    ],
)
def test_dates_however_spelled(text):
    assert str(column_of(text).dates("c", None)[0]) == "2019-03-25"


def test_an_ambiguous_date_is_refused_unless_its_neighbours_tell():
    assert str(column_of("01/02/2020", "13/02/2020").dates("c", None)[0]) == "2020-02-01"
    assert str(column_of("01/02/2020").dates("c", "month_first")[0]) == "2020-01-02"
    with pytest.raises(InputError, match="date_order"):
        column_of("01/02/2020").dates("c", None)


@pytest.mark.parametrize(
    ("text", "degrees"),
    [
        ("46°30'36\"N", 46.51),
        ("46º 30′ 36,0″ s", -46.51),
        ("W 46 30.6", -46.51),
        ("-46:30:36", -46.51),
        ("46d30m36sE", 46.51),
        ("Ð46¡ 30' 36\" W", -46.51),
        ("46.51 O", -46.51),
        ("46.51-", -46.51),
        ("46°61'N", np.nan),
        ("Unknown", np.nan),
    ],
)
def test_angles(text, degrees):
    assert to_degrees(text) == pytest.approx(degrees, nan_ok=True)


def test_labels_and_classes():
    np.testing.assert_array_equal(
        column_of("TRUE", "faux", 1.0, "0,0", " Evet", "").labels("c", None), [1, 0, 1, 0, 1, np.nan]
    )
    with pytest.raises(InputError, match="event_value"):
        column_of("1", "2").labels("c", None)
    codes, names = class_codes(np.array(["Shale", "granite", "shale ", None], object))
    np.testing.assert_array_equal(codes, [2, 1, 2, np.nan])
    assert names == {1: "granite", 2: "Shale"}
    assert len(class_codes(np.array(["TRs", "Trs", "2E1", "20"], object))[1]) == 4
    assert column_of("2011/12", "2012/13").dates("c", None).astype(str).tolist() == ["2011-12-01", "2012-12-01"]
