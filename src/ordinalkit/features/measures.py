"""Columns that measure something, though their type is not one of numbers."""

import warnings

import pandas as pd

_TIMES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")
_FRACTIONS = ("decimal", "floating", "mixed-integer-float")
_FEW = 10


def holds_times(column: pd.Series) -> bool:
    """Tell whether the cells are dates, periods or durations."""
    return _kind(column) in _TIMES


def holds_fractions(column: pd.Series) -> bool:
    """Tell whether the cells are objects that are numbers, and not all whole by their type."""
    return _kind(column) in _FRACTIONS


def as_days(column: pd.Series) -> pd.Series:
    """Return the length of durations, or the time since 1970 of dates.

    >>> as_days(pd.Series(pd.to_datetime(["1970-01-11 12:00", None]))).tolist()
    [10.5, nan]
    """
    if (kind := _kind(column)) == "period":
        column = column.astype(object).map(pd.Period.to_timestamp, na_action="ignore")
    if kind.startswith("timedelta"):
        lengths = pd.to_timedelta(column)
    else:
        lengths = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return lengths.dt.total_seconds() / 86_400


def warn_if_spelt(column: pd.Series, categories: pd.Index) -> None:
    """Point out plain text or objects that are mostly numbers or dates, and many."""
    if len(categories) <= _FEW or isinstance(column.dtype, pd.CategoricalDtype):
        return
    texts = pd.Series(categories[:1000].astype(str))
    patterns = {
        "numbers": r"\s*[-+]?\d*[.,]?\d+(?:e[-+]?\d+)?\s*",
        "dates": r"\d+[-/.]\d+[-/.]\d+.*",
    }
    for (kind, pattern), function in zip(patterns.items(), ("numeric", "datetime"), strict=True):
        if texts.str.fullmatch(pattern).mean() > 0.75:
            warnings.warn(
                f"The column {column.name!r} is taken as categories, by its type, though it looks "
                f"like {kind}. Convert it with pd.to_{function}, or declare it with "
                ".astype('category').",
                stacklevel=4,
            )


def _kind(column: pd.Series) -> str:
    if column.dtype.kind in "mM":
        return "datetime" if column.dtype.kind == "M" else "timedelta"
    if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return ""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    return str(pd.api.types.infer_dtype(column.dropna()))
