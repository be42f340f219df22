"""Keep trees from carrying the last few training days forward.

A tree puts every later date in the leaf of its last training rows, whose levels are mostly chance.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Floats
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.solvers.graph.copies import Copies
from ordinalkit.solvers.graph.operations import constant_columns, look_up

#: Quantiles that are spread over the latest quarter of the training rows.
_STAND_INS = 1 - (np.arange(8) + 0.5) / 32


class LaterDates(BaseEstimator):
    """Predicts a row that is past a trend's end as the mean over some recent training dates.

    `trends` has the places of the features that are dates' trends. `stand_ins` has a column for
    each, and `ends` an entry.
    """

    def __init__(self, trends: list[int], ends: Floats, stand_ins: Floats) -> None:
        self.trends = trends
        self.ends = ends
        self.stand_ins = stand_ins

    @classmethod
    def of(cls, X: Floats, trends: list[int]) -> Self | None:
        """Learn them from the training rows' features. It is None if they have no dates."""
        dates = {place: np.sort(X[~np.isnan(X[:, place]), place]) for place in trends}
        dates = {place: own for place, own in dates.items() if len(own) >= MIN_SUPPORT}
        if not dates:
            return None
        # The mean of the last few is no one row's date.
        ends = [max(own[-MIN_SUPPORT:].mean(), own[-MIN_SUPPORT]) for own in dates.values()]
        stand_ins = [np.quantile(own, _STAND_INS) for own in dates.values()]
        return cls(list(dates), np.array(ends), np.column_stack(stand_ins))

    def through(self, predict: Callable[[Floats], Floats], X: Floats) -> Floats:
        """Return what `predict` gives for each row or, for a later one, for its stand-ins."""
        n_dates, n_features = len(self.stand_ins), X.shape[1]
        ends, dates = np.full(n_features, np.inf), np.zeros((n_dates, n_features))
        ends[self.trends], dates[:, self.trends] = self.ends, self.stand_ins
        copies = Copies.of(
            codes=constant_columns(X, [0]).astype(np.intp),
            marks=np.any(X[:, self.trends] > self.ends, axis=1, keepdims=True),
            candidates=np.arange(n_dates)[None],
            shares=np.ones((1, n_dates)),
            most=n_dates,
        )
        rows = look_up(X, copies.origin)
        return copies.mean(predict(np.where(rows > ends, look_up(dates, copies.codes[:, 0]), rows)))
