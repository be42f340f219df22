import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor

from ordinalkit import OrdinalForest
from ordinalkit.data.rows import checked_rows
from ordinalkit.solvers.trees import forest, growing, packed
from tests.problems import graded

both_splitters = pytest.mark.parametrize("splitter", ["best", "random"])


def rps(cumulative, y):
    return np.mean(np.sum((cumulative - (y[:, None] <= np.arange(y.max()))) ** 2, axis=1))


def grown(X, targets, weights=None, splitter="best", size=1):
    weights = np.ones(len(X)) if weights is None else weights
    settings = {"splitter": splitter, "max_features": X.shape[1], "min_samples_leaf": size}
    lists = growing.sorted_rows(X)
    return growing.grow_tree(X, lists, targets, weights, np.random.default_rng(0), **settings)


def table_with_blanks(share, seed=0):
    rng = np.random.default_rng(seed)
    X, X_new = rng.normal(size=(2, 300, 4)).round(2).astype(np.float32)
    targets = 1.0 * ((X[:, 0] + X[:, 1] + rng.normal(size=300))[:, None] <= [-1, 0, 1])
    X[rng.random(X.shape) < share] = np.nan
    X_new[rng.random(X.shape) < 0.2] = np.nan
    return X, targets, rng.uniform(0.5, 2, 300), X_new


@pytest.mark.parametrize("share_blank", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_best_splits_are_those_of_scikit_learn(share_blank, seed):
    X, targets, weights, _ = table_with_blanks(share_blank, seed)
    theirs = DecisionTreeRegressor(min_samples_leaf=25).fit(X, targets, weights)
    ours = grown(X, targets, weights, size=25)
    assert_allclose(ours.means[ours.reached(X)], theirs.predict(X), atol=1e-12)
    gains = ours.gains(4)
    assert_allclose(gains / gains.sum(), theirs.feature_importances_)


@both_splitters
@pytest.mark.parametrize("share_blank", [0, 0.2])
def test_a_leaf_holds_the_mean_of_its_rows_and_the_arrays_find_it(
    splitter,
    share_blank,
):
    X, targets, weights, X_new = table_with_blanks(share_blank)
    sizes = 1, 300, 7  # the second gives one leaf
    trees = [grown(X, targets, weights, splitter, size) for size in sizes]
    for tree, size in zip(trees, sizes, strict=True):
        reached = tree.reached(X)
        for leaf in np.flatnonzero(tree.children[:, 0] < 0):
            assert np.sum(reached == leaf) >= size
            mean = np.average(targets[reached == leaf], axis=0, weights=weights[reached == leaf])
            assert_allclose(tree.means[leaf], mean)
    joined = packed.joined([forest._packed(tree, np.zeros(1)) for tree in trees])
    packed.check_trees(joined, 4, 3)
    expected = sum(tree.means[tree.reached(X_new)] for tree in trees)
    assert_allclose(packed.sum_leaf_values(joined, X_new), expected, atol=1e-12)


def test_shrinkage_follows_its_formula():
    x, y = np.arange(4, dtype=np.float32)[:, None], np.array([[0, 0], [0, 0], [6, 0], [10, 1]])
    tree = forest._packed(grown(x, y), np.array([4.0]))
    # The root's mean is 4, its halves have 0 and 8, and the upper half is split again.
    expected = [4 - 4 / 2, 4 - 4 / 2, 4 + 4 / 2 - 2 / 3, 4 + 4 / 2 + 2 / 3]
    assert_allclose(packed.sum_leaf_values(tree, x.astype(np.float32))[:, 0], expected)


@both_splitters
def test_noisy_labels_are_shrunk_to_better_probabilities(splitter):
    X, y = graded(2400, noise=2)
    model = OrdinalForest(n_estimators=40, splitter=splitter, random_state=0)
    shrunk = model.fit(X[:400], y[:400]).predict_cumulative(X[400:])
    assert model.shrinkage_ >= 10
    plain = model.set_params(shrinkage=0).fit(X[:400], y[:400]).predict_cumulative(X[400:])
    assert rps(shrunk, y[400:]) < 0.95 * rps(plain, y[400:])


@both_splitters
def test_the_out_of_bag_error_less_its_noise_is_that_of_new_groups(splitter):
    X, y = graded(4000, noise=1)
    twice = np.arange(1000).repeat(2)
    model = OrdinalForest(n_estimators=30, splitter=splitter, shrinkage=0)
    model._training_data(X[twice], y[twice], None)
    cases = checked_rows(X[twice], y[twice], groups=twice)
    held_out, noise = model.fit_held_out(cases, np.arange(2000), 0)
    expected = rps(model.predict_cumulative(X[1000:]), y[1000:])
    assert rps(held_out, y[twice]) - noise.mean() == pytest.approx(expected, rel=0.07)


def test_a_large_table_gets_small_trees():
    X, y = graded(30_000, noise=2)
    model = OrdinalForest(n_estimators=2, max_samples=1000, random_state=0).fit(X, y)
    assert len(model.trees_["values"]) < 2 * 1000
    assert_array_equal(np.unique(model.predict(X)), [0, 1, 2])
