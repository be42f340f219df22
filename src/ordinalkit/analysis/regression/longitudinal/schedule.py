"""Infer the planned times of a study's visits from the times at which they took place."""

import numpy as np
import pandas as pd

from ordinalkit.core.groups import constant_within
from ordinalkit.core.types import Floats, Ints

#: A planned time has a row for at least this share of the subjects who are followed that long.
_ATTENDED = 0.25
#: There is a schedule if the planned times have this share of the rows.
_ON_SCHEDULE = 0.8
#: A time that is planned has a row for at least this share of all the subjects.
_LEAST_SHARE = 0.05


def planned_times(subjects: Ints, times: Floats) -> Floats | None:
    """Return the times that most visits share, or None if the visits are scattered.

    >>> subjects, times = np.repeat(range(9), 3), np.tile([0.0, 1.0, 3.0], 9)
    >>> planned_times(subjects, np.append(times[:-1], 2.0)).tolist()
    [0.0, 1.0, 3.0]
    """
    distinct, counts = np.unique(times, return_counts=True)
    ends = np.sort(pd.Series(times).groupby(subjects).max().to_numpy())
    followed = len(ends) - np.searchsorted(ends, distinct)
    is_planned = counts >= np.maximum(_ATTENDED * followed, _LEAST_SHARE * len(ends))
    return distinct[is_planned] if counts[is_planned].sum() >= _ON_SCHEDULE * len(times) else None


def typical_times(subjects: Ints, times: Floats) -> Floats:
    """Return the `planned_times`, or else the median time of the first visit, the second, etc."""
    if (planned := planned_times(subjects, times)) is not None:
        return planned
    series = pd.Series(times)
    by_number = series.groupby(series.groupby(subjects).rank(method="first"))
    counts, medians = by_number.size(), by_number.quantile(0.5, interpolation="lower")
    return np.unique(medians[counts >= _ATTENDED * counts.max()])


def by_time(column: pd.Series, times: Floats) -> pd.Series | None:
    """Return a column's value at each time, if the time settles it, as a day does its week."""
    known = column.notna().to_numpy() & ~np.isnan(times)
    grouped = column[known].groupby(times[known])
    is_evident = grouped.ngroups < known.sum() / 2
    return grouped.first() if is_evident and (grouped.nunique() == 1).all() else None


def varies_within(column: pd.Series, subjects: Ints) -> bool:
    """Tell whether any subject has two different values."""
    codes = pd.factorize(column)[0]
    return not constant_within(codes[codes >= 0], subjects[codes >= 0])
