"""Settle whether "1.250" and "1,250" have a decimal mark or a thousands separator."""

from collections.abc import Mapping

from ordinalkit.core.arguments import argument
from ordinalkit.core.caching import cached_property
from ordinalkit.data.advice import advice
from ordinalkit.data.reading.columns import Column


class DecimalMarks:
    """What a table's columns, its `separator` and the mark that the user has `given` show."""

    def __init__(
        self, columns: Mapping[str, Column], given: str | None, separator: str | None
    ) -> None:
        self._columns, self.given, self._separator = columns, given, separator

    def of_table(self) -> str | None:
        """Return the mark that the columns prove, if they agree."""
        return min(self._proven) if len(self._proven) == 1 else None

    def assume(self, mark: str) -> None:
        """Take another table's mark, if this one proves none."""
        self._proven = self._proven or {mark}

    def of_column(self, column: Column) -> dict[str, str]:
        """Return the mark to assume for "1.250" (under ".") and for "1,250" (under ",").

        The column's own cells decide, else the other columns, else the separator.
        """
        proven = {self.given} if self.given else column.decimal_marks or self._proven
        if len(proven) == 1:
            return dict.fromkeys(".,", *proven)
        if self._separator == ";":
            return {} if proven else {",": ","}
        return {".": ".", ",": "."} if self._separator == "," and not proven else {".": "."}

    def notices(self, column: Column) -> list[str]:
        """Say what was assumed about the commas of a column of numbers."""
        if self.given or "," not in column.marks:
            return []
        opening = f"Read the commas in {column.name!r} as "
        if self._separator == "," and "," in column.decimal_marks:
            remedy = argument("schema", {column.name: {"kind": "multiple response"}})
            return [opening + "decimal marks. If they part several answers, add " + remedy]
        if self._proven:
            return []
        role = "thousands separators" if self.of_column(column).get(",") == "." else "decimal marks"
        return [f"{opening}{role}. " + advice("If not, use `decimal`.")]

    @cached_property
    def _proven(self) -> set[str]:
        marks = set().union(*(column.decimal_marks for column in self._columns.values()))
        # Between commas, "1,3" may be a list of answers, and proves nothing of other columns.
        return marks | {"."} if marks and self._separator == "," else marks
