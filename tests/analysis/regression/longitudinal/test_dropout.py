"""Imputed responses, delta adjustment and tipping points."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from benchmarks.visit_tables import DROPOUT_EFFECT, dropout_trial, in_long_form, markov_trial
from tests.reference import results, shared

FORMULA = "last ~ arm + first"
IMPUTED = {"impute": 5, "auxiliary": "middle"}


@pytest.fixture(scope="module")
def trial():
    return dropout_trial(500, seed=2)


def effect(fit):
    return fit.coefficients.loc["arm=drug", "estimate"]


def notes(fit):
    return " ".join(fit.summary().notes)


@pytest.mark.slow
def test_imputed_outcomes_agree_with_mice():
    case = results("visits")["dropout"]
    long = pd.read_csv(shared(f"data/tables/{case['table']}"))
    wide = long.pivot(index=["id", "arm"], columns="week", values="severity").add_prefix("w")
    settings = {"impute": 100, "auxiliary": ["w1", "w3"], "baseline": {"arm": "Placebo"}}
    fit = ok.regress("w6 ~ arm + w0", wide.reset_index(), **settings)
    found = fit.coefficients.loc["arm=Drug"]
    assert_allclose(
        found[["estimate", "std_error"]], [case["estimate"], case["std_error"]], atol=0.15
    )
    assert_allclose(found["missing_information"], case["missing_information"], atol=0.12)


def test_auxiliary_columns_and_other_visits_remove_the_bias_of_dropout():
    rows = dropout_trial(8_000, seed=0)
    wide = ok.regress(FORMULA, rows, **IMPUTED)
    long = ok.regress(
        "y ~ arm + first",
        in_long_form(rows),
        subject="id",
        time="week",
        subset="week == 6",
        impute=5,
    )
    assert wide.n_rows == long.n_rows == len(rows)
    assert_allclose([effect(wide), effect(long)], DROPOUT_EFFECT, atol=0.13)
    assert abs(effect(ok.regress(FORMULA, rows)) - DROPOUT_EFFECT) > 0.4


def test_the_summary_tells_responses_from_predictors(trial):
    n_blank = trial["last"].isna().sum()
    assert "blank responses if `auxiliary`" in notes(ok.regress(FORMULA, trial))
    assert "predictors are blank" not in notes(ok.regress(FORMULA, trial))
    alone = ok.regress(FORMULA, trial, impute=5)
    assert "adds noise and no information" in notes(alone)
    assert alone.n_dropped == n_blank
    both = ok.regress(FORMULA, trial.assign(first=trial["first"].mask(trial.index < 30)), **IMPUTED)
    assert f"Imputed {n_blank} of the 500 responses, and 30 values of predictors" in notes(both)
    assert f"{n_blank} in 'last', 30 in 'first'" in str(both)


def test_the_imputed_responses_of_a_given_stack_are_counted(trial):
    stack = pd.concat(trial.assign(last=trial["last"].fillna(k), copy=k) for k in (1, 2))
    fit = ok.regress(FORMULA, stack, imputation="copy")
    assert f"{trial['last'].isna().sum()} in 'last'" in str(fit)
    with pytest.raises(ValueError, match="given imputations can't be shifted"):
        fit.tipping_point("arm")


@pytest.mark.parametrize("family", ["cumulative", "adjacent", "sequential"])
def test_a_large_delta_puts_the_imputed_responses_at_the_ends(trial, family):
    delta = {"arm": {"drug": 50, "control": -50}}
    ends = trial["last"].fillna(trial["arm"].map({"drug": 5, "control": 1}))
    fit = ok.regress(FORMULA, trial, **IMPUTED, delta=delta, family=family)
    assert_allclose(
        effect(fit), effect(ok.regress(FORMULA, trial.assign(last=ends), family=family))
    )


def test_delta_is_on_the_latent_scale():
    rows = dropout_trial(6_000, seed=1)
    rows = rows.assign(last=rows["last"].mask(rows.index % 2 == 0), why=rows.index % 4)
    fit = ok.regress(FORMULA, rows, impute=2, delta={"why": {0: 1.5}})
    completed = rows.assign(last=fit._analysis.sample.ranks)[rows.index % 2 == 0]
    found = ok.regress(FORMULA + " + I(why == 0)", completed).coefficients["estimate"]
    assert_allclose(found.iloc[-1], 1.5, atol=0.2)


@pytest.mark.slow
def test_the_tipping_point_is_where_the_interval_first_holds_zero(trial):
    fit = ok.regress(FORMULA, trial, **IMPUTED)
    table = fit.tipping_point("arm")
    assert_allclose(table["estimate"][0], effect(fit))
    (delta,) = table.loc[table["tipping_point"], "delta"]
    near = fit.tipping_point("arm", deltas=[delta - 0.01, delta])
    assert (near["p_value"] > 0.05).tolist() == [False, True]
    again = ok.regress(FORMULA, trial, **IMPUTED, delta=f"arm=drug:{delta}")
    assert_allclose(effect(again), near["estimate"][1])
    other = fit.tipping_point("arm", where="control")
    assert other.loc[other["tipping_point"], "delta"].item() < 0 < delta


def test_a_measurement_is_imputed_from_its_observed_values(trial):
    rows = trial.assign(last=trial["last"] + np.random.default_rng(0).uniform(-0.5, 0.5, 500))
    fit = ok.regress(FORMULA, rows, **IMPUTED)
    assert fit.n_rows == 500
    assert_allclose(effect(fit), effect(ok.regress(FORMULA, trial, **IMPUTED)), atol=0.25)


def test_missed_visits_are_imputed_and_the_dead_stay_dead():
    whole = markov_trial(300, 5, 4, seed=0)
    is_dead = whole.groupby("id")["y"].shift() == 4
    is_missed = (np.random.default_rng(0).random(len(whole)) < 0.15) & (whole["day"] > 0)
    settings = {"subject": "id", "time": "day"}
    fit = ok.regress(
        "y ~ arm * day", whole[~is_dead & ~is_missed], impute=3, absorbing=4, **settings
    )
    assert fit.n_rows == len(fit.residuals()) == len(whole)
    expected = ok.regress("y ~ arm * day", whole, **settings).coefficients
    assert (abs(fit.coefficients["estimate"] - expected["estimate"]) < expected["std_error"]).all()
    for one in fit._analysis.imputed:
        sample = one.sample
        rows = sample.X.assign(id=sample.visits.subjects[sample.origin], dead=sample.ranks == 3)
        assert rows.sort_values("day").groupby("id")["dead"].is_monotonic_increasing.all()
    assert fit.tipping_point("arm", deltas=[0])["day"].tolist() == [4]
    with pytest.raises(ValueError, match="seen again after the level 4"):
        ok.regress("y ~ arm * day", whole[~is_dead], impute=3, **settings)


def test_a_delta_that_would_change_nothing_is_refused(trial):
    with pytest.raises(ValueError, match=r"delta.* needs impute"):
        ok.regress(FORMULA, trial, delta=1)
    with pytest.raises(ValueError, match="blank in no row"):
        ok.regress(FORMULA, trial.dropna(), impute=2, delta=1)
    with pytest.raises(ValueError, match="no category 'placebo'"):
        ok.regress(FORMULA, trial, impute=2, delta={"arm": {"placebo": 1}})
    with pytest.raises(ValueError, match="is a number, or one for each"):
        ok.regress(FORMULA, trial, impute=2, delta={"drug": 1})
    with pytest.raises(ValueError, match="this fit has none"):
        ok.regress(FORMULA, trial, impute=2).tipping_point("arm")


def test_rows_with_imputed_responses_join_the_clusters_that_the_audit_finds(trial):
    random = np.random.default_rng(0)
    clinic = random.integers(0, 40, len(trial))
    last = (trial["last"] + random.integers(-2, 3, 40)[clinic]).clip(1, 5)
    rows = trial.assign(clinic=[f"C{code}" for code in clinic], last=last)
    found, named = (ok.regress(FORMULA, rows, **IMPUTED, cluster=c) for c in (None, "clinic"))
    assert "40 clusters of 'clinic'" in str(found)
    assert_allclose(found.coefficients["std_error"], named.coefficients["std_error"], rtol=0.15)
