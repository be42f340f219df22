"""What a user who comes from R types without thinking."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from tests.ratings import survey

ROWS = survey(200)


def test_the_mean_and_sd_are_those_of_the_training_rows():
    by_hand = ok.regress("y ~ I((age - mean(age, na.rm=TRUE)) / sd(age))", ROWS)
    scaled = ok.regress("y ~ scale(age)", ROWS)
    assert_allclose(by_hand.coefficients, scaled.coefficients)
    assert_allclose(by_hand.predict_proba(ROWS[:2]), scaled.predict_proba()[:2])


def test_a_factor_may_be_called_ordered():
    fit = ok.regress("factor(y, ordered=TRUE) ~ factor(day, ordered=T)", ROWS)
    assert fit.aic == ok.regress("y ~ factor(day)", ROWS).aic
    with pytest.raises(ValueError, match="List them in `order`"):
        ok.regress("factor(y, levels=c('a', 'b')) ~ age", ROWS)


def test_a_bar_asks_for_contrasts_within_another_column():
    fit = ok.regress("y ~ region * sex + age", ROWS)
    expected = fit.contrasts("region", at={"sex": sorted(set(ROWS["sex"]))})
    pd.testing.assert_frame_equal(fit.contrasts("region | sex"), expected)
    with pytest.raises(ValueError, match="'age' holds numbers"):
        fit.contrasts("region | age")


def test_residuals_and_fitted_values_line_up_with_a_subset():
    rows = ROWS[100:].assign(age=ROWS["age"].drop(index=150))
    fit, complete = ok.regress("y ~ age", rows), rows.drop(index=150)
    assert fit.residuals().index.equals(complete.index)
    pd.testing.assert_series_equal(fit.predict(), fit.predict(complete))


def test_ifelse_may_give_text_and_ordered_categories_compare():
    rows = ROWS.assign(band=pd.cut(ROWS["age"], [0, 40, 60, 99], labels=["young", "mid", "old"]))
    expected = ok.regress("y ~ I(age > 40)", rows)
    for term in ("ifelse(age > 40, 'yes', 'no')", "I(band >= 'mid')", "I('young' < band)"):
        fit = ok.regress(f"y ~ {term}", rows)
        assert_allclose(fit.coefficients, expected.coefficients)
        assert_allclose(fit.predict_proba(rows[:1]), expected.predict_proba()[:1])
    with pytest.raises(ValueError, match="no declared order"):
        ok.regress("y ~ I(region > 'North')", rows)


def test_round_gives_what_r_prints():
    pairs = {0.15: 0.1, 0.25: 0.2, 0.35: 0.3, 0.45: 0.4, 0.55: 0.6, 0.65: 0.7, -0.15: -0.1}
    rows = ROWS.assign(x=np.resize(list(pairs), 200), r=np.resize(list(pairs.values()), 200))
    assert ok.regress("y ~ round(x, 1)", rows).aic == pytest.approx(ok.regress("y ~ r", rows).aic)
