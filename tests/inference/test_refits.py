import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from ordinalkit import POM
from tests import clm
from tests.problems import graded
from tests.reference import results


def test_profile_intervals_match_r():
    X, y, _ = clm.wine()
    table = POM().fit(X, y).summary(X, y, intervals="profile").coefficients
    known = list(results("clm")["wine_logit"]["profile_ci_95"].values())
    assert_allclose(table[["lower", "upper"]], known, atol=1e-3)
    assert_allclose(table[["odds_lower", "odds_upper"]], np.exp(known), rtol=1e-3)


@pytest.mark.filterwarnings("ignore:POM found separation")
def test_under_separation_the_profile_has_one_true_end():
    X, y = graded(n_classes=2, noise=1.0)
    marked = (y == 1) & (np.arange(len(y)) % 4 == 0)
    wide = np.column_stack((X, marked))
    model = POM().fit(wide, y)
    row = model.summary(wide, y, intervals="profile").coefficients.iloc[-1]
    assert row.upper == np.inf
    held = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), offset=row.lower * marked).fit()
    assert 2 * (model.log_likelihood_ - held.llf) == pytest.approx(stats.chi2.ppf(0.95, 1), 1e-4)


@pytest.mark.parametrize("link", ["logit", "cloglog", "cauchit"])
def test_profile_intervals_near_wald_ones_on_many_rows(link):
    X, y, weights = clm.housing()
    model = POM(link=link, nonproportional=["ContHigh"]).fit(X, y, weights)
    profile = model.summary(X, y, weights, intervals="profile").coefficients[["lower", "upper"]]
    assert_allclose(profile, model.summary().coefficients[["lower", "upper"]], atol=0.02)


def test_profile_intervals_of_slopes_that_press_on_their_neighbours():
    X, y, _ = clm.wine()
    table = POM(nonproportional=[1]).fit(X, y).summary(X, y, intervals="profile").coefficients
    assert (table.lower < table.estimate).all()
    assert (table.estimate < table.upper).all()
    assert np.isfinite(table.upper).all()


def test_the_test_of_proportional_odds_matches_r():
    X, y, weights = clm.housing()
    model = POM().fit(X, y, weights)
    table = model.proportional_odds_test(X, y.astype(str), weights, terms=clm.HOUSING_TERMS)
    known = results("clm")["housing_logit"]["nominal_test"]
    assert list(table.index) == list(known)
    expected = [[term["df"], term["lr"], term["p"]] for term in known.values()]
    assert_allclose(table[["df", "statistic", "p_value"]], expected, atol=1e-5)
    assert list(model.feature_names_in_) == list(X.columns)


def test_the_test_finds_the_column_that_breaks_proportional_odds():
    rng = np.random.default_rng(0)
    X = np.column_stack((rng.normal(size=1500), rng.integers(2, size=1500), np.ones(1500)))
    y = np.digitize(X[:, 0] + (1 + X[:, 1]) * rng.logistic(size=1500), [-1.5, 0, 1.5])
    table = POM().fit(X, y).proportional_odds_test(X, y)
    assert table.p_value["x1"] < 1e-6 < 0.001 < table.p_value["x0"]
    assert table.df.tolist() == [2, 2, 0]
    assert table.note["x2"] == "aliased"
    freed = POM(nonproportional=[1]).fit(X, y).proportional_odds_test(X, y)
    assert list(freed.index) == ["x0", "x2"]


def test_mistakes():
    X, y = graded(noise=1.0)
    model = POM().fit(X, y)
    with pytest.raises(ValueError, match="Pass X and y"):
        model.summary(intervals="profile")
    with pytest.raises(ValueError, match="that the model was fitted on"):
        model.proportional_odds_test(X[:60], y[:60])
    with pytest.raises(ValueError, match="must be a dict"):
        model.proportional_odds_test(X, y, terms=[0, 1])
    with pytest.raises(ValueError, match="alpha=0"):
        POM(alpha=1).fit(X, y).proportional_odds_test(X, y)
    with pytest.raises(ValueError, match="nothing to test"):
        POM().fit(X, y > 0).proportional_odds_test(X, y > 0)
