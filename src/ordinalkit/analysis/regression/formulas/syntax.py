"""Parse R's notation into a tree of columns, constants, operators and listed functions.

This is the only way from text to something that can be evaluated, and so it is the check too.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ordinalkit.analysis.regression.formulas.functions import FUNCTIONS
from ordinalkit.core.messages import did_you_mean

MAX_LENGTH = 100_000
MAX_DEPTH = 30

#: A subject's level at the visit before, and the time since then. They look like calls in a
#: formula, and are columns that the fit works out from the visits.
PREVIOUS, GAP = LAGGED = "previous()", "gap()"

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:
    (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?(?![\w.]))
    |(?:(?:splines|stats|base)::)?(?P<name>{_NAME})
    |`(?P<quoted>(?:\\.|[^`\\])+)`
    |(?P<text>"[^"]*"|'[^']*')
    |(?P<sign>%in%|%%|%/%|\*\*|\|\||[=!<>]=|[-+*/^:~|&!<>=(),\[\]])
    )""",
    re.VERBOSE | re.DOTALL,
)
_TRUTHS = {"TRUE": True, "True": True, "FALSE": False, "False": False}
#: From the loosest to the tightest, as in R. Those in a list come before their one operand.
_PRECEDENCE = (
    ("~",),
    ("|", "||"),
    ("&",),
    ["!"],
    ("==", "!=", "<", "<=", ">", ">="),
    ("+", "-"),
    ("*", "/"),
    ("%in%", "%%", "%/%"),
    (":",),
    ["-", "+"],
)


class Node(NamedTuple):
    """A part of a formula.

    ====================  ==========================================  ======================
    `kind`                `value`                                     `parts`
    ====================  ==========================================  ======================
    column                its name
    dot
    constant              a number, text or truth value
    call                  the function's name                         the arguments
    keyword               the argument's name                         its value
    prefix                the operator                                the operand
    chain                 operators of one precedence, left to right  the operands
    group                                                             what is in the brackets
    ====================  ==========================================  ======================
    """

    kind: str
    value: Any = None
    parts: tuple["Node", ...] = ()

    def __str__(self) -> str:
        parts = [str(part) for part in self.parts]
        if self.kind == "column":
            plain = re.fullmatch(_NAME, self.value) and self.value not in (".", *_TRUTHS)
            plain = plain or self.value in LAGGED
            return self.value if plain else "`" + re.sub(r"([`\\])", r"\\\1", self.value) + "`"
        if self.kind == "constant":
            return _spelt(self.value)
        if self.kind == "chain":
            signs = (sign if sign in "^:" else f" {sign} " for sign in self.value)
            return parts[0] + "".join(a + b for a, b in zip(signs, parts[1:], strict=True))
        if self.kind in ("call", "group"):
            return f"{self.value or ''}({', '.join(parts)})"
        if self.kind == "dot":
            return "."
        return self.value + ("=" if self.kind == "keyword" else "") + parts[0]

    def walk(self) -> Iterator["Node"]:
        """Yield this node, and all within it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def columns(self) -> list[str]:
        """Return the columns that it names, each once."""
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "column"))

    def renamed(self, find: Callable[[str], str]) -> "Node":
        """Return the tree with each column's name as `find` gives it."""
        if self.kind == "column":
            return Node("column", find(self.value))
        return Node(self.kind, self.value, tuple(part.renamed(find) for part in self.parts))


def parse(text: Any) -> Node:
    """Parse a formula or a part of one, and refuse all that is not allowed in it.

    >>> print(parse("y~a*splines::bs(`my age`,df = 4)+I(x**2)"))
    y ~ a * bs(`my age`, df=4) + I(x^2)
    """
    if not isinstance(text, str) or not text.strip():
        got = repr(text) if isinstance(text, str) else type(text).__name__
        raise ValueError(f'A formula must be text, such as "rating ~ age + region"; got {got}.')
    if len(text) > MAX_LENGTH:
        raise ValueError(f"The formula has more than {MAX_LENGTH:,} characters. Use '.' in it.")
    return _parse(text.strip())


@lru_cache(maxsize=4096)
def _parse(text: str) -> Node:
    parser = _Parser(text)
    tree = parser.expression()
    if parser.kind != "end":
        raise parser.unexpected()
    return tree


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}'" if '"' in value else f'"{value}"'
    if isinstance(value, bool):
        return str(value).upper()
    return "Inf" if value == float("inf") else repr(value).removesuffix(".0")


