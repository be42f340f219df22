import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor

from ordinalkit import OrdinalForest
from ordinalkit.data.rows import checked_rows
from ordinalkit.solvers.trees import forest, packed
from tests.problems import graded

both_splitters = pytest.mark.parametrize("splitter", ["best", "random"])


def rps(cumulative, y):
    return np.mean(np.sum((cumulative - (y[:, None] <= np.arange(y.max()))) ** 2, axis=1))


@both_splitters
@pytest.mark.parametrize("blanks_in_training", [True, False])
@pytest.mark.parametrize("few_splits", [0, 1000])
def test_the_arrays_predict_as_scikit_learns_trees_do(
    splitter, blanks_in_training, few_splits, monkeypatch
):
    rng = np.random.default_rng(0)
    X, X_new = rng.normal(size=(2, 200, 4)).round(1).astype(np.float32)
    targets = X[:, :2] + rng.normal(size=(200, 2))
    for each in [X_new, X][: 1 + blanks_in_training]:
        each[rng.random(each.shape) < 0.2] = np.nan
    trees = [
        DecisionTreeRegressor(splitter=splitter, min_samples_leaf=size, random_state=0)
        for size in (1, 200, 7)  # the second is one leaf
    ]
    joined = packed.joined([forest._packed(t.fit(X, targets).tree_, np.zeros(1)) for t in trees])
    packed.check_trees(joined, 4, 2)
    monkeypatch.setattr(packed, "_FEW_SPLITS", few_splits)
    assert_allclose(packed.summed(joined, X_new), sum(t.predict(X_new) for t in trees), atol=1e-12)


def test_shrinkage_follows_its_formula():
    x, y = np.arange(4.0)[:, None], [0, 0, 6, 10]
    tree = forest._packed(DecisionTreeRegressor().fit(x, y).tree_, np.array([4.0]))
    # The root's mean is 4, its halves have 0 and 8, and the upper half is split again.
    expected = [4 - 4 / 2, 4 - 4 / 2, 4 + 4 / 2 - 2 / 3, 4 + 4 / 2 + 2 / 3]
    assert_allclose(packed.summed(tree, x.astype(np.float32))[:, 0], expected)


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
