"""Compare a table with what a model stores of its training rows."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.audit.shift.findings import ColumnShift, find_shifts
from ordinalkit.audit.shift.summary import sampled_rows
from ordinalkit.core.arguments import message_of
from ordinalkit.core.messages import listing
from ordinalkit.core.nesting import final_model
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import Schema
from ordinalkit.persistence.bundle import ModelBundle, unbundled
from ordinalkit.persistence.model_files import load
from ordinalkit.prediction.models.intervals import PredictsIntervals
from ordinalkit.prediction.selection.performance import COVERAGE
from ordinalkit.report.monitor import Monitored
from ordinalkit.workflows.inputs import Notes, Notify
from ordinalkit.workflows.monitor import outcomes
from ordinalkit.workflows.monitor.impact import impacts
from ordinalkit.workflows.monitor.quantiles import shifts_from_quantiles
from ordinalkit.workflows.monitor.reading import read_columns, schema_of, with_blanks
from ordinalkit.workflows.monitor.result import Monitoring
from ordinalkit.workflows.predict.features import features_for
from ordinalkit.workflows.predict.outputs import Predicted, predict_table
from ordinalkit.workflows.predict.protocols import predictable_rows

_FEW_ROWS = 50
#: The size to assume of a training table that is not stored.
_UNKNOWN_ROWS = 200


def monitor(
    model: Any,
    data: Any,
    *,
    target: str | None = None,
    trusted: Iterable[Any] = (),
    notify: Notify | None = None,
    **reading: Any,
) -> Monitoring:
    """Test new rows for data drift: a change from the rows that a model was trained on.

    Each column's distribution, blanks, unseen categories, unknown words and correlations are
    compared with the model's training summary, and so are the predicted levels. With labels, the
    errors and the intervals' coverage are compared with the held-out ones. A change counts if it is
    both significant, over all the tests, and large enough to matter.

    Parameters
    ----------
    model : path or fitted model
    data : DataFrame or path
    target, trusted, notify, **reading
        As in `predict_table`.

    Examples
    --------
    >>> from ordinalkit import datasets, fit_table
    >>> model, X = fit_table("diabetes").model, datasets.load_diabetes()[0]
    >>> found = monitor(model, X.assign(bmi=2 * X["bmi"]))
    >>> found.drifted, found.columns.index[0]
    (True, 'bmi')
    """
    notes, is_file = Notes(notify), isinstance(model, str | os.PathLike)
    model, bundle = unbundled(load(model, trusted=trusted) if is_file else model)
    if not hasattr(model, "predict") or not hasattr(final_model(model), "classes_"):
        raise ValueError(f"monitor takes a fitted model or its file; got {type(model).__name__}.")
    table = open_table(data, ReadOptions(**reading), may_lack_columns=True)
    table.follow(bundle.convention)
    notes.add(*table.notices)
    target = target and table.find(target, "target")
    schema = schema_of(model, table)
    X, faults = read_columns(model, table, schema)
    for name in _grouping_columns(model):  # a regression predicts for new groups, or for none
        faults.pop(name, None)
        X = X.drop(columns=name, errors="ignore")
    X = X.iloc[sampled_rows(len(X), _counts(bundle, table))]
    if len(X) < _FEW_ROWS:
        notes.add(f"With {len(X)} rows, only a very large change can be found.", warn=False)

    source = data
    if faults:
        decimal = table.convention()["decimal"] or bundle.convention.get("decimal")
        reading = {name: reading.get(name) for name in ("missing", "recode", "schema")}
        source, reading = with_blanks(table, list(faults)), reading | {"decimal": decimal}
        table = open_table(source, ReadOptions(**reading), may_lack_columns=True)
    predicted, inputs, findings = None, None, list[str]()
    try:
        predicted = _predict(model, bundle, source, target, reading, notes)
        inputs = _inputs(model, bundle, table)
    except ValueError as error:
        if not faults:
            findings.append("The model can't predict these rows. " + message_of(error))
        notes.add("The predictions could not be checked.", warn=False)
    if faults and predicted is not None:
        notes.add(f"The predictions take {listing(faults)} as blank.", warn=False)

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of reading rows again
        shifts = _shifts(model, bundle, X, schema, inputs, notes)
        shifts |= {name: ColumnShift.of_fault(fault) for name, fault in faults.items()}
        moves = {} if inputs is None else impacts(model, inputs, shifts)
    shares = scores = None
    if predicted is not None:
        shares = outcomes.level_shares(model, bundle, predicted)
        if shares is not None and _predictions_should_stay(bundle):
            assert bundle.summary is not None
            n_rows = min(bundle.summary.effective_sizes(X, schema).values(), default=len(X))
            findings += outcomes.shift_of_predictions(shares, bundle, n_rows)
        if predicted.scores:
            scores = outcomes.score_table(model, bundle, table, predicted, notes)
            n_before = _UNKNOWN_ROWS if bundle.summary is None else bundle.summary.n_rows
            if bundle.performance is not None:
                n_before = min(n_before, bundle.performance.n_rows)
            findings += outcomes.worse_scores(scores, bundle, predicted.n_scored, n_before)

    found = Monitored(
        table="New rows" if not isinstance(data, str | os.PathLike) else os.path.basename(data),
        n_rows=len(table.rows),
        columns=_column_table(schema, shifts, moves),
        other_findings=findings,
        predicted=shares,
        scores=scores,
        n_scored=0 if predicted is None else predicted.n_scored,
        notes=notes,
        summary=bundle.summary,
        values=X,
        schema=schema,
    )
    return Monitoring(found, data if isinstance(data, str | os.PathLike) else None)


def _grouping_columns(model: Any) -> list[str]:
    components = getattr(model, "components", None)
    return [name for keys in components.keys.values() for name in keys] if components else []


def _counts(bundle: ModelBundle, table: Table) -> Any:
    """Return the new rows' counts, if this and the training table are tables of counts."""
    if bundle.summary is None or not bundle.summary.are_counts:
        return None
    counts = bundle.target.read_weights(table, np.ones(len(table.rows), dtype=bool))
    return counts if counts is not None and np.round(counts).any() else None


