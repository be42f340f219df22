"""From a text file's bytes to UTF-8, which Arrow reads.

No statistical detector is asked: in a table of numbers with a few accents or signs, those take
UTF-8 for Windows-1252 now and then.
"""

import codecs
import re
from json import detect_encoding  # by the byte-order mark, or the zeros of UTF-16 and UTF-32

from ordinalkit.data.advice import advice
from ordinalkit.data.reading.grid import FORMATS

_CONTROL = re.compile(rb"[\1-\7\16-\31]")
_ASCII = bytes(range(128))
_SAMPLE_BYTES = 2**16
# Western accents stand among ASCII letters. Other scripts make runs and whole words without any.
_FOREIGN_RUN = re.compile(rb"[\x80-\xff]{3,}|\B[\xc0-\xff]{2}\B")


def codec_named(encoding: str) -> str:
    """Return Python's name for an encoding that a user gave."""
    try:
        b" ".decode(encoding, "ignore")  # also refuses a codec that is not for text, such as hex
    except LookupError:
        raise ValueError(
            f"There is no encoding {encoding!r}. "
            + advice("Common ones for `encoding` are utf-8, cp1250, cp1251, cp1252, cp932 and gbk.")
        ) from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def in_utf8(content: bytes, name: str, encoding: str | None) -> tuple[bytes, list[str]]:
    """Return text as UTF-8, and a notice if it was taken for Windows-1252."""
    marked = detect_encoding(content)
    codec = (encoding or "utf-8") if marked == "utf-8" else marked.removesuffix("-sig")
    content = content.removeprefix(codecs.BOM_UTF8)
    notices: list[str] = []
    utf8 = _transcoded(content, codec)
    if utf8 is None and codec == "utf-8" and not encoding:
        utf8 = None if _is_another_script(content) else _transcoded(content, "cp1252")
        notices.append(
            f"Read {name} as Western European text (cp1252). If letters look wrong, name its "
            + advice("encoding with `encoding`, or save it as CSV UTF-8.")
        )
    if utf8 is not None and utf8.count(b"\0", 0, 1000) <= 5:
        return utf8, notices
    if not encoding and len(_CONTROL.findall(content[:1000])) > 5:
        raise ValueError(f"{name} is a binary file, not a table that can be read. {FORMATS}")
    raise ValueError(
        f"{name} is not a table in {encoding or 'Unicode or Western European'} text. {FORMATS} "
        + advice("For other text, name its encoding, such as `encoding='cp1251'` or ")
        + advice("`encoding='utf-16-le'`.")
    )


def _is_another_script(content: bytes) -> bool:
    """Tell whether most bytes beyond ASCII come in runs, as in Cyrillic, Greek or Chinese text."""
    start = content.index(content.translate(None, _ASCII)[:1])
    sample = content[max(start - 1, 0) : start + _SAMPLE_BYTES]
    runs = [run for run in _FOREIGN_RUN.findall(sample) if len(set(run)) > 1]  # unlike €€€
    return 2 * sum(map(len, runs)) > len(sample.translate(None, _ASCII))


def _transcoded(content: bytes, codec: str) -> bytes | None:
    """Return the text in UTF-8, or None if it is not valid in `codec`."""
    if codec == "utf-8" and content.isascii():
        return content
    try:
        text = content.decode(codec)
    except UnicodeError:
        return None
    return content if codec == "utf-8" else text.removeprefix("\ufeff").encode()
