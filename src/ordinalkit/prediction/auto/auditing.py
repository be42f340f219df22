"""Audit what `AutoOrdinal.fit` is given."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ordinalkit.audit.auditing import OVERRULED_WORDS, audit_rows, without_columns
from ordinalkit.audit.drift import find_drift
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Ints
from ordinalkit.data.audit_findings import Groups
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import for_every_imputation, imputed_rows, without_vouched_leaks
from ordinalkit.data.schema import Schema
from ordinalkit.data.stacked_imputations import Stack, read_stack
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.frames import as_frame, input_names
from ordinalkit.features.kinds.entity import as_entities
from ordinalkit.prediction.auto.preprocessing.screening import is_wide
from ordinalkit.prediction.models.training import TrainingData


class AuditSettings(Protocol):
    """The parameters of an estimator that bear on its audit."""

    overrule: list[str] | None
    kinds: Mapping[str, str] | None
    schema: Any


def audit_training_data(
    model: AuditSettings, X: Any, data: TrainingData, levels: list[Any], *, draws_folds: bool
) -> TrainingData:
    """Return the training rows as the audit leaves them, and warn of each finding.

    `X` is the caller's table, with the columns that `data` lacks.
    """
    frame, names, overrule = as_frame(X), input_names(model), model.overrule or ()
    if Schema.carried_by(frame) is not None:  # it was audited as its table was read
        return data
    if frame is None and is_wide(data.X):  # features, of which no column means anything alone
        return data
    known = [*OVERRULED_WORDS, "drift", *names]
    if unknown := [name for name in overrule if name not in known]:
        hint = suggestion(unknown[0], known)
        raise ValueError(argument("overrule") + f" names {unknown[0]!r}, which X lacks. {hint}")

    table = None if frame is None else _as_table(frame, names, model)
    stack = read_stack(table) if table is not None and draws_folds else None
    bookkeeping, first = [], data
    if stack is not None:
        data, bookkeeping = _imputations_alone(data, stack), stack.bookkeeping
        first = data.take(np.arange(len(data) // len(stack.imputations)))
    others = {}
    if frame is not None:
        used = {*data.X, *bookkeeping}
        left_out = ((place, name) for place, name in enumerate(names) if name not in used)
        others = {name: pd.Series(frame.iloc[first.origin, place]) for place, name in left_out}
    vouched = (
        [] if table is None else [name for name in table.columns if table.declaration(name).used]
    )
    audit = audit_rows(
        first.X,
        first.ranks,
        levels,
        groups=first.groups,
        others=others,
        overrule=[name for name in overrule if name != "drift"],
        wanted=[*(model.kinds or ()), *vouched],
        draws_folds=draws_folds,
    )
    audit = without_vouched_leaks(audit, vouched)
    if stack is not None:
        audit = for_every_imputation(audit, stack, len(first))
    data = replace(data, X=without_columns(data.X, audit.left_out), groups=audit.groups)
    if table is not None:
        grouping = [each.column for each in audit.of_kind(Groups)]
        undeclared = [
            n for n in grouping if n not in (model.kinds or ()) and not table.declared_kind(n)
        ]
        data = replace(data, X=as_entities(data.X, undeclared))

    lines = audit.lines()
    may_drift = frame is not None and draws_folds and "drift" not in overrule
    if may_drift and (drift := find_drift(data.X, data.ranks, data.groups)):
        data = replace(data, time=drift.timeline.values)
        lines.append(
            drift.statement() + ". " + argument("overrule", ["drift"]) + " turns this off."
        )
    for line in lines:
        warnings.warn(line, stacklevel=3)
    return data


def _as_table(frame: pd.DataFrame, names: list[str], model: AuditSettings) -> Table:
    named = frame.set_axis(names, axis="columns")
    return Table(named, ReadOptions(schema=model.schema), name="X", may_lack_columns=True)


def _imputations_alone(data: TrainingData, stack: Stack) -> TrainingData:
    """Return one imputation after another, without the unimputed copy and the numbering."""
    usable = np.isin(np.arange(data.n_given), data.origin)
    data = data.take(np.searchsorted(data.origin, imputed_rows(stack, usable).ravel()))
    return replace(data, X=data.X.drop(columns=stack.bookkeeping, errors="ignore"))


def rare_group_share(groups: Ints) -> float:
    """Return the chance that a row whose group is not stored is of a rare one, and not a new one.

    The Good-Turing estimate: the groups of r + 1 rows hold the share that those of r will get.
    """
    n_groups = np.bincount(np.bincount(groups), minlength=MIN_SUPPORT + 1)
    new, *rare = (np.arange(1, MIN_SUPPORT + 1) * n_groups[1 : MIN_SUPPORT + 1]).tolist()
    seen = float(np.dot(rare, n_groups[1:MIN_SUPPORT] > 0))
    return seen / (seen + new) if new else 0.0
