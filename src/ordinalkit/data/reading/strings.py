"""What `spelling` does to one cell, done to an Arrow array of them. A blank cell may be null."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordinalkit.core.types import Array
from ordinalkit.data.spelling import key, tidy

_NEVER_ODD = bytes(range(33, 127)).translate(None, b"'.,")


def whole(cells: Any) -> Any:
    """Return the cells in one piece."""
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def run_together(cells: Any) -> bytes:
    """Return the cells' text with nothing between, which is quick to search."""
    pieces = []
    for chunk in getattr(cells, "chunks", [cells]):
        _, offsets, data = chunk.buffers()
        if data:
            ends = np.frombuffer(offsets, np.int32)[chunk.offset :]
            pieces.append(data[ends[0] : ends[len(chunk)]])
    return b"".join(pieces)


def matches(cells: Any, pattern: str) -> Array:
    """Tell which cells hold a pattern."""
    return np.array(pc.match_substring_regex(cells, pattern).fill_null(False), dtype=bool)


def among(cells: Any, texts: Any) -> Array:
    """Tell which cells are one of some texts."""
    return np.array(pc.is_in(cells, pa.array(texts, pa.string())), dtype=bool)


def is_filled(cells: Any) -> Array:
    """Tell which cells are neither null nor spaces."""
    return ~np.asarray(pc.utf8_is_space(cells).fill_null(True))


def tidied_and_keys(cells: Any) -> tuple[Any, Any]:
    """Return each cell's `tidy` text and its `key`. Python sees only the cells that are odd."""
    if not run_together(cells).translate(None, _NEVER_ODD):
        return cells, pc.ascii_lower(cells)
    odd = matches(cells, r"[^ -~]|^[ ']|  |[ .]$|[.,]0$")
    texts = cells.filter(odd).to_pylist()

    def amended(quick: Any, function: Callable[[str], str]) -> Any:
        own = pa.array([*map(function, texts)], pa.string())
        return pc.replace_with_mask(quick, odd, own)

    return amended(cells, tidy), amended(pc.ascii_lower(cells), key)


def marks_in(text: bytes) -> str:
    """Return the points and commas in some text: neither, one or both."""
    return "".join(mark for mark in ".," if mark.encode() in text)


def plain_numbers(cells: Any, blanks: list[str]) -> tuple[Any, Array, str] | None:
    """Return the cells, null for `blanks`, their values and their mark, if all are numbers."""
    cells = pc.if_else(among(cells, blanks), None, whole(cells)) if blanks else cells
    mark = marks_in(text := run_together(cells.drop_null() if blanks else cells))
    if len(mark) > 1 or b"n" in text or b"N" in text:  # Arrow would take inf and nan
        return None
    cells = pc.ascii_trim_whitespace(cells) if b" " in text else cells
    pointed = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    try:
        return cells, np.asarray(pointed.cast(pa.float64())), mark
    except pa.ArrowInvalid:
        return None
