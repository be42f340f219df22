"""Find the clusters for standard errors: rows that a model's columns leave correlated.

The test is the F test of adding a column's groups to a linear model of the outcome's mid-ranks. A
group that the model's columns span already has no degrees of freedom, and so is never found.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from ordinalkit.audit.duplicates import with_duplicates
from ordinalkit.audit.group_structure import Candidate, may_label_groups, unused_column
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.audit_findings import Clusters
from ordinalkit.data.reading.table import Table

#: The test's level, which is shared among the candidates and the outcomes.
_P_VALUE = 0.005
#: Its level where an effect between groups is significant only if the rows are independent.
_P_VALUE_IF_DECISIVE = 0.2
_CRITICAL_Z = 1.85  # a little below 1.96, as the linear model's z is near the real one's
#: The share of a column's variance between groups, from which it describes the groups.
_BETWEEN_GROUPS = 0.8
_MOST_ROWS = 10_000
_TINY = 1e-9


class Dependence(NamedTuple):
    """The evidence that a candidate's rows are correlated.

    Attributes
    ----------
    design_effect : float
        The F ratio, which is also the factor on the variance of an effect between the groups.
    has_group_predictor : bool
        Whether some column of the model hardly varies within the groups.
    is_decisive : bool
        Whether the design effect would undo the significance of such a column.
    """

    candidate: Candidate
    design_effect: float
    p_value: float
    has_group_predictor: bool
    is_decisive: bool


def candidates_in(table: Table, names: Iterable[str], rows: Ints) -> list[Candidate]:
    """Return those of a table's columns that could label groups of some `rows`."""
    possible = (name for name in names if may_label_groups(table.columns[name]))
    found = (Candidate.of(name, unused_column(table, name).iloc[rows]) for name in possible)
    return list(filter(None, found))


def find_clusters(
    candidates: Sequence[Candidate],
    design: Callable[[], Floats],
    outcomes: Iterable[Array],
    *,
    duplicates: Ints | None = None,
    counts: Floats | None = None,
) -> Clusters | None:
    """Return the rows that belong together for inference, or None if they are independent.

    Parameters
    ----------
    design : callable
        Gives the model's matrix, with no intercept. It is called only if there are candidates.
    outcomes : arrays
        The response, or several, with NaN where a row has none. Only their order counts.
    duplicates : int array, optional
        As from `find_duplicates`.
    counts : float array, optional
        How many rows each stands for.
    """
    found = None
    if candidates:
        scores = [mid_ranks(outcome) for outcome in outcomes]
        found = strongest_dependence(candidates, design(), scores, counts)
    if found is not None:
        codes = with_duplicates(found.candidate.groups, duplicates)
        return Clusters(found.candidate.name, codes, duplicates)
    return None if duplicates is None else Clusters(None, duplicates, duplicates)


def mid_ranks(outcome: Array) -> Floats:
    """Return each row's mid-rank as a share. A NaN stays."""
    if outcome.dtype.kind == "i" and outcome.min() >= 0 and outcome.max() < len(outcome):
        totals = np.bincount(outcome)
        return np.asarray((np.cumsum(totals) - totals / 2)[outcome] / len(outcome))
    return np.asarray(pd.Series(outcome).rank(pct=True), dtype=np.float64)


def strongest_dependence(
    candidates: Sequence[Candidate],
    design: Floats,
    scores: Sequence[Floats],
    counts: Floats | None = None,
) -> Dependence | None:
    """Return the candidate with the largest design effect, among those that pass the test.

    Of nested groups that is the outer one, if it has any effect of its own.
    """
    counts = np.ones(len(design)) if counts is None else counts
    n_tests, found = len(candidates) * len(scores), []
    for candidate in candidates:
        for score in scores:
            test = _test(candidate, design, score, counts)
            if test is None:
                continue
            level = _P_VALUE_IF_DECISIVE if test.is_decisive else _P_VALUE
            if test.p_value < level / n_tests and _are_units(test, score):
                found.append(test)

    def strength(test: Dependence) -> tuple[float, bool]:
        return round(test.design_effect, 6), test.candidate.is_named

    return max(found, key=strength, default=None)


