"""The Shapley value function of a model: the expected rank of rows that are mixed by column."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.kernels import dense
from ordinalkit.core.nesting import unwrap
from ordinalkit.core.types import Floats, Ints
from ordinalkit.features.background import synthetic_background
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import input_names
from ordinalkit.features.text.encoders import TextScore
from ordinalkit.workflows.predict.scores import levels_of

Function = Callable[[Floats], Floats]


@dataclass(frozen=True)
class ValueFunction:
    """A function to explain, with its background distribution.

    Attributes
    ----------
    expected : function from features to each row's expected rank
    owners : int array
        For each feature, its column's place among the `columns`.
    reference : float array, or None if there is none
        The rows of the background distribution.
    through : function
        Applies a function of features to the rows at some positions.
    naming : list of str
        The columns that name the groups, if the model has another value function for new ones.
    """

    expected: Function
    columns: list[str]
    owners: Ints
    reference: Floats | None
    through: Callable[[Function, slice], Floats]
    naming: list[str] = field(default_factory=list)


def value_functions_of(model: Any, X: Any, reference: Any) -> list[tuple[Floats, ValueFunction]]:
    """Return the value functions of some rows, each with its share in each row.

    There is a second if `auto` has a pool for new groups. Each has the rows that it has a share in.
    """
    transformers, last, rank_of = _parts(model)
    is_pool = not transformers and hasattr(last, "split_at_features")
    if not (pools := last.split_at_features(X) if is_pool else []):
        return [(np.ones(X.shape[0]), _value_function(transformers, last, rank_of, X, reference))]
    ranks, functions = np.array(sorted(rank_of[label] for label in last.classes_.tolist())), []
    for prepare, probabilities, shares, naming in pools:
        expected = partial(_mean_rank, probabilities, ranks)
        value_function = _encoded(prepare, expected, X[shares > 0], reference, averages=True)
        functions.append((shares, replace(value_function, naming=naming)))
    return functions


def _mean_rank(probabilities: Function, ranks: Ints, features: Floats) -> Floats:
    return probabilities(features) @ ranks


def _value_function(
    transformers: list[Any], last: Any, rank_of: dict[Any, int], X: Any, reference: Any
) -> ValueFunction:
    if transformers and isinstance(prepare := transformers[0], PrepareColumns):
        rest = partial(_expected_rank, transformers[1:], last, rank_of)
        return _encoded(prepare, lambda Z: rest(prepare.as_output(Z)), X, reference, averages=False)
    expected = partial(_expected_rank, transformers, last, rank_of)
    if reference is None:
        reference = _stored_rows(transformers, last, X)
    if isinstance(X, pd.DataFrame) or X.dtype.kind not in "biuf":
        return _cells(expected, X, reference)
    columns = input_names((transformers or [last])[0])
    return ValueFunction(
        expected,
        columns,
        np.arange(len(columns)),
        None if reference is None else _floats(reference),
        lambda function, part: function(_floats(X[part])),
    )


def text_scores(model: Any) -> dict[str, TextScore]:
    """Return what a model has learnt from the words of each column of text."""
    transformers, last, _ = _parts(model)
    return dict(getattr((transformers or [last])[0], "texts_", {}))


def _parts(model: Any) -> tuple[list[Any], Any, dict[Any, int]]:
    """Return the steps that change the rows, the model that they reach, and its labels' ranks."""
    transformers, last = unwrap(model)
    rank_of = {level: rank for rank, level in enumerate(levels_of(model))}
    while hasattr(last, "member_levels"):
        rank_of = {label: rank_of[level] for label, level in last.member_levels().items()}
        inner, last = unwrap(last.estimator_)
        transformers += inner
    return [step for step in transformers if getattr(step, "func", True)], last, rank_of


def _expected_rank(transformers: list[Any], last: Any, rank_of: dict[Any, int], X: Any) -> Floats:
    """Return the mean rank under a model's probabilities or, if it has none, its predicted one."""
    for transformer in transformers:
        X = transformer.transform(X)
    if getattr(last, "is_measurement", False):
        return np.asarray(last.predict(X, decision="mean"))
    ranks = np.array([rank_of[label] for label in last.classes_.tolist()], dtype=np.float64)
    if hasattr(last, "predict_proba"):
        return np.asarray(last.predict_proba(X) @ ranks)
    return ranks[pd.Index(last.classes_).get_indexer(np.ravel(last.predict(X)))]


