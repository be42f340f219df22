"""One column's row in an inspection: how it is read, and the evidence."""

from dataclasses import dataclass

import pandas as pd

from ordinalkit.data.declarations import Declaration
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import ColumnSchema

#: The kinds whose levels are worth listing. An entity's are names.
_WITH_LEVELS = ("category", "ordered category", "multiple response", "check box")


@dataclass(frozen=True)
class InspectedColumn:
    """A column's inferred `schema`, what the user `declared` of it, and the `evidence`."""

    schema: ColumnSchema
    declared: Declaration
    evidence: list[str]
    #: Whole numbers may be a quantity, a scale or codes, which each command judges for its own job.
    holds_whole_numbers: bool

    @property
    def levels(self) -> list[str]:
        """The categories or options, in order."""
        return list(self.schema.levels) if self.schema.kind in _WITH_LEVELS else []

    @property
    def is_used(self) -> bool:
        return self.schema.left_out is None


def describe_column(
    table: Table, schema: ColumnSchema, values: pd.Series | None, *, is_target: bool
) -> InspectedColumn:
    """Gather the evidence about a column that has been read."""
    evidence = ["the target"] if is_target else []
    if schema.left_out is not None:
        evidence.append(schema.left_out)
    evidence += table.evidence.get(schema.name, ())
    if values is not None:
        evidence += _facts(values, schema)
    are_whole = values is not None and schema.kind == "number" and not (values.dropna() % 1).any()
    declared = table.declaration(schema.name)
    return InspectedColumn(schema, declared, list(dict.fromkeys(evidence)), are_whole)


def _facts(values: pd.Series, schema: ColumnSchema) -> list[str]:
    known, facts = values.dropna(), []
    if len(known) and schema.kind == "number":
        facts.append(f"from {known.min():.10g} to {known.max():.10g}")
    elif len(known) and values.dtype.kind == "M":
        facts.append(f"from {known.min():%Y-%m-%d} to {known.max():%Y-%m-%d}")
    if n_blank := len(values) - len(known):
        facts.append(f"{n_blank:,} missing")
    return facts
