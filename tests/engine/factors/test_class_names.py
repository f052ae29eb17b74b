import numpy as np
import pyogrio
import pytest

from engine.core.errors import InputError
from engine.maps.scoring import ModelInputs
from engine.results import Results
from tests.makers import COL, run_steps, small_study, write_raster

CODES = np.array([1, 2, 4], "uint8")[COL // 30]
NAMES = {1: "Granite", 2: "Marl", 4: "Éboulis"}


def study_of(folder, **settings):
    path = write_raster(folder / "rock.tif", CODES)
    return small_study(folder, factors=[{"name": "rock", "path": path, "kind": "categorical", **settings}])


def classes_of(study):
    return run_steps(study, Results.factors).factors.columns[-1].classes


def write_aux(folder, body):
    text = f'<PAMDataset><PAMRasterBand band="1">{body}</PAMRasterBand></PAMDataset>'
    (folder / "rock.tif.aux.xml").write_text(text, "utf-8")


def attribute_table(fields, rows):
    definitions = [
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
        for index, (name, kind, usage) in enumerate(fields)
    ]
    cells = ["".join(f"<F>{cell}</F>" for cell in row) for row in rows]
    lines = [f'<Row index="{index}">{row}</Row>' for index, row in enumerate(cells)]
    return f"<GDALRasterAttributeTable>{''.join(definitions + lines)}</GDALRasterAttributeTable>"


def write_vat(folder, names):
    columns = [np.array([4, 1, 2]), np.array([1, 2, 4]), np.array(names, object)]
    pyogrio.raw.write(folder / "rock.tif.vat.dbf", None, columns, ["Value", "Count", "LITHO"], driver="ESRI Shapefile")


@pytest.mark.parametrize(
    "body",
    [
        "<CategoryNames>{}</CategoryNames>".format(
            "".join(f"<Category>{NAMES.get(code, '')}</Category>" for code in range(5))
        ),
        attribute_table([("V", 0, 5), ("Note", 2, 0), ("Rock", 2, 2)], [(k, f"n{k}", v) for k, v in NAMES.items()]),
        attribute_table([("Histogram", 0, 1), ("Rock", 2, 0)], [(4 - k, NAMES.get(k, "")) for k in range(5)]),
    ],
    ids=["categories", "a column of values", "a row for each value"],
)
def test_an_aux_file_names_the_classes(tmp_path, body):
    study = study_of(tmp_path)
    write_aux(tmp_path, body)
    assert classes_of(study) == NAMES


def test_an_esri_table_names_the_classes(tmp_path):
    study = study_of(tmp_path)
    write_vat(tmp_path, ["Éboulis", "Granite", "Marl"])
    assert classes_of(study) == NAMES


def test_a_look_up_table_comes_first_and_is_an_input(tmp_path):
    table = tmp_path / "legend.csv"
    table.write_text("roche;numéro\nMarl;2\nMarl;1\nBasalt;9\n", "utf-8")
    study = study_of(tmp_path, class_names=table)
    write_vat(tmp_path, ["a", "b", "c"])
    stack = run_steps(study, Results.factors).factors
    assert stack.columns[-1].classes == {1: "Marl (1)", 2: "Marl (2)", 4: "4"}
    assert "no name for these codes: 4" in str(stack.notices[-1])
    table.write_text("code,name,note\n1,Granite,old\n2,Marl,soft\n4,Éboulis,loose\n", "utf-8")
    assert classes_of(study) == NAMES


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,rock\n1,2,Granite\n2,1,Marl\n", "not clear which columns"),
        ("code,name\n7,Granite\n8,Marl\n", "The codes are 1, 2, 4"),
        ("code,name\n1,Granite\n1,Marl\n", "two names"),
    ],
)
def test_an_unclear_look_up_table_is_refused(tmp_path, text, words):
    (tmp_path / "legend.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=words):
        classes_of(study_of(tmp_path, class_names=tmp_path / "legend.csv"))


def test_a_model_that_knows_only_codes_reads_a_raster_that_names_them(tmp_path):
    study = study_of(tmp_path)
    write_vat(tmp_path, ["Éboulis", "Granite", "Marl"])
    stack = run_steps(study, Results.factors).factors
    inputs = ModelInputs.of(stack, [stack.columns[-1].but(classes={1: "1", 2: "2", 4: "4"})])
    assert inputs.at(np.array([0, 0, 0]), np.array([0, 30, 60])).tolist() == [[1, 2, 4]]


def test_an_edited_esri_table_is_read_again_also_in_undeclared_turkish(tmp_path):
    study = study_of(tmp_path)
    write_vat(tmp_path, ["a", "b", "c"])
    assert classes_of(study) == {1: "b", 2: "c", 4: "a"}
    table = tmp_path / "rock.tif.vat.dbf"
    columns = [np.array([1, 2, 4]), np.array(["Kireçtaşı", "Çakıl", "Alüvyon"], object)]
    pyogrio.raw.write(table, None, columns, ["Value", "LITHO"], driver="ESRI Shapefile", encoding="cp1254")
    table.with_suffix(".cpg").unlink()
    assert classes_of(study) == {1: "Kireçtaşı", 2: "Çakıl", 4: "Alüvyon"}
