import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from ordinalkit.core.links import LINKS
from ordinalkit.solvers.link import likelihood as link_likelihood
from ordinalkit.solvers.link import scaled_columns
from tests.problems import graded


def likelihood(link, nonproportional=(), convert=np.asarray):
    X, y = graded(n_rows=700, n_features=4, n_classes=4)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    own = np.array(nonproportional, dtype=int)
    return link_likelihood.LinkLikelihood(
        convert(X * (X > 0.2)), y, weights, 4, link=LINKS[link], alpha=3.0, nonproportional=own
    )


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("nonproportional", [(), (1, 3)])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_derivatives_match_finite_differences_over_several_blocks(
    link, nonproportional, convert, monkeypatch
):
    monkeypatch.setattr(scaled_columns, "_BLOCK_VALUES", 1)
    monkeypatch.setattr(scaled_columns, "_SPARSE_BLOCK_VALUES", 1)
    objective = likelihood(link, nonproportional, convert)
    noise = 0.02 * np.random.default_rng(0).normal(size=objective.size)
    point = objective(objective.start(LINKS[link]) + noise)
    for j, step in enumerate(1e-6 * np.eye(objective.size)):
        ahead, behind = objective(point.position + step), objective(point.position - step)
        assert_allclose((ahead.value - behind.value) / 2e-6, point.gradient[j], atol=1e-8)
        assert_allclose((ahead.gradient - behind.gradient) / 2e-6, point.hessian[j], atol=1e-7)


def test_the_operator_is_the_hessian(monkeypatch):
    position = likelihood("probit").start(LINKS["probit"]) + 0.1
    hessian = likelihood("probit")(position).hessian
    monkeypatch.setattr(link_likelihood, "MAX_HESSIAN_SIZE", 1)
    operator = likelihood("probit")(position).hessian
    assert_allclose([operator @ unit for unit in np.eye(len(position))], hessian, atol=1e-13)


@pytest.mark.parametrize("link", LINKS)
def test_crossed_thresholds_are_outside_the_domain(link):
    assert likelihood(link)(np.array([1.0, 0, 2, 0, 0, 0, 0])).value == np.inf
