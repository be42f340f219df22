"""The rows, folds and time budget that the members of one fit share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from time import monotonic
from typing import Any, Self

import numpy as np

from ordinalkit.core.ranked_probability import rps_by_row
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.splits import Split
from ordinalkit.prediction.auto.duplicates import has_occasional_duplicates
from ordinalkit.prediction.auto.fitted import MemberFit, PoolMember, Settings
from ordinalkit.prediction.auto.platt_scaling import apply_link, fit_link, link_scores
from ordinalkit.prediction.auto.preprocessing.scaling import MemberScaler
from ordinalkit.prediction.models.held_out import tested_rows
from ordinalkit.prediction.models.training import TrainingData


@dataclass
class CrossValidation:
    """The rows to fit, whose weights have the mean 1, and the splits that judge each member.

    `custom_splits` says that the splits follow time or the caller's wishes, and not just groups.
    The next member may take `seconds`, which end at the `deadline`.
    """

    rows: TrainingData
    splits: list[Split]
    seed: int
    n_jobs: int | None
    custom_splits: bool
    #: See `auto.duplicates`.
    has_duplicates: bool = False
    #: Whether a member may store training rows.
    keeps_rows: bool = False
    seconds: float = np.inf
    deadline: float = np.inf
    #: The out-of-fold P(y ≤ k) of the best two members so far, which a default member must add to.
    leaders: list[Floats] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        rows: TrainingData,
        features: Floats,
        splits: list[Split],
        seed: int,
        n_jobs: int | None,
        *,
        draws_folds: bool,
    ) -> Self:
        """Return it for some rows as they were given, and the `features` made of them."""
        has_duplicates = draws_folds and has_occasional_duplicates(rows)
        return cls(replace(rows, X=features), splits, seed, n_jobs, not draws_folds, has_duplicates)

    def seconds_left(self) -> float:
        return self.deadline - monotonic()

    def is_out_of_time(self) -> bool:
        """Say whether time has run out, so that a fit should end with what it has."""
        return monotonic() >= self.deadline

    @cached_property
    def tested(self) -> Ints:
        """The rows that get out-of-fold predictions, fold after fold."""
        return tested_rows(self.splits)

    @cached_property
    def indicators(self) -> Floats:
        """The cumulative indicators [y ≤ k] of the tested rows."""
        return self.rows.indicators[self.tested]

    @cached_property
    def weights(self) -> Floats:
        """The weights of the tested rows."""
        return self.rows.weights[self.tested]

    @property
    def allows_leave_one_out(self) -> bool:
        """Whether any row may be judged by a fit on all of the others."""
        return not self.custom_splits and self.rows.units.max() + 1 == len(self.rows)

    @property
    def is_temporal(self) -> bool:
        """Whether no split trains on the latest rows, so a member must be fitted again on all."""
        return self.rows.time is not None

    def affordable(self, amount: int, per_second: float, least: int) -> int:
        """Return an amount of work that can't be cut short, or less if time is short."""
        return int(min(amount, max(self.seconds * per_second, least)))

    def rps(self, cumulative: Floats) -> float:
        """Return the mean ranked probability score of the tested rows, or of the first of them."""
        n_rows = len(cumulative)
        scores = rps_by_row(cumulative, self.rows.ranks[self.tested[:n_rows]])
        return float(np.average(scores, weights=self.weights[:n_rows]))

    def platt_scaled(
        self,
        models: list[Any],
        outputs: Floats,
        settings: Settings,
        scaler: MemberScaler | None = None,
    ) -> MemberFit:
        """Give models probabilities, by Platt scaling of their out-of-fold `outputs`."""
        link = fit_link(link_scores(outputs), self.indicators, self.weights)
        return MemberFit(PoolMember(models, scaler, link), apply_link(link, outputs), settings)

    def sampled_splits(self, most_rows: int | None = None) -> list[Split]:
        """Return the splits, with at most about `most_rows` to train on, of two classes or more."""
        ranks, splits = self.rows.ranks, []
        for train, test in self.splits:
            train = self.sample(train, most_rows)
            if np.ptp(ranks[train]) == 0:
                train = np.append(train, np.argmax(ranks != ranks[train[0]]))
            splits.append((train, test))
        return splits

    def sample(self, rows: Ints, most_rows: int | None) -> Ints:
        """Return at most about `most_rows` of some rows, with each of their classes."""
        if most_rows is None or len(rows) <= most_rows:
            return rows
        rows = np.random.default_rng(self.seed).permutation(rows)
        firsts = np.unique(self.rows.ranks[rows], return_index=True)[1]
        return np.union1d(rows[:most_rows], rows[firsts])
