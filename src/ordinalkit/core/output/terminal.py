"""Users' text on a terminal: never obeyed, and in aligned columns."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_GAP = "  "
_LEAST_ROOM_FOR_NAMES = 12


def printable(text: object) -> str:
    """Spell out the characters that would command a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def fill(text: str, width: int, indent: str = "") -> str:
    """Wrap text at its spaces, so that a flag or a name with a hyphen stays whole."""
    return textwrap.fill(text, width, break_on_hyphens=False, subsequent_indent=indent)


def aligned(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    align: str = "",
    *,
    rule: bool = True,
    width: int | None = None,
) -> list[str]:
    """Return a table's lines, uncut. Every table of text is laid out here.

    `align` has "<" or ">" for each column, and the default is "<". `rule` underlines the header.
    With a `width`, a first cell that would make its row wider gets lines of its own.
    """
    from rich.cells import cell_len

    table = [[re.sub("[\n\t]", " ", printable(cell)) for cell in row] for row in (header, *rows)]
    lengths = [[*map(cell_len, column)] for column in zip(*table, strict=True)]
    widths = [max(column) for column in lengths]
    if width is not None:
        room = max(width - sum(len(_GAP) + each for each in widths[1:]), _LEAST_ROOM_FOR_NAMES)
        widths[0] = max((length for length in lengths[0] if length <= room), default=0)
    if rule:
        table.insert(1, ["-" * each for each in widths])
    lines = []
    for row in table:
        if width is not None and cell_len(row[0]) > widths[0]:
            lines += fill(row[0], width, indent="  ").split("\n")
            row[0] = ""
            if not any(row):
                continue
        cells = []
        for cell, room, side in zip(row, widths, align.ljust(len(widths)), strict=True):
            padding = " " * (room - cell_len(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        lines.append(_GAP.join(cells).rstrip())
    return lines


def column_groups(lines: list[list[str]], n_labels: int, width: int) -> Iterator[list[int]]:
    """Divide a table's columns into groups that fit `width`. Each group repeats the labels."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) + len(_GAP) for column in zip(*lines, strict=True)]
    group = labels = list(range(n_labels))
    for column in range(n_labels, len(widths)):
        if group != labels and sum(widths[each] for each in [*group, column]) - len(_GAP) > width:
            yield group
            group = labels
        group = [*group, column]
    yield group
