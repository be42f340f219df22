import itertools
import os
import signal
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from ordinalkit.prediction.auto.members import gaussian_process, kernels
from ordinalkit.prediction.auto.members.registry import DEFAULT_MEMBERS
from tests.problems import graded

ORDER = ["low", "medium", "high"]
QUICK = ["pom", "gaussian-process"]


def survey(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    site, wait = rng.choice(["north", "south", "east"], n_rows), rng.exponential(10, n_rows)
    refused = rng.random(n_rows) < 0.2
    latent = 2 * (site == "east") - np.log(wait) - 2 * refused + 0.5 * rng.normal(size=n_rows)
    table = pd.DataFrame(
        {
            "site": np.where(rng.random(n_rows) < 0.05, None, site),
            "wait": wait,
            "income": np.where(refused, np.nan, rng.normal(3e4, 1e4, n_rows)),
            "member": rng.random(n_rows) < 0.5,
        }
    )
    return table, np.array(ORDER)[np.digitize(latent, [-2.5, -0.8])]


TABLE, RATING = survey(200)
NEW, NEW_RATING = survey(1500, seed=1)


@pytest.fixture(scope="module")
def auto():
    return ok.AutoOrdinal(order=ORDER, random_state=3).fit(TABLE, RATING)


@pytest.mark.slow
def test_a_raw_table_is_learnt_by_every_member(auto):
    assert auto.categories_ == [["east", "north", "south"], None, None, ["False", "True"]]
    assert auto.score(NEW, NEW_RATING) > 0.72
    assert all(member.score(NEW, NEW_RATING) > 0.65 for member in auto.members_.values())


def test_the_pool_is_its_members_by_their_weights(auto):
    board = auto.leaderboard_
    assert {spec.name for spec in DEFAULT_MEMBERS} ^ set(board.index) == {"network"}  # too few rows
    assert board["rps"].is_monotonic_increasing
    assert board["weight"].to_dict() == auto.weights_
    assert board["weight"].min() >= 0
    assert board["weight"].sum() == pytest.approx(1)
    mixed = sum(auto.weights_[name] * m.predict_proba(NEW) for name, m in auto.members_.items())
    assert_allclose(auto.predict_proba(NEW), mixed, atol=1e-12)


def test_the_trees_are_the_catalogues_models(auto):
    assert auto.same_as_alone_ == ["boosting", "forest"]
    for name, model in ("forest", ok.OrdinalForest), ("boosting", ok.OrdinalBoosting):
        alone = make_pipeline(ok.PrepareColumns(fill=False), model(order=ORDER, random_state=3))
        expected = alone.fit(TABLE, RATING).predict_proba(NEW)
        assert_allclose(auto.members_[name].predict_proba(NEW), expected, atol=1e-12)


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_intervals_hold_the_prediction_and_cover(auto, coverage):
    rank = np.vectorize(ORDER.index)
    low, high = rank(auto.predict_interval(NEW, coverage)).T
    predicted, truth = rank(auto.predict(NEW)), rank(NEW_RATING)
    assert np.all((low <= predicted) & (predicted <= high))
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(coverage, abs=0.05)


def test_class_weights_leave_the_coverage_that_of_the_rows():
    X, y = graded(4000, n_classes=8, noise=1.5)
    y = np.digitize(y, [6, 7])
    auto = ok.AutoOrdinal(members=["pom"], class_weight="balanced").fit(X[:1000], y[:1000])
    low, high = auto.predict_interval(X[1000:], 0.7).T
    assert np.mean((low <= y[1000:]) & (y[1000:] <= high)) == pytest.approx(0.7, abs=0.04)


@pytest.mark.slow
def test_threads_and_a_model_file_change_nothing(auto, tmp_path):
    threaded = ok.AutoOrdinal(order=ORDER, random_state=3, n_jobs=2).fit(TABLE, RATING)
    ok.save(threaded, tmp_path / "auto.skops")
    loaded = ok.load(tmp_path / "auto.skops")
    assert_array_equal(loaded.predict_proba(NEW), auto.predict_proba(NEW))
    assert_array_equal(loaded.predict_interval(NEW), auto.predict_interval(NEW))
    assert loaded.leaderboard_.equals(auto.leaderboard_)


def test_polars_and_new_categories_are_taken(auto):
    polars = pytest.importorskip("polars")
    assert_allclose(auto.predict_proba(polars.from_pandas(NEW)), auto.predict_proba(NEW))
    shares = TABLE.site.value_counts(normalize=True)
    average = sum(share * auto.predict_proba(NEW.assign(site=s)) for s, share in shares.items())
    with pytest.warns(UserWarning, match="unseen in training: 'west'"):
        assert_allclose(auto.predict_proba(NEW.assign(site="west")), average, atol=1e-12)


def test_the_svm_wins_where_levels_lie_cleanly_apart():
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = np.digitize(np.hypot(*X.T), [0.8, 1.2, 1.7])
    auto = ok.AutoOrdinal(members=["pom", "svorim"]).fit(X[:200], y[:200])
    assert auto.weights_["svorim"] > 0.9
    assert auto.score(X[200:], y[200:]) > 0.93


@pytest.mark.slow
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.arange(18.0)[:, None], [0] * 17 + [1]),
        ([[0], [1], [2]], [0, 1, 2]),
        (np.ones((18, 2)), np.arange(18) % 3),
        (
            pd.DataFrame({"empty": [None] * 18, "rare": list("aabbccddeeffgghhii")}),
            np.arange(18) % 3,
        ),
        (np.random.default_rng(0).normal(size=(18, 120)), np.arange(18) % 3),
        graded(60, n_classes=20),
    ],
    ids=["one row of a class", "three rows", "constant", "blank", "wide", "20 classes"],
)
def test_every_member_copes_with_awkward_tables(X, y):
    auto = ok.AutoOrdinal(cv=2).fit(X, y)
    for model in auto, *auto.members_.values():
        probabilities = model.predict_proba(X)
        assert probabilities.min() >= 0
        assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.slow
