"""Columns whose cells have types: those of data frames, and of statistics programs' files."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit.core.caching import cached_property
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.strings import whole
from ordinalkit.data.spelling import places

_TIMES = ("datetime64", "datetime", "date", "period", "timedelta64", "timedelta")


class Frame(NamedTuple):
    """A table that needs no finding: its columns, their variable labels, and what was assumed.

    `missing` pairs a column's name with the codes that its file declares missing, and
    `missing_ranges` has a column's declared ranges of them, each as ``[lowest, highest]``. Their
    cells are blank, and `masked` has what they said, by their positions.
    """

    columns: dict[str, Column]
    labels: dict[str, str]
    notices: list[str]
    missing: Sequence[list[Any]] = ()
    missing_ranges: Mapping[str, list[list[float]]] = {}
    masked: Mapping[str, pd.Series] = {}


class TypedColumn(Column):
    """A column that is fetched when first asked for, and spelt as text only if it must be."""

    #: Whether some number in another part of the file shows that none was stored in 32 bits.
    needs_64_bits = False

    def __init__(self, name: str, fetch: Callable[[], pd.Series], rows: Any) -> None:
        self.name, self._fetch, self.rows = name, fetch, rows
        self.missing_codes = []

    @cached_property
    def series(self) -> pd.Series:
        """The cells."""
        return self._fetch()

    @cached_property
    def text(self) -> Any:
        """The cells' spellings."""
        if isinstance(self.series.dtype, pd.StringDtype):
            return whole(pa.array(self.series)).cast(pa.string())
        codes, values = self._distinct
        return pa.array([*map(self._spelt, values), ""]).take(codes % (len(values) + 1))

    @cached_property
    def declared(self) -> list[str] | None:  # type: ignore[override]
        """A Categorical's levels, or the two truth values."""
        if self._holds_booleans:
            return ["False", "True"]
        if isinstance(dtype := self.series.dtype, pd.CategoricalDtype):
            return list(dict.fromkeys(map(spelt, dtype.categories.tolist())))
        return None

    @cached_property
    def stored(self) -> Set[str]:  # type: ignore[override]
        """The spellings of the cells that are numbers."""
        values = [] if isinstance(self.series.dtype, pd.StringDtype) else self._distinct[1]
        numbers = (v for v in values if isinstance(v, Real | Decimal) and not isinstance(v, bool))
        return {spelt(value) for value in numbers if math.isfinite(value)}

    @property
    def levels(self) -> list[str]:
        """The declared levels, but for the codes for missing values."""
        found = places(declared := self.declared or [], list(dict.fromkeys(self.missing_codes)))
        return [
            level for level, at in zip(declared, found, strict=True) if at < 0 and level.strip()
        ]

    @cached_property
    def marks(self) -> str:
        return "" if self._holds_numbers else super().marks

    @cached_property
    def decimal_marks(self) -> set[str]:
        return set() if self._holds_numbers else super().decimal_marks

    def own_order(self) -> list[Any] | None:
        return [False, True] if self._holds_booleans else self.levels if self._ordered else None

    def scale(self, used: list[str]) -> list[str] | None:
        return self.levels if self._ordered else None

    def holds_only_text(self) -> bool:
        return not (self._holds_numbers or self.stored or self.is_empty())

    def non_answers(self) -> list[str]:
        return [] if self._kind_of_times else super().non_answers()

    def is_empty(self) -> bool:
        return bool(self.series.isna().all()) if self._kind_of_times else super().is_empty()

    def has_one_value(self) -> bool:
        return self.series.nunique() == 1 if self._kind_of_times else super().has_one_value()

    def is_dates(self) -> bool:
        return self._kind_of_times is not None or (not self.declared and super().is_dates())

    def typed_times(self) -> Array | None:
        cells = self.series
        if self._kind_of_times is None:
            return None
        if self._kind_of_times.startswith("timedelta"):
            return np.asarray(pd.to_timedelta(cells).to_numpy("timedelta64[us]", na_value=pd.NaT))
        if self._kind_of_times == "period":
            cells = cells.astype(object).map(pd.Period.to_timestamp, na_action="ignore")
        if isinstance(cells.dtype, pd.ArrowDtype):
            cells = cells.astype(object)
        dates = pd.to_datetime(cells, utc=True).dt.tz_localize(None)
        return np.asarray(dates.to_numpy("datetime64[us]"))

    @cached_property
    def _kind_of_times(self) -> str | None:
        """What pandas calls the cells, if they are dates, periods or durations."""
        dtype = self.series.dtype
        if dtype.kind in "mM":
            return "datetime" if dtype.kind == "M" else "timedelta"
        if dtype.kind != "O" or isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
            return None
        kind = pd.api.types.infer_dtype(self.series.dropna())
        return kind if kind in _TIMES else None

    def is_codes(self) -> bool:
        if not self._holds_numbers:
            return super().is_codes()
        is_whole = self.series.dtype.kind != "f"
        return is_whole and self._plain is not None and bool(np.any(self._plain >= 1e15))

    def categories(self) -> tuple[pd.Categorical, list[str]]:
        """Keep declared levels as they are, even two that differ only in letter case."""
        if not self.declared:
            return super().categories()
        used = {text for text, out in zip(self.spellings, self.omitted, strict=True) if not out}
        levels = [level for level in self.levels if self._ordered or level in used]
        index = pd.Index(levels, dtype=object)
        codes = index.get_indexer(pd.Index(self.spellings, dtype=object))[self.codes]
        return pd.Categorical.from_codes(codes, index, ordered=self._ordered), []

    def _spelt(self, value: Any) -> str:
        return spelt(value)

    @property
    def _ordered(self) -> bool:
        return bool(getattr(self.series.dtype, "ordered", False))

    @property
    def _holds_booleans(self) -> bool:
        dtype = self.series.dtype
        return dtype.kind == "b" or (
            dtype == np.object_ and pd.api.types.infer_dtype(self.series.dropna()) == "boolean"
        )

    @property
    def _holds_numbers(self) -> bool:
        return self.series.dtype.kind in "iuf"

    @cached_property
    def _distinct(self) -> tuple[Ints, list[Any]]:
        try:
            codes, values = self.series.factorize()
        except (TypeError, NotImplementedError):  # cells that are lists or dicts
            codes, values = self.series.astype(object).map(str, na_action="ignore").factorize()
        if values.dtype.kind == "f":
            return codes, self._as_typed(values.to_numpy(dtype=np.float64)).tolist()
        return codes, values.tolist()

    @cached_property
    def _plain(self) -> Floats | None:
        if not self._holds_numbers:
            return super()._plain
        values = self.series.to_numpy(dtype=np.float64, na_value=np.nan)
        return self._known(self._as_typed(values))

    def _as_typed(self, values: Floats) -> Floats:
        is_exact = self.needs_64_bits or self.series.dtype.kind in "iu"
        return values if is_exact else as_typed(values)


