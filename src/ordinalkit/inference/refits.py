"""Inference that fits again on the training rows: profile intervals and likelihood ratios."""

from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.optimize import brentq

from ordinalkit._types import Floats, Ints
from ordinalkit.inference.estimates import covariance_root, term_columns
from ordinalkit.models.training import TrainingData
from ordinalkit.solvers.link.fit import LinkFit, LinkSolver

if TYPE_CHECKING:
    from ordinalkit.models.cumulative.pom import POM


def profile_limits(
    model: "POM", X: Any, y: Any, sample_weight: Any, parameters: Ints, critical: float
) -> Floats:
    """Return the profile interval of each of the solver's `parameters`, in the solver's units.

    It holds the values that a likelihood-ratio test does not reject. Under separation one end is
    infinite. An aliased parameter gets NaN.
    """
    _, solver, best = _fit_again(model, X, y, sample_weight, "Profile intervals")
    root = covariance_root(model)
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


def _limit(solver: LinkSolver, best: LinkFit, index: int, step: Floats, critical: float) -> float:
    """Go along `step` until the root of the likelihood-ratio statistic reaches `critical`."""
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
    model: "POM", X: Any, y: Any, sample_weight: Any, terms: Any
) -> pd.DataFrame:
    """Compare the model with those in which one term more has a slope for each threshold."""
    columns_of = term_columns(model, terms)
    if len(model._cuts) == 1:
        raise ValueError("With two levels there is one threshold, and so nothing to test.")
    data, _, base = _fit_again(model, X, y, sample_weight, "Tests of proportional odds")
    rows = {}
    for name, columns in columns_of.items():
        wider = np.union1d(model._nonproportional, columns)
        if len(wider) == len(model._nonproportional):
            continue
        fit = model._solver(data, wider).fit()
        df = int(fit.free.sum() - base.free.sum())
        statistic = max(2 * (fit.log_likelihood - base.log_likelihood), 0.0)
        p_value = special.chdtrc(df, statistic) if df > 0 and fit.status != "stopped" else np.nan
        rows[name] = (fit.log_likelihood, statistic, df, p_value, _caveat(fit, df))
    return pd.DataFrame(
        list(rows.values()),
        index=pd.Index(list(rows), name="term"),
        columns=["log_likelihood", "statistic", "df", "p_value", "note"],
    )


def _caveat(fit: LinkFit, df: int) -> str:
    if df <= 0:
        return "aliased"
    if fit.status == "stopped":
        return "did not converge"
    if fit.status == "unbounded":
        return "separation"
    return "thresholds meet" if fit.constrained else ""


def _fit_again(
    model: "POM", X: Any, y: Any, sample_weight: Any, purpose: str
) -> tuple[TrainingData, LinkSolver, LinkFit]:
    """Repeat the model's fit, which shows that these are its rows."""
    if model.alpha > 0:
        raise ValueError(f"{purpose} don't apply to a penalised fit. Fit with alpha=0.")
    if X is None or y is None:
        raise ValueError(
            f"{purpose} need the training rows, which a model doesn't keep. Pass X and y."
        )
    X = model._features(X)
    twin = copy(model)
    twin.order = model.order_.tolist() if model._order_declared else None
    data = twin._training_data(X, y, sample_weight)
    solver = model._solver(data, model._nonproportional)
    fit = solver.fit()
    if not np.isclose(fit.log_likelihood, model.log_likelihood_, rtol=1e-7, atol=1e-6):
        raise ValueError(
            f"{purpose} need the X, y and sample_weight that the model was fitted on. These give a "
            f"log-likelihood of {fit.log_likelihood:.6g}, not {model.log_likelihood_:.6g}."
        )
    return data, solver, fit
