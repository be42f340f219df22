"""Expand a formula's operators into its terms."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ordinalkit.analysis.regression.formulas.functions import ARITHMETIC, FACTORS, TAKE_LABELS
from ordinalkit.analysis.regression.formulas.syntax import Node, parse
from ordinalkit.core.arguments import argument

MAX_TERMS = 2_000
MAX_ORDER = 8

#: The variables whose product a term is. A variable is a column, or a function of columns.
Term = tuple[Node, ...]


@dataclass
class FormulaTerms:
    """The right side of a formula.

    Attributes
    ----------
    fixed : list of Term
        Main effects first, then pairs, and so on.
    offsets : list of Node
    random : list of Node
        Each ``effects | group`` that stood in brackets, as a chain.
    intercept : bool
        False after ``0 +`` or ``- 1``.
    """

    fixed: list[Term] = field(default_factory=list)
    offsets: list[Node] = field(default_factory=list)
    random: list[Node] = field(default_factory=list)
    intercept: bool = True

    def variables(self) -> list[Node]:
        """Return the terms' variables and the offsets, each once."""
        return list(dict.fromkeys([*(v for term in self.fixed for v in term), *self.offsets]))

    def find(self, term: Term) -> Term | None:
        """Return the term that `term` means: ``day`` will do for ``factor(day)``."""
        for same in (str, short_name):
            for own in self.fixed:
                if set(map(same, own)) == set(map(same, term)):
                    return own
        return None


def short_name(variable: Node) -> str:
    """Return a variable's name in the tables: a column's own, also for its ``factor``."""
    inner = variable
    while inner.kind == "call" and inner.value in (*FACTORS, "mo") and inner.parts:
        inner = inner.parts[0]
    return inner.value if inner.kind == "column" else str(variable)


def term_name(term: Term) -> str:
    """Return a term as it was typed, but for the backticks of a plain column."""
    return ":".join(v.value if v.kind == "column" else str(v) for v in term)


def is_monotone(variable: Node) -> bool:
    """Tell whether a variable is a call of ``mo``."""
    return variable.kind == "call" and variable.value == "mo"


def split(formula: str) -> tuple[str, Node]:
    """Return the name of a formula's response, or an expression's text, and its right side.

    There, each of the `definitions` is replaced by the column that it defines.
    """
    response, (left, right) = response_of(formula), parse(formula).parts
    return _given_name(left) or term_name((response,)), _with_defined_columns(right, {})


def definitions(formula: str) -> dict[str, Node]:
    """Return the expression of each column that the right side defines, the innermost first."""
    found: dict[str, Node] = {}
    _with_defined_columns(parse(formula).parts[1], found)
    return found


def _given_name(node: Node) -> str | None:
    """Return the name in ``I(name = expression)``."""
    is_named = (node.kind, node.value) == ("call", "I") and len(node.parts) == 1
    return node.parts[0].value if is_named and node.parts[0].kind == "keyword" else None


def _with_defined_columns(node: Node, found: dict[str, Node]) -> Node:
    node = node._replace(parts=tuple(_with_defined_columns(part, found) for part in node.parts))
    if name := _given_name(node):
        expression = node.parts[0].parts[0]
    elif (node.kind, node.value) == ("call", "row_mean"):
        name, expression = str(node), node
    else:
        return node
    if found.setdefault(name, expression) != expression:
        raise ValueError(f"The formula gives the name {name!r} to two expressions. Change one.")
    return Node("column", name)


def response_of(formula: str) -> Node:
    """Return the left side of a formula: a column, or an expression in some."""
    tree = parse(formula)
    if tree.kind != "chain" or tree.value != ("~",):
        raise ValueError(
            'A formula needs the response, one ~, and the terms, as in "rating ~ age + region"; '
            f"got {formula[:100]!r}."
        )
    response = tree.parts[0]
    if _given_name(response):
        response = Node("group", None, response.parts[0].parts)
    if response.kind == "call" and response.value in FACTORS and response.parts:
        if any(part.kind != "keyword" or part.value != "ordered" for part in response.parts[1:]):
            raise ValueError(
                f"The response takes no levels in the formula; got {response}. List them in "
                + argument("order")
                + "."
            )
        response = response.parts[0]
    if not response.columns():
        raise ValueError(
            f"The left of the ~ must be one column, or an expression in columns; got {response}. A "
            "name with spaces or signs goes in backticks."
        )
    return response


def one_sided(terms: str | Iterable[str], match: Callable[[str], object]) -> Node:
    """Parse terms with no response, or a list of them. A column that `match` knows is whole."""
    parts = []
    for text in terms if isinstance(terms, list | tuple) else [terms]:
        if isinstance(text, str) and match(text):
            parts.append(Node("column", text))
        else:
            parts.append(parse(text.strip().removeprefix("~") if isinstance(text, str) else text))
    return Node("chain", ("+",) * len(parts), (Node("constant", 1.0), *parts))


