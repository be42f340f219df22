"""Intraclass correlations (Shrout and Fleiss, 1979), on the numbers that the levels count as."""

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.psychometrics.agreement.coefficients import Linearised
from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.intervals import COLUMNS
from ordinalkit.core.types import Floats


def intraclass_correlations(ratings: Ratings, confidence: float) -> pd.DataFrame:
    """Tabulate all six if the same raters rated every case, and otherwise the one-way pair.

    A case with one rating is left out. Those ending in ``_k`` are for the mean of a case's ratings.
    """
    ratings = ratings.paired()
    n_cases, sizes = ratings.n_cases, ratings.per_case
    usual_size = (sizes.sum() - sizes @ sizes / sizes.sum()) / (n_cases - 1)
    with np.errstate(all="ignore"):
        if ratings.is_complete:
            single = _complete(ratings.values[ratings.ranks].reshape(n_cases, -1), confidence)
        else:
            single = _one_way(ratings, usual_size).row("icc_1_1", confidence)
        divisors = 1 + (usual_size - 1) * single  # the Spearman-Brown formula
        of_mean = (usual_size * single / divisors).where(divisors > 0)
        of_mean["std_error"] = usual_size * single["std_error"] / divisors["estimate"] ** 2
    return pd.concat([single, of_mean.rename(index=lambda name: f"{name[:-1]}k")])


def _complete(table: Floats, confidence: float) -> pd.DataFrame:
    """Return the single-rater coefficients with their F intervals, and delta-method errors."""
    n, k = table.shape
    table = table - table.mean()
    by_case, by_rater = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    cases, raters = k * np.sum(by_case**2) / (n - 1), n * np.sum(by_rater**2) / (k - 1)
    within, within_df = np.sum((table - by_case) ** 2) / (n * (k - 1)), n * (k - 1)
    residual_df = (n - 1) * (k - 1)
    residual = np.sum((table - by_case - by_rater) ** 2) / residual_df

    def row(error: float, df: float, others: float) -> list[float]:
        """For (cases − error) / (cases + others), with the cases' mean square at its limits."""
        tails = [(1 + confidence) / 2, (1 - confidence) / 2]
        squares = cases / np.array([1, *special.fdtri(n - 1, df, tails)])
        estimate, lower, upper = (squares - error) / (squares + others)
        slope = cases * (error + others) / (cases + others) ** 2
        return [estimate, slope * np.sqrt(2 / (n - 1) + 2 / df), lower, upper]

    rest = (k - 1) * residual + k * (raters - residual) / n
    agreement = (cases - residual) / (cases + rest)
    parts = np.array([k * agreement * raters, (n + (n * k - n - k) * agreement) * residual])
    satterthwaite = parts.sum() ** 2 / np.sum(parts**2 / [k - 1, residual_df])
    rows = {
        "icc_1_1": row(within, within_df, (k - 1) * within),
        "icc_2_1": row(residual, satterthwaite, rest),
        "icc_3_1": row(residual, residual_df, (k - 1) * residual),
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)


def _one_way(ratings: Ratings, usual_size: float) -> Linearised:
    """Return the estimator of the unbalanced analysis of variance."""
    sizes, values = ratings.per_case, ratings.values - ratings.values[ratings.ranks].mean()
    between = (ratings.counts @ values) ** 2 / sizes
    inside = ratings.counts @ values**2 - between
    within, cases = inside.sum() / np.sum(sizes - 1), between.sum() / (len(sizes) - 1)
    total = within + (cases - within) / usual_size
    of_within = (inside - within * (sizes - 1)) / np.mean(sizes - 1)
    of_total = (between + inside - sizes * np.sum(between + inside) / sizes.sum()) / sizes.mean()
    return Linearised(1 - within / total, (within * of_total / total - of_within) / total)
