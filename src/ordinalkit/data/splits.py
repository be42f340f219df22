"""The one reading of ``cv``: from a number, a splitter or a list to training and test rows."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.rows import Rows

#: The numbers of the rows to train on, and of those to test on.
Split = tuple[Ints, Ints]

_MOST_FOLDED_ROWS, _HELD_OUT_ROWS = 100_000, 20_000


def cv_splits(
    cv: Any, rows: Rows, seed: Any, *, among: Ints | None = None, n_given: int | None = None
) -> list[Split]:
    """Return the splits that `cv` stands for. None has a row of weight 0, or an empty side.

    Parameters
    ----------
    cv : int, splitter, or iterable of (train, test) row numbers or masks
        A number gives `stratified_splits` or, if the rows have a time, `forward_splits`. Listed
        rows are numbered as the caller's were: see ``Rows.origin``.
    seed : int, RandomState or None
    among : int array, optional
        The only rows to use.
    n_given : int, optional
        The number of the caller's rows, if some were dropped from `rows`.
    """
    usable = np.flatnonzero(rows.row_weights)
    usable = usable if among is None else np.intersect1d(usable, among)
    if isinstance(cv, Integral):
        groups = None if rows.groups is None else rows.groups[usable]
        if rows.time is None:
            drawn = stratified_splits(rows.ranks[usable], int(cv), seed, groups)
        else:
            drawn = forward_splits(rows.time[usable], int(cv), seed, groups)
        return [(usable[train], usable[test]) for train, test in drawn]

    splits = []
    for train, test in _given_splits(cv, rows, n_given or len(rows)):
        train, test = train[np.isin(train, usable)], test[np.isin(test, usable)]
        if len(train) and len(test):
            splits.append((train, test))
    if not splits:
        raise ValueError(
            argument("cv") + " has no split with rows to train on and to test. A generator works "
            "once only: pass a list."
        )
    if rows.time is not None:
        _check_forward(splits, rows.time)
    return splits


def folds_or_hold_out(cv: Any, rows: Rows, seed: Any, n_given: int | None = None) -> list[Split]:
    """Return `cv_splits` or, where one hold-out tells as much as a number of folds, just that."""
    if not isinstance(cv, Integral) or len(rows) <= _MOST_FOLDED_ROWS:
        return cv_splits(cv, rows, seed, n_given=n_given)
    n_parts = int(np.clip(len(rows) // _HELD_OUT_ROWS, 10, 25))
    if rows.time is None:
        return cv_splits(n_parts, rows, seed)[:1]
    return cv_splits(n_parts // 2, rows, seed)[-1:]


def with_every_class(splits: Iterable[Split], ranks: Ints) -> list[Split]:
    """Lend each training part the rows of any class that it lacks. Those are then in-sample."""
    return [
        (np.union1d(train, np.flatnonzero(~np.isin(ranks, ranks[train]))), test)
        for train, test in splits
    ]


def _given_splits(cv: Any, rows: Rows, n_given: int) -> Iterable[Split]:
    """Return the splits of a splitter or of a list, as places among the `rows`."""
    from sklearn.model_selection import PredefinedSplit

    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            argument("cv")
            + f" must be a number of folds, a splitter or a list of splits; got {cv!r}."
        )
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        # Text labels go as they are, so that a seeded splitter gives the folds it gives elsewhere.
        labels = rows.ranks if rows.scale.levels.dtype.kind == "f" else rows.labels
        pairs, n_given, origin = cv.split(rows.X, labels, rows.groups), len(rows), None
    else:
        pairs, origin = cv.split() if hasattr(cv, "split") else cv, rows.origin

    def places(part: Any) -> Ints:
        try:
            chosen = np.arange(n_given)[np.asarray(part)] if len(part) else np.arange(0)
        except IndexError as error:
            problem = f" does not suit the {n_given} rows: {error}."
            raise ValueError(argument("cv") + problem) from None
        return chosen if origin is None else np.flatnonzero(np.isin(origin, chosen))

    return [(places(train), places(test)) for train, test in pairs]


def _check_forward(splits: list[Split], time: Floats) -> None:
    if any(time[train].max() >= time[test].min() for train, test in splits):
        raise ValueError(
            argument("cv")
            + " has a split whose test rows are not all later than its training rows. With "
            + argument("time")
            + ", give a number of folds."
        )


def forward_splits(time: Floats, n_folds: int, seed: Any, groups: Any = None) -> list[Split]:
    """Cut the later half of the rows into periods, and test on each after training on all before.

    Rows of one time stay together, so few distinct times give fewer folds than asked. No group is
    on both sides of a split: the test period's groups are left out of its training rows. Where that
    would leave under half of those, as in a panel, the period tests only a share of its groups.
    """
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs 2 folds or more; got {n_folds}.")
    ordered = np.sort(time)
    later = ordered[ordered > ordered[0]]
    if not len(later):
        raise ValueError("Every row has the same " + argument("time") + ", so none is later.")
    places = (len(time) * (1 + np.arange(n_folds) / n_folds) / 2).astype(np.intp)
    starts = np.unique(np.maximum(ordered[places], later[0]))
    rng, splits = check_random_state(seed), []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        train, test = np.flatnonzero(time < start), np.flatnonzero((start <= time) & (time < end))
        if groups is not None:
            tested = np.unique(groups[test])
            if np.isin(groups[train], tested).mean() > 0.5:
                tested = rng.permutation(tested)[: -(-len(tested) // n_folds)]
            train = train[~np.isin(groups[train], tested)]
            test = test[np.isin(groups[test], tested)]
        if len(train):
            splits.append((train, test))
    if not splits:
        raise ValueError("No group has rows that are later than another group's.")
    return splits


def stratified_splits(ranks: Any, n_folds: int, seed: Any, groups: Any = None) -> list[Split]:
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
