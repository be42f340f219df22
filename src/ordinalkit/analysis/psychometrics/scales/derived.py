"""Find recoded copies, totals and their bands among items. They would inflate the reliability."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ordinalkit.analysis.psychometrics.reading import OrderedColumn, sampled_ranks
from ordinalkit.core.groups import constant_within
from ordinalkit.core.types import Floats, Ints

#: A recoded copy must have this many answers away from its commonest level.
_LEAST_VARIED = 15
#: A column is tested for being a total if the others explain this share of its variance.
_LEAST_EXPLAINED = 0.4
#: A total is sought in at most so many parts, with so many rows each away from its commonest
#: level. With fewer rows, some weighted sum would separate the levels by chance (Cover, 1965).
_MOST_PARTS, _ROWS_PER_PART = 30, 5
_ROWS_PER_COLUMN = 3  # since choosing the parts fits the rows too


def derived_items(columns: list[OrderedColumn], in_series: Collection[str]) -> dict[str, str]:
    """Return the derived columns, each with what it was computed from.

    Those that are numbered `in_series` may be recoded copies, but are never taken for totals.
    """
    if len(columns) < 2:
        return {}
    names = np.array([column.name for column in columns], dtype=object)
    ranks = sampled_ranks(columns)
    numbers = [np.append(column.values, np.nan) for column in columns]
    values = np.column_stack([own[at] for own, at in zip(numbers, ranks.T, strict=True)])
    centred = np.nan_to_num(values - pd.DataFrame(values).mean().to_numpy())
    scores = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    correlations = scores.T @ scores

    found = {}
    kept = np.ones(len(columns), dtype=bool)
    for place, source in reversed(np.argwhere(np.abs(correlations) > 0.5).tolist()):
        is_open = place != source and kept[place] and kept[source]
        if is_open and _is_recoded(ranks[:, place], ranks[:, source]):
            found[names[place]], kept[place] = f"a recoding of {names[source]!r}", False
    # A total's parts are functions of it and each other, so the most correlated column goes first.
    for place in np.argsort(-np.sum(correlations**2, axis=0)):
        others = np.flatnonzero(kept & (np.arange(len(kept)) != place))
        has_rows = len(ranks) >= _ROWS_PER_COLUMN * len(others)
        if kept[place] and names[place] not in in_series and len(others) > 1 and has_rows:
            parts = _likely_parts(correlations, place, others, _n_varied(ranks[:, place]))
            if len(parts) > 1 and _is_separated(ranks[:, place], values[:, parts]):
                found[names[place]], kept[place] = "a total of other items, or its bands", False
    return {name: found[name] for name in names if name in found}


def _n_varied(ranks: Ints) -> int:
    """Count the answers that are not at the commonest level."""
    counts = np.bincount(ranks[ranks >= 0], minlength=1)
    return int(counts.sum() - counts.max())


def _is_recoded(ranks: Ints, source: Ints) -> bool:
    """Tell whether each level of the `source` always goes with one level of a column."""
    both = (ranks >= 0) & (source >= 0)
    return constant_within(ranks[both], source[both]) and _n_varied(ranks[both]) >= _LEAST_VARIED


def _likely_parts(correlations: Floats, place: int, others: Ints, n_varied: int) -> Ints:
    """Return the columns with the largest slopes in a linear regression that fits well."""
    among = correlations[np.ix_(others, others)] + 1e-6 * np.eye(len(others))
    slopes = np.linalg.solve(among, correlations[others, place])
    if slopes @ correlations[others, place] < _LEAST_EXPLAINED:
        return others[:0]
    return others[np.argsort(-np.abs(slopes))[: min(_MOST_PARTS, n_varied // _ROWS_PER_PART)]]


def _is_separated(ranks: Ints, parts: Floats) -> bool:
    """Tell whether thresholds on some weighted sum of the parts give every row its level."""
    complete = (ranks >= 0) & ~np.isnan(parts).any(axis=1)
    ranks, parts = np.unique(ranks[complete], return_inverse=True)[1], parts[complete]
    if _n_varied(ranks) < _ROWS_PER_PART * parts.shape[1] / 2 or _has_reversals(ranks, parts):
        return False
    from scipy.optimize import linprog  # which is slow to import

    cuts = np.eye(ranks.max() + 1, ranks.max())
    below_next = np.hstack([parts, -cuts[ranks]])[ranks < ranks.max()]
    above_last = np.hstack([-parts, cuts[ranks - 1]])[ranks > 0]
    margins = np.vstack([below_next, above_last])
    no_cost, at_most = np.zeros(margins.shape[1]), -np.ones(len(margins))
    return bool(linprog(no_cost, margins, at_most, bounds=(None, None)).success)


def _has_reversals(ranks: Ints, parts: Floats) -> bool:
    """Tell quickly whether a linear fit puts too many rows at the wrong level for a total."""
    design = np.column_stack([np.ones(len(parts)), parts])
    fitted = design @ np.linalg.lstsq(design, ranks)[0]
    n_wrong = np.count_nonzero(ranks[np.argsort(fitted)] != np.sort(ranks))
    return bool(n_wrong > 0.3 * _n_varied(ranks))
