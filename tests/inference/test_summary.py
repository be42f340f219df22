import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import NotFittedError

from ordinalkit import POM
from ordinalkit.core.links import LINKS
from tests import clm
from tests.problems import graded
from tests.reference import results


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("table", ["wine", "housing"])
def test_matches_r(table, link):
    known = results("clm")[f"{table}_{link}"]
    summary = POM(link=link).fit(*getattr(clm, table)()).summary()
    both = pd.concat([summary.thresholds, summary.coefficients])
    close, close_fit = (1e-3, 0.02) if link == "cauchit" else (1e-5, 1e-5)
    assert both.estimate.to_dict() == pytest.approx(known["coefficients"], abs=close)
    assert both.std_error.to_dict() == pytest.approx(known["std_errors"], abs=close)
    assert summary.log_likelihood == pytest.approx(known["log_likelihood"], abs=close_fit)
    assert summary.aic == pytest.approx(known["aic"], abs=2 * close_fit)
    assert ("odds_ratio" in both) == (link == "logit")


def test_the_nominal_fit_matches_r():
    known = results("clm")["wine_nominal_contact"]
    summary = POM(nonproportional=["contactyes"]).fit(*clm.wine()).summary()
    both = pd.concat([summary.thresholds, summary.coefficients.iloc[[1, 2, 3, 4, 0]]])
    signs = [1] * 4 + [-1] * 4 + [1]
    assert_allclose(both.estimate * signs, list(known["coefficients"].values()), atol=1e-5)
    assert_allclose(both.std_error, list(known["std_errors"].values()), atol=1e-5)
    assert summary.aic == pytest.approx(known["aic"], abs=1e-5)
    assert summary.coefficients.index[1] == "contactyes [1|2]"


def test_tests_intervals_and_text():
    known = results("clm")["wine_logit"]
    summary = POM().fit(*clm.wine()).summary(confidence=0.9)
    warm = summary.coefficients.loc["tempwarm"]
    assert warm.p_value == pytest.approx(2 * stats.norm.sf(2.5031020 / 0.5286801), rel=1e-4)
    limits = stats.norm.interval(0.9, 2.5031020, 0.5286801)
    assert_allclose(warm[["odds_lower", "odds_upper"]], np.exp(limits), rtol=1e-5)
    assert summary.null_log_likelihood == pytest.approx(known["null_log_likelihood"])
    statistic = 2 * (known["log_likelihood"] - known["null_log_likelihood"])
    assert summary.null_p_value == pytest.approx(stats.chi2.sf(statistic, 2), rel=1e-5)
    assert summary.bic == pytest.approx(-2 * known["log_likelihood"] + 6 * np.log(72))
    assert summary.notes == []
    for shown in ["tempwarm", "2.5031", "4|5", "5.0064", "90% Wald", "AIC 184.984"]:
        assert shown in str(summary)


def test_aliased_columns_are_named_and_change_nothing_else():
    X, y = graded(noise=1.0)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    dummies = pd.get_dummies(np.arange(len(y)) % 3, prefix="site")
    full = pd.concat([frame.assign(one=0.1, total=frame.a + frame.b), dummies], axis=1)
    summary = POM().fit(full, y).summary()
    assert summary.aliased == ["one", "total", "site_2"]
    assert "'site_2'" in str(summary)
    reduced = POM().fit(full.drop(columns=summary.aliased), y).summary()
    assert_allclose(summary.coefficients.drop(summary.aliased), reduced.coefficients, rtol=1e-6)
    assert summary.aic == pytest.approx(reduced.aic)


def test_more_columns_than_rows():
    with pytest.warns(UserWarning, match="separation"):
        summary = POM().fit(*graded(n_rows=30, n_features=80)).summary()
    assert len(summary.aliased) == 80 - 29
    assert "Separation" in str(summary)


def test_only_constant_columns():
    summary = POM().fit(np.ones((9, 1)), np.arange(9) // 3).summary()
    assert_allclose(summary.thresholds.estimate, [-np.log(2), np.log(2)])
    assert "Aliased" in str(summary)


def test_a_penalised_fit_gives_no_p_values():
    summary = POM(alpha=1).fit(*graded()).summary()
    assert summary.coefficients.p_value.isna().all()
    assert summary.coefficients.std_error.notna().all()
    assert "p-values, AIC and BIC don't apply" in summary.notes[0]
    assert "p_value" not in str(summary)


def test_near_collinearity_is_reported():
    X, y = graded(noise=1.0)
    X[:, 2] = X[:, 0] + 1e-5 * X[:, 2]
    assert "ill-conditioned" in str(POM().fit(X, y).summary())


def test_empty_levels_and_control_characters():
    X, y = graded(noise=1.0)
    frame = pd.DataFrame(X, columns=["a\x1b[2J", "b\nc", "d"])
    summary = POM(order=[0, 1, 2, 3]).fit(frame, np.array([0, 1, 3])[y]).summary()
    assert list(summary.thresholds.index) == ["0|1", "1|3"]
    assert "no rows, and so no threshold: 2" in str(summary)
    assert "a\\x1b[2J" in str(summary)


def test_mistakes():
    with pytest.raises(NotFittedError):
        POM().summary()
    model = POM().fit(*graded())
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.summary(confidence=95)
    with pytest.raises(ValueError, match="'wald' or 'profile'"):
        model.summary(intervals="bootstrap")


@pytest.mark.parametrize("complete", [False, True])
def test_separation_names_its_columns_and_no_others(complete):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "cause"])
    y = np.digitize(X["cause"] if complete else X["a"] + random.logistic(size=200), [-0.5, 0.5])
    if not complete:
        X["cause"] = (y == 2) & (random.random(200) < 0.2)
    with pytest.warns(UserWarning, match="the column 'cause' tells"):
        model = POM().fit(X, y)
    assert "Separation: the column 'cause' tells" in model.summary().notes[0]