def as_typed(values: Floats) -> Floats:
    """Return numbers that were stored in 32 bits as they were typed: 99.9, not 99.90000153.

    >>> as_typed(np.float32([99.9, 5.6]).astype(float)).tolist()
    [99.9, 5.6]
    """
    with np.errstate(all="ignore"):
        for part in values[:100], values:
            if not np.array_equal(part.astype(np.float32), part, equal_nan=True):
                return values
        if np.array_equal(values, np.round(values), equal_nan=True):
            return values
        typed = values
        for n_digits in 7, 6:  # the shorter spelling wins, where both give the stored number
            unit = 10 ** np.maximum(n_digits - 1 - np.floor(np.log10(np.abs(values))), 0)
            rounded = np.round(values * unit) / unit
            typed = np.where(rounded.astype(np.float32) == values, rounded, typed)
    return typed


def read_frame(frame: Any, name: str) -> Frame:
    """Return the columns of a pandas, Polars or Arrow frame, by distinct names that are text."""
    if isinstance(frame, pd.DataFrame):
        fetches = [partial(frame.iloc.__getitem__, (slice(None), i)) for i in range(frame.shape[1])]
    else:
        import narwhals as nw

        given, frame = frame, nw.from_native(frame, pass_through=True)
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        if not isinstance(frame, nw.DataFrame):
            raise TypeError(
                "The table must be a file's path, or a pandas, Polars or Arrow data frame; "
                f"got {type(given).__name__}."
            )
        fetches = [partial(_in_pandas, frame, name) for name in frame.columns]
    if not all(frame.shape):
        raise ValueError(f"{name} is empty: it has {len(frame)} rows and {len(fetches)} columns.")
    names = [
        " - ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{name} has several columns named {repeated[0]!r}. Rename them.")
    rows = range(1, len(frame) + 1)
    pairs = zip(names, fetches, strict=True)
    columns: dict[str, Column] = {name: TypedColumn(name, fetch, rows) for name, fetch in pairs}
    attributes = getattr(frame, "attrs", {})  # as `read_table` leaves them
    for coded in columns.keys() & attributes.get("coded", ()):
        columns[coded].is_coded = True
    labels = attributes.get("labels")
    return Frame(columns, dict(labels) if isinstance(labels, Mapping) else {}, [])


def _in_pandas(frame: Any, name: str) -> pd.Series:
    import narwhals as nw

    column = frame.get_column(name)
    if isinstance(column.dtype, nw.Enum):
        dtype = pd.CategoricalDtype(list(column.dtype.categories), ordered=True)
        return column.cast(nw.String).to_pandas().astype(dtype)
    cells = column.to_arrow()
    if pa.types.is_dictionary(cells.type) and not frame.implementation.is_pyarrow():
        cells = column.cast(nw.String).to_arrow().dictionary_encode()  # Polars declares no levels
    return cells.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
