"""Users' text on a terminal: never obeyed, and in aligned columns."""

import re
import textwrap
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """Spell out the characters that would command a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text))


def fill(text: str, width: int, indent: str = "") -> str:
    """Wrap text at its spaces, so that a flag or a name with a hyphen stays whole."""
    return textwrap.fill(text, width, break_on_hyphens=False, subsequent_indent=indent)


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> list[str]:
    """Return a table's lines, uncut. `align` has "<" or ">" for each column; the default is "<"."""
    from rich.cells import cell_len

    table = [[" ".join(printable(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * width for width in widths])
    lines = []
    for row in table:
        cells = []
        for cell, width, side in zip(row, widths, align.ljust(len(widths)), strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        lines.append("  ".join(cells).rstrip())
    return lines
