"""A formula with its `scale` and `nonproportional` terms, matched to a table's columns."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ordinalkit.analysis.regression.formulas.functions import FACTORS
from ordinalkit.analysis.regression.formulas.random_terms import RandomTerm, read_random
from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.analysis.regression.formulas.terms import (
    FormulaTerms,
    expand,
    is_monotone,
    one_sided,
    split,
    takes_numbers,
    term_name,
)
from ordinalkit.core.arguments import argument


class ModelTerms(NamedTuple):
    """`location` has the non-proportional terms too, and `nonproportional` their names."""

    response: str
    location: FormulaTerms
    scale: FormulaTerms
    nonproportional: list[str]
    random: list[RandomTerm]

    @classmethod
    def read(
        cls,
        formula: str,
        scale: Any,
        nonproportional: Any,
        columns: Iterable[str],
        find: Callable[[str], str],
        reserved: Iterable[str] = (),
    ) -> "ModelTerms":
        """`find` gives the column that a name means. ``.`` leaves out groups and the `reserved`."""
        response, right = split(formula)
        response, right, known = find(response), right.renamed(find), dict.fromkeys(columns)
        random = read_random(expand(right).random)
        taken = {response, *reserved, *(name for term in random for name in term.group)}
        others = [name for name in known if name not in taken]
        location = expand(right, others)

        def read_terms(name: str, text: Any) -> FormulaTerms:
            if text is None:
                return FormulaTerms()
            node = one_sided(text, known.__contains__).renamed(find)
            found = expand(node, _columns(location.variables()))
            if found.offsets or found.random:
                raise ValueError(argument(name) + " takes no offset and no random effect.")
            if any(part.kind == "dot" for part in node.walk()):  # the formula's own terms
                found.fixed = [t for t in location.fixed if _within(t, found)] + [
                    t for t in found.fixed if len(t) > 1 or t[0].kind != "column"
                ]
            found.fixed = list(dict.fromkeys(location.find(term) or term for term in found.fixed))
            return found

        spread, own = read_terms("scale", scale), read_terms("nonproportional", nonproportional)
        location.fixed = sorted(dict.fromkeys(location.fixed + own.fixed), key=len)
        terms = cls(response, location, spread, [term_name(term) for term in own.fixed], random)
        if response in terms.inputs:
            raise ValueError(f"{response!r} is the response, so it can't be in a term as well.")
        terms._check_monotone()
        return terms

    @property
    def inputs(self) -> list[str]:
        """The columns that the terms use."""
        return list(dict.fromkeys(_columns(self._variables()) + self._groups()))

    @property
    def factors(self) -> set[str]:
        """The columns that are only ever used as categories."""
        found: set[str] = set()
        numeric: set[str] = set()

        def visit(node: Node, in_factor: bool) -> None:
            if node.kind == "column":
                (found if in_factor else numeric).add(node.value)
            for i, part in enumerate(node.parts):
                visit(part, i == 0 and node.kind == "call" and node.value in FACTORS)

        for variable in self._variables():
            visit(variable, False)
        return found.union(self._groups()) - numeric

    @property
    def in_arithmetic(self) -> list[str]:
        """The columns that are in a sum, or in a function of numbers."""
        nodes = (node for v in self._variables() for node in v.walk() if takes_numbers(node))
        return _columns(part for node in nodes for part in node.parts if part.kind == "column")

    def _check_monotone(self) -> None:
        """Refuse ``mo`` wherever its steps would not have one sign for every row."""
        plain = [t for t in self.location.fixed if term_name(t) not in self.nonproportional]
        elsewhere = [
            *(
                v
                for term in self.location.fixed
                if len(term) > 1 or term not in plain
                for v in term
            ),
            *(part for v in self._variables() for part in v.parts),
            *self.scale.variables(),
            *(v for term in self.random for v in term.effects.variables()),
        ]
        for node in (node for v in elsewhere for node in v.walk() if is_monotone(node)):
            raise ValueError(
                f"{node} can only be a main effect with one slope for all thresholds. In an "
                "interaction, a function, the scale, a non-proportional term or a random slope, "
                "use factor() for the column throughout."
            )

    def _variables(self) -> list[Node]:
        parts = [self.location, self.scale, *(term.effects for term in self.random)]
        return [variable for part in parts for variable in part.variables()]

    def _groups(self) -> list[str]:
        return [name for term in self.random for name in term.group]


def _columns(variables: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(name for variable in variables for name in variable.columns()))


def _within(term: Iterable[Node], terms: FormulaTerms) -> bool:
    return all((Node("column", name),) in terms.fixed for name in _columns(term))
