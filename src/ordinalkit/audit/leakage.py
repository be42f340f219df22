"""Find target leakage: columns from which the target, or a part of it, can be read."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.audit_findings import Leakage

_SAMPLE = 5_000
#: A question about the target needs so many rows on each side, or chance could answer it.
_FEWEST_ROWS = 15
#: The most mistakes, as a share of the rows on the question's smaller side.
_MISTAKES = 0.03
_MOST_CODES = 30


def find_leakage(X: pd.DataFrame, ranks: Ints, levels: list[Any], target: str) -> list[Leakage]:
    """Return the columns that answer, for nearly every row, whether it reaches or has a level.

    The answer may lie in a threshold on a number, in a category, or in being blank.
    """
    sample = np.sort(np.random.default_rng(0).permutation(len(ranks))[:_SAMPLE])
    X, ranks = X.iloc[sample], ranks[sample]
    present = np.unique(ranks)
    cuts, middles = present[1:], present[1:-1]
    questions = [f"whether {target} is at least {levels[rank]}" for rank in cuts]
    questions += [f"whether {target} is {levels[rank]}" for rank in middles]
    answers = np.hstack([ranks[:, None] >= cuts, ranks[:, None] == middles])
    smaller_side = np.minimum(answers.sum(axis=0), (~answers).sum(axis=0))
    asked = np.flatnonzero(smaller_side >= _FEWEST_ROWS)
    if not len(asked):
        return []
    signs = np.ascontiguousarray(np.where(answers[:, asked].T, 1, -1), dtype=np.int8)
    are_cuts = asked < len(cuts)

    found = []
    for name, column in X.items():
        revealed = _mistakes(column, signs) <= _MISTAKES * smaller_side[asked]
        if revealed.any():
            reveals_all = are_cuts.any() and revealed[are_cuts].all()
            found.append(
                Leakage(str(name), target if reveals_all else questions[asked[revealed][0]])
            )
    return found


def _mistakes(column: pd.Series, signs: Array) -> Floats:
    """Return the mistakes of the best rule on one column, for each question.

    `signs` has a row for each question, with 1 for yes and −1 for no. A rule that gives each part
    of the rows its commoner answer is right more often than wrong by the sum of |Σ signs|.
    """
    margins, n_distinct = np.zeros(len(signs)), 0
    if column.dtype.kind in "biufmM":
        margins, n_distinct = _by_threshold(column, signs)
    if n_distinct <= _MOST_CODES:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        margins = np.maximum(margins, _by_category(codes, signs))
    return (len(column) - margins) / 2


def _by_category(codes: Ints, signs: Array) -> Floats:
    """Each category gives its commoner answer. One row alone can't show what that is."""
    sums = np.array([np.bincount(codes, own) for own in signs])
    lone = np.bincount(codes) == 1
    return np.asarray(np.abs(sums[:, ~lone]).sum(axis=1) + np.abs(sums[:, lone].sum(axis=1)))


def _by_threshold(column: pd.Series, signs: Array) -> tuple[Floats, int]:
    """Return the best threshold's margins, with the blanks apart, and the number of values."""
    blank = pd.isna(column.array)
    of_blanks, known = np.abs(signs[:, blank].sum(axis=1)), np.flatnonzero(~blank)
    if not len(known):
        return of_blanks, 1
    values = column.array[known].to_numpy()
    rising = np.argsort(values)
    values = values[rising]
    ends = np.append(np.flatnonzero(values[1:] != values[:-1]), len(values) - 1)
    below = np.cumsum(signs.take(known[rising], axis=1), axis=1, dtype=np.int32).take(ends, axis=1)
    margins = np.abs(2 * below - below[:, -1:]).max(axis=1)
    return margins + of_blanks, len(ends) + int(blank.any())
