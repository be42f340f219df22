"""`tabulate` with several `by` columns, and with repeated visits."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import ordinalkit as ok
from tests.cli.commands import succeed
from tests.weekly_trial import WEEKS, weekly_trial

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = weekly_trial(160).sample(frac=1, random_state=0)
SUBJECTS = ROWS[ROWS.week == 0]
WIDE = ROWS.pivot(index=["arm", "id"], columns="week", values="y")


@pytest.fixture(scope="module")
def found():
    return ok.tabulate(ROWS, by="arm", subject="id", time="week")


def test_several_columns_are_crossed(found):
    expected = pd.crosstab([ROWS.arm, ROWS.week], ROWS.y, normalize="index").stack()
    crossed = ok.tabulate(ROWS, "y", by=["arm", "week"])
    for shares in (crossed.shares, found.shares[found.shares.column == "y"]):
        assert_allclose(shares.estimate, expected)
        assert list(zip(shares.arm, shares.week, shares.level, strict=True)) == list(expected.index)
    assert "by arm and week" in str(crossed)


def test_the_first_table_counts_each_subject_once(found):
    means = SUBJECTS.groupby("arm").age.agg(["size", "mean", "var"])
    assert_allclose(found.numbers[["n", "mean"]], means[["size", "mean"]])
    differences = found.standardized_differences.set_index("column").estimate
    expected = means["mean"].diff().iloc[1] / np.sqrt(means["var"].mean())
    assert differences["age"] == pytest.approx(expected)
    shares = pd.crosstab(SUBJECTS.arm, SUBJECTS.y, normalize="index").to_numpy()[:, 1:]
    covariance = sum(np.diag(p) - np.outer(p, p) for p in shares) / 2
    gap = shares[1] - shares[0]
    assert differences["y"] == pytest.approx(np.sqrt(gap @ np.linalg.solve(covariance, gap)))


def test_a_value_that_is_written_only_once_is_the_subjects(found):
    sparse = ROWS.assign(age=ROWS.age.where(ROWS.week == 0), arm=ROWS.arm.where(ROWS.week == 0))
    other = ok.tabulate(sparse, by="arm", subject="id", time="week")
    pd.testing.assert_frame_equal(other.numbers, found.numbers)
    pd.testing.assert_frame_equal(other.shares, found.shares)


def test_a_missed_visit_is_no_dropout():
    rows = ROWS[~((ROWS.week == 1) & (ROWS.id % 5 == 0))]
    table = ok.tabulate(rows, by="arm", subject="id", time="week").dropout
    seen = rows.pivot(index=["arm", "id"], columns="week", values="y").notna()
    returns = seen.iloc[:, ::-1].cummax(axis=1)[WEEKS]
    for name, marks in {"observed": seen, "missed": returns & ~seen, "lost": ~returns}.items():
        assert table[name].tolist() == marks.groupby("arm").sum().stack().tolist()


def test_the_test_of_change_is_wilcoxons(found):
    row = found.changes.query("arm == 'control' and week == 6").iloc[0]
    pairs = WIDE.loc["control", [0, 6]].dropna()
    assert row.p_value == pytest.approx(stats.wilcoxon(pairs[6], pairs[0]).pvalue)
    assert (row.n, row.lower) == (len(pairs), (pairs[6] < pairs[0]).sum())
    weighted = ok.tabulate(ROWS.assign(w=2.5), "y", subject="id", time="week", sampling_weights="w")
    change = (WIDE[1] - WIDE[0]).dropna().loc[lambda each: each != 0]
    scores = (np.sign(change) * change.abs().rank()).reindex(WIDE[1].dropna().index, fill_value=0)
    assert np.log(weighted.changes.p_value[0]) == pytest.approx(
        np.log(stats.ttest_1samp(scores, 0).pvalue), rel=0.05
    )


def test_each_arm_has_a_panel_of_its_visits(found):
    axes = found.plot("y", ax=Figure().subplots(2))
    assert [t.get_text() for t in axes[1].get_yticklabels()] == [f"week = {w}" for w in WEEKS]


def test_with_no_time_the_rows_are_clustered():
    shares = ok.tabulate(ROWS, "y", subject="id").shares
    pd.testing.assert_frame_equal(shares, ok.tabulate(ROWS, "y", cluster="id").shares)


def test_a_repeated_visit_is_refused():
    with pytest.raises(ValueError, match="more than one row at week"):
        ok.tabulate(pd.concat([ROWS, ROWS[:1]]), subject="id", time="week")


@pytest.mark.slow
def test_the_command_can_leave_out_intervals_and_p_values(tmp_path):
    ROWS.to_csv(path := tmp_path / "trial.csv", index=False)
    words = "tabulate", path, "--by", "arm", "--subject", "id", "--time", "week"
    full = succeed(*words).stdout
    bare = succeed(*words, "--no-intervals", "--no-p-values", "--out", tmp_path / "out").stdout
    for phrase in ("95% interval", "P-values of differences"):
        assert phrase in full
        assert phrase not in bare
    assert len(pd.read_csv(tmp_path / "out" / "dropout.csv")) == 2 * len(WEEKS)
