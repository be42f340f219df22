"""The linear member: a proportional odds model with a ridge penalty."""

from functools import cache

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.auto.cross_validation import CrossValidation
from ordinalkit.prediction.auto.fitted import MemberFit, PoolMember, raw_output
from ordinalkit.prediction.auto.members.base import MemberSpec
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.prediction.models.cumulative.pom import POM

_ALPHAS = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_MOST_VALUES = 5_000_000
_UNTUNED_ROWS_PER_FEATURE = 1000  # with so many, the penalty hardly matters
_LEAST_GAIN = 1e-3


def fit(validation: CrossValidation) -> MemberFit:
    """Follow the regularization path from α = 1, for as long as the out-of-fold RPS falls."""
    rows, n_features = validation.rows, validation.rows.X.shape[1]
    scaler = MemberScaler().fit(rows.X)
    most_rows = max(validation.affordable(_MOST_VALUES, 200_000, 0) // n_features, 5_000)
    folds = [
        (scaler.transform(rows.X[train]), train, scaler.transform(rows.X[test]))
        for train, test in validation.sampled_splits(most_rows)
    ]

    def fit_pom(X: Floats, train: Ints, place: int) -> POM:
        return POM(alpha=_ALPHAS[place], tol=1e-4).fit(X, rows.ranks[train], rows.weights[train])

    @cache
    def out_of_fold(place: int) -> Floats:
        outputs = [
            raw_output(fit_pom(X, train, place), X_test, rows.n_classes)
            for X, train, X_test in folds
        ]
        return np.vstack(outputs)

    best = _ALPHAS.index(1.0)
    best_rps = validation.rps(out_of_fold(best))
    for direction in (1, -1) if len(rows) < _UNTUNED_ROWS_PER_FEATURE * n_features else ():
        while 0 <= best + direction < len(_ALPHAS) and not validation.is_out_of_time():
            rps = validation.rps(out_of_fold(best + direction))
            if rps > best_rps * (1 - _LEAST_GAIN):
                break
            best, best_rps = best + direction, rps
    train = validation.sample(np.arange(len(rows)), most_rows)
    model = fit_pom(scaler.transform(rows.X[train]), train, best)
    return MemberFit(PoolMember([model], scaler), out_of_fold(best), {"alpha": _ALPHAS[best]})


MEMBER = MemberSpec("pom", fit)
