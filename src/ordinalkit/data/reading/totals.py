"""Find the rows among the data that sum other rows. "Total" may also be a category."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.grid import Grid, Piece, Pieces
from ordinalkit.data.reading.strings import is_filled, matches, run_together
from ordinalkit.data.spelling import number

_WORDS = ("total", "totaal", "summe", "gesamt")
_LABEL = rf"(?i)^\s*(?:sub-?)?(?:{'|'.join(_WORDS)})|(?:{'|'.join(_WORDS)})[es]?:?\s*$"
_LABEL_COLUMNS = 3
_FIRST_JUDGED = 20
_ROUNDING = 1e-3


class _Sums:
    """What one column shows, piece by piece, about the rows that are labelled as totals."""

    def __init__(self) -> None:
        self.is_numeric, self.only_labelled_are_blank = True, True
        self.total, self.largest = 0.0, 0.0  # of the other rows
        self.own: list[Floats] = []
        self.above: list[Floats] = []

    def add(self, column: Column, labelled: Array) -> None:
        self.only_labelled_are_blank &= bool(np.all(is_filled(column.text) != labelled))
        if not self.is_numeric or (values := _numbers(column)) is None:
            self.is_numeric = False
            return
        running = self.total + np.cumsum(np.where(labelled, 0, np.nan_to_num(values)))
        self.own.append(values[labelled])
        self.above.append(running[labelled])
        self.total = running[-1]
        self.largest = np.nanmax(abs(values[~labelled]), initial=self.largest)


class _Verdict(NamedTuple):
    """Whether the labelled rows are unlike data, their numbers, and which of them add up."""

    are_summaries: bool
    numbers: Ints
    add_up: Array


def label_columns(grid: Grid) -> set[int]:
    """Return those of the first columns that have a word such as "total" in some cell."""
    texts = (run_together(grid.column(i)).lower() for i in range(_LABEL_COLUMNS))
    return {i for i, text in enumerate(texts) if any(word.encode() in text for word in _WORDS)}


def find_totals(pieces: Pieces, labels: set[int], width: int) -> tuple[Ints, Ints]:
    """Return the numbers of the rows that are totals, and of those that may be but don't add up.

    `labels` are the `label_columns`.
    """
    none = np.zeros(0, np.intp)
    counts = [(marks.sum(), len(marks)) for _, marks in _labelled(pieces, labels)] if labels else []
    n_labelled, n_rows = np.sum([(0, 0), *counts], axis=0)
    if n_labelled in (0, n_rows):
        return none, none
    others = [i for i in range(width) if i not in labels]
    if n_labelled > _FIRST_JUDGED:  # spare a long table with such a category the whole test
        first = _judged(_labelled(pieces, labels, _FIRST_JUDGED), others)
        if not first.are_summaries:
            return none, none
    are_summaries, numbers, add_up = _judged(_labelled(pieces, labels), others)
    return (numbers[add_up], numbers[~add_up]) if are_summaries else (none, none)


def _labelled(
    pieces: Pieces, labels: set[int], most: int | None = None
) -> Iterator[tuple[Piece, Array]]:
    """Mark each piece's labelled rows. With `most`, stop before the one after so many."""
    for piece in pieces():
        marks = np.any([matches(piece.cells(i), _LABEL) for i in labels], axis=0)
        if most is not None:
            if marks.sum() > most:
                if end := np.flatnonzero(marks)[most]:
                    yield piece.only(slice(end)), marks[:end]
                return
            most -= marks.sum()
        yield piece, marks


def _judged(pieces: Iterator[tuple[Piece, Array]], columns: list[int]) -> _Verdict:
    """The rows are summaries if most add up, or if all lack a cell that every other row has."""
    found, sums = [], {i: _Sums() for i in columns}
    for piece, labelled in pieces:
        found.append(piece.numbers[labelled])
        for i, own in sums.items():
            own.add(Column("", piece.cells(i), piece.places), labelled)
    numbers = np.concatenate(found)
    n_numbers, n_sums = np.zeros((2, len(numbers)), dtype=int)
    for own in sums.values():
        if own.is_numeric:
            n_numbers += ~np.isnan(np.concatenate(own.own))
            n_sums += _are_sums(own)
    lack_cells = any(own.only_labelled_are_blank for own in sums.values())
    add_up = (n_sums > 0) & (n_sums >= np.minimum(n_numbers / 2, 2))
    return _Verdict(bool(add_up.mean() > 0.5 or (lack_cells and n_numbers.all())), numbers, add_up)


def _are_sums(column: _Sums) -> Array:
    """Compare each labelled value with the sums of its group, of all above it, and of all."""
    above, own = np.concatenate(column.above), np.concatenate(column.own)
    sums = np.diff(above, prepend=0), np.diff(above, append=column.total), above, column.total
    agrees = [np.isclose(own, each, rtol=_ROUNDING, atol=0) for each in sums]
    # A value like any other row's may equal a short sum by chance, unless all such values do.
    stands_out = abs(own) > column.largest
    found = np.any(agrees, axis=0) & (own != 0)
    return np.asarray(found & (stands_out | (found.sum() > 1)))


def _numbers(column: Column) -> Floats | None:
    if (plain := column.plain_values()) is not None or not column.is_numeric():
        return plain
    found = [number(text) for text in column.spellings]
    has_commas = column.decimal_marks == {","}
    values = [read and (read.comma if has_commas else read.point) for read in found]
    return np.array(values, dtype=float)[column.codes]
