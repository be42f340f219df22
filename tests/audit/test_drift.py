import numpy as np
import pandas as pd
import pytest

from ordinalkit.audit.drift import find_drift


def dated_rows(seed, effect, n_rows=600):
    """Return features with a date, and ranks on which `effect(days, X, rng)` acts."""
    rng = np.random.default_rng(seed)
    days, X = np.sort(rng.integers(0, 1000, n_rows)), rng.normal(size=(n_rows, 3))
    latent = X[:, 0] + effect(days, X, rng) + rng.normal(size=n_rows)
    frame = pd.DataFrame(X).assign(date=pd.Timestamp("2020") + pd.to_timedelta(days, unit="D"))
    return frame, np.digitize(latent, np.quantile(latent, [0.25, 0.5, 0.75]))


def trend(days, X, rng):
    return days / 500


@pytest.mark.parametrize(
    "effect",
    [
        trend,
        lambda days, X, rng: X[:, 1] * (days / 500 - 1) * 1.5,
        lambda days, X, rng: rng.normal(size=40)[days // 25],
    ],
    ids=["trend", "turning slope", "swings"],
)
def test_drift_is_found_in_any_order_of_the_rows(effect):
    X, ranks = dated_rows(0, effect)
    shuffled = np.random.default_rng(0).permutation(len(X))
    assert find_drift(X.iloc[shuffled], ranks[shuffled]).column == "date"


@pytest.mark.parametrize(
    "effect",
    [
        lambda days, X, rng: 0,
        lambda days, X, rng: np.sin(2 * np.pi * days / 365.25),
        lambda days, X, rng: X[:, 1] * X[:, 2],
    ],
    ids=["none", "season", "interaction"],
)
def test_a_stationary_table_seldom_raises_an_alarm(effect):
    assert sum(find_drift(*dated_rows(seed, effect)) is not None for seed in range(30)) <= 1


def test_groups_that_are_close_in_time_are_no_drift():
    groups = np.arange(600) // 10
    X, ranks = dated_rows(0, lambda days, X, rng: rng.normal(size=60)[groups])
    assert find_drift(X, ranks) is not None
    assert find_drift(X, ranks, groups) is None


def test_rows_with_no_date_count_among_the_first():
    X, ranks = dated_rows(0, trend)
    X.loc[590:, "date"] = pd.NaT
    times = find_drift(X, ranks).timeline.values
    assert (times[590:] == times.min()).all()
