"""Read MATLAB row vectors, such as ``10.^(-3:1:3)``: numbers, ranges and arithmetic, no code."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats

MAX_VALUES = 1_000
MAX_CHARACTERS = 20_000
MAX_DEPTH = 20

_TOKEN = re.compile(
    r"(?P<space>\s*)(?:"
    r"(?P<number>(?:[0-9]+(?:\.(?![*/^])[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|\.?(?P<operator>[*/^])|(?P<mark>[-+:,()\[\]])|(?P<other>\w+|\S))"
)
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


class _Token(NamedTuple):
    kind: str  # "number", "end", or the symbol itself
    text: str
    after_space: bool


def parse_vector(text: str) -> list[float]:
    """Return the values of a row vector.

    >>> parse_vector("10.^(-1:1:1)"), parse_vector("[1 -2, 5:6]")
    ([0.1, 1.0, 10.0], [1.0, -2.0, 5.0, 6.0])
    """
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"The list of values is longer than {MAX_CHARACTERS:,} characters.")
    with np.errstate(all="ignore"):
        values = _Parser(_tokens(text)).elements("end")
    if not values.size:
        raise ValueError("There are no values. A falling range needs its step, as in 3:-1:1.")
    return list(values.tolist())


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text.strip()):
        if match["other"]:
            raise ValueError(
                f"{match['other'][:40]!r} is not a number. Values are never run as code: write "
                "numbers, ranges and powers, such as 5,10,20 or 1:5 or 10.^(-3:1:3)."
            )
        symbol = match["operator"] or match["mark"]
        tokens.append(_Token(symbol or "number", symbol or match["number"], bool(match["space"])))
    return [*tokens, _Token("end", "", False)]


class _Parser:
    """Recursive descent, with a method for each level of MATLAB's precedence."""

    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens = tokens[::-1]
        self._open: list[str] = []

    def elements(self, closer: str) -> Floats:
        """Read values that commas or spaces separate."""
        values = np.empty(0)
        while not self._take(closer):
            values = np.concatenate([values, self._range()])
            _check_size(len(values))
            if not (self._take(",") or self._next.after_space or self._next.kind == closer):
                raise self._unexpected()
        return values

    def _range(self) -> Floats:
        parts = [self._sum()]
        while self._take(":"):
            parts.append(self._sum())
        if len(parts) == 1:
            return parts[0]
        if len(parts) > 3 or any(part.size != 1 for part in parts):
            raise ValueError("A range is first:last or first:step:last, each a single number.")
        first, last, step = parts[0][0], parts[-1][0], parts[1][0] if len(parts) == 3 else 1.0
        count = max(0, np.floor((last - first) / step + 1e-10) + 1) if step else 0
        _check_size(count)
        start, stride = Decimal(str(first)), Decimal(str(step))  # so 0.1:0.1:0.3 ends at 0.3
        return _finite(np.array([float(start + n * stride) for n in range(int(count))]))

    def _sum(self) -> Floats:
        values = self._product()
        while not self._sign_starts_element() and (sign := self._take("+", "-")):
            values = _combine(_ARITHMETIC[sign], values, self._product())
        return values

    def _product(self) -> Floats:
        values = self._signed(self._power)
        while operator := self._take("*", "/"):
            values = _combine(_ARITHMETIC[operator], values, self._signed(self._power))
        return values

    def _signed(self, operand: Callable[[], Floats]) -> Floats:
        factor = 1
        while sign := self._take("+", "-"):
            factor *= -1 if sign == "-" else 1
        return factor * operand()

    def _power(self) -> Floats:
        values = self._atom()
        while self._take("^"):
            values = _combine(_raise, values, self._signed(self._atom))
        return values

    def _atom(self) -> Floats:
        if self._next.kind == "number":
            return _finite(np.array([float(self._tokens.pop().text)]))
        if not (bracket := self._take("(", "[")):
            raise self._unexpected()
        self._open.append(bracket)
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"Brackets are nested more than {MAX_DEPTH} deep.")
        values = self.elements("]") if bracket == "[" else self._range()
        if bracket == "(" and not self._take(")"):
            raise self._unexpected()
        self._open.pop()
        return values

    def _sign_starts_element(self) -> bool:
        """Tell `1 -2`, which is two values outside parentheses, from `1 - 2` and `1-2`."""
        if self._open[-1:] == ["("] or self._next.kind not in ("+", "-"):
            return False
        return self._next.after_space and not self._tokens[-2].after_space

    @property
    def _next(self) -> _Token:
        return self._tokens[-1]

    def _take(self, *kinds: str) -> str | None:
        return self._tokens.pop().kind if self._next.kind in kinds else None

    def _unexpected(self) -> ValueError:
        if self._next.kind != "end":
            return ValueError(f"{self._next.text[:40]!r} is out of place in the list of values.")
        if self._open:
            return ValueError(f"A {self._open[-1]!r} is never closed.")
        return ValueError("The list of values ends where a number should follow.")


def _raise(bases: Floats, exponents: Floats) -> Floats:
    """Take powers one by one: NumPy's vector routines round differently on different processors."""
    pairs = zip(*np.broadcast_arrays(bases, exponents), strict=True)
    return np.array([base**exponent for base, exponent in pairs])


def _combine(operation: Callable[[Floats, Floats], Floats], left: Floats, right: Floats) -> Floats:
    if left.size != right.size and 1 not in (left.size, right.size):
        raise ValueError(f"Vectors of {left.size} and {right.size} values cannot be combined.")
    return _finite(operation(left, right))


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError("A value is infinite, or is not a real number.")
    return values


def _check_size(count: float) -> None:
    if not count <= MAX_VALUES:
        raise ValueError(
            f"That is {count:.4g} values; the limit is {MAX_VALUES:,}. To span a wide range, "
            "use powers, such as 10.^(-3:1:3)."
        )
