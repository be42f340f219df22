import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordinalkit.experiments.orca.matlab import MAX_VALUES, parse_vector

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("5,10,20", [5, 10, 20]),
        ("1 2\t3", [1, 2, 3]),
        ("[1 2, 3,]", [1, 2, 3]),
        ("1:5", [1, 2, 3, 4, 5]),
        ("-3 : 3 : 3", [-3, 0, 3]),
        ("3:-1:1", [3, 2, 1]),
        ("0.1:0.1:0.3", [0.1, 0.2, 0.3]),
        ("-0.3:0.1:0", [-0.3, -0.2, -0.1, 0]),
        ("10.^(-3:1:3)", [1e-3, 1e-2, 0.1, 1, 10, 100, 1000]),
        ("2.^(-5:10:15)", [1 / 32, 32, 32768]),
        ("10 .^ [-1 1]", [0.1, 10]),
        ("1e-3", [0.001]),
        ("1.E2 .5", [100, 0.5]),
        ("1 -2", [1, -2]),
        ("1 - 2", [-1]),
        ("(1 -2)", [-1]),
        ("-2^2", [-4]),
        ("2^-1^2", [0.25]),
        ("1:2+1", [1, 2, 3]),
        ("[0 5*10.^(0:1) 1./[2 4]]", [0, 5, 50, 0.5, 0.25]),
    ],
)
def test_vectors_have_matlabs_values(text, values):
    assert parse_vector(text) == values


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1:1e12", "limit"),
        ("0:1e-300:1e300", "limit"),
        ("1:600 1:600", "limit"),
        ("system('x')", "never run as code"),
        ("__import__('os')", "never run as code"),
        ("1 2 NaN", "'NaN' is not a number"),
        ("9^9^9^9", "infinite"),
        ("(-8)^0.5", "real number"),
        ("1/0", "infinite"),
        ("1e999", "infinite"),
        ("(" * 5000, "nested"),
        ("1," * 20_000, "longer"),
        ("[1 2", "never closed"),
        ("1 2]", "out of place"),
        ("1.2.3", "out of place"),
        ("1,,2", "out of place"),
        ("1:", "should follow"),
        ("5:1", "no values"),
        ("1:0:5", "no values"),
        ("1:2:3:4", "first:step:last"),
        ("[1 2]+[1 2 3]", "cannot be combined"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_vectors_are_refused_at_once(text, reason):
    start = time.process_time()
    with pytest.raises(ValueError, match=reason):
        parse_vector(text)
    assert time.process_time() - start < 1


@quick
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([",", " ", " , ", "\t"]),
    st.sampled_from(["{}", "[{}]", "[ {} ]"]),
)
def test_any_list_of_numbers_reads_back(values, separator, form):
    assert parse_vector(form.format(separator.join(map(repr, values)))) == values


@quick
@given(st.integers(-20, 20), st.integers(-5, 5).filter(bool), st.integers(0, 20))
def test_ranges_and_powers_agree_with_python(first, step, length):
    last = first + length * np.sign(step)
    expected = list(range(first, last + np.sign(step), step))
    assert parse_vector(f"{first}:{step}:{last}") == expected
    assert parse_vector(f"2.^({first}:{step}:{last})") == [2.0**n for n in expected]
    assert parse_vector(f"{first / 10}:{step / 10}:{last / 10}") == [n / 10 for n in expected]


@pytest.mark.slow
@settings(quick, max_examples=400)
@given(st.text("0123456789.e+-*/^:, ()[]", max_size=14) | st.text(max_size=8))
def test_any_text_gives_finite_numbers_or_a_value_error(text):
    try:
        values = parse_vector(text)
    except ValueError:
        return
    assert 0 < len(values) <= MAX_VALUES
    assert np.isfinite(values).all()
