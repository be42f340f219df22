"""Transition models: their rows, their occupancies, and what they refuse."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordinalkit as ok
from benchmarks.visit_tables import markov_trial
from tests.reference import results, shared

VISITS = {"subject": "id", "time": "day"}


@pytest.fixture(scope="module")
def trial():
    return markov_trial(120, 5, 4, seed=1)


def fitted(rows, terms="arm + day + age", **settings):
    return ok.regress(f"y ~ previous() + {terms}", rows, **VISITS, **{"absorbing": 4} | settings)


def lagged(rows):
    seen = rows.dropna(subset="y").sort_values(["id", "day"])
    earlier = seen.groupby("id")[["y", "day"]].shift()
    return seen.assign(before=earlier["y"], wait=seen["day"] - earlier["day"]).query("before < 4")


def by_hand(fit, rows, arm):
    """Return each subject's occupancies, from the probabilities that the fit predicts."""
    first = rows[rows["day"] == 0]
    shares, found = np.eye(4)[first["y"] - 1], []
    for day in range(1, 5):
        after = shares * [0, 0, 0, 1]
        for level in 1, 2, 3:
            at = first.assign(arm=arm, day=day, **{"previous()": level})
            after += shares[:, [level - 1]] * fit.predict_proba(at).to_numpy()
        found.append(shares := after)
    return np.array(found)


def test_the_fit_and_its_occupancies_match_r():
    case = results("visits")["transitions"]
    table = shared(f"data/tables/{case['table']}")
    fit = ok.regress("y ~ previous() + trt + day", table, **VISITS, cluster="none")
    both = pd.concat([fit.thresholds, fit.coefficients])
    assert fit.n_rows == case["n_rows"]
    assert_allclose(fit.log_likelihood, case["log_likelihood"], atol=1e-4)
    assert_allclose(both["estimate"], list(case["estimate"].values()), atol=1e-4)
    assert_allclose(both["std_error"], list(case["std_error"].values()), rtol=1e-3)
    found = fit.occupancy("trt")
    assert found["day"].unique().tolist() == case["days"]
    assert_allclose(found["estimate"], np.ravel(list(case["occupancy"].values())), atol=1e-4)


def test_it_is_the_clustered_fit_of_the_lagged_rows_whatever_their_order_and_gaps(trial):
    rows = trial.sample(frac=0.85, random_state=0)
    rows = rows.assign(y=rows["y"].mask(rows.index % 17 == 0))
    fit = fitted(rows, "arm + gap()")
    plain = ok.regress("y ~ factor(before) + arm + wait", lagged(rows), cluster="id")
    assert fit.coefficients.index.tolist() == ["previous()=2", "previous()=3", "arm=drug", "gap()"]
    assert_allclose(fit.coefficients.iloc[:, :2], plain.coefficients.iloc[:, :2], atol=1e-6)
    assert "previous() * gap()" in " ".join(fitted(rows).summary().notes)
    assert "gap()" not in " ".join(fitted(trial).summary().notes)
    assert fitted(trial).n_dropped == 0


@pytest.mark.parametrize(
    ("terms", "settings"),
    [
        ("arm * day + age", {}),
        ("arm + day * age", {}),
        ("arm * previous() + ns(day, df=2) + age", {"nonproportional": "day"}),
        ("arm + age", {"scale": "arm", "link": "probit"}),
        ("arm + day + age", {"family": "sequential", "scale": "age"}),
        ("arm + day + age", {"family": "adjacent", "thresholds": "equidistant"}),
    ],
)
def test_occupancies_and_their_errors_agree_with_a_recursion_by_hand(trial, terms, settings):
    fit = fitted(trial, terms, small_sample=False, cluster="none", **settings)
    found = fit.occupancy("arm").query("arm == 'drug'")
    assert_allclose(found["estimate"], by_hand(fit, trial, "drug").mean(axis=1).ravel(), atol=1e-8)

    record = fit._analysis.fit
    centre, moves = record.estimates.copy(), []
    for direction in record.covariance.root.T:
        ends = []
        for step in 1e-4, -1e-4:
            record.estimates[:] = centre + step * direction
            ends.append(fit.occupancy({"arm": ["drug"]})["estimate"].to_numpy())
        moves.append((ends[0] - ends[1]) / 2e-4)
    assert_allclose(found["std_error"], np.linalg.norm(moves, axis=0), rtol=1e-5)


def test_the_sampling_of_the_subjects_adds_to_the_errors(trial):
    given, drawn = (fitted(trial, cluster="none", small_sample=each) for each in (False, True))
    own = by_hand(given, trial, "control").var(axis=1).ravel() / 120
    errors = [fit.occupancy("arm")["std_error"][:16] for fit in (given, drawn)]
    assert_allclose(errors[1] ** 2, errors[0] ** 2 + own, rtol=1e-6)


def test_subjects_with_one_visit_are_followed_too(trial):
    rows = trial[(trial["id"] >= 20) | (trial["day"] == 0)]
    fit = fitted(rows)
    expected = by_hand(fit, rows, "control").mean(axis=1).ravel()
    assert_allclose(fit.occupancy()["estimate"][:16], expected, atol=1e-8)


