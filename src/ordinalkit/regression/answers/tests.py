"""Tests of whole terms: by the likelihood ratio where that holds, and else Wald's."""

from dataclasses import replace
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import picking
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.refits import caveat, likelihood_ratio
from ordinalkit.regression.analysis import Analysis
from ordinalkit.regression.mixed.boundary import boundary_p_value
from ordinalkit.regression.mixed.structure import RandomBlock


class Outcome(NamedTuple):
    """A test's name and result. `note` has any caveat."""

    test: str
    statistic: float
    df: int
    denominator_df: float
    p_value: float
    note: str


def untested(note: str) -> Outcome:
    """Return the outcome of a test that can't be made."""
    return Outcome("", np.nan, 0, np.inf, np.nan, note)


def by_likelihood(narrow: FitRecord, wide: FitRecord, variances: int = 0) -> Outcome:
    """Compare two nested fits, the narrow one of which holds some `variances` at 0."""
    statistic, df, p_value, note = likelihood_ratio(narrow, wide)
    outcome = Outcome("likelihood ratio", statistic, df, np.inf, p_value, note)
    if not variances or np.isnan(outcome.p_value):
        return outcome
    notes = [outcome.note, "p is an upper bound" * (variances > 1)]
    return outcome._replace(
        test="boundary likelihood ratio",
        p_value=boundary_p_value(outcome.statistic, outcome.df),
        note="; ".join(filter(None, notes)),
    )


def by_wald(fit: FitRecord, weights: Floats, values: Floats | float = 0.0) -> Outcome:
    """Test that `weights` times a fit's parameters equal `values`."""
    distances = weights @ fit.estimates[: weights.shape[1]] - values
    found = fit.checked_covariance().joint_test(weights, distances)
    note = "too few clusters" if np.isnan(found.statistic) else caveat(fit)
    if weights[:, fit.separated_places].any():  # the estimate is as large as the solver left it
        found = found._replace(statistic=np.nan, p_value=np.nan)
    return Outcome(*found, note if found.df else "aliased")


def overall_test(analysis: Analysis) -> Outcome:
    """Test all the terms at once, against the thresholds alone."""
    fit, fitter, predictors = analysis.fit, analysis.fitter, analysis.predictors
    if not fitter.has_likelihood or predictors.random:  # a second mixed fit would double the wait
        return by_wald(fit, picking(fit, np.append(fit.slopes, fit.scales)))
    is_plain = fit.layout.thresholds == "flexible" and predictors.rows.offset is None
    if is_plain:  # the levels' shares are the fit
        df = fit.n_parameters - fit.layout.width
        statistic = max(2 * (fit.log_likelihood - fit.null_log_likelihood), 0.0)
        p_value = float(special.chdtrc(df, statistic)) if df else np.nan
        return Outcome("likelihood ratio", statistic, df, np.inf, p_value, caveat(fit))
    bare = predictors.without(np.arange(len(fit.columns)))
    return by_likelihood(fitter.fit(bare.without_scale(np.arange(len(fit.scales)))), fit)


def term_tests(analysis: Analysis) -> pd.DataFrame:
    """Test each term that no interaction contains, by leaving it out."""
    fit, fitter, predictors = analysis.fit, analysis.fitter, analysis.predictors
    rows = {}
    for name, columns in analysis.designs.location.outermost.items():
        rows[name] = (
            by_likelihood(fitter.fit(predictors.without(columns)), fit)
            if fitter.has_likelihood
            else by_wald(fit, picking(fit, fit.places(columns)))
        )
    for name, columns in analysis.designs.scale.outermost.items():
        rows[f"scale: {name}"] = (
            by_likelihood(fitter.fit(predictors.without_scale(columns)), fit)
            if fitter.has_likelihood
            else by_wald(fit, picking(fit, fit.scales[columns]))
        )
    return _table(rows)


def variance_tests(analysis: Analysis) -> pd.DataFrame:
    """Test each random term, and each of its slopes, by leaving it out."""
    fit, blocks, rows = analysis.fit, analysis.predictors.random, {}
    for i, block in enumerate(blocks):
        trials: dict[str, list[RandomBlock]] = {str(block): []}
        trials |= {
            f"{name} in {block}": [block.only(kept)] for name, kept in block.reductions.items()
        }
        for name, rest in trials.items():
            fewer = replace(analysis.predictors, random=[*blocks[:i], *rest, *blocks[i + 1 :]])
            dropped = len(block.names) - sum(len(each.names) for each in rest)
            rows[name] = by_likelihood(analysis.fitter.fit(fewer), fit, dropped)
    return _table(rows)


def proportional_odds_test(analysis: Analysis) -> pd.DataFrame:
    """Test whether each term's slopes differ by threshold."""
    fit, fitter, predictors = analysis.fit, analysis.fitter, analysis.predictors
    if len(fit.levels) == 2:
        raise ValueError("With two levels there is one threshold, and so nothing to test.")
    rows = {}
    for name, columns in analysis.designs.location.term_columns.items():
        if np.isin(columns, predictors.nonproportional).all():
            continue
        wide = analysis.refit(methodcaller("with_nonproportional", columns))
        if fitter.has_likelihood:
            rows[name] = by_likelihood(fit, wide)
            continue
        steps = np.zeros((len(columns), len(fit.levels) - 2, wide.layout.size))
        for step, column in zip(steps, columns, strict=True):
            step[:, wide.layout.places(column)] = np.diff(wide.layout.basis, axis=0)
        rows[name] = by_wald(wide, steps[wide.estimable(steps)])
    return _table(rows)


def scale_test(analysis: Analysis) -> pd.DataFrame:
    """Test whether each term also changes the scale."""
    fit, fitter, designs = analysis.fit, analysis.fitter, analysis.designs
    rows = {}
    for name, columns in designs.location.term_columns.items():
        if name not in designs.scale.terms:
            wide = analysis.refit(methodcaller("with_scale", columns))
            rows[name] = (
                by_likelihood(fit, wide)
                if fitter.has_likelihood
                else by_wald(wide, picking(wide, wide.scales[len(fit.scales) :]))
            )
    return _table(rows)


def outcome_table(outcomes: list[Outcome], index: pd.Index) -> pd.DataFrame:
    """Tabulate tests. Where there is an F test, they also have ``denominator_df``."""
    table = pd.DataFrame(outcomes, index=index, columns=Outcome._fields)
    table = table[["statistic", "df", "denominator_df", "p_value", "test", "note"]]
    is_f = table["denominator_df"] < np.inf
    table["denominator_df"] = table["denominator_df"].where(is_f)
    return table if is_f.any() else table.drop(columns="denominator_df")


def _table(rows: dict[str, Outcome]) -> pd.DataFrame:
    return outcome_table(list(rows.values()), pd.Index(list(rows), name="term"))
