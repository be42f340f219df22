import pickle
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from statsmodels.miscmodels.ordinal_model import OrderedModel

from ordinalkit import POM
from ordinalkit.core.links import LINKS
from ordinalkit.solvers.link import likelihood as link_likelihood
from tests.problems import graded
from tests.reference import MELANOMA, partition, results

pytestmark = pytest.mark.filterwarnings("error:POM found separation")
every_link = pytest.mark.parametrize("link", LINKS)


@pytest.mark.parametrize("decision", ["mode", "median"])
def test_melanoma_matches_r(decision):
    X, y, X_test, y_test = partition(MELANOMA, 5)
    known = results("clm")["melanoma_partition_5_logit"]
    model = POM(decision=decision).fit(X, y)
    predicted = model.predict(X_test)
    assert_array_equal(predicted, known[decision]["predicted"])
    assert np.abs(predicted - y_test).mean() == pytest.approx(known[decision]["mae"])
    assert model.log_likelihood_ == pytest.approx(known["log_likelihood"], abs=1e-5)
    assert len(model.summary().aliased) == X.shape[1] - known["rank"]


@pytest.mark.parametrize(
    ("link", "distribution"),
    [("logit", "logit"), ("probit", "probit"), ("cloglog", stats.gumbel_l)],
)
def test_matches_statsmodels(link, distribution):
    X, y = graded(n_rows=200, n_classes=4, noise=1.0)
    theirs = OrderedModel(y, X, distr=distribution).fit(method="newton", disp=False)
    model = POM(link=link).fit(X, y)
    assert_allclose(model.coef_, theirs.params[:3], atol=1e-5)
    assert_allclose(model.predict_proba(X), theirs.predict(X), atol=1e-5)
    assert_allclose(model.summary().coefficients.std_error, theirs.bse[:3], rtol=1e-4)
    assert model.log_likelihood_ == pytest.approx(theirs.llf, abs=1e-7)
    assert model.n_iter_ <= 7


def test_two_classes_with_a_penalty_are_ridge_logistic_regression():
    X, y = graded(n_classes=2, noise=1.0)
    X = X * [1, 10, 0.1] + 5
    theirs = LogisticRegression(C=1 / 2.5, solver="newton-cholesky", tol=1e-12).fit(X, y)
    model = POM(alpha=2.5).fit(X, y)
    assert_allclose(model.coef_, theirs.coef_[0], rtol=1e-6)
    assert_allclose(model.thresholds_, -theirs.intercept_, rtol=1e-6)


@every_link
def test_units_do_not_matter(link):
    X, y = graded(noise=1.0)
    plain, odd = POM(link=link).fit(X, y), POM(link=link).fit(X * [1e-9, 1, 1e6] + [0, 1e7, 0], y)
    assert odd.log_likelihood_ == pytest.approx(plain.log_likelihood_, abs=1e-6)


@every_link
@pytest.mark.parametrize("start", [0, 2000])
def test_separation_warns_and_predicts_the_labels(link, start):
    X, y = start + np.arange(9.0)[:, None], np.arange(9) // 3
    with pytest.warns(UserWarning, match="separation.*alpha"):
        assert_array_equal(POM(link=link).fit(X, y).predict(X), y)
    assert POM(link=link, alpha=1e-6).fit(X, y).summary().converged


@every_link
def test_one_rare_dummy_that_separates_is_found_and_spoils_nothing(link):
    X, y = graded(n_rows=3000, noise=1.0)
    rare = np.arange(len(y)) == np.argmax(y)
    with pytest.warns(UserWarning, match="separation"):
        model = POM(link=link).fit(np.column_stack((X, rare)), y)
    assert_allclose(model.coef_[:3], POM(link=link).fit(X[~rare], y[~rare]).coef_, atol=1e-4)


@every_link
def test_a_strong_signal_is_not_separation(link):
    X, y = graded(n_rows=3000, noise=0.02)
    assert POM(link=link).fit(X, y).summary().converged


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert POM(max_iter=1).fit(*graded()).n_iter_ == 1


def one_hot_problem(n_rows, n_levels):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_levels, size=n_rows)
    year = 1e5 + rng.normal(size=n_rows)
    score = rng.normal(size=n_levels)[codes] + year - 1e5 + rng.logistic(size=n_rows)
    dummies = sparse.csr_array((np.ones(n_rows), (np.arange(n_rows), codes)))
    X = sparse.hstack([dummies, year[:, None], np.full((n_rows, 1), 0.1)], format="csr")
    return X, np.digitize(score, [-1, 1])