@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stop_members_from_scoring_by_recognising_a_respondent(cv):
    rng, person = np.random.default_rng(0), np.arange(60).repeat(4)
    X, y = rng.normal(size=(60, 4))[person], rng.integers(0, 3, 60)[person]
    auto = ok.AutoOrdinal(members=["extra-trees", "gaussian-process"], cv=cv)
    assert auto.fit(X, y, groups=person.astype(str)).leaderboard_["rps"].min() > 0.38
    ungrouped = auto.set_params(cv=3, overrule=["copies"]).fit(X, y).leaderboard_["rps"]
    assert ungrouped["extra-trees"] < 0.1
    assert ungrouped["gaussian-process"] < 0.38 / 1.5  # inducing points recall a row only in part


def test_whole_survey_weights_are_no_copies_to_be_tested_on():
    X, y = graded(150, noise=2)
    weights, auto = np.random.default_rng(0).integers(20, 60, 150), ok.AutoOrdinal(members=QUICK)
    expected = auto.fit(X, y, weights / 7.3).predict_proba(X)
    assert_allclose(auto.fit(X, y, weights).predict_proba(X), expected, atol=1e-4)
    assert auto.leaderboard_["rps"].min() > 0.3


def test_every_member_follows_the_weights():
    X, y = graded(120, n_classes=2, noise=3)
    auto = ok.AutoOrdinal(cv=2).fit(X, y, np.where(y, 5, 1))
    assert all(m.predict_proba(X)[:, 1].mean() > 0.65 for m in auto.members_.values())


@pytest.mark.parametrize("strength", [0, 2])
def test_hundreds_of_categories_are_scored_and_leak_nothing(strength):
    rng = np.random.default_rng(0)
    shop = rng.integers(150, size=3000)
    y = np.digitize(strength * rng.normal(size=150)[shop] + rng.normal(size=3000), [-0.5, 0.5])
    table = pd.DataFrame({"shop": np.char.add("s", shop.astype(str)), "code": shop})
    auto = ok.AutoOrdinal(members=["forest"]).fit(table[:1600], y[:1600])
    assert (auto.schema_["shop"].kind, auto.categories_[0]) == ("entity", None)  # no name is kept
    error = np.abs(auto.predict(table[1600:]) - y[1600:]).mean()
    assert auto.leaderboard_["mae"].min() > error - 0.05
    assert error < (0.4 if strength else 0.66)


