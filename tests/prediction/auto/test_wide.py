"""Very wide and sparse matrices in `auto`, and tables too large for its time limit."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import ordinalkit as ok
from benchmarks.large import wide
from ordinalkit.prediction.auto.preprocessing.time_limits import affordable_rows


@pytest.mark.slow
@pytest.mark.parametrize("density", [1.0, 0.01])
def test_a_wide_matrix_is_learnt_and_saved(density, tmp_path):
    X, y, X_test, y_test = wide(1200, 1500, density)
    auto = ok.AutoOrdinal(members=["pom"]).fit(X, y)
    assert ok.metrics.mae(y_test, auto.predict(X_test)) < 0.8
    ok.save(auto, tmp_path / "model.skops")
    np.testing.assert_array_equal(
        ok.load(tmp_path / "model.skops").predict(X_test), auto.predict(X_test)
    )


def test_sparse_input_stays_sparse():
    X, y, X_test, _ = wide(3000, 50_000, 0.0005)
    tracemalloc.start()
    ok.AutoOrdinal(members=["pom"]).fit(X, y).predict(sparse.csc_array(X_test))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.shape[0] * X.shape[1] / 20


def test_thousands_of_idle_columns_do_not_flatter_the_intervals():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1300, 3000)), rng.integers(0, 5, 1300)
    auto = ok.AutoOrdinal(members=["pom", "boosting"]).fit(X[:300], y[:300])
    low, high = auto.predict_interval(X[300:]).T
    assert np.mean((low <= y[300:]) & (y[300:] <= high)) > 0.87
    assert auto.leaderboard_.mae.min() > 0.95 * np.abs(y[:300] - 2).mean()


def test_too_many_rows_for_the_time_are_sampled_with_every_class():
    y = np.append(np.arange(9999) % 2, 2)
    rows = ok.POM()._training_data(np.zeros((10_000, 50)), y, None)
    assert affordable_rows(rows, np.inf, 0, embeds=False) is rows
    few = affordable_rows(rows, 0.02, 0, embeds=False)
    assert 1000 <= len(few) <= 1003
    assert set(few.ranks) == {0, 1, 2}
