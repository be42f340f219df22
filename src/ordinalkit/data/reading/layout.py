"""Find the table among a file's rows, and leave out the rows that are not data.

The rows are judged in passes over pieces, so a file need not fit in memory. A small one is a piece.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.reading import header as top_rows
from ordinalkit.data.reading.bad_rows import BadRows
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.grid import UNCOMPUTED, Grid, Piece, Pieces
from ordinalkit.data.reading.header import SAMPLE, Row
from ordinalkit.data.reading.short_rows import ShortRows
from ordinalkit.data.reading.strings import among, is_filled
from ordinalkit.data.reading.totals import find_totals, label_columns
from ordinalkit.data.spelling import key, tidy


class FoundTable(NamedTuple):
    """The columns by tidy and distinct names, and the header as written, if the file has one.

    `titles` has each column's name together with the question or the group's name above it.
    `bad_rows` says what is wrong with each row that has the wrong number of cells, by its number.
    """

    columns: dict[str, Column]
    header: Row | None
    titles: dict[str, str]
    separator: str | None
    notices: list[str]
    bad_rows: Mapping[int, str]


class UncomputedColumn(Column):
    """A workbook's column with formulas that have no value. It is refused only if it is read."""

    def __init__(self, shown: Column, error: ValueError) -> None:
        self._shown, self._error = shown, error
        self.name, self.rows = shown.name, shown.rows
        self.declared, self.stored, self.missing_codes = None, shown.stored, []

    @property
    def text(self) -> Any:
        raise self._error

    @property
    def cells(self) -> Array:
        """The cells, for copying beside predictions."""
        return self._shown.cells

    @property
    def decimal_marks(self) -> set[str]:
        return set()


class _Tally:
    """Counts some rows, and keeps the numbers of the first few, for a message."""

    def __init__(self, numbers: Any = ()) -> None:
        self.first: list[int] = []
        self.count = 0
        self.add(numbers)

    def add(self, numbers: Any) -> None:
        self.first = [*self.first, *map(int, numbers[:5])][:5]
        self.count += len(numbers)

    def __str__(self) -> str:
        """Spell the rows as "row 3" or "rows 3, 4, 5, 6, 7 and 20 more"."""
        more = f" and {self.count - 5} more" if self.count > 5 else ""
        return f"rows {listing(self.first)}{more}" if self.count > 1 else f"row {self.first[0]}"


def find_table(
    grid: Grid, name: str, header_row: int | None, *, keeps_bad_rows: bool = False
) -> FoundTable:
    """Return the table of a file that is in memory."""
    whole = [Piece.of(grid)]
    layout = Layout(lambda: whole, name, header_row, grid, keeps_bad_rows=keeps_bad_rows)
    (piece,) = layout.data()
    columns: dict[str, Column] = {}
    numbers = piece.numbers
    for i, own in layout.names.items():
        columns[own] = Column(own, piece.cells(i), numbers, grid.levels.get(i), grid.stored)
        uncomputed = np.array(grid.uncomputed.get(i, ()), dtype=np.intp)
        if len(uncomputed) and (layout.header is None or layout.header[i] == UNCOMPUTED):
            _refuse_uncomputed_top(uncomputed, piece.places, layout.header, name)
        if len(uncomputed) and len(in_data := np.intersect1d(uncomputed, piece.places)):
            error = _uncomputed_error(name, f"{_Tally(in_data + 1)} of the column {own!r}")
            columns[own] = UncomputedColumn(columns[own], error)
    return layout.table(columns, layout.bad_rows(piece))


