"""A measurement as the response, a trial's figures, and validation: against rms and by hand."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ordinalkit as ok
from benchmarks.honesty_inference import graded
from tests.reference import results, shared


def liver():
    return pd.read_csv(shared("data/tables/liver-stages.csv"))


def assert_fit_matches(fit, case):
    assert fit.log_likelihood == pytest.approx(case["log_likelihood"], abs=1e-4)
    np.testing.assert_allclose(
        fit.coefficients.estimate, list(case["estimate"].values()), atol=1e-4
    )
    np.testing.assert_allclose(
        fit.coefficients.std_error, list(case["std_error"].values()), rtol=1e-3
    )


def test_a_measurement_matches_rms():
    case = results("clinical")["measurement"]
    fit = ok.regress(case["formula"], liver(), baseline={"sex": "m"})
    assert_fit_matches(fit, case)
    at = pd.DataFrame(case["at"])
    np.testing.assert_allclose(fit.means(at).estimate, case["mean"], atol=1e-4)
    np.testing.assert_allclose(fit.predict(at, decision="mean"), case["mean"], atol=1e-4)
    found = fit.exceedance(2, at, or_equal=True).estimate
    np.testing.assert_allclose(found, case["probability_of_at_least_2"], atol=1e-4)
    np.testing.assert_allclose(fit.quantiles(at).estimate, fit.predict(at))
    assert fit.predict().value_counts().max() < 80
    assert "Thresholds" not in repr(fit)


def test_thousands_of_levels_match_rms():
    case = results("clinical")["many_levels"]
    frame = pd.read_csv(shared("data/tables/californiahousing.csv"))
    rows = ((frame - frame.mean()) / frame.std()).assign(V8=frame.V8).iloc[:5000]
    assert_fit_matches(ok.regress(case["formula"], rows), case)


def test_a_trial_matches_emmeans():
    case, path = results("clinical")["trial"], shared("data/tables/trial-visits.csv")
    fit = ok.regress(case["formula"], path, subset="day == 14")
    for found, name, key in (
        (fit.means({"trt": [0, 1]}), "mean_level", "mean.class"),
        (fit.average_effects("trt", of="mean"), "difference_in_mean_level", "estimate"),
        (fit.average_effects("trt", of="cumulative"), "difference_in_cumulative", "estimate"),
    ):
        expected = pd.DataFrame(case[name])
        np.testing.assert_allclose(found.estimate, expected[key], atol=1e-4)
        np.testing.assert_allclose(found.std_error, expected.SE, rtol=1e-3)
    assert found.nnt[0] == pytest.approx(1 / 0.20893, rel=1e-3)
    free = ok.regress("y ~ trt", path, subset="day == 14", nonproportional="trt")
    wins, expected = free.win_probability("trt").iloc[0], case["observed_win_probability"]
    assert wins.estimate == pytest.approx(expected["estimate"], abs=1e-4)
    assert wins.std_error == pytest.approx(expected["std_error"], rel=0.02)
    assert wins.win_odds == pytest.approx(wins.estimate / (1 - wins.estimate))


@pytest.mark.slow
def test_validation_matches_rms():
    case = results("clinical")["validation"]
    fit = ok.regress(case["formula"], liver())
    found = fit.validate(resamples=case["resamples"])
    assert fit.n_rows == case["n_rows"]
    assert found.apparent["concordance"] == pytest.approx(case["concordance"], abs=1e-4)
    assert found.corrected["concordance"] == pytest.approx(case["corrected_concordance"], abs=0.005)
    assert found.corrected["calibration_slope"] == pytest.approx(case["corrected_slope"], abs=0.02)
    assert fit.pseudo_r2 == pytest.approx({name: case[name] for name in fit.pseudo_r2}, abs=1e-4)


def table(n=300, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 6)), columns=["x", *"abcde"])
    frame["arm"], frame["sex"] = rng.choice(["control", "drug"], n), rng.choice(["f", "m"], n)
    eta = frame.x + (frame.arm == "drug") * np.where(frame.sex == "f", 1.5, 0.0)
    level = np.exp((eta + rng.logistic(size=n)) / 3)
    return frame.assign(
        y=graded(rng, eta), level=level, site=np.arange(n) % 30, w=rng.uniform(1, 3, n)
    )


@pytest.mark.slow
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "loglog", "cauchit"])
@pytest.mark.parametrize(
    "given", [{}, {"robust": True}, {"sampling_weights": "w", "cluster": "site"}]
)
def test_the_banded_fit_equals_the_dense_one(link, given):
    frame = table(120)
    frame["level"] = frame.level.rank().astype(int)
    banded = ok.regress("level ~ x + arm", frame, link=link, **given)
    dense = ok.regress("level ~ x + arm", frame, link=link, order=range(1, 121), **given)
    for answer in (
        lambda f: f.coefficients,
        lambda f: f.means({"x": [0, 1]}),
        lambda f: f.exceedance(77, {"x": 0}),
        lambda f: f.win_probability("arm"),
    ):
        columns = ["estimate", "std_error"]
        # With no sandwich, the band takes the thresholds within a group by their rows' own scores.
        np.testing.assert_allclose(
            answer(banded)[columns], answer(dense)[columns], rtol=1e-4 if given else 1e-2
        )
    np.testing.assert_allclose(
        banded.predict_proba(frame[:3]), dense.predict_proba(frame[:3]), atol=1e-6
    )


@pytest.mark.parametrize(
    "given", [{"scale": "x"}, {"nonproportional": "x"}, {"family": "adjacent"}]
)
def test_what_does_not_combine_with_many_values_is_refused(given):
    with pytest.raises(ValueError, match="at most 100"):
        ok.regress("level ~ x", table(), **given)


@pytest.mark.parametrize("n_rows", [60, 600])
def test_a_saved_measurement_has_no_rows_value_and_predicts_nearly_the_same(n_rows, tmp_path):
    frame, new = table(n_rows), table(2000, seed=1)
    fit = ok.regress("level ~ x + arm", frame)
    ok.save(fit, path := tmp_path / "model.skops")
    model = ok.load(path)
    assert not np.isin(frame.level, model.classes_).any()
    assert len(model.classes_) <= n_rows / 5
    assert np.median(abs(model.predict(new) / fit.predict(new) - 1)) < 0.03
    found = ok.predict_table(path, new, coverage=0.9)
    assert list(found.table)[-4:] == ["prediction", "mean", "interval_lower", "interval_upper"]
    assert found.scores["mae"] == pytest.approx(np.mean(abs(new.level - model.predict(new))))
    assert found.scores["coverage"] == pytest.approx(0.9, abs=0.03 if n_rows > 100 else 0.08)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "given"),
    [
        ("y ~ x + a + b + c + d + e", {}),
        ("y ~ rcs(x, 4) + a + b + c", {"cluster": "site"}),
        ("y ~ x + a + b + c + d + e", {"scale": "a"}),
        ("level ~ x + a + b + c + d + e", {}),
    ],
)
def test_corrected_figures_are_nearer_to_those_of_new_rows(formula, given, tmp_path):
    fit = ok.regress(formula, table(120), **given)
    own = fit.validate(resamples=40)
    assert (own.optimism * [1, 1, 1, -1] > 0).all()
    assert own.apparent["calibration_slope"] == pytest.approx(1, abs=0.05)
    new = fit.validate(table(1000, seed=1), resamples=40)
    assert ((new.lower < new.estimate) & (new.estimate < new.upper)).all()
    assert new.estimate["concordance"] == pytest.approx(own.corrected["concordance"], abs=0.06)
    ok.save(fit, tmp_path / "model.skops")
    saved = ok.load(tmp_path / "model.skops").validate(table(1000, seed=1), resamples=40)
    pd.testing.assert_frame_equal(saved, new)


def test_figures_on_new_rows_equal_those_worked_out_apart():
    fit, new = ok.regress("y ~ x + a", table()), table(seed=1)
    found, score = fit.validate(new).estimate, fit.model.project(new)
    assert found["concordance"] == pytest.approx(ok.metrics.concordance(new.y, score))
    assert found["rps"] == pytest.approx(
        ok.metrics.ranked_probability_score(new.y, fit.predict_proba(new))
    )
    slope = ok.regress("y ~ score", new.assign(score=score)).coefficients.estimate.iloc[0]
    assert found["calibration_slope"] == pytest.approx(slope, rel=1e-5)


def test_subgroups_come_from_the_model_with_the_interaction():
    frame = table(1000)
    fit, wide = ok.regress("y ~ arm + sex + x", frame), ok.regress("y ~ arm * sex + x", frame)
    found = fit.subgroups("arm", "sex")
    np.testing.assert_allclose(found.estimate, wide.contrasts("arm | sex").odds_ratio)
    assert found.p_interaction[0] == pytest.approx(wide.term_tests().p_value["arm:sex"])
    assert found.n.tolist() == frame.sex.value_counts().sort_index().tolist()
    means = fit.subgroups("arm", ["sex"], of="mean").estimate
    np.testing.assert_allclose(means, wide.average_effects("arm", by="sex", of="mean").estimate)
    np.testing.assert_allclose(wide.main_effect_tests().p_value, fit.term_tests().p_value[:2])
    ax = fit.plot_subgroups("arm", "sex", ax=Figure().subplots())
    assert f"{found.estimate[0]:.2f} (" in " ".join(text.get_text() for text in ax.texts)
    assert ax.get_xscale() == "log"


def test_a_spline_has_the_odds_ratio_between_its_quartiles():
    fit = ok.regress("y ~ rcs(x, 4) + arm", table())
    assert fit.summary().coefficients.odds_ratio.notna().tolist() == [False] * 3 + [True]
    low, high = map(float, fit.quartile_effects.index[0].removeprefix("x: ").split(" to "))
    rows = pd.DataFrame({"x": [low, high], "arm": "drug"})
    assert fit.quartile_effects.estimate.iloc[0] == pytest.approx(
        np.diff(fit.model.project(rows))[0]
    )


def test_slopes_by_cut_are_those_of_the_nonproportional_fit():
    frame = table()
    found = ok.regress("y ~ arm + x", frame).slopes_by_cut("arm")
    free = ok.regress("y ~ arm + x", frame, nonproportional="arm").coefficients
    np.testing.assert_allclose(found.estimate[1:], free.estimate[:3])


def test_a_monotone_effect_ties_the_steps_that_go_the_wrong_way():
    rng = np.random.default_rng(0)
    dose = rng.integers(1, 5, 800)
    frame = pd.DataFrame({"dose": dose, "y": graded(rng, np.array([0, 1, 0.5, 2])[dose - 1])})
    found = ok.regress("y ~ mo(dose)", frame)
    tied = ok.regress("y ~ factor(dose)", frame.replace({"dose": {3: 2}}))
    np.testing.assert_allclose(
        found.coefficients.estimate, tied.coefficients.estimate.iloc[[0, 0, 1]]
    )
    assert found.log_likelihood == pytest.approx(tied.log_likelihood)


@pytest.mark.slow
@pytest.mark.parametrize("response", ["y", "level"])
@pytest.mark.parametrize("plot", ["calibration", "confusion", "projection"])
def test_the_plots_take_a_regression(plot, response):
    frame = table()
    frame.loc[0, "x"] = np.nan
    fit = ok.regress(f"{response} ~ x + arm", frame)
    ax = getattr(ok.plots, plot)(fit, frame, frame[response], ax=Figure().subplots())
    assert ax.has_data()
    assert ok.plots.partial_dependence(fit, frame, "x", ax=Figure().subplots()).has_data()
    assert ok.plots.probabilities(fit, frame, ax=Figure().subplots()).has_data()
    assert fit.plot_calibration(frame[1:], ax=Figure().subplots()).has_data()


@pytest.mark.slow
@pytest.mark.parametrize("response", ["y", "level"])
def test_the_page_opens_with_its_findings(response, tmp_path):
    fit = ok.regress(f"{response} ~ arm * sex + x", table(600))
    fit.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    odds = fit.summary().coefficients.odds_ratio["x"]
    assert page.index(f"odds of a higher {response} by {odds:.2f}") < page.index("condition number")
    assert "The effect of arm depends on sex" in page
    assert "win probability" in set(pd.read_csv(tmp_path / "trial_figures.csv").figure)
