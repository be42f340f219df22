"""Operating points: flag the rows whose P(y ≥ level) reaches a threshold set on held-out rows.

A cut is "this level or above", and its cases are the rows that truly are.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.spelling import places
from ordinalkit.prediction.models.held_out import HeldOut, intraclass_correlation

#: The fewest independent held-out cases that can set a recall, or flagged rows a budget.
FEWEST_CASES = 10

#: A stored curve is exact at these recalls and budgets, and errs on the safe side between them.
_RECALLS = np.append(np.arange(1, 100) / 100, [0.975, 0.995, 0.999])
_BUDGETS = np.r_[1:20, 20:200:5, 200:2000:20] / 2000
_ROUNDING = 1e-9


class OperatingPoint(NamedTuple):
    """A threshold, the share of held-out rows that it flags, and its recall of their cases."""

    threshold: float
    flagged: float
    recall: float


class Ranking(NamedTuple):
    """The distinct scores from the highest down, with the weight of rows and cases that reach each.

    `place` has each row's place among the `thresholds`.
    """

    thresholds: Floats
    flagged: Floats
    found: Floats
    place: Ints

    @classmethod
    def of(cls, scores: Floats, is_case: Array, weights: Floats) -> "Ranking":
        """Rank rows of positive weight. Those with equal scores are flagged together."""
        negated, place = np.unique(-scores, return_inverse=True)
        flagged = np.cumsum(np.bincount(place, weights), dtype=float)
        return cls(-negated, flagged, np.cumsum(np.bincount(place, weights * is_case)), place)


def cut_rank(level: Any, levels: list[Any]) -> int:
    """Return the rank of the level that a user names for "this level or above"."""
    if (rank := places([level], levels)[0]) < 0:
        raise ValueError(f"There is no level {level!r}. The levels are {listing(levels, 30)}.")
    if rank == 0:
        raise ValueError(
            f"Every row is {levels[0]!r} or above. Name a higher level: {listing(levels[1:], 30)}."
        )
    return rank


def exceedance(probabilities: Floats, rank: int) -> Floats:
    """Return P(y ≥ rank), rounded so that rounding errors part no equal rows."""
    return np.round(probabilities[:, rank:].sum(axis=1), 12)


def effective_size(weights: Floats, units: Ints) -> float:
    """Return Kish's effective number of the independent units, rows or groups, among some rows."""
    totals = np.bincount(units, weights)
    return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0


@dataclass(frozen=True, eq=False)
class FlagCurve:
    """One cut's operating points, thinned to at most about 250. It holds no row's own score.

    Attributes
    ----------
    points : array of shape (n_points, 3)
        The fields of `OperatingPoint`, from the highest threshold down.
    n_rows, n_cases : float
        The effective numbers of held-out rows and cases: fewer than there were, if their weights
        differ or a group's rows score alike.
    """

    points: Floats
    n_rows: float
    n_cases: float

    @classmethod
    def of(cls, held_out: HeldOut, rank: int) -> Self:
        """Learn the curve for the level of this rank or above."""
        rows = held_out.take(held_out.weights > 0)
        assert rows.probabilities is not None
        is_case = rows.true >= rank
        scores = exceedance(rows.probabilities, rank)
        ranking = Ranking.of(scores, is_case, rows.weights)
        # Halfway to the next score, so that the refitted model's small shifts part no tie.
        halfway = (ranking.thresholds + np.append(ranking.thresholds[1:], 0)) / 2
        halfway[-1] = 0
        flagged = ranking.flagged / ranking.flagged[-1]
        recall = ranking.found / (ranking.found[-1] or 1)
        n_cases = _effective_rows(rows.take(is_case), scores[is_case])
        for_recalls = np.searchsorted(recall, _held_out_recall(_RECALLS, n_cases) - _ROUNDING)
        for_budgets = np.searchsorted(flagged, _BUDGETS + _ROUNDING) - 1
        kept = np.concatenate([for_recalls, for_budgets, [len(flagged) - 1]])
        kept = np.unique(np.clip(kept, 0, len(flagged) - 1))
        points = np.column_stack([halfway, flagged.round(10), recall.round(10)])[kept]
        return cls(points, _effective_rows(rows, scores), n_cases)

    def cases_needed(self, recall: float) -> int:
        """Return the fewest cases that can set this recall: one of them must be a miss."""
        return max(FEWEST_CASES, int(np.ceil(recall / (1 - recall) - _ROUNDING)))

    def at_recall(self, recall: float) -> OperatingPoint:
        """Return the highest threshold that is expected to find this share of new cases."""
        points = np.asarray(self.points)
        place = np.searchsorted(points[:, 2], _held_out_recall(recall, self.n_cases) - _ROUNDING)
        return OperatingPoint(*points[min(int(place), len(points) - 1)].tolist())

    def at_budget(self, budget: float) -> OperatingPoint | None:
        """Return the lowest threshold that flags at most this share, or None if none does."""
        points = np.asarray(self.points)
        place = int(np.searchsorted(points[:, 1], budget + _ROUNDING)) - 1
        return OperatingPoint(*points[place].tolist()) if place >= 0 else None

    def to_plain(self) -> dict[str, Any]:
        """Return the constructor's arguments, which a model file can hold."""
        return dict(vars(self))


def _effective_rows(rows: HeldOut, scores: Floats) -> float:
    """Return the number of rows over the design effects of their weights and their groups."""
    size = effective_size(rows.weights, np.arange(len(scores)))
    if rows.groups is not None and size:
        per_group = size / effective_size(rows.weights, rows.groups)
        positions = np.searchsorted(np.sort(scores), scores).astype(float)
        size /= 1 + intraclass_correlation(positions, rows.groups) * max(per_group - 1, 0)
    return round(size, 6)


def _held_out_recall(recall: Any, n_cases: float) -> Any:
    """Return the recall among m held-out cases that gives about `recall` among new ones.

    A new case reaches the j-th highest of m scores with probability j / (m + 1). Half a case less
    rounds j to the nearest whole number.
    """
    return np.clip((recall * (n_cases + 1) - 0.5) / max(n_cases, 1), 2 * _ROUNDING, 1)
