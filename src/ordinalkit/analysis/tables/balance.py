"""Standardized mean differences, by which a first table shows the balance of its groups.

References
----------
Yang and Dalton (2012), A unified approach to measuring the effect size between two groups.
"""

import numpy as np
import pandas as pd

from ordinalkit.analysis.tables.items import Item
from ordinalkit.analysis.tables.tables import GROUP, Described
from ordinalkit.core.types import Floats


def standardized_differences(items: list[Item], found: Described) -> pd.DataFrame:
    """Compare each group with the first, in units of their pooled standard deviation.

    A column of over two levels gets the Mahalanobis distance of its shares, which has no sign.
    """
    rows = []
    for item in items:
        if item.kind == "number":
            own = found.numbers[found.numbers["column"] == item.name]
            means, variances = own["mean"].to_numpy(float), own["std_dev"].to_numpy(float) ** 2
            each = {item.name: _of_means(means, variances)}
        else:
            own = found.shares[found.shares["column"] == item.name]
            shares = own["estimate"].to_numpy(float).reshape(-1, len(item.levels))
            if item.kind == "options":
                names = map(item.option_name, item.levels)
                each = {n: _of_means(p, p * (1 - p)) for n, p in zip(names, shares.T, strict=True)}
            elif len(item.levels) <= 2:
                each = {item.name: _of_means(shares[:, -1], shares[:, -1] * (1 - shares[:, -1]))}
            else:
                each = {item.name: np.array([_of_shares(shares[0], p) for p in shares[1:]])}
        for name, values in each.items():
            rows += [(name, group, value) for group, value in enumerate(values, start=1)]
    return pd.DataFrame(rows, columns=["column", GROUP, "estimate"])


def _of_means(means: Floats, variances: Floats) -> Floats:
    differences = means[1:] - means[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = differences / np.sqrt((variances[1:] + variances[0]) / 2)
    return np.where(differences == 0, 0.0, scaled)


def _of_shares(first: Floats, other: Floats) -> float:
    if np.isnan(first + other).any():
        return np.nan
    if not np.any(first * other):  # they have no level in common
        return np.inf
    covariance = (np.diag(first + other) - np.outer(first, first) - np.outer(other, other)) / 2
    difference = other - first
    inverse = np.linalg.pinv(covariance, rcond=1e-12, hermitian=True)
    return float(np.sqrt(max(float(difference @ inverse @ difference), 0)))
