"""From a typed value to a parameter, an id, a message and a line of the table."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonbench.common import units, wire
from gluonbench.common.errors import UsageError
from gluonbench.common.identity import case_id
from gluonbench.common.parameters import merge, plain
from gluonbench.options.values import parse_choices, parse_value

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
NUMBERS = st.integers(-(10**9), 10**9) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text("abx1 ,:=()[]{}", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3).map(tuple) | st.dictionaries(st.sampled_from(["a", "b"]), inner)
    ),
    max_leaves=6,
)


@quick
@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=5))
def test_every_spelling_of_a_shape_is_that_shape(sides):
    words = list(map(str, sides))
    for text in (",".join(words), "x".join(words), str(tuple(sides)), str(sides)):
        assert parse_value(text) == tuple(sides)


@quick
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_values_and_sweeps_written_as_python_are_read_back(values):
    assert repr(parse_value(repr(values[0]))) == repr(values[0])
    assert parse_choices(repr(values)) == values


@quick
@given(st.text("1x.e-,:()[]{}'\" a\u00b2\u0663", max_size=12))
def test_any_text_is_a_value_or_a_usage_error(text):
    try:
        value = parse_value(text)
    except UsageError as error:
        assert str(error).endswith(".")
    else:
        assert value is None or isinstance(value, int | float | str | tuple | dict)


@quick
@given(st.lists(VALUES, min_size=2, max_size=8))
def test_different_values_never_share_an_id(values):
    by_id = {case_id("nd.f", {"key": value}): value for value in values}
    assert all(by_id[case_id("nd.f", {"key": value})] == value for value in values)


def test_an_id_is_readable_and_ignores_order():
    assert case_id("nn.Dense", {}) == "nn.Dense"
    assert case_id("nn.Dense", {"units": 4, "data": (8, 16)}) == "nn.Dense[data=8x16,units=4]"
    lookalikes = [8, (8,), "8", "8x", True, "true", None, "null", 8.5]
    assert len({case_id("f", {"a": value}) for value in lookalikes}) == len(lookalikes)


def test_values_take_the_form_of_their_default():
    defaults = {"data": (2, 2), "rate": 0.5, "units": 1, "bias": True}
    merged = merge("f", defaults, {"data": [3.0, 4], "rate": 1, "units": 8.0, "bias": 0, "dtype": np.float16})
    assert repr(list(merged.values())) == "[(3, 4), 1.0, 8, False, 'float16', True]"


@pytest.mark.parametrize(
    "custom", [{"units": "many"}, {"run_backward": "no"}, {"dtype": "real"}, {"unit": 1}]
)
def test_a_value_of_the_wrong_form_names_its_parameter(custom):
    with pytest.raises(UsageError, match=f"parameter '{next(iter(custom))}'"):
        merge("f", {"units": 1}, custom)


def test_an_array_travels_whole_and_is_recorded_by_digest():
    array = np.arange(6, dtype="float16").reshape(2, 3)
    received = wire.decode(wire.encode({"data": array, "count": np.int64(3), "text": "a\n\u00e9"}))
    assert (received["count"], received["text"]) == (3, "a\n\u00e9")
    assert plain(received["data"]) == plain(array) != plain(array + 1)
    with pytest.raises(TypeError, match="cannot be sent"):
        wire.encode(lambda: 0)


def test_units():
    times = [units.seconds(value) for value in (26e-6, 0.00099996, 0.1, 7200)]
    assert times == ["26.0 us", "1.00 ms", "100 ms", "7200 s"]
    assert units.memory(3 * 2**29) == "1.50 GiB"
    assert units.operations(71_680) == "71.7 kFLOP"


@pytest.mark.parametrize("exponent", range(-12, 6))
@pytest.mark.parametrize("digits", [1, 1.49, 7.168, 9.996])
def test_three_digits_hold_at_any_size(digits, exponent):
    value = digits * 10**exponent
    assert float(units.three_digits(value)) == pytest.approx(value, rel=0.005, abs=0)