def test_dates_and_ordered_categories_are_quantities():
    days = np.random.default_rng(0).permutation(300)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    grades = pd.Categorical(days // 5, range(60), ordered=True)
    for column in dates, dates.tz_localize("CET"), dates.date, dates.to_period("D"), grades:
        table = pd.DataFrame({"when": column})
        auto = ok.AutoOrdinal(members=["pom"]).fit(table[:60], days[:60] // 100)
        assert auto.score(table[60:], days[60:] // 100) > 0.85


def test_bands_and_an_array_of_mixed_values_are_taken_and_saved(tmp_path):
    banded = TABLE.assign(wait=pd.cut(TABLE["wait"], [0, 2, 5, 15, 99]))
    for X in banded, TABLE.to_numpy():
        ok.save(ok.AutoOrdinal(members=["pom"], order=ORDER).fit(X, RATING), tmp_path / "a.skops")
        assert ok.load(tmp_path / "a.skops").score(X, RATING) > 0.7


def test_a_large_table_gets_one_hold_out_and_a_sample(monkeypatch):
    monkeypatch.setattr("ordinalkit.data.splits._MOST_FOLDED_ROWS", 500)
    monkeypatch.setattr(gaussian_process, "_FEW_ROWS", 100)
    monkeypatch.setattr(gaussian_process, "_MOST_ROWS", 1000)
    monkeypatch.setattr(kernels, "_MOST_POINTS", 200)
    X, y = graded(2600)
    auto = ok.AutoOrdinal().fit(X[:1600], y[:1600])
    assert "svorim" not in auto.weights_
    assert all(m.score(X[1600:], y[1600:]) > 0.75 for m in auto.members_.values())


@pytest.mark.parametrize(("limit", "n_members"), [(0.5, 1), (40, 6)])
def test_a_time_limit_cuts_members_short_and_then_leaves_them_out(monkeypatch, limit, n_members):
    ticks = itertools.count()  # each look at the clock takes a fifth of a second
    for module in "model", "training", "members.registry", "cross_validation":
        monkeypatch.setattr(
            f"ordinalkit.prediction.auto.{module}.monotonic", lambda: next(ticks) / 5
        )
    auto = ok.AutoOrdinal(order=ORDER, time_limit=limit).fit(TABLE, RATING)
    assert len(auto.weights_) == n_members
    assert next(ticks) / 5 < limit + 2
    assert auto.score(NEW, NEW_RATING) > 0.65


def test_members_may_be_catalogue_names_and_any_models():
    members = ["KDLOR", "logistic-at", ("near", KNeighborsClassifier()), ok.SVOREX(order=ORDER)]
    auto = ok.AutoOrdinal(members=members, cv=3, order=ORDER).fit(TABLE, RATING)
    assert list(auto.weights_) == ["kdlor", "logistic-at", "near", "svorex"]
    assert "alpha=" in auto.leaderboard_.loc["logistic-at", "settings"]
    assert all(member.score(NEW, NEW_RATING) > 0.55 for member in auto.members_.values())


@pytest.mark.parametrize(
    ("settings", "groups", "cause"),
    [
        ({"members": ["forrest"]}, None, "'forrest'.*forest"),
        ({"members": ["auto"]}, None, "no member"),
        ({"members": ["pom", ok.POM()]}, None, "'pom' twice"),
        ({"members": [ok.POM]}, None, "names, models"),
        ({"members": "pom"}, None, "a list"),
        ({"time_limit": 0}, None, "above 0"),
        ({}, [1, 2], "each of the 200 rows"),
        ({}, [None, 1] * 100, "blanks"),
        ({}, [1] * 200, "2 groups"),
    ],
)
def test_bad_settings_name_the_cause(settings, groups, cause):
    with pytest.raises(ValueError, match=cause):
        ok.AutoOrdinal(order=ORDER, **settings).fit(TABLE, RATING, groups=groups)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "model",
    [
        ok.OrdinalForest(n_estimators=1_000_000, n_jobs=2),
        ok.OrdinalBoosting(n_estimators=1_000_000, early_stopping=False),
        ok.AutoOrdinal(members=[ok.OrdinalBoosting(n_estimators=1_000_000, early_stopping=False)]),
    ],
    ids=["forest", "boosting", "auto"],
)
def test_ctrl_c_stops_a_long_fit(model):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            model.fit(*graded(2000, noise=1))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


def test_whole_numbers_with_blanks_are_numbers_whatever_their_type():
    ages = pd.Series([*range(199), pd.NA], dtype=object)
    model = ok.AutoOrdinal(members=["pom"], order=ORDER).fit(TABLE.assign(age=ages), RATING)
    assert model.categories_[-1] is None
    with pytest.raises(ValueError, match="0 sample"):
        model.predict(TABLE.assign(age=pd.Timestamp(0))[:0])


def test_splits_may_be_masks_or_predefined_beside_weights_of_0():
    fold, weights = np.arange(200) % 2, np.arange(200) % 7 > 0
    masks = [(fold != k, fold == k) for k in (0, 1)]
    numbers = [[*map(np.flatnonzero, pair)] for pair in masks]
    boards = [
        ok.AutoOrdinal(members=["pom"], cv=cv, order=ORDER).fit(TABLE, RATING, weights).leaderboard_
        for cv in (numbers, masks, PredefinedSplit(fold))
    ]
    assert boards[0].equals(boards[1])
    assert boards[0].equals(boards[2])
    with pytest.raises(ValueError, match="`cv` does not suit the 200 rows"):
        ok.AutoOrdinal(cv=[([0, 1], [200])], order=ORDER).fit(TABLE, RATING)


def test_a_monotone_member_is_refused():
    member = ok.OrdinalBoosting(monotone_constraints={"wait": -1})
    with pytest.raises(ValueError, match="a pool would not keep"):
        ok.AutoOrdinal(members=["pom", member], order=ORDER).fit(TABLE, RATING)
