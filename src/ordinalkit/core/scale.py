"""The ordered scale of a target: the one place where labels become ranks."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Scale:
    """The levels of a target, from lowest to highest. Ranks count from 0.

    Attributes
    ----------
    levels : ndarray
        The caller's labels, in rank order.
    declared : bool
        Whether the caller gave the order. If not, it is the sorted order of the labels seen.
    """

    levels: Array
    declared: bool

    @classmethod
    def of(cls, *targets: Any, order: Any = None) -> "Scale":
        """Take the scale from `order`, else from an ordered Categorical, else from numeric order.

        >>> Scale.of(["high", "low"], order=["low", "medium", "high"]).ranks(["high", "low"])
        array([2, 0])
        """
        for y in targets:
            order = categorical_order(y) if order is None else order
        if order is not None:
            return cls(_declared_levels(order), declared=True)
        seen = {label for y in targets for label in _distinct(as_labels(y))[0]}
        return cls(_natural_levels(sorted(seen, key=_sort_key)), declared=False)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def positions(self) -> Floats:
        """Where each level lies: undeclared whole numbers lie their difference apart."""
        if not self.declared and self.levels.dtype.kind in "iuf":
            return self.levels.astype(float)
        return np.arange(len(self), dtype=float)

    def ranks(self, y: Any) -> Ints:
        """Return the rank of each label, and refuse those outside the scale."""
        seen, codes = _distinct(as_labels(y))
        rank_of = {level: rank for rank, level in enumerate(self.levels.tolist())}
        outside = [label for label in seen if label not in rank_of]
        if outside:
            raise ValueError(self._describe_outsiders(outside))
        return np.array([rank_of[label] for label in seen], dtype=np.intp)[codes]

    def _describe_outsiders(self, outside: list[Any]) -> str:
        message = (
            f"y has labels outside the order: {listing(outside)}. The order is "
            f"{listing(self.levels)}. Add them to `order`, or correct the labels."
        )
        if all(isinstance(label, int) and 0 <= label < len(self) for label in outside):
            message += (
                " scikit-learn's voting, stacking and bagging wrappers and cross_val_predict "
                "recode labels alphabetically as 0, 1, 2, ... before a model sees them. Put "
                "ordinalkit.RankedClassifier(..., order=...) around such a wrapper. For "
                "cross_val_predict's probabilities, give y as integer ranks and leave `order` out."
            )
        return message


def categorical_order(y: Any) -> list[Any] | None:
    """Return the categories of an ordered Categorical, or of a table's one such column."""
    y = as_pandas(y)
    dtype = getattr(y, "dtype", None)
    if dtype is None and len(dtypes := list(getattr(y, "dtypes", ()))) == 1:
        dtype = dtypes[0]
    if dtype is not None and getattr(dtype, "ordered", False):
        return list(dtype.categories)
    return None


def as_labels(y: Any) -> Array:
    """Return `y` as a flat array of the caller's labels."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    labels = np.asarray(as_pandas(y))
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        labels = np.asarray(y, dtype=object)  # NumPy would spell a number or a NaN as text
    if labels.ndim != 1 or labels.dtype.kind == "c":
        from sklearn.utils.validation import column_or_1d  # which is slow to import

        labels = column_or_1d(labels, warn=True)
    return labels


def sorting(labels: Array) -> Ints:
    """Return the indices that sort `labels`, with any numbers before any text."""
    values = labels.tolist()
    return np.array(sorted(range(len(values)), key=lambda i: _sort_key(values[i])), dtype=np.intp)


def _sort_key(label: Any) -> tuple[bool, Any]:
    return (False, label) if isinstance(label, Real) else (True, str(label))


def _is_missing(label: Any) -> bool:
    if isinstance(label, Real):
        return not np.isfinite(float(label))
    return label is None or type(label).__name__ in ("NAType", "NaTType")


def _distinct(labels: Array) -> tuple[list[Any], Ints]:
    """Return the distinct labels as Python values, and each row's place among them."""
    if labels.dtype == object:
        place: dict[Any, int] = {}
        codes = np.array([place.setdefault(v, len(place)) for v in labels], dtype=np.intp)
        seen = [v.item() if isinstance(v, np.generic) else v for v in place]
    else:
        values, codes = np.unique(labels, return_inverse=True)
        seen = values.tolist()
    if missing := [code for code, label in enumerate(seen) if _is_missing(label)]:
        rows = np.flatnonzero(np.isin(codes, missing))
        raise ValueError(
            f"Input y contains NaN, infinity or None in {len(rows)} of its rows, first at "
            f"position {rows[0]}. Drop the rows that have no label."
        )
    return seen, codes


def _as_levels(values: list[Any]) -> Array:
    numeric = all(isinstance(value, Real | np.bool_) for value in values)
    return np.array(values, dtype=None if numeric else object)


def _declared_levels(order: Any) -> Array:
    if isinstance(order, str | set | frozenset | dict) or not hasattr(order, "__len__"):
        raise ValueError(
            "`order` must be a list of the labels from lowest to highest, such as "
            f"['low', 'medium', 'high']; got {order!r}."
        )
    values = [v.item() if isinstance(v, np.generic) else v for v in as_pandas(order)]
    if any(_is_missing(value) for value in values):
        raise ValueError("`order` contains a missing value. List the real levels only.")
    if repeated := [value for i, value in enumerate(values) if value in values[:i]]:
        raise ValueError(f"`order` repeats {listing(repeated)}. List each level once.")
    return _as_levels(values)


def _natural_levels(seen: list[Any]) -> Array:
    levels = _as_levels(seen)
    if levels.dtype == object and len(levels) > 2:
        example = seen if len(seen) <= 12 else "[...]"
        raise ValueError(
            f"The labels {listing(seen)} are text, so their order is unknown. Declare it from "
            f"lowest to highest, by rearranging order={example}, or give y as an ordered pandas "
            "Categorical."
        )
    if levels.dtype.kind == "f" and np.any(levels != np.round(levels)):
        raise ValueError(
            f"Unknown label type: y looks continuous, with values such as {listing(seen, 5)}. "
            "Cut it into grades, or, if these are the levels of a scale, list them in `order`."
        )
    return levels
