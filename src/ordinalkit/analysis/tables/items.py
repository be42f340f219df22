"""A column as a table of shares describes it: an ordered item, a plain category or a number."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ordinalkit.core.types import Array, Ints


@dataclass(eq=False)
class Item:
    """One column of a tabulation.

    Attributes
    ----------
    label : str
        Its question, or else its name.
    values : array
        Each row's place among the `levels`, with −1 for no answer; or its number, with NaN.
    unanswered : dict
        For each way of giving no answer, such as "Refused" and a blank, the rows that did so.
    """

    name: str
    label: str
    kind: Literal["ordered", "category", "number"]
    levels: list[Any]
    values: Array
    unanswered: dict[str, Ints] = field(default_factory=dict)
