"""A table of test rows, read as its training table was and scored by the same scale."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.data.advice import advice
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import count_of, timed_rows
from ordinalkit.data.schema import Schema
from ordinalkit.data.target_description import TargetDescription
from ordinalkit.data.timeline import read_timeline
from ordinalkit.features.schema_inference import read_by_schema

#: The share of test rows that may equal a training row, beyond that among the training rows.
_MOST_DUPLICATED = 0.1


def read_holdout(table: Table, training: Problem, source: Table, group: str | None) -> Problem:
    """Give a test table's columns the roles that they have in the `training` rows' `source`."""
    table.follow(training.convention)
    y, schema = _read_labels(table, training), Schema.carried_by(training.X)
    assert schema is not None
    X, used = read_by_schema(table, schema), y.codes >= 0
    if not used.all():
        table.notices.append(f"Dropped {count_of(~used)} with no label.")
    groups = timeline = None
    if (weights := TargetDescription.of(training).read_weights(table, used)) is not None:
        used &= weights > 0
    elif training.weight:
        table.notices.append(f"There is no column {training.weight!r}, so the rows count alike.")
    if training.timeline is not None:
        name = table.find(training.timeline.column, "time")
        timeline = read_timeline(table, name, training.timeline)
        used &= timed_rows(table, timeline, used)
    if group and (own := table.match(group)):
        cells, known = table.categories(own), source.categories(group).categories
        groups = np.where(cells.isna(), len(cells) + np.arange(len(cells)), cells.codes)
        if (shared := cells.isin(known) & used).any():
            table.notices.append(
                f"The training rows share the {group!r} of {count_of(shared)}, so new groups may "
                "score worse."
            )
    if not len(kept := np.flatnonzero(used)):
        raise ValueError(f"{table.name} has no row to score, since each has the weight 0.")
    test = replace(
        training,
        name=table.name,
        X=X[list(training.X)].iloc[kept].reset_index(drop=True),
        y=pd.Series(y[kept], name=training.target),
        weights=None if weights is None else weights[kept],
        groups=None if groups is None else groups[kept],
        kept=kept,
        timeline=timeline and timeline.take(kept),
    )
    source.notices += _overlap_notices(training, test)
    return test


def _read_labels(table: Table, training: Problem) -> pd.Categorical:
    """Return a test table's target on the training scale, which whole numbers may extend."""
    if (name := table.match(training.target)) is None:
        raise ValueError(
            f"{table.name} has no column {training.target!r}, and "
            + argument("test")
            + " needs the true labels. For rows that have none, save the model and use `predict`."
        )
    ranks, levels = TargetDescription.of(training).read_ranks(
        table, name, training.order, extend=training.counted, strict=True
    )
    if ranks.max() < 0:
        raise ValueError(f"No row of {table.name} has a label in {name!r}, so none can be scored.")
    labels = pd.Categorical.from_codes(ranks, levels, ordered=True)
    return labels.set_categories(range(levels[0], levels[-1] + 1)) if training.counted else labels


def _overlap_notices(training: Problem, test: Problem) -> list[str]:
    """Say where the test rows are less new than the rows that the model is meant for."""
    rows, notices = joined(training, test), []
    keys = pd.util.hash_pandas_object(pd.concat([rows.X, rows.y], axis="columns"), index=False)
    own, others = keys[: len(training.y)], keys[len(training.y) :]
    if (repeated := others.isin(own)).mean() > own.duplicated(keep=False).mean() + _MOST_DUPLICATED:
        notices.append(
            f"{repeated.sum():,} of the {len(others):,} rows of {test.name} are training rows too, "
            "so new rows will score worse."
        )
    if training.timeline is not None and test.timeline is not None:
        n_early = np.sum(test.timeline.values < training.timeline.values.max())
        if n_early:
            notices.append(
                f"{n_early:,} of the {len(others):,} rows of {test.name} are earlier than the last "
                + advice("training row by `time`, so later rows may score worse.")
            )
    return notices


def joined(training: Problem, test: Problem) -> Problem:
    """Return one problem of the training rows, followed by the test rows."""
    n_test = len(test.y)
    schema = Schema.carried_by(training.X)
    assert schema is not None
    columns = {name: _joined_column(training.X[name], test.X[name]) for name in training.X}
    y = pd.concat([training.y.cat.set_categories(test.order), test.y], ignore_index=True)
    whole = replace(training, X=schema.frame(columns, len(y)), y=y, test=None)
    if training.weights is not None:
        weights = np.ones(n_test) if test.weights is None else test.weights
        whole = replace(whole, weights=np.append(training.weights, weights))
    if training.groups is not None:
        groups = np.arange(n_test) if test.groups is None else test.groups
        whole = replace(
            whole, groups=np.append(training.groups, groups + training.groups.max() + 1)
        )
    if training.timeline is not None and test.timeline is not None:
        times = np.append(training.timeline.values, test.timeline.values)
        whole = replace(whole, timeline=replace(test.timeline, values=times))
    return whole


def _joined_column(training: pd.Series, test: pd.Series) -> pd.Series:
    """Keep the training categories in their order. An order has no place for further ones."""
    if isinstance(dtype := training.dtype, pd.CategoricalDtype):
        unseen = [] if dtype.ordered else test.cat.categories.difference(dtype.categories)
        levels = [*dtype.categories, *unseen]
        training, test = (
            each.cat.set_categories(levels, ordered=dtype.ordered) for each in (training, test)
        )
    return pd.concat([training, test], ignore_index=True)
