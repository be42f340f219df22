"""Read lme4's notation for random effects: ``(1 + x | g)``, ``(1 + x || g)``, ``(1 | a/b)``."""

from typing import NamedTuple

from ordinalkit.analysis.regression.formulas.functions import FACTORS
from ordinalkit.analysis.regression.formulas.syntax import Node
from ordinalkit.analysis.regression.formulas.terms import FormulaTerms, expand

MAX_RANDOM_TERMS = 30


class RandomTerm(NamedTuple):
    """The `effects` that vary among the combinations of the columns in `group`."""

    effects: FormulaTerms
    group: list[str]
    correlated: bool


def read_random(bars: list[Node]) -> list[RandomTerm]:
    """Expand each ``effects | group``. A nesting such as ``a/b`` gives a term for each depth."""
    found = []
    for bar in bars:
        if any(part.kind == "dot" for part in bar.walk()):
            raise ValueError(f"'.' has no meaning in ({bar}). Name the columns.")
        effects, groups = map(expand, bar.parts)
        if effects.random or effects.offsets or not (effects.intercept or effects.fixed):
            raise ValueError(
                f"The left of the bar in ({bar}) must say what varies among the groups: 1 for the "
                "intercept, and any terms that get a slope, as in (1 + x | group)."
            )
        if groups.random or groups.offsets or not groups.fixed:
            raise ValueError(f"The right of the bar in ({bar}) must name the groups' column.")
        for term in groups.fixed:
            group = [_column(variable, bar) for variable in term]
            found.append(RandomTerm(effects, group, bar.value == ("|",)))
    if len(found) > MAX_RANDOM_TERMS:
        raise ValueError(
            f"The formula has {len(found):,} random terms, and the limit is {MAX_RANDOM_TERMS}."
        )
    return found


def _column(variable: Node, bar: Node) -> str:
    inner = variable
    while inner.kind == "call" and inner.value in FACTORS and len(inner.parts) == 1:
        inner = inner.parts[0]
    if inner.kind != "column":
        raise ValueError(
            f"The groups of ({bar}) must be a column, or several joined by : or /. Add {variable} "
            "to the table as a column."
        )
    return str(inner.value)