class _Parser:
    """Recursive descent, with one token in hand."""

    def __init__(self, text: str) -> None:
        self.text, self.start, self.end, self.depth = text, 0, 0, 0
        self.kind = self.token = ""
        self.advance()

    def advance(self) -> str:
        """Move on, and return the token that was in hand."""
        before, self.start = self.token, self.end
        if self.end == len(self.text):
            self.kind, self.token = "end", ""
        elif found := _TOKEN.match(self.text, self.end):
            self.kind, self.end = str(found.lastgroup), found.end()
            self.token = "^" if found[0].strip() == "**" else found[self.kind]
        else:
            raise self.unexpected()
        return before

    def at(self, *signs: str) -> bool:
        return self.kind == "sign" and self.token in signs

    def unexpected(self) -> ValueError:
        before, rest = self.text[: self.start].rstrip(), self.text[self.start :].strip()
        if not rest:
            return ValueError(
                f"The formula ends too soon, after {before[-40:]!r}. Add the missing term or "
                "bracket."
            )
        return ValueError(
            f"The formula can't be read from {rest[:40]!r}"
            + (f", after {before[-40:]!r}" if before else "")
            + ". Join terms with +. A name with spaces or signs, or that starts with a digit, "
            "goes in backticks: `my question`. In a shell, put such a formula in single quotes."
        )

    def expression(self, level: int = 0) -> Node:
        if level == len(_PRECEDENCE):
            return self.power()
        signs = _PRECEDENCE[level]
        if isinstance(signs, list):
            if self.at(*signs):
                return Node("prefix", self.advance(), (self.nested(level),))
            return self.expression(level + 1)
        found, parts = [], [self.expression(level + 1)]
        while self.at(*signs):
            found.append(self.advance())
            parts.append(self.expression(level + 1))
        return Node("chain", tuple(found), tuple(parts)) if found else parts[0]

    def nested(self, level: int = 1) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ValueError(f"The formula nests more than {MAX_DEPTH} deep. Simplify it.")
        node = self.expression(level)
        self.depth -= 1
        return node

    def power(self) -> Node:
        base = self.atom()
        if self.at("^"):
            return Node("chain", (self.advance(),), (base, self.nested(len(_PRECEDENCE) - 1)))
        return base

    def atom(self) -> Node:
        kind = self.kind
        if kind == "end" or (kind == "sign" and not self.at("(", "[")):
            raise self.unexpected()
        if kind == "name" and self.text[self.end : self.end + 20].lstrip().startswith("("):
            if f"{self.token}()" in LAGGED:
                return self.lagged()
            name = _function(self.token)
            self.advance()
            self.advance()
            return Node("call", name, self.arguments(")"))
        token = self.advance()
        if kind == "number":
            return Node("constant", float(token.removesuffix("L")))
        if kind == "text":
            return Node("constant", token[1:-1])
        if kind == "quoted":
            return Node("column", re.sub(r"\\([`\\])", r"\1", token))
        if token == "[":
            return Node("call", "c", self.arguments("]"))
        if token == "(":
            inner = self.nested()
            self.close(")")
            return Node("group", None, (inner,))
        if token in _TRUTHS or token == "Inf":
            return Node("constant", _TRUTHS.get(token, float("inf")))
        return Node("dot") if token == "." else Node("column", token)

    def lagged(self) -> Node:
        name = self.advance()
        self.advance()
        if self.arguments(")"):
            raise ValueError(f"{name}() takes no arguments: it is always that of the response.")
        return Node("column", f"{name}()")

    def arguments(self, closing: str) -> tuple[Node, ...]:
        found: list[Node] = []
        while not self.at(closing):
            if found:
                self.close(",")
            node = self.nested()
            if self.at("=") and node.kind == "column":
                self.advance()
                value = self.nested()
                if value.kind == "column" and value.value in ("T", "F") and node.value != "x":
                    value = Node("constant", value.value == "T")
                node = Node("keyword", node.value, (value,))
            found.append(node)
        self.advance()
        return tuple(found)

    def close(self, sign: str) -> None:
        if not self.at(sign):
            raise self.unexpected()
        self.advance()


def _function(name: str) -> str:
    if (bare := name.removeprefix("np.")) in FUNCTIONS:
        return bare
    hint = did_you_mean(name, FUNCTIONS)
    raise ValueError(
        f"The function {name!r} is not allowed in a formula. "
        + (f"{hint} " if hint else "")
        + f"The functions are {', '.join(sorted(FUNCTIONS, key=str.lower))}. For anything else, "
        "add a column to the table. A name with brackets in it goes in backticks."
    )
