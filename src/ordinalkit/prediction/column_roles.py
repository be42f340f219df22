"""Give a table's columns their roles: the target, the features, weights, groups and time."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.audit.auditing import audit_rows, overruled_findings
from ordinalkit.audit.groups import is_named_as_a_unit, unused_column
from ordinalkit.core.arguments import Message
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.problem import Problem, open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import count_of, read_groups, read_weights, timed_rows
from ordinalkit.data.schema import AN_IDENTIFIER, ColumnSchema
from ordinalkit.data.spelling import key, tidy
from ordinalkit.data.target import (
    ANOTHER_TARGET,
    check_level_count,
    cut_points,
    graded_by,
    read_target,
)
from ordinalkit.data.timeline import read_timeline
from ordinalkit.features.schema_inference import describe_left_out, infer_schema
from ordinalkit.prediction.holdout_table import read_holdout


def load_problem(source: Any, **arguments: Any) -> Problem:
    """Read a table and give its columns roles, as `open_table` and `assign_roles` do."""
    reading = ReadOptions.pop_from(arguments)
    table, test = open_table(source, reading), arguments.pop("test", None)
    return assign_roles(table, test=open_test(test, reading), **arguments)


def open_test(source: Any, reading: ReadOptions) -> Table | None:
    """Open the table of test rows, if there is one."""
    if source is None:
        return None
    table = open_table(source, reading, may_lack_columns=True)
    table.name = table.name if isinstance(source, str | os.PathLike) else "the test table"
    return table


def assign_roles(
    table: Table,
    *,
    target: str | None = None,
    order: Sequence[Any] | None = None,
    drop: Iterable[str] = (),
    features: Iterable[str] = (),
    categorical: Iterable[str] = (),
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    test: Table | None = None,
    bins: int | Sequence[float] | None = None,
    overrule: Iterable[str] = (),
    for_effects: bool = False,
    draws_folds: bool = True,
) -> Problem:
    """Give each column its role, and audit the rows.

    The arguments are those of `compare`, of `read_target` and of `audit_rows`.
    """
    target = table.declared_target if target is None else target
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
    overruled = overruled_findings(overrule, table)
    if group is not None and key(group) == "none" and not table.match(group):
        group, overruled = None, [*overruled, "groups"]
    group = None if group is None else table.find(group, "group")
    time = None if time is None else table.find(time, "time")
    if time == target:
        raise ValueError(f"The column {time!r} is both the target and " + advice("the `time`."))
    roles = {part: f"part of {name!r}" for name, parts in table.gathered.items() for part in parts}
    roles |= _roles(target, weight, group, dropped, wanted)

    if bins is None:
        y, cuts = read_target(table, target, order, for_effects=for_effects), None
    else:
        y, cuts = _binned(table, target, order, bins)
    labelled = y.codes >= 0
    weights = read_weights(table, weight, labelled) if weight else None
    _check_labels(table, y, target, weights, say_absent=order is not None or bins is not None)
    timeline = read_timeline(table, time) if time else None
    labelled &= timed_rows(table, timeline, labelled)
    groups = read_groups(table, group, labelled) if group else None

    chosen = wanted or [name for name in table.columns if name not in roles]
    kinds = {name: "category" for name in as_text if name in chosen}
    schema, X = infer_schema(table, chosen, kinds=kinds, wanted=[*wanted, *overruled])
    if not schema.used:
        keep = (
            "Left out: " + describe_left_out(schema) + advice(". Use `features` to keep a column.")
        )
        remedy = keep if schema.left_out else "Add some."
        raise ValueError(f"{table.name} has no column to predict {target!r} from. " + remedy)
    if schema.left_out:
        choose = advice(". Use `features` to choose the columns.")
        table.notices.append("Left out " + describe_left_out(schema) + choose)
    kept = np.flatnonzero(labelled if weights is None else labelled & (weights > 0))
    if len(kept) < len(X):
        X = X.iloc[kept].reset_index(drop=True)
    identifiers = [name for name in schema.left_out if schema[name].kind == "identifier"]
    unused = (name for name in table.columns if name not in (*X, target, weight))
    candidates = [n for n in unused if n in (*identifiers, *dropped) or is_named_as_a_unit(n)]
    audit = audit_rows(
        X,
        y.codes[kept].astype(np.intp),
        y.categories.tolist(),
        target=target,
        groups=None if groups is None else groups[kept],
        others={name: unused_column(table, name).iloc[kept] for name in candidates},
        overrule=overruled,
        wanted=wanted,
        draws_folds=draws_folds and not for_effects and timeline is None,
    )
    X = X.drop(columns=audit.left_out)
    table.notices += describe_blanks(X)
    reason_of = roles | schema.left_out | dict.fromkeys(audit.left_out, AN_IDENTIFIER)
    problem = Problem(
        table.name,
        X,
        pd.Series(y[kept], name=target),
        notices=table.notices,
        weights=None if weights is None else weights[kept],
        groups=audit.groups,
        audit=audit,
        left_out={
            name: reason_of.get(name, advice("not in `features`"))
            for name in table.columns
            if name not in X and name != target
        },
        kept=kept,
        cuts=cuts,
        convention=table.convention(),
        labels_of_columns=table.labels,
        target_schema=ColumnSchema(target, "ordered category").with_codes_of(table.columns[target]),
        weight=weight,
        counted=order is None
        and y.categories.dtype.kind == "i"
        and all(np.diff(y.categories) == 1),
        timeline=timeline and timeline.take(kept),
    )
    if problem.time is not None and np.ptp(problem.time) == 0:
        raise ValueError(
            f"Every row has the same {time!r}, " + advice("so `time` can't split them.")
        )
    if test is None:
        return problem
    try:
        return replace(problem, test=read_holdout(test, problem, table, group))
    finally:
        table.notices += [f"In {test.name}: " + notice for notice in test.notices]


def describe_blanks(X: pd.DataFrame) -> list[str]:
    """Return a notice of the cells that `PrepareColumns` will fill, if there are any."""
    blanks = [f"{count:,} in {name!r}" for name, count in X.isna().sum().items() if count]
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
            hint = "; `target` names the target" if name == target else ""
            raise ValueError(
                Message(f"The column {name!r} is both ", roles[name], " and ", role)
                + advice(f". Give it one role{hint}.")
            )
        if name:
            roles[name] = role
    return {name: role for name, role in roles.items() if name not in wanted}


def _binned(
    table: Table, name: str, order: Sequence[Any] | None, bins: int | Sequence[float]
) -> tuple[pd.Categorical, list[float] | None]:
    if order is not None:
        raise ValueError(advice("`bins` makes its own levels, so it can't be used with `order`."))
    table.omit_non_answers(name)
    values = table.numbers(name, advice("`bins` needs a target of numbers."))
    table.refuse_stray_codes(name, values)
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
        table.notices.append(f"Dropped {count_of(~labelled)} with no label in {name!r}{spelt}.")
    if (labelled & ~used).any():
        table.notices.append(f"Dropped {count_of(labelled & ~used)} of weight 0.")
    if say_absent and not counts.all():
        absent = listing(y.categories[counts == 0])
        table.notices.append(f"No row has the level {absent}, so it is never predicted.")
