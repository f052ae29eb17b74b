import pytest

from engine.results import Results
from engine.study.file import write_study
from tests.makers import POINTS, UTM, small_study


@pytest.mark.parametrize(
    ("answer", "event_zone"), [("Keep the events in the top class", 5), ("Lower the events too", 1)]
)
def test_the_window_asks_before_a_correction_lowers_an_event(user, tmp_path, answer, event_zone):
    around_event = POINTS[0].buffer(100).wkt  # at row 12 and column 12
    correction = {"wkt": around_event, "crs": UTM, "to_class": 1, "reason": "drained", "author": "A", "date": 2026}
    study = small_study(
        tmp_path, training={"runs": "lr"}, validation={"repeats": 1, "folds": 2}, zoning={"corrections": [correction]}
    )
    write_study(study, tmp_path / "study.toml")
    user.open(tmp_path / "study.toml")
    user.session.run([Results.zoning])
    banners = user.workspace.banners
    user.qtbot.waitUntil(banners.fixes.isVisible, timeout=120_000)
    assert "would lower mapped events" in banners.problem.text()
    assert not user.session.results.has(Results.zoning)

    user.go(5)
    user.qtbot.waitUntil(banners.fixes.isVisible, timeout=120_000)
    next(button for button in banners.fixes.buttons if button.text() == answer).click()
    user.qtbot.waitUntil(lambda: user.session.results.has(Results.zoning), timeout=120_000)
    assert user.session.results.zoning.map.raster.read()[12, 12:14].tolist() == [event_zone, 1]
