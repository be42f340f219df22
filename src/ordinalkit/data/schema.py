"""The schema: what each of a table's columns holds. `features.schema_inference` decides it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import pandas as pd

from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.table import Table

#: The reason for leaving out a column that names the rows.
AN_IDENTIFIER = "an identifier"
#: The reason for leaving out a column that is declared with ``used = false``.
NOT_USED = "not used, by the schema"

_ATTRIBUTE = "ordinalkit.schema"


@dataclass(frozen=True)
class ColumnSchema:
    """One column's kind, and all that it takes to read the column again in another table.

    Attributes
    ----------
    kind : str
        A key of `features.kinds.KINDS`, such as "number" or "ordered category".
    levels : list of str
        The categories, with the baseline or the lowest first; a multiple response's options. An
        entity has none, since its values may name people.
    no_answer : list of str
        The cells, beyond the usual blanks, that are missing values.
    no_answer_ranges : list of [lowest, highest]
    value_labels : dict from a code to its label
    recodes : dict from a cell to what it is read as
    range : [lowest, highest], optional
        Round numbers between which the values lie; for dates and durations, in days.
    day_first : bool, optional
        Whether dates were spelt as 31/01/2024 or as 01/31/2024, if either.
    left_out : str, optional
        Why no model uses the column.
    date_format, latest_year, separator : optional
        As in `declarations.Declaration`.
    """

    name: str
    kind: str
    levels: list[str] = field(default_factory=list)
    no_answer: list[str] = field(default_factory=list)
    no_answer_ranges: list[list[float]] = field(default_factory=list)
    value_labels: dict[str, str] = field(default_factory=dict)
    range: list[float] | None = None
    day_first: bool | None = None
    left_out: str | None = None
    recodes: dict[str, str] = field(default_factory=dict)
    date_format: str | None = None
    latest_year: int | None = None
    separator: str | None = None

    def with_codes_of(self, column: Column) -> Self:
        """Record what a column's codes have been taken to mean."""
        coded = replace(
            self,
            no_answer=list(dict.fromkeys(column.missing_codes)),
            no_answer_ranges=[list(each) for each in column.missing_ranges],
            value_labels=dict(column.value_labels),
            recodes=dict(column.recodes),
        )
        return coded.narrowed([]) if self.kind == "entity" else coded

    def give_codes_to(self, table: Table, name: str) -> None:
        """Have another table's column read its codes as this one did."""
        table.recode(name, self.recodes)
        column = table.columns[name]
        if self.no_answer:
            labelled = [c for c, label in self.value_labels.items() if label in self.no_answer]
            column.omit([*self.no_answer, *labelled])
        if self.no_answer_ranges:
            column.omit_ranges(self.no_answer_ranges)
        if self.value_labels:
            column.adopt_labels(self.value_labels)

    def narrowed(self, levels: list[str]) -> Self:
        """Keep only some of the levels, and nothing that would name the others."""
        named = {*levels, *self.no_answer}
        labels = {code: label for code, label in self.value_labels.items() if label in named}
        return replace(self, levels=levels, value_labels=labels)

    def to_plain(self) -> dict[str, Any]:
        """Return the arguments that make it again, for a file."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, [], {})}


class Schema(Mapping[str, ColumnSchema]):
    """The `ColumnSchema` of each column, by its name. It never changes."""

    def __init__(self, columns: Iterable[ColumnSchema]) -> None:
        self._columns = {column.name: column for column in columns}

    def __getitem__(self, name: str) -> ColumnSchema:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __deepcopy__(self, memo: Any) -> Self:  # pandas copies a frame's attrs at every step
        return self

    def __repr__(self) -> str:
        return f"Schema({ {name: column.kind for name, column in self.items()} })"

    @property
    def used(self) -> "Schema":
        """The columns that are not left out."""
        return Schema(column for column in self.values() if column.left_out is None)

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each column that is left out."""
        return {name: column.left_out for name, column in self.items() if column.left_out}

    def levels_of(self, names: Iterable[str]) -> list[list[str] | None]:
        """Return each column's levels, or None if it has none. Options are not levels."""
        levels = {n: own.levels for n, own in self.items() if own.kind != "multiple response"}
        return [levels.get(name) or None for name in names]

    def frame(self, values: Mapping[str, Any], n_rows: int) -> pd.DataFrame:
        """Return the columns' values as a frame that carries this schema, so is not read again."""
        frame = pd.DataFrame(dict(values), index=range(n_rows), copy=False)
        frame.attrs[_ATTRIBUTE] = self
        return frame

    @staticmethod
    def carried_by(X: Any) -> "Schema | None":
        """Return the schema of the columns of a `frame`, or of some of its rows and columns."""
        schema = X.attrs.get(_ATTRIBUTE) if isinstance(X, pd.DataFrame) else None
        if schema is None or not all(name in schema for name in X.columns):
            return None
        return Schema(schema[name] for name in X.columns)

    def to_plain(self) -> list[dict[str, Any]]:
        """Return plain values, for a file."""
        return [column.to_plain() for column in self.values()]

    @classmethod
    def from_plain(cls, columns: Iterable[Mapping[str, Any]]) -> Self:
        """Undo `to_plain`."""
        return cls(ColumnSchema(**column) for column in columns)
