"""Tell a long table of ratings, with a row for each, from a wide one, with a row for each case."""

import re
from itertools import combinations

import numpy as np

from ordinalkit.core.types import Array, Ints
from ordinalkit.data.reading.table import Table

_RATER_WORDS = re.compile("rater|judge|annotator|coder|reviewer|reader|grader|worker|model", re.I)
_MOST_COMPARED = 30
#: A pair of columns is a key only if chance alone would have repeated this many of its values.
_LEAST_EXPECTED_REPEATS = 5


def find_keys(
    table: Table, wanted: Array, case: str | None, rater: str | None, rating: str | None
) -> tuple[str, str] | None:
    """Return the columns of cases and raters: each repeats, and together they hardly ever do.

    Only the `wanted` rows count. Names only settle a small table, and which of the two is
    the rater.
    """
    known = [name for name in (case, rater) if name is not None]
    names = [*known, *(name for name in table.columns if name not in (*known, rating))]
    names = names[:_MOST_COMPARED]
    n_rows = np.count_nonzero(wanted)
    codes = {name: table.columns[name].codes[wanted] for name in names}
    counts = {name: np.bincount(own) for name, own in codes.items()}
    counts = {name: sizes[sizes > 0] for name, sizes in counts.items()}
    repeating = [name for name in names if 2 <= len(counts[name]) <= 0.9 * n_rows]
    named = [name for name in names if is_named_as_rater(name)]  # a wide table may have several
    found = []
    for pair in combinations(repeating, 2):
        if set(known) <= set(pair):
            chances = [np.sum(counts[name] * (counts[name] - 1.0)) / n_rows**2 for name in pair]
            expected = np.prod(chances) * n_rows**2 / 2
            is_shared = all(len(counts[name]) <= 0.6 * n_rows for name in pair)
            is_named = len(named) == 1 and named[0] in pair and is_shared
            is_telling = expected >= _LEAST_EXPECTED_REPEATS or is_named or bool(known)
            if (
                is_telling
                and _n_repeats(*(codes[name] for name in pair)) <= min(expected, n_rows) / 20
            ):
                found.append((is_named, expected, pair))
    if not found:
        return None

    def likeness_to_raters(name: str) -> tuple[bool, ...]:
        is_fewer = len(counts[name]) == min(len(counts[each]) for each in keys)
        return name == rater, name != case, is_named_as_rater(name), is_fewer

    keys = max(found, key=lambda each: each[:2])[2]
    first, second = sorted(keys, key=likeness_to_raters)
    return first, second


def is_named_as_rater(name: str) -> bool:
    """Tell whether a column's name has a word such as "judge"."""
    return bool(_RATER_WORDS.search(name))


def _n_repeats(first: Ints, second: Ints) -> int:
    return len(first) - len(np.unique(first.astype(np.int64) * (second.max() + 1) + second))
