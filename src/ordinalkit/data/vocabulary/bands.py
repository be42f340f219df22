"""Labels that are amounts: bands such as "6-12 months", and numbered anchors such as "1 = Low"."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ordinalkit.data.spelling import number
from ordinalkit.data.vocabulary.language import Language, Step

_NUMBER = r"(?:(?<![^\s(\[<>=≤≥])-(?=\d))?(?:\d{1,3}(?: \d{3})+(?!\d)|\d+(?:[.,]\d+)*)"
_INTERVAL = re.compile(r"[(\[] ?(-?inf|[-+.\de]+) ?[,;] ?(\+?inf|[-+.\de]+) ?[)\]]")
_SYMBOLS = re.compile(r"[-~$€£¥₹%<>=≤≥+().,:]")
_ANCHOR = re.compile(r"[(\[]?([-+]?\d{1,3})(?:[)\]]? ?[-=:.)\] (] ?(\D.*?)\)?)?")
_TRAILING_ANCHOR = re.compile(r"(\D+?) ?[-=:(\[] ?(\d{1,3})[)\]]?")


class _Amount(NamedTuple):
    value: float
    multiplier: float | None
    unit: float | None


class _Band(NamedTuple):
    """One or two amounts. `side` is -1 for "under", 1 for "over". `noun` is the other words."""

    amounts: list[_Amount]
    side: int
    noun: str


def anchors(labels: Sequence[str]) -> list[tuple[int, str]] | None:
    """Return each plain label's number and its words, if all are numbered, and differently.

    >>> anchors(["1 - very hard", "2", "easy (3)"])
    [(1, 'very hard'), (2, ''), (3, 'easy')]
    """
    found = []
    for label in labels:
        if match := _ANCHOR.fullmatch(label):
            found.append((int(match[1]), (match[2] or "").strip(" -=:(")))
        elif match := _TRAILING_ANCHOR.fullmatch(label):
            found.append((int(match[2]), match[1]))
        else:
            return None
    return found if len({value for value, _ in found}) == len(found) else None


def band_steps(labels: Sequence[str], language: Language) -> list[Step] | None:
    """Return the ends of each plain label, if all are bands that follow on without overlap."""
    if all(intervals := [_INTERVAL.fullmatch(label) for label in labels]):
        try:
            return _if_disjoint([(float(each[1]), float(each[2])) for each in intervals if each])
        except ValueError:
            return None
    bands = []
    for label in labels:
        if (band := _grammar(language).parse(label)) is None:
            return None
        bands.append(band)
    amounts = [amount for band in bands for amount in band.amounts]
    units = {amount.unit for amount in amounts if amount.unit}
    nouns = {band.noun for band in bands} - {""}
    is_scaled = not nouns and (units or any(amount.multiplier for amount in amounts))
    if not (is_scaled or any(band.side or len(band.amounts) == 2 for band in bands)):
        return None
    if len(nouns) > 1:
        return None
    if len(units) > 1 and any(b.amounts[-1].value and not b.amounts[-1].unit for b in bands):
        return None
    unit = min(units, default=1.0)
    as_written = _if_disjoint([_ends(band, unit, short_thousands=False) for band in bands])
    return as_written or _if_disjoint([_ends(band, unit, short_thousands=True) for band in bands])


def _ends(band: _Band, usual_unit: float, *, short_thousands: bool) -> Step:
    """With `short_thousands`, "$40-$89,999" starts at 40,000."""
    first, last = band.amounts[0], band.amounts[-1]
    high = last.value * (last.multiplier or 1) * (last.unit or usual_unit)
    if len(band.amounts) == 1:
        return -math.inf if band.side < 0 else high, math.inf if band.side > 0 else high
    low = first.value * (first.multiplier or 1) * (first.unit or last.unit or usual_unit)
    implied = last.multiplier or (1000 if short_thousands else 1)
    if first.multiplier is None and low * implied <= high:
        low *= implied
    return low, high


def _if_disjoint(ends: list[Step]) -> list[Step] | None:
    if (0, 0) in ends:  # beside "none", "under 5" starts at zero
        ends = [(0, high) if low == -math.inf and high > 0 else (low, high) for low, high in ends]
    if len(set(ends)) < len(ends) or any(low > high for low, high in ends):
        return None
    in_turn = pairwise(sorted(ends))
    return (
        ends
        if all(high <= low or math.isclose(high, low) for (_, high), (low, _) in in_turn)
        else None
    )


def _any_of(phrases: Iterable[str]) -> str:
    """Return a pattern for the longest of some phrases that is not part of a Latin word."""
    longest_first = sorted(phrases, key=len, reverse=True)
    return rf"(?<![a-z])(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?![a-z])"


class _Grammar:
    """The patterns that read a band in one language."""

    def __init__(self, language: Language) -> None:
        self._zero = language.words("bands", "zero")
        self._numerals = language.factors("numerals")
        self._multipliers = {"k": 1e3, "m": 1e6} | language.factors("multipliers")
        self._units = language.factors("units")
        self._numeral = re.compile(_any_of(self._numerals))
        self._amount = re.compile(
            rf"({_NUMBER}) ?({_any_of(self._multipliers)})?\+? ?({_any_of(self._units)})?"
        )
        self._below = re.compile("[<≤]|" + _any_of(language.words("bands", "below")))
        self._above = re.compile(r"[>≥]|(?<!^)\+|" + _any_of(language.words("bands", "above")))
        self._filler = re.compile(_any_of(language.words("bands", "fillers")))

    def parse(self, label: str) -> _Band | None:
        if label in self._zero:
            return _Band([_Amount(0, None, None)], 0, "")
        if not any(map(str.isdigit, label)):
            label = self._numeral.sub(lambda word: str(self._numerals[word[0]]), label, count=1)
        amounts = []
        for digits, multiplier, unit in self._amount.findall(label):
            if (value := _value(digits)) is None:
                return None
            amounts.append(_Amount(value, self._multipliers.get(multiplier), self._units.get(unit)))
        if not 1 <= len(amounts) <= 2:
            return None
        side = -1 if self._below.search(label) else 1 if self._above.search(label) else 0
        rest = self._amount.sub(" ", label)
        for known in self._below, self._above, self._filler, _SYMBOLS:
            rest = known.sub(" ", rest)
        return _Band(amounts, side, " ".join(word.removesuffix("s") for word in rest.split()))


_grammar = cache(_Grammar)


def _value(digits: str) -> float | None:
    """Read a number in which a mark before three digits parts the thousands."""
    if (read := number(digits)) is None:
        return None
    return max((value for value in (read.point, read.comma) if value is not None), key=abs)
