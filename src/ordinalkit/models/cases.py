"""Training rows as cases that can be held out, for the models that tune themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.splits import stratified_splits
from ordinalkit.models.training import TrainingData
from ordinalkit.solvers.rows import distinct_rows

Split = tuple[Ints, Ints]

_MOST_PARTS = 5_000
_MOST_FOLDED_ROWS, _HELD_OUT_ROWS = 100_000, 20_000


def _never() -> bool:
    return False


@dataclass(frozen=True)
class Cases:
    """Rows whose weights have the mean 1, and the splits that judge a model of them.

    Attributes
    ----------
    splits : list of (train, test) row numbers
    units : int array
        Rows with the same number are held out together.
    stop : function
        Says whether time has run out, so that a fit should end with what it has.
    """

    X: Any
    ranks: Ints
    weights: Floats
    n_classes: int
    splits: list[Split]
    units: Ints
    stop: Callable[[], bool] = _never

    @classmethod
    def of(cls, data: TrainingData, n_folds: int, seed: int) -> "Cases":
        """Divide a table of counts, and draw the folds. With `n_folds` of 0 there are none."""
        rows, weights = divided(data.X, data.ranks, data.weights)
        X = data.X if len(rows) == len(data.ranks) else data.X[rows]
        ranks = data.ranks[rows]
        splits = draw_splits(ranks, n_folds, seed) if n_folds else []
        return cls(X, ranks, weights, data.n_classes, splits, np.arange(len(rows)))

    @property
    def held_out(self) -> Ints:
        """The rows that the splits hold out, split after split."""
        return np.concatenate([test for _, test in self.splits])

    @property
    def indicators(self) -> Floats:
        """[y ≤ k] for each row and each cut k."""
        return (self.ranks[:, None] <= np.arange(self.n_classes - 1)).astype(np.float64)


def divided(X: Floats, ranks: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Return the row of each case, and the cases' weights, scaled to the mean 1.

    A table of counts has whole weights, and one row for each pattern of features and each level.
    Holding out such a row would take that level from its pattern, so it is divided into cases.
    Any other row stays whole, or else a model would be tested on a row that it has seen.
    """
    parts = np.ones(len(ranks), dtype=np.intp)
    if weights.max() > 1 and np.all(weights == np.round(weights)):
        first, pattern = distinct_rows(X)
        repeats = len(np.unique(ranks * len(first) + pattern)) < len(ranks)
        if not repeats and np.mean(np.bincount(pattern)[pattern] > 1) > 0.5:
            parts = np.ceil(weights / max(weights.sum() / _MOST_PARTS, 1)).astype(np.intp)
    rows = np.repeat(np.arange(len(parts)), parts)
    shares = (weights / parts)[rows]
    return rows, shares / shares.mean()


def draw_splits(ranks: Ints, n_folds: int, seed: int, groups: Any = None) -> list[Split]:
    """Return stratified folds or, where one tells as much as all of them, a single hold-out."""
    if len(ranks) <= _MOST_FOLDED_ROWS:
        return stratified_splits(ranks, n_folds, seed, groups)
    n_parts = int(np.clip(len(ranks) // _HELD_OUT_ROWS, 10, 25))
    return stratified_splits(ranks, n_parts, seed, groups)[:1]
