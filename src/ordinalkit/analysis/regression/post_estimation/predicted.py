"""What a fit predicts at some values: probabilities, means and quantiles, with their intervals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.distributions import ROUNDING, Distributions, Shifted
from ordinalkit.analysis.regression.fitters.measurement.fitter import BandedRecord
from ordinalkit.analysis.regression.post_estimation import averages, grid
from ordinalkit.analysis.regression.post_estimation.averages import Scenario
from ordinalkit.core.arguments import argument
from ordinalkit.core.links import LINKS
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.spelling import places
from ordinalkit.inference.averages import Average
from ordinalkit.inference.estimates import (
    IntervalScale,
    critical_value,
    critical_values,
    wald_table,
)
from ordinalkit.inference.vcov.covariance import Estimates

INTERVAL = ["estimate", "std_error", "lower", "upper"]

_BLOCK_VALUES = 1_000_000


def probabilities(analysis: Analysis, at: Any, cumulative: bool, confidence: float) -> pd.DataFrame:
    """Return a row for each row of `at` and each level. Intervals are found on the logit scale."""
    critical_value(confidence)
    shown, values = grid.read_at(analysis, at)
    found = analysis.answer(lambda one: _probabilities(one, values, cumulative), "logit")
    table = _table(found, confidence, "logit")
    return grid.beside(shown, {"level": analysis.fit.levels}, table)


def exceedance(
    analysis: Analysis, value: Any, at: Any, or_equal: bool, confidence: float
) -> pd.DataFrame:
    """Return the probability of a response above each of some values."""
    critical_value(confidence)
    given = list(value) if pd.api.types.is_list_like(value) else [value]
    n_cuts = len(analysis.sample.values) - 1
    cuts = np.array([_last_not_above(analysis, each, or_equal) for each in given])
    matrix = (np.arange(n_cuts)[:, None] == cuts).astype(float)
    shown, found = _of_exceedances(analysis, at, matrix, (cuts < 0) * 1.0, "logit")
    return grid.beside(shown, {"value": given}, _table(found, confidence, "logit"))


def means(analysis: Analysis, at: Any, confidence: float) -> pd.DataFrame:
    """Return the mean response, which is the lowest plus Σ gap · P(y > value)."""
    critical_value(confidence)
    scores = analysis.sample.scores
    shown, found = _of_exceedances(analysis, at, np.diff(scores)[:, None], scores[0])
    return grid.beside(shown, {}, _table(found, confidence))


def quantiles(analysis: Analysis, at: Any, q: Any, confidence: float) -> pd.DataFrame:
    """Return the lowest value whose cumulative probability reaches each share.

    The limits are the quantiles at the limits of that probability (Woodruff, 1952).
    """
    critical_value(confidence)
    shares = _checked_shares(q)
    shown, values = grid.read_at(analysis, at)
    n_cuts, parts = len(analysis.sample.values) - 1, []
    for row in range(len(values)):
        scenarios = [(one, averages.scenario_at(one, values, row)) for one in analysis.each]
        below = 1 - np.mean([averages.exceedance_curve(*pair) for pair in scenarios], axis=0)
        rank_at = partial(np.searchsorted, np.maximum.accumulate(below) + ROUNDING)
        ranks: Any = rank_at(shares)
        # The limit on each side is decided at the threshold on that side.
        cuts = np.clip(np.append(ranks - 1, ranks), 0, n_cuts - 1)
        matrix = (np.arange(n_cuts)[:, None] == cuts).astype(float)
        at_cuts = _answer(analysis, values.iloc[[row]], matrix, 0.0, "logit")
        reach = (critical_values(confidence, at_cuts.df) * at_cuts.std_error).reshape(2, -1)
        ends = ranks, rank_at(shares - reach[0]), rank_at(shares + reach[1])
        parts.append(np.where(np.isnan(reach).any(axis=0), -1, ends).T)
    ranks, levels = np.vstack(parts).T, pd.Series(analysis.sample.values)
    estimate, lower, upper = (levels.reindex(each).to_numpy() for each in ranks)
    width = np.diff(np.append(analysis.sample.scores, np.nan)[ranks[1:]], axis=0)[0]
    errors = width / (2 * critical_value(confidence))
    table = pd.DataFrame(dict(zip(INTERVAL, (estimate, errors, lower, upper), strict=True)))
    grid.warn_unknown(int(np.sum(ranks[0] < 0)))
    return grid.beside(shown, {"q": shares.tolist()} if np.ndim(q) else {}, table)


def over_all_values(analysis: Analysis, found: Distributions) -> Distributions:
    """Give a banded fit's predictions the thresholds that its record lacks."""
    fits = [one.fit for one in analysis.each if isinstance(one.fit, BandedRecord)]
    if not fits:
        return found
    thresholds = sum(fit.whole.estimates for fit in fits) / len(fits)
    return Shifted(np.asarray(thresholds), found.projection, LINKS[analysis.fit.layout.link])


