"""``row_mean`` and ``I(name = expression)`` in formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import ordinalkit as ok
from tests.questionnaires import questionnaire

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMED = "y ~ I(mood = row_mean(q1, q2, 6 - q3, q4, min=3)) * arm"
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def survey():
    table = questionnaire(300, blanks=0.2)
    return table.assign(q3=6 - table.q3, y=table.q5, arm=np.arange(300) % 2).drop(
        columns=["q5", "q6"]
    )


def by_hand(table):
    items = table[["q1", "q2", "q3", "q4"]].assign(q3=6 - table.q3)
    return table.assign(mood=items.mean(axis=1).where(items.count(axis=1) >= 3))


def test_a_named_mean_is_a_column_in_the_fit_and_in_all_that_follows(tmp_path):
    table = survey()
    fit, expected = ok.regress(NAMED, table), ok.regress("y ~ mood * arm", by_hand(table))
    pd.testing.assert_frame_equal(fit.coefficients, expected.coefficients)
    pd.testing.assert_frame_equal(fit.average_effects("mood"), expected.average_effects("mood"))
    ok.save(fit, tmp_path / "model.skops")
    found = ok.predict_table(tmp_path / "model.skops", table[:40]).table
    assert_allclose(
        found.probability_3, ok.predict_table(expected, by_hand(table)[:40]).table.probability_3
    )
    assert list(found)[:7] == [*table, "prediction"]
    refitted = clone(fit.model).fit((rows := table.dropna(subset="y")).drop(columns="y"), rows.y)
    assert_allclose(refitted.predict_proba(table.dropna()), fit.model.predict_proba(table.dropna()))


def test_a_mean_needs_half_of_the_answers_and_the_dot_leaves_out_its_items():
    table = survey()
    fit = ok.regress("y ~ row_mean(q1, q2, q3, q4) + .", table)
    assert list(fit.coefficients.index) == ["row_mean(q1, q2, q3, q4)", "arm"]
    items = table.filter(like="q")
    table["mean"] = items.mean(axis=1).where(items.count(axis=1) >= 2)
    assert_allclose(fit.coefficients, ok.regress("y ~ mean + arm", table).coefficients)


def test_a_named_expression_keeps_what_it_learnt():
    fit = ok.regress(
        "y ~ I(z = scale(row_mean(q1, q2))) + I(high = q4 > 3) + z:arm", table := survey()
    )
    assert list(fit.coefficients.index) == ["z", "high", "z:arm"]
    rows = table.dropna()
    assert_allclose(fit.model.predict_proba(rows[:3]), fit.model.predict_proba(rows)[:3])


def test_an_item_that_lacks_a_label_is_numbered_as_its_fellows():
    table = survey().assign(q1=lambda rows: rows.q1.clip(lower=2))
    labels = table.assign(**{q: table[q].map(dict(enumerate(AGREE, 1))) for q in ("q1", "q2")})
    fits = [ok.regress("y ~ row_mean(q1, q2)", each) for each in (table, labels)]
    assert_allclose(fits[0].coefficients, fits[1].coefficients)
    assert_allclose(
        fits[0].model.predict_proba(table.dropna()[:2]),
        fits[1].model.predict_proba(labels.dropna()[:2]),
    )


def test_the_response_can_be_a_named_mean():
    table = by_hand(survey())
    fit = ok.regress("I(total = row_mean(q1, q2, 6 - q3, q4, min=3)) ~ arm", table)
    assert_allclose(fit.coefficients, ok.regress("mood ~ arm", table).coefficients)
    assert ok.predict_table(fit, table).target == "total"


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("I(arm = q1 + q2)", "already has a column 'arm'"),
        ("I(a = q1) + I(a = q2)", "to two expressions"),
        ("row_mean(q1, q2, min=3)", "from 1 to 2"),
        ("row_mean(q1)", "two or more columns"),
        ("I(a = poly(q1, 2))", "several columns|finite"),
        ("row_mean(q1, y)", "is the response"),
    ],
)
def test_mistakes_get_a_clear_message(terms, message):
    with pytest.raises(ValueError, match=message):
        ok.regress(f"y ~ {terms}", survey())
