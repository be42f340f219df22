"""Small inputs that ordinal libraries tend to get wrong, on every model that they concern."""

import pickle
import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import ordinalkit as ok
from tests.every_model import NAMES, RANDOM, every_model, make
from tests.problems import graded
from tests.reference import partition

X, Y = graded()
X_NEW = graded(40, seed=1)[0]
WORDS = ["low", "medium", "high"]
TEXT = np.array(WORDS)[Y]
WITH_PROBABILITIES = [name for name in NAMES if hasattr(make(name), "predict_proba")]


def output(model, X):
    """Return the finest thing that a model says about rows."""
    for method in ("predict_proba", "project", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(X)


class TestLabels:
    @pytest.mark.slow
    @every_model
    def test_any_coding_gives_the_same_model(self, name):
        ranks = make(name).fit(X, Y).predict(X_NEW)
        assert len(set(ranks)) == 3
        for levels, declare in ([-1, 0, 1], False), ([3, 5, 7], False), ([1.0, 1.5, 2.0], True):
            levels = np.array(levels)
            model = make(name, order=levels.tolist() if declare else None).fit(X, levels[Y])
            assert_array_equal(model.predict(X_NEW), levels[ranks])
            assert 0.5 < model.score(X, levels[Y]) <= 1

    @pytest.mark.slow
    @every_model
    @pytest.mark.parametrize("levels", [WORDS, [3, 1, 2]])
    def test_a_declared_order_is_followed(self, name, levels):
        expected = np.array(levels)[make(name).fit(X, Y).predict(X_NEW)]
        y = np.array(levels)[Y]
        categorical = pd.Series(pd.Categorical(y, levels, ordered=True))
        for model in make(name, order=levels).fit(X, y), make(name).fit(X, categorical):
            assert_array_equal(model.predict(X_NEW), expected)
            assert model.order_.tolist() == levels
            assert model.classes_.tolist() == sorted(levels)

    @pytest.mark.slow
    @every_model
    def test_the_order_reaches_folds_and_scorers(self, name):
        def scores(model, y):
            scorer = ok.metrics.scorer("mae")
            return cross_val_score(model, X, y, cv=KFold(2), scoring=scorer, error_score="raise")

        expected = scores(make(name), Y)
        assert_allclose(scores(make(name, order=WORDS), TEXT), expected)
        assert_allclose(scores(make(name), pd.Series(pd.Categorical(TEXT, WORDS, True))), expected)

    @every_model
    @pytest.mark.parametrize(
        ("y", "order", "cause"),
        [
            (TEXT, None, r"'high', 'low', 'medium'.*order=.*Categorical"),
            (TEXT, ["low", "high"], "outside the order: 'medium'"),
            (np.where(Y == 1, np.nan, Y), None, "NaN"),
            ([None, *TEXT[1:]], WORDS, "None"),
            (np.ones(len(Y), dtype=int), None, "one class"),
            (X[:, 0], None, "continuous"),
        ],
    )
    def test_bad_labels_name_the_cause(self, name, y, order, cause):
        with pytest.raises(ValueError, match=cause):
            make(name, order=order).fit(X, y)

    def test_alphabetical_recoding_is_explained(self):
        with pytest.raises(ValueError, match="cross_val_predict"):
            cross_val_predict(ok.POM(order=WORDS), X, TEXT, method="predict_proba")

    @every_model
    def test_an_empty_level_is_never_predicted_and_still_counts(self, name):
        y = np.array([0, 1, 3])[Y]
        model = make(name, order=[0, 1, 2, 3]).fit(X, y)
        predicted = model.predict(X)
        assert set(predicted) == {0, 1, 3}
        assert ok.metrics.scorer("mae")(model, X, y) == pytest.approx(-np.abs(y - predicted).mean())
        if hasattr(model, "thresholds_"):
            assert len(model.thresholds_) == 3
            assert model.thresholds_[1] == model.thresholds_[2]
        if hasattr(model, "predict_cumulative"):
            cumulative = model.predict_cumulative(X)
            assert_array_equal(cumulative[:, 1], cumulative[:, 2])

    def test_empty_ends_have_infinite_thresholds(self):
        model = ok.SVORIM(order=range(-1, 4)).fit(X, Y)
        assert_array_equal(model.thresholds_[[0, -1]], [-np.inf, np.inf])
        by_rule = (model.project(X)[:, None] > model.thresholds_).sum(axis=1)
        assert_array_equal(model.predict(X), model.order_[by_rule])

    @pytest.mark.slow
    @pytest.mark.parametrize("name", [name for name in NAMES if name != "search"])
    def test_a_search_over_a_class_of_one_row_finishes_and_says_so_once(self, name):
        y = np.where(np.arange(len(Y)) == np.argmax(X[:, 0]), 3, Y)
        search = ok.OrdinalSearchCV(make(name), {"class_weight": [None, {0: 2}]}, cv=3)
        with pytest.warns(UserWarning, match="too few rows of class 3") as caught:
            search.fit(X, y)
        assert sum("too few rows" in str(warning.message) for warning in caught) == 1
        assert np.isfinite(search.cv_results_["mean_test_score"]).all()

    @pytest.mark.slow
    @pytest.mark.parametrize("name", WITH_PROBABILITIES)
    @pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
    def test_scikit_learn_scores_text_labels_as_it_does_ranks(self, name, scoring):
        scorer = get_scorer(scoring)
        by_text = scorer(make(name, order=WORDS).fit(X, TEXT), X, TEXT)
        assert by_text == pytest.approx(scorer(make(name).fit(X, Y), X, Y))


@pytest.mark.filterwarnings("ignore:POM found separation")
class TestFeatures:
    def test_pom_does_not_depend_on_units(self):
        raw = X * [1e3, 1, 1e-3] + [1e5, 2000, 0]
        assert ok.POM().fit(raw, Y).log_likelihood_ == pytest.approx(
            ok.POM().fit(X, Y).log_likelihood_, abs=1e-6
        )

    @pytest.mark.parametrize("first", [0, 2000])
    def test_pom_predicts_separated_classes_and_warns(self, first):
        x, y = first + np.arange(9.0)[:, None], np.arange(9) // 3
        with pytest.warns(UserWarning, match="separation"):
            model = ok.POM().fit(x, y)
        assert_array_equal(model.predict(x), y)

    @pytest.mark.slow
    @every_model
    def test_constant_aliased_and_too_many_columns(self, name):
        dummies = np.eye(3)[np.arange(len(Y)) % 3]
        aliased = np.column_stack((X, np.full(len(Y), 0.5), dummies))
        wide = np.random.default_rng(0).normal(size=(len(Y), 120))
        for features in aliased, wide:
            model = make(name).fit(features, Y)
            assert np.isfinite(output(model, features)).all()
        assert make(name).fit(aliased, Y).score(aliased, Y) > 0.6

    @pytest.mark.slow
    @every_model
    @pytest.mark.parametrize("units", [1e-12, 1e12, [1e-12, 1, 1]], ids=str)
    def test_extreme_units_give_the_scaled_fit_or_say_to_scale(self, name, units):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            predicted = make(name).fit(X * units, Y).predict(X * units)
        if not any("Scale the features first" in str(each.message) for each in caught):
            assert ok.metrics.mae(Y, predicted) < 0.2

    @pytest.mark.parametrize(
        ("model", "units"),
        [
            (ok.POM(), [1e-12, 1, 1e12]),
            (ok.POM(alpha=1), [1e9, 1, 1]),
            (ok.SVORIM(), 1e-12),
            (ok.OrderedPartitions(), 1e12),
            (ok.ORBoost(n_estimators=5, base_learner="stump"), 1e-12),
            (ok.ELMOP(), [1, 1e-16, 0]),
        ],
    )
    def test_units_that_do_no_harm_give_no_warning(self, model, units):
        with warnings.catch_warnings(action="error"):
            assert model.fit(X * units, Y).score(X * units, Y) > 0.5

    def test_liblinear_learns_that_one_level_is_common(self):
        y = np.where(np.arange(len(Y)) % 20 == 0, Y, 1)
        assert ok.metrics.mae(y, make("liblinear").fit(X, y).predict(X)) < 0.07

    @pytest.mark.slow
    @every_model
    def test_reordered_columns_are_matched_by_name_or_refused(self, name):
        frame = pd.DataFrame(X, columns=["a", "b", "c"])
        model = make(name).fit(frame, Y)
        if hasattr(model, "schema_"):
            assert np.array_equal(model.predict(frame[["b", "a", "c"]]), model.predict(frame))
            return
        with pytest.raises(ValueError, match="same order"):
            model.predict(frame[["b", "a", "c"]])

    @pytest.mark.slow
    @every_model
    def test_sparse_one_hot_columns(self, name):
        encoded = OneHotEncoder().fit_transform(np.round(X))
        sparse_fit = make(name).fit(encoded, Y).predict(encoded)
        dense_fit = make(name).fit(encoded.toarray(), Y).predict(encoded.toarray())
        assert np.mean(sparse_fit == dense_fit) > 0.95

    @pytest.mark.slow
    @every_model
    @pytest.mark.parametrize("distinct", [1, 4])
    def test_identical_rows_with_different_labels(self, name, distinct):
        features = X[np.arange(36) % distinct]
        model = make(name).fit(features, np.arange(36) // 12)
        assert np.isfinite(output(model, X_NEW)).all()
        assert set(model.predict(X_NEW)) <= {0, 1, 2}

    @pytest.mark.slow
    @every_model
    def test_weights_act_as_repeated_rows(self, name):
        weights = np.random.default_rng(0).integers(0, 4, len(Y)) * np.where(Y == 0, 3, 1)
        weighted = output(make(name).fit(X, Y, sample_weight=weights), X_NEW)
        assert not np.allclose(weighted, output(make(name).fit(X, Y), X_NEW))
        if name not in RANDOM:
            repeated = make(name).fit(X.repeat(weights, axis=0), Y.repeat(weights))
            assert_allclose(weighted, output(repeated, X_NEW), atol=1e-6)


class TestFits:
    @pytest.mark.parametrize("name", ["svorim", "svorex", "redsvm"])
    @pytest.mark.parametrize("gamma", [0.001, 0.1, 10])
    def test_a_huge_C_on_conflicting_rows_takes_few_steps(self, name, gamma):
        X, y, _, _ = partition("ERA")
        model = make(name, C=1e6, gamma=gamma).fit(X, y)
        assert model.n_iter_ < 100_000
        assert np.all(np.diff(model.thresholds_) >= 0)

    def test_a_tiny_C_on_shuffled_labels_gives_ordered_thresholds(self):
        X, y = graded(300, n_classes=6)
        model = ok.SVOREX(C=0.001, kernel="linear").fit(X, np.random.default_rng(0).permutation(y))
        assert model.n_iter_ < 100
        assert np.all(np.diff(model.thresholds_) >= 0)

    @pytest.mark.slow
    @pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
    @pytest.mark.parametrize(
        "model",
        [
            "SVORIM(C=1000, gamma=1)",
            "ORBoost(n_estimators=100_000)",
            "NNPOM(max_iter=1_000_000)",
            "OrdinalSearchCV(ok.SVOREX(), n_jobs=2)",
        ],
    )
    def test_ctrl_c_stops_a_long_fit(self, model):
        script = (
            "import signal, numpy as np, ordinalkit as ok\n"
            "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
            "rng = np.random.default_rng(0)\n"
            "X, y = rng.normal(size=(20_000, 4)), rng.integers(0, 5, 20_000)\n"
            f"model = ok.{model}\n"
            "print(flush=True)\n"
            "model.fit(X, y)\n"
        )
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
            try:
                process.stdout.readline()
                time.sleep(1.5)
                process.send_signal(signal.SIGINT)
                assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]
            finally:
                process.kill()

    @pytest.mark.parametrize("name", WITH_PROBABILITIES)
    def test_probabilities_far_from_the_data(self, name):
        links = ["logit", "probit", "cloglog", "loglog", "cauchit"]
        for settings in [{"link": link} for link in links] if name == "pom" else [{}]:
            model = make(name, **settings).fit(X, Y)
            probabilities = model.predict_proba(np.vstack((X_NEW, 1000 * X_NEW)))
            assert np.all(probabilities >= 0)
            assert_allclose(probabilities.sum(axis=1), 1)

    @pytest.mark.parametrize("name", ["pom", "svorim", "svorex", "redsvm", "svorlin", "kdlor"])
    def test_reversed_labels_mirror_the_model(self, name):
        model, mirrored = make(name).fit(X, Y), make(name).fit(X, -Y)
        slack = 1e-3 * np.ptp(model.project(X_NEW))
        assert_allclose(mirrored.project(X_NEW), -model.project(X_NEW), atol=slack)
        assert_allclose(mirrored.thresholds_, -model.thresholds_[::-1], atol=slack)

    def test_reversed_labels_swap_the_log_log_links(self):
        mirrored = ok.POM(link="cloglog").fit(X, -Y)
        assert_allclose(mirrored.coef_, -ok.POM(link="loglog").fit(X, Y).coef_, atol=1e-6)

    @pytest.mark.slow
    @every_model
    @pytest.mark.parametrize("n_classes", [2, 3, 5, 50])
    def test_any_number_of_classes(self, name, n_classes):
        X, y = graded(200, n_classes=n_classes)
        error = ok.metrics.mae(y, make(name).fit(X, y).predict(X))
        assert error < ok.metrics.mae(y, np.full(len(y), n_classes // 2))

    @pytest.mark.slow
    @every_model
    def test_a_fit_is_reproducible(self, name):
        with threadpool_limits(1):
            model = make(name).fit(X, Y)
        expected = output(model, X_NEW)
        assert_array_equal(output(pickle.loads(pickle.dumps(model)), X_NEW), expected)
        assert_allclose(output(model.fit(X, Y), X_NEW), expected, atol=1e-9)
        again = make(name, **({"n_jobs": 2} if "n_jobs" in model.get_params() else {}))
        with threadpool_limits(2):
            assert_allclose(output(again.fit(X, Y), X_NEW), expected, atol=1e-9)
