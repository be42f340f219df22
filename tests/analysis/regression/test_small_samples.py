"""The defaults that keep errors true: few clusters, few groups, weights and infinite estimates."""

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok
from benchmarks.honesty_inference import DESIGN, graded, grouped, survey
from tests.reference import shared


def rows(n_groups=12, size=15, n_treated=6, seed=0):
    return grouped(np.random.default_rng(seed), np.full(n_groups, size), n_treated)


def test_the_one_step_jackknife_is_near_to_leaving_each_cluster_out():
    frame = rows()
    fit = ok.regress("y ~ t + x", frame, cluster="g")
    without = [
        ok.regress("y ~ t + x", frame[frame.g != g]).coefficients.estimate for g in range(12)
    ]
    moves = np.array(without) - fit.coefficients.estimate.to_numpy()
    np.testing.assert_allclose(
        fit.coefficients.std_error, np.sqrt(11 / 12 * (moves**2).sum(0)), rtol=0.04
    )
    plain = ok.regress("y ~ t + x", frame, cluster="g", small_sample=False)
    assert (plain.coefficients.std_error < fit.coefficients.std_error).all()
    assert "jackknife" in repr(fit)


def test_one_treated_cluster_gives_no_interval_in_any_answer():
    fit = ok.regress("y ~ t + x", rows(30, n_treated=1), cluster="g")
    assert fit.coefficients.loc["t", ["std_error", "p_value", "lower"]].isna().all()
    assert fit.coefficients.loc["x"].notna().all()
    assert np.isnan(fit.term_tests().p_value["t"])
    assert fit.average_effects("t").std_error.isna().all()
    assert fit.contrasts("t").lower.isna().all()
    assert "No standard error can be had for 't'" in " ".join(fit.model.summary().notes)


def test_a_term_between_few_groups_is_widened_and_one_within_them_is_not():
    frame = rows(6, 30, 3)
    fit, plain = (ok.regress("y ~ t + x + (1 | g)", frame, small_sample=s) for s in (True, False))
    ratios = fit.coefficients.std_error / plain.coefficients.std_error
    assert ratios["t"] == pytest.approx(np.sqrt(6 / 4), rel=0.02)
    assert ratios["x"] == pytest.approx(1, abs=0.02)
    assert fit.coefficients.df["t"] == pytest.approx(4, rel=0.05)


def test_one_intercept_gets_as_many_points_as_it_needs():
    rng = np.random.default_rng(0)
    g = np.arange(600) // 2
    frame = pd.DataFrame({"g": g, "y": graded(rng, 2 * rng.normal(size=300)[g])})
    found = {
        points: ok.regress(
            "y ~ 1 + (1 | g)", frame, quadrature_points=points
        ).variance_components.std_dev.iloc[0]
        for points in (None, 1, 60)
    }
    assert found[None] == pytest.approx(found[60], rel=0.003)
    assert found[1] < 0.97 * found[60]


@pytest.mark.parametrize("weights", [np.arange(180) + 200, np.linspace(0.5, 2, 180)])
def test_a_surveys_weights_are_not_taken_for_counts(weights):
    with pytest.raises(ValueError, match="sampling_weights='w'"):
        ok.regress("y ~ x", rows().assign(w=weights), weights="w")


def test_a_tally_and_a_column_named_as_a_count_are_counts():
    tally = rows().groupby(["t", "y"]).size().mul(100).reset_index(name="w")
    assert ok.regress("y ~ t", tally, weights="w").n_rows == 18_000
    assert ok.regress("y ~ x", rows().assign(count=100), weights="count").n_rows == 18_000


def test_a_subgroup_has_the_degrees_of_freedom_of_its_own_strata():
    frame = survey(np.random.default_rng(0), 50, 2)
    assert ok.regress("y ~ x", frame, subset="stratum < 3", **DESIGN).df == 3


def test_an_infinite_slope_has_no_error():
    frame = rows(30)
    frame = frame[~((frame.t == 1) & (frame.y == 1))]
    with pytest.warns(UserWarning, match="Separation"):
        fit = ok.regress("y ~ x", frame, nonproportional="t", cluster="g")
    assert fit.coefficients.loc["t [1|2]", ["std_error", "p_value", "lower"]].isna().all()
    assert fit.coefficients.std_error["x"] < 1


def test_unix_times_change_the_scale():
    rng = np.random.default_rng(0)
    hours, x = rng.uniform(0, 5, 2000), rng.normal(size=2000)
    y = np.digitize(x + np.exp(0.2 * hours) * rng.logistic(size=2000), [-1.5, 0, 1.5])
    frame = pd.DataFrame({"y": y, "x": x, "hours": hours, "t": 1.7e9 + 3600 * hours})
    fit, plain = (ok.regress("y ~ x", frame, scale=name) for name in ("t", "hours"))
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood)
    assert 3600 * fit.scale_coefficients.estimate["t"] == pytest.approx(
        plain.scale_coefficients.estimate["hours"]
    )
    np.testing.assert_allclose(
        fit.model.predict_proba(frame), plain.model.predict_proba(frame), atol=1e-6
    )


def test_contrasts_of_an_outer_term_average_over_what_is_nested_in_it():
    fit = ok.regress("y ~ farm/plot", shared("faults/nested.csv"))
    np.testing.assert_allclose(
        fit.contrasts("farm").estimate.abs(), [0.838, 1.637, 0.799], atol=1e-3
    )


def test_contrasts_and_effects_go_the_way_of_the_summary():
    frame = rows(30).assign(
        arm=lambda f: np.where(f.t == 1, "drug", "placebo"), code=lambda f: f.t + 1
    )
    fit = ok.regress("y ~ arm", frame, baseline={"arm": "placebo"})
    assert fit.contrasts("arm").odds_ratio.iloc[0] == pytest.approx(
        fit.summary().coefficients.odds_ratio.iloc[0]
    )
    coded = ok.regress("y ~ code", frame).average_effects("code")
    np.testing.assert_allclose(coded.estimate, fit.average_effects("arm").estimate)
    assert set(coded.change) == {"1 to 2"}


@pytest.mark.parametrize(
    ("given", "design"),
    [
        ({}, {"cluster": "none"}),
        ({"group": "g"}, {"cluster": "g"}),
        ({"weight": "w"}, {"sampling_weights": "w"}),
    ],
)
def test_fit_gives_the_estimates_and_errors_of_regress(given, design):
    frame = rows(30).assign(w=np.arange(450) % 97 + 200)
    frame.loc[::4, "x"] = np.nan
    fitted = ok.fit_table(frame, "y", features=["t", "x"], **{"group": "none"} | given)
    fit = ok.regress("y ~ t + x", frame, **design)
    columns = ["estimate", "std_error", "p_value", "lower"]
    np.testing.assert_allclose(
        fitted.summary().coefficients[columns], fit.coefficients[columns], rtol=1e-5
    )
    np.testing.assert_allclose(
        fitted.marginal_effects().loc["t"][columns], fit.average_effects("t")[columns], atol=1e-6
    )
    np.testing.assert_allclose(
        fitted.proportional_odds_test().p_value, fit.proportional_odds_test().p_value, rtol=1e-4
    )
