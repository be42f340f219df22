"""Find the table among a file's rows, and leave out the rows that are not data."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Ints
from ordinalkit.data.advice import advice
from ordinalkit.data.reading import header as top_rows
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.header import SAMPLE, Row
from ordinalkit.data.reading.rows import Rows
from ordinalkit.data.reading.strings import among, is_filled, matches, run_together
from ordinalkit.data.spelling import key, tidy

_SUBTOTAL = r"(?i)\b(?:sub-?)?total:?\s*$"


class Layout(NamedTuple):
    """The columns by tidy and distinct names, and the header as written, if the file has one.

    `titles` has each column's name together with the question or the group's name above it.
    """

    columns: dict[str, Column]
    header: Row | None
    titles: dict[str, str]


def find_table(file: Rows, name: str, header_row: int | None) -> Layout:
    """Separate the data from titles, units, totals and blanks, and say what was skipped."""
    widths, ends = file.extents() if file.blocks else (np.zeros(0, np.intp),) * 2
    if not len(places := np.flatnonzero(ends)):
        raise ValueError(f"{name} is empty: it has no rows of data. Export the table again.")
    header, above = file.names, Row()
    if header is None:
        if header_row and header_row - 1 not in places:
            row = f"Row {header_row} of {name} is blank or past the end. "
            raise ValueError(row + advice("Give `header` the row that names the columns."))
        header, above, places = _trimmed(file, places, name, header_row)
    if header and len(repeats := _copies(header, file, places[widths[places] == len(header)])):
        file.notices.append(f"Skipped {_rows(repeats)}, where the header is repeated.")
        places = places[~np.isin(places, repeats)]
    if not len(places):
        raise ValueError(f"{name} has a header, but no rows of data. Export the table again.")
    widths, ends = widths[places], ends[places]
    if (
        header
        and len(places) > 2
        and np.all(widths == len(header) + 1)
        and ends.max() > len(header)
    ):
        counted = _cells(file, 0, places).to_pylist() == [*map(str, range(1, len(places) + 1))]
        header = [""] * counted + header  # R's write.table gives row names no cell in the header
    width = len(header) if header else Counter(widths.tolist()).most_common(1)[0][0]
    if len(bad := np.flatnonzero((ends > width) | ((widths < width) & (file.separator == " ")))):
        too_many = "Put quotes around any cell that contains the separator, or correct the row."
        raise ValueError(
            f"Row {places[bad[0]] + 1} of {name} has {widths[bad[0]]} cells, but the table has "
            f"{width} columns. "
            + (too_many if widths[bad[0]] > width else "Mark each missing value with NA.")
        )
    named = max((i + 1 for i, cell in enumerate(header or ()) if cell.strip()), default=width)
    if len(short := places[widths < named]):
        blank = "the last columns count as blank"
        file.notices.append(f"There are too few cells in {_rows(short)}; {blank}.")
    cells = {i: _cells(file, i, places) for i in range(width)}
    kept = [i for i in cells if (header and tidy(header[i])) or is_filled(cells[i]).any()]
    titles = top_rows.under_questions(above, header) if above and header else []
    header = header and [header[i] for i in kept]
    names, rows = (
        dict(zip(kept, _names(header or [""] * len(kept), file.notices), strict=True)),
        places + 1,
    )
    columns = {
        n: Column(n, cells[i], rows, file.levels.get(i), file.stored) for i, n in names.items()
    }
    return Layout(columns, header, {n: tidy(titles[i]) for i, n in names.items() if titles})


def _trimmed(
    file: Rows, places: Ints, name: str, header_row: int | None
) -> tuple[Row | None, Row, Ints]:
    """Return the header, the row above it, and the places of the data, judged from both ends."""
    before, places = np.split(places, [np.searchsorted(places, (header_row or 1) - 1)])
    ends = np.union1d(places[: SAMPLE + 20], places[-2 * SAMPLE :])
    rows, end = file.take(ends), len(ends)
    header, top, below, start = top_rows.find_header(
        rows, None if header_row is None else header_row > 0
    )
    while end - start > 1 and top_rows.is_footer(rows, ends.tolist(), end - 1):
        end -= 1
    before = np.concatenate([before, ends[:top]])
    if below - top > 1:
        file.notices.append(f"Took the columns' names from {_rows(ends[top:below])} together.")
    for skipped, where in (
        (before, "above the table"),
        (ends[below:start], "as units or descriptions of the columns"),
        (ends[end:], "as totals or notes below the table"),
    ):
        if len(skipped):
            opening = next(filter(None, map(tidy, file.take(skipped[:1])[0])), "")[:40]
            file.notices.append(f"Skipped {_rows(skipped)} ({opening!r}) {where}.")
    if header_row is None or header is None:
        file.notices += top_rows.doubts_about(header, rows[start:end], ends[top] + 1, name)
    places = places[start : len(places) - (len(ends) - end)]
    # Rows that may sum others stay, since "total" is also a category.
    totals = places[:0]
    if b"total" in run_together(file.column(0)).lower():
        totals = places[matches(file.column(0), _SUBTOTAL)[places]]
    if sums := [
        at
        for at, row in zip(totals, file.take(totals), strict=True)
        if not any(map(top_rows.is_word, row[1:]))
    ]:
        remedy = "Delete any that only sum other rows."
        file.notices.append(f"Kept {_rows(sums)} as data, despite the word 'total'. {remedy}")
    return header, file.take(before[-1:])[0] if len(before) else [], places


def _copies(header: Row, file: Rows, places: Ints) -> Ints:
    for i, cell in enumerate(header):
        if len(places):
            places = places[among(file.column(i), [cell or None])[places]]
    return places


def _cells(file: Rows, i: int, places: Ints) -> Any:
    if places[-1] - places[0] < len(places):
        return file.column(i)[places[0] : places[-1] + 1]
    return file.column(i).take(places)


def _names(header: Row, notices: list[str]) -> list[str]:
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
    more = f" and {len(places) - 5} more" * (len(places) > 5)
    return f"row{'s' * (len(places) > 1)} {listing(at + 1 for at in places[:5])}{more}"
