"""What the members of one fit share."""

from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.splits import Split
from ordinalkit.prediction.auto.features import Scaling
from ordinalkit.prediction.auto.fitted import FittedMember, Member, link_scores
from ordinalkit.prediction.auto.pooling import fit_link, linked, rps
from ordinalkit.prediction.models.held_out import tested_rows
from ordinalkit.prediction.models.training import TrainingData


@dataclass
class CrossValidation:
    """The rows to fit, whose weights have the mean 1, and the splits that judge each member.

    `own_splits` says that the splits follow time or the caller's wishes, which groups don't tell.
    The next member may take `seconds`, which end at the `deadline`.
    """

    rows: TrainingData
    splits: list[Split]
    seed: int
    n_jobs: int | None
    own_splits: bool
    #: See `recall`.
    rows_recur: bool = False
    seconds: float = np.inf
    deadline: float = np.inf
    #: The held-out P(y ≤ k) of the best two members so far, which a default member must add to.
    rivals: list[Floats] = field(default_factory=list)

    def seconds_left(self) -> float:
        return self.deadline - monotonic()

    def stop(self) -> bool:
        """Say whether time has run out, so that a fit should end with what it has."""
        return monotonic() >= self.deadline

    @cached_property
    def held_out(self) -> Ints:
        """The rows that are judged, split after split."""
        return tested_rows(self.splits)

    @cached_property
    def truth(self) -> tuple[Floats, Floats]:
        """Their cumulative indicators and their weights."""
        return self.rows.indicators[self.held_out], self.rows.weights[self.held_out]

    @property
    def independent_rows(self) -> bool:
        """Whether any row may be judged by a fit on all of the others."""
        return not self.own_splits and self.rows.units.max() + 1 == len(self.rows)

    @property
    def goes_forward(self) -> bool:
        """Whether no split trains on the latest rows, so a member must be fitted again on all."""
        return self.rows.time is not None

    def affordable(self, amount: int, per_second: float, least: int) -> int:
        """Return an amount of work that can't be cut short, or less if time is short."""
        return int(min(amount, max(self.seconds * per_second, least)))

    def error(self, cumulative: Floats) -> float:
        """Return the RPS of predictions for the held-out rows."""
        return rps(cumulative, *self.truth)

    def linked_member(
        self,
        models: list[Any],
        outputs: Floats,
        settings: dict[str, Any],
        scaling: Scaling | None = None,
    ) -> FittedMember:
        """Give models probabilities, from their `outputs` for the held-out rows."""
        scores = link_scores(outputs)
        link = fit_link(scores, *self.truth)
        return FittedMember(Member(models, scaling, link), linked(link, scores), settings)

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
