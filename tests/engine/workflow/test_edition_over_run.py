"""A folder never holds an edition and a draft together."""

from dataclasses import replace

import pypdf

from engine import cli
from engine.project.project import Project
from engine.workflow import batch
from engine.workflow.approval import approve, draft_digest
from engine.workflow.export import export
from engine.workflow.runner import Runner
from tests.makers import small_study


def test_an_edition_and_a_draft_replace_each_other_whole(tmp_path):
    out = tmp_path / "out"
    study = small_study(tmp_path, training={"runs": "lr"}, validation={"repeats": 1}, reach={"enabled": False})
    runner = Runner(Project(study))
    edition = approve(runner, draft_digest(runner.plan))
    draft = replace(runner.project, study=study.set("reach.enabled", True))
    batch.run_to_folder(draft, out)
    assert (out / "reach.tif").exists()

    assert cli.main(["run", str(out / "project.versant"), "--edition", "1", "--out", str(out)], lambda: None) == 0
    signed = {name for files in edition.files.values() for name in files}
    found = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert found == signed | {"project.versant", "versant-export.json"}
    assert "reach.tif" not in found
    assert "APPROVED" in pypdf.PdfReader(out / "map_sheet.pdf").pages[0].extract_text()

    export(Runner(draft), ["maps"], out)
    assert (out / "reach.tif").exists()
    assert not (out / "map_sheet.pdf").exists()
