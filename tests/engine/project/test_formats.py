"""Projects of every released format open whole, and the stored shape never changes unnoticed."""

import json
import os
import shutil
import typing
import zipfile
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pypdf
import pytest
import rasterio
from pydantic import BaseModel

from engine.core.cache import key_of
from engine.core.records import Array
from engine.project.edition import Edition
from engine.project.format import FORMAT_VERSION, Header
from engine.project.migrations.format_1 import _reshaped
from engine.recipes import learned
from engine.results import SLOTS, Results
from engine.study.settings import Study, plain_settings
from engine.workflow.approval import unchanged_edition
from engine.workflow.export import export, export_edition
from engine.workflow.plan import Plan
from engine.workflow.runner import Runner
from engine.workflow.saving import open_project, save_project

HERE = Path(__file__).parent
FORMAT_1 = HERE / "format_1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_bytes())
CELLS = np.load(FORMAT_1 / "expected.npz")
NEW_NAMES = {"delivered": "map_model", "surface": "index", "classes": "susceptibility", "zones": "sieved_classes"}


@pytest.fixture(autouse=True)
def another_laptop(empty_cache, monkeypatch, tmp_path):
    empty_cache()
    monkeypatch.setenv("VERSANT_HOME", str(tmp_path / "home"))


def states(project):
    plan = Plan(project.with_inputs_checked())
    return {task.step.slot.name: plan.state(task) for task in plan.all_tasks()}


def sheet_text(folder):
    return pypdf.PdfReader(folder / "map_sheet.pdf").pages[0].extract_text()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_format_1_project_opens_whole_and_stays_so_once_saved(name, tmp_path):
    expected = EXPECTED[name]
    opened, origin = open_project(FORMAT_1 / f"{name}.versant")
    saved = save_project(opened, tmp_path / "again.versant", packed=origin.packed).path
    for project in (opened, open_project(saved)[0]):
        assert {NEW_NAMES.get(step, step): state for step, state in expected["states"].items()}.items() <= states(
            project
        ).items()
        results = Plan(project).results()
        assert results.training.winner == expected["winner"]
        for run in results.training.runs:
            np.testing.assert_allclose(run.model.index(results.samples.rows.values.T), run.fitted, atol=1e-5)
        if "cv_auc" in expected:
            assert {run: scores.cv["auc"] for run, scores in results.scores.runs.items()} == expected["cv_auc"]
        if expected["states"].get("classes") == "done":
            assert list(results.susceptibility.classes.breaks) == expected["class_breaks"]
            assert results.zoning.map.areas_km2.tolist() == expected["zoning_areas_km2"]
        if expected["states"].get("classes") == "done" and "cv_auc" in expected:
            assert results.susceptibility.auc == pytest.approx(expected["cv_auc"][expected["mapped_run"]])


@pytest.mark.parametrize("name", [name for name in EXPECTED if EXPECTED[name]["states"].get("classes") == "done"])
def test_a_format_1_project_gives_its_classes_again_without_training(name):
    project, origin = open_project(FORMAT_1 / f"{name}.versant")
    runner = Runner(project)
    results = runner.run([Results.susceptibility, Results.zoning])
    np.testing.assert_array_equal(results.susceptibility.classes.map.raster.read(), CELLS[f"{name}/classes"])
    assert not {"samples", "training", "map_model"} & set(runner.seconds)
    if origin.packed:
        np.testing.assert_array_equal(results.zoning.map.raster.read(), CELLS[f"{name}/zoning"])
        assert not runner.seconds


@pytest.mark.parametrize(("size", "side_m"), [("30 m", 30), ("200 × 100 ft", 60.96), ("0.001667 × 0.0008333°", 92.66)])
def test_the_cells_of_a_format_1_dem_are_read_in_metres(size, side_m):
    results = {"area": {"facts": [{"cell_size": size}]}}
    assert _reshaped("area", results, {}, None)["dem_cell_m"] == pytest.approx(side_m, abs=0.01)


