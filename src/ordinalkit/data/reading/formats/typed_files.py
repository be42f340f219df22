"""The formats whose columns have types, and the first bytes by which each is known."""

import re

from ordinalkit.data.reading.formats.columnar import read_columnar
from ordinalkit.data.reading.formats.statistics import read_statistics_file
from ordinalkit.data.reading.frames import Frame

_SIGNATURES = {
    "SPSS": rb"\$FL[23]@\(#\)",
    "SPSS portable": rb"(?s).{0,60}SPSS PORT FILE|.{456,470}SPSSPORT",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "Parquet": rb"PAR1[\0-\x1f](?<![\t\n\r])",
    "Feather": rb"ARROW1\0|FEA1\0",
}


def typed_format(content: bytes) -> str | None:
    """Return the name of the format that a file's first bytes announce."""
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, content)), None)


def read_typed_file(content: bytes, kind: str, name: str, encoding: str | None) -> Frame:
    """Read a file in one of the formats that `typed_format` names."""
    if kind in ("Parquet", "Feather"):
        return read_columnar(content, kind, name)
    return read_statistics_file(content, kind, name, encoding)
