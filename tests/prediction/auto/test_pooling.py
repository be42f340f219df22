import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

from ordinalkit.prediction.auto.platt_scaling import apply_link, fit_link
from ordinalkit.prediction.auto.stacking import stacking_weights


def drawn(rng, n_rows):
    score = rng.normal(size=n_rows)
    truth = expit(np.array([-1, 1]) + 2 * score[:, None])
    return score, truth, (rng.random(n_rows)[:, None] < truth).astype(float)


@pytest.mark.parametrize("seed", range(4))
def test_the_weights_are_the_optimum_on_the_simplex(seed):
    rng = np.random.default_rng(seed)
    _, truth, indicators = drawn(rng, 400)
    members = [np.clip(truth + rng.normal(0, s, truth.shape), 0, 1) for s in (0.1, 0.2, 0.3)]
    members.append(1 - truth)
    weights, noises = rng.uniform(0.5, 2, 400), np.array([0, 0.01, 0, 0])

    def objective(shares):
        errors = np.sum((np.tensordot(shares, members, 1) - indicators) ** 2, axis=1)
        return (weights @ (errors - noises @ shares**2) + 5 * np.sum((shares - 0.25) ** 2)) / 400

    one = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    expected = minimize(objective, [0.25] * 4, bounds=[(0, 1)] * 4, constraints=one, tol=1e-14).x
    expected[expected < 0.02] = 0
    found = stacking_weights(members, noises, indicators, weights)
    assert_allclose(found, expected / expected.sum(), atol=1e-5)


def test_the_link_recovers_the_truth_and_ignores_a_score_that_points_the_wrong_way():
    score, truth, indicators = drawn(np.random.default_rng(0), 20_000)
    scores = 1e4 + 30 * score[:, None, None]
    assert_allclose(
        apply_link(fit_link(scores, indicators, np.ones(20_000)), scores[:, 0]), truth, atol=0.02
    )
    link = fit_link(-scores, indicators, np.ones(20_000))
    assert_allclose(apply_link(link, -scores[:, 0]) - indicators.mean(axis=0), 0, atol=1e-3)
