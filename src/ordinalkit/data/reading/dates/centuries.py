"""Find the century of two-digit years. A fit stores the result, so new rows are read alike."""

import numpy as np

from ordinalkit.core.types import Ints

_NEAR_FUTURE, _FAR_FUTURE = 10, 40  # in years
#: A run that would only begin more years ahead than this is in the past.
_DISTANT_START = 25


def latest_year_of(years: Ints, this_year: int) -> int | None:
    """Return the last year that two digits may stand for, or None if the years leave it open.

    The years are taken as one run, which starts after their widest gap. The result lies in the
    middle of that gap, which leaves room for both earlier and later rows.

    >>> latest_year_of(np.arange(1937, 2007) % 100, 2025)
    2021
    """
    years = np.unique(years)
    gaps = np.diff(years, append=years[0] + 100)
    widest = int(gaps.max())
    end = this_year - (this_year - int(years[gaps.argmax()])) % 100  # if the run is past
    start = end - (100 - widest)
    is_clear = widest >= 2 * np.sort(gaps)[:-1].max(initial=2)
    if not is_clear and (widest <= 2 or start <= this_year - 100):
        return None
    if end + 100 <= this_year + _FAR_FUTURE:
        has_begun = start + 100 <= this_year
        is_too_old = start < this_year - 125
        if start + 100 > this_year + _DISTANT_START and not is_too_old:
            return end + widest // 2
        if not (is_too_old or (has_begun and end + 100 <= this_year + _NEAR_FUTURE)):
            return None
        end += 100
    return end + widest // 2
