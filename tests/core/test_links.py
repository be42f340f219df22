import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from ordinalkit.core.links import LINKS

DISTRIBUTIONS = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "cloglog": stats.gumbel_l,
    "loglog": stats.gumbel_r,
    "cauchit": stats.cauchy,
}
every_link = pytest.mark.parametrize("name", LINKS)


@every_link
def test_functions_match_scipy(name):
    link, known = LINKS[name], DISTRIBUTIONS[name]
    t, p = np.linspace(-6, 6, 25), np.linspace(0.01, 0.99, 9)
    assert_allclose(link.cdf(t), known.cdf(t), rtol=1e-11)
    assert_allclose(link.sf(t), known.sf(t), rtol=1e-11)
    assert_allclose(link.pdf(t), known.pdf(t), rtol=1e-11)
    assert_allclose(link.log_cdf(t), known.logcdf(t), rtol=1e-11, atol=1e-15)
    assert_allclose(link.quantile(p), known.ppf(p), atol=1e-11)


@every_link
def test_derivatives_match_finite_differences(name):
    lower = np.array([-np.inf, -2.0, -0.3, 0.5, 1.5, 0.2, -9.0, 8.0])
    upper = np.array([0.4, -1.0, 0.6, 0.7, 3.0, np.inf, -8.0, 9.0])
    at, h = LINKS[name].derivatives, 1e-6
    exact = at(lower, upper)
    by_lower = (np.array(at(lower + h, upper)) - at(lower - h, upper)) / (2 * h)
    by_upper = (np.array(at(lower, upper + h)) - at(lower, upper - h)) / (2 * h)
    numeric = [by_lower[0], by_upper[0], by_lower[1], by_upper[2], by_upper[1]]
    assert_allclose(exact[1:], numeric, rtol=2e-3, atol=1e-7)
    known = DISTRIBUTIONS[name]
    assert_allclose(np.exp(-exact.loss[:6]), (known.cdf(upper) - known.cdf(lower))[:6], rtol=1e-10)


@pytest.mark.parametrize(("name", "t"), [("logit", 900.0), ("probit", 60.0), ("loglog", 900.0)])
def test_the_loss_is_accurate_where_the_probability_underflows(name, t):
    log_sf = -t if name == "loglog" else DISTRIBUTIONS[name].logsf(t)
    loss = LINKS[name].derivatives(np.array([t, t]), np.array([np.inf, t + 50])).loss
    assert_allclose(loss, -log_sf, rtol=1e-12)


@every_link
def test_probabilities_hold_far_from_the_centre(name):
    shifts = np.array([-np.inf, -1e300, -1000, -30, 0, 30, 1000, 1e300, np.inf])
    probabilities = LINKS[name].probabilities(np.array([-1.0, 0.0, 0.0, 2.0]) - shifts[:, None])
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-14)


def test_small_probabilities_keep_their_digits_in_both_tails():
    cuts = np.array([[20.0, 21.0], [-21.0, -20.0]])
    expected = stats.norm.sf(20) - stats.norm.sf(21)
    assert_allclose(LINKS["probit"].probabilities(cuts)[:, 1], expected, rtol=1e-11)


@every_link
def test_shifted_rows_have_the_losses_and_slopes_of_their_new_ends(name):
    link, rng = LINKS[name], np.random.default_rng(0)
    lower = rng.uniform(-3, 1, 60)
    upper = lower + rng.exponential(size=60)
    lower[:10], upper[10:20] = -np.inf, np.inf
    if name == "logit":  # an outlier, whose probability underflows
        lower[-1], upper[-1] = 900, 901
    by = rng.normal(size=60)
    growth, slopes = link.shifted_loss(lower, upper)(by)
    before, after = link.derivatives(lower, upper), link.derivatives(lower - by, upper - by)
    assert_allclose(growth, after.loss - before.loss, atol=1e-10)
    assert_allclose(slopes, [after.lower, after.upper], atol=1e-10)
