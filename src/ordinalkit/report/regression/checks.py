"""The refits behind a page's checks of the model, which a large table gives to a second process."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd

from ordinalkit.analysis.regression.analysis import Analysis
from ordinalkit.analysis.regression.fitters.measurement.fitter import CHECKED_GRADES
from ordinalkit.analysis.regression.post_estimation import interactions
from ordinalkit.analysis.regression.post_estimation.cuts import slopes_by_cut
from ordinalkit.analysis.regression.post_estimation.grid import NotEstimableWarning
from ordinalkit.analysis.regression.post_estimation.tests import proportional_odds_test, scale_test

#: The checks fit a wider model twice for each term. Past this many rows × columns × terms, or
#: this many columns × levels, the page leaves them out.
MOST_WORK, MOST_SLOPES = 50_000_000, 1_000

_MIXED_COST = 100  # a fit with random effects, in fits without them
#: From this many rows × terms, the refits take longer than a process takes to start.
_WORTH_A_PROCESS = 200_000
_MOST_BY_CUT = 3


class Checks(NamedTuple):
    """The `tests` by their files' names, and some columns' slopes at each cut."""

    tests: dict[str, pd.DataFrame]
    by_cut: dict[str, pd.DataFrame]
    are_affordable: bool = True


def start_checks(
    analysis: Analysis, at: dict[str, list[Any]], n_jobs: int | None
) -> Callable[[], Checks]:
    """Return what gives the checks. It waits for them, if they are under way in another process."""
    n_rows, n_columns = analysis.predictors.rows.X.shape
    n_levels, n_terms = len(analysis.fit.levels), len(analysis.designs.location.terms)
    work = n_rows * n_columns * n_terms * (_MIXED_COST if analysis.predictors.random else 1)
    n_levels = min(n_levels, CHECKED_GRADES) if analysis.sample.is_continuous else n_levels
    are_affordable = work * len(analysis.each) <= MOST_WORK and n_columns * n_levels <= MOST_SLOPES
    if not are_affordable or n_levels == 2:
        return lambda: Checks({}, {}, are_affordable)
    # A mixed or an imputed fit holds the caller's `progress`, which can't go to another process.
    is_portable = not (analysis.predictors.random or analysis.imputed)
    if is_portable and n_jobs != 1 and n_rows * n_terms >= _WORTH_A_PROCESS:
        import joblib

        if joblib.cpu_count() > 1:
            pool = joblib.Parallel(n_jobs=2, return_as="generator", max_nbytes=None)
            results = pool([joblib.delayed(_with_warnings)(analysis, at)])

            def wait() -> Checks:
                ((checks, caught),) = results
                for warning in caught:
                    warnings.warn(warning, stacklevel=2)
                return Checks(*checks)

            return wait
    return lambda: _run(analysis, at)


def _with_warnings(analysis: Analysis, at: dict[str, list[Any]]) -> tuple[Checks, list[Any]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", NotEstimableWarning)
        checks = _run(analysis, at)
    return checks, [each.message for each in caught]


def _run(analysis: Analysis, at: dict[str, list[Any]]) -> Checks:
    """Make the tests, and find the slopes of the first column and of those most in doubt."""
    design, odds = analysis.designs.location, proportional_odds_test(analysis)
    doubtful = odds[odds["p_value"] < 0.05].sort_values("p_value").index
    terms = [design.terms[name] for name in [*odds.index[:1], *doubtful]]
    names = dict.fromkeys(name for term in terms for name in sorted(design.columns_of(term)))
    by_cut = {}
    for name in list(names)[:_MOST_BY_CUT]:
        with suppress(ValueError):  # it has no slope of its own
            by_cut[name] = slopes_by_cut(analysis, name, _few_settings(analysis, name, at), 0.95)
    return Checks({"proportional_odds_test": odds, "scale_test": scale_test(analysis)}, by_cut)


def _few_settings(
    analysis: Analysis, name: str, at: dict[str, list[Any]]
) -> dict[str, list[Any]] | None:
    """Return the last visit, and the first and last values of each other modifier."""
    time = interactions.time_column(analysis)
    settings = {
        other: interactions.thinned(
            at.get(other) or interactions.shown_values(analysis, other), 1 if other == time else 2
        )
        for other in interactions.modifiers(analysis, name)
    }
    return settings or None
