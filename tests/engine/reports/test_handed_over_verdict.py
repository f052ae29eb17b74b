"""The report's verdict against logistic regression, on tables whose better model is known."""

import numpy as np
import pandas as pd
import pytest

from tests.engine.reports.handed_over import assert_says, fold_aucs, run_study
from tests.makers import NORTH, UTM, WEST

ROWS = 600
DIVIDING_X = WEST + 25_000
BETTER = "It is really better than logistic regression, by #."
WORSE = "Logistic regression is better, by #."
UNCLEAR = "It is not clearly better than logistic regression: the difference is #."


def checkerboard(first, second):
    """Returns log-odds that no straight line can follow."""
    return 6 * first * second


def plane(first, second):
    """Returns log-odds that logistic regression fits exactly."""
    return 2 * first + 2 * second


def write_table(path, log_odds):
    """Writes samples in two patches, one on each side of the dividing line."""
    rng = np.random.default_rng(3)
    first, second = rng.normal(size=(2, ROWS))
    columns = {
        "x": DIVIDING_X + rng.choice([-20_000, 20_000], ROWS) + rng.uniform(-1000, 1000, ROWS),
        "y": NORTH + rng.uniform(-1000, 1000, ROWS),
        "first": first,
        "second": second,
        "landslide": (log_odds(first, second) + rng.logistic(size=ROWS) > 0).astype(int),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


@pytest.mark.parametrize(
    ("log_odds", "model", "params", "gap_range", "verdict"),
    [
        pytest.param(checkerboard, "rf", {"trees": 20}, (0.1, 1), BETTER, id="better"),
        pytest.param(plane, "rf", {"trees": 1, "depth": 1}, (-1, -0.1), WORSE, id="worse"),
        pytest.param(plane, "nb", {}, (-0.01, 0.01), UNCLEAR, id="unclear"),
    ],
)
def test_the_verdict_follows_the_held_out_scores(tmp_path, log_odds, model, params, gap_range, verdict):
    write_table(tmp_path / "table.csv", log_odds)
    settings = {
        "table": {"path": "table.csv", "label": "landslide", "x": "x", "y": "y", "crs": UTM},
        "validation": {"folds": 2, "repeats": 1, "test_share": 0.3},
        "training": {"runs": ["lr", model], "params": {model: params}},
        "evaluation": {"explained_rows": 20},
    }
    outputs = run_study(tmp_path, "model", settings | {"map": {"model": model}})
    baseline = run_study(tmp_path, "baseline", settings | {"map": {"model": "lr"}}, until="training")

    gap = np.mean(fold_aucs(outputs.samples, DIVIDING_X) - fold_aucs(baseline.samples, DIVIDING_X))
    assert gap_range[0] < gap < gap_range[1]
    assert outputs.results["winner"] == (model if verdict == BETTER else "lr")
    for text in outputs.report_texts:
        assert_says(text, verdict, -gap if verdict == WORSE else gap)
        for other in {BETTER, WORSE, UNCLEAR} - {verdict}:
            assert other.partition("#")[0] not in text
