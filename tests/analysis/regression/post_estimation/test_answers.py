import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ordinalkit as ok
from ordinalkit.inference.multiple_testing import holm
from tests.ratings import LEVELS, survey

ROWS = survey()
FORMULA = "y ~ region * wait + ns(age, 3) + sex"


@pytest.fixture(scope="module")
def fit():
    return ok.regress(FORMULA, ROWS)


@pytest.fixture(scope="module")
def clustered():
    return ok.regress(FORMULA, ROWS, cluster="clinic", sampling_weights="w")


def test_terms_are_tested_by_leaving_them_out(fit):
    tests = fit.term_tests()
    assert tests.df.to_dict() == {"ns(age, 3)": 3, "sex": 1, "region:wait": 2}
    less = ok.regress(f"{FORMULA} - region:wait", ROWS)
    statistic = 2 * (fit.log_likelihood - less.log_likelihood)
    assert tests.statistic["region:wait"] == pytest.approx(statistic)
    for table in (fit.compare(less), less.compare(fit)):
        assert table.p_value.iloc[1] == pytest.approx(stats.chi2.sf(statistic, 2))
        assert table.aic.tolist() == [less.aic, fit.aic]


def test_a_design_gets_walds_f_by_every_way_of_asking(clustered):
    names = ["region=North:wait", "region=South:wait"]
    b = clustered.coefficients.estimate[names]
    f = b @ np.linalg.solve(clustered.covariance.loc[names, names], b) / 2 * 38 / 39
    less = ok.regress(
        "y ~ region + scale(wait) + ns(age, 3) + sex",
        ROWS,
        cluster="clinic",
        sampling_weights="w",
        baseline={"region": "South"},
    )
    for row in (
        clustered.term_tests().loc["region:wait"],
        clustered.compare(less).iloc[1],
        clustered.hypothesis(", ".join(names)).loc["jointly"],
    ):
        assert (row.test, row.df) == ("Wald F", 2)
        assert (row.statistic, row.p_value) == pytest.approx((f, stats.f.sf(f, 2, 38)))
    with pytest.raises(ValueError, match="Profile intervals rest on the likelihood"):
        clustered.summary("profile")


@pytest.mark.slow
@pytest.mark.parametrize("design", [{}, {"robust": True}, {"cluster": "clinic"}], ids=str)
@pytest.mark.parametrize("test", ["proportional_odds_test", "scale_test"])
def test_a_check_is_the_comparison_with_the_wider_model(test, design):
    narrow = ok.regress("y ~ region + wait", ROWS, **design)
    wider = {"scale" if test == "scale_test" else "nonproportional": "region"}
    expected = narrow.compare(ok.regress("y ~ region + wait", ROWS, **wider, **design)).iloc[1]
    found = getattr(narrow, test)().loc["region"]
    assert found.df == expected.df == (2 if test == "scale_test" else 4)
    assert found.p_value == pytest.approx(expected.p_value)


def test_too_few_clusters_give_no_joint_test():
    few = ok.regress("y ~ factor(day) * region", ROWS.assign(g=ROWS.clinic % 3), cluster="g")
    assert few.term_tests().note.item() == "too few clusters"
    assert few.term_tests().p_value.isna().all()


def test_only_nested_models_on_the_same_rows_are_tested():
    line = ok.regress("y ~ age", ROWS)
    assert line.compare(ok.regress("y ~ bs(age, df=4)", ROWS)).df.iloc[1] == 3
    assert line.compare(ok.regress("y ~ age", ROWS, thresholds="equidistant")).df.iloc[1] == 1
    for other in (
        ok.regress("y ~ wait + sex", ROWS),
        ok.regress("y ~ age + sex", ROWS, link="probit"),
    ):
        row = line.compare(other).iloc[1]
        assert np.isnan(row.p_value)
        assert row.note.startswith("not nested")
    with pytest.raises(ValueError, match="different rows: 400 and 399"):
        line.compare(ok.regress("y ~ age + wait", ROWS.assign(wait=ROWS.wait.shift())))
    with pytest.raises(ValueError, match="different weights"):
        line.compare(ok.regress("y ~ age + wait", ROWS, weights="n"))


