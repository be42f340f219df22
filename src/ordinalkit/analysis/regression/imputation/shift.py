"""Delta adjustment: the shift of imputed responses, in a sensitivity analysis."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordinalkit.analysis.regression.formulas.functions import place_of, spelt
from ordinalkit.core.arguments import argument, is_finite_number, split_list
from ordinalkit.core.types import Floats, Ints


class Shift(NamedTuple):
    """What is added to the latent value: one of `sizes` for each value of `column`.

    With no column, the one size is for all rows. A column that the model lacks brings its
    `values`, for each of the table's rows.
    """

    column: str | None
    sizes: dict[str, float]
    values: Any = None

    @classmethod
    def read(cls, delta: Any) -> "Shift":
        """Read a number, ``{column: {value: number}}``, or text such as "arm=Drug:1.5".

        >>> Shift.read("arm=Drug:1.5, arm=Placebo:-1")
        Shift(column='arm', sizes={'Drug': 1.5, 'Placebo': -1.0}, values=None)
        """
        given = _parsed(delta) if isinstance(delta, str) else delta
        if is_finite_number(given):
            return cls(None, {"": float(given)})
        if isinstance(given, Mapping) and len(given) == 1:
            ((column, sizes),) = given.items()
            if isinstance(sizes, Mapping) and sizes and all(map(is_finite_number, sizes.values())):
                return cls(str(column), {spelt(v): float(size) for v, size in sizes.items()})
        example: Any = "arm=Drug:1.5" if isinstance(delta, str) else {"arm": {"Drug": 1.5}}
        raise ValueError(
            argument("delta")
            + " is a number, or one for each of some values of one column, as in "
            + argument("delta", example)
            + f"; got {delta!r}."
        )

    def of_rows(self, data: pd.DataFrame, origin: Ints) -> Floats:
        """Return the shift of each of a sample's rows, whose places in the table are `origin`."""
        if self.column is None:
            return np.full(len(data), self.sizes[""])
        values = pd.Categorical(data[self.column] if self.values is None else self.values[origin])
        labels = [spelt(value) for value in values.categories.tolist()]
        sizes = np.zeros(len(labels) + 1)
        for value, size in self.sizes.items():
            sizes[place_of(value, labels, repr(self.column))] = size
        return sizes[values.codes]

    def __str__(self) -> str:
        if self.column is None:
            return f"{self.sizes['']:+g}"
        return " and ".join(
            f"{size:+g} where {self.column} is {value}" for value, size in self.sizes.items()
        )


def _parsed(text: str) -> Any:
    """Return text as a number or a dict, or else None."""
    found: dict[str, dict[str, float]] = {}
    try:
        if "=" not in text:
            return float(text)
        for item in split_list(text):
            condition, _, size = item.rpartition(":")
            column, value = condition.split("=", 1)
            found.setdefault(column.strip(), {})[value.strip()] = float(size)
    except ValueError:
        return None
    return found
