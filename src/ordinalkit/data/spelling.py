"""The ways in which people spell one label or one number."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None where it can't be.

    `unit` is a percent sign, a currency sign or empty.
    """

    point: float | None
    comma: float | None
    unit: str = ""


_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\ufeff]")
_LOOKALIKES = str.maketrans("−–—‐’‘", "----''")
_SIGNED = re.compile(
    r"(?P<before>[+-]?) ?(?P<currency>[$€£¥₹]?) ?(?P<between>[+-]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<exponent>[eE][+-]?\d+)?"
    r" ?(?P<unit>[%$€£¥₹]?)(?P<after>-?)",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}})"
        rf"(?:{mark}\d*)?"
    )
    for mark, other in ((r"\.", ","), (",", r"\."))
}


def tidy(text: str) -> str:
    """Return text as it looks: single spaces, composed accents, and nothing invisible."""
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
    return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text


def key(text: object) -> str:
    """Return what the spellings of one label or column name have in common.

    >>> key(" Very  GOOD."), key("2.0")
    ('very good', '2')
    """
    folded = unicodedata.normalize("NFKC", tidy(str(text))).casefold().translate(_LOOKALIKES)
    if folded.endswith(".") and folded[-2:-1].isalpha():
        return folded[:-1]
    if folded.endswith((".0", ",0")) and folded[:-2].lstrip("-").isdecimal():
        return folded[:-2]
    return folded


def number(text: str) -> Number | None:
    """Read a finite number as people and spreadsheets write it.

    >>> number("(1 234,5)")
    Number(point=None, comma=-1234.5, unit='')
    >>> number("1.234")
    Number(point=1.234, comma=1234.0, unit='')
    """
    text = unicodedata.normalize("NFKC", tidy(text)).translate(_LOOKALIKES)
    parts = _SIGNED.fullmatch(f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text)
    if parts is None or len(sign := parts["before"] + parts["between"] + parts["after"]) > 1:
        return None
    unit = parts["currency"] or parts["unit"]
    values: list[float | None] = []
    for mark, pattern in zip(".,", _DIGITS.values(), strict=True):
        digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(",", ".")
        if pattern.fullmatch(parts["digits"]):
            value = float(sign + digits + (parts["exponent"] or "")) / (100 if unit == "%" else 1)
            values.append(value if math.isfinite(value) else None)
        else:
            values.append(None)
    return None if values == [None, None] else Number(values[0], values[1], unit)


def places(labels: Iterable[object], levels: Sequence[object]) -> list[int]:
    """Return each label's place among `levels`, or -1: by its text, its key, or else its value.

    >>> places(["LOW", "7", "8"], ["low", "007"])
    [0, 1, -1]
    """
    indexes = []
    for simplify in (lambda label: tidy(str(label)), key, _value):
        index: dict[object, int] = {}
        for place, simple in enumerate(map(simplify, levels)):
            index[simple] = -1 if simple in index or simple is None else place
        indexes.append((simplify, index))
    found = []
    for label in labels:
        candidates = (index.get(simplify(label), -1) for simplify, index in indexes)
        found.append(next((place for place in candidates if place >= 0), -1))
    return found


def _value(label: object) -> float | None:
    found = number(str(label))
    return found and (found.comma if found.point is None else found.point)
