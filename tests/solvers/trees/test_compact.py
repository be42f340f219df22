import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordinalkit as ok
from ordinalkit.solvers.trees import compact, descent, forest, packed


def rows(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = np.digitize(X[:, 0] + rng.normal(size=n_rows), [-1, 0, 1])
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y


@pytest.mark.parametrize(
    "model",
    [
        ok.OrdinalForest(n_estimators=7, splitter="random", random_state=0),
        ok.OrdinalForest(
            n_estimators=7, min_samples_leaf=130, random_state=0
        ),  # some have no split
        ok.OrdinalBoosting(n_estimators=10, random_state=0),
    ],
)
def test_the_compact_form_and_the_descent_give_the_same_sums(model):
    trees, X = model.fit(*rows(400, 0)).trees_, rows(200, 1)[0].astype(np.float32)
    own = trees["threshold"][:50]
    X[: len(own)] = own[:, None]  # the nearest float32 to some thresholds
    expected, again = packed.sum_leaf_values(trees, X), compact.expanded(compact.compacted(trees))
    packed.check_trees(again, 4, expected.shape[1])
    assert_array_equal(packed.sum_leaf_values(again, X), expected)
    nodes = descent.node_table(trees)
    assert_allclose(descent.summed_by_descent(X, trees["roots"], nodes, trees["values"]), expected)


def test_whole_steps_move_no_probability_by_1e_5_and_shrink_the_file(tmp_path, monkeypatch):
    (X, y), new = rows(1500, 0), rows(500, 1)[0]
    stepped = ok.OrdinalForest(n_estimators=20, random_state=0).fit(X, y)
    monkeypatch.setattr(forest, "in_whole_steps", np.divide)
    exact = ok.OrdinalForest(n_estimators=20, random_state=0).fit(X, y)
    assert_allclose(stepped.predict_proba(new), exact.predict_proba(new), atol=1e-5, rtol=0)
    sizes = []
    for model in (stepped, exact):
        ok.save(model, path := tmp_path / "forest.skops")
        assert_array_equal(ok.load(path).predict_proba(new), model.predict_proba(new))
        sizes.append(path.stat().st_size)
    assert sizes[0] < 0.6 * sizes[1]
