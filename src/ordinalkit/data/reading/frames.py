"""Columns whose cells have types: those of data frames, and of statistics programs' files."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.strings import whole
from ordinalkit.data.spelling import places


class Frame(NamedTuple):
    """A table that needs no finding: its columns, their variable labels, and what was assumed.

    `missing` pairs a column's name with the codes that its file declares missing, and
    `missing_ranges` has a column's declared ranges of them, each as ``[lowest, highest]``.
    """

    columns: dict[str, Column]
    labels: dict[str, str]
    notices: list[str]
    missing: Sequence[list[Any]] = ()
    missing_ranges: Mapping[str, list[list[float]]] = {}


class TypedColumn(Column):
    """A column that is fetched when first asked for, and spelt as text only if it must be."""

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

    def is_dates(self) -> bool:
        return self.series.dtype.kind in "mM" or (not self.declared and super().is_dates())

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
        return pd.api.types.infer_dtype(self.series) == "boolean"

    @property
    def _holds_numbers(self) -> bool:
        return self.series.dtype.kind in "iuf"

    @cached_property
    def _distinct(self) -> tuple[Ints, list[Any]]:
        try:
            codes, values = self.series.factorize()
        except (TypeError, NotImplementedError):  # cells that are lists or dicts
            codes, values = self.series.astype(object).map(str, na_action="ignore").factorize()
        return codes, values.tolist()

    @cached_property
    def _plain(self) -> Floats | None:
        if not self._holds_numbers:
            return super()._plain
        return self._known(self.series.to_numpy(dtype=np.float64, na_value=np.nan))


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
    return Frame({name: TypedColumn(name, fetch, rows) for name, fetch in pairs}, {}, [])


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
