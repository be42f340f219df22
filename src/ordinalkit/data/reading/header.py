"""Tell a table's header, and the rows around it, from its data."""

import re
from itertools import zip_longest

from ordinalkit.data.advice import advice
from ordinalkit.data.reading.cells import is_date, is_missing
from ordinalkit.data.spelling import key, number, tidy

Row = list[str]

SAMPLE = 200
_UNIT = re.compile(r"\(.*\)|\[.*\]|:?-+:?")
_SUMMARIES = frozenset(
    {"total", "totals", "grand total", "sum", "mean", "average", "median", "count"}
    | {"summe", "gesamt", "totale", "totaal", "moyenne", "mittelwert"}
)
_ANSWER_KINDS = frozenset({"response", "open-ended response"})


def find_header(rows: list[Row], given: bool | None) -> tuple[Row | None, int, int, int]:
    """Return the header, the places of its first row and of the next, and that of the data.

    `given` says whether the first row is the header, if the user has said so.
    """
    if given is not False and (joined := _joined_header(rows[:SAMPLE])):
        header, top, below = joined, 0, 2
    else:
        top, has_header = _top_row(rows[:SAMPLE]) if given is None else (0, given)
        if not has_header:
            return None, top, top, top
        above = rows[top - 1] if top and len(_filled(rows[top - 1])) > 1 else []
        header = [
            a if not b.strip() else b
            for a, b in zip(above + rows[top][len(above) :], rows[top], strict=False)
        ]
        below = top + 1
    start = max([below, *(i + 1 for i in _import_ids(rows[: below + 2]))])
    while start < min(below + 2, len(rows)) and _describes(rows[start : start + SAMPLE]):
        start += 1
    return header, top, below, start


def under_questions(questions: Row, items: Row) -> Row:
    """Name each item by the question that stands above it, or else further left."""
    names, question = [], ""
    for asked, item in zip_longest(questions, items, fillvalue=""):
        question = tidy(asked) or question
        names.append(f"{question} - {item}" if key(item) not in {"", *_ANSWER_KINDS} else asked)
    return names


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell.strip()]


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or number(cell) or is_date(cell))


def _recurs(row: Row, column: int, others: list[Row]) -> bool:
    """Tell whether a cell's text is found again in its column, other than in a copy of its row."""
    text = key(row[column])
    return any(
        len(other) > column and key(other[column]) == text for other in others if other != row
    )


def _looks_like_names(row: Row, below: list[Row]) -> bool:
    cells = [i for i, cell in enumerate(row) if not is_missing(cell)]
    return all(is_word(row[i]) for i in cells) and not any(_recurs(row, i, below) for i in cells)


def _looks_like_data(row: Row, below: list[Row]) -> bool:
    if len(row) > 3 and _filled(row) == [str(i) for i in range(len(_filled(row)))]:
        return False  # the names that pandas gives to an array's columns
    return all(_recurs(row, i, below) for i, cell in enumerate(row) if is_word(cell))


def _top_row(rows: list[Row]) -> tuple[int, bool]:
    """Return the place of the table's first row, and whether that row is a header."""
    counts = [len(_filled(row)) for row in rows]
    usual = sorted(counts)[len(counts) * 3 // 4]
    enough = max(usual - 1, min(max(counts), 2))  # the header of row names is often blank
    top = next(i for i, count in enumerate(counts) if count >= enough)
    if ids := _import_ids(rows[:12]):
        return max(ids[0] - 2, min(top, ids[0] - 1)), True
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
        while top - 1 in untitled and not any(map(is_word, rows[top - 1])):
            top -= 1  # data with many blanks
        return top, False
    if top - 1 in sparse and not _looks_like_names(rows[top], rows[top + 1 :]):
        return top - 1, True
    return top, True


def _import_ids(rows: list[Row]) -> list[int]:
    """Find the row that Qualtrics puts below the tags and the questions."""
    return [i for i, row in enumerate(rows) if i and '{"ImportId"' in "".join(row[:2])]


def _joined_header(rows: list[Row]) -> Row | None:
    """Recognise SurveyMonkey's header: a row of questions, over "Response" or each one's items."""
    if len(rows) < 3 or not rows[0][0].strip():
        return None
    questions, items, *below = rows
    kinds = [i for i, item in enumerate(items) if key(item) in _ANSWER_KINDS]
    if any(_recurs(items, i, below) for i in kinds):
        return None
    unasked = [i for i, item in enumerate(items) if not "".join(questions[i : i + 1]).strip()]
    if not items[0].strip():  # below the name of the respondents' numbers
        boxes = _check_boxes(items, below)
        found = bool(kinds) or any({i - 1, i} <= boxes for i in unasked)
    else:  # not a title, over a column that is named "Response"
        found = (len(kinds) > 1 or kinds == [0]) and len(questions) == len(items)
        found = found and not {*kinds} & {*unasked}
    return under_questions(questions, items) if found else None


def _check_boxes(items: Row, below: list[Row]) -> set[int]:
    """Find the columns whose cells, unless blank, repeat their item."""
    ticks = zip_longest(items, *below, fillvalue="")
    return {i for i, (item, *cells) in enumerate(ticks) if {*cells} == {item, ""} != {""}}


def _describes(rows: list[Row]) -> bool:
    """Tell whether the first row holds units or questions, and not data with one stray word."""
    row, *below = rows
    if below and all(_UNIT.fullmatch(tidy(cell)) for cell in _filled(row)):
        signs = any(cell.strip() == "+" for other in below for cell in other)  # "-" is a level
        return not any(map(number, row)) and not signs
    if len(below) < 3 or not _looks_like_names(row, below):
        return False
    words = [i for i, cell in enumerate(row) if is_word(cell)]
    over_numbers = over_categories = 0
    for column in words:
        cells = [r[column] for r in below[:20] if len(r) > column and not is_missing(r[column])]
        if 2 * sum(not is_word(cell) for cell in cells) > len(cells):
            over_numbers += 1
        elif len(set(cells)) < len(cells):
            over_categories += 1
    asks = any(row[i].rstrip().endswith("?") for i in words)
    out_of_place = over_numbers + over_categories
    return (asks or over_numbers > 0) and out_of_place >= min(2, len(words))


def is_footer(rows: list[Row], numbers: list[int], last: int) -> bool:
    """Tell whether a row holds totals or a note."""
    row, above = rows[last], rows[max(0, last - SAMPLE) : last]
    first, *rest = _filled(row)
    if not is_word(first) or _recurs(row, row.index(first), above):
        return False
    if key(first).rstrip(":") in _SUMMARIES:
        return not any(map(is_word, rest))
    if rest or row.index(first) > 1 or max(len(_filled(other)) for other in above) < 2:
        return False
    stands_apart = numbers[last] > numbers[last - 1] + 1
    return stands_apart or len(row) == 1 or len(first.split()) > 2


def doubts_about(header: Row | None, below: list[Row], row: int, name: str) -> list[str]:
    """Return a notice if there is no header, or if it could be data."""
    if header is None:
        return [f"{name} has no header, so its columns are named column1, column2 and so on."]
    numeric = {i for i, cell in enumerate(header) if number(cell)}
    numeric_below = {i for cells in below[:5] for i, cell in enumerate(cells) if number(cell)}
    if numeric and (2 * len(numeric) > len(header) or numeric >= numeric_below):
        remedy = advice("If it is data, use `header=0`.")
        return [f"Took row {row} as the header, though it holds numbers. " + remedy]
    return []