@pytest.mark.parametrize("alpha", [0, 2])
def test_sparse_gives_the_dense_fit_and_is_left_unchanged(alpha):
    X, y = one_hot_problem(6000, 30)
    before = X.copy()
    model, dense = POM(alpha=alpha).fit(X, y), POM(alpha=alpha).fit(X.toarray(), y)
    assert_allclose(model.coef_, dense.coef_, atol=1e-7)
    assert model.summary().aliased == (["x31"] if alpha else ["x29", "x31"])
    assert_allclose(model.summary().coefficients, dense.summary().coefficients, rtol=1e-4)
    assert (before != X).nnz == 0


@pytest.mark.parametrize("link", ["logit", "cauchit"])
@pytest.mark.parametrize("alpha", [0, 2])
def test_the_matrix_free_fit_reaches_the_same_optimum(link, alpha, monkeypatch):
    X, y = one_hot_problem(6000, 30)
    exact = POM(link=link, alpha=alpha).fit(X, y)
    monkeypatch.setattr(link_likelihood, "MAX_HESSIAN_SIZE", 10)
    model = POM(link=link, alpha=alpha).fit(X, y)
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-6)


def test_very_many_sparse_columns_need_little_memory():
    X, y = one_hot_problem(20_000, 10_000)
    tracemalloc.start()
    model = POM(alpha=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert "up to 2000 parameters" in " ".join(model.summary().notes)
    with pytest.raises(ValueError, match="fewer columns"):
        model.predict_proba_std_error(X[:2])


def test_a_large_dense_fit_copies_no_matrix_and_keeps_no_rows():
    X, y = graded(n_rows=60_000, n_features=40, n_classes=20, noise=2.0)
    tracemalloc.start()
    model = POM().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert len(pickle.dumps(model)) < X.nbytes / 400


def test_nonproportional_takes_names_or_numbers():
    X, y = graded(n_rows=300, n_classes=4, noise=1.5)
    frame = pd.DataFrame(X, columns=["age", "dose", "mass"])
    by_name, by_number = (
        POM(nonproportional="dose").fit(frame, y),
        POM(nonproportional=[1]).fit(X, y),
    )
    assert by_name.nonproportional_coef_.shape == (3, 1)
    assert_allclose(by_name.predict_proba(frame), by_number.predict_proba(X))
    assert by_name.log_likelihood_ > POM().fit(X, y).log_likelihood_
    for wrong, data, message in [
        (["Dos"], frame, "Did you mean 'dose'"),
        (["dose"], X, "no column names"),
        ([3], X, "from 0 to 2"),
        ([True, False, True], X, "from 0 to 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            POM(nonproportional=wrong).fit(data, y)


@every_link
def test_a_group_that_skips_a_level_gets_its_frequencies_and_no_more(link):
    group = np.repeat([0.0, 1.0], [12, 9])[:, None]
    y = np.repeat([0, 1, 2, 3, 0, 2, 3], [3, 3, 3, 3, 2, 3, 4])
    model = POM(link=link, nonproportional=[0]).fit(group, y)
    expected = [[1 / 4] * 4, [2 / 9, 0, 3 / 9, 4 / 9]]
    assert_allclose(model.predict_proba([[0], [1]]), expected, atol=1e-6)
    assert "constrained" in " ".join(model.summary().notes)


@every_link
@pytest.mark.parametrize("counts", [[3, 0, 0, 2, 1], [0, 0, 0, 2, 1], [0, 4, 0, 0, 1]])
def test_a_group_that_skips_neighbouring_levels(link, counts):
    counts = np.array([[9, 1, 2, 4, 3], counts])
    X, y = np.repeat([[0], [1]], 5, axis=0), np.tile(np.arange(5), 2)
    with pytest.warns(UserWarning, match="separation") if counts[1, 0] == 0 else nullcontext():
        model = POM(link=link, nonproportional=[0]).fit(X, y, counts.ravel())
    expected = counts / counts.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba([[0], [1]]), expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_partial_proportional_odds_give_true_probabilities_everywhere(seed):
    X, y = graded(n_rows=60, n_classes=5, noise=1.5, seed=seed)
    link = list(LINKS)[seed % 4]
    model = POM(link=link, nonproportional=[0, 2]).fit(X, y)
    own = model.predict_proba(X)[np.arange(len(y)), y]
    assert np.log(own).sum() == pytest.approx(model.log_likelihood_, abs=1e-8)
    far = model.predict_proba(30 * X)
    assert (far >= 0).all()
    assert_allclose(far.sum(axis=1), 1)
    if link in ("logit", "probit"):  # a symmetric link's thresholds enclose its median
        by_threshold = model.set_params(decision="threshold").predict(30 * X)
        assert_array_equal(by_threshold, model.set_params(decision="median").predict(30 * X))
