"""Find rows that are copies of others, as after a bad merge, and not alike by chance."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from ordinalkit.core.types import Array, Ints

#: A pattern is rare if chance would give a row of it fewer twins than this.
_RARE_TWINS = 0.25
#: A text of so many characters is not written twice by chance.
_LONG_TEXT = 40
#: Fewer copies than this, or than this share of the rows, move no error by much.
_FEWEST_COPIES, _LEAST_SHARE = 5, 0.01
_LEAST_AGREEMENT = 0.75
_MOST_STACKED = 50
_STACKED_P_VALUE = 1e-5
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_copies(X: Any, ranks: Ints) -> Ints | None:
    """Return a number for each row that its copies share, or None if chance explains the twins.

    Two things show copies. Patterns that are too rare to recur do recur, and with the same level.
    Or the rows come in sets of just two, three or more, which independent draws never give.
    """
    left, right = _half_patterns(X)
    patterns = _joined(left, right)
    cells = _joined(patterns, ranks)
    if len(cells) - (cells.max() + 1) < max(_FEWEST_COPIES, _LEAST_SHARE * len(cells)):
        return None
    chance_twins = (_sizes(left) - 1) * (_sizes(right) - 1) / (len(cells) - 1)
    chance_twins[_has_long_text(X)] = 0
    rare = (chance_twins < _RARE_TWINS) & (not _one_category_tells(X, patterns))
    copied = rare & _rare_rows_recur(patterns[rare], cells[rare], chance_twins[rare], len(cells))
    multiple = _stacked_multiple(cells)
    if multiple == 1 and not copied.any():
        return None
    place_in_cell = pd.Series(cells).groupby(cells).cumcount().to_numpy()
    sets = _joined(cells, place_in_cell // multiple)
    # Twins of another level stay with the copies, or a model would learn to contradict them.
    return _numbered(np.where(copied, -1 - patterns, sets))


def _one_category_tells(X: Any, patterns: Ints) -> bool:
    """Tell whether the twins are the rows of one category, which the other columns describe."""
    categories = X.select_dtypes("category").items() if isinstance(X, pd.DataFrame) else ()
    return any(column.nunique(dropna=False) == patterns.max() + 1 for _, column in categories)


def _rare_rows_recur(patterns: Ints, cells: Ints, chance_twins: Array, n_rows: int) -> bool:
    """Tell whether the rare patterns have many more twins than chance gives, of their own level."""
    n_twin_pairs, n_copy_pairs = (np.sum(_sizes(numbers) - 1) for numbers in (patterns, cells))
    n_copies = len(cells) - len(np.unique(cells))
    are_many = n_copies >= max(_FEWEST_COPIES, _LEAST_SHARE * n_rows)
    beyond_chance = n_copies > 3 * chance_twins.sum() / 2  # a pair is counted from both its rows
    return bool(are_many and beyond_chance and n_copy_pairs >= _LEAST_AGREEMENT * n_twin_pairs)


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


def _half_patterns(X: Any) -> tuple[Ints, Ints]:
    """Number the distinct rows of the first columns, and those of the others.

    The halves are about equally varied. Neighbouring columns stay together, since they are often
    parts of one, so that agreeing in one half says little of agreeing in the other.
    """
    if sparse.issparse(X):
        directions = np.random.default_rng(0).random(X.shape[1])
        first = np.arange(X.shape[1]) < X.shape[1] / 2
        return _numbered(X @ (directions * first)), _numbered(X @ (directions * ~first))
    frame = pd.DataFrame(X, copy=False)
    columns = [column for _, column in frame.items()]
    variety = np.cumsum([np.log(len(pd.unique(column.array[:1000]))) for column in columns])
    n_first = int(np.argmin(np.abs(variety - variety[-1] / 2))) + 1
    return _patterns(columns[:n_first], len(frame)), _patterns(columns[n_first:], len(frame))


def _patterns(columns: list[pd.Series], n_rows: int) -> Ints:
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        own = pd.util.hash_pandas_object(column, index=False, categorize=False).to_numpy()
        hashes = hashes * _MIXER + own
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
