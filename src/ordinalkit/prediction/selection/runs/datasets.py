"""Datasets, and their splits into training and test rows."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.audit.auditing import audit_rows, without_columns
from ordinalkit.core.messages import listing
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.problem import Problem
from ordinalkit.data.rows import MAX_LEVELS, Rows, checked_rows
from ordinalkit.data.schema import Schema
from ordinalkit.data.splits import Split, cv_splits
from ordinalkit.datasets import load_partitions
from ordinalkit.prediction.holdout_table import joined
from ordinalkit.prediction.models.rules import Rule, whole

MAX_SPLITS = 100_000
SEED = Rule(lambda v: whole(0).allows(v) and v < 2**32, "a whole number from 0 to 4294967295")


def require(name: str, value: Any, rule: Rule) -> None:
    """Refuse an argument that breaks its rule."""
    if not rule.allows(value):
        raise ValueError(f"{name} must be {rule.wording}; got {value!r}.")


class OuterSplit(NamedTuple):
    """One choice of training and test rows."""

    number: int
    rows: Rows
    train: Ints
    test: Ints
    test_offset: int = 0  # a test file's rows follow its training file's, but count from 0


class Dataset:
    """A table, with the splits on which every model is trained and tested.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_rows, n_features)
    y : array of shape (n_rows,)
        Whole numbers, an ordered Categorical, or any labels that `order` lists.
    name : str
        What the results call it.
    order : list, optional
        The labels from lowest to highest.
    sample_weight : array of shape (n_rows,), optional
        Weighs each row in fits and in metrics. In a table of counts, with a row for each pattern of
        features and each level, the folds divide the cases of each row.
    groups : array of shape (n_rows,), optional
        Rows of one group stay on one side of every split, inner ones too.
    time : array of shape (n_rows,), optional
        Numbers or dates. Every split, inner ones too, then tests on later rows than it trains on.
    folds : int
        The number of stratified folds. Each is the test set once.
    repeats : int
        How many times to deal the folds.
    splits : list of (train, test) pairs of row numbers, optional
        Your own splits, in place of the folds.
    seed : int
        Decides the folds.
    costs : array, DataFrame or path, optional
        This dataset's costs, in place of the experiment's.
    overrule : list of str, optional
        The audit's findings to undo, as in `compare`.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        name: str = "data",
        order: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        folds: int = 5,
        repeats: int = 1,
        splits: Any = None,
        seed: int = 0,
        costs: Any = None,
        overrule: Collection[str] = (),
    ) -> None:
        self.costs, self.has_test_table = costs, False
        self.draws_folds = splits is None and time is None
        rows = checked_rows(X, y, order, sample_weight, groups, time)
        self._findings: list[str] = []
        if Schema.carried_by(rows.X) is None:  # else it was audited as its table was read
            rows, self._findings = _audited(rows, overrule, self.draws_folds)
        rows = rows.as_cases() if splits is None else rows
        pairs = _folds(rows, folds, repeats, seed) if splits is None else splits
        self.name = self.stem = name  # a partition folder's files may have a name of their own
        self.splits = [
            OuterSplit(number, rows, *_checked_split(number, pair, len(rows.ranks)))
            for number, pair in enumerate(pairs)
        ]
        if not self.splits:
            raise ValueError("`splits` is empty. Give at least one (train, test) pair.")

    @classmethod
    def of_problem(cls, problem: Problem, *, declared: bool = False, **options: Any) -> "Dataset":
        """Split a table that has been read: by its test table if it has one, or else into folds.

        With `declared`, counted levels are an order too. `options` are those of the class.

        :meta private:
        """
        options.setdefault("name", problem.name)
        whole = problem if problem.test is None else joined(problem, problem.test)
        if problem.test is not None:
            options["splits"] = [np.split(np.arange(len(whole.y)), [len(problem.y)])]
        dataset = cls(
            whole.X,
            whole.y if declared else whole.labels,
            sample_weight=whole.weights,
            groups=whole.groups,
            time=whole.time,
            **options,
        )
        if problem.test is not None:
            dataset.splits, dataset.has_test_table = [_given_split(dataset.splits[0])], True
        return dataset

    @classmethod
    def from_partitions(
        cls,
        folder: str | os.PathLike[str],
        *,
        name: str | None = None,
        first: int | None = None,
        costs: Any = None,
    ) -> "Dataset":
        """Take the splits from a folder of ``train_NAME.K`` and ``test_NAME.K`` files.

        With `first`, take only that many, in the order of K.
        """
        if first is not None:
            require("first", first, whole(1))
        partitions = load_partitions(folder)
        seen = Scale.of(*(y for part in partitions for y in (part.y_train, part.y_test))).levels
        if seen[-1] - seen[0] >= MAX_LEVELS:
            raise ValueError(
                f"The labels in {folder} run from {seen[0]} to {seen[-1]}, which is more than "
                f"{MAX_LEVELS} levels. The last column must hold the class, from 1 up."
            )
        scale = Scale.of(order=list(range(int(seen[0]), int(seen[-1]) + 1)))
        dataset = cls.__new__(cls)
        dataset.name = partitions[0].name if name is None else name
        dataset.stem = partitions[0].name
        dataset.costs, dataset._findings = costs, []
        dataset.draws_folds = dataset.has_test_table = False
        dataset.splits = []
        for part in partitions[:first]:
            ranks = scale.ranks(np.concatenate([part.y_train, part.y_test]))
            rows = Rows(np.vstack([part.X_train, part.X_test]), ranks, scale)
            train, test = np.split(np.arange(len(ranks)), [len(part.y_train)])
            dataset.splits.append(OuterSplit(part.number, rows, train, test, len(train)))
        return dataset

    @property
    def order(self) -> list[Any]:
        """The levels, from lowest to highest."""
        return list(self.rows.scale.levels.tolist())

    @property
    def n_splits(self) -> int:
        """The number of splits, and so of runs for each model."""
        return len(self.splits)

    @property
    def rows(self) -> Rows:
        """The whole table, or the first partition's training and test rows together."""
        return self.splits[0].rows

    @property
    def fitting_rows(self) -> Rows:
        """The rows of a final model: all but those of a test table.

        :meta private:
        """
        return self.rows.take(self.splits[0].train) if self.has_test_table else self.rows

    @property
    def shape(self) -> tuple[int, int]:
        """The rows, before any counts were divided, and the features."""
        rows = self.fitting_rows
        return len(rows.ranks if rows.origin is None else np.unique(rows.origin)), rows.X.shape[1]

    def notices(self) -> list[str]:
        """Return what a reader of the results should know about the splits."""
        notices = counts_notices(self.fitting_rows, self.name)
        notices += [f"{self.name}: " + line for line in self._findings]
        unseen = [np.setdiff1d(s.rows.ranks[s.test], s.rows.ranks[s.train]) for s in self.splits]
        if not (count := sum(len(ranks) > 0 for ranks in unseen)):
            return notices
        levels = self.rows.scale.levels[np.unique(np.concatenate(unseen))]
        return [
            *notices,
            f"In {count} of the {self.n_splits} splits of {self.name}, the test rows have a class "
            f"that the training rows lack ({listing(levels)}). No model can predict it there.",
        ]

    def fewer_folds_notices(self, folds: int, repeats: int = 1) -> list[str]:
        """Say so if the rows gave fewer `folds` than were asked for.

        :meta private:
        """
        if self.has_test_table or self.n_splits == folds * repeats:
            return []
        units = "rows or groups" if self.rows.time is None else "distinct times"
        count = self.n_splits // repeats
        return [f"There are only enough {units} for {count} fold{'s' * (count != 1)}."]

    def __repr__(self) -> str:
        n_rows, n_features = self.shape
        return (
            f"<Dataset {self.name!r}: {n_rows} rows, {n_features} features, "
            f"{len(self.order)} levels, {self.n_splits} splits>"
        )


