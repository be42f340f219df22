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
    answers, are_cuts = answers[:, asked], asked < len(cuts)

    found = []
    for name, column in X.items():
        revealed = _mistakes(column, answers) <= _MISTAKES * smaller_side[asked]
        if revealed.any():
            reveals_all = are_cuts.any() and revealed[are_cuts].all()
            found.append(
                Leakage(str(name), target if reveals_all else questions[asked[revealed][0]])
            )
    return found


def _mistakes(column: pd.Series, answers: Array) -> Floats:
    """Return the mistakes of the best rule on one column, for each question."""
    blank = column.isna().to_numpy()
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    is_number = column.dtype.kind in "biufmM"
    fewest = np.full(answers.shape[1], np.inf)
    if not is_number or len(distinct) <= _MOST_CODES:
        fewest = _by_category(codes, answers)
    if is_number and not blank.all():
        by_threshold = _by_threshold(column[~blank].to_numpy(), answers[~blank])
        yes_among_blanks = answers[blank].sum(axis=0)
        by_threshold += np.minimum(yes_among_blanks, blank.sum() - yes_among_blanks)
        fewest = np.minimum(fewest, by_threshold)
    return fewest


def _by_category(codes: Ints, answers: Array) -> Floats:
    """Each category gives its commoner answer. One row alone can't show what that is."""
    sizes = np.bincount(codes)[:, None]
    yes = np.column_stack([np.bincount(codes, answer) for answer in answers.T])
    lone = sizes[:, 0] == 1
    lone_yes = yes[lone].sum(axis=0)
    mistakes: Floats = np.minimum(yes, sizes - yes).sum(axis=0)
    return mistakes + np.minimum(lone_yes, lone.sum() - lone_yes)


def _by_threshold(values: Array, answers: Array) -> Floats:
    rising = np.argsort(values)
    values = values[rising]
    ends = np.append(np.flatnonzero(values[1:] != values[:-1]), len(values) - 1)
    yes_below = np.cumsum(answers[rising], axis=0, dtype=np.int32)[ends]
    no_below = ends[:, None] + 1 - yes_below
    if_yes_is_above = yes_below + (no_below[-1] - no_below)
    mistakes: Floats = np.minimum(if_yes_is_above, len(values) - if_yes_is_above).min(axis=0)
    return mistakes
