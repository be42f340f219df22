import numpy as np
import pytest

from ordinalkit.solvers.trees import weak_learners
from ordinalkit.solvers.trees.learner_outputs import learner_outputs
from ordinalkit.solvers.trees.weak_learners import Perceptrons, Stumps


@pytest.mark.parametrize("seed", range(10))
def test_the_stump_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    X, gains = rng.normal(size=(40, 4)).round(seed % 3), rng.normal(size=40)
    every = np.array([(j, value) for j in range(4) for value in np.unique(X[:, j])[:-1]])
    best = np.abs(learner_outputs("stump", every, X) @ gains).max()
    found = learner_outputs("stump", Stumps(X).fit(gains)[None], X) @ gains
    assert abs(found[0]) == pytest.approx(best)


def test_a_stump_splits_neighbouring_floats():
    X = np.array([[1 + 2**-52], [1 + 2**-51]])
    stump = Stumps(X).fit(np.array([-1.0, 1.0]))
    assert learner_outputs("stump", stump[None], X).tolist() == [[-1, 1]]


@pytest.mark.parametrize("shape", ["spread", "tied", "crowded", "mostly weightless"])
def test_each_line_search_finds_what_a_full_sort_finds(shape):
    rng = np.random.default_rng(0)
    for n_rows in [*range(2, 40), 500, 3000]:
        values, slope, gains = rng.normal(size=(3, n_rows))
        if shape == "tied":
            values, slope = values.round(), np.sign(slope)
        elif shape == "crowded":
            values, slope = values + 1e4, slope + 1e4
        elif shape == "mostly weightless":
            gains *= rng.random(n_rows) < 0.1
        points = np.unique(-values / slope)
        steps = np.concatenate(([points[0] - 1], (points[1:] + points[:-1]) / 2, [points[-1] + 1]))
        best = max(gains @ np.sign(values + step * slope) for step in steps)

        weights, moved = np.array([1.0, 0.0]), values.copy()
        weak_learners._coordinate_descent(
            weights, moved, np.array([[0.0, 1.0]]), slope[None], gains
        )
        assert gains @ np.sign(moved) == pytest.approx(best, abs=1e-9)
        np.testing.assert_allclose(moved, weights @ [values, slope], atol=1e-12)


@pytest.mark.parametrize("held", [10, 2_000_000])
def test_a_perceptron_nearly_separates_separable_rows(held, monkeypatch):
    monkeypatch.setattr(weak_learners, "_PROJECTED_VALUES", held)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) * [1, 3, 0.5]
    signs = np.sign(X @ [1, -0.2, 2] + 1)
    perceptron = Perceptrons(X, rng).fit(signs * rng.uniform(0.1, 1, 300))
    assert np.linalg.norm(perceptron) == pytest.approx(1)
    assert np.mean(np.sign(learner_outputs("perceptron", perceptron[None], X)) == signs) > 0.98
