"""Tests of whole terms: by the likelihood ratio where that holds, and else Wald's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.regression.analysis import Analysis, Predictors
from ordinalkit.analysis.regression.fitters.measurement.fitter import in_grades
from ordinalkit.analysis.regression.fitters.mixed.boundary import boundary_p_value
from ordinalkit.analysis.regression.fitters.mixed.structure import RandomBlock
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.estimates import picking
from ordinalkit.inference.record import FitRecord
from ordinalkit.inference.refits import caveat, likelihood_ratio

_UNSETTLED = "quadrature did not converge"


class TestResult(NamedTuple):
    """A test's name and result. `note` has any caveat."""

    test: str
    statistic: float
    df: float
    denominator_df: float
    p_value: float
    note: str


def untested(note: str) -> TestResult:
    """Return the outcome of a test that can't be made."""
    return TestResult("", np.nan, 0, np.inf, np.nan, note)


def by_likelihood(narrow: FitRecord, wide: FitRecord, variances: int = 0) -> TestResult:
    """Compare two nested fits, the narrow one of which holds some `variances` at 0."""
    statistic, df, p_value, note = likelihood_ratio(narrow, wide)
    outcome = TestResult("likelihood ratio", statistic, df, np.inf, p_value, note)
    if narrow.unsettled or wide.unsettled:
        return outcome._replace(statistic=np.nan, p_value=np.nan, note=_UNSETTLED)
    if not variances or np.isnan(outcome.p_value):
        return outcome
    notes = [outcome.note, ("p is an upper bound" if variances > 1 else "")]
    return outcome._replace(
        test="boundary likelihood ratio",
        p_value=boundary_p_value(outcome.statistic, int(outcome.df)),
        note="; ".join(filter(None, notes)),
    )


def by_wald(fit: FitRecord, weights: Floats, values: Floats | float = 0.0) -> TestResult:
    """Test that `weights` times a fit's parameters equal `values`."""
    distances = weights @ fit.estimates[: weights.shape[1]] - values
    found = fit.checked_covariance().joint_test(weights, distances)
    note = "too few clusters" if np.isnan(found.statistic) else caveat(fit)
    if fit.lacks_error(weights).any():
        found = found._replace(statistic=np.nan, p_value=np.nan)
        note = _UNSETTLED if fit.unsettled else caveat(fit) or "flat likelihood"
    return TestResult(*found, note if found.df else "aliased")


def by_ratio(narrow: FitRecord, wide: FitRecord, weights: Floats) -> TestResult:
    """Do as `by_likelihood`, where `narrow` holds some functions at 0, with any correction."""
    outcome = by_likelihood(narrow, wide)
    if np.isnan(outcome.p_value) or wide.covariance is None:
        return outcome
    corrected = wide.covariance.ratio_test(weights, outcome.statistic, int(outcome.df))
    if corrected is None:
        return outcome
    return TestResult(*corrected, "too few groups" if np.isnan(corrected.p_value) else outcome.note)


def without_columns(analysis: Analysis, columns: Ints) -> TestResult:
    """Test some columns of the location, by leaving them out."""
    places = analysis.fit.places(columns)
    return _left_out(analysis, methodcaller("without", columns), places)


def _left_out(
    analysis: Analysis, change: Callable[[Predictors], Predictors], places: Ints
) -> TestResult:
    weights = picking(analysis.fit, places)
    if not analysis.has_likelihood:
        return by_wald(analysis.fit, weights)
    if analysis.fit.unsettled:
        return untested(_UNSETTLED)
    return by_ratio(analysis.refit(change, errors=False).fit, analysis.fit, weights)


def overall_test(analysis: Analysis) -> TestResult:
    """Test all the terms at once, against the thresholds alone."""
    fit, fitter, predictors = analysis.fit, analysis.fitter, analysis.predictors
    if not analysis.has_likelihood or predictors.random:  # a second mixed fit would double the wait
        return by_wald(fit, picking(fit, np.append(fit.slopes, fit.scales)))
    if null_is_the_shares(analysis):
        df = int(fit.free.sum()) - fit.layout.width
        statistic = max(2 * (fit.log_likelihood - fit.null_log_likelihood), 0.0)
        p_value = float(special.chdtrc(df, statistic)) if df else np.nan
        return TestResult("likelihood ratio", statistic, df, np.inf, p_value, caveat(fit))
    bare = predictors.without(np.arange(len(fit.columns)))
    return by_likelihood(fitter.fit(bare.without_scale(np.arange(len(fit.scales)))), fit)


def null_is_the_shares(analysis: Analysis) -> bool:
    """Tell whether the model with no terms just gives the levels' shares."""
    return analysis.fit.layout.thresholds == "flexible" and analysis.predictors.rows.offset is None