def _table(found: Estimates, confidence: float, scale: IntervalScale = None) -> pd.DataFrame:
    grid.warn_unknown(int(np.isnan(found.value).sum()))
    return wald_table(found, None, confidence, scale)[INTERVAL]


def _of_exceedances(
    analysis: Analysis, at: Any, matrix: Floats, constant: Any, scale: IntervalScale = None
) -> tuple[pd.DataFrame, Estimates]:
    shown, values = grid.read_at(analysis, at)
    return shown, _answer(analysis, values, matrix, constant, scale)


def _answer(
    analysis: Analysis, values: pd.DataFrame, matrix: Floats, constant: Any, scale: IntervalScale
) -> Estimates:
    def average(one: Analysis, scenario: Scenario) -> Average:
        found = averages.of_exceedances(one, scenario, matrix)
        value = found.value + constant
        return Average(value.clip(0, 1) if scale else value, found.gradient, found.deviations)

    return analysis.answer(lambda one: _at_each(one, values, average), scale)


def _at_each(
    analysis: Analysis, values: pd.DataFrame, average: Callable[[Analysis, Scenario], Average]
) -> Estimates:
    scenarios = (averages.scenario_at(analysis, values, row) for row in range(len(values)))
    return averages.estimates_of(analysis, (average(analysis, each) for each in scenarios))


def _probabilities(analysis: Analysis, values: pd.DataFrame, cumulative: bool) -> Estimates:
    fit, designs, n_levels = analysis.fit, analysis.designs, len(analysis.fit.levels)
    sums = np.triu(np.ones((n_levels, n_levels))) if cumulative else np.eye(n_levels)
    if len(values.columns) < len(designs.inputs):
        found = _at_each(analysis, values, lambda *pair: averages.of_levels(*pair) @ sums)
    else:  # nothing is averaged, so many rows go at once
        size, parts = max(1, _BLOCK_VALUES // (n_levels * len(fit.estimates))), []
        for start in range(0, len(values), size):
            data = grid.check_complete(analysis, values.iloc[start : start + size])
            value, gradient = analysis.fitter.linearise(fit, data, designs.rows(data))
            parts.append(fit.estimates_of(value @ sums, sums.T @ gradient))
        found = Estimates.joined(parts)
    if cumulative:
        top = slice(n_levels - 1, None, n_levels)
        found.value[top], found.std_error[top] = 1, 0
    return found._replace(value=np.minimum(found.value, 1))


def _last_not_above(analysis: Analysis, value: Any, or_equal: bool) -> int:
    """Return the rank of the highest distinct value that does not count as exceeding."""
    sample = analysis.sample
    if sample.has_numbers and isinstance(value, int | float | np.number) and value == value:
        return int(np.searchsorted(sample.scores, value, "left" if or_equal else "right")) - 1
    if sample.is_continuous:
        raise ValueError(f"{sample.response!r} holds numbers; got {value!r}.")
    if (place := places([value], sample.order)[0]) < 0:
        raise ValueError(f"{value!r} is not among the levels {listing(sample.order)}.")
    return sum(level in sample.levels for level in sample.order[: place + (not or_equal)]) - 1


def _checked_shares(q: Any) -> Floats:
    try:
        shares = np.array(q, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        shares = np.empty(0)
    if shares.ndim != 1 or not len(shares) or not np.all((shares > 0) & (shares < 1)):
        raise ValueError(argument("q") + f" must lie between 0 and 1, as 0.5 does; got {q!r}.")
    return shares
