"""Wald's tests and intervals, for parameters and for combinations of them."""

from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.vcov.covariance import Estimates

#: The scale on which an answer is nearest to normal, if that is not its own.
IntervalScale = Literal["logit"] | None


def check_intervals(intervals: Any) -> None:
    """Refuse a kind of interval that doesn't exist."""
    if intervals not in ("wald", "profile"):
        raise ValueError(
            argument("intervals") + f" must be 'wald' or 'profile'; got {intervals!r}."
        )


def critical_value(confidence: Any) -> float:
    """Return how many standard errors a normal interval spans on each side."""
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise ValueError(
            argument("confidence") + f" must lie between 0 and 1, as 0.95 does; got {confidence!r}."
        )
    return float(special.ndtri((1 + float(confidence)) / 2))


def critical_values(confidence: Any, df: Floats) -> Floats:
    """Do as `critical_value`, for t on each of some degrees of freedom."""
    critical, is_t = np.full(len(df), critical_value(confidence)), df < np.inf
    critical[is_t] = special.stdtrit(df[is_t], (1 + float(confidence)) / 2)
    return critical


def wald_table(
    estimates: Estimates, index: Any, confidence: float, scale: IntervalScale = None
) -> pd.DataFrame:
    """Tabulate estimates with their tests against 0 and their intervals.

    On the logit `scale`, the intervals are found there and mapped back, and the test is against ½.
    """
    value, error, df = estimates
    centre, spread = value, error
    if scale == "logit":
        slope = value * (1 - value)
        centre = special.logit(value)
        spread = np.divide(error, slope, out=0 * error, where=slope > 0)
    ratio = np.divide(centre, spread, out=np.full(len(value), np.nan), where=spread > 0)
    reach = critical_values(confidence, df) * spread
    lower, upper = centre - reach, centre + reach
    if scale == "logit":
        lower, upper = special.expit(lower), special.expit(upper)
    tail, is_t = special.ndtr(-abs(ratio)), df < np.inf
    tail[is_t] = special.stdtr(df[is_t], -abs(ratio[is_t]))
    columns = {
        "estimate": value,
        "std_error": error,
        "statistic": ratio,
        "p_value": 2 * tail,
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns, index=index)


def fit_table(fit: FitRecord, estimates: Estimates, index: Any, confidence: float) -> pd.DataFrame:
    """Do as `wald_table`, with no tests if the fit is penalised.

    A last column, ``df``, has the degrees of freedom where they are not just the fit's.
    """
    table = wald_table(estimates, index, confidence)
    if fit.penalty > 0:
        table[["statistic", "p_value"]] = np.nan
    known = ~np.isnan(estimates.std_error)
    if np.any(estimates.df[known] != fit.df):
        table["df"] = np.where(known, estimates.df, np.nan)
    return table


def parameter_table(fit: FitRecord, places: Ints, confidence: float) -> pd.DataFrame:
    """Tabulate some parameters. An aliased one is 0, with no standard error."""
    blank = np.full(len(places), np.nan)
    found = Estimates(fit.estimates[places], blank, blank)
    if fit.covariance is not None:
        found = fit.combinations(picking(fit, places))
        found.std_error[~fit.free[places]] = np.nan
    return fit_table(fit, found, pd.Index([fit.names[i] for i in places], name="name"), confidence)


def threshold_table(fit: FitRecord, confidence: float) -> pd.DataFrame:
    """Tabulate the cut points, for a row whose columns are all 0."""
    index = pd.Index(fit.cut_names, name="threshold")
    return fit_table(fit, fit.combinations(fit.layout.basis), index, confidence)


def picking(fit: FitRecord, places: Ints) -> Floats:
    """Return the gradients of some parameters themselves."""
    gradients = np.zeros((len(places), len(fit.estimates)))
    gradients[np.arange(len(places)), places] = 1
    return gradients


def with_odds_ratios(table: pd.DataFrame, known: Array) -> pd.DataFrame:
    """Add the exponentials of the `known` estimates and of their limits."""
    with np.errstate(over="ignore"):
        odds = np.exp(table[["estimate", "lower", "upper"]].to_numpy())
    odds[~known] = np.nan
    return table.assign(odds_ratio=odds[:, 0], odds_lower=odds[:, 1], odds_upper=odds[:, 2])
