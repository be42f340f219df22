"""Find the table among a file's rows, and leave out the rows that are not data.

A row's place is its number less 1.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.reading import header as top_rows
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.grid import UNCOMPUTED, Grid
from ordinalkit.data.reading.header import SAMPLE, Row
from ordinalkit.data.reading.short_rows import first_damaged
from ordinalkit.data.reading.strings import among, is_filled
from ordinalkit.data.reading.totals import find_totals
from ordinalkit.data.spelling import key, tidy


class FoundTable(NamedTuple):
    """The columns by tidy and distinct names, and the header as written, if the file has one.

    `titles` has each column's name together with the question or the group's name above it.
    """

    columns: dict[str, Column]
    header: Row | None
    titles: dict[str, str]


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


def find_table(grid: Grid, name: str, header_row: int | None) -> FoundTable:
    """Separate the data from titles, units, totals and blanks, and say what was skipped."""
    widths, filled_widths = grid.extents()
    places = np.flatnonzero(filled_widths)
    if not len(places):
        raise ValueError(f"{name} is empty: it has no rows of data. Export the table again.")
    header, above = grid.names, Row()
    if header is None:
        header, above, places = _trimmed(grid, places, name, header_row)
    if header and len(repeats := _copies(header, grid, places[widths[places] == len(header)])):
        grid.notices.append(f"Skipped {_rows(repeats)}, where the header is repeated.")
        places = places[~np.isin(places, repeats)]
    if not len(places):
        raise ValueError(f"{name} has a header, but no rows of data. Export the table again.")
    widths, filled_widths = widths[places], filled_widths[places]
    if (
        header
        and filled_widths.max() > len(header)
        and _has_row_names(grid, header, places, widths)
    ):
        header = ["", *header]
    width = len(header) if header else Counter(widths.tolist()).most_common(1)[0][0]
    _check_widths(grid, name, places, widths, filled_widths, width)
    named = max((i + 1 for i, cell in enumerate(header or ()) if cell.strip()), default=width)
    if len(short := places[widths < named]):
        if grid.separator is not None:
            _refuse_lost_cells(grid, name, places, widths, named)
        blank = "the last columns count as blank"
        grid.notices.append(f"There are too few cells in {_rows(short)}; {blank}.")
    return _columns(grid, name, places, width, header, above)


def _has_row_names(grid: Grid, header: Row, places: Ints, widths: Ints) -> bool:
    """Recognise R's write.table, which numbers the rows and gives the numbers no header."""
    if len(places) <= 2 or np.any(widths != len(header) + 1):
        return False
    return bool(_cells(grid, 0, places).to_pylist() == [*map(str, range(1, len(places) + 1))])


def _check_widths(
    grid: Grid, name: str, places: Ints, widths: Ints, filled_widths: Ints, width: int
) -> None:
    """Refuse a row that is too long, or too short where spaces can't show which cell is blank."""
    is_wrong = filled_widths > width
    if grid.separator == " ":
        is_wrong |= widths < width
    if is_wrong.any():
        first = np.argmax(is_wrong)
        too_many = "Put quotes around any cell that contains the separator, or correct the row."
        raise ValueError(
            f"Row {places[first] + 1} of {name} has {widths[first]} cells, but the table has "
            f"{width} columns. "
            + (too_many if widths[first] > width else "Mark each missing value with NA.")
        )


def _refuse_lost_cells(grid: Grid, name: str, places: Ints, widths: Ints, width: int) -> None:
    if (place := first_damaged(grid, places, widths, width)) is not None:
        cause = "The file may be cut short" if place == places[-1] else "Its values may be shifted"
        raise ValueError(
            f"Row {place + 1} of {name} has {widths[places == place][0]} cells, but the table has "
            f"{width} columns. {cause}. Give that row a cell for each column, even if it is "
            "blank, or delete the row."
        )


def _columns(
    grid: Grid, file_name: str, places: Ints, width: int, header: Row | None, above: Row
) -> FoundTable:
    """Make a column of each one that has a name or any cells."""
    written = header or [""] * width
    cells = [_cells(grid, i, places) for i in range(width)]
    kept = [i for i in range(width) if tidy(written[i]) or is_filled(cells[i]).any()]
    names = dict(zip(kept, _names([written[i] for i in kept], grid.notices), strict=True))
    row_numbers = places + 1
    columns: dict[str, Column] = {}
    for i, name in names.items():
        columns[name] = Column(name, cells[i], row_numbers, grid.levels.get(i), grid.stored)
        uncomputed = np.array(grid.uncomputed.get(i, ()), dtype=np.intp)
        if len(uncomputed) and (header is None or written[i] == UNCOMPUTED):
            _refuse_uncomputed_top(uncomputed, places, header, file_name)
        if len(uncomputed) and len(in_data := np.intersect1d(uncomputed, places)):
            error = _uncomputed_error(file_name, f"{_rows(in_data)} of the column {name!r}")
            columns[name] = UncomputedColumn(columns[name], error)
    titles = top_rows.under_questions(above, header) if above and header else []
    return FoundTable(
        columns,
        header and [header[i] for i in kept],
        {name: tidy(titles[i]) for i, name in names.items() if titles},
    )


