import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ordinalkit.solvers.trees import forest, growing, leaves, packed


@pytest.mark.parametrize("few_splits", [0, 1000])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_numpy_and_the_compiled_traversals_give_the_same_bits(monkeypatch, few_splits, missing):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)).astype(np.float32)
    X[rng.random(X.shape) < missing] = np.nan
    indicators = (rng.integers(4, size=(200, 1)) <= np.arange(3)).astype(float)
    settings = {"splitter": "best", "max_features": 2}
    trees = [
        growing.grow_tree(
            X, growing.sorted_rows(X), indicators, np.ones(200), rng, min_samples_leaf=n, **settings
        )
        for n in (1, 5, 20, 200)  # the last is a single leaf
    ]
    joined = packed.joined([forest._packed(tree, np.ones(1)) for tree in trees])
    monkeypatch.setattr(leaves, "_FEW_SPLITS", few_splits)
    for rows in (X, X[:1], np.asfortranarray(X)):
        assert_array_equal(packed.sum_leaf_values(joined, rows), leaves.summed_leaves(joined, rows))
