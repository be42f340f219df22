"""The one container of labelled rows: features, ranks, weights, groups and time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ordinalkit.core.arguments import argument
from ordinalkit.core.frames import as_pandas
from ordinalkit.core.scale import Scale
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.solvers.rows import distinct_rows

MAX_LEVELS = 1_000
_MOST_CASES = 5_000  # into which a table of counts is divided


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows, with all that decides how they may be held out.

    Attributes
    ----------
    X : DataFrame, array or sparse matrix
    ranks : int array
        Each row's place on the `scale`, from 0.
    weights : float array, optional
    groups : int array, optional
        Rows with the same number stay on one side of every split.
    time : float array, optional
        If given, every split tests on later rows than it trains on.
    origin : int array, optional
        Each row's number in the caller's table, if rows were dropped or divided into cases.
    y : array or Series, optional
        The labels as the caller gave them, for models and scorers that read their type.
    params : dict
        Further parameters for a model's ``fit``. One with a value for each row follows its rows.
    """

    X: Any
    ranks: Ints
    scale: Scale
    weights: Floats | None = None
    groups: Ints | None = None
    time: Floats | None = None
    origin: Ints | None = None
    y: Any = None
    params: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ranks)

    @property
    def n_classes(self) -> int:
        """The number of levels on the scale."""
        return len(self.scale)

    @property
    def labels(self) -> Any:
        """Each row's label."""
        return self.scale.levels[self.ranks] if self.y is None else self.y

    @property
    def row_weights(self) -> Floats:
        """The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def units(self) -> Ints:
        """Each row's independent unit, numbered from 0: its group, or else the row itself."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def indicators(self) -> Floats:
        """[y ≤ k] for each row and each cut k."""
        return (self.ranks[:, None] <= np.arange(self.n_classes - 1)).astype(np.float64)

    def take(self, numbers: Ints) -> Self:
        """Return the rows with these numbers."""

        def part(values: Any) -> Any:
            return None if values is None else take_rows(values, numbers)

        return replace(
            self,
            X=part(self.X),
            ranks=self.ranks[numbers],
            weights=part(self.weights),
            groups=part(self.groups),
            time=part(self.time),
            origin=part(self.origin),
            y=part(self.y),
            params=parameter_rows(self.params, numbers, len(self)),
        )

    def as_cases(self) -> Self:
        """Divide the rows of a table of counts, so that folds hold out cases. Others stay whole.

        A table of counts has whole weights, and one row for each pattern of features and each
        level. Holding out such a row would take that level from its pattern. The parts' weights sum
        to their row's, so a fit on all of them is unchanged.
        """
        if not self._is_table_of_counts():
            return self
        weights = self.row_weights
        n_parts = np.ceil(weights / max(weights.sum() / _MOST_CASES, 1)).astype(np.intp)
        numbers = np.repeat(np.arange(len(self)), n_parts)
        if len(numbers) == np.count_nonzero(weights):
            return self
        origin = numbers if self.origin is None else self.origin[numbers]
        shares = weights[numbers] / n_parts[numbers]
        return replace(self.take(numbers), weights=shares, origin=origin)

    def _is_table_of_counts(self) -> bool:
        weights = self.weights
        if weights is None or self.groups is not None or sparse.issparse(self.X):
            return False
        if weights.max() <= 1 or np.any(weights != np.round(weights)):
            return False
        kept = np.flatnonzero(weights)
        pattern = _patterns(take_rows(self.X, kept))
        cells = self.ranks[kept] * (pattern.max() + 1) + pattern
        one_row_a_cell = len(np.unique(cells)) == len(kept)
        most_patterns_recur = np.mean(np.bincount(pattern)[pattern] > 1) > 0.5
        return bool(one_row_a_cell and most_patterns_recur)


def checked_rows(
    X: Any,
    y: Any,
    order: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
) -> Rows:
    """Return a caller's arrays as rows, and refuse those that don't fit together."""
    X = as_pandas(X)
    scale = Scale.of(y, order=order)
    ranks = scale.ranks(y)
    if not hasattr(X, "iloc"):
        X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    if X.ndim != 2 or X.shape[0] != len(ranks) or X.shape[1] == 0:
        raise ValueError(
            f"X has the shape {X.shape}. It needs a row for each of the {len(ranks)} labels, and "
            "a column for each feature."
        )
    if len(scale) > MAX_LEVELS:
        raise ValueError(f"y has {len(scale)} levels; the limit is {MAX_LEVELS}. Group them.")
    if len(np.unique(ranks)) < 2:
        raise ValueError("y has only one class. A model needs rows from two classes or more.")
    weights = None if sample_weight is None else check_weights(sample_weight, len(ranks))
    return Rows(
        X, ranks, scale, weights, check_groups(groups, len(ranks)), check_time(time, len(ranks))
    )


def check_groups(groups: Any, n_rows: int) -> Ints | None:
    """Return each row's group as a number from 0, in the sorted order of the groups' names."""
    if groups is None:
        return None
    import pandas as pd

    numbers = pd.factorize(_one_for_each_row("groups", groups, n_rows), sort=True)[0]
    if numbers.min() < 0:
        raise ValueError(argument("groups") + " has blanks. Give every row a group.")
    return numbers


def check_time(time: Any, n_rows: int) -> Floats | None:
    """Return each row's time as a number: as it is given or, for dates, in days since 1970."""
    if time is None:
        return None
    import pandas as pd

    values = _one_for_each_row("time", time, n_rows)
    if values.dtype.kind in "iuf" and not isinstance(
        getattr(time, "dtype", None), pd.CategoricalDtype
    ):
        numbers: Floats = values.astype(np.float64)
    else:
        from ordinalkit.data.timeline import timeline_of

        numbers = timeline_of(as_pandas(time)).values
    if not np.isfinite(numbers).all():
        raise ValueError(argument("time") + " has blanks. Give every row a time.")
    return numbers


def take_rows(values: Any, numbers: Ints) -> Any:
    """Return some rows of an array, a sparse matrix, a list or any library's frame."""
    if isinstance(values, np.ndarray):
        return values[numbers]
    from sklearn.utils import _safe_indexing  # which `regress` must not wait for

    return _safe_indexing(values, numbers)


def parameter_rows(params: Mapping[str, Any], numbers: Any, n_rows: int) -> dict[str, Any]:
    """Take some rows of each fit parameter that has a value for each row, and leave the others."""

    def by_row(value: Any) -> bool:
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return tuple(shape[:1]) == (n_rows,)

    return {
        key: take_rows(value, np.asarray(numbers)) if by_row(value) else value
        for key, value in params.items()
    }


def _one_for_each_row(name: str, values: Any, n_rows: int) -> Array:
    if isinstance(values, str):
        raise ValueError(argument(name) + f" takes each row's value, such as X[{values!r}].")
    array = np.asarray(as_pandas(values))
    if array.shape != (n_rows,):
        raise ValueError(
            argument(name)
            + f" has the shape {array.shape}. Give one value for each of the {n_rows} rows."
        )
    return array


def _patterns(X: Any) -> Ints:
    """Number the distinct rows of features from 0."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return distinct_rows(X)[1]
    import pandas as pd

    numbers: Ints = pd.util.hash_pandas_object(pd.DataFrame(X), index=False).factorize()[0]
    return numbers
