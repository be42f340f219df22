"""The decision follows the metric, class weights work, and groups reach every hold-out."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import cohen_kappa_score, log_loss
from sklearn.pipeline import make_pipeline

import ordinalkit as ok
from benchmarks import honesty_decisions as honesty
from ordinalkit.data import splits
from ordinalkit.experiments import Dataset, Experiment, run
from ordinalkit.prediction.selection.catalogue import CATALOGUE
from ordinalkit.solvers import kappa_cuts
from tests.every_model import make

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def uneven(n_rows, spread, seed=0):
    return honesty.draw(np.random.default_rng(seed), n_rows, 1, spread, honesty.UNEVEN)[:2]


def polarised(n_rows=300):
    """The ends are the commonest levels and the signal is weak, so the mode is a poor guess."""
    cuts = [-0.6, -0.2, 0.2, 0.6]
    return honesty.draw(np.random.default_rng(0), n_rows, 1, 4, cuts)[:2]


@pytest.mark.slow
def test_search_run_fit_and_compare_all_predict_the_median_for_mae():
    X, y = polarised()
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    experiment = Experiment([Dataset(X, y, folds=2)], ["pom", "baseline"])
    fitted = [
        ok.OrdinalSearchCV(make_pipeline(ok.PrepareColumns(), ok.POM())).fit(X, y).best_estimator_,
        experiment.fit("pom").best_estimator_,
        ok.fit_table(table, model="pom").model,
        ok.compare(table, models=["pom"], folds=2).best_model,
    ]
    assert [pipeline[-1].decision for pipeline in fitted] == ["median"] * 4
    errors = run(experiment).summary().set_index("model")["mean"]
    assert errors["pom"] < errors["baseline"] + 0.02


def test_a_rule_that_the_user_set_is_kept_and_wrappers_pass_the_metrics_on():
    X, y = polarised()
    own = ok.OrdinalSearchCV(ok.POM(decision="mode"), {}).fit(X, y)
    assert_array_equal(own.predict(X), ok.POM().fit(X, y).predict(X))
    wrapped = ok.OrdinalSearchCV(ok.ConformalOrdinal(), {}).fit(X, y)
    assert_array_equal(wrapped.predict(X), ok.POM(decision="median").fit(X, y).predict(X))
    assert np.mean(own.predict(X) != wrapped.predict(X)) > 0.5


@pytest.mark.parametrize("metric", ["amae", "gm", "off_by_one", "qwk", "kappa"])
def test_the_metrics_rule_does_better_by_it_than_the_usual_one(metric):
    (X, y), new = (
        (uneven(600, 2), uneven(3000, 2, 1)) if metric != "off_by_one" else [polarised()] * 2
    )
    followed = ok.OrdinalSearchCV(ok.POM(), {"alpha": [1, 10]}, scoring=metric).fit(X, y)
    scorer = ok.metrics.scorer(metric)
    assert scorer(followed, *new) > scorer(ok.POM().fit(X, y), *new) + 0.05


@pytest.mark.parametrize("weights", ["linear", "quadratic"])
def test_unsmoothed_cuts_reach_the_greatest_kappa_of_any(weights, monkeypatch):
    monkeypatch.setattr(kappa_cuts, "_SMOOTHING", 1e-6)
    rng = np.random.default_rng(0)
    scores = rng.integers(8, size=80).astype(float)
    ranks = np.digitize(scores + 3 * rng.normal(size=80), [1, 6])
    distances = np.abs(np.subtract.outer(range(3), range(3))) ** (1 + (weights == "quadratic"))

    def kappa(cuts):
        return cohen_kappa_score(ranks, np.searchsorted(cuts, scores), weights=weights)

    best = max(map(kappa, combinations_with_replacement(np.arange(9) - 0.5, 2)))
    found = kappa_cuts.kappa_cuts(scores, ranks, np.ones(80), distances * 1.0)
    assert kappa(found) == pytest.approx(best)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["svorim", "pcdoc", "svr", "forest", "boosting", "auto", "calibrated"]
)
def test_cuts_for_qwk_are_tuned_and_stored(name, tmp_path):
    (X, y), (X_new, y_new) = uneven(400, 2), uneven(2000, 2, seed=1)
    usual, tuned = (make(name, decision=rule).fit(X, y) for rule in ("auto", "qwk"))
    gain = honesty.qwk(y_new, tuned.predict(X_new)) - honesty.qwk(y_new, usual.predict(X_new))
    assert gain > 0.02
    ok.save(tuned, tmp_path / "model.skops")
    assert_array_equal(ok.load(tmp_path / "model.skops").predict(X_new), tuned.predict(X_new))
    with pytest.raises(ValueError, match="Fit the model again"):
        usual.set_params(decision="qwk").predict(X_new)


@pytest.mark.slow
def test_compare_tunes_qwk_as_well_as_by_hand():
    rounded, by_hand, ours = honesty.compare_for_qwk(1000, 4.0, range(2), folds=3).mean(axis=0)
    assert ours > by_hand - honesty.MOST_QWK_GAP > rounded + 0.1


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CATALOGUE if name != "baseline"])
def test_class_weights_find_a_rare_level_in_every_model(name):
    (X, y), (X_new, y_new) = uneven(600, 1), uneven(4000, 1, seed=1)
    X, X_new = X[:, [0, -1]], X_new[:, [0, -1]]
    # Three levels, of which the first has 4% of the rows.
    y, y_new = np.minimum(y, 2), np.minimum(y_new, 2)
    settings = {"members": ["forest"]} if name == "auto" else {}
    if name == "forest":
        settings = {"n_estimators": 50}
    models = (make(name, class_weight=each, **settings).fit(X, y) for each in (None, "balanced"))
    usual, balanced = (np.mean(model.predict(X_new[y_new == 0]) == 0) for model in models)
    assert balanced > usual + 0.15


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        make("boosting"),
        make("auto"),
        make("stacking"),
        make("svmop"),
        make("orboost", early_stopping=True),
        make("svorim", decision="qwk"),
        ok.ConformalOrdinal(make("calibrated")),
        ok.OPBE(make("boosting")),
        ok.OrdinalSearchCV(
            make_pipeline(ok.PrepareColumns(), make("boosting")),
            {"ordinalboosting__n_estimators": [2, 3]},
        ),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize(("given", "drawer"), [("groups", "stratified"), ("time", "forward")])
def test_groups_and_time_reach_every_split_within_a_fit(model, given, drawer, monkeypatch):
    X, y, groups = honesty.draw(np.random.default_rng(0), 30, 3, 1, [-0.4, 0.4])
    calls = []
    for kind in "stratified", "forward":
        original = getattr(splits, f"{kind}_splits")

        def spy(values, n_folds, seed, groups, kind=kind, original=original):
            calls.append((kind, groups is not None))
            return original(values, n_folds, seed, groups)

        monkeypatch.setattr(splits, f"{kind}_splits", spy)
    assert len(model.fit(X, y, **{given: groups}).predict(X)) == len(y)
    assert set(calls) == {(drawer, given == "groups")}


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_fit_gives_its_groups_to_the_trees(name):
    rng = np.random.default_rng(0)
    (X, y, groups), (X_new, y_new, _) = honesty.draw(rng, 40, 8, 2), honesty.draw(rng, 1000, 1, 2)
    table, new = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(X_new).add_prefix("x")
    grouped = ok.fit_table(table.assign(g=groups, y=y), model=name, group="g", n_jobs=1).model
    blind = CATALOGUE[name].build(random_state=0).fit(X, y)
    assert (
        log_loss(y_new, grouped.predict_proba(new))
        < log_loss(y_new, blind.predict_proba(X_new)) - 0.1
    )


@pytest.mark.slow
@pytest.mark.parametrize("case", ["20 groups of 10 rows", "40 groups of 6 rows", "40 rows"])
def test_autos_intervals_cover_on_small_tables(case):
    settings = {"members": ["pom", "gaussian-process"]}
    found = honesty.small_table_intervals(*honesty.SMALL_TABLES[case], range(15), **settings)
    assert found[:, 0].mean() >= honesty.LEAST_COVERAGE
    assert found[:, 1].mean() < 4.2


def test_autos_intervals_by_level_cover_a_rare_level():
    usual, by_level = honesty.rare_level_intervals(range(4), members=["pom"])[:, :, 0].mean(axis=1)
    assert usual < 0.7
    assert by_level >= honesty.LEAST_COVERAGE


@pytest.mark.parametrize("name", ["pom", "svorlin", "auto"])
def test_predict_gives_intervals_by_level_from_a_file(name, tmp_path):
    (X, y), (X_new, y_new) = uneven(800, 1.5), uneven(4000, 1.5, seed=1)
    settings = {"members": ["pom"]} if name == "auto" else {}
    table, rare = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(X_new[y_new == 0]).add_prefix("x")
    ok.fit_table(table.assign(y=y), model=name, settings=settings, n_jobs=1).save(
        path := tmp_path / "m.skops"
    )
    usual, by_level = (
        np.mean(ok.predict_table(path, rare, coverage=0.9, by_level=each).table.interval_lower == 0)
        for each in (False, True)
    )
    assert usual < 0.7 < 0.8 < by_level
    with pytest.raises(ValueError, match="is for intervals"):
        ok.predict_table(path, rare, by_level=True)
