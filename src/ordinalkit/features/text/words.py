"""Split a text into words, in any script."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

#: The scripts that put no space between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U000323af"
)
LONGEST_WORD = 30

_INVISIBLE = "\x00-\x1f\x7f\xad\u200c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff"
_LOOKALIKES = str.maketrans("’‘“”−–—", "''\"\"---")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]*\w|(?:https?://|www\.)[!-~]+", re.ASCII)
_LONG_NUMBER = re.compile(r"\d{5,}")
#: English stop words that carry no sense alone. Negations and words of degree do, so are not here.
_STOP_WORDS = frozenset(
    re.findall(
        r"\S+",
        "a an the this that these those and or as at by for from in into of on to with i me my we "
        "our you your he him his she her it its they them their who which am is are was were be "
        "been has have had do does did 's it's s",
    )
)


def is_content_word(word: str) -> bool:
    """Say whether a word can stand as a reason: it is no punctuation mark and no stop word.

    >>> [word for word in (".", "to", "not", "superb", "👍") if is_content_word(word)]
    ['not', 'superb', '👍']
    """
    return word not in _STOP_WORDS and any(unicodedata.category(c)[0] != "P" for c in word)


def words_of(chunk: str) -> list[str]:
    """Return the words, marks and emoji of some text with no spaces, in lower case.

    A script without spaces gives each pair of neighbouring characters. Addresses and long numbers,
    which identify people, become "@" and "00000".

    >>> words_of("Didn’t,"), words_of("(jo@example.org)"), words_of("不好吃!")
    (["didn't", ','], ['(', '@', ')'], ['不好', '好吃', '!'])
    """
    if chunk.isascii() and chunk.isalpha():
        return [chunk.lower()[:LONGEST_WORD]]
    token, character, invisible = _patterns()
    chunk = unicodedata.normalize("NFKC", invisible.sub("", chunk)).lower().translate(_LOOKALIKES)
    words = []
    for unspaced, other in token.findall(_LONG_NUMBER.sub("00000", _ADDRESS.sub("@", chunk))):
        characters = character.findall(unspaced)
        words += [a + b for a, b in pairwise(characters)] or [unspaced or other]
    return [word[:LONGEST_WORD] for word in words]


@cache
def _patterns() -> tuple[re.Pattern[str], ...]:
    """Return those of a token, of a character with its combining marks, and of what is unseen."""
    marks = "".join(c for c in map(chr, range(0x300, 0x1F000)) if unicodedata.category(c)[0] == "M")
    letter = rf"[^\W_{UNSPACED}]"
    word = rf"{letter}(?:{letter}|[{marks}]|['\u200d](?={letter}))*"
    flag, symbol = (
        "[\U0001f1e6-\U0001f1ff]{2}",
        rf"[^\s\u200b\u200d][{marks}\U0001f3fb-\U0001f3ff]*",
    )
    token = rf"([{UNSPACED}]+)|({word}|{flag}|{symbol}(?:\u200d{symbol})*)"
    return re.compile(token), re.compile(rf".[{marks}]*"), re.compile(f"[{_INVISIBLE}]")
