"""Tell a file's format from its content, and hand it to that format's reader."""

import codecs
import io
import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ordinalkit.data.advice import advice
from ordinalkit.data.reading.formats.arff import read_arff
from ordinalkit.data.reading.formats.text import read_delimited
from ordinalkit.data.reading.formats.typed_files import read_typed_file, typed_format
from ordinalkit.data.reading.formats.workbooks import read_workbook
from ordinalkit.data.reading.frames import Frame
from ordinalkit.data.reading.rows import FORMATS, Rows

MAX_BYTES = 500_000_000

# Latin-1 takes any bytes, so the library never goes on to ask a detector.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BINARY = {
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "a compressed file",
    b"SQLite format": "a database",
}
_BINARY |= dict.fromkeys([b"\x89PNG", b"\xff\xd8\xff", b"GIF89a"], "a picture")


def read_file(
    path: Path, sheet: str | int | None, encoding: str | None, separator: str | None
) -> Rows | Frame:
    """Read a file by its content, whatever its name ends in."""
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
    if content.startswith(_WORKBOOKS):
        return read_workbook(content, path.name, sheet)
    if sheet is not None:
        leave_out = advice("Leave out `sheet`.")
        raise ValueError(f"{path.name} is not a workbook, so it has no sheets. " + leave_out)
    encoding = encoding and _codec(encoding)
    if kind := typed_format(content):
        return read_typed_file(content, kind, path.name, encoding)
    if kind := next((kind for start, kind in _BINARY.items() if content.startswith(start)), None):
        raise ValueError(f"{path.name} is {kind}, not a table that can be read. {FORMATS}")
    content, notices = _in_utf8(content, path.name, encoding)
    lines = map(bytes.decode, io.BytesIO(content))
    opening = next((line.strip() for line in lines if line.strip()[:1] not in ("", "%")), "")
    if re.match(r'(?i)<(\?xml|!doctype|html|table)|\{\s*("|$)|\[\s*(\{|\[|$)', opening):
        raise ValueError(f"{path.name} holds HTML, XML or JSON. {FORMATS}")
    if opening.lower().startswith(("@relation", "@attribute")):
        rows = read_arff(map(bytes.decode, io.BytesIO(content)), path.name)
    else:
        rows = read_delimited(content, path.name, separator)
    rows.notices += notices
    return rows


def _in_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, list[str]]:
    """Return text as UTF-8 with line feeds, and a notice if its encoding was a guess."""
    shown = content[:1000] if content.isascii() and not encoding else content  # ASCII is UTF-8
    decoded = UnicodeDammit(shown, user_encodings=[encoding, "latin-1"] if encoding else _ENCODINGS)
    text, used = decoded.unicode_markup or "", decoded.original_encoding
    if used == "latin-1" or text.count("\0", 0, 1000) > 5:
        if len(re.findall("[\1-\7\16-\31]", text[:1000])) > 5 and not encoding:
            raise ValueError(f"{name} is a binary file, not a table that can be read. {FORMATS}")
        raise ValueError(
            f"{name} is not a table in {encoding or 'Unicode or Western European'} text. {FORMATS} "
            + advice("For other text, name its encoding, such as `encoding='cp1251'` or ")
            + advice("`encoding='utf-16-le'`.")
        )
    guess = f"Read {name} as Western European text (cp1252). If letters look wrong, name its "
    guess += advice("encoding with `encoding`, or save it as CSV UTF-8.")
    content = content.removeprefix(codecs.BOM_UTF8) if used == "utf-8" else text.encode()
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content
    return content, [guess] if used == "cp1252" and not encoding else []


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise ValueError(
            f"There is no encoding {encoding!r}. "
            + advice("Common ones for `encoding` are utf-8, cp1250, cp1251, cp1252, cp932 and gbk.")
        ) from None
