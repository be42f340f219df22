import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordinalkit as ok
from ordinalkit.data.splits import stratified_splits
from ordinalkit.metrics import scorer
from ordinalkit.prediction.models.kernel import kdlor
from ordinalkit.prediction.selection.catalogue import CATALOGUE, default_grid, find
from tests.problems import graded

X, Y = graded(130, n_classes=4, noise=0.7)
WORDS = ["none", "mild", "bad", "awful"]
TEXT = np.array(WORDS)[Y]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
SVM_GRID = {"C": [1000, 0.01, 1], "gamma": [0.01, 1]}


def scaled(model):
    return Pipeline([("scale", StandardScaler()), ("model", model)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (ok.SVORIM(), SVM_GRID),
        (ok.SVOREX(), SVM_GRID | {"jitter": [0, 0.1]}),
        (ok.REDSVM(), {"C": [0.1, 10], "kernel": ["rbf", "linear", "poly"]}),
        (ok.SVORIM(n_components=20, random_state=0), SVM_GRID),
        (ok.KDLOR(), SVM_GRID | {"u": [1, 0.001]}),
        (ok.PCDOC(tol=1e-5), SVM_GRID | {"epsilon": [0.1, 0.01]}),
        (ok.POM(), {"alpha": [0, 10], "decision": ["mode", "median"]}),
        (ok.ORBoost(random_state=0), {"n_estimators": [20, 5]}),
        (ok.NNPOM(n_hidden=3, random_state=0), {"max_iter": [40, 10]}),
        (ok.OPBE(ok.SVORIM()), {"estimator__C": [0.1, 10]}),
        (scaled(ok.SVORIM()), {"scale": ["passthrough", MinMaxScaler()], "model__C": [1, 10]}),
        (scaled(ok.POM()), [{"model": [ok.SVOREX()], "model__C": [1, 9]}, {"model__alpha": [1]}]),
        (make_pipeline(PCA(), ok.POM()), {"pca__n_components": [1, 2], "pom__alpha": [0, 50]}),
        (scaled(DecisionTreeClassifier(random_state=0)), {"model__max_depth": [1, 3]}),
    ],
)
def test_scores_as_grid_search_does(estimator, grid):
    # The mode is best for mze, so that both searches decide by the same rule.
    ours = ok.OrdinalSearchCV(estimator, grid, cv=FOLDS, scoring="mze").fit(X, Y)
    theirs = GridSearchCV(estimator, grid, cv=FOLDS, scoring=scorer("mze")).fit(X, Y)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in "split0_test_score", "mean_test_score", "std_test_score":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-12)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_a_precomputed_kernel_is_split_both_ways():
    direct = ok.OrdinalSearchCV(ok.SVORIM(gamma=1)).fit(X, Y).cv_results_
    given = ok.OrdinalSearchCV(ok.SVORIM(kernel="precomputed")).fit(rbf_kernel(X, gamma=1), Y)
    at_gamma = direct["param_gamma"] == 1
    assert_allclose(given.cv_results_["mean_test_score"], direct["mean_test_score"][at_gamma])


def test_preprocessing_is_fitted_once_a_fold_on_its_training_rows():
    seen = []

    class Watching(StandardScaler):
        def fit(self, X, y=None):
            seen.append(len(X))
            return super().fit(X)

    ok.OrdinalSearchCV(make_pipeline(Watching(), ok.SVORIM()), cv=KFold(5), n_jobs=2).fit(X, Y)
    assert seen == [104] * 5 + [130]


def test_kdlor_fits_once_for_every_C(monkeypatch):
    ridges, direction = [], kdlor.Discriminant.direction
    monkeypatch.setattr(
        kdlor.Discriminant, "direction", lambda self, u: ridges.append(u) or direction(self, u)
    )
    ok.OrdinalSearchCV(ok.KDLOR(), {"C": [0.1, 1, 10]}, cv=3, refit=False).fit(X, Y)
    assert len(ridges) == 3


@pytest.mark.parametrize("model", [ok.SVOREX(), RandomForestClassifier(5, random_state=0)])
def test_jobs_change_nothing(model):
    grid = {"max_depth": [1, 4]} if hasattr(model, "max_depth") else None
    one, two = (ok.OrdinalSearchCV(model, grid, n_jobs=n).fit(X, Y).cv_results_ for n in (1, 2))
    assert_array_equal(one["mean_test_score"], two["mean_test_score"])


def test_ties_go_to_the_simplest_cell():
    grid = {"C": [10, 0.1, 1], "u": [1, 1 + 1e-9]}
    assert ok.OrdinalSearchCV(ok.KDLOR(), grid).fit(X, Y).best_params_ == {"C": 0.1, "u": 1 + 1e-9}
    assert ok.OrdinalSearchCV(ok.KDLOR(), grid, ties="first").fit(X, Y).best_index_ == 0


@pytest.mark.slow
def test_several_metrics_in_one_pass():
    names = ["mze", "amae", "rps", "neg_log_loss"]
    model = scaled(ok.POM(order=WORDS, decision="mode"))
    search = ok.OrdinalSearchCV(model, scoring=names, refit="rps")
    results = search.fit(X, TEXT).cv_results_
    for name in names:
        alone = ok.OrdinalSearchCV(model, scoring=name).fit(X, TEXT)
        assert_allclose(results[f"mean_test_{name}"], alone.cv_results_["mean_test_score"])
    assert search.best_score_ == results["mean_test_rps"].max()


