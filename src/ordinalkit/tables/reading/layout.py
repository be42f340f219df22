"""Find the table among a file's rows: its header, and the rows that are not data."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from ordinalkit._messages import listing
from ordinalkit.preprocessing.spelling import key, number, tidy
from ordinalkit.tables.reading.cells import is_date, is_missing
from ordinalkit.tables.reading.formats import Rows

Row = list[str]

_SAMPLE = 200
_UNIT = re.compile(r"\(.*\)|\[.*\]|:?-+:?")
_SUBTOTAL = re.compile(r"(?i)\b(?:sub-?)?total:?\s*$")
_SUMMARIES = frozenset(
    {"total", "totals", "grand total", "sum", "mean", "average", "median", "count"}
    | {"summe", "gesamt", "totale", "totaal", "moyenne", "mittelwert"}
)
_ANSWER_KINDS = frozenset({"response", "open-ended response"})


@dataclass
class Layout:
    """A table's cells as the file spells them, by column.

    `names` are tidy and distinct, `header` has them as written (None if the file has none), and
    `numbers` has each row's number in the file.
    """

    names: list[str]
    header: Row | None
    columns: list[tuple[str, ...]]
    numbers: list[int]
    notices: list[str]


def find_table(file: Rows, name: str, header_row: int | None) -> Layout:
    """Separate the data from titles, units, totals and blanks, and say what was skipped."""
    numbers = [i for i, row in enumerate(file.cells, start=1) if "".join(row).strip()]
    rows = [file.cells[i - 1] for i in numbers]
    if not rows:
        raise ValueError(f"{name} is empty: it has no rows of data. Export the table again.")
    notices: list[str] = []
    header, start, end = file.names, 0, len(rows)
    if header is None:
        if joined := header_row is None and _joined_header(rows[:_SAMPLE]):
            notices.append(f"Took the columns' names from {_rows(numbers[:2])} together.")
            rows, numbers, end = [joined, *rows[2:]], [numbers[0], *numbers[2:]], end - 1
        top, has_header = (0, True) if joined else _top_row(rows[:_SAMPLE])
        header = _with_names_from_above(rows, top) if has_header else None
        if header_row is not None:
            top, has_header = numbers.index(header_row) if header_row else 0, header_row > 0
            header = rows[top] if has_header else None
        start = top + has_header
        while header and start < min(top + 3, end) and _describes(rows[start : start + _SAMPLE]):
            start += 1
        while end - start > 1 and _is_footer(rows, numbers, end - 1):
            end -= 1
        for skipped, where in (
            (range(top), "above the table"),
            (range(top + has_header, start), "as units or descriptions of the columns"),
            (range(end, len(rows)), "as totals or notes below the table"),
        ):
            if skipped:
                opening = next(filter(None, map(tidy, rows[skipped[0]])), "")[:40]
                notices.append(
                    f"Skipped {_rows([numbers[i] for i in skipped])} ({opening!r}) {where}."
                )
        notices += _doubts_about(header, rows[start : start + _SAMPLE], numbers[top], name)
        notices += _subtotals(rows[start:end], numbers[start:end])
    rows, numbers = rows[start:end], numbers[start:end]
    if header is not None and header in rows:
        repeats = [at for at, row in zip(numbers, rows, strict=True) if row == header]
        notices.append(f"Skipped {_rows(repeats)}, where the header is repeated.")
        numbers = [at for at, row in zip(numbers, rows, strict=True) if row != header]
        rows = [row for row in rows if row != header]
    if not rows:
        raise ValueError(f"{name} has a header, but no rows of data. Export the table again.")
    if header is not None and _has_row_names(header, rows):
        header = ["", *header]
    columns = _columns(header, rows, numbers, name, file.separator, notices)
    kept = [
        i
        for i, cells in enumerate(columns)
        if (header and tidy(header[i])) or "".join(cells).strip()
    ]
    header = header and [header[i] for i in kept]
    names = _names(header or [""] * len(kept), notices)
    return Layout(names, header, [columns[i] for i in kept], numbers, notices)


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _is_word(cell: str) -> bool:
    return not (is_missing(cell) or number(cell) or is_date(cell))


def _recurs(row: Row, column: int, others: list[Row]) -> bool:
    """Tell whether a cell's text is found again in its column, other than in a copy of its row."""
    text = key(row[column])
    return any(
        len(other) > column and key(other[column]) == text for other in others if other != row
    )


def _looks_like_names(row: Row, below: list[Row]) -> bool:
    cells = [i for i, cell in enumerate(row) if not is_missing(cell)]
    return all(_is_word(row[i]) for i in cells) and not any(_recurs(row, i, below) for i in cells)


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    if len(row) > 3 and _filled(row) == [str(i) for i in range(len(_filled(row)))]:
        return False  # the names that pandas gives to an array's columns
    return all(_recurs(row, i, below) for i, cell in enumerate(row) if _is_word(cell))


