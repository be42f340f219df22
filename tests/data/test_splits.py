"""The container of rows, and the reading of `cv`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, TimeSeriesSplit

from ordinalkit.data.rows import checked_rows
from ordinalkit.data.splits import cv_splits, folds_or_hold_out

N = 120
X, Y = np.arange(N)[:, None], np.arange(N) % 3


def test_take_keeps_every_part_of_a_row_together():
    number = np.arange(N)
    rows = checked_rows(pd.DataFrame(X), Y, None, number + 1.0, number, number).take([7, 2])
    assert rows.X[0].tolist() == rows.groups.tolist() == rows.time.tolist() == [7, 2]
    assert rows.weights.tolist() == [8, 3]
    assert rows.labels.tolist() == [1, 2]


def test_every_form_of_cv_gives_the_same_splits_and_leaves_out_weightless_rows():
    weights = (np.arange(N) != 5) * 1.0
    rows, pairs = checked_rows(X, Y, sample_weight=weights), list(KFold(3).split(X))
    masks = [[np.isin(np.arange(N), part) for part in pair] for pair in pairs]
    expected = [[part[part != 5].tolist() for part in pair] for pair in pairs]
    for cv in (KFold(3), pairs, iter(pairs), masks, PredefinedSplit(np.arange(N) // 40)):
        assert [[part.tolist() for part in pair] for pair in cv_splits(cv, rows, 0)] == expected


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_a_group_stays_on_one_side(cv):
    rows = checked_rows(X, Y, groups=[f"patient {i // 6}" for i in range(N)])
    for train, test in cv_splits(cv, rows, 0):
        assert not set(rows.groups[train]) & set(rows.groups[test])


@pytest.mark.parametrize("groups", [None, np.arange(N) // 7, np.arange(N) % 10])
@pytest.mark.parametrize("n_times", [2, 12, N])
def test_with_time_every_split_tests_on_later_rows_and_other_groups(groups, n_times):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(N) * n_times // N, "D")
    shuffled = np.random.default_rng(0).permutation(N)
    rows = checked_rows(X, Y, groups=groups, time=days).take(shuffled)
    splits = cv_splits(5, rows, 0)
    assert len(splits) == min(5, n_times - 1)
    for train, test in splits:
        assert rows.time[train].max() < rows.time[test].min()
        assert not set(rows.units[train]) & set(rows.units[test])


def test_a_large_table_in_time_holds_out_its_latest_rows():
    n = 120_000
    rows = checked_rows(np.zeros((n, 1)), np.arange(n) % 3, time=np.arange(n))
    ((train, test),) = folds_or_hold_out(5, rows, 0)
    assert (len(train), test[0], test[-1]) == (108_000, 108_000, n - 1)


def test_splits_that_look_into_the_future_are_refused():
    rows = checked_rows(X, Y, time=np.arange(N))
    assert len(cv_splits(TimeSeriesSplit(3), rows, 0)) == 3
    with pytest.raises(ValueError, match="not all later"):
        cv_splits(KFold(3), rows, 0)


@pytest.mark.parametrize(
    ("time", "message"),
    [([1, 2], "one value for each"), ([None, *range(1, N)], "blanks"), (["soon"] * N, "dates")],
)
def test_bad_times_are_refused(time, message):
    with pytest.raises(ValueError, match=message):
        checked_rows(X, Y, time=time)
