import io
import json
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.cache import key_of
from engine.core.errors import InputError
from engine.evaluation.explanation import explain
from engine.project.format import FORMAT_VERSION
from engine.project.project import Project
from engine.results import Results
from engine.workflow.plan import Plan
from engine.workflow.products import MAP_SLOTS
from engine.workflow.runner import Runner
from engine.workflow.saving import open_project, save_project
from tests.makers import HILLS, small_study, write_raster


@pytest.fixture(scope="module")
def saved(practice, tmp_path_factory):
    return save_project(practice.project, tmp_path_factory.mktemp("saved") / "study.versant").path


def states(project):
    plan = Plan(project.with_inputs_checked())
    return {task.step.slot.name: plan.state(task) for task in plan.all_tasks()}


def results_digest(project):
    return key_of({slot.name: record for slot, record in Plan(project).results().records.items()})


def rewritten(source, target, changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in dict.fromkeys([*old.namelist(), *changes]):
            new.writestr(name, changes[name] if name in changes else old.read(name))
    return target


def test_a_project_opens_as_it_was_and_remakes_its_maps_without_training(practice, saved, empty_cache):
    project, index = open_project(saved)[0], practice.plan.results().index.raster.read()
    assert (project.study, results_digest(project)) == (practice.project.study, results_digest(practice.project))
    assert set(states(project).values()) == {"done"}
    empty_cache()
    runner = Runner(project)
    np.testing.assert_array_equal(runner.run([Results.index]).index.raster.read(), index)
    assert list(runner.seconds) == ["area", "factors", "index"]


def test_moved_inputs_keep_their_results_and_are_relinked_together(practice, practice_file, tmp_path):
    home = shutil.copytree(practice_file.parent, tmp_path / "before")
    project = replace(
        practice.project, study=practice.project.study.with_paths(lambda path: home / path.name)
    ).with_inputs_checked()
    path = save_project(project, tmp_path / "study.versant").path
    moved = home.rename(tmp_path / "after")
    project = open_project(path)[0].with_inputs_checked()
    assert (len(project.missing), set(states(project).values())) == (len(project.study.paths()), {"done"})
    project = project.relinked(home / "dem.tif", moved / "dem.tif")
    assert (project.missing, set(states(project).values())) == ((), {"done"})
    shutil.copy(moved / "faults.gpkg", moved / "buildings.gpkg")
    assert [name for name, state in states(project).items() if state == "stale"] == ["exposure"]


def test_a_packed_project_opens_with_its_maps_where_there_is_nothing_else(practice, tmp_path, empty_cache, monkeypatch):
    zoning = practice.plan.results().zoning.map.raster.read()
    path = save_project(practice.project, tmp_path / "packed.versant", packed=True).path
    empty_cache()
    monkeypatch.setenv("VERSANT_HOME", str(tmp_path / "other laptop"))
    runner = Runner(open_project(path)[0])
    np.testing.assert_array_equal(runner.run(MAP_SLOTS).zoning.map.raster.read(), zoning)
    assert not runner.seconds
    assert all(
        file.is_relative_to(tmp_path / "other laptop") and file.exists() for file in runner.project.study.paths()
    )


def test_two_windows_cannot_overwrite_each_other(tmp_path):
    path = save_project(Project(), tmp_path / "shared.versant").path
    (project, first), (_project, second) = open_project(path), open_project(path)
    save_project(replace(project, study=project.study.but(name="first")), path, first)
    with pytest.raises(InputError, match="another window"):
        save_project(project, path, second)
    assert open_project(path)[0].study.name == "first"


def test_a_newer_or_damaged_project_is_named_and_left_alone(saved, tmp_path):
    newer = rewritten(saved, tmp_path / "newer.versant", {"project.json": json.dumps({"format": FORMAT_VERSION + 1})})
    (cut := tmp_path / "cut.versant").write_bytes(saved.read_bytes()[:5000])
    for path, words in ((newer, "newer version"), (cut, "damaged")):
        before = path.read_bytes()
        with pytest.raises(InputError, match=f"{path.name}.*{words}"):
            open_project(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "name", ["inputs/../../out.txt", "inputs/0/..\\..\\out.txt", "inputs//out.txt", "inputs/C:/out.txt"]
)
def test_a_packed_name_cannot_lead_out_of_its_folder(tmp_path, name):
    packed = save_project(Project(), tmp_path / "a.versant", packed=True).path
    with pytest.raises(InputError, match="leads out"):
        open_project(rewritten(packed, tmp_path / "b.versant", {name: "x"}))


def test_arrays_cannot_hold_code_or_claim_memory(saved, tmp_path):
    pickled, claimed = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([print], object))
    np.lib.format.write_array_header_1_0(claimed, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    for stream in (pickled, claimed):
        altered_file = rewritten(saved, tmp_path / "altered.versant", {"results/1/0.npy": stream.getvalue()})
        project = open_project(altered_file)[0]
        assert (states(project)["inventory"], "damaged" in str(project.damage[0])) == ("stale", True)
    with zipfile.ZipFile(
        shutil.copy(saved, tmp_path / "bomb.versant"), "a", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("results/bomb.npy", b"")
        archive.filelist[-1].file_size = 3 * 10**9
    with pytest.raises(InputError, match="too large"):
        open_project(tmp_path / "bomb.versant")


def altered(content, name, rng):
    if name.endswith(".npy"):
        array, stream = np.load(io.BytesIO(content)), io.BytesIO()
        if array.size and rng.random() < 0.7:
            extremes = (
                [-1, 0, 1, 2**31 - 1, -(2**31), array.size] if array.dtype.kind == "i" else [np.nan, np.inf, 0, -1e30]
            )
            array.flat[rng.integers(array.size)] = rng.choice(extremes)
        else:
            array = [array[:-1], array[:0], array.T, array.ravel(), array[None]][rng.integers(5)]
        np.save(stream, np.ascontiguousarray(array))
        return stream.getvalue()
    document, places = json.loads(content), []

    def collect(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            places.append((node, key))
            collect(node[key])

    collect(document)
    node, key = places[rng.integers(len(places))]
    node[key] = [-1, 0, 10**12, 1e308, "../x", None, [], {}, {"$array": 0}][rng.integers(9)]
    return json.dumps(document)


@settings(max_examples=120)
@given(seed=st.integers(0, 10**9))
def test_an_altered_project_is_refused_or_scores_without_crashing_a_kernel(tmp_path_factory, seed):
    rng, source = np.random.default_rng(seed), Path(__file__).parent / "format-1.versant"
    with zipfile.ZipFile(source) as archive:
        arrays = [name for name in archive.namelist() if name.endswith(".npy")]
        name = rng.choice(["project.json", "results.json", "results.json", *rng.choice(arrays, 4)])
        path = rewritten(
            source, tmp_path_factory.getbasetemp() / "altered.versant", {name: altered(archive.read(name), name, rng)}
        )
    try:
        found = Plan(open_project(path)[0]).results()
    except InputError as error:
        assert "altered.versant" in str(error)
        return
    for run in found.training.runs if found.has(Results.training, Results.samples) else ():
        with suppress(ValueError), np.errstate(all="ignore"):
            assert run.model.index(found.samples.rows.values[:9].T).shape == (9,)
            assert (
                run.name != "rf"
                or explain(run.model, found.samples.rows.values[:2], found.samples).values.shape[0] == 2
            )


SAVING_FOR_EVER = """
import os, sys
from dataclasses import replace
from pathlib import Path
from engine.workflow.saving import open_project, save_project
path = Path(sys.argv[1])
project = open_project(path)[0]
for _kill in sys.stdin:
    if not (child := os.fork()):
        print(os.getpid(), flush=True)
        while True:
            save_project(replace(project, study=project.study.but(name="saved")), path)
    os.waitpid(child, 0)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it forks, to spare 200 starts")
def test_200_kills_during_saves_lose_nothing(tmp_path):
    import os
    import signal

    path = Path(shutil.copy(Path(__file__).parent / "format-1.versant", tmp_path))
    expected, rng = results_digest(open_project(path)[0]), np.random.default_rng(0)
    command, root = [sys.executable, "-c", SAVING_FOR_EVER, path], Path(__file__).parents[3]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=root) as saver:
        for kill in range(200):
            print(file=saver.stdin, flush=True)
            child = int(saver.stdout.readline())
            time.sleep(rng.uniform(0, 0.15) if kill else 2)
            os.kill(child, signal.SIGKILL)
            assert results_digest(open_project(path)[0]) == expected
    assert open_project(path)[0].study.name == "saved"
    assert list(tmp_path.glob("~*")), "no kill fell within a save"


@pytest.mark.skipif(sys.platform == "win32", reason="no file can have such a name there")
def test_a_name_that_could_not_be_unpacked_is_refused_before_packing(tmp_path):
    study = small_study(tmp_path, area={"dem": write_raster(tmp_path / "dem 12:30.tif", HILLS)})
    with pytest.raises(InputError, match=r"12:30.*Rename"):
        save_project(Project(study), tmp_path / "packed.versant", packed=True)
