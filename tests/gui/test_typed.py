import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import InputError
from gui.widgets.typed import shown, typed_list, typed_value


@pytest.mark.parametrize("text", ["1000", "1,000", "1.000", "1 000", " 1e3 "])
def test_a_mark_in_a_whole_number_parts_thousands(text):
    assert typed_value(text, is_whole=True) == 1000


@pytest.mark.parametrize(("text", "number"), [("0,125", 0.125), ("2,5", 2.5), ("1.125", 1.125), ("1.000,5", 1000.5)])
def test_decimals(text, number):
    assert typed_value(text) == number


@pytest.mark.parametrize("text", ["1,000", "2.500", "1,125"])
def test_a_number_that_reads_both_ways_is_refused(text):
    with pytest.raises(InputError, match="thousands or a decimal"):
        typed_value(text)


@pytest.mark.parametrize("text", ["10,100", "10 100", "10,20,30", "10,100,200", "rbf,poly"])
def test_a_list_that_reads_both_ways_is_refused(text):
    with pytest.raises(InputError, match="semicolons"):
        typed_list(text)


def test_lists():
    assert typed_list("1,000; 2,000", is_whole=True) == [1000, 2000]
    assert typed_list("0,5; 2, 3;") == [0.5, 2, 3]
    assert typed_list("rbf, poly") == ["rbf", "poly"]
    with pytest.raises(InputError):
        typed_list("2,4", is_whole=True)


@given(st.lists(st.tuples(st.integers(-(10**7), 10**7), st.integers(0, 9)), min_size=1, max_size=5))
def test_what_is_shown_reads_back(parts):
    values = [digits / 10**places for digits, places in parts]
    assert typed_list(shown(values)) == values
