import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC

import ordinalkit as ok
from ordinalkit.prediction.models.meta import shared_svms
from tests.problems import graded

X, Y = graded(80, noise=0.8)
X[:8] = X[8:16]  # repeated rows, some with other labels
WEIGHTS = 1 + np.arange(80) % 3


def both(model, grid, scoring):
    searches = (
        kind(model, grid, scoring=ok.metrics.scorer(scoring), cv=KFold(2), refit=False)
        for kind in (ok.OrdinalSearchCV, GridSearchCV)
    )
    return [s.fit(X, Y, sample_weight=WEIGHTS).cv_results_["mean_test_score"] for s in searches]


@pytest.mark.slow
@pytest.mark.parametrize("kept_values", [shared_svms._KEPT_VALUES, 0])
@pytest.mark.parametrize(
    ("wrapper", "scoring"), [(ok.OrderedPartitions, "rps"), (ok.CostSensitiveOneVsAll, "mae")]
)
def test_the_scores_are_those_of_real_svcs(wrapper, scoring, kept_values, monkeypatch):
    monkeypatch.setattr(shared_svms, "_KEPT_VALUES", kept_values)
    grid = {"estimator__C": [0.3, 1000], "estimator__gamma": [0.1], "weighted": [True, False]}
    assert_allclose(*both(wrapper(SVC(tol=1e-6)), grid, scoring), atol=1e-3)


def test_a_cell_that_libsvm_leaves_unresolved_scores_as_its_refit_would():
    grid = {"estimator__C": [0.001], "estimator__gamma": [0.001], "weighted": [True]}
    assert_allclose(*both(ok.OrderedPartitions(), grid, "rps"), atol=1e-3)


def test_only_the_refit_has_svcs(monkeypatch):
    fits, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda *args, **kw: fits.append(1) or fit(*args, **kw))
    grid = {"estimator__C": [1, 10], "estimator__gamma": [0.1, 1]}
    model = ok.CostSensitiveOneVsAll(SVC())
    search = ok.OrdinalSearchCV(model, grid).fit(X, Y)
    assert len(fits) == 3
    assert {type(member) for member in search.best_estimator_.estimators_} == {SVC}
    assert model.estimator.gamma == "scale"