def test_a_packed_and_approved_format_1_project_becomes_an_edition(tmp_path):
    project = open_project(FORMAT_1 / "approved.versant")[0]
    (edition,) = project.editions
    assert unchanged_edition(Plan(project)) is edition
    export(Runner(project), ["maps", "sheet"], tmp_path)
    assert EXPECTED["approved"]["stamp"] in sheet_text(tmp_path)
    with rasterio.open(tmp_path / "zoning.tif") as zoning:
        np.testing.assert_array_equal(zoning.read(1), CELLS["approved/zoning"])
    exposure = next(table for table in edition.tables if table.title == "Exposure")
    column = exposure.header.index("Buildings")
    assert sorted(row[column] for row in exposure.rows) == sorted(EXPECTED["approved"]["exposure"]["buildings"])


def test_the_signed_map_of_format_1_survives_a_change_of_every_method(raised_method, tmp_path):
    for slot in SLOTS.values():
        raised_method(slot)
    project = open_project(FORMAT_1 / "approved.versant")[0]
    export_edition(project, project.editions[0], ["maps", "sheet", "report"], tmp_path)
    with rasterio.open(tmp_path / "zoning.tif") as zoning:
        np.testing.assert_array_equal(zoning.read(1), CELLS["approved/zoning"])
    assert "APPROVED" in sheet_text(tmp_path)
    assert Plan(project).results(only_ready=True).has(Results.zoning, Results.training)


def test_an_approved_format_1_project_that_holds_no_map_is_a_draft(tmp_path):
    project = open_project(FORMAT_1 / "approved_unpacked.versant")[0]
    export(Runner(project), ["sheet"], tmp_path)
    assert "DRAFT" in sheet_text(tmp_path)
    assert "approve it again" in str(project.damage[0])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_models_of_each_format_score_as_they_did(version):
    project = open_project(HERE / f"format-{version}.versant")[0]
    analysis = next(iter(Plan(project).tasks))
    results = Plan(project).results(analysis)
    stored = results.index.raster.read()
    assert len(results.training.runs) == {1: 14, 2: 15}[version]  # every model of its time
    for run in results.training.runs:
        np.testing.assert_allclose(run.model.index(results.samples.rows.values.T), run.fitted, atol=1e-5)
    results.index.raster.path.unlink()
    remade = Runner(project).run([Results.index], analysis=analysis).index
    np.testing.assert_allclose(remade.raster.read(), stored, atol=1e-4)


def test_a_format_2_project_opens_with_its_analyses_and_its_edition(tmp_path):
    project = open_project(HERE / "format-2.versant")[0]
    assert set(states(project).values()) == {"done"}
    assert [analysis.name for analysis in project.study.analyses] == ["slides", "falls"]
    export(Runner(project), ["sheet"], tmp_path)
    assert "APPROVED" in sheet_text(tmp_path)


def test_a_renamed_field_costs_only_its_own_result(practice, tmp_path):
    path = save_project(practice.project, tmp_path / "whole.versant").path
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "altered.versant", "w") as altered:
        entries = json.loads(whole.read("project.json"))["results"]
        member = next(entry["member"] for entry in entries if entry["step"] == "samples") + ".json"
        for name in whole.namelist():
            content = whole.read(name)
            altered.writestr(name, content.replace(b'"event_weight"', b'"weight"') if name == member else content)
    project = open_project(tmp_path / "altered.versant")[0]
    assert [step for step, state in states(project).items() if state != "done"] == ["samples"]
    assert "Drawing the samples" in str(project.damage[0])
    runner = Runner(project)
    runner.run(SLOTS.values())
    assert key_of(runner.plan.results().training) == key_of(practice.plan.results().training)
    assert "training" not in runner.seconds


