"""The call `explain`."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from ordinalkit.core.arguments import argument
from ordinalkit.core.frames import as_pandas
from ordinalkit.core.types import Array, Floats
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import DETECT, ReadOptions
from ordinalkit.data.rows import take_rows
from ordinalkit.features.frames import as_frame, input_names
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.solvers.shapley import ShapleyValueFunction
from ordinalkit.workflows.bundling import open_model
from ordinalkit.workflows.explain.explanation import Explanation
from ordinalkit.workflows.explain.value_functions import (
    ValueFunction,
    text_scores,
    value_functions_of,
)
from ordinalkit.workflows.inputs import Notes, Notify
from ordinalkit.workflows.predict.features import features_for, first_step
from ordinalkit.workflows.predict.protocols import ReadsTables, predictable_rows
from ordinalkit.workflows.predict.scores import levels_of

TOLERANCE = 0.004
_MOST_REFERENCE_ROWS = 256
_MOST_CONTRIBUTIONS = 100_000_000
_FIRST_ROWS, _FEW_CELLS, _LONG_SECONDS = 64, 16_384, 60


def explain(
    model: Any,
    rows: Any,
    *,
    reference: Any = None,
    tolerance: float = TOLERANCE,
    random_state: int = 0,
    trusted: Iterable[Any] = (),
    notify: Notify | None = None,
    **reading: Any,
) -> Explanation:
    """Say how far each column moves each row's expected rank, by Shapley values.

    A row's contributions sum to its expected rank less the reference's. The expected rank is
    Σ k P(level k), from 0; for a model with no probabilities, it is the predicted rank. For a
    regression of a measurement, it is the mean.

    Parameters
    ----------
    model : fitted model, Pipeline or search, result of `regress`, or a model file's path
    rows : DataFrame, path, array or sparse matrix; or one row as a Series or a dict
        Columns are matched by name, and read as they were in training.
    reference : as `rows`, optional
        The background distribution: rows to compare with, of which at most 256 are drawn. By
        default they are synthetic, from a summary of each training column that the model stores.
    tolerance : float
        The standard error of a contribution, in levels, at which sampling stops. Up to five columns
        need no sampling.
    random_state : int
    trusted : list
        As in `load`.
    notify : callable, optional
        Gets each note as it is made. By default they are warnings.
    **reading
        `missing`, `sheet`, `decimal`, `encoding`, `separator` and `header`, as in `read_table`.

    Examples
    --------
    >>> from ordinalkit import POM, datasets
    >>> X, y = datasets.load_diabetes()
    >>> why = explain(POM().fit(X, y), X[:1])
    >>> why.contributions.shape
    (1, 10)
    """
    if isinstance(tolerance, bool) or not (isinstance(tolerance, Real) and tolerance >= 0):
        raise ValueError(argument("tolerance") + f" must be 0 or more; got {tolerance!r}.")
    notes = Notes(notify)
    model, bundle = _opened(model, trusted)
    options = ReadOptions(**reading)
    X, index = _read(model, rows, bundle, options, notes)
    if reference is not None:
        reference = _read(model, reference, bundle, options, notes)[0]
    return explained(model, X, index, notes, reference, tolerance, random_state)


def explained(
    model: Any,
    X: Any,
    index: pd.Index | None,
    notes: Notes,
    reference: Any = None,
    tolerance: float = TOLERANCE,
    seed: int = 0,
) -> Explanation:
    """Do the work of `explain`, for rows that are already as the model takes them."""
    columns = input_names(first_step(model))
    if X.shape[0] * len(columns) > _MOST_CONTRIBUTIONS:
        raise ValueError(
            f"{X.shape[0]:,} rows of {len(columns):,} columns are over the limit of "
            f"{_MOST_CONTRIBUTIONS:,} contributions. Explain fewer rows at a time."
        )
    complete = predictable_rows(model, X)
    if not complete.all():
        notes.add(f"{np.sum(~complete):,} of the rows have no prediction, so no explanation.")
    rows = X if complete.all() else X[complete]
    # The steps would repeat, for every batch of mixed rows, what reading the rows has noted.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        functions = value_functions_of(
            model, rows, None if reference is None else _drawn(model, reference)
        )
    frame, bases = pd.DataFrame(np.nan, range(len(complete)), columns), list[float]()
    frame.loc[complete] = 0.0
    for shares, value_function in functions:
        own = shares > 0
        if value_function.reference is None:
            value_function = _with_own_background(value_function, int(own.sum()), notes)
        base, values = _contributions(value_function, int(own.sum()), tolerance, seed, notes)
        part = pd.DataFrame(values, columns=value_function.columns).reindex(
            columns=columns, fill_value=0.0
        )
        if bases:  # what sets the two pools' references apart is that the group is new
            part[functions[0][1].naming[0]] = base - bases[0]
        frame.iloc[np.flatnonzero(complete)[own]] += shares[own, None] * part.to_numpy()
        bases.append(base)

    frame.index = index = pd.RangeIndex(len(complete)) if index is None else index
    cells = _cells(X, columns, index)
    return Explanation(frame, bases[0], levels_of(model), cells, _words(model, cells))


def _opened(model: Any, trusted: Iterable[Any]) -> tuple[Any, ModelBundle]:
    """Return the estimator and its bundle, also from the result of `compare` or `fit_table`."""
    if not isinstance(model, str | os.PathLike) and not hasattr(model, "predict"):
        model = getattr(model, "best_model", getattr(model, "model", model))
    model, bundle = open_model(model, trusted)
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise ValueError(
            f"explain takes a fitted model and then its rows; got {type(model).__name__}."
        )
    check_is_fitted(model)
    return model, bundle


def _read(
    model: Any, rows: Any, bundle: ModelBundle, reading: ReadOptions, notes: Notes
) -> tuple[Any, pd.Index | None]:
    """Return some rows as the model takes them, and their index if they have one."""
    first, index = first_step(model), None
    if not isinstance(rows, str | os.PathLike):
        rows = _in_columns(rows, first)
        if not isinstance(rows, pd.DataFrame):
            return rows, None
        index, names = rows.index, input_names(first)
        if (
            not isinstance(first, ReadsTables)
            and set(names) <= set(rows.columns)
            and reading == DETECT
        ):
            rows = rows[names]
            return (rows if hasattr(first, "feature_names_in_") else rows.to_numpy()), index
    table = open_table(rows, reading, may_lack_columns=True)
    try:
        by_name = isinstance(first, ReadsTables) and list(table.columns) == input_names(first)
        X = first.read_rows(table) if by_name else features_for(model, table, bundle)
    finally:
        notes.add(*table.notices)
    return X, index if index is not None and len(index) == len(X) else None


def _in_columns(rows: Any, first: Any) -> Any:
    """Return a frame or, if neither the rows nor the model have more than numbers, a matrix."""
    if isinstance(rows, pd.Series):
        rows = pd.DataFrame([rows.to_dict()], index=[0 if rows.name is None else rows.name])
    elif isinstance(rows, Mapping):
        is_one_row = not any(map(pd.api.types.is_list_like, rows.values()))
        rows = pd.DataFrame([rows] if is_one_row else rows)
    if (frame := as_frame(rows)) is not None:
        rows = frame
    else:
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(as_pandas(rows))
    if rows.ndim != 2 or not rows.shape[0]:
        raise ValueError(f"Give a table of one row or more, such as X[:1]; got shape {rows.shape}.")
    if any(isinstance(name, str) for name in getattr(rows, "columns", ())):
        return rows
    names = input_names(first)
    if rows.shape[1] != len(names):
        raise ValueError(f"The rows have {rows.shape[1]} columns, and the model has {len(names)}.")
    if frame is not None:
        return frame.set_axis(names, axis="columns")
    if hasattr(first, "feature_names_in_") and not sparse.issparse(rows):
        return pd.DataFrame(rows, columns=names)
    return rows


def _drawn(model: Any, reference: Any) -> Any:
    return take_rows(reference, _some(np.flatnonzero(predictable_rows(model, reference))))


def _some(rows: Array) -> Array:
    if len(rows) <= _MOST_REFERENCE_ROWS:
        return rows
    return np.random.default_rng(0).choice(rows, _MOST_REFERENCE_ROWS, replace=False)


def _with_own_background(value_function: ValueFunction, n_rows: int, notes: Notes) -> ValueFunction:
    lack = "This model stores no reference that fits its columns"
    remedy = "some typical rows, such as the training rows, as " + argument("reference") + "."
    if n_rows == 1:
        raise ValueError(f"{lack}. Give " + remedy)
    notes.add(f"{lack}, so the {n_rows:,} rows are compared with each other. Give " + remedy)
    rows = [slice(row, row + 1) for row in _some(np.arange(n_rows))]
    return replace(
        value_function,
        reference=np.vstack([value_function.through(np.asarray, row) for row in rows]),
    )


def _contributions(
    value_function: ValueFunction, n_rows: int, tolerance: float, seed: int, notes: Notes
) -> tuple[float, Floats]:
    """Return the reference's expected rank, and a contribution for each row and column."""
    assert value_function.reference is not None
    used, owners = np.unique(value_function.owners, return_inverse=True)
    game = ShapleyValueFunction(
        value_function.expected, value_function.reference, owners, len(used), seed
    )
    shapley_values = partial(game.shapley_values, tolerance=tolerance)
    values = np.zeros((n_rows, len(value_function.columns)))
    # A few rows go first, to estimate the time of a large job.
    first = min(game.rows_at_once, n_rows if n_rows * len(used) <= _FEW_CELLS else _FIRST_ROWS)
    ends = [*range(first, n_rows, game.rows_at_once), n_rows]
    quietly = partial(warnings.catch_warnings, action="ignore", category=UserWarning)
    with quietly():
        base = float(game.at_reference.mean())
        if n_rows:
            game.control_variates  # noqa: B018 (fitted once, so no part of the time for each row)
    started = monotonic()
    for part in map(slice, [0, *ends], ends) if n_rows else ():
        with quietly():
            values[part, used] = value_function.through(shapley_values, part)
        seconds = (monotonic() - started) * n_rows / part.stop
        if part.start == 0 and part.stop < n_rows and seconds > _LONG_SECONDS:
            notes.add(f"Explaining {n_rows:,} rows will take about {seconds / 60:,.0f} min.")
    return base, values


def _cells(X: Any, columns: list[str], index: pd.Index) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame({name: X[name].array for name in columns if name in X}, index)
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X, index, columns)


def _words(model: Any, cells: pd.DataFrame) -> dict[str, list[pd.Series]]:
    """Return, for each column of text, the effects of each row's words, strongest first."""

    def effects(parts: list[tuple[str, float]]) -> pd.Series:
        totals: dict[str, float] = {}
        for word, part in parts:
            totals[word] = totals.get(word, 0) + part
        strongest = sorted(totals.items(), key=lambda pair: -abs(pair[1]))
        return pd.Series({word: part for word, part in strongest if part}, dtype=float)

    return {
        name: [effects(score.word_contributions(text)) for text in cells[name]]
        for name, score in text_scores(model).items()
    }
