"""Validated training rows, and the work that several fits on them can share."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, TypeVar

from sklearn.utils import _safe_indexing

from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.models.routing import parameter_rows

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


@dataclass(frozen=True)
class TrainingData:
    """What a model's ``_fit`` receives. It must not write to the arrays.

    Attributes
    ----------
    X : float64 array in C order, or CSR matrix if the model keeps sparse input
        The rows of positive weight. A wrapper has them in the form that its members take.
    ranks : int array
        From 0 to ``n_classes - 1``, among the levels that have rows.
    weights : float array
        Row weights times class weights, all positive.
    rows : int array
        Each row's number in the caller's data.
    fold : Memo
        Lives as long as these rows. In a search, every cell of the fold sees it, from any thread,
        so a key must hold each parameter that its value depends on.
    path : Memo
        Lives for a run of fits, on one thread, that differ only in the model's
        ``_path_parameters``. Those come in rising order, so a fit can go on from the last one.
    params : dict
        A wrapper's fit parameters, for its members.
    for_search : bool
        Whether the fit will only be scored, so that it may lean on `fold` and `path` afterwards.
    """

    X: Matrix
    ranks: Ints
    weights: Floats
    rows: Ints
    n_classes: int
    fold: Memo = field(default_factory=Memo)
    path: Memo = field(default_factory=Memo)
    params: Mapping[str, Any] = field(default_factory=dict)
    for_search: bool = False

    def take(self, rows: Ints) -> "TrainingData":
        """Return some of the rows, which share no work with these."""
        X, params = _safe_indexing(self.X, rows), parameter_rows(self.params, rows, len(self.ranks))
        ranks, weights = self.ranks[rows], self.weights[rows]
        return TrainingData(X, ranks, weights, self.rows[rows], self.n_classes, params=params)
