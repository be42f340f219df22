import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ordinalkit as ok
from ordinalkit.analysis.regression.fitters import fixed
from ordinalkit.core.links import LINKS
from tests.ratings import survey

ROWS = survey()


@pytest.mark.parametrize("link", LINKS)
def test_the_plain_model_is_pom(link):
    fit = ok.regress("y ~ wait + age", ROWS, link=link, nonproportional="wait", weights="n")
    pom = ok.POM(link=link, nonproportional="wait").fit(ROWS[["wait", "age"]], ROWS.y, ROWS.n)
    assert_allclose(fit.coefficients, pom.summary().coefficients.iloc[:, :6], atol=1e-7)
    assert (fit.aic, fit.bic) == pytest.approx((pom.summary().aic, pom.summary().bic))


def test_the_sequential_family_is_a_binary_model_of_the_steps_reached():
    import statsmodels.api as sm

    ranks = ROWS.y.cat.codes
    steps = pd.concat([ROWS[ranks >= k].assign(k=k, stops=ranks == k) for k in range(3)])
    X = np.column_stack((np.eye(3)[steps.k], -steps.wait))
    other = sm.Probit(steps.stops.to_numpy(float), X, offset=-0.01 * steps.age.to_numpy()).fit(
        disp=0
    )
    fit = ok.regress("y ~ wait + offset(age / 100)", ROWS, family="sequential", link="probit")
    table = pd.concat([fit.thresholds, fit.coefficients])
    assert_allclose(table[["estimate", "std_error"]].T, [other.params, other.bse], atol=1e-6)


def test_the_adjacent_family_with_free_slopes_is_the_multinomial_model():
    import statsmodels.api as sm

    other = sm.MNLogit(ROWS.y.cat.codes.to_numpy(), sm.add_constant(ROWS.wait.to_numpy())).fit(
        disp=0
    )
    fit = ok.regress("y ~ 1", ROWS, family="adjacent", nonproportional="wait")
    assert fit.log_likelihood == pytest.approx(other.llf)
    assert_allclose(fit.coefficients.estimate.cumsum(), other.params[1], atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [{}, {"robust": True}, {"cluster": "clinic"}, {"sampling_weights": "w", "strata": "sex"}],
    ids=str,
)
def test_counts_give_the_fit_of_the_repeated_rows(settings):
    formula = "y ~ region + bs(age, df=5) + poly(wait, 2) + scale(day)"
    counted = ok.regress(formula, ROWS, weights="n", scale="sex", **settings)
    repeated = ok.regress(
        formula, ROWS.loc[ROWS.index.repeat(ROWS.n)], scale="sex", **{"cluster": "none"} | settings
    )
    assert (counted.n_rows, counted.df) == (repeated.n_rows, repeated.df)
    assert_allclose(counted.covariance, repeated.covariance, rtol=1e-6, atol=1e-10)
    assert_allclose(counted.coefficients, repeated.coefficients, atol=1e-6)


def test_a_design_matches_the_jackknife_with_reused_codes_and_an_empty_cluster():
    rows = survey(1500).assign(stratum=lambda d: d.clinic // 20, psu=lambda d: d.clinic % 20)
    rows.loc[rows.clinic == 3, "wait"] = np.nan
    fit = ok.regress("y ~ wait", rows, sampling_weights="w", strata="stratum", cluster="psu")
    assert fit.df == 39 - 2  # the empty cluster counts in the variance alone

    # An infinitesimal jackknife: the estimate's derivative by each cluster's weight.
    used = rows.dropna()
    slopes = [
        ok.POM().fit(used[["wait"]], used.y, used.w * (1 + 1e-4 * (used.clinic == k))).coef_[0]
        for k in range(40)
    ]
    moves = (np.reshape(slopes, (2, 20)) - fit.coefficients.estimate["wait"]) / 1e-4
    expected = np.sqrt(20 * moves.var(axis=1, ddof=1).sum())
    assert fit.coefficients.std_error["wait"] == pytest.approx(expected, rel=2e-3)
    statistic, p_value = fit.coefficients.loc["wait", ["statistic", "p_value"]]
    assert p_value == pytest.approx(2 * stats.t.sf(abs(statistic), 38))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cluster", "trials", "low", "high"), [("g", 200, 0.90, 0.985), (None, 30, 0, 0.8)]
)
def test_intervals_cover_with_clusters_and_not_without(cluster, trials, low, high):
    random, group, covered = np.random.default_rng(0), np.repeat(np.arange(50), 8), 0
    for _ in range(trials):
        x = random.normal(size=50)[group]
        noise = np.sqrt(0.5) * (random.normal(size=50)[group] + random.normal(size=400))
        rows = pd.DataFrame({"y": np.digitize(0.5 * x + noise, [-0.7, 0, 0.7]), "x": x, "g": group})
        row = ok.regress("y ~ x", rows, link="probit", cluster=cluster or "none").coefficients.loc[
            "x"
        ]
        covered += row["lower"] < 0.5 < row["upper"]
    assert low <= covered / trials <= high


