"""A column as a table of shares describes it: an ordered item, a plain category or a number."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ordinalkit.core.types import Array, Ints

BLANK = "blank"


@dataclass(eq=False)
class Item:
    """One column of a tabulation.

    Attributes
    ----------
    label : str
        Its question, or else its name.
    values : array
        Each row's place among the `levels`, with −1 for no answer; or its number, with NaN.
        A multiple response ("options") has a column for each level: 1, 0, or −1 for no answer.
    unanswered : dict
        For each way of giving no answer, such as "Refused" and a blank, the rows that did so.
    """

    name: str
    label: str
    kind: Literal["ordered", "category", "number", "options"]
    levels: list[Any]
    values: Array
    unanswered: dict[str, Ints] = field(default_factory=dict)

    @property
    def is_blank(self) -> Array:
        """Whether each row gave no answer."""
        if self.kind == "number":
            return np.isnan(self.values)
        return np.asarray((self.values[:, 0] if self.kind == "options" else self.values) < 0)

    def take(self, rows: Ints) -> "Item":
        """Return the item in some of its rows, none of them twice."""
        places = np.full(len(self.values), -1)
        places[rows] = np.arange(len(rows))
        unanswered = {said: places[own][places[own] >= 0] for said, own in self.unanswered.items()}
        return replace(self, values=self.values[rows], unanswered=unanswered)

    def blanked(self, rows: Array) -> "Item":
        """Return the item with blanks in the marked rows, and only the non-answers that occur."""
        values = self.values.copy()
        values[rows] = np.nan if self.kind == "number" else -1
        unanswered = {said: own[~rows[own]] for said, own in self.unanswered.items()}
        unanswered[BLANK] = np.append(np.flatnonzero(rows), unanswered.get(BLANK, [])).astype(int)
        return replace(
            self, values=values, unanswered={s: own for s, own in unanswered.items() if len(own)}
        )

    def option_name(self, level: Any) -> str:
        """Return the name under which one option of a multiple response is tested."""
        return f"{self.name}={level}"
