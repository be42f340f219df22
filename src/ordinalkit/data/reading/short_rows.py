"""Tell rows that omit their trailing blanks from rows that have lost a cell."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from ordinalkit.data.reading.cells import is_date, is_missing
from ordinalkit.data.reading.grid import Piece, Pieces
from ordinalkit.data.spelling import key, number

_MOST_JUDGED = 2000
_FEWEST_FOR_A_HABIT = 3
_FEWEST_FOR_A_RANGE = 20
_FOREIGN, _POSSIBLE, _SEEN = range(3)


class ShortRows:
    """Judges the rows of a table that have fewer cells than its `width`.

    A lost cell moves the row's last one to the left. So that cell must suit its own column better
    than a later one or, if the file often omits blanks, must suit it at all. The last line may be
    cut anywhere, so another row must be as short.

    Attributes
    ----------
    cut : tuple of int, optional
        The last row's number and its cells' count, if the file seems to be cut short.
    """

    def __init__(self, pieces: Pieces, width: int) -> None:
        self._pieces, self._width = pieces, width
        counts, full, n_full = np.zeros(width + 1, dtype=np.intp), [], 0
        for piece in pieces():
            counts += np.bincount(np.minimum(piece.widths, width), minlength=width + 1)
            if n_full < _MOST_JUDGED:
                full.append(piece.only(piece.widths >= width).only(slice(_MOST_JUDGED - n_full)))
                n_full += len(full[-1].places)
                full = [each for each in full if len(each.places)]
            last_row, last_width = int(piece.numbers[-1]), int(piece.widths[-1])
        is_cut = last_width < width and counts[: last_width + 1].sum() == 1
        self.cut = (last_row, last_width) if is_cut else None
        self._is_habit = counts[:width].sum() >= max(_FEWEST_FOR_A_HABIT, counts.sum() / 100)

        def cells(i: int) -> list[str]:
            return [cell for piece in full for cell in piece.cells(i).drop_null().to_pylist()]

        self._suits = cache(lambda i: _suitability(cells(i)))

    def first_damaged(self) -> tuple[int, int] | None:
        """Return the number and the width of a row that may lack more than trailing blanks."""
        n_left = _MOST_JUDGED
        for piece in () if self.cut else self._pieces():
            short = piece.only(piece.widths < self._width).only(slice(n_left))
            if found := next(self.damaged(short), None):
                return found
            if not (n_left := n_left - len(short.places)):
                break
        return self.cut

    def damaged(self, piece: Piece) -> Iterator[tuple[int, int]]:
        """Yield the number and the width of each such row in a piece."""
        for row_number, row in piece.only(piece.widths < self._width).rows().items():
            if (row_number, len(row)) == self.cut or self._has_lost_a_cell(row):
                yield row_number, len(row)

    def _has_lost_a_cell(self, row: list[str]) -> bool:
        if is_missing(last := row[-1]):
            return not self._is_habit
        own = self._suits(len(row) - 1)(last)
        if own != _FOREIGN and self._is_habit:
            return False
        later = max(self._suits(self._width - 1)(last), self._suits(len(row))(last))
        return later != _FOREIGN and later >= own


def _suitability(cells: list[str]) -> Callable[[str], int]:
    """Return a function that says how well a cell suits a column."""
    cells = [cell for cell in cells if not is_missing(cell)]
    seen = set(map(key, cells))
    kinds = set(map(_kind, seen))
    values = [value for value in map(_value, seen) if value is not None]
    lowest, highest = min(values, default=0), max(values, default=0)
    is_known = len(cells) >= _FEWEST_FOR_A_RANGE
    has_levels = is_known and 4 * len(seen) <= len(cells)
    margin = (highest - lowest) / 4 if is_known else np.inf

    def suitability(cell: str) -> int:
        if has_levels and key(cell) in seen:
            return _SEEN
        if _kind(cell) not in kinds:
            return _FOREIGN
        if (value := _value(cell)) is not None:
            return _POSSIBLE if lowest - margin <= value <= highest + margin else _FOREIGN
        return _FOREIGN if has_levels and _kind(cell) == "word" else _POSSIBLE

    return suitability


def _value(cell: str) -> float | None:
    found = number(cell)
    return None if found is None else found.comma if found.point is None else found.point


def _kind(cell: str) -> str:
    return "number" if number(cell) else "date" if is_date(cell) else "word"
