"""What a model remembers of its target, and the one reader of a new table's labels and weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.problem import Problem
from ordinalkit.data.reading.table import Table
from ordinalkit.data.row_roles import read_weights
from ordinalkit.data.schema import ColumnSchema
from ordinalkit.data.target import MAX_SPAN, graded_by, ranks_among, target_numbers

#: The rank of a label that is none of the levels. A blank has −1.
UNKNOWN_LABEL = -2


@dataclass(frozen=True)
class TargetDescription:
    """How the training table's labels and weights were read. By default, nothing is known.

    Attributes
    ----------
    name, weight : str, optional
        The columns of the labels and of the weights.
    schema : ColumnSchema, optional
        What the target's codes mean.
    cuts : list of float, optional
        The cut points that graded a continuous target.
    parts : tuple of ColumnSchema
        The columns of a response that is an expression.
    weights_are_counts : bool
        Whether a regression took the weights for frequencies, and not for sampling weights.
    cluster : str, optional
        The column by which a regression's rows were clustered.
    """

    name: str | None = None
    schema: ColumnSchema | None = None
    cuts: list[float] | None = None
    weight: str | None = None
    parts: tuple[ColumnSchema, ...] = ()
    weights_are_counts: bool = False
    cluster: str | None = None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        return cls(problem.target, problem.target_schema, problem.cuts, problem.weight)

    def to_plain(self) -> dict[str, Any]:
        """Return plain values, for a file."""
        schema = self.schema and self.schema.to_plain()
        return vars(self) | {"schema": schema, "parts": [part.to_plain() for part in self.parts]}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """Undo `to_plain`."""
        schema = ColumnSchema(**plain["schema"]) if plain["schema"] else None
        parts = tuple(ColumnSchema(**part) for part in plain["parts"])
        return cls(**{**plain, "schema": schema, "parts": parts})

    def read_ranks(
        self, table: Table, name: str, levels: list[Any], *, extend: bool = False, strict: bool
    ) -> tuple[Ints, list[Any]]:
        """Return the ranks of the labels in a new table's column, and the levels that they count.

        With `extend`, the column's other whole numbers join the `levels`. Any further label is
        refused if `strict`, and is otherwise an `UNKNOWN_LABEL`.
        """
        self._give_codes(table, name)
        table.omit_non_answers(name, but=levels)
        read_numbers = target_numbers if strict else Table.numbers  # the first refuses stray codes
        is_numeric = table.columns[name].is_numeric()
        if self.cuts and (strict or is_numeric):
            grades = graded_by(read_numbers(table, name), self.cuts)
            return grades.codes.astype(np.intp), levels
        if extend and is_numeric:
            values = read_numbers(table, name)
            near = values[(np.abs(values - levels[0]) < MAX_SPAN) & (values == np.round(values))]
            levels = sorted({*levels, *near.astype(int).tolist()})
        return ranks_among(table.columns[name], levels, strict=strict), levels

    def read_measurements(self, table: Table, name: str) -> Floats:
        """Return the values of a continuous response in a new table's column."""
        self._give_codes(table, name)
        return target_numbers(table, name)

    def weight_column(self, table: Table) -> str | None:
        """Return a new table's column of weights, if the training had one and so has this."""
        return table.match(self.weight) if self.weight else None

    def read_weights(self, table: Table, rows: Array) -> Floats | None:
        """Return every row's weight, if there is a `weight_column`. Only `rows` must have one."""
        name = self.weight_column(table)
        return None if name is None else read_weights(table, name, rows)

    def _give_codes(self, table: Table, name: str) -> None:
        if self.schema is not None:
            self.schema.give_codes_to(table, name)
