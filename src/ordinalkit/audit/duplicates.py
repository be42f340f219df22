"""Find duplicate rows, as after a bad merge, and tell them from rows that match by chance."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from ordinalkit.core.types import Array, Ints

#: A pattern is rare if chance would give a row of it fewer matches than this.
_RARE_MATCHES = 0.25
#: A text of so many characters is not written twice by chance.
_LONG_TEXT = 40
#: Fewer duplicates than this, or than this share of the rows, move no error by much.
_FEWEST_DUPLICATES, _LEAST_SHARE = 5, 0.01
_LEAST_AGREEMENT = 0.75
#: The same two for copies that differ in a column, of which there are many more to try.
_LEAST_NEAR_SHARE, _NEAR_AGREEMENT = 0.1, 0.97
_FEWEST_NEAR = 25
_MOST_COLUMNS, _SAMPLE = 300, 2_000
_MOST_STACKED = 50
_STACKED_P_VALUE = 1e-5
#: Matches are by chance if a repeated row has nearer neighbours than a single row this often.
_NEARER_SHARE = 0.75
_COMPARED, _NEIGHBOURS = 200, 5
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_duplicates(X: Any, ranks: Ints) -> Ints | None:
    """Return a number that each row shares with its duplicates, or None if chance explains them.

    There are two signs. Patterns that are too rare to recur do recur, and with the same level.
    Or the rows come in sets of just two, three or more, which independent draws never give.
    Copies may differ in one column, such as the name of their source.
    """
    if sparse.issparse(X):
        directions = np.random.default_rng(0).random(X.shape[1])
        first = np.arange(X.shape[1]) < X.shape[1] / 2
        halves = _numbered(X @ (directions * first)), _numbered(X @ (directions * ~first))
        return _duplicates(X, *halves, ranks)
    frame = pd.DataFrame(X, copy=False)
    if frame.empty:
        return None
    halves = _half_patterns(frame)
    if (found := _duplicates(frame, *halves, ranks)) is not None:
        return found
    if (place := _differing_column(frame, halves, ranks)) is None:
        return None
    others = frame.iloc[:, np.arange(frame.shape[1]) != place]
    return _duplicates(others, *_half_patterns(others), ranks)


def may_have_duplicates(values: Array, ranks: Ints) -> bool:
    """Tell quickly whether enough rows of a matrix match, in all columns or in all but one."""
    bits = np.ascontiguousarray(values, dtype=np.float64).view(np.uint64)
    mixers = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64)
    hashes = (bits ^ (bits >> np.uint64(32))) * (mixers | np.uint64(1))
    rows = (hashes.sum(axis=1) + ranks.astype(np.uint64))[None]
    ordered = np.sort(np.vstack([rows, rows - hashes.T]), axis=1)
    n_matches = np.sum(ordered[:, 1:] == ordered[:, :-1], axis=1)
    are_exact = n_matches[0] >= max(_FEWEST_DUPLICATES, _LEAST_SHARE * len(ranks))
    return bool(are_exact or n_matches.max() >= max(_FEWEST_NEAR, _LEAST_NEAR_SHARE * len(ranks)))


def are_chance_matches(values: Array, duplicates: Ints) -> bool:
    """Tell whether the repeated rows of a matrix are only its most typical ones.

    Copies are a random draw of the rows. Chance matches among correlated columns, such as a test's
    perfect scores, lie where rows are dense, so their nearest neighbours are unusually near.
    """
    codes = np.column_stack([_numbered(column) for column in values.T])
    patterns = _patterns([column for _, column in pd.DataFrame(codes).items()], len(codes))
    firsts = np.unique(patterns, return_index=True)[1]
    repeated = firsts[_sizes(duplicates)[firsts] > 1]
    single = firsts[(_sizes(patterns)[firsts] == 1) & (_sizes(duplicates)[firsts] == 1)]
    if len(single) < _FEWEST_NEAR:
        return False
    others = _spaced(firsts, _SAMPLE)

    def distance_to_neighbours(row: int) -> float:
        unrelated = others[duplicates[others] != duplicates[row]]  # copies may differ in a column
        n_different = np.sum(codes[unrelated] != codes[row], axis=1)
        return float(np.sort(n_different[n_different > 0])[:_NEIGHBOURS].mean())

    far, near = (
        [distance_to_neighbours(row) for row in _spaced(rows, _COMPARED)]
        for rows in (single, repeated)
    )
    return bool(np.mean(1 + np.sign(np.subtract.outer(far, near))) / 2 > _NEARER_SHARE)


def with_duplicates(groups: Ints, duplicates: Ints | None) -> Ints:
    """Return the smallest groups that part neither the given ones nor any duplicates."""
    if duplicates is None:
        return groups
    from scipy.sparse.csgraph import connected_components

    n_groups = groups.max() + 1
    size = n_groups + duplicates.max() + 1
    links = sparse.coo_array((np.ones(len(groups)), (groups, n_groups + duplicates)), (size, size))
    merged = connected_components(links, directed=False)[1][groups].astype(np.intp)
    sizes = np.bincount(merged)
    chains_most_groups = np.count_nonzero(sizes) < len(np.unique(groups)) / 3
    return groups if chains_most_groups or np.count_nonzero(sizes) < 2 else merged


def _spaced(rows: Ints, most: int) -> Ints:
    return rows[:: len(rows) // most + 1]


def _differing_column(frame: pd.DataFrame, halves: tuple[Ints, Ints], ranks: Ints) -> int | None:
    """Return the column without which the most rows match another, nearly always in level too."""
    if not 3 <= frame.shape[1] <= _MOST_COLUMNS:
        return None
    best, most = None, 0.0
    n_first = _n_in_first_half(frame)
    sides = range(n_first, frame.shape[1]), range(n_first)
    for half, places in zip(halves, sides, strict=True):
        # Such copies agree in one whole half, so a sample of that half's patterns keeps them.
        step = len(half) // _SAMPLE + 1
        rows = np.flatnonzero(half % step == 0)
        if len(rows) - len(pd.unique(half[rows])) < _LEAST_NEAR_SHARE * len(rows):
            continue
        rows = rows[: 2 * _SAMPLE]
        sample = frame.iloc[rows]
        hashes = [_hashed(sample.iloc[:, j]) * np.uint64(2 * j + 3) for j in places]
        whole = np.sum(hashes, axis=0) + half[rows].astype(np.uint64) * _MIXER
        levels = ranks[rows].astype(np.uint64)
        n_distinct = len(pd.unique(whole))
        for place, own in zip(places, hashes, strict=True):
            n_patterns = len(pd.unique(whole - own))
            share = (n_distinct - n_patterns) / len(rows)
            if share < max(most, _LEAST_NEAR_SHARE, _FEWEST_NEAR / len(rows)):
                continue
            n_duplicates = len(rows) - len(pd.unique(whole - own + levels))
            if n_duplicates >= _NEAR_AGREEMENT * (len(rows) - n_patterns):
                best, most = place, share
    return best


def _duplicates(X: Any, left: Ints, right: Ints, ranks: Ints) -> Ints | None:
    patterns = _joined(left, right)
    cells = _joined(patterns, ranks)
    if len(cells) - (cells.max() + 1) < max(_FEWEST_DUPLICATES, _LEAST_SHARE * len(cells)):
        return None
    chance_matches = (_sizes(left) - 1) * (_sizes(right) - 1) / (len(cells) - 1)
    chance_matches[_has_long_text(X)] = 0
    rare = (chance_matches < _RARE_MATCHES) & (not _one_category_explains(X, patterns))
    duplicated = rare & _rare_rows_recur(
        patterns[rare], cells[rare], chance_matches[rare], len(cells)
    )
    multiple = _stacked_multiple(cells)
    if multiple == 1 and not duplicated.any():
        return None
    place_in_cell = pd.Series(cells).groupby(cells).cumcount().to_numpy()
    sets = _joined(cells, place_in_cell // multiple)
    # Matches of another level stay with the duplicates, or a model would learn to contradict them.
    return _numbered(np.where(duplicated, -1 - patterns, sets))


def _one_category_explains(X: Any, patterns: Ints) -> bool:
    """Tell whether the matches are the rows of one category, which the other columns describe."""
    categories = X.select_dtypes("category").items() if isinstance(X, pd.DataFrame) else ()
    return any(column.nunique(dropna=False) == patterns.max() + 1 for _, column in categories)


def _rare_rows_recur(patterns: Ints, cells: Ints, chance_matches: Array, n_rows: int) -> bool:
    """Tell whether rare patterns recur with their own level far more than chance gives."""
    n_matching_pairs, n_duplicate_pairs = (
        np.sum(_sizes(numbers) - 1) for numbers in (patterns, cells)
    )
    n_duplicates = len(cells) - len(np.unique(cells))
    are_many = n_duplicates >= max(_FEWEST_DUPLICATES, _LEAST_SHARE * n_rows)
    beyond_chance = (
        n_duplicates > 3 * chance_matches.sum() / 2
    )  # a pair is counted from both its rows
    return bool(
        are_many and beyond_chance and n_duplicate_pairs >= _LEAST_AGREEMENT * n_matching_pairs
    )


def _stacked_multiple(cells: Ints) -> int:
    """Return k if far too many cells have exactly k rows, and else 1.

    With independent rows a cell's count is Poisson. Whatever its mean, a count of k is then at most
    ½ √((k + 1) / k) times as likely as a count of k − 1 or k + 1.
    """
    n_cells = np.bincount(np.bincount(cells), minlength=_MOST_STACKED + 2)
    for k in range(2, _MOST_STACKED + 1):
        odds = np.sqrt((k + 1) / k) / 2
        n_near = n_cells[k - 1 : k + 2].sum()
        if n_cells[k] and bdtrc(n_cells[k] - 1, n_near, odds / (1 + odds)) < _STACKED_P_VALUE:
            return k
    return 1


def _half_patterns(frame: pd.DataFrame) -> tuple[Ints, Ints]:
    """Number the distinct rows of the first columns, and those of the others.

    The halves are about equally varied. Neighbouring columns stay together, since they are often
    parts of one, so that agreeing in one half says little of agreeing in the other.
    """
    columns = [column for _, column in frame.items()]
    n_first = _n_in_first_half(frame)
    return _patterns(columns[:n_first], len(frame)), _patterns(columns[n_first:], len(frame))


def _n_in_first_half(frame: pd.DataFrame) -> int:
    variety = np.cumsum(
        [np.log(len(pd.unique(column.array[:1000]))) for _, column in frame.items()]
    )
    return int(np.argmin(np.abs(variety - variety[-1] / 2))) + 1


def _hashed(column: pd.Series) -> Array:
    return np.asarray(pd.util.hash_pandas_object(column, index=False, categorize=False))


def _patterns(columns: list[pd.Series], n_rows: int) -> Ints:
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        hashes = hashes * _MIXER + _hashed(column)
    return _numbered(hashes)


def _has_long_text(X: Any) -> Array:
    found = np.zeros(X.shape[0], dtype=bool)
    if isinstance(X, pd.DataFrame):
        for _, column in X.items():
            if not isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.kind == "O":
                found |= (column.astype(str).str.len() >= _LONG_TEXT).to_numpy(dtype=bool)
    return found


def _joined(first: Ints, second: Ints) -> Ints:
    return _numbered(first * (second.max() + 1) + second)


def _numbered(values: Array) -> Ints:
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0], dtype=np.intp)


def _sizes(numbers: Ints) -> Ints:
    return np.bincount(numbers)[numbers]