def test_sampling_weights_do_not_count_as_rows():
    rows = ROWS.assign(w=100 * ROWS.w)
    fit = ok.regress("y ~ sex", rows, sampling_weights="w")
    assert abs(fit.coefficients.statistic.item()) < 2
    assert_allclose(
        fit.coefficients, ok.regress("y ~ sex", ROWS, sampling_weights="w").coefficients
    )
    assert fit.n_rows == len(ROWS)
    assert np.isnan([fit.log_likelihood, fit.aic, fit.bic]).all()
    assert "AIC and BIC are left out" in " ".join(fit.summary().notes)


def test_rows_with_blanks_are_left_out_and_counted_by_column():
    rows = ROWS.copy()
    rows.loc[:29, "wait"], rows.loc[20:39, "region"], rows.loc[40, "y"] = np.nan, None, np.nan
    rows.loc[50:, "w"] = np.nan  # not used
    fit = ok.regress("y ~ wait + region", rows)
    assert (fit.n_rows, fit.n_dropped) == (359, 41)
    assert_allclose(fit.coefficients, ok.regress("y ~ wait + region", ROWS[41:]).coefficients)
    assert "41 rows with blanks: 1 in 'y', 30 in 'wait', 20 in 'region'" in fit.summary().notes[0]


def test_the_baseline_does_not_depend_on_the_order_of_the_rows():
    def names(rows, formula="y ~ region", **settings):
        return ok.regress(formula, rows, **settings).coefficients.index.tolist()

    for ascending in (True, False):
        rows = ROWS.sort_values(["region", "day"], ascending=ascending)
        assert names(rows) == ["region=North", "region=South"]
        assert names(rows.assign(day=rows.day + 8), "y ~ factor(day)") == ["day=10", "day=11"]
    declared = pd.Categorical(ROWS.region, ["West", "South", "North", "east"])
    assert names(ROWS.assign(region=declared)) == ["region=North", "region=east"]
    assert names(ROWS, baseline={"Region": "north"}) == ["region=east", "region=South"]
    assert names(ROWS, "y ~ relevel(factor(day), ref = 2)") == ["day=1", "day=3"]
    assert names(ROWS, "y ~ C(day)", baseline={"day": 3}) == ["day=1", "day=2"]


def test_separation_names_its_columns():
    rows = ROWS.assign(vip=(ROWS.y == "high") & (ROWS.day == 1))
    with pytest.warns(UserWarning, match="the column 'vip=True' tells"):
        fit = ok.regress("y ~ wait + vip + region", rows)
    assert not fit.converged
    notes = " ".join(fit.summary().notes)
    assert "Separation: the column 'vip=True'" in notes
    assert "no row has vip=True with y=low" in notes
    limits = fit.summary("profile").coefficients.loc["vip=True"]
    assert 0 < limits["lower"] < limits["upper"] == np.inf


