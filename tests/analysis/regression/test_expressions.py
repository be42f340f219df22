import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordinalkit as ok
from ordinalkit.analysis.regression.expressions import read_subset
from ordinalkit.data.reading.table import Table

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.integers(1, 6, (120, 2)), columns=["q1", "q2"], dtype=float)
ROWS = ROWS.assign(x=ROWS.q1 + RANDOM.normal(0, 2, 120), q2=ROWS.q2.mask(ROWS.index < 3))
LABELS = dict(zip(range(1, 6), ["never", "rarely", "sometimes", "often", "always"], strict=True))


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path = tmp_path_factory.mktemp("spss") / "items.sav"
    pyreadstat.write_sav(ROWS, path, variable_value_labels={"q1": LABELS, "q2": LABELS})
    return path


@pytest.mark.parametrize(
    ("response", "values"),
    [
        ("I(6 - q1)", 6 - ROWS.q1),
        ("I(q1 <= 2)", ROWS.q1 <= 2),
        ("Q1 + q2", ROWS.q1 + ROWS.q2),
        ("cut(q1, c(0, 2, 3, 5))", np.digitize(ROWS.q1, [2.5, 3.5])),
    ],
)
def test_an_expression_as_the_response_is_its_column(response, values, labelled):
    expected = ok.regress("y ~ x", ROWS.assign(y=values))
    for data in ROWS, labelled:
        fit = ok.regress(f"{response} ~ x", data)
        assert_allclose(fit.coefficients, expected.coefficients)
        assert fit.n_dropped == expected.n_dropped


def test_new_rows_are_scored_by_the_expression(tmp_path):
    rows = ROWS.fillna(-7)
    ok.save(ok.regress("I(q1 + q2 > 6) ~ x", rows, missing=[-7]), tmp_path / "model.skops")
    predicted = ok.predict_table(tmp_path / "model.skops", rows)
    right = predicted.table.prediction.eq(ROWS.q1 + ROWS.q2 > 6)[3:]
    assert predicted.scores["accuracy"] == pytest.approx(right.mean())


def test_a_dot_leaves_out_the_items_of_the_response():
    assert ok.regress("I(q1 + q2) ~ .", ROWS).coefficients.index.tolist() == ["x"]


def test_ordered_categories_count_from_1_with_a_note():
    rows = ROWS.assign(q1=pd.Categorical(ROWS.q1.map(LABELS), LABELS.values(), ordered=True))
    with pytest.warns(UserWarning, match="as 1 to 5"):
        fit = ok.regress("I(6 - q1) ~ x", rows)
    assert_allclose(fit.coefficients, ok.regress("I(6 - q1) ~ x", ROWS).coefficients)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("q1 == 3 & x >= 2", (ROWS.q1 == 3) & (ROWS.x >= 2)),
        ("q1 %in% c('never', 'often')", ROWS.q1.isin([1, 4])),
        ("q1 >= 'often'", ROWS.q1 >= 4),
        ("q2 != 1", ROWS.q2 > 1),
        ("q2 == 1 | x > -100", ROWS.x > -100),
    ],
)
def test_a_condition_goes_by_codes_or_labels(condition, expected, labelled):
    assert_array_equal(read_subset(Table(labelled), condition).rows, expected)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("q1 = 3", "Compare with =="),
        ("x + 1", "not true or false"),
        ("x > 100", "No row has"),
        ("z > 1", "no column 'z'"),
        ("q1 == 'nver'", "Did you mean 'never'"),
        ("open('f')", "can't be read"),
        (3, "as text"),
    ],
)
def test_a_wrong_condition_is_explained(condition, message, labelled):
    with pytest.raises(ValueError, match=message):
        read_subset(Table(labelled), condition)
