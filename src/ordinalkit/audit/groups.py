"""Find clustered rows: a column that groups them, such as the visits of one patient."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.table import Table
from ordinalkit.features.base import words_in
from ordinalkit.features.kinds.identifier import NUMBERING_WORDS, is_named_as_an_id

_UNIT_WORDS = {"patient", "subject", "subj", "participant", "respondent", "resp", "person", "user"}
_UNIT_WORDS |= {"customer", "client", "student", "pupil", "child", "animal", "household", "family"}
_UNIT_WORDS |= {"rater", "judge", "reviewer", "company", "firm", "symbol", "ticker", "cluster"}

#: The fewest groups, of a column whose name is that of a unit, and of any other.
FEWEST_NAMED, _FEWEST_UNNAMED = 10, 20
_LEAST_CORRELATION, _P_VALUE = 0.05, 1e-3
#: The mean intraclass correlation of the other columns, from which the groups are things.
_ALIKE_COLUMNS = 0.25
_MOST_COMPARED_COLUMNS = 50
_LONGEST_RUN = 30


class Grouping(NamedTuple):
    """Each row's group from 0, and the intraclass correlation of the rows' outcomes."""

    column: str
    groups: Ints
    correlation: float


def is_named_as_a_unit(name: str) -> bool:
    """Tell whether a name is such as "patient", "Subject No" or "order_id"."""
    words = [word for word in words_in(name) if word not in {*NUMBERING_WORDS, "name"}]
    return is_named_as_an_id(name) or bool(_UNIT_WORDS & {*words[-1:]})


def find_groups(
    candidates: Iterable[tuple[str, pd.Series]], X: pd.DataFrame, outcome: Floats
) -> Grouping | None:
    """Return the candidate whose groups' outcomes are most alike, if they are things.

    A category with an effect is not yet a group, since new rows will have the same categories. It
    also takes the name of a unit, or rows that are alike in the columns of `X`, or short runs of
    neighbouring rows. A number must be a numbering too, and not a quantity such as an age.
    """
    found = (_grouping(name, values, X, outcome) for name, values in candidates)

    def strength(grouping: Grouping) -> float:
        return grouping.correlation + 0.05 * is_named_as_a_unit(grouping.column)  # breaks ties

    return max(filter(None, found), key=strength, default=None)


def unused_column(table: Table, name: str) -> pd.Series:
    """Return a column that no model reads, as a candidate. One that can't be read is blank."""
    column = table.columns[name]
    try:
        numbers = column.plain_values() if table.holds_numbers(name) else None
        values = pd.Series(column.categories()[0] if numbers is None else numbers)
    except ValueError:
        values = pd.Series(np.full(len(table.rows), np.nan))
    column.forget()
    return values


def as_groups(values: pd.Series) -> Ints:
    """Number the distinct values from 0, in the order of the rows. Each blank is a group."""
    codes = np.asarray(pd.factorize(values)[0], dtype=np.intp)
    blank = codes < 0
    codes[blank] = codes.max(initial=-1) + 1 + np.arange(blank.sum())
    return codes


def _grouping(name: str, values: pd.Series, X: pd.DataFrame, outcome: Floats) -> Grouping | None:
    is_number = values.dtype.kind in "iuf"
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
    if is_ordered or values.dtype.kind in "bmM" or (is_number and not _are_whole(values)):
        return None
    groups, named = as_groups(values), is_named_as_a_unit(name)
    sizes = np.bincount(groups)
    are_many = values.nunique() >= (FEWEST_NAMED if named else _FEWEST_UNNAMED)
    rows_recur = np.mean(sizes[groups] > 1) > 0.2
    if not (are_many and rows_recur and sizes.max() < len(groups) / 4):
        return None
    correlation, p_value = _intraclass_correlation(outcome, groups)
    if correlation < _LEAST_CORRELATION or p_value > _P_VALUE:
        return None
    if not named:
        if sizes.mean() < 2 or (is_number and not _is_a_numbering(values, outcome)):
            return None
        others = X.drop(columns=name, errors="ignore")
        if not (_come_in_short_runs(groups) or _columns_are_alike(others, groups)):
            return None
    return Grouping(name, groups, correlation)


def _are_whole(values: pd.Series) -> bool:
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    return not any(np.any(np.abs(part - np.round(part)) > 0) for part in (numbers[:100], numbers))


def _intraclass_correlation(values: Floats, groups: Ints) -> tuple[float, float]:
    """Return the one-way analysis of variance's estimate, and the p-value of its F test."""
    sizes = np.bincount(groups)
    sizes, sums = sizes[sizes > 0], np.bincount(groups, values - values.mean())[sizes > 0]
    df_between, df_within = len(sizes) - 1, len(values) - len(sizes)
    total = len(values) * values.var()
    if min(df_between, df_within) < 1 or not total > 0:
        return 0.0, 1.0
    explained = sums @ (sums / sizes)
    between, within = explained / df_between, max(total - explained, 1e-9 * total) / df_within
    usual_size = (len(values) - sizes @ sizes / len(values)) / df_between
    correlation = (between - within) / (between + (usual_size - 1) * within)
    return float(correlation), float(fdtrc(df_between, df_within, between / within))


def _is_a_numbering(values: pd.Series, outcome: Floats) -> bool:
    """Tell whether neighbouring numbers' outcomes differ as much as any, as a quantity's don't."""
    known = values.notna().to_numpy()
    distinct, groups, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    has_few_gaps = len(distinct) > 0.6 * np.ptp(distinct)
    if not has_few_gaps and not _come_in_short_runs(groups):
        return False
    means = np.bincount(groups, outcome[known]) / sizes
    within = np.sum((outcome[known] - means[groups]) ** 2) / max(len(groups) - len(sizes), 1)
    # Von Neumann's ratio: the squared steps between neighbours, beside what noise alone gives.
    precisions = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    stepwise = np.mean(np.diff(means) ** 2 * precisions)
    overall = sizes @ (means - outcome[known].mean()) ** 2 / (len(sizes) - 1)
    df_steps = 2 * len(precisions) / 3  # each step shares a mean with the next
    p_value = fdtrc(df_steps, len(groups) - len(sizes), stepwise / max(within, 1e-12))
    return bool(p_value < _P_VALUE and stepwise - within > (overall - within) / 3)


def _come_in_short_runs(groups: Ints) -> bool:
    n_runs, n_groups = 1 + np.count_nonzero(np.diff(groups)), groups.max() + 1
    return bool(n_runs < 1.2 * n_groups and len(groups) < _LONGEST_RUN * n_groups)


def _columns_are_alike(X: pd.DataFrame, groups: Ints) -> bool:
    correlations = []
    for _, column in X.iloc[:, :_MOST_COMPARED_COLUMNS].items():
        is_number = column.dtype.kind in "biufmM"
        if not (is_number or isinstance(column.dtype, pd.CategoricalDtype)):
            continue
        known = column.notna().to_numpy()
        scores = (column if is_number else column.cat.codes).rank().to_numpy(dtype=np.float64)
        if known.any() and np.ptp(scores[known]) > 0:
            correlations.append(_intraclass_correlation(scores[known], groups[known])[0])
    return bool(correlations and np.mean(correlations) > _ALIKE_COLUMNS)
