"""Data frames of any library, as pandas."""

from typing import Any

import numpy as np
from scipy import sparse


def in_memory(X: Any) -> Any:
    """Return `X` as it is, but a lazy frame or a record batch as pandas."""
    return as_pandas(X) if type(X).__name__ in ("LazyFrame", "RecordBatch") else X


def as_pandas(value: Any) -> Any:
    """Return a Polars or Arrow frame or column as a pandas one, and anything else as it is.

    A Polars Enum and an ordered Arrow dictionary become ordered Categoricals.
    """
    if value is None or isinstance(value, np.ndarray | list | tuple) or sparse.issparse(value):
        return value
    if hasattr(value, "iloc"):
        return value
    import narwhals

    wrapped = narwhals.from_native(value, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    # A column converts itself: narwhals would drop an Arrow dictionary's order.
    source = value if isinstance(wrapped, narwhals.Series) else wrapped
    return source.to_pandas() if hasattr(source, "to_pandas") else value