def test_any_classifier_is_scored_on_the_declared_scale():
    def best(y, **order):
        grid = {"n_neighbors": [1]}
        return ok.OrdinalSearchCV(KNeighborsClassifier(), grid, **order).fit(X, y).best_score_

    assert best(TEXT, order=WORDS) == best(pd.Categorical(TEXT, WORDS, ordered=True)) == best(Y)


def test_orders_that_disagree_are_refused():
    with pytest.raises(ValueError, match="disagree"):
        ok.OrdinalSearchCV(scaled(ok.POM(order=WORDS)), order=WORDS[::-1]).fit(X, TEXT)


def test_the_winner_is_reached_through_a_pipeline():
    search = ok.OrdinalSearchCV(scaled(ok.POM()), order=WORDS).fit(X, TEXT)
    scale, model = search.best_estimator_
    assert_array_equal(search.project(X), model.project(scale.transform(X)))
    assert_array_equal(search.thresholds_, model.thresholds_)
    assert search.predict_cumulative(X).shape == (len(X), 3)
    assert not hasattr(ok.OrdinalSearchCV(ok.SVORIM()), "predict_proba")


def test_weights_count_in_fits_and_scores():
    weights = 1 + np.arange(len(Y)) % 4
    train, test = np.arange(90), np.arange(90, len(Y))
    search = ok.OrdinalSearchCV(ok.SVORIM(), {"C": [2]}, cv=[(train, test)]).fit(X, Y, weights)
    model = ok.SVORIM(C=2).fit(X[train], Y[train], weights[train])
    assert search.best_score_ == pytest.approx(
        scorer("mae")(model, X[test], Y[test], weights[test])
    )
    with pytest.raises(ValueError, match="takes no sample_weight"):
        ok.OrdinalSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}).fit(X, Y, weights)


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_stay_together(cv):
    twice, noise = np.vstack((X, X)), np.tile(np.random.default_rng(0).permutation(Y), 2)
    search = ok.OrdinalSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=cv)
    assert search.fit(twice, noise, groups=np.tile(np.arange(len(Y)), 2)).best_score_ < -1


def test_folds_are_balanced_and_cover_every_row():
    ranks = np.repeat([0, 1, 2, 3], [50, 1, 23, 2])
    tests = [test for _, test in stratified_splits(ranks, 5, seed=0)]
    assert_array_equal(np.sort(np.concatenate(tests)), np.arange(len(ranks)))
    counts = np.array([np.bincount(ranks[test], minlength=4) for test in tests])
    assert np.ptp(counts, axis=0).max() == 1


def test_a_failing_cell_is_reported_and_the_rest_finish():
    with pytest.warns(FitFailedWarning, match="1 of the 3 cells.*C=-1.*above 0"):
        search = ok.OrdinalSearchCV(ok.SVORIM(), {"C": [1, -1, 10]}).fit(X, Y)
    assert_array_equal(np.isnan(search.cv_results_["mean_test_score"]), [False, True, False])
    assert search.cv_results_["rank_test_score"][1] == 3


def test_a_fold_with_one_class_is_left_out():
    with pytest.warns(UserWarning, match="1 of the 5 folds"):
        search = ok.OrdinalSearchCV(ok.SVORIM(), {"C": [1]}).fit(X, np.arange(len(Y)) == 0)
    assert np.isfinite(search.best_score_)


def test_a_search_goes_on_where_kappa_has_one_class():
    search = ok.OrdinalSearchCV(ok.SVORIM(), {"C": [1e-6, 1]}, scoring="qwk").fit(X, Y)
    assert search.best_score_ > 0.5


def test_tuning_on_a_sample_refits_on_every_row():
    search = ok.OrdinalSearchCV(ok.KDLOR(), max_rows=40).fit(X, Y)
    assert search.n_tuning_rows_ == 40
    assert len(search.best_estimator_.support_) == len(Y)


@pytest.mark.parametrize(
    ("search", "cause"),
    [
        (ok.OrdinalSearchCV(ok.SVORIM(), {"gama": [1]}), "Did you mean 'gamma'"),
        (ok.OrdinalSearchCV(scaled(ok.SVORIM()), {"C": [1]}), "Did you mean 'model__C'"),
        (ok.OrdinalSearchCV(ok.SVORIM(), scoring="mea"), "no metric 'mea'"),
        (ok.OrdinalSearchCV(ok.SVORIM(), scoring="rps"), "no probabilities"),
        (ok.OrdinalSearchCV(KNeighborsClassifier()), "no default grid"),
        (ok.OrdinalSearchCV(ok.SVORIM(), cv=1), "2 folds"),
    ],
)
def test_mistakes_name_their_cause(search, cause):
    with pytest.raises(ValueError, match=cause):
        search.fit(X, Y)


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_default_grid_fits_its_model(name):
    entry = find(name.upper())
    assert entry.grid.keys() <= entry.build().get_params().keys()
    assert default_grid(entry.build()) == entry.grid
