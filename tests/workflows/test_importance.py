"""Permutation importance, against shuffling and scoring one column at a time."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from ordinalkit.core.scale import Scale
from ordinalkit.data.rows import Rows
from ordinalkit.metrics import scorer
from ordinalkit.workflows.compare import importance


@pytest.mark.parametrize("metric", ["mae", "rps"])
@pytest.mark.parametrize("batch_cells", [1, 10**6])
@pytest.mark.parametrize("as_frame", [True, False])
def test_batched_shuffles_give_the_same_drops(metric, batch_cells, as_frame, monkeypatch):
    monkeypatch.setattr(importance, "_BATCH_CELLS", batch_cells)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.normal(size=60), "flag": rng.integers(2, size=60), "one": 1.0})
    y = np.digitize(X.dose + X.flag, [0, 1])
    X.loc[::7, "dose"] = np.nan
    if as_frame:
        X["site"] = pd.Categorical(rng.choice(["north", "south"], 60))
    convert = pd.DataFrame if as_frame else np.asarray
    model, judge = make_pipeline(ok.PrepareColumns(), ok.POM()).fit(convert(X), y), scorer(metric)

    rng, twice, expected = np.random.default_rng(1), pd.concat([X, X], ignore_index=True), []
    for name in X:
        donors = np.concatenate([rng.permutation(60), rng.permutation(60)])
        shuffled = twice.assign(**{name: X[name].array[donors]})
        before, after = (judge(model, convert(each), np.tile(y, 2)) for each in (twice, shuffled))
        expected.append(before - after)
    rows = Rows(convert(X), y, Scale.of(y))
    found = importance._score_drops(model, rows, judge, 120, np.random.default_rng(1))
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert found[0] > 0.05
