import random

import numpy as np
import pandas as pd
import pytest

from engine.core.errors import InputError
from engine.samples.tabled import table_samples
from engine.sources.columns import Columns, answers_set
from engine.sources.tables import read_table
from engine.study.inputs import Source, TableSettings
from engine.study.settings import Study

TURKISH = ["Çığ", "Ağrı", "İkizdere", "Şavşat", "Kaya düşmesi", "Çamlıhemşin", "Rize", "Fındıklı"]
WESTERN = ["Forêt", "Cœur", "Peñón", "Añisclo", "L’Haÿ", "Éboulis", "Ça", "¿Río?"]
ROWS = 120
RANDOM = np.random.default_rng(1)
LON, LAT = RANDOM.uniform((11, 47), (11.5, 47.4), (ROWS, 2)).T.round(5)
EAST, NORTH = RANDOM.uniform((5e5, 52e5), (5.4e5, 52.4e5), (ROWS, 2)).T.round()
SLOPE = RANDOM.uniform(5, 50, ROWS).round(2)
WAVES = RANDOM.normal(0, 3, (2, ROWS)).round(3)


def table_of(tmp_path, text, saved_as="utf-8", **settings):
    (tmp_path / "t.csv").write_text(text, saved_as)
    return read_table(Source(path=tmp_path / "t.csv", **settings))


def dates_of(*texts):
    return Columns("t.csv", {"c": np.array(texts, object)}, np.arange(len(texts))).dates("c", None).astype(str).tolist()


def samples_with(tmp_path, columns):
    table = pd.DataFrame(columns | {"slope": SLOPE, "slid": np.repeat([1, 0], ROWS // 2)})
    table.rename(columns=lambda name: name.removesuffix("'")).to_csv(tmp_path / "t.csv", index=False)
    return table_samples(Study(table=TableSettings(path=tmp_path / "t.csv", label="slid")))


def names_of(samples):
    return [column.name for column in samples.columns]


@pytest.mark.parametrize(
    ("words", "encoding"), [(TURKISH, "cp1254"), (WESTERN, "cp1252"), ([*TURKISH, "−3", "€"], "utf-8")]
)
def test_small_tables_keep_their_letters(tmp_path, words, encoding):
    for seed in range(60):
        places = random.Random(seed).choices(words, k=1 + seed % 9)
        text = "yer;x;y\n" + "".join(f"{place};{row};{seed}\n" for row, place in enumerate(places))
        assert table_of(tmp_path, text, encoding).texts("yer").tolist() == places


@pytest.mark.parametrize("padding", ["", "\n"])
def test_another_encoding_is_asked_for(tmp_path, padding):
    text = "place,x\nÍsafjörður,1\nŽiri,2\n" + padding
    assert table_of(tmp_path, text, "cp1252", encoding="cp1252").texts("place").tolist() == ["Ísafjörður", "Žiri"]
    for encoding in (None, "utf-8", "no such"):
        with pytest.raises(InputError, match=r"\(encoding\)"):
            table_of(tmp_path, text, "cp1252", encoding=encoding)


def test_a_mistyped_year_is_no_date():
    years = ["2004", "2011", "2019", "1720"]
    assert dates_of(*years, "20144", "2914", "43549")[3:] == ["1720-01-01", "NaT", "NaT", "2019-03-25"]
    assert dates_of("25/03/2019", "25/03/0219", "25 March 201", "2919-03-25") == ["2019-03-25", "NaT", "NaT", "NaT"]
    assert dates_of("20144", "43549", "2004") == ["1955-02-24", "2019-03-25", "2004-01-01"]


def test_an_unclear_date_order_offers_both_answers():
    with pytest.raises(InputError) as raised, answers_set("inventory"):
        dates_of("01/02/2020")
    assert [value for _key, value in raised.value.fixes.values()] == ["day_first", "month_first"]
    assert {key for key, _value in raised.value.fixes.values()} == {"inventory.date_order"}


def test_columns_of_one_name_matter_only_when_used(tmp_path):
    table = table_of(tmp_path, "x,day,day,day (1),x\n1,2,3,4,1\n")
    assert {name: table.numbers(name)[0] for name in table.cells} == {"x": 1, "day (2)": 2, "day (3)": 3, "day (1)": 4}
    with pytest.raises(InputError, match=r"two columns named Day.*day \(2\), day \(3\)"):
        table.numbers("Day")
    assert names_of(samples_with(tmp_path, {"note": ["a"] * ROWS, "note'": ["b"] * ROWS})) == ["slope"]
    with pytest.raises(InputError, match="two columns named rain"):
        samples_with(tmp_path, {"rain": WAVES[0], "rain'": WAVES[1]})


def test_a_last_row_of_invisible_marks(tmp_path):
    assert table_of(tmp_path, "x,y\n1,2\n\u200b,\u200b\n").numbers("x")[0] == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"site_longitude": LON, "site_latitude": LAT},
        {"decimalLongitude": LON, "decimalLatitude": LAT},
        {"Long_scarp": LON, "Lat_scarp": LAT},
        {"X_UTM32": EAST, "Y_UTM32": NORTH},
        {"Coordonnée X (m)": EAST, "Coordonnée Y (m)": NORTH},
        {"x_l93": EAST, "y_l93": NORTH},
        {"lon": LON, "lat": LAT, "easting": EAST, "northing": NORTH},
    ],
)
def test_coordinates_place_the_samples_and_are_no_factors(tmp_path, columns):
    samples = samples_with(tmp_path, columns)
    assert (names_of(samples), samples.split) == (["slope"], "spatial")
    np.testing.assert_array_equal([samples.rows.x, samples.rows.y], list(columns.values())[:2])


@pytest.mark.parametrize(
    "numbers",
    [np.arange(ROWS) + 1, np.tile(np.arange(ROWS // 2), 2), RANDOM.permutation(ROWS + 30)[:ROWS] + 5000],
)
def test_row_numbers_are_no_factors(tmp_path, numbers):
    assert names_of(samples_with(tmp_path, {"k": numbers, "slide_id": numbers * 37})) == ["slope"]


def test_factors_that_resemble_coordinates_or_row_numbers_stay(tmp_path):
    columns = {
        "gradient_x": WAVES[0],
        "gradient_y": WAVES[1],
        "long_curv": WAVES[1],
        "lat_curv": WAVES[0],
        "height": np.sort(RANDOM.choice(2000, ROWS, replace=False)),
        "soil_id": RANDOM.integers(1, 6, ROWS),
    }
    assert names_of(samples_with(tmp_path, columns)) == [*columns, "slope"]


def test_rows_that_are_left_out_name_their_columns(tmp_path):
    samples = samples_with(tmp_path, {"rain": [np.nan, *WAVES[0, 1:]], "Origin": ["photo", "field"] * 50 + [""] * 20})
    assert "21 rows of t.csv are left out, since they lack a value in: Origin (20), rain (1)." in map(
        str, samples.notices
    )
    with pytest.raises(InputError, match=r"ignore.*depth \(60\)"):
        samples_with(tmp_path, {"depth": [*WAVES[0, :60], *[np.nan] * 60]})
