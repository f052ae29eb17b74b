"""The status bar speaks of the latest export, and of no other."""

from engine.study.file import write_study
from tests.makers import small_study


def test_an_export_that_is_cancelled_or_refused_is_not_reported_as_done(user, tmp_path):
    write_study(small_study(tmp_path), tmp_path / "study.toml")
    user.open(tmp_path / "study.toml")
    out = tmp_path / "out"
    user.workspace.export_to(["factors"], out)
    user.settle()
    assert user.workspace.status.text() == f"The results are in {out}."

    user.workspace.export_to(["factors"], out)
    user.session.cancel()
    user.settle()
    assert user.workspace.status.text() == "The export did not finish."

    (out / "samples.csv").write_text("mine")
    user.workspace.export_to(["samples"], out)
    user.settle()
    assert "samples.csv" in user.session.problem.problem
    assert user.workspace.status.text() == "The export did not finish."
