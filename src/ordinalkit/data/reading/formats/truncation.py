"""Find a file that is cut short, in the formats whose reader would take what is left of it."""

import struct
from typing import Any

_RECORD = 80  # a SAS transport file is made of records of so many bytes
_STATA_TYPE_BYTES = {251: 1, 252: 2, 253: 4, 254: 4, 255: 8}  # any other type is a text's length


def is_cut_short(content: bytes, kind: str, meta: Any) -> bool:
    """Tell whether a file lacks its end. `meta` is pyreadstat's metadata."""
    if kind == "SAS transport":
        return _transport_is_cut(content, row_bytes=sum(meta.variable_storage_width.values()))
    if kind == "SPSS portable":
        return not content.rstrip(b"\r\n \0\x1a").endswith(b"Z")
    if kind == "Stata" and content.startswith(b"<stata_dta>"):
        return b"</stata_dta>" not in content[-4096:]
    if kind == "Stata" and content[0] in (113, 114, 115):
        try:
            return _end_of_old_stata(content) > len(content)
        except struct.error:
            return True
    return False


def _transport_is_cut(content: bytes, row_bytes: int) -> bool:
    """The rows follow their header with no gaps, and spaces fill the last record.

    Version 8 may also count the rows in that header. In version 5, a cut that falls at the end
    of both a row and a record leaves a valid file.
    """
    start = content.find(b"HEADER RECORD*******OBS") + _RECORD
    if start < _RECORD or len(content) % _RECORD:
        return True
    n_rows, n_spare = divmod(len(content) - start, max(row_bytes, 1))
    header = content[start - _RECORD : start]
    stated = header[48:63].strip() if b"OBSV8" in header else b""
    too_few = stated.isdigit() and n_rows < int(stated)
    return too_few or n_spare >= _RECORD or bool(content[len(content) - n_spare :].strip(b" \0"))


def _end_of_old_stata(content: bytes) -> int:
    """Return where a file of Stata 8 to 12 should end, by the lengths that it states."""
    byte_order = ">" if content[1] == 1 else "<"
    n_columns, n_rows = struct.unpack_from(byte_order + "HI", content, 4)
    at = 109  # past the header
    row_bytes = sum(_STATA_TYPE_BYTES.get(code, code) for code in content[at : at + n_columns])
    # Each column has a type, a name, a place in the sort, a format, a name of labels and a title.
    format_bytes = 12 if content[0] == 113 else 49
    at += n_columns * (1 + 33 + 2 + format_bytes + 33 + 81) + 2
    field_type = 1
    while field_type:  # the expansion fields end with one of type 0
        field_type, length = struct.unpack_from(byte_order + "BI", content, at)
        at += 5 + length
    at += n_rows * row_bytes
    while content[at : at + 40].strip(b"\0\x1a"):  # a table of value labels
        at += 40 + struct.unpack_from(byte_order + "I", content, at)[0]
    return at
