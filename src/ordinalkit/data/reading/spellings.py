"""The cells of a column: their distinct spellings, which are missing, and their values."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from ordinalkit.core.caching import cached_property
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.cells import MISSING
from ordinalkit.data.reading.strings import (
    among,
    marks_in,
    matches,
    plain_numbers,
    run_together,
    tidied_and_keys,
    whole,
)
from ordinalkit.data.spelling import Number, key, number, tidy

#: A column of more rows than this is first judged by that many.
TOP = 2000

_COMMON_MARKS = ["NaN", *MISSING, *map(str.upper, MISSING)]


class Spellings:
    """A column's cells. Arrow does the bulk, and Python sees each odd spelling once.

    `rows` has each cell's row number in the file, `declared` the levels that the file lists, and
    `stored` the spellings of the cells that a workbook holds as numbers, whose point is decimal.
    """

    missing_ranges: Sequence[Sequence[float]] = ()
    #: The cells that are read as others, and the column as it was before that.
    recodes: Mapping[str, str] = {}
    original: "Spellings | None" = None
    #: The cells as the file has them, if those of its bad rows are blank in `text`.
    written: Any = None

    def __init__(
        self,
        name: str,
        text: Any,
        rows: Sequence[int] | Ints,
        declared: list[str] | None = None,
        stored: Set[str] = frozenset(),
    ) -> None:
        self.name, self.text, self.rows = name, text, rows
        self.declared, self.stored = declared, stored
        self.missing_codes: list[str] = []

    def omit(self, codes: list[str]) -> None:
        """Take these codes for missing values, too."""
        if codes:
            self.missing_codes += codes
            self.forget(keep=())

    def omit_ranges(self, ranges: Sequence[Sequence[float]]) -> None:
        """Take the numbers within each ``[lowest, highest]`` for missing values, too."""
        self.missing_ranges = [*self.missing_ranges, *ranges]
        self.forget(keep=())

    def forget(self, keep: Sequence[str] = ("decimal_marks",)) -> None:
        """Free the memory of what has been worked out, but for what other columns will ask."""
        kept = {name: getattr(self, name) for name in keep}
        for name in vars(self).keys() - kept.keys():
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def plain_values(self) -> Floats | None:
        """Return the cells' values, if all are numbers that need no decimal mark to be settled."""
        return self._plain

    @property
    def cells(self) -> Array:
        """The cells, as the file spells them."""
        if self.original is not None:
            return self.original.cells
        if self.written is not None:
            return np.asarray(self.written.fill_null(""), dtype=object)
        return np.array(self.spellings, dtype=object)[self.codes]

    @cached_property
    def spellings(self) -> list[str]:
        """The distinct cells, in order of appearance."""
        return list(self._encoded.dictionary.to_pylist())

    @cached_property
    def codes(self) -> Ints:
        """Each cell's place among the spellings."""
        return np.asarray(self._encoded.indices)

    @property
    def succession(self) -> Ints:
        """The spellings' places in the order of the rows, which shows whether those are sorted."""
        return self.codes

    @cached_property
    def counts(self) -> Ints:
        """How many cells have each spelling."""
        return np.bincount(self.codes)

    @cached_property
    def omitted(self) -> Array:
        """Whether each spelling is one of the `missing_codes`, by its text or its value."""
        found = among(self._keys, [key(code) for code in self.missing_codes])
        if self._missing_values or self.missing_ranges:
            values = [
                n.comma if n.point is None else n.point for n in self.number_readings.values()
            ]
            found[list(self.number_readings)] |= self._means_missing(np.array(values, dtype=float))
        return found

    @cached_property
    def missing(self) -> Array:
        """Whether each spelling stands for a missing value."""
        return np.asarray(among(self._keys, list(MISSING)) | self.omitted)

    @cached_property
    def marks(self) -> str:
        """The points and commas that were typed in the column: neither, one or both."""
        if self._parsed and not self.stored:
            return self._parsed[2]
        return marks_in(run_together(self._typed))

    @cached_property
    def number_readings(self) -> dict[int, Number]:
        """The readings of each spelling that is a number."""
        likely = np.flatnonzero(~matches(self._tidy, "[a-df-zA-DF-Z:/]"))
        texts = self._encoded.dictionary.take(likely).to_pylist()
        found = (Number(float(t), float(t)) if t in self.stored else number(t) for t in texts)
        return {i: read for i, read in zip(likely.tolist(), found, strict=True) if read}

    def where(self, spelling: int) -> str:
        """Describe the first cell with a spelling, for a message."""
        cell = tidy(self.spellings[spelling])[:60]
        return f"Row {self._first_row(spelling)} has {cell!r} in the column {self.name!r}"

    def _first_row(self, spelling: int) -> int:
        return int(self.rows[int(np.argmax(self.codes == spelling))])

    @cached_property
    def _encoded(self) -> Any:
        return whole(self.text).fill_null("").dictionary_encode()

    @cached_property
    def _forms(self) -> tuple[Any, Any]:
        return tidied_and_keys(self._encoded.dictionary)

    _tidy = property(lambda self: self._forms[0])
    _keys = property(lambda self: self._forms[1])

    @cached_property
    def _typed(self) -> Any:
        """The cells that are not missing, but for stored numbers with a point."""
        cells = self._parsed[0] if self._parsed else self._tidy.filter(~self.missing)
        pointed = [text for text in self.stored if "." in text]
        return cells.filter(~among(cells, pointed)) if pointed else cells

    @cached_property
    def _parsed(self) -> tuple[Any, Floats, str] | None:
        # The top is tried first, since Arrow's cast goes on past its errors, and slowly.
        tries: Any = [], [*_COMMON_MARKS, *self.missing_codes]
        short = len(self.rows) <= TOP
        likely = (blanks for blanks in tries if short or plain_numbers(self.text[:200], blanks))
        return next(filter(None, (plain_numbers(self.text, blanks) for blanks in likely)), None)

    @cached_property
    def _plain(self) -> Floats | None:
        """The cells' values if all are numbers with no thousands separators, which is quick."""
        return self._parsed and self._known(self._parsed[1])

    def _known(self, values: Floats) -> Floats | None:
        """Return finite values with NaN for the missing codes, or None if any is infinite."""
        if self._missing_values or self.missing_ranges:
            values = np.where(self._means_missing(values), np.nan, values)
        return None if np.isinf(values).any() else values

    def _means_missing(self, values: Floats) -> Array:
        found = np.isin(values, self._missing_values)
        for lowest, highest in self.missing_ranges:
            found |= (lowest <= values) & (values <= highest)
        return found

    @cached_property
    def _missing_values(self) -> list[Any]:
        found = filter(None, map(number, self.missing_codes))
        return [read.comma if read.point is None else read.point for read in found]
