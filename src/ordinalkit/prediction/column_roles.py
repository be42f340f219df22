"""Give a table's columns their roles: the target, the features, weights, groups and time."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.audit.auditing import audit_rows, overruled_findings
from ordinalkit.audit.clusters import candidates_in, find_clusters
from ordinalkit.audit.drift import find_drift
from ordinalkit.audit.group_structure import Candidate, is_named_as_a_unit, unused_column
from ordinalkit.core.arguments import Message
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.audit_findings import Audit, Finding, Groups, Identifiers, Leakage
from ordinalkit.data.problem import Problem, open_table
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import (
    count_of,
    for_every_imputation,
    imputed_rows,
    read_groups,
    read_weights,
    timed_rows,
    without_vouched_leaks,
)
from ordinalkit.data.schema import AN_IDENTIFIER, NOT_USED, ColumnSchema, Schema
from ordinalkit.data.spelling import key, tidy
from ordinalkit.data.stacked_imputations import read_stack
from ordinalkit.data.target import (
    ANOTHER_TARGET,
    check_level_count,
    cut_points,
    graded_by,
    read_target,
)
from ordinalkit.data.timeline import read_timeline
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.kinds.entity import as_entities
from ordinalkit.features.schema_inference import (
    describe_left_out,
    infer_schema,
    remedy_for_left_out,
)
from ordinalkit.prediction.holdout_table import read_holdout


def load_problem(source: Any, **arguments: Any) -> Problem:
    """Read a table and give its columns roles, as `open_table` and `assign_roles` do.

    An experiment states its own splits, so this looks for no drift unless it is asked to.
    """
    reading = ReadOptions.pop_from(arguments)
    arguments.setdefault("finds_drift", False)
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
    finds_drift: bool = True,
    ask: bool = True,
) -> Problem:
    """Give each column its role, and audit the rows.

    The other arguments are those of `compare`, of `read_target` and of `audit_rows`.

    Parameters
    ----------
    finds_drift : bool
        Whether drift along a column of dates makes that column the time, where none is given.
    ask : bool
        Whether to raise the table's open questions. If not, the reading is provisional.
    """
    stack = read_stack(table) if draws_folds else None
    bookkeeping = [] if stack is None else stack.bookkeeping
    target = _find_target(table, target, bookkeeping)
    dropped, wanted, as_text = map(
        table.select, (drop, features, categorical), ("drop", "features", "categorical")
    )
    weight = None if weight is None else table.find(weight, "weight")
    overrule = list(overrule)
    overruled = overruled_findings((name for name in overrule if key(name) != "drift"), table)
    if _is_none(table, group):
        group, overruled = None, [*overruled, "groups"]
    if _is_none(table, time):
        time, finds_drift = None, False
    if "drift" in map(key, overrule):
        finds_drift = False
    group = None if group is None else table.find(group, "group")
    time = None if time is None else table.find(time, "time")
    if time == target:
        raise ValueError(f"The column {time!r} is both the target and " + advice("the `time`."))
    roles = {part: f"part of {name!r}" for name, parts in table.gathered.items() for part in parts}
    unwanted = [name for name in table.columns if table.declaration(name).used is False]
    vouched = [name for name in table.columns if table.declaration(name).used]
    roles |= dict.fromkeys(unwanted, NOT_USED)
    roles |= dict.fromkeys(bookkeeping, "the numbering of imputations")
    roles |= _roles(target, weight, group, dropped, wanted)

    if bins is None:
        y, cuts = read_target(table, target, order, for_effects=for_effects, ask=False), None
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
    in_use = [*wanted, *vouched, *overruled]
    # A column that the schema only says to use may still group the rows.
    overruled = [n for n in overruled if n not in vouched or n in map(table.match, overrule)]
    schema, X = infer_schema(table, chosen, kinds=kinds, wanted=in_use, ask=ask)
    if not schema.used:
        remedy = _left_out_notice(schema) if schema.left_out else "Add some."
        raise ValueError(f"{table.name} has no column to predict {target!r} from. " + remedy)
    usable = labelled if weights is None else labelled & (weights > 0)
    copies = np.flatnonzero(usable)[None] if stack is None else imputed_rows(stack, usable)
    first, kept = copies[0], copies.ravel()
    if stack is not None or len(kept) < len(X):
        X = X.iloc[kept].reset_index(drop=True)

    identifiers = [name for name in schema.left_out if schema[name].kind == "identifier"]
    unused = (name for name in table.columns if name not in (*X, target, weight, *bookkeeping))
    set_aside = {*identifiers, *dropped, *unwanted}
    candidates = [name for name in unused if name in set_aside or is_named_as_a_unit(name)]
    audit = audit_rows(
        X.iloc[: len(first)],
        y.codes[first].astype(np.intp),
        y.categories.tolist(),
        target=target,
        groups=None if groups is None else groups[first],
        others={name: unused_column(table, name).iloc[first] for name in candidates},
        overrule=overruled,
        wanted=[*wanted, *vouched],
        draws_folds=draws_folds and (for_effects or timeline is None),
    )
    # The notice below names the identifiers, with all else that is left out.
    findings: list[Finding] = [f for f in audit.findings if not isinstance(f, Identifiers)]
    audit = without_vouched_leaks(replace(audit, findings=findings), vouched)
    if for_effects and groups is None and "groups" not in overruled:
        named = {*wanted, *vouched, *kinds}
        modelled = [name for name in X.select_dtypes("category") if name in named]
        excluded = {target, weight, time, *bookkeeping, *overruled, *modelled}
        possible = candidates_in(table, [n for n in table.columns if n not in excluded], first)
        audit = _with_clusters(
            audit, possible, X.iloc[: len(first)], y.codes[first], modelled=modelled
        )
    if stack is not None:
        audit = for_every_imputation(audit, stack, len(first))
    further = dict.fromkeys(audit.left_out, AN_IDENTIFIER)
    clusters = [each.column for each in audit.of_kind(Groups)]
    if for_effects:
        further |= _without_coefficients(schema, clusters, [*in_use, *kinds])
    X, left_out = X.drop(columns=list(further)), schema.left_out | further
    if not for_effects:
        X = as_entities(X, [name for name in clusters if table.declared_kind(name) is None])
    unnamed = Schema(
        replace(schema[name], left_out=reason)
        for name, reason in left_out.items()
        if name not in clusters  # the finding names those
    )
    if unnamed:
        table.notices.append(_left_out_notice(unnamed))
    table.notices += describe_blanks(X)

    timeline = timeline and timeline.take(kept)
    may_drift = finds_drift and draws_folds and timeline is None and test is None
    if may_drift and (drift := find_drift(X, y.codes[kept].astype(np.intp), audit.groups)):
        audit, timeline = replace(audit, findings=[*audit.findings, drift]), drift.timeline
    reason_of = roles | left_out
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
        timeline=timeline,
        imputations=None if stack is None else np.repeat(np.arange(len(copies)), len(first)),
        leakage_questions=[
            _leakage_question(leak) for leak in audit.of_kind(Leakage) if leak.column in X
        ],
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


def _find_target(table: Table, given: str | None, bookkeeping: list[str]) -> str:
    """Return the column that is named, or that the schema names, or else the last."""
    if (name := table.declared_target if given is None else given) is not None:
        return table.find(name, "target")
    names = [name for name in table.columns if name not in (*table.gathered, *bookkeeping)]
    last = [name for name in names if table.declaration(name).used is not False] or names
    if not table.built_in:
        another = advice("Use `target` for another.")
        table.notices.append(f"The target is the last column, {last[-1]!r}. " + another)
    return last[-1]


def _is_none(table: Table, name: str | None) -> bool:
    """Say whether an argument is the word "none", and not a column of that name."""
    return name is not None and key(name) == "none" and not table.match(name)


def _with_clusters(
    audit: Audit, candidates: list[Candidate], X: pd.DataFrame, ranks: Any, *, modelled: list[str]
) -> Audit:
    """Return the audit with the groups for standard errors, which need less evidence than folds'.

    A category that the user has `modelled` keeps its coefficients, and is not clustered too.
    """
    grouping = [each.column for each in audit.of_kind(Groups)]
    others: list[Finding] = [each for each in audit.findings if not isinstance(each, Groups)]
    if set(grouping) & set(modelled):
        audit, grouping = replace(audit, findings=others, groups=audit.duplicates), []
    schema = Schema.carried_by(X)
    assert schema is not None
    categories = X.select_dtypes("category")
    units = {name for name in categories if schema[name].kind == "entity"} | {*grouping}
    units |= {
        each.name
        for each in candidates
        if each.name in categories and (each.is_named or _aliases_a_column(each, X))
    }
    units |= {each.name for each in candidates if each.is_number and each.is_sparse}
    covariates = X.drop(columns=[name for name in units if name in X and name not in modelled])

    def design() -> Floats:
        if not covariates.shape[1]:
            return np.empty((len(X), 0))
        return np.asarray(PrepareColumns(baseline=True, keep_names=False).fit_transform(covariates))

    candidates = [each for each in candidates if each.name in units or each.name not in categories]
    found = find_clusters(candidates, design, [ranks], duplicates=audit.duplicates)
    if found is None or found.column is None or found.column in grouping:
        return audit
    finding = Groups(found.column, len(np.unique(found.codes)), np.nan)
    return replace(audit, findings=[*others, finding], groups=found.codes)


def _aliases_a_column(candidate: Candidate, X: pd.DataFrame) -> bool:
    """Say whether another column is constant in each group, so that dummies would absorb it."""
    others = X.drop(columns=candidate.name)
    return bool((others.groupby(candidate.groups).nunique().max() <= 1).any())


def _without_coefficients(schema: Schema, clusters: list[str], in_use: list[str]) -> dict[str, str]:
    """Return the columns whose dummies would absorb every effect between their groups, and why."""
    reasons = {
        name: "the clusters" if name in clusters else "too many values for a coefficient each"
        for name, column in schema.used.items()
        if (name in clusters or column.kind == "entity") and name not in in_use
    }
    return reasons if len(reasons) < len(schema.used) else {}


def _left_out_notice(schema: Schema) -> Message:
    return "Left out " + describe_left_out(schema) + "." + remedy_for_left_out(schema)


def _leakage_question(leak: Leakage) -> Question:
    return Question(
        leak.column,
        leak.statement() + ". Should a saved model use it?",
        (
            Answer("If it was made from the target, or is known only afterwards", {"used": False}),
            Answer("If it is known when a prediction is needed", {"used": True}),
        ),
    )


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
    is_provisional = any(question.column == name for question in table.questions)
    if not labelled.all() and not is_provisional:
        column = table.columns[name]
        marks = {tidy(column.spellings[i]) for i in np.unique(column.codes[~labelled])} - {""}
        spelt = f" (blank, or {listing(sorted(marks))})" if marks else ""
        table.notices.append(f"Dropped {count_of(~labelled)} with no label in {name!r}{spelt}.")
    if (labelled & ~used).any():
        table.notices.append(f"Dropped {count_of(labelled & ~used)} of weight 0.")
    if say_absent and not counts.all():
        absent = listing(y.categories[counts == 0])
        table.notices.append(f"No row has the level {absent}, so it is never predicted.")
