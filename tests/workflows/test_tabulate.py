"""`tabulate`: against R's survey and SciPy, and on files as surveys come."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit

import ordinalkit as ok
from tests.analysis.regression.test_designs import DESIGNS, GRADES
from tests.cli.commands import refusal, succeed
from tests.reference import results, shared

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def schools(case, **given):
    path = shared(f"data/tables/{case['table']}")
    return ok.tabulate(path, ["grade"], order=GRADES, sampling_weights="pw", **given)


@pytest.mark.parametrize("name", [*DESIGNS, "subgroup"])
def test_shares_match_r(name):
    case = results("designs")[name]
    found = schools(case, **DESIGNS.get(name, {"cluster": "dnum", "subset": "stype == 'M'"})).shares
    np.testing.assert_allclose(found.estimate, case["shares"]["estimate"], atol=1e-6)
    np.testing.assert_allclose(found.std_error, case["shares"]["std_error"], rtol=1e-4)
    np.testing.assert_allclose(
        found[["lower", "upper"]], case["shares"]["logit_interval"], atol=1e-4
    )


def test_a_crosstab_matches_r():
    case = results("designs")["crosstab"]
    found = schools(case, by="awards", **DESIGNS["population_size"])
    assert list(found.shares)[:4] == ["column", "awards", "level", "n"]
    np.testing.assert_allclose(found.shares.estimate, np.ravel(case["estimate"]), atol=1e-6)
    np.testing.assert_allclose(found.shares.std_error, np.ravel(case["std_error"]), rtol=1e-4)
    test, expected = found.tests.iloc[0], case["rao_scott"]
    figures = [test.statistic, test.df, test.denominator_df, test.p_value]
    np.testing.assert_allclose(
        figures, [expected["F"], *expected["df"], expected["p_value"]], rtol=1e-5
    )


def test_an_averaged_probability_is_that_of_r_with_the_covariance_of_its_parts():
    case = results("designs")["averaged_probability"]
    path = shared(f"data/tables/{case['table']}")
    fit = ok.regress(case["formula"], path, cluster="dnum", sampling_weights="pw")
    found = fit.probabilities({"awards": case["at"]})[1::2]
    np.testing.assert_allclose(found.estimate, case["estimate"], atol=1e-4)

    # R adds the variances of the rows' part and of the parameters', but not their covariance.
    frame = pd.read_csv(path)
    X = np.column_stack((np.ones(len(frame)), frame.meals, frame.awards == "Yes"))
    y, w = (frame.grade == "low").to_numpy(dtype=float), frame.pw.to_numpy()
    slopes = sm.GLM(y, X, family=sm.families.Binomial(), freq_weights=w).fit().params
    p = expit(X @ slopes)
    influence = X * (w * (y - p))[:, None] @ np.linalg.inv((X.T * w * p * (1 - p)) @ X)

    def error(values):
        return np.sqrt(15 * pd.Series(values).groupby(frame.dnum).sum().var())

    for awarded, ours, of_r in zip((1, 0), found.std_error, case["std_error"], strict=True):
        X[:, 2] = awarded
        m = expit(X @ slopes)
        by_rows = w * (m - w @ m / w.sum()) / w.sum()
        by_parameters = influence @ (w * m * (1 - m) @ X) / w.sum()
        assert np.hypot(error(by_rows), error(by_parameters)) == pytest.approx(of_r, rel=1e-4)
        assert error(by_rows + by_parameters) == pytest.approx(ours, rel=1e-4)


def answers(n=300):
    rng = np.random.default_rng(0)
    arm = rng.choice(["a", "b", "c"], n)
    frame = pd.DataFrame({"id": np.arange(n), "arm": arm, "age": rng.normal(50, 9, n).round(1)})
    for k in 1, 2, 3:
        latent = rng.normal(size=n) + (arm == "c") * (k == 1)
        frame[f"q{k}"] = 1 + np.digitize(latent, [-1, -0.3, 0.3, 1 if k < 3 else 9])
    return frame


def test_independent_rows_match_scipy():
    frame = answers()
    found = ok.tabulate(frame, by="arm")
    tests = found.tests.set_index(["column", "of"])
    for name in "q1", "q3", "age":
        expected = stats.kruskal(*(own for _, own in frame.groupby("arm")[name]))
        assert tests.p_unadjusted[name, "shift"] == pytest.approx(expected.pvalue)
    expected = stats.chi2_contingency(pd.crosstab(frame.arm, frame.q1))
    assert tests.p_value["q1", "association"] == pytest.approx(3 * expected.pvalue)
    row, ages = found.shares.iloc[1], frame.age[frame.arm == "a"]
    wilson = stats.binomtest(row.n, len(ages)).proportion_ci(method="wilson")
    assert (row.lower, row.upper) == pytest.approx(tuple(wilson))
    line = found.numbers.iloc[0][["mean", "std_error", "std_dev", "median"]]
    assert line.tolist() == pytest.approx([ages.mean(), ages.sem(), ages.std(), ages.median()])


def test_a_sparse_table_gets_a_test_that_holds():
    frame = pd.DataFrame({"arm": [*"aaaaabbbb"], "cured": [*["yes"] * 4, *["no"] * 5]})
    expected = stats.fisher_exact(pd.crosstab(frame.arm, frame.cured)).pvalue
    assert ok.tabulate(frame, by="arm").tests.p_value[0] == pytest.approx(expected, abs=0.006)


def test_counts_equal_repeated_rows():
    frame = answers()[["arm", "q1"]]
    tally = frame.value_counts().reset_index()
    whole, counted = ok.tabulate(frame, by="arm"), ok.tabulate(tally, by="arm", weights="count")
    pd.testing.assert_frame_equal(counted.shares, whole.shares)
    pd.testing.assert_frame_equal(counted.tests, whole.tests)


@pytest.mark.parametrize("design", [{}, {"cluster": "school"}])
def test_a_level_that_nobody_chose_has_an_interval(design):
    row = (
        ok.tabulate(answers().assign(school=np.arange(300) % 30), **design)
        .shares.query("column == 'q3'")
        .iloc[-1]
    )
    assert (row.level, row.n, row.estimate, row.lower) == (5, 0, 0, 0)
    assert 0.01 < row.upper < 0.03


@pytest.mark.slow
def test_the_tests_under_a_design_hold_their_level():
    found = []
    for seed in range(100):
        rng, unit = np.random.default_rng(seed), np.arange(600) // 15
        q = np.digitize(rng.normal(size=40)[unit] + rng.normal(size=600), [-1, 0, 1])
        frame = pd.DataFrame({"q": q, "unit": unit, "arm": unit % 2})
        found.append(ok.tabulate(frame, by="arm", cluster="unit").tests.p_value < 0.05)
    assert np.all(np.mean(found, axis=0) < 0.11)


@pytest.fixture
def spss(tmp_path):
    frame = answers().astype({"q1": float})
    frame.loc[:9, "q1"], frame.loc[10:14, "q1"], frame.loc[15:16, "q1"] = 8, 9, np.nan
    labels = dict(enumerate(AGREE, 1)) | {8: "Don't know", 9: "Refused"}
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "survey.sav",
        column_labels={
            f"q{k}": f"How far do you agree that $statement$ <b>{k}</b> holds?" for k in (1, 2, 3)
        },
        variable_value_labels={f"q{k}": labels for k in (1, 2, 3)},
        missing_ranges={"q1": [9]},
    )
    return path


def test_a_file_alone_is_described_with_its_non_answers_apart(spss):
    found = ok.tabulate(spss)
    assert found.shares.column.unique().tolist() == ["arm", "q1", "q2", "q3"]
    assert found.numbers.column.tolist() == ["age"]
    own = found.shares.query("column == 'q1'")
    assert (own.level.tolist(), own.n.sum()) == (AGREE, 283)
    counted = dict(zip(found.non_answers.answer, found.non_answers.n, strict=True))
    assert counted == {"Don't know": 10, "Refused": 5, "blank": 2}


def test_the_bars_have_the_shares(spss):
    found = ok.tabulate(spss)
    ax = found.plot(ax=Figure().subplots())
    widths = np.reshape([bar.get_width() for bar in ax.patches], (5, 3)).T
    np.testing.assert_allclose(widths.ravel(), 100 * found.shares.estimate[3:])
    assert ax.patches[6].get_center()[0] == pytest.approx(0)
    arms = ok.tabulate(spss, "q1", by="arm").plot(ax=Figure().subplots())
    assert len(arms.lines) == 2 * 4


@pytest.mark.slow
def test_the_command_writes_its_folder(spss, tmp_path):
    result = succeed("tabulate", spss, "--by", "arm", "--out", out := tmp_path / "out")
    assert "Strongly agree" in result.stdout
    assert len(pd.read_csv(out / "shares.csv")) == 45
    page = (out / "report.html").read_text()
    assert page.count("<img") == 4
    assert "<b>" not in page
    assert r"\$statement\$" in (out / "summary.tex").read_text()
    assert "Did you mean" in refusal("tabulate", spss, "--by", "arms")


def test_a_stack_of_imputations_counts_each_row_once():
    frame = answers()
    stack = pd.concat([frame.assign(Imputation_=m) for m in range(3)])
    pd.testing.assert_frame_equal(ok.tabulate(stack, "q1").shares, ok.tabulate(frame, "q1").shares)
    with pytest.raises(ValueError, match="no unimputed copy"):
        ok.tabulate(stack[stack.Imputation_ > 0])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"by": "age"}, "from 1 to 100"),
        ({"order": ["lo", "hi"]}, "No column holds"),
        ({"confidence": 95}, "between 0 and 1"),
    ],
)
def test_refusals(given, cause):
    with pytest.raises(ValueError, match=cause):
        ok.tabulate(answers(), **given)
