import numpy as np
import pytest

from engine.factors.gaps import without_gap_marks


@pytest.mark.parametrize(
    ("values", "is_gap"),
    [
        ([-99.9, 1200, 1500, 2100], True),
        ([-999.9, 0.5, 12, 40], True),
        ([-1, 1770, 2000, 2250], True),
        ([-1, -0.4, 0.2, 0.9], False),
        ([-1, 2, 3, 4], False),
        ([-9.99, -8, 0.5, 12], False),
    ],
)
def test_the_marks_of_weather_services_are_gaps_where_they_stand_apart(values, is_gap):
    cleaned, _notices = without_gap_marks(np.array(values), "rain")
    assert np.isnan(cleaned).tolist() == [is_gap, False, False, False]