def counts_notices(rows: Rows, name: str) -> list[str]:
    """Say so if some rows are the cases of a table of counts."""
    if rows.origin is None:
        return []
    return [
        f"{name} is a table of counts, so the folds divide its {rows.row_weights.sum():,.0f} "
        f"cases, not its {len(np.unique(rows.origin)):,} rows."
    ]


def partition_folders(root: Path) -> list[Path]:
    """Return the folders of partitions that lie directly under `root`, by name."""
    files = [*root.glob("*/matlab/train_*.*[0-9]"), *root.glob("*/train_*.*[0-9]")]
    names = {file.relative_to(root).parts[0] for file in files}
    folders = [root / name for name in sorted(names, key=str.casefold) if name[0] != "."]
    if not folders:
        raise FileNotFoundError(f"{root} has no datasets, such as NAME/matlab/train_NAME.0.")
    return folders


def _audited(rows: Rows, overrule: Collection[str], draws_folds: bool) -> tuple[Rows, list[str]]:
    """Return the rows as the audit leaves them, and its lines."""
    if isinstance(rows.X, np.ndarray) and rows.X.dtype.kind not in "biuf":
        return rows, []
    audit = audit_rows(
        rows.X,
        rows.ranks,
        rows.scale.levels.tolist(),
        groups=rows.groups,
        overrule=[overrule] if isinstance(overrule, str) else overrule,
        draws_folds=draws_folds,
    )
    rows = replace(rows, X=without_columns(rows.X, audit.left_out), groups=audit.groups)
    return rows, audit.lines()


def _given_split(split: OuterSplit) -> OuterSplit:
    """Number a test table's rows from 0, and divide any table of counts before it into cases."""
    rows, cases, n_test = split.rows, split.rows.take(split.train).as_cases(), len(split.test)
    if cases.origin is not None:
        rows = replace(
            rows.take(np.append(cases.origin, split.test)),
            weights=np.append(cases.row_weights, rows.row_weights[split.test]),
            origin=np.append(cases.origin, np.arange(n_test)),
        )
    return OuterSplit(0, rows, np.arange(len(cases)), len(cases) + np.arange(n_test), len(cases))


def _folds(rows: Rows, folds: int, repeats: int, seed: int) -> list[Split]:
    require("folds", folds, whole(2))
    require("repeats", repeats, whole(1))
    require("seed", seed, SEED)
    if repeats > 1 and rows.time is not None:
        raise ValueError(
            advice("With `time`, the periods are always the same. Leave `repeats` out.")
        )
    if folds * repeats > MAX_SPLITS:
        raise ValueError(f"folds times repeats is {folds * repeats}; the limit is {MAX_SPLITS}.")
    seeds = ((seed + repeat) % 2**32 for repeat in range(repeats))
    return [split for each in seeds for split in cv_splits(folds, rows, each)]


def _checked_split(number: int, pair: Any, n_rows: int) -> Split:
    train, test = (np.asarray(side) for side in pair)
    for side in (train, test):
        numbers = side.ndim == 1 and side.size > 0 and side.dtype.kind in "iu"
        if not numbers or side.min() < 0 or side.max() >= n_rows:
            raise ValueError(
                f"Split {number} needs training and test rows, as numbers from 0 to {n_rows - 1}."
            )
    if np.intersect1d(train, test).size:
        raise ValueError(f"Split {number} tests on rows that it trains on. Keep the two apart.")
    return train.astype(np.intp), test.astype(np.intp)
