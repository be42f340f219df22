"""A column of numbers within groups: the lines of a first table, and the test of a shift."""

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.ranks import equal_means, kruskal_wallis, ridits
from ordinalkit.analysis.tables.ratios import Ratios, degrees_of_freedom, group_means
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.designs.selection import Selection
from ordinalkit.inference.estimates import wald_table
from ordinalkit.inference.vcov.covariance import Estimates, JointTest

SPREAD = ["std_dev", "lower_quartile", "median", "upper_quartile"]


def describe_numbers(
    rows: Selection, values: Floats, groups: Ints, n_groups: int, confidence: float
) -> pd.DataFrame:
    """Return each group's count, its mean with an interval, its spread and its quartiles."""
    groups = np.where(np.isnan(values), -1, groups)
    sizes = np.bincount(groups + 1, rows.counts, n_groups + 1)[1:]
    means, df = (
        group_means(rows, values, groups, n_groups),
        degrees_of_freedom(rows, groups, n_groups),
    )
    errors = means.std_errors * (1 if rows.design else np.sqrt(sizes / np.maximum(df, 1)))
    found = Estimates(means.value, np.where(df > 0, errors, np.nan), np.maximum(df, 1))
    table = wald_table(found, None, confidence)[["estimate", "std_error", "lower", "upper"]]
    table = table.rename(columns={"estimate": "mean"})
    table.insert(0, "n", sizes.astype(np.int64))
    table[SPREAD] = [
        _spread(values[groups == group], rows.weights[groups == group], size)
        for group, size in enumerate(sizes)
    ]
    return table


def shift_in_numbers(
    rows: Selection, values: Floats, groups: Ints, n_groups: int
) -> JointTest | None:
    """Test that no group tends to higher values than another. None if nothing differs."""
    groups = np.where(np.isnan(values), -1, groups)
    inside = groups >= 0
    ranks = np.unique(values[inside], return_inverse=True)[1]
    sizes = np.bincount(groups[inside], rows.counts[inside], n_groups)
    if np.count_nonzero(sizes) < 2 or not ranks.any():
        return None
    ties, scores = np.bincount(ranks, rows.weights[inside]).astype(float), np.zeros(len(values))
    scores[inside] = ridits(ties)[ranks]
    means, present = group_means(rows, scores, groups, n_groups), sizes > 0
    if rows.design is None:
        return kruskal_wallis(means.value[present], sizes[present].astype(float), ties)
    df = float(degrees_of_freedom(rows, np.minimum(groups, 0), 1)[0])
    return equal_means(Ratios(means.value[present], means.covariance[present][:, present]), df)


def _spread(values: Floats, weights: Floats, n_rows: float) -> list[float]:
    """A quartile that falls between two values is their mean, as the usual median is."""
    if not len(values):
        return [np.nan] * len(SPREAD)
    order = np.argsort(values)
    values, shares = values[order], weights[order] / weights.sum()
    variance = shares @ (values - shares @ values) ** 2
    marks, below = np.array([0.25, 0.5, 0.75]), np.cumsum(shares)
    either_side = [values[np.searchsorted(below, marks + side)] for side in (-1e-10, 1e-10)]
    deviation = np.sqrt(variance * n_rows / (n_rows - 1)) if n_rows > 1 else np.nan
    return [deviation, *np.mean(either_side, axis=0)]
