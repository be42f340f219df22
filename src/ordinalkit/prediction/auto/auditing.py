"""Audit what `AutoOrdinal.fit` is given."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ordinalkit.audit.auditing import OVERRULED_WORDS, audit_rows, without_columns
from ordinalkit.core.arguments import argument
from ordinalkit.core.messages import suggestion
from ordinalkit.core.types import Ints
from ordinalkit.data.schema import Schema
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.frames import as_frame, input_names
from ordinalkit.prediction.auto.preprocessing.screening import is_wide
from ordinalkit.prediction.models.training import TrainingData


class AuditSettings(Protocol):
    """The parameters of an estimator that bear on its audit."""

    overrule: list[str] | None
    kinds: Mapping[str, str] | None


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
    if unknown := [name for name in overrule if name not in (*OVERRULED_WORDS, *names)]:
        hint = suggestion(unknown[0], [*OVERRULED_WORDS, *names])
        raise ValueError(argument("overrule") + f" names {unknown[0]!r}, which X lacks. {hint}")
    others = {}
    if frame is not None:
        left_out = ((place, name) for place, name in enumerate(names) if name not in data.X)
        others = {name: pd.Series(frame.iloc[data.origin, place]) for place, name in left_out}
    audit = audit_rows(
        data.X,
        data.ranks,
        levels,
        groups=data.groups,
        others=others,
        overrule=overrule,
        wanted=list(model.kinds or ()),
        draws_folds=draws_folds,
    )
    for line in audit.lines():
        warnings.warn(line, stacklevel=3)
    return replace(data, X=without_columns(data.X, audit.left_out), groups=audit.groups)


def rare_group_share(groups: Ints) -> float:
    """Return the chance that a row whose group is not stored is of a rare one, and not a new one.

    The Good-Turing estimate: the groups of r + 1 rows hold the share that those of r will get.
    """
    n_groups = np.bincount(np.bincount(groups), minlength=MIN_SUPPORT + 1)
    new, *rare = (np.arange(1, MIN_SUPPORT + 1) * n_groups[1 : MIN_SUPPORT + 1]).tolist()
    seen = float(np.dot(rare, n_groups[1:MIN_SUPPORT] > 0))
    return seen / (seen + new) if new else 0.0
