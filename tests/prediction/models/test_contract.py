"""scikit-learn's estimator checks, on every model."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordinalkit import POM, ConformalOrdinal, RankedClassifier
from tests.every_model import NAMES, SELF_TUNING, make

MODELS = [make(name) for name in NAMES]
MODELS += [RankedClassifier(POM(alpha=0.01)), ConformalOrdinal(POM(alpha=0.01), cv=2)]
DRAW_ROWS = {type(make(name)) for name in ("svmop", *SELF_TUNING)}


def expected_failures(model):
    failures = {"check_classifiers_classes": "three text labels with no order are refused"}
    if type(model) in DRAW_ROWS:
        for kind in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{kind}_data"] = "its folds are random"
    return failures


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(MODELS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)
