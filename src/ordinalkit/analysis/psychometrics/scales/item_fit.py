"""Item fit: each item's answers beside those that the model expects from the other items.

This is Orlando and Thissen's (2000) S-X², with the score on the other items in place of the sum,
so that rows with blanks count too.
"""

import numpy as np
import pandas as pd
from scipy import special

from ordinalkit.analysis.psychometrics.scales.responses import Responses
from ordinalkit.core.types import Array, Floats
from ordinalkit.inference.multiple_testing import holm
from ordinalkit.solvers.item_response.scoring import given_other_items

_MOST_GROUPS, _LEAST_EXPECTED = 10, 3


def item_fit(responses: Responses, family: str, items: list[Floats]) -> pd.DataFrame:
    """Tabulate each item's chi-squared test, and its RMSEA as the size of the misfit."""
    found = np.array([_test(responses, family, items, place) for place in range(len(items))])
    statistic, df, size = found.T
    df = np.where(df > 0, df, np.nan)
    columns = {
        "statistic": np.where(df > 0, statistic, np.nan),
        "df": df,
        "p_value": holm(special.chdtrc(df, statistic)),
        "rmsea": np.sqrt(np.maximum(statistic - df, 0) / (df * size)),
    }
    return pd.DataFrame(columns, pd.Index(responses.names, name="item"))


def _test(responses: Responses, family: str, items: list[Floats], place: int) -> tuple[float, ...]:
    ranks, n_levels = responses.answers.ranks[:, place], len(items[place])
    rest, probabilities = given_other_items(family, items, responses.answers, place)
    has_answer = ranks >= 0
    rest, probabilities, ranks = (
        rest[has_answer].round(9),
        probabilities[has_answer],
        ranks[has_answer],
    )
    weights = responses.rows.weights[has_answer] / responses.weighting_effect
    n_groups = int(np.clip(weights.sum() / (5 * n_levels), 3, _MOST_GROUPS))
    shares = np.arange(1, n_groups) / n_groups
    groups = np.searchsorted(
        np.quantile(rest, shares, method="inverted_cdf", weights=weights), rest
    )
    statistic, n_free_cells = 0.0, 0
    for group in np.unique(groups):
        own = groups == group
        observed = np.bincount(ranks[own], weights[own], n_levels)
        observed, expected = _merged(observed, weights[own] @ probabilities[own])
        statistic += np.sum((observed - expected) ** 2 / expected)
        n_free_cells += len(expected) - 1
    return statistic, n_free_cells - n_levels, weights.sum()


def _merged(observed: Array, expected: Floats) -> Floats:
    """Merge each level that expects too few answers with its smaller neighbour."""
    cells = np.array([observed, expected])
    while cells.shape[1] > 1 and cells[1].min() < _LEAST_EXPECTED:
        rare = cells[1].argmin()
        neighbours = [each for each in (rare - 1, rare + 1) if 0 <= each < cells.shape[1]]
        cells[:, neighbours[cells[1, neighbours].argmin()]] += cells[:, rare]
        cells = np.delete(cells, rare, axis=1)
    return cells