def test_an_empty_cell_is_stated_and_gets_no_answer():
    rows = ROWS[(ROWS.region != "South") | (ROWS.sex != "male")]
    fit = ok.regress("y ~ region * sex + wait", rows)
    assert fit.summary().aliased == ["region=South:sex=male"]
    assert "no row has region=South with sex=male" in " ".join(fit.summary().notes)
    with pytest.warns(UserWarning, match="4 of the results"):
        table = fit.probabilities({"region": ["North", "South"], "sex": ["female", "male"]})
    assert table.estimate.isna().tolist() == [False] * 12 + [True] * 4
    with pytest.warns(UserWarning, match="2 of the results"):
        assert fit.contrasts("region").estimate.isna().tolist() == [False, True, True]
    with pytest.warns(UserWarning, match="no training row had"):
        fit.predict(ROWS)
    assert fit.term_tests().df["region:sex"] == 1


def test_a_scale_that_free_slopes_absorb_is_aliased():
    fit = ok.regress("y ~ wait", ROWS, nonproportional="sex + wait", scale="day")
    assert not fit.summary().aliased
    fit = ok.regress("y ~ sex", ROWS, nonproportional="sex", scale="sex")
    assert fit.summary().aliased == ["scale: sex=male"]
    assert fit.converged


def test_a_stop_short_is_stated(monkeypatch):
    monkeypatch.setattr(fixed, "MAX_ITERATIONS", 1)
    with pytest.warns(UserWarning, match="stopped before it converged"):
        fit = ok.regress("y ~ wait", ROWS)
    assert not fit.converged
    assert "stopped before it converged" in fit.summary().notes[0]


@pytest.mark.parametrize("thresholds", ["flexible", "equidistant", "symmetric"])
def test_free_slopes_never_cross_at_a_row(thresholds):
    random = np.random.default_rng(1)
    x = np.append(random.uniform(0, 1, 150), 4)
    y = np.digitize(random.logistic(size=151) / np.maximum(1.1 - x, 0.01), [-2, 0, 2])
    rows = pd.DataFrame({"x": x, "y": y})
    fit = ok.regress("y ~ 1", rows, nonproportional="x", thresholds=thresholds)
    own = fit.predict_proba(rows).to_numpy()[np.arange(151), y]
    assert np.log(own).sum() == pytest.approx(fit.log_likelihood)
    assert "constrained" in fit.summary().notes[0]


def test_a_profile_limit_is_where_the_likelihood_ratio_reaches_its_critical_value():
    settings = {"scale": "sex", "family": "sequential"}
    fit = ok.regress("y ~ wait + age", ROWS, **settings)
    for limit in fit.summary("profile", 0.9).coefficients.loc["wait", ["lower", "upper"]]:
        held = ok.regress(f"y ~ age + offset({limit} * wait)", ROWS, **settings)
        assert fit.compare(held).p_value.iloc[1] == pytest.approx(0.1, abs=1e-5)


def test_columns_far_from_zero_lose_no_accuracy():
    near = ok.regress("y ~ age + region", ROWS, cluster="clinic")
    far = ok.regress("y ~ age + region", ROWS.assign(age=ROWS.age + 1e7), cluster="clinic")
    assert_allclose(far.coefficients, near.coefficients, atol=1e-7)
    assert_allclose(far.probabilities().std_error, near.probabilities().std_error, rtol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"link": "logistic"}, "must be one of 'logit'"),
        ({"family": "adjacent", "link": "probit"}, "only the logit"),
        ({"baseline": {"region": "Nroth"}}, "Did you mean 'North'"),
        ({"baseline": {"wait": 1}}, "not a category"),
        ({"baseline": "North"}, "as in baseline="),
        ({"weights": ROWS.n}, "a column's name"),
        ({"weights": "debt"}, "not negative"),
        ({"cluster": "same"}, "only one cluster"),
        ({"scale": "offset(wait)"}, "no offset"),
        ({"scale": "same"}, "'same' is 'a' in every complete row"),
        ({"cluster": "blank"}, "No row is complete.*400 in 'blank'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_names_its_cause(settings, message):
    rows = ROWS.assign(debt=-1, lone=ROWS.clinic == 7, same="a", blank=np.nan)
    with pytest.raises(ValueError, match=message):
        ok.regress("y ~ region + wait", rows, **settings)
