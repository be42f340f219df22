import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from ordinalkit.solvers.mixed import components
from ordinalkit.solvers.mixed.fit import fit_mixed, starting_position
from ordinalkit.solvers.mixed.fixed_part import FixedPart
from ordinalkit.solvers.mixed.likelihood import MixedLikelihood
from ordinalkit.solvers.mixed.profile import fixed_limits, standard_deviation_limits
from ordinalkit.solvers.mixed.terms import GroupEffects, RandomPart
from tests.solvers.mixed.simulation import CUTS, simulate


def fitted(objective):
    fit = fit_mixed(objective, starting_position(objective))
    assert fit.converged
    return fit


def covariance(fit):
    return fit.root @ fit.root.T


def covariance_of_effects(objective, position):
    root = objective.random.root(position[objective.fixed.size :])
    return root @ root.T


def test_a_simulation_recovers_its_parameters():
    objective = simulate("slopes", n=8000, n_groups=200, spread=0.6)
    fit = fitted(objective)
    errors = np.sqrt(covariance(fit).diagonal()[:5])
    assert (np.abs(fit.position[:5] - [*CUTS, 1, -0.5]) < 3 * errors).all()
    assert_allclose(covariance_of_effects(objective, fit.position), 0.36 * np.eye(3), atol=0.12)


def test_the_covariance_inverts_the_curvature_of_the_likelihood():
    objective = simulate("crossed", n=400, scale=True)
    fit = fitted(objective)
    steps = 1e-4 * np.eye(objective.size)
    ahead, behind = ([objective(fit.position + s * h).gradient for h in steps] for s in (1, -1))
    assert_allclose(covariance(fit), np.linalg.inv(np.subtract(ahead, behind) / 2e-4), atol=1e-4)


@pytest.mark.parametrize("kind", ["intercept", "slopes", "independent", "nested", "crossed"])
@pytest.mark.parametrize("seed", [0, 3])
def test_a_singular_fit_is_a_maximum_with_finite_errors(kind, seed):
    objective = simulate(kind, spread=0, seed=seed, link="probit")
    fit = fitted(objective)
    assert fit.ranks != objective.random.widths
    assert np.linalg.matrix_rank(covariance_of_effects(objective, fit.position)) == sum(fit.ranks)
    assert (covariance(fit).diagonal()[:5] < 0.2).all()

    def loss(position):
        return objective(position, fit.point)[1:3]

    other = optimize.minimize(loss, fit.position + 0.05, jac=True)
    assert fit.point.value <= other.fun + 1e-5


def test_a_variance_that_starts_at_zero_leaves_it():
    objective = simulate("intercept")
    start = starting_position(objective)
    start[-1] = 0
    assert fit_mixed(objective, start).point.value == pytest.approx(fitted(objective).point.value)


def test_cuts_that_would_cross_meet_instead():
    rng = np.random.default_rng(0)
    groups, z = np.arange(200) % 10, np.repeat([-1.0, 1.0], 100)
    ranks = np.digitize(rng.normal(size=10)[groups] + rng.logistic(size=200), [-1, 1])
    ranks[(z > 0) & (ranks == 1)] = 2
    options = {"link": "logit", "structure": np.eye(2), "nonproportional": z[:, None]}
    fixed = FixedPart(np.empty((200, 0)), ranks, np.ones(200), **options)
    fit = fitted(MixedLikelihood(fixed, RandomPart([GroupEffects(groups, np.ones((200, 1)))])))
    assert fit.constrained
    assert np.diff(fit.position[:2] - fit.position[2:4]) == pytest.approx(0, abs=1e-7)
    assert covariance(fit).diagonal().max() < 1


def test_a_rehearsal_on_some_groups_does_not_change_the_fit(monkeypatch):
    expected = fitted(simulate("intercept", n=24_000, n_groups=2400))
    monkeypatch.setattr(components, "_COMPONENT_ROWS", 1000)
    objective = simulate("intercept", n=24_000, n_groups=2400)
    assert objective.sample()
    fit = fitted(objective)
    assert_allclose(fit.position, expected.position, atol=1e-5)
    assert_allclose(covariance(fit), covariance(expected), atol=1e-7)


def test_profile_limits_are_where_the_likelihood_ratio_test_rejects():
    objective = simulate("slopes", n=500, n_groups=25)
    fit = fitted(objective)

    def statistic(quantity, value):
        result = optimize.minimize(
            lambda position: objective(position, fit.point)[1:3],
            fit.position,
            jac=True,
            method="SLSQP",
            constraints={"type": "eq", "fun": lambda position: quantity(position) - value},
            tol=1e-9,
        )
        return np.sqrt(2 * (result.fun - fit.point.value))

    def deviation(position):
        return np.sqrt(covariance_of_effects(objective, position)[1, 1])

    lower, upper = standard_deviation_limits(objective, fit, 0, 1, 1.96)
    assert lower < deviation(fit.position) < upper
    assert_allclose([statistic(deviation, v) for v in (lower, upper)], 1.96, atol=1e-3)
    limits = fixed_limits(objective, fit, 3, 1.96)
    assert_allclose([statistic(lambda p: p[3], v) for v in limits], 1.96, atol=1e-3)


def test_the_interval_of_a_variance_at_zero_starts_there():
    objective = simulate("intercept", spread=0, link="probit")
    lower, upper = standard_deviation_limits(objective, fitted(objective), 0, 0, 1.96)
    assert lower == 0 < upper < 1
