"""A fitted linear opinion pool: everything between validated columns and probabilities."""

from collections.abc import Callable
from copy import copy
from functools import partial, reduce
from typing import NamedTuple, Self, TypedDict

import numpy as np
from sklearn.base import BaseEstimator

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.prediction.auto.calibration import PoolCalibration
from ordinalkit.prediction.auto.duplicates import override_where_memorized
from ordinalkit.prediction.auto.entity_intervals import EntityIntervals, choose_intervals
from ordinalkit.prediction.auto.fitted import PoolMember
from ordinalkit.prediction.auto.preprocessing.preprocessor import Preprocessor
from ordinalkit.prediction.models.base import from_cumulative
from ordinalkit.prediction.models.class_weights import reweighted
from ordinalkit.prediction.models.intervals import IntervalCalibration
from ordinalkit.solvers.graph.operations import on_rows


class LeaderboardRow(TypedDict):
    """A member's out-of-fold errors, and the hyperparameters that it chose."""

    mae: float
    rps: float
    settings: str


class OpinionPool(BaseEstimator):
    """Σ_m weights[m] × member m's P(y ≤ k), of the preprocessed columns.

    `memorizer` names the member, if any, that overrides the others on duplicates of training rows.
    `class_factors` multiply the probabilities. Each dict is keyed by the members' names.
    """

    def __init__(
        self,
        *,
        preprocessor: Preprocessor,
        members: dict[str, PoolMember],
        weights: dict[str, float],
        memorizer: str | None,
        n_classes: int,
        class_factors: Floats | None,
        calibration: PoolCalibration,
        entity_intervals: list[EntityIntervals],
        member_calibrations: dict[str, PoolCalibration],
        scores: dict[str, LeaderboardRow],
    ) -> None:
        self.preprocessor = preprocessor
        self.members = members
        self.weights = weights
        self.memorizer = memorizer
        self.n_classes = n_classes
        self.class_factors = class_factors
        self.calibration = calibration
        self.entity_intervals = entity_intervals
        self.member_calibrations = member_calibrations
        self.scores = scores

    def probabilities(self, X: Matrix) -> Floats:
        """Return each level's probability, from validated columns."""
        return self._class_probabilities(self.preprocessor.apply(self._cumulative, X))

    def probabilities_of_encoded(self, encoded: Floats) -> Floats:
        """Return each level's probability, from encoded columns."""
        return self._class_probabilities(self._cumulative(encoded))

    def interval_ranks(self, X: Matrix, predicted: Ints, coverage: float, by_level: bool) -> Ints:
        """Return the ends of conformal intervals that hold the `predicted` ranks."""
        probabilities = self.probabilities(X)

        def ranks_by(calibration: PoolCalibration | EntityIntervals) -> Callable[..., Ints]:
            intervals = IntervalCalibration(**calibration["intervals"])
            return partial(intervals.ranks, coverage=coverage, by_level=by_level)

        ends = ranks_by(self.calibration)(predicted, probabilities)
        if self.entity_intervals:
            chosen = choose_intervals(self.entity_intervals, self.preprocessor.known_entities(X))
            for place, own in enumerate(self.entity_intervals):
                ends = on_rows(chosen == place, ranks_by(own), ends, predicted, probabilities)
        return ends

    def alone(self, name: str) -> Self:
        """Return the pool of one member, which shares this one's arrays."""
        pool = copy(self)
        pool.members, pool.weights = {name: self.members[name]}, {name: 1.0}
        pool.memorizer, pool.calibration = None, self.member_calibrations[name]
        pool.entity_intervals = []
        return pool

    def _cumulative(self, encoded: Floats) -> Floats:
        features = self.preprocessor.screened(encoded)
        own = {
            name: member.cumulative(features, self.n_classes)
            for name, member in self.members.items()
            if self.weights[name] or name == self.memorizer
        }
        pooled = reduce(np.add, (self.weights[name] * each for name, each in own.items()))
        if self.memorizer is None:
            return pooled
        return override_where_memorized(pooled, own[self.memorizer])

    def _class_probabilities(self, cumulative: Floats) -> Floats:
        return reweighted(from_cumulative(cumulative), self.class_factors)


class NewGroupFallback(BaseEstimator):
    """A pool that was fitted without the `columns` that name the groups, for rows of new groups.

    `rare_share` is the chance that a group which is not stored is a rare one, and not a new one.
    """

    def __init__(self, columns: list[str], pool: OpinionPool, rare_share: float) -> None:
        self.columns = columns
        self.pool = pool
        self.rare_share = rare_share

    def shares(self, main: OpinionPool, X: Matrix) -> list[tuple[OpinionPool, Floats]]:
        """Return the `main` pool and this one, each with its share in each row."""
        assert main.preprocessor.encoder is not None
        of_main = np.where(main.preprocessor.encoder.knows(X, self.columns), 1.0, self.rare_share)
        return [(main, of_main), (self.pool, 1 - of_main)]

    def alone(self, name: str) -> "NewGroupFallback":
        """Return the fallback for one member: itself alone, if this pool has it too."""
        pool = self.pool.alone(name) if name in self.pool.members else self.pool
        return NewGroupFallback(self.columns, pool, self.rare_share)


class FeaturePool(NamedTuple):
    """A pool's encoder, its probabilities given the features, and its share in some rows.

    `naming` has the columns that name the groups, if there is a second pool for new ones.
    """

    prepare: PrepareColumns
    probabilities: Callable[[Floats], Floats]
    shares: Floats
    naming: list[str]
