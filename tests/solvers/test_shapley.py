"""Sampled Shapley values, against the definition."""

from itertools import product
from math import comb

import numpy as np
import pytest

from ordinalkit.solvers.shapley import ShapleyValueFunction

OWNERS = np.array([0, 1, 2, 3, 4, 5, 5, 6])


def rows(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    X[:, 2:4] = X[:, 2:4] > 0.5
    X[rng.random(n) < 0.2, 4] = np.nan
    return X


def smooth(X):
    """A sigmoid of a score with an interaction. The last column is ignored."""
    score = X[:, 0] + 0.3 * X[:, 1] * X[:, 2] - X[:, 3] + np.isnan(X[:, 4]) + X[:, 5] * X[:, 6] / 3
    return 2 * np.tanh(score / 3)


def rough(X):
    return 0.3 * np.sign(X[:, 0] * X[:, 1] * X[:, 5]) * (1 - X[:, 3]) + 0.2 * X[:, 2]


def by_definition(function, X, reference):
    worth = {}
    for coalition in product([False, True], repeat=7):
        hybrids = np.where(np.array(coalition)[OWNERS], X[:, None], reference)
        worth[coalition] = function(hybrids.reshape(-1, 8)).reshape(len(X), -1).mean(axis=1)
    values = np.zeros((len(X), 7))
    for coalition, column in product(worth, range(7)):
        if not coalition[column]:
            joined = (*coalition[:column], True, *coalition[column + 1 :])
            values[:, column] += (worth[joined] - worth[coalition]) / (7 * comb(6, sum(coalition)))
    return values


@pytest.mark.parametrize("function", [smooth, rough])
@pytest.mark.parametrize("n_reference", [3, 32, 100])
def test_errors_are_within_the_tolerance(function, n_reference):
    X, reference = rows(40, 1), rows(n_reference, 2)
    exact = by_definition(function, X, reference)
    games = [ShapleyValueFunction(function, reference, OWNERS, 7, seed) for seed in range(4)]
    found = np.array([game.shapley_values(X, 0.01) for game in games])
    # Sampling stops at a standard error of 0.01, which 160 errors estimate to within about 6%.
    assert np.sqrt(np.mean((found - exact) ** 2, axis=(0, 1))).max() < 0.0115
    np.testing.assert_allclose(found.sum(axis=2) - exact.sum(axis=1), 0, atol=1e-12)
    assert not found[..., 6].any()
    np.testing.assert_allclose(games[0].exact_values(X), exact, atol=1e-12)


@pytest.mark.parametrize("function", [smooth, rough])
def test_a_rows_values_do_not_depend_on_the_other_rows(function):
    def explained(X):
        return ShapleyValueFunction(function, rows(32, 2), OWNERS, 7).shapley_values(X, 0.01)

    X = rows(30, 1)
    apart = np.vstack([explained(part) for part in np.split(X, [1, 8])])
    np.testing.assert_allclose(apart, explained(X), atol=1e-12)


def test_a_smooth_function_needs_less_than_a_round_and_repeated_rows_no_more():
    def n_evaluations(X):
        sizes = []

        def counted(X):
            sizes.append(len(X))
            return smooth(X) / 2

        ShapleyValueFunction(counted, rows(32, 2), OWNERS, 7).shapley_values(X, 0.01)
        return sum(sizes) - len(X)

    X = rows(200, 1)
    assert n_evaluations(X) < 200 * 32 * 2 * 4
    assert n_evaluations(np.vstack((X, X))) == n_evaluations(X)
