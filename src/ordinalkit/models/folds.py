"""Folds for out-of-fold features, which are alike only if every fit sees every class."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from ordinalkit.core.types import Ints
from ordinalkit.data.splits import stratified_splits
from ordinalkit.models.rules import Rule, either, one_of, whole
from ordinalkit.models.training import TrainingData

Fold = tuple[Ints, Ints]

_SPLITS = Rule(
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, list | tuple)),
    "a splitter, or a list of (train, test) row numbers",
)
CV = either(either(whole(2), one_of(None)), _SPLITS)
FOLDS = either(whole(2), _SPLITS)


def stratified_folds(ranks: Ints, n_folds: int, seed: int | None, groups: Any = None) -> list[Fold]:
    """Hold each row out once. With no seed, the folds are the same every time."""
    return _with_every_class(stratified_splits(ranks, n_folds, seed or 0, groups), ranks)


def folds_of(cv: Any, data: TrainingData, seed: int | None, groups: Any = None) -> list[Fold]:
    """Return the folds that a number, a splitter or a list of the caller's row numbers gives."""
    if isinstance(cv, Integral):
        return stratified_folds(data.ranks, int(cv), seed, groups)
    if hasattr(cv, "split"):
        splits = cv.split(data.X, data.ranks, *([] if groups is None else [groups]))
    else:
        splits = ([np.flatnonzero(np.isin(data.rows, part)) for part in split] for split in cv)
    folds = _with_every_class(splits, data.ranks)
    if len({rank for _, test in folds for rank in data.ranks[test]}) < data.n_classes:
        raise ValueError(
            "cv never holds out a row of some class, so its probability can't be learnt. "
            "Use folds that hold out every row, such as cv=5."
        )
    return folds


def _with_every_class(splits: Iterable[Any], ranks: Ints) -> list[Fold]:
    """Lend each training part the rows of any class that it lacks. Those are then in-sample."""
    return [
        (np.union1d(train, np.flatnonzero(~np.isin(ranks, ranks[train]))), np.asarray(test))
        for train, test in splits
        if len(test)
    ]
