"""The call behind ``ordinalkit agreement``."""

import warnings
from typing import Any

import numpy as np

from ordinalkit.analysis.psychometrics.agreement.coefficients import WEIGHTS
from ordinalkit.analysis.psychometrics.agreement.ratings import Ratings
from ordinalkit.analysis.psychometrics.agreement.study import RatingStudy
from ordinalkit.analysis.regression.expressions import read_subset
from ordinalkit.core.arguments import argument, check_choice
from ordinalkit.core.messages import suggestion
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.spelling import places
from ordinalkit.inference.estimates import critical_value
from ordinalkit.workflows.agreement.reading import read_ratings
from ordinalkit.workflows.agreement.result import Agreement
from ordinalkit.workflows.agreement.source import Request

LEAST_CASES = 3

_FEW_CASES = 30
#: The most cases, and raters, times the levels. Past ten levels, the raters must be fewer still.
_CASE_CELLS, _RATER_CELLS = 50_000_000, 100_000


def agreement(
    data: Any,
    raters: str | list[str] | None = None,
    case: str | list[str] | None = None,
    rater: str | None = None,
    rating: str | None = None,
    weights: str | None = "quadratic",
    *,
    against: Any = None,
    order: Any = None,
    subset: str | None = None,
    confidence: float = 0.95,
    **reading: Any,
) -> Agreement:
    """Measure inter-rater agreement, describe each rater, and find each case's consensus.

    Any rater may have rated any of the cases. With only a table, its layout is found.

    Parameters
    ----------
    data : data frame, or a file's path
    raters : list of names or patterns, optional
        In a wide table, the raters' columns. By default, those that share a scale.
    case, rater, rating : column, optional
        In a long table, what was rated, by whom, and how. In a wide one, `case` may name the rows.
        It may be several columns, such as a prompt and the system that answered it.
    weights : {"quadratic", "linear", "ordinal", "unweighted"}
        The credit for a near miss. "ordinal" is Krippendorff's metric, on the levels' mid-ranks.
        None and "none" mean "unweighted".
    against : a rater's name, optional
        Ask whether this rater, such as a model, is as close to the rest as they are to each other.
    order : list, optional
        The levels from lowest to highest.
    subset : str, optional
        The rows to analyse, such as ``criterion == 'fluency'``.
    confidence : float, default 0.95
    **reading
        `schema`, `missing`, `recode`, `sheet`, `decimal`, `encoding`, `separator` and `header`,
        as in `read_table`.

    Returns
    -------
    Agreement

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"ann": [1, 2, 3, 3] * 10, "bo": [1, 2, 3, 2] * 10})
    >>> print(agreement(table).coefficients.loc["kappa", "estimate"].round(2))
    0.8
    """
    critical_value(confidence)
    weighting = "unweighted" if weights is None or weights == "none" else weights
    check_choice("weights", weighting, WEIGHTS)
    table = open_table(data, ReadOptions(**reading))
    try:
        request = Request(data, table, read_subset(table, subset), order)
        ratings, source = read_ratings(request, raters, case, rater, rating, against)
        table.notices += _check(ratings)
    finally:
        for notice in dict.fromkeys(table.notices):
            warnings.warn(notice, stacklevel=2)
    place = None if against is None else _place_of(against, ratings)
    return Agreement(RatingStudy(ratings, weighting, place, confidence), source)


def _check(ratings: Ratings) -> list[str]:
    """Refuse ratings that can't be analysed, and return any notices."""
    if (n_paired := np.count_nonzero(ratings.per_case > 1)) < LEAST_CASES:
        raise ValueError(
            f"There are too few cases: {n_paired} have two or more ratings, and agreement needs at "
            f"least {LEAST_CASES}."
        )
    if not np.ptp(ratings.ranks):
        raise ValueError(
            f"Every rating is {ratings.levels[ratings.ranks[0]]!r}. Without variety, agreement "
            "beyond chance is undefined."
        )
    n_levels = len(ratings.levels)
    if ratings.n_cases > (most := _CASE_CELLS // n_levels):
        raise ValueError(
            f"There are {ratings.n_cases:,} cases, and with {n_levels} levels the limit is "
            f"{most:,}. Take a sample of them."
        )
    if ratings.n_raters > (most := min(_RATER_CELLS // n_levels, 10 * _RATER_CELLS // n_levels**2)):
        raise ValueError(
            f"There are {ratings.n_raters:,} raters, and with {n_levels} levels the "
            f"limit is {most:,}. Merge levels, or leave out the raters who have few ratings."
        )
    if n_paired < _FEW_CASES:
        return [f"Only {n_paired} cases have two or more ratings, so the intervals are rough."]
    return []


def _place_of(name: Any, ratings: Ratings) -> int:
    names = ratings.rater_names.astype(str).tolist()
    if (place := places([name], names)[0]) < 0:
        raise ValueError(
            argument("against") + f" names {name!r}, who gave no rating. {suggestion(name, names)}"
        )
    return place
