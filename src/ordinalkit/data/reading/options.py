"""The user's options for reading a table, as one object."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Self

from ordinalkit.data.advice import advice

_DECIMAL_MARKS = {".": ".", "point": ".", ",": ",", "comma": ","}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
_SEPARATORS |= {"bar": "|", "pipe": "|", "colon": ":"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table. `read_table` describes each field."""

    sheet: str | int | None = None
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: int | None = None
    missing: Any = None
    recode: Any = None
    schema: Any = None
    keeps_bad_rows: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.decimal is not None and self.decimal.lower() not in _DECIMAL_MARKS:
            raise ValueError(
                advice("`decimal` must be 'point' or 'comma'") + f"; got {self.decimal!r}."
            )
        delimiter = self.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            one = advice("`separator` must be one character, or a word such as 'tab'")
            raise ValueError(one + f"; got {delimiter!r}.")
        if self.header is not None and (not isinstance(self.header, Integral) or self.header < 0):
            raise ValueError(
                advice("`header` must be a row's number, or 0 for none") + f"; got {self.header!r}."
            )

    @classmethod
    def pop_from(cls, arguments: dict[str, Any]) -> Self:
        """Remove the reading options from a call's keyword arguments, and return them."""
        return cls(**{field.name: arguments.pop(field.name, None) for field in fields(cls)})

    @property
    def delimiter(self) -> str | None:
        """The character that `separator` names."""
        return self.separator and _SEPARATORS.get(self.separator.lower(), self.separator)

    @property
    def decimal_mark(self) -> str | None:
        """The character that `decimal` names."""
        return self.decimal and _DECIMAL_MARKS[self.decimal.lower()]


class KeepingBadRows(ReadOptions):
    """Options by which a row with the wrong number of cells is listed in `Table.bad_rows`."""

    keeps_bad_rows = True


#: Everything is detected from the table's content.
DETECT = ReadOptions()
