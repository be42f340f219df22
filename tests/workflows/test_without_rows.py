"""The model that a default comparison hands over holds no training row."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import ordinalkit as ok
from ordinalkit.workflows import training_rows
from ordinalkit.workflows.compare import ranking

pytestmark = [pytest.mark.filterwarnings("ignore::UserWarning"), pytest.mark.slow]


def rings(n_rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, 2))
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=np.digitize(np.hypot(*X.T), [0.9, 1.5]))


@pytest.fixture(autouse=True)
def few_default_models(monkeypatch):
    monkeypatch.setattr(ranking, "model_names", lambda *_, **__: ["svorim", "pom", "baseline"])


def compared(**options):
    return ok.compare(rings(150), "y", folds=3, n_jobs=1, **options)


@pytest.mark.slow
def test_a_kernel_winner_gets_made_up_points_and_predicts_as_well(tmp_path):
    comparison, new = compared(), rings(500, seed=1)
    assert comparison.best_name == "svorim"
    assert any("synthetic inducing points" in note for note in comparison.notes)
    with warnings.catch_warnings(record=True, action="always") as caught:
        comparison.save(tmp_path)
    assert not any("training rows" in str(each.message) for each in caught)
    saved = ok.load(tmp_path / "model.skops")
    rows = saved[0].transform(rings(150)[["a", "b"]])
    assert cdist(rows, saved[-1].support_vectors_).min() > 1e-4
    original = compared(models="svorim", keep_rows=True).best_model
    assert np.mean(saved.predict(new[["a", "b"]]) == original.predict(new[["a", "b"]])) > 0.98


@pytest.mark.slow
def test_it_gives_way_if_the_points_spoil_it(monkeypatch):
    def flat(kernel, points, X, function):
        return points, np.zeros(len(points))

    monkeypatch.setattr(training_rows, "fitted_expansion", flat)
    monkeypatch.setattr(ranking, "model_names", lambda *_, **__: ["svorim", "forest", "baseline"])
    comparison = compared()
    assert comparison.best_name == "svorim"
    assert isinstance(comparison.best_model[-1], ok.OrdinalForest)
    assert comparison.describe_best().startswith("forest")


@pytest.mark.slow
def test_with_keep_rows_a_kernel_model_keeps_its_rows_and_saving_says_so(tmp_path):
    comparison = compared(models="svorim", keep_rows=True)
    with pytest.warns(UserWarning, match="holds training rows"):
        comparison.save(tmp_path)
    assert len(ok.load(tmp_path / "model.skops")[-1].support_) > 0
