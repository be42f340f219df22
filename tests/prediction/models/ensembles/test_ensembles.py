import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from ordinalkit import (
    NNPOM,
    POM,
    SVOREX,
    SVORIM,
    CalibratedOrdinal,
    OrdinalSearchCV,
    ParameterEnsemble,
    ProjectionStacking,
    SubspaceEnsemble,
)
from ordinalkit.metrics import mae, ranked_probability_score
from ordinalkit.prediction.models.meta.nominal import MedianBaseline
from tests.problems import graded
from tests.reference import MELANOMA, partition

each_ensemble = pytest.mark.parametrize(
    "model",
    [
        ProjectionStacking([SVORIM(), POM(alpha=1)], random_state=0),
        SubspaceEnsemble(n_estimators=5, max_features=2, random_state=0),
        ParameterEnsemble(values=[0.1, 10], random_state=0),
        CalibratedOrdinal(random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)


def test_the_tutorials_stack_is_within_one_row_of_orca():
    X, y, X_test, y_test = partition(MELANOMA, 5)
    members = [kind(C=10, gamma=0.001, jitter=1e-3) for kind in (SVOREX, SVORIM)]
    predicted = ProjectionStacking(members, cv=None).fit(X, y).predict(X_test)
    assert abs(np.sum(predicted == y_test) - 37) <= 1  # an accuracy of 0.660714
    assert abs(np.abs(predicted - y_test).sum() - 28) <= 1  # an MAE of 0.5


@pytest.mark.parametrize("dataset", [MELANOMA, "winequality-red"])
def test_calibration_beats_the_class_frequencies(dataset):
    X, y, X_test, y_test = partition(dataset)
    ours, frequencies = (
        model.fit(X, y).predict_proba(X_test)
        for model in (CalibratedOrdinal(SVORIM()), MedianBaseline())
    )
    for loss in (log_loss, ranked_probability_score):
        assert loss(y_test, ours) < 0.9 * loss(y_test, frequencies)


def test_stacking_is_a_pom_on_standardized_out_of_fold_projections():
    X, y = graded(120, n_classes=4, noise=0.8)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    members, folds = [SVORIM(C=3), POM()], KFold(3)

    def features(train, test):
        columns = []
        for member in members:
            fitted = clone(member).fit(X[train], y[train], weights[train])
            f = [fitted.project(X[rows])[:, None] for rows in (train, test)]
            columns.append(StandardScaler().fit(f[0], sample_weight=weights[train]).transform(f[1]))
        return np.column_stack(columns)

    held_out = np.vstack([features(train, test) for train, test in folds.split(X)])
    final = POM(link="probit", alpha=0.5).fit(held_out, y, weights)
    everything = features(slice(None), slice(None))
    model = ProjectionStacking(members, cv=folds, link="probit", alpha=0.5).fit(X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X), final.predict_proba(everything), atol=1e-7)
    np.testing.assert_allclose(model.project(X), final.project(everything), atol=1e-7)
    np.testing.assert_allclose(model.thresholds_, final.thresholds_, atol=1e-7)
    np.testing.assert_allclose(model.transform(X)[:, 1], POM().fit(X, y, weights).project(X))


def test_a_faint_projection_far_from_its_thresholds_is_still_calibrated():
    X, ranks = graded(300, n_classes=10, noise=0.2)
    y = np.maximum(ranks - 6, 0)  # seven tenths of the rows are in the first class
    assert CalibratedOrdinal(SVORIM(C=0.001, gamma=0.01)).fit(X, y).score(X, y) > 0.8


def test_out_of_fold_projections_see_through_a_member_that_memorises():
    X, y = graded(150, noise=1)
    members = [POM(), SVORIM(C=1000, gamma=100)]
    honest, fooled = (
        ProjectionStacking(members, cv=cv).fit(X, y).final_estimator_.coef_ for cv in (5, None)
    )
    assert honest[0] > abs(honest[1])
    assert fooled[1] > fooled[0]


@each_ensemble
@pytest.mark.parametrize("rare", [0, 2, 4])
def test_a_class_of_one_row(model, rare):
    X, y = graded(75, n_classes=5, noise=0.1)
    keep = np.r_[np.flatnonzero(y != rare), np.flatnonzero(y == rare)[0]]
    fitted = clone(model).fit(X[keep], y[keep])
    assert fitted.predict_proba(X).shape == (75, 5)
    assert mae(y[keep], fitted.predict(X[keep])) < 0.5


@each_ensemble
def test_as_many_classes_as_rows(model):
    probabilities = clone(model).fit(np.eye(2), [0, 1]).predict_proba(np.eye(2))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@each_ensemble
def test_folds_that_lack_a_class(model):
    X, y = graded(noise=0.1)
    by_class = np.argsort(y)
    fitted = clone(model).set_params(cv=KFold(3)).fit(X[by_class], y[by_class])
    assert np.isfinite(fitted.thresholds_).all()
    assert mae(y, fitted.predict(X)) < 2 / 3


@each_ensemble
def test_threads_change_nothing(model):
    X, y = graded()
    one, two = (clone(model).set_params(n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@each_ensemble
def test_features_that_say_nothing_give_the_class_frequencies(model):
    y = np.repeat([0, 1, 2], [10, 5, 25])
    probabilities = clone(model).fit(np.ones((40, 3)), y).predict_proba([[1, 1, 1], [5, 0, 2]])
    np.testing.assert_allclose(probabilities, [[0.25, 0.125, 0.625]] * 2, atol=1e-6)


def test_listed_folds_count_the_callers_rows():
    X, y = graded()
    weights = np.arange(len(y)) % 4 > 0
    fold = np.arange(len(y)) % 3

    def splits(fold):
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(3)]

    weighted = CalibratedOrdinal(cv=splits(fold)).fit(X, y, weights)
    dropped = CalibratedOrdinal(cv=splits(fold[weights])).fit(X[weights], y[weights])
    np.testing.assert_allclose(weighted.predict_proba(X), dropped.predict_proba(X))


def test_members_have_names_and_nested_parameters():
    pipeline = make_pipeline(StandardScaler(), SVOREX())
    model = ProjectionStacking([SVORIM(), SVORIM(C=5), pipeline, ("mine", POM())])
    assert model.get_params()["svorim-2__C"] == 5
    model.set_params(**{"svorim-1": POM(), "svorim-1__alpha": 2, "svorex__svorex__C": 3}, cv=3)
    fitted = clone(model).set_output(transform="pandas").fit(*graded())
    assert list(fitted.transform(graded()[0])) == ["svorim-1", "svorim-2", "svorex", "mine"]
    assert (fitted.estimators_[0].alpha, fitted.estimators_[2][-1].C, fitted.cv) == (2, 3, 3)


@pytest.mark.slow
def test_a_search_over_a_member_and_the_penalty_scores_as_fresh_fits_do():
    X, y = graded(noise=1)
    model, folds = ProjectionStacking([SVORIM(), POM()], decision="mode"), KFold(2)
    grid = {"svorim__C": [0.1, 100], "alpha": [0.1, 100]}
    results = OrdinalSearchCV(model, grid, cv=folds).fit(X, y).cv_results_
    for cell, score in zip(results["params"], results["mean_test_score"], strict=True):
        fresh = clone(model).set_params(**cell)
        errors = [mae(y[b], fresh.fit(X[a], y[a]).predict(X[b])) for a, b in folds.split(X)]
        assert -score == pytest.approx(np.mean(errors))
    assert model.estimators[0].C == 1


def test_a_member_may_be_a_search_or_already_fitted():
    X, y = graded(noise=0.8)
    tuned = CalibratedOrdinal(OrdinalSearchCV(SVORIM(), {"C": [0.1, 1]}, cv=2), cv=2).fit(X, y)
    assert tuned.score(X, y) > 0.5
    fitted = SVORIM().fit(*graded(seed=1))
    frozen = CalibratedOrdinal(FrozenEstimator(fitted), alpha=0).fit(X, y, y + 1)
    projection = fitted.project(X)[:, None]
    expected = POM().fit(projection, y, y + 1).predict_proba(projection)
    np.testing.assert_allclose(frozen.predict_proba(X), expected, atol=1e-7)


def test_the_seed_reaches_members_that_have_none():
    X, y = graded()
    network = NNPOM(n_hidden=2, max_iter=5)
    model = ProjectionStacking([network, network], cv=2, random_state=0)
    first, second = (clone(model).fit(X, y).transform(X) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first[:, 0], first[:, 1])


def test_each_subspace_member_sees_its_own_columns():
    X, y = graded(n_features=10, noise=1)
    model = SubspaceEnsemble(POM(), cv=None, random_state=0).fit(X, y)
    assert model.estimators_features_.shape == (50, 4)
    assert len(np.unique(model.estimators_features_, axis=0)) > 35
    for columns, projection in zip(model.estimators_features_, model.transform(X).T, strict=True):
        np.testing.assert_allclose(projection, POM().fit(X[:, columns], y).project(X[:, columns]))


def test_a_subspace_of_a_table_with_blanks():
    X, y = graded()
    X[::9, 0] = np.nan
    frame = pd.DataFrame(X, columns=list("abc"))
    member = make_pipeline(SimpleImputer(), POM())
    model = SubspaceEnsemble(member, n_estimators=6, max_features=2, random_state=0)
    np.testing.assert_allclose(
        clone(model).fit(frame, y).project(frame), model.fit(X, y).project(X)
    )


def test_a_sweep_has_a_member_for_each_value():
    member = make_pipeline(StandardScaler(), SVORIM())
    model = ParameterEnsemble(member, parameter="gamma", values=np.array([0.1, 2])).fit(*graded())
    assert [fitted[-1].gamma for fitted in model.estimators_] == [0.1, 2]
    assert model.get_feature_names_out().tolist() == ["gamma=0.1", "gamma=2.0"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ProjectionStacking([]), "estimators must be a list"),
        (ProjectionStacking(SVORIM()), "estimators must be a list"),
        (ProjectionStacking([SVC()]), "needs a threshold model"),
        (ProjectionStacking([SVORIM]), "with its brackets"),
        (ProjectionStacking([("a", POM()), ("a", POM())]), "Rename the members called 'a'"),
        (ProjectionStacking([("cv", POM())]), "Rename the members called 'cv'"),
        (ProjectionStacking([POM(order=[0, 1, 2]), POM(order=[2, 1, 0])]), "orders disagree"),
        (SubspaceEnsemble(max_features=4), "X has 3 feature"),
        (SubspaceEnsemble(max_features=1.5), "max_features must be"),
        (ParameterEnsemble(parameter="gama"), "Did you mean 'gamma'"),
        (ParameterEnsemble(values=[]), "values must be"),
        (CalibratedOrdinal(cv=1), "cv must be"),
        (CalibratedOrdinal(n_jobs=0), "n_jobs must be"),
        (CalibratedOrdinal(cv=ShuffleSplit(1, test_size=1)), "never holds out"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_settings_are_explained(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*graded())
