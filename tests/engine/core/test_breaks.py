import jenkspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.breaks import classify, find_breaks


@given(st.integers(0, 10**6), st.integers(2, 7))
def test_natural_breaks_equal_jenkspy(seed, count):
    values = np.random.default_rng(seed).gamma(2, size=200)
    assert find_breaks(values, "natural_breaks", count) == pytest.approx(jenkspy.jenks_breaks(values, count)[1:-1])


@pytest.mark.parametrize("method", ["natural_breaks", "quantiles", "equal"])
def test_a_constant_has_no_breaks(method):
    assert len(find_breaks(np.ones(9), method, 5)) == 0


def test_a_factor_that_is_mostly_at_its_maximum_keeps_a_break():
    assert find_breaks(np.arange(100) > 10, "quantiles", 5).tolist() == [0]


def test_a_value_on_a_break_is_in_the_class_below():
    assert classify(np.array([0.1, 0.25, 0.26, 1]), np.array([0.25, 0.5])).tolist() == [0, 0, 1, 2]
