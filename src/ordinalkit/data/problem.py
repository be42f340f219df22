"""A table with its roles settled: the target and its scale, the features, weights and groups."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit import datasets
from ordinalkit.core.arguments import Message
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.features import read_features
from ordinalkit.data.reading.table import Table
from ordinalkit.data.spelling import is_check_box, key, tidy
from ordinalkit.data.target import (
    ANOTHER_TARGET,
    check_level_count,
    cut_points,
    graded_by,
    read_target,
)


@dataclass(frozen=True, eq=False)
class Problem:
    """The labelled rows of a table, ready for `PrepareColumns` and a model.

    Attributes
    ----------
    X : DataFrame
        Columns of floats and of categories, with NaN for blanks.
    y : Series
        An ordered Categorical.
    notices : list of str
        Everything that was assumed, skipped or left out.
    left_out : dict
        The reason for each column that is not a feature.
    kept : int array
        Each row's position among all the table's rows, labelled or not.
    cuts : list of float, or None
        The cut points that graded a continuous target.
    weight : str, optional
        The column that `weights` came from.
    counted : bool
        Whether the levels are a run of whole numbers that nobody declared.
    convention : dict
        The file's separator and decimal mark, and the codes for missing values.
    labels_of_columns : dict
        The variable label of each column that has one.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    weights: Floats | None = None
    groups: Ints | None = None
    notices: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    kept: Ints | None = None
    cuts: list[float] | None = None
    weight: str | None = None
    counted: bool = False
    convention: dict[str, Any] = field(default_factory=dict)
    labels_of_columns: dict[str, str] = field(default_factory=dict)

    @property
    def target(self) -> str:
        """The target column's name."""
        return str(self.y.name)

    @property
    def order(self) -> list[Any]:
        """The levels, from lowest to highest."""
        return list(self.y.cat.categories.tolist())

    @property
    def labels(self) -> pd.Series:
        """`y` as a model should get it: counted levels as plain numbers, with no gaps filled."""
        return self.y.astype(np.int64) if self.counted else self.y


def load_problem(source: Any, **arguments: Any) -> Problem:
    """Read a table and give its columns roles, as `open_table` and `pose_problem` do."""
    names = ("sheet", "decimal", "encoding", "separator", "header", "missing")
    reading = {name: arguments.pop(name) for name in names if name in arguments}
    return pose_problem(open_table(source, **reading), **arguments)


def open_table(source: Any, **reading: Any) -> Table:
    """Open a frame, a file or else a built-in dataset. `reading` are the arguments of `Table`."""
    if not isinstance(source, str | os.PathLike):
        return Table(source, **reading)
    path = Path(source)
    if path.exists() and not path.is_dir():
        return Table(path, **reading)
    if key(source) not in datasets.BUILT_IN:
        if path.is_dir():
            raise ValueError(f"{str(source)!r} is a folder. Give the table's own file.")
        nearby = (
            [other.name for other in path.parent.glob(f"*{path.suffix}")] if path.suffix else []
        )
        hint = suggestion(path.name, nearby or datasets.BUILT_IN)
        if not hint.startswith("Did"):
            hint = f"The built-in datasets are {listing(datasets.BUILT_IN)}."
        raise FileNotFoundError(f"There is no file or built-in dataset {str(source)!r}. {hint}")
    table = Table(pd.concat(datasets.load(key(source)), axis=1), name=key(source), **reading)
    table.built_in = True
    return table


def pose_problem(
    table: Table,
    *,
    target: str | None = None,
    order: Sequence[Any] | None = None,
    drop: Iterable[str] = (),
    features: Iterable[str] = (),
    categorical: Iterable[str] = (),
    weight: str | None = None,
    group: str | None = None,
    bins: int | Sequence[float] | None = None,
) -> Problem:
    """Give each column its role. The arguments are those of `compare`."""
    if target is None:
        target = [name for name in table.columns if name not in table.gathered][-1]
        if not table.built_in:
            another = advice("Use `target` for another.")
            table.notices.append(f"The target is the last column, {target!r}. " + another)
    dropped, wanted, as_text = map(
        table.select, (drop, features, categorical), ("drop", "features", "categorical")
    )
    target = table.find(target, "target")
    weight = None if weight is None else table.find(weight, "weight")
    group = None if group is None else table.find(group, "group")
    roles = {part: f"part of {name!r}" for name, parts in table.gathered.items() for part in parts}
    roles |= _roles(target, weight, group, dropped, wanted)

    y, cuts = _target(table, target, order, bins)
    labelled = y.codes >= 0
    weights = read_weights(table, weight, labelled) if weight else None
    _check_labels(table, y, target, weights, say_absent=order is not None or bins is not None)
    groups = _groups(table, group, labelled) if group else None

    chosen = wanted or [name for name in table.columns if name not in roles]
    columns, unusable = read_features(table, chosen, as_text, wanted, grouped=bool(group))
    first = enumerate(list(unusable.items())[:12])
    reasons = Message(*(f"{', ' * (i > 0)}{name!r} (" + why + ")" for i, (name, why) in first))
    if not columns:
        keep = "Left out: " + reasons + advice(". Use `features` to keep a column.")
        remedy = keep if unusable else "Add some."
        raise ValueError(f"{table.name} has no column to predict {target!r} from. " + remedy)
    if unusable:
        more = f" and {len(unusable) - 12} more" if len(unusable) > 12 else ""
        choose = advice(". Use `features` to choose the columns.")
        table.notices.append("Left out " + reasons + more + choose)
    kept = np.flatnonzero(labelled if weights is None else labelled & (weights > 0))
    X = pd.DataFrame({name: values[kept] for name, values in columns.items()})
    table.notices += describe_blanks(X)
    reason_of = roles | unusable
    return Problem(
        table.name,
        X,
        pd.Series(y[kept], name=target),
        notices=table.notices,
        weights=None if weights is None else weights[kept],
        groups=None if groups is None else groups[kept],
        left_out={
            name: reason_of.get(name, advice("not in `features`"))
            for name in table.columns
            if name not in columns and name != target
        },
        kept=kept,
        cuts=cuts,
        convention=table.convention(),
        labels_of_columns=table.labels,
        weight=weight,
        counted=order is None
        and y.categories.dtype.kind == "i"
        and all(np.diff(y.categories) == 1),
    )