class Layout:
    """Separates the data from titles, units, totals and blanks, and says what was skipped.

    `about` is a grid with what the file declares: its separator, any names, and notices. With
    `keeps_bad_rows`, a row with the wrong number of cells is not refused, and `bad_rows` finds it.

    Attributes
    ----------
    header : list of str, optional
    names : dict
        The name of each column that has one or any cells, by its place.
    n_rows : int
        The rows of data.
    """

    def __init__(
        self,
        pieces: Pieces,
        name: str,
        header_row: int | None,
        about: Grid,
        *,
        keeps_bad_rows: bool = False,
    ) -> None:
        self._pieces, self._name, self._keeps_bad_rows = pieces, name, keeps_bad_rows
        self._separator, self._notices = about.separator, about.notices
        self.header, self._above = about.names, Row()
        self._start, self._stop = 1, np.iinfo(np.intp).max  # the numbers of the rows of data
        self._totals: Ints = np.zeros(0, np.intp)
        self._repeated: Row | None = None
        self._short_rows: ShortRows | None = None
        if not any(len(piece.places) for piece in pieces()):
            raise ValueError(f"{name} is empty: it has no rows of data. Export the table again.")
        if self.header is None:
            self._trim(header_row)
        self._repeated = self.header
        if self.header and self._has_row_names(len(self.header)):
            self.header = ["", *self.header]
        self._width = len(self.header) if self.header else self._commonest_width()
        self._check_rows()

    def data(self, repeats: Callable[[Ints], Any] = len) -> Iterator[Piece]:
        """Yield the rows of data. `repeats` gets the numbers of the rows that repeat the header."""
        for piece in self._pieces():
            piece = piece.only(slice(*np.searchsorted(piece.numbers, [self._start, self._stop])))
            if len(self._totals):
                piece = piece.only(~np.isin(piece.numbers, self._totals))
            if self._repeated and len(copies := _copies(self._repeated, piece).numbers):
                repeats(copies)
                piece = piece.only(~np.isin(piece.numbers, copies))
            if len(piece.places):
                yield piece

    def bad_rows(self, piece: Piece) -> dict[int, str]:
        """Say what is wrong with each row that has the wrong number of cells, by its number."""
        if not self._keeps_bad_rows:
            return {}
        wrong = piece.only(self._has_wrong_width(piece))
        widths = dict(zip(wrong.numbers.tolist(), wrong.widths.tolist(), strict=True))
        if self._short_rows is not None:
            widths.update(self._short_rows.damaged(piece))
        return {row: f"The row {self._has_cells(width)}." for row, width in widths.items()}

    def table(self, columns: dict[str, Column], bad_rows: Mapping[int, str]) -> FoundTable:
        """Return the table of some rows' columns. The cells of `bad_rows` are read as blanks."""
        header, above = self.header, self._above
        for column in columns.values() if bad_rows else ():
            if not isinstance(column, UncomputedColumn):
                column.written = column.text
                column.text = pc.if_else(np.isin(column.rows, list(bad_rows)), None, column.text)
        titles = top_rows.under_questions(above, header) if above and header else []
        return FoundTable(
            columns,
            header and [header[i] for i in self.names],
            {name: tidy(titles[i]) for i, name in self.names.items() if titles},
            self._separator,
            list(self._notices),
            bad_rows,
        )

    def _trim(self, header_row: int | None) -> None:
        """Find the header and the rows of data, judged from both ends, and any totals."""
        before, first, last, labels = list[int](), dict[int, Row](), dict[int, Row](), set[int]()
        for piece in self._pieces():
            labels |= label_columns(piece.grid)
            n_before = np.searchsorted(piece.numbers, header_row or 1)
            before += piece.numbers[:n_before].tolist()
            piece = piece.only(slice(n_before, None))
            first |= piece.only(slice(SAMPLE + 20 - len(first))).rows()
            last |= piece.only(slice(-2 * SAMPLE, None)).rows()
            last = dict(list(last.items())[-2 * SAMPLE :])
        if header_row and header_row not in first:
            row = f"Row {header_row} of {self._name} is blank or past the end. "
            raise ValueError(row + advice("Give `header` the row that names the columns."))
        numbers, rows = list(first | last), list((first | last).values())
        given = None if header_row is None else header_row > 0
        self.header, top, below, start = top_rows.find_header(rows, given)
        end = len(rows)
        while end - start > 1 and top_rows.is_footer(rows, numbers, end - 1):
            end -= 1
        before += numbers[:top]
        if below - top > 1:
            together = _Tally(numbers[top:below])
            self._notices.append(f"Took the columns' names from {together} together.")
        self._note_skipped(before, "above the table")
        self._note_skipped(numbers[below:start], "as units or descriptions of the columns")
        self._note_skipped(numbers[end:], "as totals or notes below the table", last | first)
        if header_row is None or self.header is None:
            data = rows[start:end]
            self._notices += top_rows.doubts_about(self.header, data, numbers[top], self._name)
        self._above = self._row(before[-1]) if before else []
        self._start, self._stop = ([*numbers, numbers[-1] + 1][i] for i in (start, end))
        self._leave_out_totals(labels, max(map(len, rows)))

    def _row(self, number: int) -> Row:
        found = (piece.only(piece.numbers == number).rows() for piece in self._pieces())
        return next(filter(None, found))[number]

    def _note_skipped(self, numbers: Any, why: str, known: Mapping[int, Row] = {}) -> None:
        if len(numbers):
            row = known.get(numbers[0]) or self._row(numbers[0])
            opening = next(filter(None, map(tidy, row)), "")[:40]
            self._notices.append(f"Skipped {_Tally(numbers)} ({opening!r}) {why}.")

    def _leave_out_totals(self, labels: set[int], width: int) -> None:
        """Leave out the rows that sum others, and refuse those that only seem to."""
        self._totals, doubtful = find_totals(self.data, labels, width)
        if len(doubtful):
            raise ValueError(
                f"{self._name} seems to have totals among its data, in {_Tally(doubtful)}, but "
                "they are not the sums of other rows. Delete them or, if they are data, rename "
                "their label."
            )
        self._note_skipped(self._totals, "as the sums of other rows")

    def _has_row_names(self, n_names: int) -> bool:
        """Recognise R's write.table, which numbers the rows and gives the numbers no header."""
        n_rows, is_wider = 0, False
        for piece in self.data():
            expected = map(str, range(n_rows + 1, n_rows + len(piece.places) + 1))
            if np.any(piece.widths != n_names + 1) or piece.cells(0).to_pylist() != [*expected]:
                return False
            n_rows += len(piece.places)
            is_wider |= piece.filled_widths.max() > n_names
        return n_rows > 2 and is_wider

    def _commonest_width(self) -> int:
        widths = Counter[int]()
        for piece in self.data():
            widths.update(piece.widths.tolist())
        return widths.most_common(1)[0][0]

    def _check_rows(self) -> None:
        """Count the rows, refuse any of the wrong width, and find the columns that are filled."""
        written = self.header or [""] * self._width
        kept = {i for i, cell in enumerate(written) if tidy(cell)}
        named = max((i + 1 for i, cell in enumerate(written) if cell.strip()), default=self._width)
        repeats, short, self.n_rows = _Tally(), _Tally(), 0
        for piece in self.data(repeats.add):
            self.n_rows += len(piece.places)
            if not self._keeps_bad_rows:
                self._refuse_wrong_widths(piece)
            short.add(piece.numbers[piece.widths < named])
            kept |= {i for i in {*range(self._width)} - kept if is_filled(piece.cells(i)).any()}
        if repeats.count:
            self._notices.append(f"Skipped {repeats}, where the header is repeated.")
        if not self.n_rows:
            raise ValueError(
                f"{self._name} has a header, but no rows of data. Export the table again."
            )
        if short.count and self._separator is not None:
            self._short_rows = ShortRows(self.data, named)
            if self._keeps_bad_rows:
                short = _Tally()
                for piece in self.data():
                    numbers = piece.numbers[piece.widths < named]
                    short.add(numbers[~np.isin(numbers, list(self.bad_rows(piece)))])
            else:
                self._refuse_lost_cells(self._short_rows, named)
        if short.count:
            blank = "the last columns count as blank"
            self._notices.append(f"There are too few cells in {short}; {blank}.")
        names = _names([written[i] for i in sorted(kept)], self._notices)
        self.names = dict(zip(sorted(kept), names, strict=True))

    def _has_wrong_width(self, piece: Piece) -> Array:
        """Mark rows that are too long, or too short where spaces can't show which cell is blank."""
        too_long = piece.filled_widths > self._width
        return too_long | (piece.widths < self._width) if self._separator == " " else too_long

    def _has_cells(self, count: int, width: int | None = None) -> str:
        return f"has {count} cells, but the table has {width or self._width} columns"

    def _refuse_wrong_widths(self, piece: Piece) -> None:
        if len((wrong := piece.only(self._has_wrong_width(piece))).places):
            too_many = "Put quotes around any cell that contains the separator, or correct the row."
            raise BadRows(
                f"Row {wrong.numbers[0]} of {self._name} {self._has_cells(wrong.widths[0])}. "
                + (
                    too_many
                    if wrong.widths[0] > self._width
                    else "Mark each missing value with NA."
                )
            )

    def _refuse_lost_cells(self, short_rows: ShortRows, width: int) -> None:
        if (found := short_rows.first_damaged()) is not None:
            row, count = found
            is_last = not any(piece.numbers[-1] > row for piece in self.data())
            cause = "The file may be cut short" if is_last else "Its values may be shifted"
            raise BadRows(
                f"Row {row} of {self._name} {self._has_cells(count, width)}. {cause}. Give that "
                "row a cell for each column, even if it is blank, or delete the row."
            )