def _predict(
    model: Any, bundle: ModelBundle, data: Any, target: str | None, reading: Any, notes: Notes
) -> Predicted:
    has_intervals = isinstance(final_model(model), PredictsIntervals) or bundle.intervals
    predicted = predict_table(
        model,
        data,
        target=target,
        coverage=COVERAGE if has_intervals else None,
        notify=lambda note: None,
        **reading,
    )
    # Its notes on blanks and unseen categories would repeat the findings.
    notes.add(*(note for note in predicted.notes if " score" in note), warn=False)
    return predicted


def _inputs(model: Any, bundle: ModelBundle, table: Table) -> Any:
    """Return a sample of the rows that can be predicted, as the model takes them."""
    X = features_for(model, table, bundle)
    rows = np.flatnonzero(predictable_rows(model, X))
    rows = rows[sampled_rows(len(rows))]
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _shifts(
    model: Any, bundle: ModelBundle, X: pd.DataFrame, schema: Schema, inputs: Any, notes: Notes
) -> dict[str, ColumnShift]:
    if bundle.summary is not None:
        return find_shifts(bundle.summary, X, schema)
    shifts = shifts_from_quantiles(model, bundle, X, schema, inputs)
    notes.add(
        "This model has no training summary, so the checks are coarse, and these could not be "
        "made: the share of blanks, new entities, unknown words, correlations and the predicted "
        "levels. A model from `fit` or `compare` of this release has one."
    )
    if unchecked := [name for name in X if name not in shifts]:
        notes.add(f"The model stores nothing to check these columns by: {listing(unchecked)}.")
    return shifts


def _predictions_should_stay(bundle: ModelBundle) -> bool:
    """Trends, seasons and new entities move the predictions, though nothing has drifted."""
    if bundle.summary is None or (bundle.target.weight is not None):
        return False
    return not any(own.kind in ("time", "entity") for own in bundle.summary.columns.values())


def _column_table(
    schema: Schema, shifts: dict[str, ColumnShift], moves: dict[str, float]
) -> pd.DataFrame:
    unchecked = ColumnShift(np.nan, finding="Not checked.")
    rows = [
        (schema[name].kind, own.shift, own.drifted, moves.get(name, np.nan), own.finding)
        for name, own in ((name, shifts.get(name, unchecked)) for name in schema)
    ]
    titles = ["kind", "shift", "drifted", "impact", "finding"]
    frame = pd.DataFrame(rows, pd.Index(list(schema), name="column"), titles)
    return frame.sort_values(["drifted", "impact", "shift"], ascending=False, kind="stable")