def expand(right: Node, others: Iterable[str] = ()) -> FormulaTerms:
    """Expand a right side, in which ``.`` stands for the columns `others`.

    >>> [term_name(term) for term in expand(parse("a * (b + .) - a:c"), ["c"]).fixed]
    ['a', 'b', 'c', 'a:b']
    """
    result = FormulaTerms()
    dot = [Node("column", name) for name in others]
    found = _Expansion(result, [(column,) for column in dot]).of(right, top=True)
    # Within a term, the variables come in the order of their first mention, as in R.
    first = {v: i for i, v in enumerate(dict.fromkeys(_mentions(right, dot)))}
    result.fixed = sorted((tuple(sorted(term, key=first.__getitem__)) for term in found), key=len)
    return result


@dataclass
class _Expansion:
    result: FormulaTerms
    dot: list[Term]

    def of(self, node: Node, top: bool = False) -> list[Term]:
        """Return a node's terms. At the `top` it is a plain summand, which may be no term."""
        is_bar = node.kind == "chain" and node.value[0] in ("|", "||")
        inner = node.parts[0] if node.parts else node
        if node.kind == "group":
            if top and inner.kind == "chain" and inner.value in (("|",), ("||",)):
                self.result.random.append(inner)
                return []
            return self.of(inner, top)
        if node.kind == "dot":
            return _limited(self.dot)
        if node.kind == "call" and node.value == "offset":
            if not top:
                raise ValueError(f"{node} can only be added to the formula, with +.")
            self.result.offsets.append(node)
            return []
        if node.kind == "column" or (node.kind == "call" and node.columns()):
            return [(node,)]
        if top and str(node) in ("0", "1", "-1"):
            self.result.intercept = str(node) == "1"
            return []
        if node.kind == "chain" and node.value[0] in ("+", "-", "*", "/", ":", "^", "%in%"):
            return self._chain(node, top and node.value[0] in "+-")
        if is_bar:
            remedy = "A random effect is added in brackets of its own, as in + (1 | group)."
        elif node.kind == "constant" and isinstance(node.value, str):
            remedy = f"A column's name goes in backticks: {Node('column', node.value)}."
        else:
            remedy = "Arithmetic and comparisons go inside I(), as in I(x / 10) or I(age > 40)."
        raise ValueError(f"{node} is not a term of a formula. {remedy}")

    def _chain(self, node: Node, top: bool) -> list[Term]:
        terms = self.of(node.parts[0], top)
        for sign, part in zip(node.value, node.parts[1:], strict=True):
            if sign == "^":
                terms = _power(terms, node)
            elif sign == "-" and top and str(part) == "1":
                self.result.intercept = False
            elif sign == "-":
                gone = set(map(frozenset, self.of(part)))
                terms = [term for term in terms if frozenset(term) not in gone]
            elif sign == "+":
                terms = terms + self.of(part, top)
            elif sign in ("*", ":"):
                right = self.of(part)
                terms = (terms + right) * (sign == "*") + _products(terms, right)
            elif sign == "/":
                terms = terms + _products([_merged(terms)], self.of(part))
            elif sign == "%in%":
                terms = _products(terms, [_merged(self.of(part))])
            else:
                raise ValueError(f"{node} is not a term of a formula. Put it inside I().")
            terms = terms if sign == "+" and len(terms) <= MAX_TERMS else _limited(terms)
        return _limited(terms)


def _mentions(node: Node, dot: list[Node]) -> list[Node]:
    if node.kind in ("chain", "group"):
        return [variable for part in node.parts for variable in _mentions(part, dot)]
    return dot if node.kind == "dot" else [node]


def _power(terms: list[Term], node: Node) -> list[Term]:
    degree = node.parts[1].value
    if not isinstance(degree, float) or degree < 1 or degree % 1:
        raise ValueError(f"{node} is not a term of a formula. For a power, write I({node}).")
    if len(terms) == 1 and degree > 1:
        raise ValueError(
            f"In a formula ^ makes interactions, so {node} would be only {node.parts[0]}. For a "
            f"power, write I({node})."
        )
    result = terms
    for _ in range(min(int(degree), MAX_ORDER + 1) - 1):
        result = _limited(result + _products(result, terms))
    return result


def _merged(terms: list[Term]) -> Term:
    return tuple(dict.fromkeys(variable for term in terms for variable in term))


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > 50 * MAX_TERMS:
        raise _too_many()
    return [_merged([a, b]) for a in left for b in right]


def _limited(terms: list[Term]) -> list[Term]:
    """Drop repeats, and refuse a model that is far too large before it grows further."""
    distinct: dict[frozenset[Node], Term] = {}
    for term in terms:
        distinct.setdefault(frozenset(term), term)
    if len(distinct) > MAX_TERMS or any(len(term) > MAX_ORDER for term in distinct):
        raise _too_many()
    return list(distinct.values())


def _too_many() -> ValueError:
    return ValueError(
        f"The formula is past the limit of {MAX_TERMS:,} terms, or of {MAX_ORDER} variables in an "
        "interaction. Use fewer columns or interactions."
    )


def takes_numbers(node: Node) -> bool:
    """Tell whether a node is arithmetic, or a function of numbers."""
    if node.kind == "chain":
        return all(sign in ARITHMETIC for sign in node.value)
    if node.kind == "call":
        return node.value not in TAKE_LABELS
    return node.kind == "prefix" and node.value in ARITHMETIC
