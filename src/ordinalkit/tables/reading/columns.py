"""Read a column of text as numbers or as categories."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ordinalkit._types import Array, Floats, Ints
from ordinalkit.preprocessing.spelling import Number, StoredNumber, key, number, tidy
from ordinalkit.tables.reading.cells import is_date, is_missing

_PLAIN = re.compile(r"[0-9eE+\-., \n]*")
_SURE_POINT = re.compile(r"\.(?!\d{3}\b)|(?<![\d.])(?:0|\d{4,})?\.")
_COMMON_MARKS = frozenset({"", "NA", "?", "NaN", "nan"})


@dataclass
class Column:
    """One column of a file. Each distinct spelling is examined once.

    `rows` has each cell's row number in the file, and `declared` an ARFF file's nominal values.
    """

    name: str
    cells: Sequence[str]
    rows: Sequence[int]
    declared: list[str] | None = None

    @cached_property
    def spellings(self) -> list[str]:
        """The distinct cells, in order of appearance."""
        return list(dict.fromkeys(self.cells))

    @cached_property
    def codes(self) -> Ints:
        """Each cell's place among the spellings."""
        place = {text: i for i, text in enumerate(self.spellings)}
        return np.fromiter(map(place.__getitem__, self.cells), np.intp, len(self.cells))

    @cached_property
    def counts(self) -> Ints:
        """How many cells have each spelling."""
        return np.bincount(self.codes)

    @cached_property
    def missing(self) -> Array:
        """Whether each spelling stands for a missing value."""
        if self._plain is not None:
            return np.isnan(self._plain)
        return np.array([is_missing(text) for text in self.spellings])

    def where(self, spelling: int) -> str:
        """Describe the first cell with a spelling, for a message."""
        row = self.rows[int(np.argmax(self.codes == spelling))]
        return f"Row {row} has {tidy(self.spellings[spelling])[:60]!r} in the column {self.name!r}"

    def is_numeric(self) -> bool:
        """Tell whether numbers prevail, so that any word among them is a mistake."""
        if self._plain is not None:
            return True
        numbers = np.array([found is not None for found in self._numbers])
        words = ~numbers & ~self.missing
        if numbers.sum() >= 10 and words.sum() <= 3:
            return True
        return bool(self.counts[numbers].sum() > self.counts[words].sum() or not words.any())

    def is_codes(self) -> bool:
        """Tell whether the cells are digits with leading zeros, or too many for a float."""
        text = "\n".join(self.spellings)
        if re.search(r"(?m)^ *\d{16,} *$", text) and not self._mark:
            return True
        padded = re.findall(r"(?m)^ *0\d\d+ *$", text)
        if not padded:
            return False
        cells = [tidy(self.spellings[i]) for i in np.flatnonzero(~self.missing)]
        one_width = len(set(map(len, cells))) == 1 and len(cells[0]) > 3
        return all(map(str.isalnum, cells)) and (one_width or len(padded) > 2)

    def is_dates(self) -> bool:
        """Tell whether most cells are dates or times of day."""
        if self._plain is not None:
            return False
        filled = np.flatnonzero(~self.missing)[:500]
        dates = [i for i in filled if is_date(self.spellings[i])]
        return bool(2 * self.counts[dates].sum() > self.counts[filled].sum())

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some cell proves: "12,5" does, and "1,250" does not."""
        if self._plain is not None:
            typed = "\n".join(s for s in self.spellings if not isinstance(s, StoredNumber))
            return {self._mark} if _SURE_POINT.search(typed.replace(",", ".")) else set()
        if self.is_dates() or not self.is_numeric():
            return set()
        return {
            "." if found.comma is None else ","
            for found in self._numbers
            if found and None in (found.point, found.comma)
        }

    def numbers(self, marks: dict[str, str], remedy: str) -> Floats:
        """Return each cell's value, or NaN where it is missing.

        `marks` says which decimal mark to assume for "1.250" (under ".") and for "1,250" (under
        ","). An error about a word ends with `remedy`.
        """
        if self._plain is not None and marks.get(self._mark, "") == self._mark:
            return self._plain[self.codes]
        values = np.full(len(self.spellings), np.nan)
        unit = None
        for i in np.flatnonzero(~self.missing).tolist():
            if (found := self._numbers[i]) is None:
                raise ValueError(f"{self.where(i)}, which is not a number. {remedy}")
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
        keys = [key(text) for text in self.spellings]
        present = ~self.missing | self._marks_that_are_levels(keys)
        uses: dict[str, Counter[str]] = {key(level): Counter() for level in self.declared or ()}
        for i in np.flatnonzero(present):
            uses.setdefault(keys[i], Counter())[tidy(self.spellings[i])] += self.counts[i]
        names = {k: spelt.most_common(1)[0][0] for k, spelt in uses.items() if spelt}
        if not self.declared and all(re.fullmatch(r"-?\d+(\.\d+)?", k) for k in names):
            names = {k: names[k] for k in sorted(names, key=float)}
        place = {k: i for i, k in enumerate(names)}
        codes = np.array([place.get(k, -1) for k in keys], dtype=np.intp)[self.codes]
        merged = [
            f"{text!r} as {name!r}" for k, name in names.items() for text in uses[k] if text != name
        ]
        return pd.Categorical.from_codes(codes, pd.Index(names.values(), dtype=object)), merged

    def _marks_that_are_levels(self, keys: list[str]) -> Array:
        """Find "-" beside "+", "NA" among codes such as "EU", and whatever is declared."""
        levels = {key(level) for level in self.declared or ()}
        if "+" in keys:
            levels |= {"-", "--", "---"}
        others = [tidy(self.spellings[i]) for i in np.flatnonzero(~self.missing)]
        if "NA" in self.spellings and others and not {"yes", "true"} & set(keys):
            levels |= {"na"} if all(re.fullmatch("[A-Z]{2,5}", text) for text in others) else set()
        return np.array([k in levels for k in keys])

    @cached_property
    def _mark(self) -> str:
        """The points and commas that occur in the column: neither, one or both."""
        text = "".join(self.spellings)
        return "".join(mark for mark in ".," if mark in text)

    @cached_property
    def _plain(self) -> Floats | None:
        """The spellings' values if all are numbers with no thousands separators, which is quick."""
        filled = [text for text in self.spellings if text not in _COMMON_MARKS]
        if len(self._mark) > 1 or not _PLAIN.fullmatch("\n".join(filled)):
            return None
        pointed = (np.nan if s in _COMMON_MARKS else s.replace(",", ".") for s in self.spellings)
        try:
            values = np.array(list(map(float, pointed)))
        except ValueError:
            return None
        return None if np.isinf(values).any() else values

    @cached_property
    def _numbers(self) -> list[Number | None]:
        return [number(text) for text in self.spellings]

    def _value(self, spelling: int, found: Number, marks: dict[str, str]) -> float:
        readings = {value for value in (found.point, found.comma) if value is not None}
        if len(readings) == 1:
            return readings.pop()
        mark = marks.get("," if "," in self.spellings[spelling] else ".")
        value = {".": found.point, ",": found.comma}.get(mark or "")
        if value is None:
            raise ValueError(
                f"{self.where(spelling)}, which could be {min(readings):g} or {max(readings):g}. "
                "Name the decimal mark with --decimal point or --decimal comma."
            )
        return value
