"""Tell a file's format from its content, and hand it to that format's reader."""

import codecs
import io
import re
from json import detect_encoding
from pathlib import Path

from ordinalkit.data.advice import advice
from ordinalkit.data.reading.formats.arff import read_arff
from ordinalkit.data.reading.formats.encodings import codec_named, in_utf8
from ordinalkit.data.reading.formats.limits import MAX_BYTES
from ordinalkit.data.reading.formats.text import read_delimited
from ordinalkit.data.reading.formats.typed_files import read_typed_file, typed_format
from ordinalkit.data.reading.formats.workbooks import read_workbook
from ordinalkit.data.reading.frames import Frame
from ordinalkit.data.reading.grid import FORMATS, Grid

_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_NOT_TABLES = {
    "a PDF document": (b"%PDF-",),
    "a compressed file": (b"\x1f\x8b",),
    "a database": (b"SQLite format",),
    "a picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF89a"),
}
_ARFF = "@relation", "@attribute"
_MARKUP = re.compile(r'(?i)<(\?xml|!doctype|html|table)|\{\s*("|$)|\[\s*(\{|\[|$)')


def read_file(
    path: Path, sheet: str | int | None, encoding: str | None, separator: str | None
) -> Grid | Frame:
    """Read a file by its content, whatever its name ends in."""
    content = _content(path)
    if content.startswith(_WORKBOOKS):
        return read_workbook(content, path.name, sheet)
    if sheet is not None:
        leave_out = advice("Leave out `sheet`.")
        raise ValueError(f"{path.name} is not a workbook, so it has no sheets. " + leave_out)
    encoding = encoding and codec_named(encoding)
    if kind := typed_format(content):
        return read_typed_file(content, kind, path.name, encoding)
    for kind, starts in _NOT_TABLES.items():
        if content.startswith(starts):
            raise ValueError(f"{path.name} is {kind}, not a table that can be read. {FORMATS}")
    return _read_text(content, path.name, encoding, separator)


def _content(path: Path) -> bytes:
    too_large = path.stat().st_size > MAX_BYTES
    with path.open("rb") as file:
        content = b"" if too_large else file.read(MAX_BYTES + 1)  # a pipe has no size
    if too_large or len(content) > MAX_BYTES:
        raise ValueError(
            f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB. "
            "Split it, or keep fewer rows or columns."
        )
    if content in (b"", codecs.BOM_UTF8):
        raise ValueError(f"{path.name} is empty. Export the table again.")
    return content


def _read_text(content: bytes, name: str, encoding: str | None, separator: str | None) -> Grid:
    content, notices = in_utf8(content, name, encoding)
    if b"\r" in content:
        content = with_line_feeds(content, first_line(content))
    opening = _opening(content)
    if _MARKUP.match(opening):
        raise ValueError(f"{name} holds HTML, XML or JSON. {FORMATS}")
    if opening.lower().startswith(_ARFF):
        grid = read_arff(map(bytes.decode, io.BytesIO(content)), name)
    else:
        grid = read_delimited(content, name, separator)
    grid.notices += notices
    return grid


def is_delimited(top: bytes) -> bool:
    """Tell from a file's first bytes whether it is in none of the other formats."""
    others = (*_WORKBOOKS, *(start for starts in _NOT_TABLES.values() for start in starts))
    if top.startswith(others) or typed_format(top):
        return False
    opening = _opening(top.decode(detect_encoding(top), "ignore").encode())
    return not (_MARKUP.match(opening) or opening.lower().startswith(_ARFF))


def _opening(content: bytes) -> str:
    lines = (line.decode().strip() for line in io.BytesIO(content))
    return next((line for line in lines if line and not line.startswith("%")), "")


def first_line(content: bytes) -> bytes:
    """Return the text up to the first line feed, with it, or nothing if there is none."""
    return content[: content.find(b"\n") + 1].replace(b"\r\n", b"\n")


def with_line_feeds(content: bytes, header: bytes) -> bytes:
    """End each line in a line feed. A carriage return that would cut a row short is a space.

    `header` is the file's `first_line`.
    """
    content = content.replace(b"\r\n", b"\n")
    if not header or b"\r" in header or b"\r" not in content:
        return content.replace(b"\r", b"\n")
    separator = max(b",;\t|", key=header.count)
    lines = content.split(b"\n")
    for place, line in enumerate(lines):
        if b"\r" in line:
            counts = [part.count(separator) for part in line.split(b"\r") if part]
            are_rows = min(counts, default=0) >= header.count(separator)
            lines[place] = line.replace(b"\r", b"\n" if are_rows else b" ")
    return b"\n".join(lines)