def describe_blanks(X: pd.DataFrame) -> list[str]:
    """Return a notice of the cells that `PrepareColumns` will fill, if there are any."""
    blanks = [
        f"{count:,} in {name!r}"
        for name, count in X.isna().sum().items()
        if count and not (X[name].dtype == "category" and is_check_box(X[name].cat.categories))
    ]
    more = f" and those of {len(blanks) - 8} more columns" if len(blanks) > 8 else ""
    filled = "A model that can't take them gets the training rows' median or commonest category."
    return [f"Missing values: {', '.join(blanks[:8])}{more}. {filled}"] if blanks else []


def _roles(
    target: str, weight: str | None, group: str | None, dropped: list[str], wanted: list[str]
) -> dict[str, str]:
    """Return the role of each column that is not a feature, and refuse a column with two."""
    roles = {target: "the target"}
    claims = [(weight, "the row weights"), (group, "the groups")]
    claims += [(name, advice("in `drop`")) for name in dropped if name not in (weight, group)]
    claims += [(name, advice("in `features`")) for name in wanted if name != group]
    for name, role in claims:
        if name in roles:
            raise ValueError(
                Message(f"The column {name!r} is both ", roles[name], " and ", role)
                + advice(
                    ". Give it one role" + "; `target` names the target" * (name == target) + "."
                )
            )
        if name:
            roles[name] = role
    return {name: role for name, role in roles.items() if name not in wanted}


def _target(
    table: Table, name: str, order: Sequence[Any] | None, bins: int | Sequence[float] | None
) -> tuple[pd.Categorical, list[float] | None]:
    if bins is None:
        return read_target(table, name, order), None
    if order is not None:
        raise ValueError(advice("`bins` makes its own levels, so it can't be used with `order`."))
    values = table.numbers(name, advice("`bins` needs a target of numbers."))
    cuts = cut_points(values, bins, name)
    y = graded_by(values, cuts)
    tied = " Many values are equal, so there are fewer than asked."
    fewer = tied if isinstance(bins, int) and len(cuts) + 1 < bins else ""
    table.notices.append(f"Cut {name!r} into the grades {listing(y.categories)}.{fewer}")
    return y, cuts


def _check_labels(
    table: Table, y: pd.Categorical, name: str, weights: Floats | None, *, say_absent: bool
) -> None:
    labelled = y.codes >= 0
    used = labelled if weights is None else labelled & (weights > 0)
    counts = np.bincount(y.codes[used], minlength=len(y.categories))
    check_level_count(int(np.count_nonzero(counts)), name)
    if counts.max() == 1 and len(y) >= 10:
        raise ValueError(f"The target {name!r} is different in every row. " + ANOTHER_TARGET)
    if not labelled.all():
        column = table.columns[name]
        marks = {tidy(column.spellings[i]) for i in np.unique(column.codes[~labelled])} - {""}
        spelt = f" (blank, or {listing(sorted(marks))})" if marks else ""
        table.notices.append(f"Dropped {_count(~labelled)} with no label in {name!r}{spelt}.")
    if (labelled & ~used).any():
        table.notices.append(f"Dropped {_count(labelled & ~used)} of weight 0.")
    if say_absent and not counts.all():
        absent = listing(y.categories[counts == 0])
        table.notices.append(f"No row has the level {absent}, so it is never predicted.")


def _count(rows: Array) -> str:
    return "1 row" if rows.sum() == 1 else f"{rows.sum():,} rows"


def read_weights(table: Table, name: str, labelled: Array) -> Floats:
    """Read a column of weights, which each labelled row must have."""
    weights = table.numbers(name, "Weights must be numbers.")
    if len(bad := np.flatnonzero(labelled & ~(weights >= 0))):
        raise ValueError(
            f"Row {table.rows[bad[0]]} has a missing or negative weight in the column {name!r}. "
            "Give each labelled row a weight of 0 or more."
        )
    return weights


def _groups(table: Table, name: str, labelled: Array) -> Ints:
    groups = table.categories(name).codes.astype(np.intp)
    if (blank := (groups < 0) & labelled).any():
        table.notices.append(f"{name!r} is blank in {_count(blank)}; each is a group of its own.")
        groups[blank] = groups.max() + 1 + np.arange(blank.sum())
    if len(np.unique(groups[labelled])) < 2:
        raise ValueError(f"The column {name!r} has only one group, so no rows can be held out.")
    return groups