def test_a_changed_default_makes_nothing_done_or_stale(practice, tmp_path, monkeypatch):
    path = save_project(practice.project, tmp_path / "saved.versant").path
    zoning_settings = type(practice.project.study.zoning)
    monkeypatch.setattr(zoning_settings.model_fields["min_area_ha"], "default", 3.0)
    project = open_project(path)[0]
    assert set(states(project).values()) == {"done"}
    at_new_default = replace(project, study=project.study.set("zoning.min_area_ha", 3.0))
    assert states(at_new_default)["zoning"] == "stale"


def stored_shape(kind, shapes):
    """Names a type, and notes in `shapes` the fields and defaults of every class within it."""
    if is_dataclass(kind):
        shapes[kind.__name__] = {field.name: stored_shape(field.type, shapes) for field in fields(kind)}
    elif isinstance(kind, type) and issubclass(kind, BaseModel):
        if kind.__name__ not in shapes:
            kind.model_rebuild()
            shapes[kind.__name__] = {}
            for name, field in kind.model_fields.items():
                text = stored_shape(field.annotation, shapes)
                default = field.get_default(call_default_factory=True)
                if not field.is_required() and not isinstance(default, BaseModel):
                    text += f" = {json.dumps(plain_settings(default, str))}"
                shapes[kind.__name__][name] = text
    elif kind == Array:
        return "array"
    elif typing.get_origin(kind) is typing.Annotated:
        return stored_shape(typing.get_args(kind)[0], shapes)
    elif arguments := typing.get_args(kind):
        origin = typing.get_origin(kind)
        container = origin.__name__ if origin in (tuple, dict) else ""
        return f"{container}[{', '.join(stored_shape(argument, shapes) for argument in arguments)}]"
    return getattr(kind, "__name__", str(kind))


def test_the_stored_shape_and_the_defaults_belong_to_the_formats_version():
    shapes = {}
    shapes["results"] = {name: stored_shape(slot.kind, shapes) for name, slot in SLOTS.items()}
    for kind in (Header, Study, Edition):
        stored_shape(kind, shapes)
    path = HERE / f"format-{FORMAT_VERSION}.json"
    if os.environ.get("VERSANT_WRITE_FORMAT"):
        path.write_text(json.dumps(shapes, indent=1, sort_keys=True) + "\n")
    assert shapes == json.loads(path.read_bytes()), "see “Changing the format” in docs/project-format.md"


def test_opening_never_changes_an_old_file(tmp_path):
    path = Path(shutil.copy(FORMAT_1 / "borrowed.versant", tmp_path))
    open_project(path)
    assert path.read_bytes() == (FORMAT_1 / "borrowed.versant").read_bytes()


def test_a_factor_that_windows_takes_for_a_device_is_renamed_throughout(tmp_path):
    with zipfile.ZipFile(FORMAT_1 / "approved.versant") as old, zipfile.ZipFile(tmp_path / "a.versant", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, content.replace(b'"rain"', b'"Aux. rain"') if name.endswith(".json") else content)
    project = open_project(tmp_path / "a.versant")[0]
    assert "Aux_ rain" in [factor.name for factor in project.study.factors]
    (samples,) = [stored.record for stored in project.results.values() if stored.step.startswith("samples")]
    assert "Aux_ rain" in [column.name for column in samples.columns]


def test_a_damaged_training_never_gives_a_new_map_the_old_signature(tmp_path, monkeypatch):
    with zipfile.ZipFile(FORMAT_1 / "approved.versant") as whole, zipfile.ZipFile(tmp_path / "a.versant", "w") as bad:
        results = json.loads(whole.read("results.json"))
        results["training"]["winner"] = 3
        for name in whole.namelist():
            bad.writestr(name, json.dumps(results) if name == "results.json" else whole.read(name))
    monkeypatch.setattr(learned, "train", None)  # any training would fail
    (edition,) = open_project(tmp_path / "a.versant")[0].editions
    np.testing.assert_array_equal(edition.maps[0].codes.raster().read(), CELLS["approved/zoning"])