def test_contrasts_average_over_what_interacts_or_hold_it(fit):
    for at, wait in ((None, ROWS.wait.mean()), ({"wait": [2]}, 2)):
        row = fit.contrasts("region", at).loc["South - North"]
        text = f"region=South - region=North + {wait} * (region=South:wait - region=North:wait)"
        expected = fit.hypothesis(text).iloc[0]
        assert (row.estimate, row.p_unadjusted) == pytest.approx(
            (expected.estimate, expected.p_value)
        )
    assert len(fit.contrasts("region:sex")) == 15
    assert fit.contrasts(
        "wait", {"wait": [1, 3], "region": "east"}
    ).estimate.item() == pytest.approx(2 * fit.coefficients.estimate["wait"])
    free = ok.regress("y ~ sex", ROWS, nonproportional="sex")
    assert_allclose(free.contrasts("sex").estimate, free.coefficients.estimate)


@pytest.mark.slow
def test_holm_is_that_of_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p_values = np.random.default_rng(0).random(9) ** 3
    assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


def test_a_hypothesis_is_a_linear_equation(fit):
    row = fit.hypothesis("2 * wait - `sex=male` / 2 = 0.1").iloc[0]
    weights = pd.Series({"wait": 2, "sex=male": -0.5})
    assert row.estimate == pytest.approx(weights @ fit.coefficients.estimate[weights.index] - 0.1)
    covariance = fit.covariance.loc[weights.index, weights.index]
    assert row.std_error == pytest.approx(np.sqrt(weights @ covariance @ weights))
    assert fit.hypothesis(["wait = 0", "2 * wait = 0"]).df["jointly"] == 1
    for text, message in {
        "wiat = 0": "Did you mean 'wait'",
        "wait * wait": "linear",
        "1 = 1": "linear",
    }.items():
        with pytest.raises(ValueError, match=message):
            fit.hypothesis(text)


def test_probabilities_average_over_the_columns_left_out(clustered):
    table = clustered.probabilities({"region": ["North", "east"], "wait": [1, 4]})
    assert list(table) == ["region", "wait", "level", "estimate", "std_error", "lower", "upper"]
    assert table.level.tolist() == LEVELS * 4
    expected = ROWS.w @ clustered.predict_proba(ROWS.assign(region="North", wait=4)) / ROWS.w.sum()
    assert_allclose(table.estimate[4:8], expected)
    below = clustered.probabilities({"region": "North", "wait": 4}, cumulative=True)
    assert_allclose(below.estimate, expected.cumsum())
    assert below.std_error[2] == pytest.approx(table.std_error[7])


def test_effects_go_through_interactions_and_splines(fit):
    def mean(**changed):
        return fit.predict_proba(ROWS.assign(**changed)).mean()

    for name in ("wait", "age"):
        slope = (mean(**{name: ROWS[name] + 1e-4}) - mean(**{name: ROWS[name] - 1e-4})) / 2e-4
        assert_allclose(fit.average_effects(name).estimate, slope, atol=1e-7)
    table = fit.average_effects("region")
    assert table.change.unique().tolist() == ["east to North", "east to South"]
    assert_allclose(table.estimate[:4], mean(region="North") - mean(region="east"))
    assert_allclose(fit.average_effects("age", (30, 60)).estimate, mean(age=60) - mean(age=30))


def test_the_error_of_an_effect_is_that_of_pom():
    ours = ok.regress("y ~ wait + age", ROWS, small_sample=False).average_effects("wait")
    X = ROWS[["wait", "age"]]
    other = ok.POM().fit(X, ROWS.y).marginal_effects(X).loc["wait"]
    assert_allclose(ours[["estimate", "std_error"]], other[["estimate", "std_error"]], atol=1e-8)


def test_questions_with_no_answer_are_refused():
    fit = ok.regress("y ~ log(wait) + I(age > 40) + region + sqrt(day - 1)", ROWS)
    for ask, message in [
        (lambda: fit.probabilities({"wiat": 1}), "Did you mean 'wait'"),
        (lambda: fit.probabilities({"region": "West"}), "no category 'West'"),
        (lambda: fit.probabilities({"wait": 0}), "no value where wait = 0"),
        (lambda: fit.average_effects("age"), "moves in steps"),
        (lambda: fit.average_effects("day"), "no derivative where day = 1"),
        (lambda: fit.contrasts("wait"), "holds numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            ask()


@pytest.mark.parametrize("family", ["cumulative", "sequential"])
def test_surrogate_residuals_show_a_missing_term_and_nothing_else(family):
    rows = survey(3000)
    right = ok.regress("y ~ region * wait + age", rows, family=family).residuals()
    assert stats.kstest(right, "logistic").pvalue > 0.01
    assert abs(right.corr(rows.age)) < 0.04
    assert ok.regress("y ~ region * wait", rows, family=family).residuals().corr(rows.age) > 0.1
