"""Find the groups to hold out whole: a column that groups rows, such as one patient's visits."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.audit.group_structure import (
    Candidate,
    intraclass_correlation,
    is_named_as_a_unit,
)
from ordinalkit.core.types import Floats, Ints

_LEAST_CORRELATION, _P_VALUE = 0.05, 1e-3
#: The mean intraclass correlation of the other columns, from which the groups are units.
_ALIKE_COLUMNS = 0.25
_MOST_COMPARED_COLUMNS = 50


class Grouping(NamedTuple):
    """Each row's group from 0, and the intraclass correlation of the rows' outcomes."""

    column: str
    groups: Ints
    correlation: float


def find_groups(
    candidates: Iterable[tuple[str, pd.Series]], X: pd.DataFrame, outcome: Floats
) -> Grouping | None:
    """Return the candidate whose groups' outcomes are most alike, if the groups are units.

    A category with an effect is not yet a group, since new rows will have the same categories. It
    also takes many small groups, or rows that are alike in the columns of `X`, or short runs of
    neighbouring rows. A number must be a code too, and not a quantity such as an age.
    """
    possible = filter(None, (Candidate.of(name, values) for name, values in candidates))
    found = (_grouping(candidate, X, outcome) for candidate in possible)

    def strength(grouping: Grouping) -> float:
        return grouping.correlation + 0.05 * is_named_as_a_unit(grouping.column)  # breaks ties

    return max(filter(None, found), key=strength, default=None)


def _grouping(candidate: Candidate, X: pd.DataFrame, outcome: Floats) -> Grouping | None:
    correlation, p_value = intraclass_correlation(outcome, candidate.groups)
    if correlation < _LEAST_CORRELATION or p_value > _P_VALUE or candidate.is_a_quantity(outcome):
        return None
    if candidate.is_named or _are_units(candidate, X, outcome):
        return Grouping(candidate.name, candidate.groups, correlation)
    return None


def _are_units(candidate: Candidate, X: pd.DataFrame, outcome: Floats) -> bool:
    if not candidate.are_many:
        return False
    if candidate.is_number:
        if not candidate.neighbours_differ(outcome, _P_VALUE):
            return False
        if not candidate.is_sparse:  # large groups of consecutive numbers are such as hours
            is_numbering = candidate.is_consecutive or candidate.come_in_short_runs
            return is_numbering and candidate.are_many_and_small
    if candidate.are_many_and_small or candidate.come_in_short_runs:
        return True
    return _columns_are_alike(X.drop(columns=candidate.name, errors="ignore"), candidate.groups)


def _columns_are_alike(X: pd.DataFrame, groups: Ints) -> bool:
    correlations = []
    for _, column in X.iloc[:, :_MOST_COMPARED_COLUMNS].items():
        is_number = column.dtype.kind in "biufmM"
        if not (is_number or isinstance(column.dtype, pd.CategoricalDtype)):
            continue
        known = column.notna().to_numpy()
        scores = (column if is_number else column.cat.codes).rank().to_numpy(dtype=np.float64)
        if known.any() and np.ptp(scores[known]) > 0:
            correlations.append(intraclass_correlation(scores[known], groups[known])[0])
    return bool(correlations and np.mean(correlations) > _ALIKE_COLUMNS)
