"""What the members of one fit share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.evaluation.auto.features import Scaling
from ordinalkit.evaluation.auto.fitted import Member, Trial, link_scores
from ordinalkit.evaluation.auto.pooling import fit_link, linked, rps
from ordinalkit.models.cases import Cases, Split


@dataclass
class Task:
    """The rows to fit, and how they are judged.

    `own_splits` says that the caller drew the splits, for reasons that the cases' units don't tell.
    `seconds` is the time that the next member may take.
    """

    cases: Cases
    seed: int
    n_jobs: int | None
    own_splits: bool
    seconds: float = np.inf

    @cached_property
    def held_out(self) -> Ints:
        """The rows that are judged, split after split."""
        return self.cases.held_out

    @cached_property
    def truth(self) -> tuple[Floats, Floats]:
        """Their cumulative indicators and their weights."""
        return self.cases.indicators[self.held_out], self.cases.weights[self.held_out]

    @property
    def independent_rows(self) -> bool:
        """Whether any row may be judged by a fit on all of the others."""
        return not self.own_splits and self.cases.units.max() + 1 == len(self.cases.units)

    def affordable(self, amount: int, per_second: float, least: int) -> int:
        """Return an amount of work that can't be cut short, or less if time is short."""
        return int(min(amount, max(self.seconds * per_second, least)))

    def error(self, cumulative: Floats) -> float:
        """Return the RPS of predictions for the held-out rows."""
        return rps(cumulative, *self.truth)

    def linked_trial(
        self,
        models: list[Any],
        outputs: Floats,
        settings: dict[str, Any],
        scaling: Scaling | None = None,
    ) -> Trial:
        """Give models probabilities, from their `outputs` for the held-out rows."""
        scores = link_scores(outputs)
        link = fit_link(scores, *self.truth)
        return Trial(Member(models, scaling, link), linked(link, scores), settings)

    def splits(self, most_rows: int | None = None) -> list[Split]:
        """Return the splits, with at most about `most_rows` to train on, of two classes or more."""
        ranks, splits = self.cases.ranks, []
        for train, test in self.cases.splits:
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
        firsts = np.unique(self.cases.ranks[rows], return_index=True)[1]
        return np.union1d(rows[:most_rows], rows[firsts])
