import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse

from ordinalkit import POM
from tests import clm
from tests.problems import graded
from tests.reference import results


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_predicted_probabilities_and_their_errors_match_r():
    known = results("clm")["wine_logit"]["predict"]
    rows = [[row["temp"] == "warm", row["contact"] == "yes"] for row in known["rows"]]
    model = POM().fit(*clm.wine())
    assert_allclose(model.predict_proba(rows), known["probabilities"], atol=1e-6)
    assert_allclose(model.predict_proba_std_error(rows), known["std_errors"], atol=1e-6)


def test_a_saturated_model_has_the_errors_of_proportions():
    counts = np.array([[10, 20, 30], [25, 5, 10]])
    X, y = np.repeat([[0], [1]], 3, axis=0), ["low", "mid", "high"] * 2
    model = POM(link="loglog", nonproportional=[0], order=y[:3]).fit(X, y, counts.ravel())
    n = counts.sum(axis=1, keepdims=True)
    variance = counts / n * (1 - counts / n) / n
    errors = model.predict_proba_std_error(sparse.csr_array([[0], [1]]))
    assert_allclose(errors, np.sqrt(variance)[:, [2, 0, 1]], rtol=1e-6)
    effects = model.marginal_effects(X).loc["x0"]
    assert list(effects.index) == y[:3]
    assert_allclose(effects.estimate, np.diff(counts / n, axis=0)[0], rtol=1e-6)
    assert_allclose(effects.std_error, np.sqrt(variance.sum(axis=0)), rtol=1e-6)


@pytest.mark.parametrize(("link", "peer"), [("logit", sm.Logit), ("probit", sm.Probit)])
def test_marginal_effects_match_statsmodels_for_two_classes(link, peer):
    X, y = graded(n_rows=200, n_classes=2, noise=1.0)
    X = np.column_stack((100 * X[:, 0] + 2000, X[:, 1], X[:, 2] > 0))
    theirs = peer(y, sm.add_constant(X)).fit(disp=False).get_margeff(dummy=True)
    ours = POM(link=link).fit(X, y).marginal_effects(X).xs(1, level="level")
    assert_allclose(ours.estimate, theirs.margeff, rtol=1e-6)
    assert_allclose(ours.std_error, theirs.margeff_se, rtol=1e-5)
    assert ours.change.tolist() == ["per unit", "per unit", "0 to 1"]


def test_a_category_is_compared_with_its_baseline():
    X, y, weights = clm.housing()
    model = POM().fit(X, y, weights)
    effects = model.marginal_effects(X, weights, terms=clm.HOUSING_TERMS)
    high, low = (model.predict_cumulative(X.assign(InflMedium=0, InflHigh=on)) for on in (1, 0))
    expected = np.average(high - low, axis=0, weights=weights)
    assert_allclose(effects.estimate["InflHigh"].cumsum(), [*expected, 0], atol=1e-12)
