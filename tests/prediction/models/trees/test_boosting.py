import builtins

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import expit

import ordinalkit as ok
from ordinalkit.solvers.trees import boosting, packed
from tests.problems import graded

X, y = graded(300, n_classes=4, noise=1)


@pytest.mark.parametrize("blanks_in_training", [True, False])
def test_the_arrays_predict_as_lightgbm_does(blanks_in_training):
    lightgbm, rng = boosting.import_lightgbm(), np.random.default_rng(0)
    known, new = rng.normal(size=(2, 300, 3)).round(1).astype(np.float32)
    for each in [new, known][: 1 + blanks_in_training]:
        each[rng.random(each.shape) < 0.2] = np.nan
    target = np.nan_to_num(known, nan=3).sum(axis=1)
    booster = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(known, target), 8)
    trees = boosting._parsed(booster.model_to_string())
    assert_allclose(packed.sum_leaf_values(trees, new)[:, 0], booster.predict(new))


def test_the_derivatives_are_those_of_the_all_threshold_loss():
    latent, cuts = np.array([-1.0, 0.3, 2.0]), np.array([-0.5, 0.4, 1.0])
    ranks, weights = np.array([2, 0, 3]), np.array([1.0, 2.0, 0.5])

    def loss(latent, cuts):
        signs = np.where(ranks[:, None] <= np.arange(3), 1, -1)
        return weights @ np.logaddexp(0, -signs * (cuts - latent[:, None])).sum(axis=1)

    gradient, hessian = np.zeros((2, 3), dtype=np.float32)
    slopes, curvatures = np.zeros((2, 3))
    boosting._all_threshold(latent, cuts, ranks, weights, gradient, hessian, slopes, curvatures)
    assert_allclose(gradient, approx_fprime(latent, lambda f: loss(f, cuts)), atol=1e-5)
    assert_allclose(-slopes, approx_fprime(cuts, lambda c: loss(latent, c)), atol=1e-5)
    bends = [loss(latent + h, cuts) + loss(latent - h, cuts) for h in 1e-3 * np.eye(3)]
    assert_allclose(hessian, (np.array(bends) - 2 * loss(latent, cuts)) / 1e-6, atol=1e-4)


def test_held_out_rows_teach_nothing_and_get_the_kept_models_probabilities():
    features, split = X.astype(np.float32), (np.arange(200), np.arange(200, 300))
    settings = {"seed": 0, "num_leaves": 4, "learning_rate": 0.1}

    def fit(ranks, rounds):
        return boosting.boost(features, ranks, np.ones(300), [split], rounds, settings, bool)

    stopped = fit(y, 300)
    latent = packed.sum_leaf_values(stopped.trees, features[200:])
    assert 5 < stopped.n_rounds == len(stopped.trees["roots"]) < 300
    assert_allclose(stopped.held_out, expit(stopped.cuts - latent))
    relabelled = np.where(np.arange(300) >= 290, 3 - y, y)
    assert_array_equal(fit(relabelled, 3).held_out, fit(y, 3).held_out)


@pytest.mark.parametrize(("early_stopping", "rise"), [(True, 3), (False, 1)])
def test_the_rate_rises_only_in_a_long_fit_that_can_stop(early_stopping, rise):
    answers = np.arange(100)[:, None] % 2
    settings = {"n_estimators": 400, "learning_rate": 0.001, "splitter": "best", "random_state": 0}
    model = ok.OrdinalBoosting(early_stopping=early_stopping, **settings).fit(
        answers, answers[:, 0]
    )
    steps = np.abs(model.trees_["values"][:800:2, 0])  # the first model's trees, of two leaves each
    ratios = steps[1:] / steps[:-1]
    assert steps[99] == pytest.approx(steps[0], rel=0.15)
    assert steps[350] / steps[99] / np.median(ratios[:99]) ** 251 == pytest.approx(rise, rel=0.15)


def test_random_splits_reach_the_top_of_a_short_scale():
    answers = np.arange(100)[:, None] % 5
    model = ok.OrdinalBoosting(n_estimators=30, splitter="random", random_state=0)
    assert model.fit(answers, answers[:, 0] // 4).score(answers, answers[:, 0] // 4) == 1


def test_it_stops_early_on_noise_unless_told_not_to():
    shuffled = np.random.default_rng(0).permutation(y)
    model = ok.OrdinalBoosting(n_estimators=60, random_state=0)
    assert model.fit(X, shuffled).n_estimators_ < 20
    assert model.set_params(early_stopping=False).fit(X, shuffled).n_estimators_ == 60


def test_a_large_table_chooses_best_splits_for_fine_detail():
    features = np.random.default_rng(0).random((2600, 2))
    stripes = (features[:, 0] * 24).astype(int) % 3
    model = ok.OrdinalBoosting(n_estimators=30, max_features=1.0, random_state=0)
    assert model.fit(features, stripes).splitter_ == "best"
    assert model.score(features, stripes) > 0.9


@pytest.mark.parametrize("constraints", [[1, -1, 0], {"a": 1, "b": -1}, {0: 1, 1: -1}])
def test_monotone_constraints_hold_even_against_the_data(constraints):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = ok.OrdinalBoosting(n_estimators=30, monotone_constraints=constraints, random_state=0)
    below = model.fit(frame, y).predict_cumulative(frame)
    for column, direction in ("a", 1), ("b", -1):
        moved = model.predict_cumulative(frame.assign(**{column: frame[column] + 0.3 * direction}))
        assert np.all(moved <= below + 1e-12)
    assert np.ptp(below[:, 0]) > 0.3


@pytest.mark.parametrize(
    ("constraints", "cause"),
    [([1, 0], "each of the 3"), ([2, 0, 0], "-1, 0 or 1"), (1, "list"), ({"ag": 1}, "'ag'.*age")],
)
def test_bad_constraints_are_named(constraints, cause):
    model = ok.OrdinalBoosting(monotone_constraints=constraints)
    with pytest.raises(ValueError, match=cause):
        model.fit(pd.DataFrame(X, columns=["age", "b", "c"]), y)


def test_with_no_openmp_runtime_only_fitting_fails_and_auto_goes_on(monkeypatch, tmp_path):
    model = ok.OrdinalBoosting(n_estimators=5).fit(X, y)
    ok.save(model, tmp_path / "model.skops")
    real = builtins.__import__

    def failing(name, *arguments, **keywords):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return real(name, *arguments, **keywords)

    monkeypatch.setattr(builtins, "__import__", failing)
    assert_array_equal(ok.load(tmp_path / "model.skops").project(X), model.project(X))
    with pytest.raises(ImportError, match="OpenMP runtime"):
        ok.OrdinalBoosting().fit(X, y)
    with pytest.warns(UserWarning, match=r"without boosting.*OpenMP"):
        auto = ok.AutoOrdinal(members=["boosting", "pom"]).fit(X, y)
    assert auto.weights_ == {"pom": 1}
