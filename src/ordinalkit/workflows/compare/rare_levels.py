"""The verdict's lines on levels that the winner never or hardly ever predicts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import NEXT, Message, argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.prediction.models.held_out import HeldOut
from ordinalkit.prediction.models.operating_points import FEWEST_CASES, FlagCurve

#: A level is hardly ever predicted if it is so for under this share of as many rows as have it.
_HARDLY_EVER = 0.2
_BUDGET, _RECALL = 0.1, 0.8
_MOST_NAMED = 6


def neglected_ranks(rows: HeldOut) -> tuple[list[int], list[int]]:
    """Return the ranks that have rows and are never predicted, and those that hardly ever are."""
    true, predicted = _totals(rows)
    never = (true > 0) & (predicted == 0)
    hardly = ~never & (predicted < _HARDLY_EVER * true)
    return np.flatnonzero(never).tolist(), np.flatnonzero(hardly).tolist()


def rank_to_flag(rows: HeldOut, cuts: pd.DataFrame) -> int | None:
    """Return the highest cut with enough cases, if the decision neglects the top of the scale."""
    true, predicted = (np.cumsum(totals[::-1])[::-1] for totals in _totals(rows))
    neglected = [
        rank for rank in range(1, len(true)) if predicted[rank] < _HARDLY_EVER * true[rank]
    ]
    enough = [rank for rank in neglected if cuts["cases"].iloc[rank - 1] >= FEWEST_CASES]
    return max(enough or neglected, default=None)


def _totals(rows: HeldOut) -> tuple[Floats, Floats]:
    """Return the weight of the rows that have each level, and of those predicted to."""
    size = len(rows.scale)
    true = np.bincount(rows.true, rows.weights, size)
    return true, np.bincount(rows.predicted, rows.weights, size)


@dataclass(frozen=True)
class RareLevels:
    """What the verdict needs to know.

    Attributes
    ----------
    rows : HeldOut
        The `winner`'s predictions, with the probabilities of the model `ranker`, if any has some.
    saved : str
        The model that is handed over.
    """

    winner: str
    ranker: str | None
    saved: str
    rows: HeldOut
    baseline: HeldOut | None
    cuts: pd.DataFrame

    def lines(self) -> list[str]:
        """Name the neglected levels, and say what to do about them."""
        never, hardly = neglected_ranks(self.rows)
        if not never and not hardly:
            return []
        levels = self.rows.scale.levels
        parts = [
            f"{how} predicts {listing(levels[ranks], _MOST_NAMED)}"
            for how, ranks in (("never", never), ("hardly ever", hardly))
            if ranks
        ]
        opening = f"{self.winner} {', and '.join(parts)}."
        if (rank := rank_to_flag(self.rows, self.cuts)) is None:
            return [
                f"{opening} To make rare levels count, compare with "
                + argument("metric", "amae")
                + ", or give each kind of mistake its price in "
                + argument("costs")
                + "."
            ]
        return [f"{opening} {self._found(rank)}", self._remedy(rank)]

    def _cut(self, rank: int) -> str:
        name = listing([self.rows.scale.levels[rank]])
        return name if rank == len(self.rows.scale) - 1 else f"{name} or above"

    def _found(self, rank: int) -> str:
        def n_found(rows: HeldOut) -> int:
            return int(np.sum((rows.true >= rank) & (rows.predicted >= rank)))

        sentence = (
            f"It finds {n_found(self.rows):,} of the {np.sum(self.rows.true >= rank):,} held-out "
            f"cases of {self._cut(rank)}"
        )
        if self.baseline is None:
            return f"{sentence}."
        return f"{sentence}, against {n_found(self.baseline):,} for the baseline."

    def _remedy(self, rank: int) -> str:
        if self.ranker is None:
            return (
                "It gives no probabilities by which to flag such rows. For a model that does, use "
                + argument("models", "auto")
                + "."
            )
        cut, curve = self.cuts.iloc[rank - 1], FlagCurve.of(self.rows, rank)
        if min(cut["cases"], curve.n_cases) < FEWEST_CASES:
            return "Those are too few cases to tell whether the probabilities can find them."
        whose = "Its probabilities"
        if self.ranker != self.winner:
            whose = f"It gives no probabilities. Those of {self.ranker}"
        auc = f"ROC AUC {cut['roc_auc']:.2f} against 0.50 for the baseline"
        if not cut["roc_auc_lower"] > 0.5:
            return f"{whose} do not clearly find them either: {auc}."
        point, setting = curve.at_budget(_BUDGET), argument("budget", _BUDGET)
        if point is None or _BUDGET * curve.n_rows < FEWEST_CASES:
            point, setting = curve.at_recall(_RECALL), argument("recall", _RECALL)
        refit = Message()
        if self.ranker != self.saved:
            refit = "compare again with " + argument("models", self.ranker) + ", and "
        return (
            f"{whose} can find them: the {point.flagged:.0%} of rows with the highest hold "
            f"{point.recall:.0%} of those cases, against {point.flagged:.0%} for the baseline. "
            "To flag such rows in a new table, " + refit + "run predict with "
        ) + Message(argument("flag", self.rows.scale.levels.tolist()[rank]), NEXT, setting, ".")