def _top_row(rows: list[Row]) -> tuple[int, bool]:
    """Return the place of the table's first row, and whether that row is a header."""
    counts = [len(_filled(row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    enough = max(usual - 1, min(max(counts), 2))  # the header of row names is often blank
    top = next(i for i, count in enumerate(counts) if count >= enough)
    names = len(set(_filled(rows[top])))
    if names == 2 and not _looks_like_names(rows[top], []):
        names = 1  # a detail such as "Rows,30" is as wide as a table of two columns
    for i in range(top + 1, min(top + 12, len(rows) - 1)):
        if len(set(_filled(rows[i]))) > names and _looks_like_names(rows[i], rows[i + 1 :]):
            return i, True  # what came before were export details, or names of groups of columns
    untitled = [i for i in range(top) if counts[i] > 1 or (usual == 2 and not rows[i][0].strip())]
    sparse = [i for i in untitled if _looks_like_names(rows[i], rows[top:])]
    if _looks_like_data(rows[top], rows[top + 1 :]):
        if sparse:
            return max(sparse, key=counts.__getitem__), True
        while top - 1 in untitled and not any(map(_is_word, rows[top - 1])):
            top -= 1  # data with many blanks
        return top, False
    if top - 1 in sparse and not _looks_like_names(rows[top], rows[top + 1 :]):
        return top - 1, True
    return top, True


def _with_names_from_above(rows: list[Row], top: int) -> Row:
    """Fill the gaps of a header that takes two rows."""
    above = rows[top - 1] if top and len(_filled(rows[top - 1])) > 1 else []
    return [
        above[i] if i < len(above) and not cell.strip() else cell
        for i, cell in enumerate(rows[top])
    ]


def _joined_header(rows: list[Row]) -> Row | None:
    """Recognise SurveyMonkey's header: a row of questions, over "Response" or each one's items."""
    if len(rows) < 3 or not rows[0][0].strip() or rows[1][0].strip():
        return None
    questions, items, *below = rows
    kinds = [i for i, item in enumerate(items) if key(item) in _ANSWER_KINDS]
    if not kinds or any(_recurs(items, i, below) for i in kinds):
        return None
    names, question = [], ""
    for asked, item in zip_longest(questions, items, fillvalue=""):
        question = tidy(asked) or question
        names.append(f"{question} - {item}" if key(item) not in {"", *_ANSWER_KINDS} else asked)
    return names


def _describes(rows: list[Row]) -> bool:
    """Tell whether the first row holds units or questions, and not data with one stray word."""
    row, *below = rows
    if below and all(_UNIT.fullmatch(tidy(cell)) for cell in _filled(row)):
        return not any(map(number, row)) and not _is_scale_of_signs(below)
    if len(below) < 3 or not _looks_like_names(row, below):
        return False
    words = [i for i, cell in enumerate(row) if _is_word(cell)]
    over_numbers = over_categories = 0
    for column in words:
        cells = [r[column] for r in below[:20] if len(r) > column and not is_missing(r[column])]
        if 2 * sum(not _is_word(cell) for cell in cells) > len(cells):
            over_numbers += 1
        elif len(set(cells)) < len(cells):
            over_categories += 1
    asks = any(row[i].rstrip().endswith("?") or '{"ImportId"' in row[i] for i in words)
    out_of_place = over_numbers + over_categories
    return (asks or over_numbers > 0) and out_of_place >= min(2, len(words))


def _is_scale_of_signs(rows: list[Row]) -> bool:
    return any(cell.strip() == "+" for row in rows for cell in row)


def _is_footer(rows: list[Row], numbers: list[int], last: int) -> bool:
    row, above = rows[last], rows[max(0, last - _SAMPLE) : last]
    first, *rest = _filled(row)
    if not _is_word(first) or _recurs(row, row.index(first), above):
        return False
    if key(first).rstrip(":") in _SUMMARIES:
        return not any(map(_is_word, rest))
    if rest or row.index(first) > 1 or max(len(_filled(other)) for other in above) < 2:
        return False
    stands_apart = numbers[last] > numbers[last - 1] + 1
    return stands_apart or len(row) == 1 or len(first.split()) > 2


def _subtotals(rows: list[Row], numbers: list[int]) -> list[str]:
    """Point out rows that may sum others. They stay, since "total" is also a category."""
    found = [
        at
        for at, row in zip(numbers, rows, strict=True)
        if _SUBTOTAL.search(row[0]) and not any(map(_is_word, row[1:]))
    ]
    advice = "Delete any that only sum other rows."
    return [f"Kept {_rows(found)} as data, despite the word 'total'. {advice}"] if found else []


def _doubts_about(header: Row | None, below: list[Row], row: int, name: str) -> list[str]:
    if header is None:
        return [f"{name} has no header, so its columns are named column1, column2 and so on."]
    numeric = {i for i, cell in enumerate(header) if number(cell)}
    numeric_below = {i for cells in below[:5] for i, cell in enumerate(cells) if number(cell)}
    if numeric and (2 * len(numeric) > len(header) or numeric >= numeric_below):
        return [f"Took row {row} as the header, though it holds numbers. If it is data, add one."]
    return []


def _has_row_names(header: Row, rows: list[Row]) -> bool:
    """Recognise R's write.table, which gives the column of row names no cell in the header."""
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    return len(rows) > 2 and all(row[0] == str(i) for i, row in enumerate(rows, start=1))


def _columns(
    header: Row | None,
    rows: list[Row],
    numbers: list[int],
    name: str,
    separator: str | None,
    notices: list[str],
) -> list[tuple[str, ...]]:
    """Turn rows into columns. A row that is too long has shifted cells, and is refused."""
    width = len(header) if header else Counter(map(len, rows)).most_common(1)[0][0]
    named = max((i + 1 for i, cell in enumerate(header or ()) if cell.strip()), default=width)
    short = []
    for i, row in enumerate(rows):
        if len(row) == width:
            continue
        if _filled(row[width:]) or (len(row) < width and separator == " "):
            advice = "Put quotes around any cell that contains the separator, or correct the row."
            raise ValueError(
                f"Row {numbers[i]} of {name} has {len(row)} cells, but the table has {width} "
                f"columns. {advice if len(row) > width else 'Mark each missing value with NA.'}"
            )
        if len(row) < named:
            short.append(numbers[i])
        rows[i] = (row + [""] * width)[:width]
    if short:
        notices.append(
            f"There are too few cells in {_rows(short)}; the last columns count as blank."
        )
    return list(zip(*rows, strict=True))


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


def _rows(numbers: list[int]) -> str:
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {listing(numbers, 5)}"
