from dataclasses import replace

import numpy as np
import pytest
from sklearn import decomposition, linear_model, preprocessing

from engine.features.classing import Classing, Evidence, frequency_ratio
from engine.features.collinearity import correlations, cramers_v, inflation_factors, stepwise_removal, tolerance
from engine.features.components import Components, components_needed
from engine.features.pipeline import fit_pipeline
from engine.study.method import FeatureSettings
from tests.makers import mixed_samples

SAMPLES = mixed_samples()
ROWS = SAMPLES.training_rows(~SAMPLES.is_test)

RIZE_VIFS = [
    2.29424,
    1.04426,
    1.10645,
    1.18195,
    2.25385,
    1.17820,
    1.11000,
    3.01434,
    1.31931,
    1.15036,
    3.61071,
    1.13473,
    1.85399,
    3.13184,
]
RIZE_TOLERANCES = [
    0.43587,
    0.95762,
    0.90379,
    0.84606,
    0.44369,
    0.84875,
    0.90090,
    0.33175,
    0.75797,
    0.86929,
    0.27695,
    0.88126,
    0.53938,
    0.31930,
]
RIZE_CLASSES = [  # shares of the area, cells of events, and frequency ratios
    ([62.17, 19.27, 9.55, 5.45, 3.56], [31, 501, 1695, 5988, 53874], [0.0008, 0.0419, 0.2858, 1.7699, 24.3733]),
    ([20.76, 40.48, 19.85, 12.06, 6.85], [2, 47, 960, 5906, 55174], [0.0001, 0.0019, 0.0779, 0.7887, 12.9727]),
    ([14.08, 53.77, 17.53, 9.36, 5.26], [0, 7, 306, 3383, 58393], [0, 0.0002, 0.0281, 0.5822, 17.8796]),
    ([13.40, 52.48, 18.47, 10.29, 5.36], [0, 5, 219, 3328, 58537], [0, 0.0001, 0.0191, 0.5209, 17.5894]),
]


def test_the_rize_studys_tables_2_and_3():
    assert list(map(tolerance, RIZE_VIFS)) == pytest.approx(RIZE_TOLERANCES, abs=1e-5)
    for areas, events, ratios in RIZE_CLASSES:
        assert frequency_ratio(np.array(events), np.array(areas)) == pytest.approx(ratios, abs=1e-3)


def test_the_lima_studys_table_5():
    variance_shares = np.array([0.377, 0.250, 0.218, 0.155])
    assert components_needed(variance_shares, 0.65) == 3
    assert components_needed(variance_shares, 0.6) == 2


def test_vif_equals_that_of_a_regression_and_removal_is_stepwise():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 4))
    values[:, 2] = values[:, 0] + 0.1 * values[:, 2]
    target = values[:, 0]
    others = values[:, 1:]
    explained = linear_model.LinearRegression().fit(others, target).score(others, target)
    assert inflation_factors(correlations(values))[0] == pytest.approx(1 / (1 - explained))
    with_copy = np.column_stack([values, values[:, 1]])
    removals = stepwise_removal(correlations(with_copy), 5)
    assert [column for column, _vif in removals] == [4, 2]


def test_cramers_v_of_a_copy_and_of_an_even_mix():
    codes = np.arange(600)
    assert cramers_v(codes % 3, (codes + 1) % 3) == pytest.approx(1)
    assert cramers_v(codes % 3, codes % 2) == pytest.approx(0)


@pytest.mark.parametrize(
    ("name", "scaler"),
    [
        ("standard", preprocessing.StandardScaler),
        ("robust", preprocessing.RobustScaler),
        ("min_max", preprocessing.MinMaxScaler),
    ],
)
def test_scaling_and_one_hot_equal_scikit_learn(name, scaler):
    inputs = fit_pipeline(ROWS, FeatureSettings(scaling=name)).inputs(ROWS.values.T).T
    np.testing.assert_allclose(inputs[:, :3], scaler().fit_transform(ROWS.values[:, :3]), atol=1e-5)
    np.testing.assert_allclose(inputs[:, 3], np.sin(np.radians(ROWS.values[:, 3])), atol=1e-5)
    one_hot = preprocessing.OneHotEncoder().fit_transform(ROWS.values[:, 4:]).toarray()
    np.testing.assert_array_equal(inputs[:, 5:], one_hot)


def test_what_training_never_saw_gives_no_extreme_input():
    beyond = np.array([[1e9], [0], [0], [-1], [77]], np.float32)
    inputs = fit_pipeline(ROWS, FeatureSettings(scaling="min_max")).inputs(beyond)[:, 0]
    assert inputs[0] == pytest.approx(1)  # a number is held within its range
    assert inputs[3:5] == pytest.approx([0, 0])  # a flat has no direction
    assert inputs[5:].sum() == pytest.approx(1)  # a new category is the average one
    assert fit_pipeline(ROWS, FeatureSettings(encoding="woe")).inputs(beyond)[-1, 0] == 0


def test_components_equal_scikit_learn():
    components = Components.fit(ROWS.columns, ROWS.values, [0, 1, 2], 1.0)
    standardised = preprocessing.scale(ROWS.values[:, :3].astype(float))
    expected = decomposition.PCA().fit(standardised)
    np.testing.assert_allclose(components.variance_shares, expected.explained_variance_ratio_, atol=1e-6)
    scores = components.of(list(ROWS.values.T)).T
    np.testing.assert_allclose(abs(scores), abs(expected.transform(standardised)), atol=1e-4)


def test_weights_of_evidence_worked_by_hand():
    evidence = Evidence(events=np.array([30, 10, 0]), cells=np.array([200, 600, 200]))
    assert evidence.positive == pytest.approx(np.log([0.75 / 0.2, 0.25 / 0.6, 0.5 / 40 / 0.2]))
    assert evidence.contrast[0] == pytest.approx(np.log(30 * 800 / (10 * 200)))
    assert evidence.deviation[0] == pytest.approx(np.sqrt(1 / 30 + 1 / 10 + 1 / 200 + 1 / 800))
    assert Evidence(events=np.array([40, 0]), cells=np.array([9999, 1])).contrast[1] == 0


def test_aspect_falls_into_eight_directions_and_flat():
    aspects_deg = np.array([0, 22, 23, 180, 338, -1], np.float32)
    assert Classing(kind="aspect", marks=[]).of(aspects_deg).tolist() == [0, 0, 1, 4, 0, 8]


def test_grouped_weights_are_sums():
    single = fit_pipeline(ROWS, FeatureSettings(encoding="woe")).inputs(ROWS.values.T)
    grouped = fit_pipeline(ROWS, FeatureSettings(encoding="grouped_woe")).inputs(ROWS.values.T)
    np.testing.assert_allclose(grouped, [single[4], single[:4].sum(axis=0)], atol=1e-6)


@pytest.mark.parametrize("as_ratios", [False, True])
def test_a_class_too_small_to_expect_an_event_weighs_nothing(as_ratios):
    tiny = np.append(ROWS.values[0, :4], 77).astype(np.float32)
    rows = replace(ROWS, area_values=np.vstack([np.tile(ROWS.area_values, (5, 1)), tiny]))
    assert fit_pipeline(rows, FeatureSettings(encoding="woe"), as_ratios).inputs(tiny[:, None])[-1] == 0