def _encoded(
    prepare: PrepareColumns, expected: Function, X: Any, reference: Any, *, averages: bool
) -> ValueFunction:
    """Encode each column once, so that mixed rows are blocks of features.

    Joint features are computed from each mixed row, so their credit goes to the columns they join.

    `averages` says that the model predicts an unseen category as the mean over the known ones.
    """

    def through(function: Function, part: slice) -> Floats:
        rows = X.iloc[part] if isinstance(X, pd.DataFrame) else X[part]
        if averages:
            return prepare.through(function, rows)
        return function(prepare.by_column(rows))

    owners = prepare.feature_owners()
    if reference is not None:
        reference = prepare.by_column(reference)
    elif (summary := getattr(prepare, "reference_summary_", None)) is not None:
        reference = synthetic_background(summary, owners)

    def of_columns(by_column: Floats) -> Floats:
        return expected(prepare.joined(by_column))

    return ValueFunction(of_columns, input_names(prepare), owners, reference, through)


def _cells(expected: Callable[[Any], Floats], X: Any, reference: Any) -> ValueFunction:
    """Mix cells of any type. Each stands as its place among its column's distinct values.

    The reference's come first, so that their places don't depend on the rows that are explained.
    """
    parts = [pd.DataFrame(each) for each in (reference, X) if each is not None]
    pool = pd.concat(parts, ignore_index=True)
    n_reference = len(pool) - len(X)
    numbers, distinct = np.zeros(pool.shape), {}
    for place, (name, cells) in enumerate(pool.items()):
        order = np.arange(len(pool))
        if cells.dtype.kind in "iuf":
            order[:n_reference] = cells[:n_reference].sort_values(kind="stable").index
        codes = pd.factorize(cells.take(order), use_na_sentinel=False)[0]
        numbers[order, place] = codes
        distinct[name] = cells.array.take(order[np.unique(codes, return_index=True)[1]])

    def of_numbers(mixed: Floats) -> Floats:
        places = mixed.astype(np.intp).T
        frame = pd.DataFrame(
            {name: distinct[name].take(own) for name, own in zip(pool, places, strict=True)}
        )
        if not isinstance(X, pd.DataFrame):
            return expected(frame.to_numpy())
        frame.attrs = X.attrs
        return expected(frame)

    own = numbers[n_reference:]
    return ValueFunction(
        of_numbers,
        [name if isinstance(name, str) else f"x{name}" for name in pool],
        np.arange(pool.shape[1]),
        None if reference is None else numbers[:n_reference],
        lambda function, part: function(own[part]),
    )


def _stored_rows(transformers: list[Any], last: Any, X: Any) -> Any:
    """Return the model's own reference in the form of `X`, or None if that can't be had."""
    if sparse.issparse(X):
        return np.zeros((1, X.shape[1]))
    if (summary := getattr(last, "reference_summary_", None)) is None:
        return None
    rows = synthetic_background(summary)
    if hasattr(last, "reference_rows"):
        return None if transformers else last.reference_rows(rows)
    try:
        for transformer in reversed(transformers):
            rows = _inverse(transformer, rows)
    except (ValueError, TypeError):
        return None
    return pd.DataFrame(rows, columns=X.columns) if isinstance(X, pd.DataFrame) else rows


def _inverse(transformer: Any, rows: Floats) -> Floats:
    """Return the input that gives these rows: the inverse, or for an imputer the same rows."""
    try:
        before = _floats(transformer.inverse_transform(rows))
    except (AttributeError, ValueError):
        before = rows
    names = getattr(transformer, "feature_names_in_", None)
    again = _floats(
        transformer.transform(before if names is None else pd.DataFrame(before, None, names))
    )
    if again.shape != rows.shape or not np.allclose(again, rows, atol=1e-4, equal_nan=True):
        raise ValueError(f"{type(transformer).__name__} can't be undone.")
    return before


def _floats(X: Any) -> Floats:
    return np.asarray(dense(X) if sparse.issparse(X) else X, dtype=np.float64)