def term_tests(analysis: Analysis) -> pd.DataFrame:
    """Test each term that no interaction contains, by leaving it out."""
    terms = analysis.designs.location.outermost
    rows = {name: without_columns(analysis, columns) for name, columns in terms.items()}
    for name, columns in analysis.designs.scale.outermost.items():
        change = methodcaller("without_scale", columns)
        rows[f"scale: {name}"] = _left_out(analysis, change, analysis.fit.scales[columns])
    return _table(rows)


def main_effect_tests(analysis: Analysis) -> pd.DataFrame:
    """Test each term that an interaction contains, in the model without those interactions."""
    design, rows = analysis.designs.location, {}
    for name, term in design.terms.items():
        outer = [design.term_columns[n] for n, t in design.terms.items() if set(term) < set(t)]
        if outer:
            dropped = np.concatenate(outer)
            kept = np.delete(np.arange(len(design.names)), dropped)
            own = np.flatnonzero(np.isin(kept, design.term_columns[name]))
            rows[name] = without_columns(analysis.refit(methodcaller("without", dropped)), own)
    return _table(rows)


def variance_tests(analysis: Analysis) -> pd.DataFrame:
    """Test each random term, and each of its slopes, by leaving it out."""
    fit, blocks, rows = analysis.fit, analysis.predictors.random, {}
    if analysis.imputed:
        return _table({str(block): untested("not pooled") for block in blocks})
    for i, block in enumerate(blocks):
        trials: dict[str, list[RandomBlock]] = {str(block): []}
        trials |= {
            f"{name} in {block}": [block.only(kept)] for name, kept in block.reductions.items()
        }
        for name, rest in trials.items():
            fewer = replace(analysis.predictors, random=[*blocks[:i], *rest, *blocks[i + 1 :]])
            dropped = len(block.names) - sum(len(each.names) for each in rest)
            rows[name] = by_likelihood(analysis.fitter.fit(fewer, errors=False), fit, dropped)
    return _table(rows)


def proportional_odds_test(analysis: Analysis) -> pd.DataFrame:
    """Test whether each term's slopes differ by threshold. A measurement is cut into fifths."""
    analysis, design = in_grades(analysis), analysis.designs.location
    found = {
        name: by_threshold(analysis, columns)[0]
        for name, columns in design.term_columns.items()
        if not np.isin(columns, analysis.predictors.nonproportional).all()
    }
    return _table(found)


def by_threshold(analysis: Analysis, columns: Ints) -> tuple[TestResult, Analysis]:
    """Give some columns a slope for each threshold. Return the test of that, and the fit."""
    n_levels = len(analysis.fit.levels)
    if n_levels == 2:
        raise ValueError("With two levels there is one threshold, and so nothing to test.")
    if analysis.predictors.monotone:  # steps that differ by threshold have no one direction
        analysis = analysis.refit(partial(replace, monotone=()))
    widened = analysis.refit(methodcaller("with_nonproportional", columns))
    wide = widened.fit
    if analysis.has_likelihood:
        return by_likelihood(analysis.fit, wide), widened
    steps = np.zeros((len(columns), n_levels - 2, wide.layout.size))
    for step, column in zip(steps, columns, strict=True):
        step[:, wide.layout.places(column)] = np.diff(wide.layout.basis, axis=0)
    return by_wald(wide, steps[wide.estimable(steps)]), widened


def scale_test(analysis: Analysis) -> pd.DataFrame:
    """Test whether each term also changes the scale. A measurement is cut into fifths."""
    analysis, designs, rows = in_grades(analysis), analysis.designs, {}
    fit = analysis.fit
    for name, columns in designs.location.term_columns.items():
        if name not in designs.scale.terms:
            change = methodcaller("with_scale", columns)
            wide = analysis.refit(change, errors=not analysis.has_likelihood).fit
            rows[name] = (
                by_likelihood(fit, wide)
                if analysis.has_likelihood
                else by_wald(wide, picking(wide, wide.scales[len(fit.scales) :]))
            )
    return _table(rows)


def outcome_table(outcomes: list[TestResult], index: pd.Index) -> pd.DataFrame:
    """Tabulate tests. Where there is an F test, they also have ``denominator_df``."""
    table = pd.DataFrame(outcomes, index=index, columns=TestResult._fields)
    table = table[["statistic", "df", "denominator_df", "p_value", "test", "note"]]
    is_f = table["denominator_df"] < np.inf
    table["denominator_df"] = table["denominator_df"].where(is_f)
    return table if is_f.any() else table.drop(columns="denominator_df")


def _table(rows: dict[str, TestResult]) -> pd.DataFrame:
    return outcome_table(list(rows.values()), pd.Index(list(rows), name="term"))