def _refuse_uncomputed_top(uncomputed: Ints, places: Ints, header: Row | None, name: str) -> None:
    """Refuse at once if formulas may hide the columns' names."""
    hiding = uncomputed[uncomputed < places[0] if header else uncomputed == places[0]]
    if len(hiding):
        raise _uncomputed_error(name, str(_Tally(hiding[-1:] + 1)))


def _uncomputed_error(name: str, where: str) -> ValueError:
    return ValueError(
        f"{name} has formulas with no stored value, in {where}. "
        "Open it in a spreadsheet, recalculate it and save it."
    )


def _copies(header: Row, piece: Piece) -> Piece:
    """Return the rows that are the header again."""
    piece = piece.only(piece.widths == len(header))
    for i, cell in enumerate(header):
        if len(piece.places):
            piece = piece.only(among(piece.cells(i), [cell or None]))
    return piece


def _names(header: Row, notices: list[str]) -> list[str]:
    """Name each blank by its place, and number the names that several columns share."""
    names = [tidy(cell) or f"column{i}" for i, cell in enumerate(header, start=1)]
    counts, seen = Counter(map(key, names)), Counter[str]()
    renamed = []
    for i, name in enumerate(names):
        if counts[key(name)] > 1:
            while key(names[i]) in counts:
                seen[key(name)] += 1
                names[i] = f"{name} ({seen[key(name)]})"
            renamed.append(names[i])
    if renamed:
        notices.append(f"Columns that share a name are numbered: {listing(renamed)}.")
    return names
