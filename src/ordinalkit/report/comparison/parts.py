"""The small parts that the sections of a comparison's page share."""

from collections.abc import Callable

import pandas as pd

from ordinalkit.core.arguments import Argument
from ordinalkit.core.output.document import Cell, Heading, Paragraph
from ordinalkit.core.types import Array
from ordinalkit.data.problem import Problem

#: Spells an argument as a flag, or as in Python.
Spelling = Callable[[Argument], str]


def subheading(text: str) -> Heading:
    """Return a subsection's title."""
    return Heading(text, level=3)


def remark(text: str, code: str = "") -> Paragraph:
    """Return a paragraph that says how to read a table or a picture."""
    return Paragraph(text, muted=True, code=code)


def column_cell(problem: Problem, name: str) -> Cell:
    """Return a column's name, above its variable label if the file has one."""
    return Cell(str(name), subtitle=problem.labels_of_columns.get(name, ""))


def features_for(model: object, problem: Problem) -> pd.DataFrame | Array:
    """Return the table's columns as the model was fitted on them: with their names, or without."""
    return problem.X if hasattr(model, "feature_names_in_") else problem.X.to_numpy()


def amount(value: float) -> str:
    """Spell a count or a measurement."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def counted(number: int, noun: str) -> str:
    """Return such as "1 split" or "1,200 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def percent(share: float) -> str:
    """Spell a share, with enough decimals to tell a rare level from none."""
    if 0 < share < 0.001:
        return f"{share:.2%}"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"
