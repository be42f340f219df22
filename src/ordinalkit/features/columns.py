"""Turn a table's columns into a model's features."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.core.weights import check_weights
from ordinalkit.data.spelling import BLANK, is_check_box, places
from ordinalkit.features.measures import as_days, holds_fractions, holds_times, warn_if_spelt


class PrepareColumns(TransformerMixin, BaseEstimator):
    """Fill blanks, standardize numbers, and give each category a column of 0 and 1.

    A blank becomes the training rows' median or commonest category, and so does a category that
    they lack. In a column of one category, such as a check box, the blanks are a second one. An
    array is taken as numbers; in a DataFrame of pandas, Polars or Arrow, each column's dtype
    decides, and dates and durations become days. A Categorical's columns come in the order of its
    categories, and those of plain text in sorted order.

    Parameters
    ----------
    standardize : bool
        Whether to centre each numeric column and divide it by its standard deviation.
    baseline : bool
        Whether each first category goes without a column, so that effects are relative to it.
    fill : bool
        If false, a blank stays NaN in each of its column's features, for a model that takes blanks.
    keep_names : bool
        Whether named columns give a pandas DataFrame, so that the next step of a Pipeline knows
        the names. If false the result is an array, unless ``set_output`` asks for a frame.

    Attributes
    ----------
    categories_ : list
        For each input column, its categories, or None if it holds numbers.
    fill_ : float array
        Each column's median, or the position of its commonest category.
    center_, scale_ : float array
        What is subtracted from each numeric column, and what it is divided by.
    """

    _timed: Sequence[int] = ()  # the columns of dates and durations

    def __init__(
        self,
        *,
        standardize: bool = True,
        baseline: bool = False,
        fill: bool = True,
        keep_names: bool = True,
    ) -> None:
        self.standardize = standardize
        self.baseline = baseline
        self.fill = fill
        self.keep_names = keep_names

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the fills, scales and categories, as if each row came `sample_weight` times."""
        columns = self._columns(X, reset=True)
        weights = check_weights(sample_weight, len(columns[0]))
        self.categories_: list[list[Any] | None] = [None] * len(columns)
        self.fill_, self.center_ = np.zeros(len(columns)), np.zeros(len(columns))
        self.scale_, timed = np.ones(len(columns)), []
        for i, column in enumerate(columns):
            if pd.api.types.is_numeric_dtype(column.dtype) or holds_fractions(column):
                self._fit_numbers(i, _floats(column), weights)
            elif holds_times(column):
                timed.append(i)
                self._fit_numbers(i, _floats(as_days(column)), weights)
            else:
                self._fit_categories(i, values := pd.Categorical(column), weights)
                warn_if_spelt(column, values.categories)
        self._timed = timed
        return self

    def transform(self, X: Any) -> Any:
        """Return the features, with each column's in that column's place."""
        check_is_fitted(self)
        columns = self._columns(X, reset=False)
        ends = np.cumsum([len(names) for names in self._names(None)])
        features = np.empty((len(columns[0]), ends[-1]))
        for i, (column, block) in enumerate(zip(columns, np.hsplit(features, ends), strict=False)):
            if (categories := self.categories_[i]) is None:
                values = _days(column) if i in self._timed else _floats(column)
                if self.fill:
                    values = np.where(np.isnan(values), self.fill_[i], values)
                block[:, 0] = (values - self.center_[i]) / self.scale_[i]
            else:
                codes = category_codes(column, categories)
                filled = np.where(codes < 0, self.fill_[i], codes)
                block[:] = filled[:, None] == np.arange(int(self.baseline), len(categories))
                if not self.fill and categories[:1] != [BLANK]:
                    block[codes < 0] = np.nan
        if not (self.keep_names and hasattr(self, "feature_names_in_")):
            return features
        index = getattr(columns[0], "index", None)
        return pd.DataFrame(features, index, self.get_feature_names_out(), copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the features' names: a numeric column's own, and "column=category"."""
        return np.array([name for names in self._names(input_features) for name in names], object)

    def features_by_column(self) -> dict[str, list[str]]:
        """Return the names of the features that each input column gives."""
        return dict(zip(self._input_names(None), self._names(None), strict=True))

    def _names(self, input_features: Any) -> list[list[str]]:
        check_is_fitted(self)
        columns = self._input_names(input_features)
        taken = {n for n, levels in zip(columns, self.categories_, strict=True) if levels is None}
        return [
            [name]
            if levels is None
            else [_unused(f"{name}={level}", taken) for level in levels[int(self.baseline) :]]
            for name, levels in zip(columns, self.categories_, strict=True)
        ]

    def _input_names(self, given: Any) -> list[str]:
        numbered = [f"x{i}" for i in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered) if given is None else given)

    def _columns(self, X: Any, *, reset: bool) -> list[Any]:
        X = as_pandas(X)
        if isinstance(X, pd.DataFrame):
            check_frame(self, X, reset=reset)
            return [column for _, column in X.items()]
        X = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")
        return list(X.T)

    def _fit_categories(self, i: int, values: pd.Categorical, weights: Floats) -> None:
        totals = np.bincount(values.codes + 1, weights, len(values.categories) + 1)
        blank, totals = totals[0], totals[1:]
        seen = values.categories[totals > 0].tolist()
        if blank and seen and is_check_box(values.categories):
            self.categories_[i] = [BLANK, *seen]
        else:
            self.categories_[i] = seen
            self.fill_[i] = np.argmax(totals[totals > 0]) if seen else 0

    def _fit_numbers(self, i: int, values: Floats, weights: Floats) -> None:
        values, weights = values[weights > 0], weights[weights > 0]
        known = ~np.isnan(values)
        if not known.any():
            return
        self.fill_[i] = _median(values[known], weights[known])
        if self.standardize and np.ptp(values[known]) == 0:
            self.center_[i] = self.fill_[i]
        elif self.standardize:
            values = np.where(known, values, self.fill_[i])
            self.center_[i] = np.average(values, weights=weights)
            variance = np.average((values - self.center_[i]) ** 2, weights=weights)
            self.scale_[i] = np.sqrt(variance) or 1.0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def blank_cells(X: pd.DataFrame) -> pd.DataFrame:
    """Mark the cells that have no value. A check box that is not ticked has one."""
    boxes = [n for n, c in X.items() if c.dtype == "category" and is_check_box(c.cat.categories)]
    return X.drop(columns=boxes).isna()


def _unused(name: str, taken: set[str]) -> str:
    """Take a name, numbered if need be: "site=q" may also be a column of the table."""
    number, free = 1, name
    while free in taken:
        free = f"{name} ({(number := number + 1)})"
    taken.add(free)
    return free


def check_frame(estimator: Any, X: pd.DataFrame, *, reset: bool) -> None:
    """Refuse an empty frame, and record or check its columns' names. Its values are left alone."""
    if not X.size:
        check_array(np.empty(X.shape), estimator=estimator)  # which refuses it in the usual words
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def category_codes(column: Any, categories: list[Any]) -> Ints:
    """Return each cell's place among the categories, however it is spelt, or -1."""
    values = pd.Categorical(column)
    place = {category: i for i, category in enumerate(categories)}
    labels = values.categories.tolist()
    known = all(label in place for label in labels)
    found = [place[label] for label in labels] if known else places(labels, categories)
    return np.array([*found, -1], dtype=np.intp)[values.codes]


def _floats(column: Any, kind: str = "numbers") -> Floats:
    if isinstance(column, np.ndarray):
        return column
    if column.dtype.kind in "mM":
        raise ValueError(f"The column {column.name!r} must hold numbers, as in the fit, not dates.")
    try:
        values: Floats = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {column.name!r} must hold {kind}: {error}.") from None
    if np.isinf(values).any():
        raise ValueError(f"The column {column.name!r} holds infinity. Make those cells NaN.")
    return values


def _days(column: Any) -> Floats:
    """Return the days of dates or durations. Numbers are days already."""
    is_timed = isinstance(column, pd.Series) and holds_times(column)
    return _floats(as_days(column) if is_timed else column, "dates or durations")


def _median(values: Floats, weights: Floats) -> float:
    rising = np.argsort(values)
    below = np.cumsum(weights[rising])
    middle = [np.searchsorted(below, below[-1] / 2, side=side) for side in ("left", "right")]
    return float(values[rising[middle]].mean())
