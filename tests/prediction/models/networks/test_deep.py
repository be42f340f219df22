"""`OrdinalNetwork`, alone and as a member of `auto`."""

import numpy as np
import pytest

import ordinalkit as ok


def curved(n, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 4))
    return X, np.digitize(np.sin(2 * X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3], [-0.7, 0, 0.7])


def test_it_learns_a_curve_in_any_units_and_with_blanks():
    (X, y), (X_test, y_test) = curved(1500), curved(1000, 1)
    X[::50, 0] = np.nan
    model = ok.OrdinalNetwork(cv=2, random_state=0).fit(1000 * X + 1e6, y)
    assert ok.metrics.mae(y_test, model.predict(1000 * X_test + 1e6)) < 0.25


def test_threads_do_not_change_the_result():
    X, y = curved(300)
    one, two = (
        ok.OrdinalNetwork(width=128, n_epochs=3, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))


@pytest.mark.slow
@pytest.mark.parametrize("timed", [False, True])
def test_auto_leans_on_it_where_it_pays(timed):
    X, y = curved(2500)
    auto = ok.AutoOrdinal().fit(X, y, time=np.arange(2500) if timed else None)
    assert auto.weights_["network"] > 0.25
    assert "network" not in ok.AutoOrdinal().fit(X[:300], y[:300]).weights_
