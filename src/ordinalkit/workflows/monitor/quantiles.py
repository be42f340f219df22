"""Monitor a model that has no training summary, by its schema and its `reference_summary_`."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin

from ordinalkit.audit.shift.columns import CATEGORY_KINDS, as_numbers
from ordinalkit.audit.shift.findings import ColumnShift
from ordinalkit.audit.shift.histogram import shares_below
from ordinalkit.audit.shift.shares import Change, ShareTest
from ordinalkit.core.nesting import unwrap
from ordinalkit.core.types import Floats
from ordinalkit.data.schema import ColumnSchema, Schema
from ordinalkit.features.base import MIN_SUPPORT
from ordinalkit.features.columns import PrepareColumns
from ordinalkit.features.frames import input_names
from ordinalkit.persistence.bundle import ModelBundle
from ordinalkit.prediction.models.intervals import ConformalMixin, IntervalCalibration

#: A reference summary has at most so many quantiles, of at most so many rows.
_QUANTILES, _MOST_ROWS = 32, 1024
#: For what a summary knows only roughly: rare categories, cross-fitted scores and weighted rows.
_ROUGH = 0.1


class _Features(NamedTuple):
    """The quantiles of a column's features in training, and the new rows' features."""

    quantiles: Floats
    new: Floats


def shifts_from_quantiles(
    model: Any, bundle: ModelBundle, X: pd.DataFrame, schema: Schema, inputs: Any
) -> dict[str, ColumnShift]:
    """Return the shift of each column that can be checked. `inputs` are rows for the model."""
    features = {} if inputs is None else _features(model, inputs)
    n_quantiles = max((len(own.quantiles) for own in features.values()), default=_QUANTILES)
    n_before = float(MIN_SUPPORT * n_quantiles)
    if n_quantiles == _QUANTILES:
        n_before = float(np.clip(_calibration_rows(model, bundle, inputs), n_before, _MOST_ROWS))
    shifts = {}
    for name in map(str, X):
        column, test = schema[name], ShareTest(n_before, len(X))
        plain = _changes_from_schema(X[name], column, test)
        encoded = []
        if name in features and _has_steady_features(column):
            is_rough = column.kind == "text" or bundle.target.weight is not None
            tolerance = _ROUGH if is_rough else 0.5 / n_quantiles
            # These kinds' features are sorted as one, so the quantiles are only a sample of each.
            is_sample = column.kind in ("text", "multiple response")
            own = ShareTest(n_quantiles if is_sample else n_before, len(X), tolerance)
            encoded = _changes_of_features(features[name], own)
        if plain or encoded:
            shift = ColumnShift.of([*plain, *encoded], len(schema))
            if shift.drifted and not (plain and ColumnShift.of(plain, len(schema)).drifted):
                finding = f"Its distribution has moved, by {shift.shift:.0%} of the rows."
                shift = replace(shift, finding=finding)
            shifts[name] = shift
    return shifts


def _has_steady_features(column: ColumnSchema) -> bool:
    """Dates and years move on, and the training rows' target encodings were cross-fitted."""
    if column.kind == "number" and column.range is not None:
        return not 1900 <= column.range[0] <= column.range[1] <= 2100
    if column.kind in CATEGORY_KINDS:
        return bool(column.levels)
    return column.kind not in ("date", "entity")


def _changes_from_schema(values: pd.Series, column: ColumnSchema, test: ShareTest) -> list[Change]:
    filled, changes = values.dropna(), []
    if filled.empty:  # a column that is used had some values
        return [Change("blanks", "", 0.0, 1.0, 0.0)] if len(values) >= 100 else []
    if column.kind in CATEGORY_KINDS and column.levels:
        unseen = float(np.sum(~filled.isin(column.levels))) / len(values)
        changes.append(replace(test, tolerance=_ROUGH).rise("unseen", 0, unseen))
    if column.range is not None and column.kind != "entity":
        test = test.of_part(len(filled) / len(values), len(filled) / len(values))
        numbers, (low, high) = as_numbers(filled), column.range
        if _has_steady_features(column):
            changes.append(
                test.rise("range", 0, float(np.mean((numbers < low) | (numbers > high))))
            )
        else:
            changes.append(test.rise("earlier", 0, float(np.mean(numbers < low))))
    return changes


def _changes_of_features(features: _Features, test: ShareTest) -> list[Change]:
    """Compare the shares of blanks, and those below cuts between the quantiles."""
    before, now = [], []
    for quantiles, new in zip(features.quantiles.T, features.new.T, strict=True):
        distinct = np.unique(quantiles[~np.isnan(quantiles)].round(9))
        cuts = distinct[:-1] / 2 + distinct[1:] / 2
        before += [np.isnan(quantiles).mean(), *shares_below(quantiles, cuts)]
        now += [np.isnan(new).mean(), *shares_below(new, cuts)]
    return [test.clearest("values", np.zeros(len(before)), before, now)] if before else []


def _features(model: Any, inputs: Any) -> dict[str, _Features]:
    """Return the features of each column that the model keeps quantiles of."""
    steps, last = unwrap(model)
    steps = [step for step in steps if getattr(step, "func", True) is not None]
    if not steps and hasattr(last, "split_at_features"):
        steps = [pool.prepare for pool in last.split_at_features(inputs)[:1]]
    if steps and isinstance(first := steps[0], PrepareColumns):
        summary, owners = getattr(first, "reference_summary_", None), first.feature_owners()
        new = first.by_column(inputs)
    elif all(isinstance(step, OneToOneFeatureMixin) for step in steps):
        first, summary = (steps or [last])[0], getattr(last, "reference_summary_", None)
        for step in steps:
            inputs = step.transform(inputs)
        new = _numbers(pd.DataFrame(inputs))
        owners = np.arange(new.shape[1])
    else:
        return {}
    if summary is None or summary.shape[1] != new.shape[1]:
        return {}
    if hasattr(last, "complete_rows"):  # a regression was fitted on those
        new = new[last.complete_rows(inputs)]
    return {
        name: _Features(summary[:, owners == place], new[:, owners == place])
        for place, name in enumerate(input_names(first))
    }


def _numbers(frame: pd.DataFrame) -> Floats:
    columns = (own.cat.codes if own.dtype == "category" else own for _, own in frame.items())
    return np.column_stack([as_numbers(own) for own in columns])


def _calibration_rows(model: Any, bundle: ModelBundle, inputs: Any) -> float:
    """Return the m of a conformal calibration, whose highest coverage is m / (m + 1); or 0."""
    steps, last = unwrap(model)
    calibration: IntervalCalibration | None = bundle.intervals and bundle.intervals.calibration
    if isinstance(last, ConformalMixin) and inputs is not None:
        for step in steps:
            inputs = step.transform(inputs)
        calibration = last.calibrations_for(inputs)[1][0][0]
    if calibration is None or not calibration.overall:
        return 0
    highest = float(np.max(calibration.overall[0]["coverage"], initial=0))
    return highest / max(1 - highest, 1e-9)
