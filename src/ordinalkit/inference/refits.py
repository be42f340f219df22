"""Profile-likelihood intervals and likelihood-ratio tests, which refit on the training rows."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord, covariance_root
from ordinalkit.solvers.link.fit import LinkFit


class Profiler(Protocol):
    """A solver that can maximise with one parameter held."""

    def profile(self, index: int, position: Floats) -> LinkFit: ...


def profile_limits(solver: Profiler, best: LinkFit, parameters: Ints, critical: float) -> Floats:
    """Return the profile interval of each of the solver's `parameters`, in the solver's units.

    It holds the values that a likelihood-ratio test does not reject. Under separation one end is
    infinite. An aliased parameter gets NaN.
    """
    root = covariance_root(best.information, best.free)
    limits = np.full((len(parameters), 2), np.nan)
    for row, index in enumerate(parameters):
        if best.free[index]:
            # How the other parameters follow this one, were the likelihood quadratic.
            variance = root[index] @ root[index]
            follow = root @ root[index] / variance
            first = min(critical * np.sqrt(variance), 1 + abs(best.position[index]) / 2)
            limits[row] = [
                _limit(solver, best, index, side * first * follow, critical) for side in (-1, 1)
            ]
    return limits


def _limit(solver: Profiler, best: LinkFit, index: int, step: Floats, critical: float) -> float:
    """Go along `step` until the root of the likelihood-ratio statistic reaches `critical`."""
    from scipy.optimize import brentq

    known = {0.0: -critical}

    def excess(distance: float) -> float:
        if distance not in known:
            fit = solver.profile(index, best.position + distance * step)
            drop = max(best.log_likelihood - fit.log_likelihood, 0)
            if fit.status == "stopped" and 2 * drop > critical**2:
                raise ArithmeticError  # the drop may be the solver's, not the likelihood's
            known[distance] = np.sqrt(2 * drop) - critical
        return known[distance]

    near = 0.0
    try:
        for far in 1.25 * 2.0 ** np.arange(12):
            if excess(far) > 0:
                distance = brentq(excess, near, far, xtol=1e-7)
                return float(best.position[index] + distance * step[index])
            near = far
    except ArithmeticError:
        return np.nan
    return float(np.copysign(np.inf, step[index]))


def proportional_odds_test(
    base: LinkFit, terms: dict[Any, Ints], widened: Callable[[Ints], LinkFit]
) -> pd.DataFrame:
    """Compare a fit with each that `widened` gives: a term's slopes differ by threshold there."""
    rows = {}
    for name, columns in terms.items():
        fit = widened(columns)
        rows[name] = (fit.log_likelihood, *likelihood_ratio(base, fit))
    return pd.DataFrame(
        list(rows.values()),
        index=pd.Index(list(rows), name="term"),
        columns=["log_likelihood", "statistic", "df", "p_value", "note"],
    )


def likelihood_ratio(
    narrow: FitRecord | LinkFit, wide: FitRecord | LinkFit
) -> tuple[float, int, float, str]:
    """Return the statistic, its degrees of freedom, its p-value, and any caveat."""
    df = int(wide.free.sum() - narrow.free.sum())
    statistic = max(2 * (wide.log_likelihood - narrow.log_likelihood), 0.0)
    if df <= 0:
        return statistic, df, np.nan, "aliased"
    if "stopped" in (narrow.status, wide.status):
        return statistic, df, np.nan, "did not converge"
    return statistic, df, float(special.chdtrc(df, statistic)), caveat(wide)


def caveat(fit: FitRecord | LinkFit) -> str:
    """Say in a word or two why a test within this fit is only approximate."""
    if fit.status != "converged":
        return "separation" if fit.status == "unbounded" else "did not converge"
    return "thresholds meet" if fit.constrained else ""
