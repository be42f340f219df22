import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinalkit.core.links import LINKS
from ordinalkit.solvers.link import scaled_columns
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout

FORMS = [
    *((family, link, "flexible") for family in ("cumulative", "sequential") for link in LINKS),
    ("adjacent", "logit", "flexible"),
    ("cumulative", "logit", "equidistant"),
    ("cumulative", "probit", "symmetric"),
    ("adjacent", "logit", "symmetric"),
]


def problem(form, full):
    random = np.random.default_rng(0)
    X, scale, offset = random.normal(size=(600, 3)), random.random((600, 2)), random.random(600)
    rows = Covariates(X, scale, offset) if full else Covariates(X)
    layout = ParameterLayout(5, 3, np.array([1] * full, dtype=int), 2 * full, *form)
    ranks, weights = random.integers(0, 5, 600), random.uniform(0.5, 2, 600)
    likelihood = ExtendedLikelihood(layout, rows, ranks, weights)
    position = likelihood.start(likelihood.link) + 0.02 * random.normal(size=layout.size)
    position[layout.shared.start + layout.nonproportional] = 0
    return layout, rows, weights, likelihood, position


@pytest.mark.parametrize("form", FORMS, ids="-".join)
@pytest.mark.parametrize("full", [False, True])
def test_the_likelihood_and_its_derivatives(form, full, monkeypatch):
    monkeypatch.setattr(scaled_columns, "_BLOCK_VALUES", 1)
    layout, rows, weights, likelihood, position = problem(form, full)
    point = likelihood(position)
    for j, step in enumerate(1e-6 * np.eye(layout.size)):
        ahead, behind = likelihood(position + step), likelihood(position - step)
        assert_allclose((ahead.value - behind.value) / 2e-6, point.gradient[j], atol=1e-7)
        assert_allclose((ahead.gradient - behind.gradient) / 2e-6, point.hessian[j], atol=1e-6)

    scores = np.vstack([block for _, block in likelihood.scores(position)])
    assert_allclose(-likelihood.shares @ scores, point.gradient, atol=1e-12)
    estimates = layout.to_units(likelihood.design.centre, likelihood.spread) @ position
    own = layout.probabilities(estimates, rows)[np.arange(600), likelihood.ranks]
    assert_allclose(weights @ np.log(own), likelihood.log_likelihood(point))


@pytest.mark.parametrize("form", FORMS, ids="-".join)
def test_the_gradients_of_the_probabilities(form):
    layout, rows, weights, _, position = problem(form, True)
    values, gradients = layout.linearise(position, rows)
    assert_allclose(values.sum(axis=1), 1)
    for j, step in enumerate(1e-6 * np.eye(layout.size)):
        ahead, behind = (layout.probabilities(position + s, rows) for s in (step, -step))
        assert_allclose((ahead - behind) / 2e-6, gradients[:, :, j], atol=1e-7)
    total, gradient = layout.linearise(position, rows, weights)
    assert_allclose(total, weights @ values)
    assert_allclose(gradient, np.tensordot(weights, gradients, 1), atol=1e-10)
