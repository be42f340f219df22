"""The errors that concern single rows, which a job may skip, and not a whole table or column."""

from collections.abc import Sequence


class BadRows(ValueError):
    """Some rows can't be read, though the others can."""


class UnreadCells(BadRows):
    """Some `cells` of a `column` are not what it holds, which is `expected`, such as "a date"."""

    def __init__(
        self, message: str, column: str = "", cells: Sequence[str] = (), expected: str = ""
    ) -> None:
        super().__init__(message)
        self.column, self.cells, self.expected = column, list(cells), expected
