"""Tables of counts, whose rows each stand for many cases."""

from dataclasses import replace

import numpy as np

from ordinalkit.tables.problem import Problem

_MOST_PARTS = 5_000


def as_cases(problem: Problem) -> Problem:
    """Divide the rows of a table of counts, so that folds hold out cases. Others come back as is.

    Such a table has one row for each pattern of features and each level. Holding out a whole row
    would remove that level from its pattern, so a good model would score worse than a constant.
    The parts' weights sum to their row's, so a fit on all of them is unchanged.
    """
    weights = problem.weights
    if weights is None or problem.groups is not None or np.any(weights != np.round(weights)):
        return problem
    with_labels = problem.X.assign(**{problem.target: problem.y})
    if with_labels.duplicated().any() or problem.X.duplicated(keep=False).mean() <= 0.5:
        return problem
    parts = np.ceil(weights / max(weights.sum() / _MOST_PARTS, 1)).astype(np.intp)
    rows = np.repeat(np.arange(len(parts)), parts)
    return replace(
        problem,
        X=problem.X.iloc[rows].reset_index(drop=True),
        y=problem.y.iloc[rows].reset_index(drop=True),
        weights=(weights / parts)[rows],
        kept=None,
        notices=[
            f"This is a table of counts, so the folds divide the {weights.sum():,.0f} cases in "
            f"{problem.weight!r}, not the {len(parts):,} rows."
        ],
    )
