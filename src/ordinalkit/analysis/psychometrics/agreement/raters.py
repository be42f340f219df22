"""Each rater beside the others, and each case's consensus."""

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.analysis.psychometrics.agreement.coefficients import (
    Linearised,
    cohen_kappa,
    fleiss_kappa,
)
from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.intervals import COLUMNS
from ordinalkit.core.arguments import argument
from ordinalkit.core.types import Floats
from ordinalkit.inference.estimates import wald_table
from ordinalkit.inference.vcov.covariance import Estimates
from ordinalkit.solvers.item_response.raters import RaterFit

_LEAST_SHARED_CASES = 5


def rater_table(ratings: Ratings, weights: Floats, fit: RaterFit) -> pd.DataFrame:
    """Tabulate each rater's ratings, parameters, and agreement with the others."""
    sizes, slopes = np.bincount(ratings.raters), np.exp(fit.log_slopes[:, 0])
    percent, chance = _with_the_others(ratings, weights)
    columns = {
        "n": sizes,
        "mean": np.bincount(ratings.raters, ratings.values[ratings.ranks]) / sizes,
        "severity": fit.severities[:, 0],
        "severity_std_error": fit.severities[:, 1],
        "discrimination": slopes,
        "discrimination_std_error": slopes * fit.log_slopes[:, 1],
        "percent": percent,
        "agreement": (percent - chance) / np.where(chance < 1 - 1e-12, 1 - chance, np.nan),
    }
    return pd.DataFrame(columns, ratings.rater_names)


def against_the_rest(
    ratings: Ratings, weights: Floats, rater: int, confidence: float
) -> pd.DataFrame:
    """Compare one rater's kappa with the others, and theirs with each other, on the same cases."""
    is_own = (ratings.raters == rater) & (ratings.per_case[ratings.cases] > 2)
    if (count := np.count_nonzero(is_own)) < _LEAST_SHARED_CASES:
        raise ValueError(
            argument("against") + f" needs {_LEAST_SHARED_CASES} cases that "
            f"{ratings.rater_names[rater]} and at least two others rated; there are {count}."
        )
    own = np.eye(len(weights))[ratings.ranks[is_own]]
    others = ratings.counts[ratings.cases[is_own]] - own
    with_rest = cohen_kappa(own, others / others.sum(axis=1, keepdims=True), weights)
    among_rest = fleiss_kappa(others, weights)
    gap = Linearised(
        with_rest.estimate - among_rest.estimate, with_rest.influence - among_rest.influence
    )
    estimates = Estimates(*np.array([[gap.estimate], [gap.std_error], [gap.df]]))
    rows = [
        with_rest.row("with_others", confidence),
        among_rest.row("among_others", confidence),
        wald_table(estimates, ["difference"], confidence)[COLUMNS],
    ]
    return pd.concat(rows).assign(n=count)


def consensus_table(ratings: Ratings, fit: RaterFit) -> pd.DataFrame:
    """Tabulate each case's posterior median level, its probability, and its expected error."""
    used = np.flatnonzero(ratings.counts.any(axis=0))
    medians = np.argmax(np.cumsum(fit.probabilities, axis=1) >= 0.5, axis=1)
    distances = np.abs(used[medians, None] - used)
    levels = pd.Categorical.from_codes(used[medians], ratings.levels, ordered=True)
    is_numeric = not any(isinstance(level, str) for level in ratings.levels)
    columns = {
        "consensus": np.asarray(levels) if is_numeric else levels,
        "probability": fit.probabilities[np.arange(len(medians)), medians],
        "expected_error": np.sum(fit.probabilities * distances, axis=1),
        "n": ratings.per_case,
    }
    return pd.DataFrame(columns, ratings.case_names)


def _with_the_others(ratings: Ratings, weights: Floats) -> tuple[Floats, Floats]:
    """Return each rater's mean credit with a case's other ratings, and that of the margins."""
    n_others, n_levels = ratings.per_case[ratings.cases] - 1, len(weights)
    cells, shape = ratings.raters * n_levels + ratings.ranks, (ratings.n_raters, n_levels)
    shares = (n_others > 0) / np.maximum(n_others, 1)
    to_cells = sparse.csr_array((shares, (cells, ratings.cases)), (np.prod(shape), ratings.n_cases))
    tables = (to_cells @ ratings.counts).reshape(*shape, n_levels)
    tables -= to_cells.sum(axis=1).reshape(*shape, 1) * np.eye(n_levels)  # less the rater's own
    totals = tables.sum(axis=(1, 2), keepdims=True)
    tables /= np.where(totals > 0, totals, np.nan)
    chance = np.sum(tables.sum(axis=2) @ weights * tables.sum(axis=1), axis=1)
    return np.sum(tables * weights, axis=(1, 2)), chance
