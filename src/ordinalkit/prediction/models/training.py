"""Validated training rows, and the work that several fits on them can share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any, Self, TypeVar

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.rows import Rows
from ordinalkit.data.splits import Split, cv_splits, with_every_class

Value = TypeVar("Value")


class Memo:
    """Values that are computed once, whichever thread asks first."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._lock = RLock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value stored under `key`, computing it if there is none."""
        if key not in self._values:
            with self._lock:
                if key not in self._values:
                    self._values[key] = compute()
        return self._values[key]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()  # another process starts with an empty one


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingData(Rows):
    """The rows that a model's ``_fit`` receives, with the work that fits share.

    It must not write to the arrays.

    Attributes
    ----------
    X : float64 array in C order, or CSR matrix if the model keeps sparse input
        The rows of positive weight. A wrapper has them in the form that its members take.
    ranks : int array
        From 0 to ``n_classes - 1``, among the levels that have rows.
    weights : float array
        Row weights times class weights, all positive.
    class_factors : float array, optional
        The class weight of each rank.
    n_given : int
        The number of the caller's rows.
    fold : Memo
        Lives as long as these rows. In a search, every cell of the fold sees it, from any thread,
        so a key must hold each parameter that its value depends on.
    path : Memo
        Lives for a run of fits, on one thread, that differ only in the model's
        ``path_parameters``. Those come in rising order, so each fit is a warm start for the next.
    for_search : bool
        Whether the fit will only be scored, so that it may lean on `fold` and `path` afterwards.
    """

    weights: Floats
    origin: Ints
    n_given: int
    class_factors: Floats | None = None
    fold: Memo = field(default_factory=Memo)
    path: Memo = field(default_factory=Memo)
    for_search: bool = False

    def take(self, numbers: Ints) -> Self:
        """Return some of the rows, which share no work with these."""
        return replace(super().take(numbers), fold=Memo(), path=Memo(), for_search=False)

    def without_class_weights(self) -> Self:
        """Return the rows with their own weights alone, which say how common each one is."""
        if self.class_factors is None:
            return self
        weights = self.weights / self.class_factors[self.ranks]
        return replace(self, weights=weights, class_factors=None, fold=Memo(), path=Memo())

    def as_cases(self) -> Self:
        """Divide a table of counts into cases, whatever the class weights."""
        if self.class_factors is None:
            return super().as_cases()
        cases = self.without_class_weights().as_cases()
        weights = cases.weights * self.class_factors[cases.ranks]
        return replace(cases, weights=weights, class_factors=self.class_factors)

    def with_unit_weights(self) -> Self:
        """Return the rows with their weights scaled to the mean 1."""
        return replace(self, weights=self.weights / self.weights.mean(), fold=Memo(), path=Memo())

    def splits_with_every_class(self, cv: Any, seed: int | None) -> list[Split]:
        """Return splits whose fits all know every class, so that their outputs are alike.

        With no seed, the folds are the same every time.
        """
        splits = with_every_class(cv_splits(cv, self, seed or 0, n_given=self.n_given), self.ranks)
        tested = {rank for _, test in splits for rank in np.unique(self.ranks[test])}
        if len(tested) < self.n_classes and self.time is None:
            raise ValueError(
                "cv never holds out a row of some class, so its probability can't be learnt. "
                "Use folds that hold out every row, such as cv=5."
            )
        return splits