def test_time_in_levels_weights_the_occupancies_by_the_gaps(trial):
    fit = fitted(trial.assign(day=trial["day"] ** 2))
    shares = fit.occupancy("arm")["estimate"].to_numpy().reshape(2, 4, 4)
    days = shares[:, :, :2].sum(axis=2) @ [1, 3, 5, 7]
    found = fit.time_in([1, 2], "arm")
    assert found["arm"].tolist() == ["control", "drug", "drug - control"]
    assert_allclose(found["estimate"], [*days, days[1] - days[0]])
    assert found["p_value"].notna().tolist() == [False, False, True]
    assert_allclose(fit.occupancy(differences=True)["estimate"], (shares[1] - shares[0]).ravel())


@pytest.mark.parametrize(
    "settings",
    [{"sampling_weights": "weight"}, {"cluster": "site"}, {"cluster": "rater"}, {"robust": True}],
)
def test_other_designs_give_like_errors(trial, settings):
    rows = trial.assign(weight=1.5, site=trial["id"] // 3, rater=np.arange(len(trial)) % 37)
    found, usual = (fitted(rows, **each).time_in(1) for each in (settings, {}))
    assert_allclose(found["estimate"], usual["estimate"])
    assert_allclose(found["std_error"], usual["std_error"], rtol=0.35)


def test_dates_and_named_visits_give_the_same_model(trial):
    expected = fitted(trial, "arm").time_in(1)["estimate"]
    dates = pd.Timestamp("2024-01-20") + pd.to_timedelta(trial["id"] + trial["day"], "D")
    with pytest.warns(UserWarning, match="days since"):
        fit = fitted(trial.assign(day=dates.dt.strftime("%Y-%m-%d")), "arm")
    assert_allclose(fit.time_in(1)["estimate"], expected)
    names = trial["day"].map(lambda day: f"Week {4 * day}" if day else "Baseline")
    fit = fitted(trial.assign(day=names), "arm")
    assert fit.occupancy()["day"].unique().tolist() == ["Week 4", "Week 8", "Week 12", "Week 16"]
    assert_allclose(fit.time_in(1)["estimate"], 4 * expected)
    with pytest.raises(ValueError, match="first to last"):
        fitted(
            trial.assign(day=trial["day"].map(dict(enumerate(["in", "ward", "out", "gp", "x"]))))
        )


def test_a_column_that_the_time_settles_follows_it(trial):
    rows = trial.assign(root=np.sqrt(trial["day"]))
    found, expected = (fitted(rows, f"arm * {time}").occupancy() for time in ("root", "sqrt(day)"))
    assert_allclose(found["estimate"], expected["estimate"])


def test_scattered_visits_are_followed_at_their_median_times(trial):
    noise = np.random.default_rng(0).uniform(-3, 3, len(trial)) * (trial["day"] > 0)
    fit = fitted(trial.assign(day=10 * trial["day"] + noise), "arm + gap()")
    assert_allclose(fit.occupancy()["day"].unique(), [10, 20, 30, 40], atol=1)
    assert fit.occupancy(times=[8, 20])["day"].unique().tolist() == [8, 20]


@pytest.mark.slow
def test_a_saved_model_finds_the_previous_levels_of_new_rows(trial, tmp_path):
    fit = fitted(trial)
    ok.save(fit.model, tmp_path / "model.skops")
    model, rows = ok.load(tmp_path / "model.skops"), lagged(trial)
    assert model.complete_rows(trial).sum() == len(rows)
    given = rows.drop(columns=["id", "y"]).rename(columns={"before": "previous()"})
    assert_allclose(model.predict_proba(given), fit.predict_proba().loc[rows.index])
    with pytest.raises(ValueError, match="earlier visits"):
        model.predict(given.drop(columns="previous()"))


def test_given_imputations_are_each_lagged_on_their_own(trial):
    stack = pd.concat([trial.assign(copy=1), trial.assign(copy=2)])
    found = fitted(stack, imputation="copy").time_in(1)
    assert_allclose(found.iloc[:, 1:3], fitted(trial).time_in(1).iloc[:, 1:3])


def test_what_cannot_be_a_transition_model_is_refused(trial):
    with pytest.raises(ValueError, match="repeated: id '7' has more than one row at day 0"):
        fitted(pd.concat([trial, trial.iloc[[7]]]))
    with pytest.raises(
        ValueError, match=r"leaves the absorbing level 3, but id '\d+' has it at day"
    ):
        fitted(trial, absorbing=[3, 4])
    with pytest.raises(ValueError, match="no category 'dead'"):
        fitted(trial, absorbing="dead")
    with pytest.raises(ValueError, match=r"subject.*time"):
        ok.regress("y ~ previous() + arm", trial)
    with pytest.raises(ValueError, match="takes no arguments"):
        ok.regress("y ~ previous(age)", trial, **VISITS)
    with pytest.raises(ValueError, match=r"Add previous\(\)"):
        ok.regress("y ~ arm", trial, **VISITS).occupancy()
    alive = trial[trial.groupby("id")["y"].shift() != 4]
    with pytest.raises(ValueError, match=r"No visit follows the level 4.*absorbing"):
        fitted(alive, absorbing=None).occupancy()


def test_the_subjects_are_the_clusters_unless_they_have_a_random_effect(trial):
    fit = ok.regress("y ~ .", trial, **VISITS)
    plain = ok.regress("y ~ arm + age + day", trial, cluster="id")
    assert (fit.subject, fit.time) == ("id", "day")
    assert_allclose(fit.coefficients, plain.coefficients)
    with pytest.raises(ValueError, match=r"Add \(1 \| id\)"):
        ok.regress("y ~ arm + (1 | site)", trial.assign(site=trial["id"] % 9), **VISITS)
