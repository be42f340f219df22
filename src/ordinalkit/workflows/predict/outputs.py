"""The call behind ``ordinalkit predict``."""

import os
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument, check_coverage, check_numbers, check_range
from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.nesting import final_model
from ordinalkit.data.costs import read_costs
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.chunks import chunk_reader
from ordinalkit.data.reading.options import KeepingBadRows, ReadOptions
from ordinalkit.data.write import write_csv
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.workflows.bundling import open_model
from ordinalkit.workflows.inputs import Notes, Notify, extended
from ordinalkit.workflows.predict.bad_rows import offering_to_skip
from ordinalkit.workflows.predict.flags import FlagRequest
from ordinalkit.workflows.predict.iteration import Progress, predict_in_chunks, predict_in_memory
from ordinalkit.workflows.predict.predictor import Predictor
from ordinalkit.workflows.predict.protocols import ScoresPeople, check_probabilities
from ordinalkit.workflows.predict.scores import levels_of


@dataclass(frozen=True)
class Predicted:
    """What `predict_table` returns.

    Attributes
    ----------
    table : DataFrame, or None if it was written to `out`
        The rows, followed by ``prediction`` and whichever there are of ``flag``,
        ``interval_lower``, ``interval_upper``, ``projection`` and ``probability_LEVEL``. A
        measurement's prediction is its median, and ``mean`` follows it. Saved scales give their
        ``score``, ``std_error`` and ``mean`` instead. `skip_bad_rows` adds ``problem``.
    scores : dict
        Every metric, over the `n_scored` rows that have a true label in the column `target`. A flag
        adds ``flag_share``, ``flag_recall`` and ``flag_precision``.
    notes : list of str
    n_rows : int
        The rows of the table, whether or not each has a prediction.
    """

    table: pd.DataFrame | Any  # None only for a caller who gave `out`
    target: str | None
    scores: dict[str, float]
    n_scored: int
    notes: list[str]
    n_rows: int


