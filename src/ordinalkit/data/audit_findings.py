"""What an audit can find, and the line in which each finding says what was done."""

from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from ordinalkit.core.arguments import Message, argument
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Ints


@dataclass(frozen=True)
class Duplicates:
    """So many rows are duplicates of an earlier one."""

    n_rows: int

    def line(self) -> Message:
        return (
            Message(f"{self.n_rows:,} rows are duplicates, more than chance explains, so ")
            + "duplicates are held out together. If new rows will repeat these too, use "
            + argument("overrule", "copies")
            + "."
        )


@dataclass(frozen=True)
class Identifiers:
    """Columns that name or number the rows."""

    columns: list[str]

    def line(self) -> Message:
        return (
            Message(f"Left out {listing(self.columns)}, as naming or numbering the rows. ")
            + "To use such a column, give "
            + argument("schema", {self.columns[0]: {"used": True}})
            + "."
        )


@dataclass(frozen=True)
class Groups:
    """A column by which rows belong together, and the intraclass correlation of their levels."""

    column: str
    n_groups: int
    correlation: float

    def statement(self) -> str:
        return f"The rows belong together by {self.column!r}, in {self.n_groups:,} groups"

    def line(self) -> Message:
        return (
            Message(self.statement() + ", so each group is held out whole. ")
            + argument("overrule", "groups")
            + " turns this off."
        )


@dataclass(frozen=True)
class Leakage:
    """Target leakage: a column that alone reveals the target, or a part of it."""

    column: str
    reveals: str

    def statement(self) -> str:
        return f"Possible target leakage: the column {self.column!r} alone reveals {self.reveals}"

    def remedy(self) -> Message:
        return (
            Message("If it was made from the target, or is known only afterwards, leave it out: ")
            + argument("schema", {self.column: {"used": False}})
            + ". If not, give "
            + argument("schema", {self.column: {"used": True}})
            + "."
        )

    def line(self) -> Message:
        return Message(self.statement() + ". ") + self.remedy()


@dataclass(frozen=True, eq=False)
class Clusters:
    """Rows that belong together for standard errors: by a `column`, as duplicates, or both.

    A row shares its number in `codes` with its cluster, and in `duplicates` with its copies.
    """

    column: str | None
    codes: Ints
    duplicates: Ints | None

    @property
    def n_duplicates(self) -> int:
        """The number of rows that repeat an earlier one."""
        found = self.duplicates
        return 0 if found is None else len(found) - len(np.unique(found))

    @property
    def name(self) -> str:
        return self.column or "duplicate rows"

    def statement(self) -> str:
        causes = []
        if self.column is not None:
            causes.append(f"the rows of one {self.column!r} are alike")
        if self.n_duplicates:
            causes.append(f"{self.n_duplicates:,} rows are duplicates, more than chance explains")
        return "The audit found that " + ", and that ".join(causes)

    def note(self) -> str:
        """Return plain text for a summary, which reads the same for Python and the commands."""
        return (
            f"{self.statement()}, so the standard errors and tests are clustered. To take the rows "
            'as independent, set `cluster` to "none".'
        )


class Finding(Protocol):
    """Anything that an audit can find."""

    def line(self) -> Message:
        """Say what was found, and what was done about it."""


Some = TypeVar("Some")


@dataclass(frozen=True, eq=False)
class Audit:
    """What was found, and what follows for the fit.

    Attributes
    ----------
    groups : int array, optional
        Rows with one number are held out together: a given or found group's, and duplicates.
    duplicates : int array, optional
        The same for duplicates alone.
    left_out : list of str
        The features that turned out to number the rows.
    """

    findings: list[Finding] = field(default_factory=list)
    groups: Ints | None = None
    duplicates: Ints | None = None
    left_out: list[str] = field(default_factory=list)

    def of_kind(self, kind: type[Some]) -> list[Some]:
        """Return the findings of one class."""
        return [finding for finding in self.findings if isinstance(finding, kind)]

    def lines(self) -> list[str]:
        """Return a line for each finding."""
        return [finding.line() for finding in self.findings]
