"""Folds for ordered classes."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ordinalkit.core.types import Ints


def stratified_splits(
    ranks: Any, n_folds: int, seed: Any, groups: Any = None
) -> list[tuple[Ints, Ints]]:
    """Return the (train, test) row numbers of folds that each span the scale evenly.

    Rows are shuffled, sorted by rank and dealt out in turn, so a class may have any number of
    rows, and the rows of rare neighbouring classes go to different folds. The rows of a group stay
    together. There are fewer folds than asked only where there are fewer rows or groups.
    """
    ranks = np.asarray(ranks)
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs 2 folds or more; got {n_folds}.")
    rng = check_random_state(seed)
    if groups is None:
        shuffled = rng.permutation(len(ranks))
        fold = np.empty(len(ranks), dtype=np.intp)
        fold[shuffled[np.argsort(ranks[shuffled], kind="stable")]] = np.arange(len(ranks)) % n_folds
    else:
        fold = _deal_groups(ranks, np.asarray(groups), n_folds, rng)
    used = np.unique(fold)
    if len(used) < 2:
        unit = "rows" if groups is None else "groups"
        raise ValueError(f"Cross-validation needs 2 {unit} or more, and there is only one.")
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in used]


def _deal_groups(ranks: Ints, groups: Any, n_folds: int, rng: np.random.RandomState) -> Ints:
    """Give each group, largest first, to the fold that has least of the classes in it."""
    number: dict[Any, int] = {}
    member = np.array([number.setdefault(group, len(number)) for group in groups.tolist()])
    classes = np.unique(ranks, return_inverse=True)[1]
    counts = np.zeros((len(number), classes.max() + 1))
    np.add.at(counts, (member, classes), 1)
    shares = counts / counts.sum(axis=0)
    held = np.zeros((n_folds, shares.shape[1]))
    fold = np.empty(len(number), dtype=np.intp)
    shuffled = rng.permutation(len(number))
    for group in shuffled[np.argsort(-counts[shuffled].sum(axis=1), kind="stable")]:
        fold[group] = np.argmin(held @ (shares[group] + 1e-9))  # ties go to the emptiest
        held[fold[group]] += shares[group]
    return fold[member]