def _refuse_uncomputed_top(uncomputed: Ints, places: Ints, header: Row | None, name: str) -> None:
    """Refuse at once if formulas may hide the columns' names."""
    hiding = uncomputed[uncomputed < places[0] if header else uncomputed == places[0]]
    if len(hiding):
        raise _uncomputed_error(name, _rows(hiding[-1:]))


def _uncomputed_error(name: str, where: str) -> ValueError:
    return ValueError(
        f"{name} has formulas with no stored value, in {where}. "
        "Open it in a spreadsheet, recalculate it and save it."
    )


def _trimmed(
    grid: Grid, places: Ints, name: str, header_row: int | None
) -> tuple[Row | None, Row, Ints]:
    """Return the header, the row above it, and the places of the data, judged from both ends."""
    if header_row and header_row - 1 not in places:
        row = f"Row {header_row} of {name} is blank or past the end. "
        raise ValueError(row + advice("Give `header` the row that names the columns."))
    before, places = np.split(places, [np.searchsorted(places, (header_row or 1) - 1)])
    sampled = np.union1d(places[: SAMPLE + 20], places[-2 * SAMPLE :])
    rows = grid.take(sampled)
    given = None if header_row is None else header_row > 0
    header, top, below, start = top_rows.find_header(rows, given)
    end = len(rows)
    while end - start > 1 and top_rows.is_footer(rows, sampled.tolist(), end - 1):
        end -= 1
    before = np.concatenate([before, sampled[:top]])
    if below - top > 1:
        grid.notices.append(f"Took the columns' names from {_rows(sampled[top:below])} together.")
    _note_skipped(grid, before, "above the table")
    _note_skipped(grid, sampled[below:start], "as units or descriptions of the columns")
    _note_skipped(grid, sampled[end:], "as totals or notes below the table")
    if header_row is None or header is None:
        grid.notices += top_rows.doubts_about(header, rows[start:end], sampled[top] + 1, name)
    n_footers = len(rows) - end
    places = places[start : len(places) - n_footers]
    places = _without_totals(grid, name, places, max(map(len, rows)))
    return header, grid.take(before[-1:])[0] if len(before) else [], places


def _note_skipped(grid: Grid, places: Ints, why: str) -> None:
    if len(places):
        opening = next(filter(None, map(tidy, grid.take(places[:1])[0])), "")[:40]
        grid.notices.append(f"Skipped {_rows(places)} ({opening!r}) {why}.")


def _without_totals(grid: Grid, name: str, places: Ints, width: int) -> Ints:
    """Leave out the rows that sum others, and refuse those that only seem to."""
    totals, doubtful = find_totals(grid, places, width)
    if len(doubtful):
        raise ValueError(
            f"{name} seems to have totals among its data, in {_rows(doubtful)}, but they are not "
            "the sums of other rows. Delete them or, if they are data, rename their label."
        )
    _note_skipped(grid, totals, "as the sums of other rows")
    return np.setdiff1d(places, totals, assume_unique=True) if len(totals) else places


def _copies(header: Row, grid: Grid, places: Ints) -> Ints:
    """Return those of the places where the row is the header again."""
    for i, cell in enumerate(header):
        if len(places):
            places = places[among(grid.column(i), [cell or None])[places]]
    return places


def _cells(grid: Grid, i: int, places: Ints) -> Any:
    has_no_gaps = places[-1] - places[0] < len(places)
    return (
        grid.column(i)[places[0] : places[-1] + 1] if has_no_gaps else grid.column(i).take(places)
    )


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


def _rows(places: Any) -> str:
    """Spell some places as "row 3" or "rows 3, 4, 5, 6, 7 and 20 more"."""
    numbers = listing(place + 1 for place in places[:5])
    more = f" and {len(places) - 5} more" if len(places) > 5 else ""
    return f"rows {numbers}{more}" if len(places) > 1 else f"row {numbers}"
