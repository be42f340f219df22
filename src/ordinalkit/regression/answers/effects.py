"""Probabilities and average effects. Through the formula, every term of a column moves."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats
from ordinalkit.inference.covariance import Estimates
from ordinalkit.inference.estimates import critical_value, wald_table
from ordinalkit.regression.analysis import Analysis
from ordinalkit.regression.answers import grid
from ordinalkit.regression.formulas.functions import STEPS

_STEP = 1e-5  # of a column's spread, for central differences
_BLOCK_VALUES = 1_000_000


def probabilities(
    analysis: Analysis, at: Any, cumulative: bool, confidence: float, most_rows: int | None = None
) -> pd.DataFrame:
    """Return a row for each row of `at` and each level. Intervals are found on the logit scale.

    The columns that `at` leaves out are averaged over the rows, or over `most_rows` of them.
    """
    critical_value(confidence)
    shown, values = grid.read_at(analysis, at)
    found = analysis.answer(lambda one: _probabilities(one, values, cumulative, most_rows), "logit")
    grid.warn_unknown(int(np.isnan(found.value).sum()))
    table = wald_table(found, None, confidence, "logit")
    answers = {k: table[k].to_numpy() for k in ("estimate", "std_error", "lower", "upper")}
    return _beside(shown, analysis.fit.levels, answers)


def _probabilities(
    analysis: Analysis, values: pd.DataFrame, cumulative: bool, most_rows: int | None
) -> Estimates:
    fit, designs = analysis.fit, analysis.designs
    rows, shares = analysis.sample.data, analysis.sample.shares
    if most_rows is not None and len(rows) > most_rows:
        rows = rows.iloc[analysis.sample.drawn(most_rows, np.random.default_rng(0))]
        shares = np.full(most_rows, 1 / most_rows)
    is_whole = len(values.columns) == len(designs.inputs)
    size = max(1, _BLOCK_VALUES // (len(fit.levels) * len(fit.estimates))) if is_whole else 1
    parts = []
    for start in range(0, len(values), size):
        if is_whole:
            data = grid.check_complete(analysis, values.iloc[start : start + size])
            value, gradient = analysis.fitter.linearise(fit, data, designs.rows(data))
        else:
            mean = _mean(analysis, grid.with_values(rows, values, start), shares)[None]
            value, gradient = mean[:, :, 0], mean[:, :, 1:]
        if cumulative:
            value, gradient = np.minimum(value.cumsum(axis=1), 1), gradient.cumsum(axis=1)
            value[:, -1], gradient[:, -1] = 1, 0
        parts.append(fit.estimates_of(value, gradient))
    return Estimates.joined(parts)


def average_effects(
    analysis: Analysis, column: Any, between: Any, confidence: float
) -> pd.DataFrame:
    """Return the mean change in each level's probability as one column changes."""
    fit, name, typed = analysis.fit, analysis.find(column), None
    critical_value(confidence)
    values = grid.usual_values(analysis, name) if between is None else between
    if values is None:
        shown, changes = ["per unit"], ["per unit"]
    elif not pd.api.types.is_list_like(values) or len(values := list(values)) < 2:
        raise ValueError(f"`between` takes two values, such as (30, 60); got {between!r}.")
    else:
        shown, typed = values[1:], grid.read_at(analysis, {name: values})[1]
        changes = [f"{values[0]} to {value}" for value in shown]

    def of_one(one: Analysis) -> Estimates:
        if typed is None:
            effects = _mean_slope(one, name)
        else:
            data = one.sample.data
            first, *others = (_mean(one, grid.with_values(data, typed, i)) for i in typed.index)
            effects = np.concatenate([other - first for other in others])
        return one.fit.estimates_of(effects[:, 0], effects[:, 1:])

    found = analysis.answer(of_one)
    grid.warn_unknown(int(np.isnan(found.value).sum()))
    table = wald_table(found, None, confidence)
    answers = {
        k: table[k].to_numpy() for k in ("estimate", "std_error", "lower", "upper", "p_value")
    }
    answers["change"] = np.repeat(changes, len(fit.levels))
    return _beside(pd.DataFrame({name: shown}), fit.levels, answers)


def _mean(analysis: Analysis, data: pd.DataFrame, weights: Floats | None = None) -> Floats:
    """Return a row for each level: its mean probability over `data`, then that mean's gradient."""
    rows = analysis.designs.rows(grid.check_complete(analysis, data))
    weights = analysis.sample.shares if weights is None else weights
    return np.column_stack(analysis.fitter.linearise(analysis.fit, data, rows, weights))


def moves_in_steps(analysis: Analysis, name: str) -> str | None:
    """Return a variable, if there is one, that is a step function of a numeric column."""
    for design in analysis.designs.every:
        for text, variable in design.variables.items():
            for node in variable.walk():
                signs = node.value if node.kind == "chain" else [node.value]
                is_step = node.kind in ("chain", "call", "prefix") and STEPS.intersection(signs)
                if is_step and name in node.columns():
                    return text
    return None


def _mean_slope(analysis: Analysis, name: str) -> Floats:
    if variable := moves_in_steps(analysis, name):
        raise ValueError(
            f"{variable} moves in steps, so {name!r} has no effect per unit. Give two of its "
            "values to compare, as in between=(30, 60)."
        )
    data = analysis.sample.data
    x = data[name].to_numpy()
    usual = _STEP * (x.std() or 1.0)
    # Near 0, where log and sqrt bend sharply, the step shrinks with the value.
    step = np.where(x == 0, usual, np.clip(1e-3 * np.abs(x), 1e-3 * usual, usual))
    ends = []
    for moved in (x - step, x + step):
        changed = data.copy(deep=False)
        changed[name] = moved
        if not (complete := analysis.designs.complete(changed)).all():
            raise ValueError(
                f"A term has no derivative where {name} = {x[np.argmin(complete)]:g}. Give two "
                "values to compare, as in between=(1, 2)."
            )
        ends.append(changed)
    weights = analysis.sample.shares / (ends[1][name] - ends[0][name]).to_numpy()
    return _mean(analysis, ends[1], weights) - _mean(analysis, ends[0], weights)


def _beside(shown: pd.DataFrame, levels: list[Any], answers: dict[str, Any]) -> pd.DataFrame:
    """Repeat each row for the levels, and add the answers. A name that they need gets "_at"."""
    answers = {"level": levels * len(shown)} | answers
    table = shown.iloc[np.repeat(np.arange(len(shown)), len(levels))].reset_index(drop=True)
    return table.rename(columns={name: f"{name}_at" for name in answers}).assign(**answers)