def _are_units(test: Dependence, score: Floats) -> bool:
    """Tell units from a covariate that the model leaves out, such as a region or an age."""
    candidate = test.candidate
    if not (test.has_group_predictor or candidate.are_many_and_small or candidate.is_named):
        return False
    score = np.nan_to_num(score, nan=float(np.nanmean(score)))
    if not candidate.is_number:
        return True
    is_laid_out_as_units = candidate.come_in_short_runs and test.has_group_predictor
    if candidate.is_sparse or is_laid_out_as_units or candidate.is_named:
        return is_laid_out_as_units or not candidate.is_a_quantity(score)
    if candidate.is_a_quantity(score):
        return False
    return test.has_group_predictor or candidate.neighbours_differ(score, _P_VALUE)


def _test(candidate: Candidate, design: Floats, score: Floats, counts: Floats) -> Dependence | None:
    # Of a long table, the first groups are enough.
    n_groups = max(len(candidate.sizes) * _MOST_ROWS // len(score), 100)
    rows = np.flatnonzero(~np.isnan(score) & (candidate.groups < n_groups))
    rows = rows[:: len(rows) // (2 * _MOST_ROWS) + 1]
    if not len(rows) or np.ptp(score[rows]) == 0:
        return None
    groups, counts, score = pd.factorize(candidate.groups[rows])[0], counts[rows], score[rows]
    columns = _standardised(design[rows], counts)
    n_columns, score = columns.shape[1], score - np.average(score, weights=counts)

    # Powers of the linear predictor take up the curvature, which would pass for group effects.
    weighted = columns * counts[:, None]
    inverse = np.linalg.pinv(weighted.T @ columns, _TINY, hermitian=True)
    slopes = inverse @ (weighted.T @ score)
    fitted = _standardised((columns @ slopes)[:, None], counts)
    columns = np.column_stack([columns, _standardised(np.hstack([fitted**2, fitted**3]), counts)])
    values = np.column_stack([columns, score])

    sizes = np.bincount(groups, counts)
    membership = sparse.csr_array((counts, (groups, np.arange(len(groups)))))
    sums = membership @ values
    total, between = (values.T * counts) @ values, (sums.T / sizes) @ sums
    n_rows = counts.sum()
    residual, rank = _residual_squares(total, n_rows)
    residual_within, rank_within = _residual_squares(total - between, n_rows)
    df_between = len(sizes) - 1 - (rank - rank_within)
    df_within = n_rows - len(sizes) - rank_within
    if min(df_between, df_within) < 1 or residual <= _TINY * total[-1, -1]:
        return None
    noise = max(residual_within, _TINY * residual) / df_within
    ratio = max(residual - residual_within, 0) / df_between / noise

    by_chance = (len(sizes) - 1) / (n_rows - 1)
    shares = (between.diagonal()[:n_columns] / n_rows - by_chance) / (1 - by_chance)
    of_groups = shares > _BETWEEN_GROUPS
    variance = residual / (df_between + df_within)
    z = np.abs(slopes[of_groups]) / np.sqrt(inverse.diagonal()[of_groups] * variance)
    is_decisive = np.any((z > _CRITICAL_Z) & (z < 2 * np.sqrt(ratio)))
    p_value = float(fdtrc(df_between, df_within, ratio))
    return Dependence(candidate, float(ratio), p_value, bool(of_groups.any()), bool(is_decisive))


def _standardised(columns: Floats, counts: Floats) -> Floats:
    """Return the columns that vary, with the mean 0 and the variance 1."""
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    centred = columns - counts @ columns / counts.sum()
    spread = np.sqrt(counts @ centred**2 / counts.sum())
    varies = spread > _TINY * np.abs(columns).max(axis=0)
    return np.asarray(centred[:, varies] / spread[varies])


def _residual_squares(products: Floats, n_rows: float) -> tuple[float, int]:
    """Regress the last of some columns on the others, given their sums of products."""
    roots, vectors = np.linalg.eigh(products[:-1, :-1])
    kept = roots > _TINY * n_rows
    explained = np.sum((products[-1, :-1] @ vectors[:, kept]) ** 2 / roots[kept])
    return float(products[-1, -1] - explained), int(kept.sum())
