from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats

from ordinalkit.core.links import LINKS
from ordinalkit.solvers.mixed import components
from ordinalkit.solvers.mixed.fit import conditional_modes, starting_position
from tests.solvers.mixed.simulation import simulate

EVERYTHING = dict.fromkeys(["weights", "scale", "nonproportional", "offset"], True)


def somewhere(objective):
    return starting_position(objective) + np.random.default_rng(1).normal(0, 0.05, objective.size)


def row_log_likelihoods(fixed, position, shifts):
    """The model's formula, written out, for flexible thresholds and the extras of EVERYTHING."""
    cuts, slopes, beta, zeta = np.split(position[: fixed.size], [3, 9, 11])
    latent = fixed.X @ beta + fixed.offset + shifts
    ends = cuts - fixed.nonproportional @ slopes.reshape(2, 3) - latent[:, None]
    below = fixed.link.cdf(ends / np.exp(fixed.scale @ zeta)[:, None])
    chances = np.diff(below, prepend=0, append=1)[np.arange(len(ends)), fixed.ranks]
    return fixed.weights * np.log(np.maximum(chances, 1e-300))


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("slopes", {"structure": True}),
        ("independent", {"weights": True}),
        ("nested", {}),
        ("crossed", EVERYTHING),
        ("intercept", {"points": 2}),
        ("slopes", {"points": 2, **EVERYTHING}),
        ("independent", {"points": 4, **EVERYTHING}),
        ("intercept", {"points": 5, "structure": True, **EVERYTHING}),
    ],
)
def test_the_gradient_agrees_with_finite_differences(kind, options, link):
    objective = simulate(kind, link=link, **options)
    point = objective(somewhere(objective))
    steps = 1e-5 * np.eye(objective.size)
    values = [[objective(point.position + s * h, point).value for h in steps] for s in (1, -1)]
    assert_allclose(point.gradient, np.subtract(*values) / 2e-5, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_quadrature_agrees_with_direct_integration(link):
    objective = simulate("intercept", n=40, n_groups=5, link=link, points=30, **EVERYTHING)
    position, groups = somewhere(objective), objective.random.components[0].pattern.effects[:, 0]
    grid = np.linspace(-8, 8, 401)
    logs = [
        np.bincount(groups, row_log_likelihoods(objective.fixed, position, position[-1] * u))
        for u in grid
    ]
    integrals = integrate.simpson(np.exp(logs).T * stats.norm.pdf(grid), x=grid)
    assert -objective(position).value == pytest.approx(np.log(integrals).sum(), abs=1e-7)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("kind", ["slope", "independent"])
def test_a_product_grid_agrees_with_a_dense_grid(kind, link):
    objective = simulate(kind, n=30, n_groups=5, link=link, points=21, **EVERYTHING)
    fixed, random, position = objective.fixed, objective.random, somewhere(objective)
    loadings = random.columns @ random.root(position[fixed.size :])
    groups = np.unique(random.components[0].pattern.effects[:, 0], return_inverse=True)[1]
    grid, integrals = np.linspace(-6.5, 6.5, 41), 0
    for u in product(grid, grid):
        logs = np.bincount(groups, row_log_likelihoods(fixed, position, loadings @ u))
        integrals += np.exp(logs - np.dot(u, u) / 2) * (grid[1] - grid[0]) ** 2 / (2 * np.pi)
    assert -objective(position).value == pytest.approx(np.log(integrals).sum(), abs=1e-6)


def test_laplace_and_the_modes_agree_with_a_general_optimiser():
    objective = simulate("slopes", n=60, n_groups=3, **EVERYTHING)
    fixed, random, position = objective.fixed, objective.random, somewhere(objective)
    root, effects = random.root(position[fixed.size :]), random.components[0].pattern.effects
    prior = stats.multivariate_normal(cov=root @ root.T)

    def loss(b):
        shifts = (b[effects] * random.columns).sum(axis=1)
        rows = row_log_likelihoods(fixed, position, shifts)
        return -rows.sum() - prior.logpdf(b.reshape(3, 3)).sum()

    best, steps = optimize.minimize(loss, np.zeros(9), jac="3-point", tol=1e-7), 1e-3 * np.eye(9)
    hessian = (
        np.array(
            [
                [
                    sum(s * t * loss(best.x + s * a + t * b) for s in (1, -1) for t in (1, -1))
                    for a in steps
                ]
                for b in steps
            ]
        )
        / 4e-6
    )
    point = objective(position)
    expected = best.fun + np.linalg.slogdet(hessian / (2 * np.pi))[1] / 2
    assert point.value == pytest.approx(expected, abs=1e-5)
    ((modes, covariances),) = conditional_modes(objective, point)
    assert_allclose(modes.ravel(), best.x, atol=1e-5)
    assert_allclose(covariances[1], np.linalg.inv(hessian)[3:6, 3:6], atol=1e-6)


@pytest.mark.parametrize("kind", ["slopes", "nested"])
def test_pieces_add_up_to_the_whole(kind, monkeypatch):
    whole = simulate(kind, **EVERYTHING)
    monkeypatch.setattr(components, "_COMPONENT_ROWS", 30)
    parts = simulate(kind, **EVERYTHING)
    assert len(parts.random.components) > 2
    one, other = (objective(somewhere(whole)) for objective in (whole, parts))
    assert other.value == pytest.approx(one.value)
    assert_allclose(other.gradient, one.gradient, atol=1e-7)
    for a, b in zip(conditional_modes(whole, one), conditional_modes(parts, other), strict=True):
        assert_allclose(a[0], b[0], atol=1e-8)
        assert_allclose(a[1], b[1], atol=1e-8)
