"""Tell a file's format from its content, and hand it to that format's reader."""

import codecs
import io
import re
from pathlib import Path

from ordinalkit.tables.advice import advice
from ordinalkit.tables.reading.arff import read_arff
from ordinalkit.tables.reading.frames import Frame
from ordinalkit.tables.reading.rows import FORMATS, Rows
from ordinalkit.tables.reading.text import read_delimited
from ordinalkit.tables.reading.typed_files import read_typed_file, typed_format
from ordinalkit.tables.reading.workbooks import read_workbook

MAX_BYTES = 500_000_000

_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BINARY = {b"%PDF-": "a PDF document", b"\x1f\x8b": "compressed", b"SQLite format": "a database"}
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
    if not content:
        raise ValueError(f"{path.name} is empty. Export the table again.")
    if content.startswith(_WORKBOOKS):
        return read_workbook(content, path.name, sheet)
    if sheet is not None:
        leave_out = advice("Leave out `sheet`.")
        raise ValueError(f"{path.name} is not a workbook, so it has no sheets. " + leave_out)
    if kind := typed_format(content):
        return read_typed_file(content, kind, path.name, encoding and _codec(encoding))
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
    from charset_normalizer import from_bytes

    codecs_ = [_codec(encoding)] if encoding else ["utf_8", "utf_16", "utf_32", "cp1252"]
    best = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=1e9,
        cp_isolation=codecs_,
        preemptive_behaviour=False,
    ).best()
    text, used = (str(best), best.encoding) if best else ("", None)
    kind = next((kind for start, kind in _BINARY.items() if content.startswith(start)), None)
    if kind or (
        b"\0" in content[:1000]
        and re.search(rb"[\1-\7]", content[:1000])
        and (used is None or text.count("\0", 0, 1000) > 5)
    ):
        raise ValueError(
            f"{name} is {kind or 'a binary file'}, not a table that can be read. {FORMATS}"
        )
    if used is None or text.count("\0", 0, 1000) > 5:
        raise ValueError(
            f"{name} is not a table in {encoding or 'Unicode or Western European'} text. {FORMATS} "
            + advice("For other text, name its encoding, such as `encoding='cp1251'` or ")
            + advice("`encoding='utf-16-le'`.")
        )
    guess = f"Read {name} as Western European text (cp1252). If letters look wrong, name its "
    guess += advice("encoding with `encoding`, or save it as CSV UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text.encode(), [guess] if used == "cp1252" and not encoding else []


def _codec(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise ValueError(
            f"There is no encoding {encoding!r}. Common ones are utf-8, cp1250, cp1251, cp1252, "
            "cp932 and gbk."
        ) from None
