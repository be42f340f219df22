"""From a text file's bytes to UTF-8, which Arrow reads.

No statistical detector is asked: in a table of numbers with a few accents or signs, those take
UTF-8 for Windows-1252 now and then.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import dropwhile, islice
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
    codec, notices = find_codec(lambda: [content], name, encoding)
    return b"".join(transcoded([content], codec)), notices


def transcoded(blocks: Iterable[bytes], codec: str) -> Iterator[bytes]:
    """Yield a file's text in UTF-8, with no byte-order mark. Invalid text is a UnicodeError."""
    decoder, is_first = codecs.getincrementaldecoder(codec)(), True
    for block in blocks:
        block = block.removeprefix(codecs.BOM_UTF8) if is_first else block
        if not (codec == "utf-8" and block.isascii() and not decoder.getstate()[0]):
            block = decoder.decode(block).encode()
        yield block.removeprefix(codecs.BOM_UTF8) if is_first else block
        is_first = False
    yield decoder.decode(b"", final=True).encode()


def find_codec(
    blocks: Callable[[], Iterable[bytes]], name: str, encoding: str | None
) -> tuple[str, list[str]]:
    """Return the codec in which a whole file is valid, and a notice if it is a guess.

    `blocks` begins a pass over the file.
    """
    content = next(iter(blocks()))
    marked = detect_encoding(content)
    codec = (encoding or "utf-8") if marked == "utf-8" else marked.removesuffix("-sig")
    notices: list[str] = []
    start = _start_if_valid(blocks(), codec)
    if start is None and codec == "utf-8" and not encoding:
        codec = "cp1252"
        start = None if _is_another_script(blocks()) else _start_if_valid(blocks(), codec)
        notices.append(
            f"Read {name} as Western European text (cp1252). If letters look wrong, name its "
            + advice("encoding with `encoding`, or save it as CSV UTF-8.")
        )
    if start is not None and start.count(b"\0") <= 5:
        return codec, notices
    if not encoding and len(_CONTROL.findall(content[:1000])) > 5:
        raise ValueError(f"{name} is a binary file, not a table that can be read. {FORMATS}")
    raise ValueError(
        f"{name} is not a table in {encoding or 'Unicode or Western European'} text. {FORMATS} "
        + advice("For other text, name its encoding, such as `encoding='cp1251'` or ")
        + advice("`encoding='utf-16-le'`.")
    )


def _is_another_script(blocks: Iterable[bytes]) -> bool:
    """Tell whether most bytes beyond ASCII come in runs, as in Cyrillic, Greek or Chinese text."""
    rest = dropwhile(bytes.isascii, (block.removeprefix(codecs.BOM_UTF8) for block in blocks))
    content = b"".join(islice(rest, 2))
    start = content.index(content.translate(None, _ASCII)[:1])
    sample = content[max(start - 1, 0) : start + _SAMPLE_BYTES]
    runs = [run for run in _FOREIGN_RUN.findall(sample) if len(set(run)) > 1]  # unlike €€€
    return 2 * sum(map(len, runs)) > len(sample.translate(None, _ASCII))


def _start_if_valid(blocks: Iterable[bytes], codec: str) -> bytes | None:
    """Return the text's first thousand bytes in UTF-8, or None if any is not valid in `codec`."""
    start = b""
    try:
        for block in transcoded(blocks, codec):
            start += block[: 1000 - len(start)]
    except UnicodeError:
        return None
    return start
