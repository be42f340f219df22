"""Validate features, and say what to do about text and blanks."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Matrix

_NUMBERS = "biufc"  # NumPy's kinds


def numeric_features(model: Any, X: Any, *, reset: bool) -> Matrix:
    """Return `X` as floats in C order or as CSR, with blanks only if the tags allow them."""
    X, blanks = as_pandas(X), get_tags(model).input_tags.allow_nan
    if not reset and isinstance(X, pd.DataFrame) and hasattr(model, "feature_names_in_"):
        validate_data(model, X, reset=False, skip_check_array=True)  # wrong columns come first
    try:
        return validate_data(
            model,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float64,
            order="C",
            ensure_all_finite="allow-nan" if blanks else True,
        )
    except (ValueError, TypeError):
        if advice := preparation_advice(model, X, blanks=blanks):
            raise ValueError(advice) from None
        raise


def take_columns(X: Any, numbers: Any) -> Any:
    """Return the columns of an array, a sparse matrix or a frame that have these numbers."""
    X = as_pandas(X)
    return X.iloc[:, numbers] if isinstance(X, pd.DataFrame) else X[:, numbers]


@contextmanager
def advising_preparation(model: Any, X: Any) -> Iterator[None]:
    """Add the remedy where another library's model, inside `model`, refuses text or blanks."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if re.search("contains NaN|not convert|dtypes must be", str(error)):
            blanks = "NaN" not in str(error)
            if advice := preparation_advice(model, X, blanks=blanks):
                raise ValueError(advice) from error
        raise


def preparation_advice(model: Any, X: Any, *, blanks: bool) -> str | None:
    """Name the columns of text and, unless `blanks` are allowed, those with blanks, if any."""
    text, blank = _unprepared_columns(as_pandas(X))
    found = [f"text, categories or dates in {_columns(text)}"] if text else []
    if blank and not blanks:
        found.append(f"blanks (NaN) in {_columns(blank)}")
    if not found:
        return None
    name = type(model).__name__
    return (
        f"{name} can't take X as it is, with {', and '.join(found)}. Prepare the columns first:\n"
        f"    make_pipeline(ordinalkit.PrepareColumns(), {name}(...))"
    )


def _columns(names: list[Any]) -> str:
    return f"column{'s' if len(names) > 1 else ''} {listing(names, 6)}"


def _unprepared_columns(X: Any) -> tuple[list[Any], list[Any]]:
    """Return the names or numbers of the columns that hold text, and of the others with blanks."""
    if sparse.issparse(X):
        entries = sparse.coo_array(X)
        return [], np.unique(entries.col[np.isnan(entries.data)]).tolist()
    if not isinstance(X, pd.DataFrame):
        numbers = isinstance(X, np.ndarray) and X.dtype.kind in _NUMBERS
        if (cells := np.asarray(X, dtype=None if numbers else object)).ndim != 2:
            return [], []
        X = pd.DataFrame(cells)
    text = np.zeros(X.shape[1], dtype=bool)
    for place, dtype in enumerate(X.dtypes):
        text[place] = dtype.kind not in _NUMBERS and _has_text(X.iloc[:, place].dropna())
    return X.columns[text].tolist(), X.columns[X.isna().any().to_numpy() & ~text].tolist()


def _has_text(column: Any) -> bool:
    try:
        column.astype(object).astype(float)
    except ValueError:
        return True
    except TypeError:  # dates, or objects that no preparation helps
        return column.dtype.kind in "mM" or any(hasattr(v, "isoformat") for v in column)
    return False
