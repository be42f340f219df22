"""A column as a table of shares describes it: an ordered item, a plain category or a number."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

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

    def option_name(self, level: Any) -> str:
        """Return the name under which one option of a multiple response is tested."""
        return f"{self.name}={level}"
