"""Wald's tests and intervals, for parameters and for combinations of them."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.inference.record import FitRecord


def check_intervals(intervals: Any) -> None:
    """Refuse a kind of interval that doesn't exist."""
    if intervals not in ("wald", "profile"):
        raise ValueError(
            argument("intervals") + f" must be 'wald' or 'profile'; got {intervals!r}."
        )


def critical_value(confidence: Any, df: float = np.inf) -> float:
    """Return how many standard errors an interval spans on each side."""
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise ValueError(
            argument("confidence") + f" must lie between 0 and 1, as 0.95 does; got {confidence!r}."
        )
    share = (1 + float(confidence)) / 2
    return float(special.ndtri(share) if df == np.inf else special.stdtrit(df, share))


def wald_table(
    fit: FitRecord,
    index: Any,
    estimate: Floats,
    std_error: Floats,
    confidence: float,
    statistic: str = "statistic",
) -> pd.DataFrame:
    """Tabulate estimates with their tests and intervals. A penalised fit has no tests."""
    critical, ratio = critical_value(confidence, fit.df), np.full(len(estimate), np.nan)
    if fit.penalty == 0:
        np.divide(estimate, std_error, out=ratio, where=std_error > 0)
    tail = special.ndtr(-abs(ratio)) if fit.df == np.inf else special.stdtr(fit.df, -abs(ratio))
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        statistic: ratio,
        "p_value": 2 * tail,
        "lower": estimate - critical * std_error,
        "upper": estimate + critical * std_error,
    }
    return pd.DataFrame(columns, index=index)


def parameter_table(
    fit: FitRecord, places: Ints, confidence: float, statistic: str = "statistic"
) -> pd.DataFrame:
    """Tabulate some parameters. An aliased one is 0, with no standard error."""
    errors = np.full(len(places), np.nan)
    if fit.root is not None:
        errors = np.where(fit.free[places], np.linalg.norm(fit.root[places], axis=1), np.nan)
    index = pd.Index([fit.names[i] for i in places], name="name")
    return wald_table(fit, index, fit.estimates[places], errors, confidence, statistic)


def threshold_table(
    fit: FitRecord, confidence: float, statistic: str = "statistic"
) -> pd.DataFrame:
    """Tabulate the cut points, for a row whose columns are all 0."""
    basis, width = fit.layout.basis, fit.layout.width
    errors = np.full(len(basis), np.nan)
    if fit.root is not None:
        errors = np.linalg.norm(basis @ fit.root[:width], axis=1)
    index = pd.Index(fit.cut_names, name="threshold")
    return wald_table(fit, index, basis @ fit.estimates[:width], errors, confidence, statistic)


def with_odds_ratios(table: pd.DataFrame, known: Array) -> pd.DataFrame:
    """Add the exponentials of the `known` estimates and of their limits."""
    with np.errstate(over="ignore"):
        odds = np.exp(table[["estimate", "lower", "upper"]].to_numpy())
    odds[~known] = np.nan
    return table.assign(odds_ratio=odds[:, 0], odds_lower=odds[:, 1], odds_upper=odds[:, 2])


def joint_test(fit: FitRecord, weights: Floats, values: Any = 0.0) -> tuple[float, int, float]:
    """Test that `weights` times the parameters equal `values`, all at once.

    Return the statistic, its degrees of freedom and its p-value. The statistic is chi-squared, or
    for a fit with finite `df` the adjusted F of Korn and Graubard (1990), which allows for the
    noise in the covariance. It is NaN where there are too few clusters to give it.
    """
    assert fit.root is not None
    size = weights.shape[1]
    distances, moves = weights @ fit.estimates[:size] - values, weights @ fit.root[:size]
    norms = np.linalg.norm(moves, axis=1)
    if not (kept := norms > 0).any():
        return np.nan, 0, np.nan
    # Equations that repeat others count once. The parameters' own errors are their units here.
    scaled = weights[kept] * np.linalg.norm(fit.root[:size], axis=1)
    df = int(np.linalg.matrix_rank(scaled / np.linalg.norm(scaled, axis=1)[:, None], tol=1e-9))
    left, sizes, _ = np.linalg.svd(moves[kept] / norms[kept, None], full_matrices=False)
    if df > min(fit.df, len(sizes)) or (fit.df < np.inf and sizes[df - 1] < 1e-7):
        return np.nan, df, np.nan
    statistic = float(np.sum((distances[kept] / norms[kept] @ left[:, :df] / sizes[:df]) ** 2))
    if fit.df == np.inf:
        return statistic, df, float(special.chdtrc(df, statistic))
    statistic *= denominator_df(fit, df) / (fit.df * df)
    return statistic, df, float(special.fdtrc(df, denominator_df(fit, df), statistic))


def denominator_df(fit: FitRecord, df: Any) -> Any:
    """Return the second degrees of freedom of an F test that has `df` as its first."""
    return np.maximum(fit.df - np.maximum(df, 1) + 1, 0)


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that the chance of any false finding among them is held (Holm, 1979)."""
    known = int(np.sum(~np.isnan(p_values)))
    order, adjusted = np.argsort(p_values)[:known], p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(known, 0, -1))
    return np.minimum(adjusted, 1)
