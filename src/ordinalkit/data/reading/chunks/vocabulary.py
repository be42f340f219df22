"""A whole column's spellings, in bounded memory, and the chunk that is judged by them."""

from collections.abc import Set
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit.core.caching import cached_property
from ordinalkit.core.types import Floats, Ints
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.spellings import TOP
from ordinalkit.data.reading.strings import whole

#: The spellings that are kept as they come, and the further ones that are kept for their pattern.
MOST_SPELLINGS, MOST_PATTERNS = 2 * TOP, 5000

_DIGITS_ALIKE = bytes.maketrans(b"012345678", b"9" * 9)
_DAY_AND_MONTH = 5  # characters


class Vocabulary:
    """A column's distinct `spellings` in order of appearance, their `counts` and `first_rows`.

    Past `MOST_SPELLINGS`, one cell stands for all of its pattern, such as 9,999.99. So a word, a
    unit, a decimal comma or a day over 12 is still seen, wherever in the file it is.
    """

    def __init__(self) -> None:
        self.spellings = self.first_cells = self._patterns = pa.array([], pa.string())
        self.counts: Ints = np.zeros(0, np.intp)
        self.first_rows: Ints = np.zeros(0, np.intp)
        self.n_rows = 0
        #: What `Column.decimal_marks` has found, for each list of missing codes.
        self.decimal_marks: dict[tuple[str, ...], set[str]] = {}

    def add(self, cells: Any, rows: Ints) -> None:
        """Take in the next cells, and their rows' numbers."""
        cells = whole(cells).fill_null("")
        if self.n_rows < TOP:
            self.first_cells = pa.concat_arrays([self.first_cells, cells[: TOP - self.n_rows]])
        self.n_rows += len(cells)
        places = _places(cells, self.spellings)
        if (places < 0).any() and (room := MOST_SPELLINGS - len(self.spellings)) > 0:
            new = np.flatnonzero(places < 0)
            self._keep(cells, rows, new[_firsts(cells.take(new))[:room]])
            places = _places(cells, self.spellings)
        if (places < 0).any() and (room := MOST_PATTERNS - len(self._patterns)) > 0:
            others = np.flatnonzero(places < 0)
            patterns = self._patterns_of(cells.take(others))
            new = np.flatnonzero(_places(patterns, self._patterns) < 0)
            new = new[_firsts(patterns.take(new))[:room]]
            self._patterns = pa.concat_arrays([self._patterns, patterns.take(new)])
            self._keep(cells, rows, others[new])
            found = _places(patterns, self._patterns)
            places[others] = np.where(found < 0, -1, MOST_SPELLINGS + found)
        self.counts += np.bincount(places[places >= 0], minlength=len(self.counts))

    def respelt(self, spellings: Any) -> "Vocabulary":
        """Return the vocabulary with other text in place of each spelling."""
        changed, encoded = Vocabulary(), spellings.dictionary_encode()
        changed.spellings, changed.n_rows = encoded.dictionary, self.n_rows
        changed.counts = np.bincount(encoded.indices, self.counts).astype(np.intp)
        changed.first_rows = self.first_rows[_firsts(spellings)]
        changed.first_cells = spellings.take(pc.index_in(self.first_cells, self.spellings))
        return changed

    def _keep(self, cells: Any, rows: Ints, places: Ints) -> None:
        self.spellings = pa.concat_arrays([self.spellings, cells.take(places)])
        self.first_rows = np.append(self.first_rows, rows[places])
        self.counts = np.pad(self.counts, (0, len(places)))

    def _patterns_of(self, cells: Any) -> Any:
        """Make all digits alike, but for a number's first, and a date's day and month."""
        validity, offsets, data = cells.buffers()
        alike = pa.py_buffer(data.to_pybytes().translate(_DIGITS_ALIKE))
        shapes = pa.Array.from_buffers(pa.string(), len(cells), [validity, offsets, alike])
        n_kept = _DAY_AND_MONTH if self._holds_dates else 1
        starts = pc.utf8_slice_codeunits(pc.ascii_ltrim(cells, "+- "), 0, n_kept)
        return pc.binary_join_element_wise(starts, shapes, "")

    @cached_property
    def _holds_dates(self) -> bool:
        return Column("", self.spellings, self.first_rows).is_dates()


class ChunkColumn(Column):
    """Some rows of a column of text.

    Its spellings and their counts are the whole column's, and so is all that is judged from them.
    Any of its own that the vocabulary lacks come last, with a count of 0.
    """

    def __init__(
        self,
        name: str,
        text: Any,
        rows: Any,
        vocabulary: Vocabulary,
        stored: Set[str] = frozenset(),
    ) -> None:
        super().__init__(name, text, rows, stored=stored)
        self._vocabulary = vocabulary

    @property
    def cells(self) -> Any:
        source = self.original or self
        text = source.text if source.written is None else source.written
        return pd.array(text.fill_null(""), dtype=pd.StringDtype("pyarrow", np.nan))

    @cached_property
    def counts(self) -> Ints:
        counts = self._vocabulary.counts
        return np.pad(counts, (0, len(self._encoded.dictionary) - len(counts)))

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Every chunk asks this of every column, used or not, so it is worked out once."""
        found, codes = self._vocabulary.decimal_marks, tuple(self.missing_codes)
        if codes not in found:
            found[codes] = super().decimal_marks
        return found[codes]

    @property
    def succession(self) -> Ints:
        return np.arange(len(self._vocabulary.counts))

    def respelt(self, spellings: list[str], declared: list[str] | None, stored: Set[str]) -> Column:
        new = pa.array(spellings, pa.string())
        vocabulary = self._vocabulary.respelt(new[: len(self._vocabulary.counts)])
        return ChunkColumn(self.name, new.take(self.codes), self.rows, vocabulary, stored)

    @cached_property
    def _encoded(self) -> Any:
        known = self._vocabulary.spellings
        encoded = pa.concat_arrays([known, whole(self.text).fill_null("")]).dictionary_encode()
        return encoded[len(known) :]

    @cached_property
    def _parsed(self) -> tuple[Any, Floats, str] | None:
        """The cells are plain numbers only if the whole column's are, and have its marks."""
        known = self._vocabulary.spellings
        cells = pa.concat_arrays([known, whole(self.text)])
        together = Column(self.name, cells, range(len(cells)))
        together.missing_codes = self.missing_codes
        if (parsed := together._parsed) is None:
            return None
        return parsed[0], parsed[1][len(known) :], parsed[2]

    def _first_row(self, spelling: int) -> int:
        rows = self._vocabulary.first_rows
        return int(rows[spelling]) if spelling < len(rows) else super()._first_row(spelling)

    def _first_cells(self) -> Any:
        return self._vocabulary.first_cells

    def _is_long(self) -> bool:
        return self._vocabulary.n_rows > TOP


def _places(cells: Any, known: Any) -> Ints:
    return np.array(pc.index_in(cells, known).fill_null(-1), dtype=np.intp)


def _firsts(cells: Any) -> Ints:
    """Return the place at which each distinct cell first occurs, in rising order."""
    return np.asarray(pc.index_in(cells.unique(), cells), dtype=np.intp)