def predict_table(
    model: Any,
    data: Any,
    *,
    target: str | None = None,
    coverage: float | None = None,
    by_level: bool = False,
    flag: Any = None,
    recall: float | None = None,
    budget: float | None = None,
    costs: Any = None,
    groups: str | None = None,
    explain: int | None = None,
    skip_bad_rows: bool = False,
    out: Any = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    trusted: Iterable[Any] = (),
    notify: Notify | None = None,
    **reading: Any,
) -> Predicted:
    """Add a model's predictions to a table's rows, and score them if it has the true labels.

    Columns are matched by name, and read as they were in training.

    Parameters
    ----------
    model : path or fitted model
    data : DataFrame or path
    target : str, optional
        The column of true labels, if it is not under its training name.
    coverage : float, optional
        Add split conformal intervals, which hold the truth for this share of rows, such as 0.9.
    by_level : bool
        Have that `coverage` hold among the rows of each true level. The intervals are wider.
    flag : level, optional
        Add a column ``flag``, true where the probability of this level or above reaches a threshold
        that was learnt from held-out rows. It needs `recall` or `budget`.
    recall : float, optional
        The share of the rows at that level or above that the flag should find, such as 0.8.
    budget : float, optional
        The share of all rows to flag, such as 0.1, if they are like the training rows.
    costs : matrix, DataFrame or path, optional
        Predict the level of least expected cost, in place of the model's own decision. The true
        level goes down, and the predicted one across. Intervals widen to hold that prediction.
    groups : {"own", "typical", "average"}, optional
        For a regression with random effects: predict for each row's own group, for a typical one,
        or on average over the population of groups.
    explain : int, optional
        Add each row's so many main reasons, as ``reason_1`` and so on. See `explain`.
    skip_bad_rows : bool
        Predict the rows that can be read. A last column, ``problem``, says what is wrong with each
        of the others: a word among numbers, a bad date, or too many or too few cells.
    out : path or text stream, optional
        Write the table as CSV, in place of returning it. A file is replaced atomically. A large
        CSV or Parquet file is then streamed in constant memory, and may be of any size.
    n_jobs : int, optional
        The cores to use. The default is all. The result does not depend on it.
    progress : callable, optional
        For a long table, called as ``progress(done, total)``. The total of rows is at first None.
    trusted : list
        As in `load`.
    notify : callable, optional
        Gets each note as it is made. By default they are warnings.
    **reading
        `schema`, `missing`, `recode`, `sheet`, `decimal`, `encoding`, `separator` and `header`,
        as in `read_table`.
    """
    notes = Notes(notify)
    check_numbers(n_jobs=n_jobs)
    _check_out(out, data, model, costs)
    model, bundle = open_model(model, trusted)
    if isinstance(model, ScoresPeople):
        given = {"target": target, "coverage": coverage, "by_level": by_level or None, "flag": flag}
        given |= {"recall": recall, "budget": budget, "costs": costs}
        given |= {"groups": groups, "explain": explain, "skip_bad_rows": skip_bad_rows or None}
        return _scale_scores(model, data, ReadOptions(**reading), given, out, notes)
    if not hasattr(model, "predict"):
        raise ValueError(f"The model is a {type(model).__name__}, which does not predict.")
    if groups is not None:
        if not getattr(model, "components", None):
            raise ValueError(argument("groups") + " is for a regression with random effects.")
        model = copy(model).set_params(groups=groups)
    if explain is not None:
        check_range("explain", explain, 1, 100)
    if coverage is not None:
        _check_intervals(model, bundle, coverage)
    elif by_level:
        raise ValueError(
            argument("by_level") + " is for intervals. Give " + argument("coverage", 0.9) + " too."
        )
    request = FlagRequest.of(model, bundle, flag, recall, budget)
    matrix = None
    if costs is not None:
        check_probabilities(model, "costs")
        levels = levels_of(model)
        matrix = cost_matrix(read_costs(costs, levels), np.array(levels, dtype=object))
        priced = [[level, row] for level, row in zip(levels, matrix.tolist(), strict=True)]
        bundle = replace(bundle, costs=priced)
    predictor = Predictor(
        model, bundle, target, coverage, by_level, request, matrix, explain, skip_bad_rows
    )
    options = (KeepingBadRows if skip_bad_rows else ReadOptions)(**reading)
    report = progress or (lambda done, total: None)
    frame = totals = None
    with offering_to_skip():
        if out is not None and (reader := chunk_reader(data, options)):
            totals = predict_in_chunks(
                predictor, reader, Path(data), options, out, n_jobs, report, notes
            )
        if totals is None:
            frame, totals = predict_in_memory(predictor, data, options, n_jobs, report, notes)
    notes.add(*totals.all_notes())
    return Predicted(
        _unless_written(frame, out), totals.target, *totals.metrics(), notes, totals.n_rows
    )


def _check_out(out: Any, *inputs: Any) -> None:
    """Refuse to replace one of the files that the call reads."""
    if not (isinstance(out, str | os.PathLike) and Path(out).exists()):
        return
    paths = (Path(each) for each in inputs if isinstance(each, str | os.PathLike))
    if any(path.exists() and path.samefile(out) for path in paths):
        raise ValueError(f"Writing {out} would overwrite an input. Change " + argument("out") + ".")


def _unless_written(frame: pd.DataFrame | None, out: Any) -> pd.DataFrame | None:
    """Write a table that is in memory to `out`, or else return it."""
    if frame is None or out is None:
        return frame
    write_csv(frame, out)
    return None


def _scale_scores(
    model: ScoresPeople,
    data: Any,
    reading: ReadOptions,
    given: dict[str, Any],
    out: Any,
    notes: Notes,
) -> Predicted:
    """Add the scores of saved scales. None of the `given` arguments applies to those."""
    if names := [name for name, value in given.items() if value is not None]:
        raise ValueError(
            argument(names[0]) + " is for a model that predicts a level, and this one is a scale."
        )
    table = open_table(data, reading, may_lack_columns=True)
    try:
        frame = extended(data, table, model.score_table(table))
    finally:
        notes.add(*table.notices)
    return Predicted(_unless_written(frame, out), None, {}, 0, notes, len(frame))


def _check_intervals(model: Any, bundle: ModelBundle, coverage: float) -> None:
    check_coverage(coverage)
    if not (isinstance(final_model(model), PredictsIntervals) or bundle.intervals):
        raise ValueError(
            argument("coverage") + " needs a model that has been calibrated on held-out rows. Take "
            "one from `compare` or `fit` and leave it unchanged, or fit an AutoOrdinal or a "
            "ConformalOrdinal."
        )
