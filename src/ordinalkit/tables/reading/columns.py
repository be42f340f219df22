"""Read a column of text as numbers or as categories."""

import re
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit._types import Array, Floats, Ints
from ordinalkit.preprocessing.spelling import Number, key, number, places, tidy
from ordinalkit.tables.advice import advice
from ordinalkit.tables.reading.cells import MISSING, is_date

_PLAIN = b"0123456789eE+-., \n"
_SURE_POINT = re.compile(rb"\.(?:(?!\d{3}\b)|(?<![\d.]\.)|(?<=\d{4}\.)|(?<=0\.)(?<![\d.]0\.))")
_COMMON_MARKS = ["NaN", *MISSING, *map(str.upper, MISSING)]
_UNTIDY = r"[^ -~]|^[ ']|  | $"


class Column:
    """One column of a file. Arrow does the bulk, and Python sees each odd spelling once.

    `rows` has each cell's row number in the file, `declared` the levels that the file lists, and
    `stored` the spellings of the cells that a workbook holds as numbers, whose point is decimal.
    """

    #: Whether the levels have an order in any role, as those of an ordered Categorical do.
    ordered = False

    def __init__(
        self,
        name: str,
        text: Any,
        rows: Sequence[int],
        declared: list[str] | None = None,
        stored: Set[str] = frozenset(),
    ) -> None:
        self.name, self.text, self.rows = name, text, rows
        self.declared, self.stored = declared, stored
        self.missing_codes: list[str] = []

    def omit(self, codes: list[str]) -> None:
        """Take these codes for missing values, too."""
        self.missing_codes += codes
        self.forget()

    def forget(self) -> None:
        """Drop all that has been worked out from the cells."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @property
    def ranked(self) -> bool:
        """Whether the declared levels are a target's order."""
        return bool(self.declared)

    @property
    def levels(self) -> list[str]:
        """The declared levels, but for the codes for missing values."""
        found = places(declared := self.declared or [], list(dict.fromkeys(self.missing_codes)))
        return [level for level, place in zip(declared, found, strict=True) if place < 0]

    @property
    def cells(self) -> Array:
        """The cells, as the file spells them."""
        return np.array(self.spellings, dtype=object)[self.codes]

    @cached_property
    def spellings(self) -> list[str]:
        """The distinct cells, in order of appearance."""
        return list(self._encoded.dictionary.to_pylist())

    @cached_property
    def codes(self) -> Ints:
        """Each cell's place among the spellings."""
        return np.asarray(self._encoded.indices)

    @cached_property
    def counts(self) -> Ints:
        """How many cells have each spelling."""
        return np.bincount(self.codes)

    @cached_property
    def omitted(self) -> Array:
        """Whether each spelling is one of the `missing_codes`, by its text or its value."""
        found = _among(self._keys, [key(code) for code in self.missing_codes])
        if values := self._missing_values:
            for i, read in self._numbers.items():
                found[i] |= (read.comma if read.point is None else read.point) in values
        return found

    @cached_property
    def missing(self) -> Array:
        """Whether each spelling stands for a missing value."""
        return np.asarray(_among(self._keys, list(MISSING)) | self.omitted)

    @cached_property
    def marks(self) -> str:
        """The points and commas that were typed in the column: neither, one or both."""
        return "".join(mark for mark in ".," if mark.encode() in self._typed)

    def scale(self, used: list[str]) -> list[str]:
        """Return a target's levels, given those of the declared ones that occur."""
        return used

    def non_answer_codes(self) -> list[Any]:
        """Return the numbers whose value labels say that there is no answer."""
        return []

    def places(self, levels: Sequence[Any]) -> Ints:
        """Return each spelling's place among `levels`, or -1."""
        return np.array(places(self.spellings, levels), dtype=np.intp)

    def where(self, spelling: int) -> str:
        """Describe the first cell with a spelling, for a message."""
        row = self.rows[int(np.argmax(self.codes == spelling))]
        return f"Row {row} has {tidy(self.spellings[spelling])[:60]!r} in the column {self.name!r}"

    def is_empty(self) -> bool:
        """Tell whether every cell is missing."""
        return bool((self.missing if self._plain is None else np.isnan(self._plain)).all())

    def is_boolean(self) -> bool:
        """Tell whether the cells are stored as truth values."""
        return False

    def is_numeric(self) -> bool:
        """Tell whether numbers prevail, so that any word among them is a mistake."""
        if self._plain is not None:
            return True
        numbers, words = self._kinds()
        if numbers.sum() >= 10 and words.sum() <= 3:
            return True
        return bool(self.counts[numbers].sum() > self.counts[words].sum() or not words.any())

    def is_stored_as_numbers(self) -> bool:
        """Tell whether any cell's type says that it is a number."""
        return bool(self.stored)

    def words_among_numbers(self) -> list[str]:
        """Return the words of a column that, but for a few common ones, would be numbers."""
        numbers, words = self._kinds()
        return (
            list(self._tidy.filter(words).to_pylist())
            if numbers.sum() > max(words.sum(), 2)
            else []
        )

    def _kinds(self) -> tuple[Array, Array]:
        """Return whether each spelling is a number, and whether it is some other value."""
        numbers = np.zeros(len(self.counts), dtype=bool)
        numbers[list(self._numbers)] = True
        return numbers & ~self.missing, ~numbers & ~self.missing

    def is_codes(self) -> bool:
        """Tell whether the cells are digits with leading zeros, or too many for a float."""
        if self.marks or not _matches(pa.array([self._typed]), r"(?m)^ *(0\d\d|\d{16})")[0]:
            return False
        cells = self._tidy.filter(~self.missing)
        if _matches(cells, r"^\d{16,}$").any():
            return not _matches(cells, r"\.\d*$").any()
        padded, widths = _matches(cells, r"^0\d\d+$").sum(), np.unique(pc.utf8_length(cells))
        one_width = len(widths) == 1 and widths[0] > 3
        return bool(pc.all(pc.utf8_is_alnum(cells)).as_py() and padded > (0 if one_width else 2))

    def is_dates(self) -> bool:
        """Tell whether most cells are dates or times of day."""
        if self._plain is not None:
            return False
        filled = np.flatnonzero(~self.missing)[:500]
        dates = np.array([*map(is_date, self._tidy.take(filled).to_pylist())], dtype=bool)
        return bool(2 * self.counts[filled[dates]].sum() > self.counts[filled].sum())

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some cell proves: "12,5" does, and "1,250" does not."""
        if not self.marks:
            return set()
        if self._plain is not None:
            return {self.marks} if _SURE_POINT.search(self._typed.replace(b",", b".")) else set()
        if self.is_dates() or not self.is_numeric():
            return set()
        return {
            "." if found.comma is None else ","
            for i, found in self._numbers.items()
            if None in (found.point, found.comma) and not self.missing[i]
        }

    def numbers(self, marks: dict[str, str], remedy: str) -> Floats:
        """Return each cell's value, or NaN where it is missing.

        `marks` says which decimal mark to assume for "1.250" (under ".") and for "1,250" (under
        ","). An error about a word ends with `remedy`.
        """
        if self._plain is not None and marks.get(self.marks, "") == self.marks:
            return self._plain
        values = np.full(len(self.spellings), np.nan)
        unit = None
        for i in np.flatnonzero(~self.missing).tolist():
            if (found := self._numbers.get(i)) is None:
                raise ValueError(f"{self.where(i)}, which is not a number. " + remedy)
            values[i] = self._value(i, found, marks)
            if found.unit or values[i]:
                unit = found.unit if unit is None else unit
                if unit != found.unit and ("%" in (unit, found.unit) or (unit and found.unit)):
                    raise ValueError(
                        f"{self.where(i)}, but earlier rows are in another unit. "
                        "Write the whole column in one unit."
                    )
                unit = unit or found.unit
        return values[self.codes]

    def categories(self) -> tuple[pd.Categorical, list[str]]:
        """Return the cells as categories, and the spellings that were taken for another.

        The categories come in the declared order, else in numeric order, else as they appear.
        Each has its commonest spelling.
        """
        present = np.flatnonzero((~self.missing | self._marks_that_are_levels()) & ~self.omitted)
        keys, texts = self._keys.take(present).dictionary_encode(), self._tidy.take(present)
        groups, names, merged = np.asarray(keys.indices), texts, []
        if len(keys.dictionary) < len(present):
            uses = pd.DataFrame({"key": groups, "text": texts, "count": self.counts[present]})
            uses = uses.groupby(["key", "text"], sort=False, as_index=False).sum()
            names = pa.array(uses["text"][uses.groupby("key")["count"].idxmax()].to_numpy())
            uses = uses.assign(name=names.take(uses["key"].to_numpy())).sort_values(
                "key", kind="stable"
            )
            others = uses[uses["text"] != uses["name"]].itertuples()
            merged = [f"{use.text!r} as {use.name!r}" for use in others]
        order = np.arange(len(names))
        if self.declared:
            listed = pa.array([key(level) for level in self.declared], keys.dictionary.type)
            order = np.asarray(pc.sort_indices(pc.index_in(keys.dictionary, listed)))
        elif _matches(keys.dictionary, r"^-?\d+(\.\d+)?$").all():
            order = np.asarray(pc.sort_indices(keys.dictionary.cast(pa.float64())))
        place = np.full(len(self.counts), -1, dtype=np.intp)
        place[present] = np.argsort(order)[groups]
        levels = pd.Index(np.asarray(names.take(order)), dtype=object)
        return pd.Categorical.from_codes(place[self.codes], levels), merged

    def _marks_that_are_levels(self) -> Array:
        """Find "-" beside "+", "NA" among codes such as "EU", and whatever is declared."""
        levels = [key(level) for level in self.declared or ()]
        if _among(self._keys, ["+"]).any():
            levels += ["-", "--", "---"]
        if _among(self._tidy, ["NA"]).any() and not _among(self._keys, ["yes", "true"]).any():
            codes = _matches(self._tidy.filter(~self.missing), "^[A-Z]{2,5}$")
            levels += ["na"] if len(codes) and codes.all() else []
        return _among(self._keys, levels)

    @cached_property
    def _encoded(self) -> Any:
        return _whole(self.text).dictionary_encode()

    @cached_property
    def _tidy(self) -> Any:
        return self._amended(self._encoded.dictionary, _UNTIDY, tidy)

    @cached_property
    def _keys(self) -> Any:
        keys = pc.ascii_lower(self._encoded.dictionary)
        keys = pc.if_else(_matches(keys, r"[a-z]\.$"), pc.utf8_slice_codeunits(keys, 0, -1), keys)
        return self._amended(keys, _UNTIDY + r"|\d[.,]0$", key)

    def _amended(self, results: Any, odd: str, function: Callable[[str], str]) -> Any:
        """Put a function's own result in place of the quick one, where the spelling is odd."""
        mask = _matches(spellings := self._encoded.dictionary, odd)
        amended = [function(text) for text in spellings.filter(mask).to_pylist()]
        return pc.replace_with_mask(results, mask, pa.array(amended, results.type))

    @cached_property
    def _filled(self) -> Any:
        """The cells, with null for the usual spellings of a missing value."""
        blank = pc.is_in(
            cells := _whole(self.text), pa.array([*_COMMON_MARKS, *self.missing_codes])
        )
        return pc.if_else(blank, None, cells) if blank.true_count else cells

    @cached_property
    def _typed(self) -> bytes:
        """The filled cells, one to a line, but for stored numbers with a point."""
        cells = self._filled.drop_null()
        if self.stored:
            cells = pa.array(
                [
                    text
                    for text in cells.unique().to_pylist()
                    if "." not in text or text not in self.stored
                ],
                cells.type,
            )
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\n")
        return bytes(lines[0].as_buffer())

    @cached_property
    def _plain(self) -> Floats | None:
        """The cells' values if all are numbers with no thousands separators, which is quick."""
        if len(self.marks) > 1 or self._typed.translate(None, _PLAIN):
            return None
        cells = pc.replace_substring(self._filled, ",", ".") if self.marks == "," else self._filled
        cells = pc.ascii_trim_whitespace(cells) if b" " in self._typed else cells
        try:
            cells[:100].cast(pa.float64())  # a cast goes on past its errors, and slowly
            return self._known(np.asarray(cells.cast(pa.float64())))
        except pa.ArrowInvalid:
            return None

    def _known(self, values: Floats) -> Floats | None:
        """Return finite values with NaN for the missing codes, or None if any is infinite."""
        if codes := self._missing_values:
            values = np.where(np.isin(values, codes), np.nan, values)
        return None if np.isinf(values).any() else values

    @cached_property
    def _missing_values(self) -> list[Any]:
        found = filter(None, map(number, self.missing_codes))
        return [read.comma if read.point is None else read.point for read in found]

    @cached_property
    def _numbers(self) -> dict[int, Number]:
        """The readings of each spelling that is a number."""
        likely = np.flatnonzero(~_matches(self._tidy, "[a-df-zA-DF-Z:/]"))
        texts = self._encoded.dictionary.take(likely).to_pylist()
        found = (Number(float(t), float(t)) if t in self.stored else number(t) for t in texts)
        return {i: read for i, read in zip(likely.tolist(), found, strict=True) if read}

    def _value(self, spelling: int, found: Number, marks: dict[str, str]) -> float:
        readings = {value for value in (found.point, found.comma) if value is not None}
        if len(readings) == 1:
            return readings.pop()
        mark = marks.get("," if "," in self.spellings[spelling] else ".")
        value = {".": found.point, ",": found.comma}.get(mark or "")
        if value is None:
            raise ValueError(
                f"{self.where(spelling)}, which could be {min(readings):g} or {max(readings):g}. "
                + advice("Name the decimal mark with `decimal='point'` or `decimal='comma'`.")
            )
        return value


def _whole(cells: Any) -> Any:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _matches(texts: Any, pattern: str) -> Array:
    return np.array(pc.match_substring_regex(texts, pattern), dtype=bool)


def _among(texts: Any, values: list[str]) -> Array:
    return np.array(pc.is_in(texts, pa.array(values, texts.type)), dtype=bool)
