"""An export happens wholly or not at all, and loses nothing of the user's."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from engine.core import files
from engine.core.errors import InputError
from engine.core.progress import SILENT, Cancelled, Progress
from engine.project.project import Project
from engine.study.settings import Study
from engine.workflow.manifest import MANIFEST_NAME, UNFINISHED_NAME, holds_export
from engine.workflow.replacing import replacing_export

OLD = ("zoning.tif", "zoning.qml", "reach.tif", "zones.shp", "zones.dbf", "analyses/OLD/scenarios/storm.tif")
NEW = ("zoning.tif", "zones.shp", "zones.dbf", "tables/zoning.csv")


def export(folder, names, text, progress=SILENT):
    with replacing_export(folder, names, Project(Study()), progress) as staged:
        for name in names:
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_text(text)


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST_NAME]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


@pytest.fixture
def out(tmp_path):
    export(tmp_path / "año", OLD, "old")
    return tmp_path / "año"


def test_all_of_the_last_export_goes_with_its_side_files_and_nothing_else(out):
    for name in ("zones.qix", "zones.sbn", "zoning.tif.aux.xml", "reach.tif.ovr", "notes.txt", "zones.qml"):
        (out / name).write_text("other")
    export(out, NEW, "new")
    assert contents(out) == dict.fromkeys(NEW, "new") | {"notes.txt": "other", "zones.qml": "other"}
    assert [path.name for path in out.iterdir() if path.is_dir()] == ["tables"]


def test_a_copied_folder_is_still_ours(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "stick", copy_function=shutil.copyfile)
    export(copy, NEW, "new")
    assert contents(copy) == dict.fromkeys(NEW, "new")


@pytest.mark.parametrize("name", ["samples.csv", "results.json", "classes.tif.aux.xml"])
def test_a_file_that_no_export_wrote_is_not_replaced(out, name):
    (out / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        export(out, ["samples.csv", "results.json", "classes.tif"], "new")
    assert contents(out) == dict.fromkeys(OLD, "old") | {name: "mine"}


def test_an_edit_of_the_same_size_and_time_is_kept_with_its_layer(out):
    before = (out / "zones.dbf").stat()
    (out / "zones.dbf").write_text("OLD")
    os.utime(out / "zones.dbf", ns=(before.st_atime_ns, before.st_mtime_ns))
    (out / "zones-earlier-1.dbf").write_text("taken")
    export(out, NEW, "new")
    kept = {"zones-earlier-1.dbf": "taken", "zones-earlier-2.dbf": "OLD", "zones-earlier-2.shp": "old"}
    assert contents(out) == dict.fromkeys(NEW, "new") | kept


def test_edits_in_a_geopackage_s_journal_are_kept(tmp_path):
    export(tmp_path, ["zones.gpkg"], "old")
    (tmp_path / "zones.gpkg-wal").write_text("edits")
    export(tmp_path, ["zones.gpkg"], "new")
    kept = {"zones-earlier-1.gpkg": "old", "zones-earlier-1.gpkg-wal": "edits"}
    assert contents(tmp_path) == {"zones.gpkg": "new"} | kept


def test_an_export_into_a_run_s_folder_leaves_only_its_project(tmp_path):
    export(tmp_path, ["project.versant", "results.json", "reach.tif"], "run")
    export(tmp_path, ["zoning.tif"], "edition")
    assert contents(tmp_path) == {"project.versant": "run", "zoning.tif": "edition"}
    export(tmp_path, ["project.versant"], "next run")
    assert contents(tmp_path) == {"project.versant": "next run"}


def test_a_run_of_the_first_release_is_replaced(tmp_path):
    parts_of = {
        "project.versant": ["project.versant"],
        "report.docx": ["report.docx"],
        "reach.tif": ["reach.tif", "reach.qml"],
        "zones.shp": ["zones.shp", "zones.dbf", "zones.shx"],
    }
    stamps = {}
    for name, parts in parts_of.items():
        for part in parts:
            (tmp_path / part).write_text("old")
        stamps[name] = " ".join(f"3 {(tmp_path / part).stat().st_mtime_ns}" for part in parts)
    assert not holds_export(tmp_path)
    (tmp_path / "results.json").write_text(json.dumps({"files": stamps}))
    (tmp_path / "report.docx").write_text("edited")
    assert holds_export(tmp_path)
    names = [*NEW, "project.versant", "results.json"]
    export(tmp_path, names, "new")
    assert contents(tmp_path) == dict.fromkeys(names, "new") | {"report-earlier-1.docx": "edited"}


def test_a_cancel_at_the_last_moment_changes_nothing(out):
    def cancel(fraction, _text):
        if fraction == 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        export(out, NEW, "new", Progress(cancel))
    assert contents(out) == dict.fromkeys(OLD, "old")


@pytest.mark.parametrize("failing", range(14))
def test_a_failure_or_a_crash_at_any_move_never_mixes_two_exports(out, tmp_path, monkeypatch, failing):
    replace = Path.replace
    calls = []

    def fail_once(source, target):
        calls.append(source)
        if len(calls) == failing + 1:
            shutil.copytree(out, tmp_path / "crashed")  # as a power cut would leave it
            raise OSError(5, "Input/output error")
        return replace(source, target)

    manifest = (out / MANIFEST_NAME).read_bytes()
    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(InputError, match="could not be written"):
        export(out, NEW, "new")
    assert contents(out) == dict.fromkeys(OLD, "old")
    assert (out / MANIFEST_NAME).read_bytes() == manifest

    left = contents(tmp_path / "crashed")
    maps = {name: text for name, text in left.items() if name in (*OLD, *NEW)}
    assert len(set(maps.values())) <= 1
    assert maps == dict.fromkeys(OLD, "old") or UNFINISHED_NAME in left
    export(tmp_path / "crashed", NEW, "next")
    assert {name: text for name, text in contents(tmp_path / "crashed").items() if name[0] != "~"} == dict.fromkeys(
        NEW, "next"
    )


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
def test_an_open_table_leaves_the_old_export_whole(out, monkeypatch):
    monkeypatch.setattr(files, "_LOCK_WAITS_S", (0.01,))
    with (out / "zones.dbf").open("rb"), pytest.raises(InputError, match=r"zones\.dbf could not be written"):
        export(out, NEW, "new")
    assert contents(out) == dict.fromkeys(OLD, "old")
