"""Every model, with settings that keep a test quick."""

import pytest

import ordinalkit as ok
from ordinalkit.prediction.selection.catalogue import BASELINE, CATALOGUE

_QUICK = {
    "pom": {"alpha": 0.01},
    # scikit-learn's checks expect the most probable class.
    "auto": {"members": ["pom", "gaussian-process"], "cv": 2, "decision": "mode"},
    "forest": {"n_estimators": 10, "decision": "mode"},
    "boosting": {"n_estimators": 12, "learning_rate": 0.5, "decision": "mode"},
    "network": {"width": 16, "depth": 2, "n_epochs": 30, "cv": 2, "decision": "mode"},
    "nnpom": {"n_hidden": 6, "max_iter": 80},
    "nnop": {"n_hidden": 6, "max_iter": 80},
    "elmop": {"n_hidden": 12},
    "orboost": {"n_estimators": 15},
    "stacking": {"cv": 3},
    "calibrated": {"cv": 3},
    "subspace": {"n_estimators": 4, "max_features": 0.8, "cv": 3},
    "sweep": {"values": [0.1, 10], "cv": 3},
}
_VARIANTS = {
    "nystroem": lambda: ok.SVOREX(n_components=12, random_state=0),
    "stumps": lambda: ok.ORBoost(n_estimators=15, base_learner="stump", random_state=0),
    "search": lambda: ok.OrdinalSearchCV(ok.SVORIM(), {"C": [1, 10]}, cv=3),
}

NAMES = [name for name in CATALOGUE if name != BASELINE] + list(_VARIANTS)
#: These hold rows out to tune themselves, and scale the weights to the mean 1.
SELF_TUNING = {"forest", "boosting", "network", "auto"}
#: These draw folds by row, so repeated rows can give another fit than weights.
RANDOM = {"stacking", "subspace", "sweep", "calibrated", "svmop", "search", *SELF_TUNING}

every_model = pytest.mark.parametrize("name", NAMES)


def make(name, **settings):
    if name in _VARIANTS:
        return _VARIANTS[name]().set_params(**settings)
    return CATALOGUE[name].build(random_state=0, **_QUICK.get(name, {}) | settings)
