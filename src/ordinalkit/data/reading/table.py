"""Read a user's table."""

import os
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.core.caching import cached_property
from ordinalkit.core.messages import listing, suggestion
from ordinalkit.core.types import Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.declarations import Declaration, read_declarations
from ordinalkit.data.questions import OpenQuestions, Question
from ordinalkit.data.reading import non_response
from ordinalkit.data.reading.bad_rows import UnreadCells
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.decimal_marks import DecimalMarks
from ordinalkit.data.reading.declared_levels import by_declared_levels
from ordinalkit.data.reading.formats import read_file
from ordinalkit.data.reading.frames import Frame, TypedColumn, read_frame
from ordinalkit.data.reading.grid import Grid
from ordinalkit.data.reading.layout import FoundTable, find_table
from ordinalkit.data.reading.names import NameIndex
from ordinalkit.data.reading.numbers import NumberReading, question_about_words, read_numbers
from ordinalkit.data.reading.options import DETECT, ReadOptions
from ordinalkit.data.reading.recoding import Recodes, recoded
from ordinalkit.data.reading.spread import gather
from ordinalkit.data.reading.to_pandas import to_pandas
from ordinalkit.data.reading.user_codes import apply_user_codes, matched_declarations
from ordinalkit.data.spelling import key, tidy


def read_table(
    path: Any,
    *,
    sheet: str | int | None = None,
    categorical: Iterable[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    missing: Any = None,
    recode: Any = None,
    schema: Any = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, or an ARFF, SPSS, Stata, SAS, Parquet or Feather file.

    The format, the separator, the decimal mark and the header's row are found from the content.
    Whatever is skipped or assumed is reported as a warning.

    Parameters
    ----------
    path : path, or a pandas, Polars or Arrow frame
    sheet : str or int, optional
        A workbook's sheet, by name or by its position from 1. The default is the first large one.
    categorical : list of str
        Columns to read as text, though they look like numbers.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a file where "1.250" or "1,250" could be read both ways.
    encoding : str, optional
        Such as "cp1251", for text that is neither Unicode nor Western European.
    separator : str, optional
        One character, or a word such as "tab".
    header : int, optional
        The row that names the columns, counted from 1; 0 if there is none.
    missing : list, or dict from a column to a list
        More cells that mean no answer, such as "Refused" and -99. The key None is all columns.
    recode : dict from a cell to its new value, or from a column to such a dict
        Such as ``{"age": {"89 or older": 89}}``. It comes before `missing`.
    schema : path, or dict from a column to its settings, optional
        A schema file, as `inspect` writes it, or a dict such as ``{"age": {"missing": [99]}}``.
        The other arguments override it. A column that it declares as categories becomes a
        Categorical, and one that it does not use is left out.

    Returns
    -------
    DataFrame
        Numbers and text, with NaN for missing values. Value labels give ordered Categoricals, and
        variable labels are in ``attrs["labels"]``. ``attrs["coded"]`` lists the Categoricals, such
        as regions, whose labels suggest no scale. Spellings of a label that differ only in letter
        case or spaces become the commonest one. Dates are text.

    Raises
    ------
    ValueError
        If the file is ambiguous, or a column of numbers holds a word. One message names them.
    """
    table = Table(
        path, ReadOptions(sheet, decimal, encoding, separator, header, missing, recode, schema)
    )
    frame = to_pandas(table, table.select(categorical))
    table.ask_questions()
    for notice in table.notices:
        warnings.warn(notice, stacklevel=2)
    return frame


class Table:
    """A file's columns, still as text, so that each can be read as its role asks.

    Attributes
    ----------
    columns : dict from name to Column
    header : list of str, or None
        The names as the file spells them.
    rows : list of int
        Each row's number in the file.
    bad_rows : dict
        With `KeepingBadRows`, what is wrong with each row of the wrong width, by its number.
    labels : dict
        The variable label of each column that has one.
    masked : dict
        For each column, what the cells that its file declares missing said, by their positions.
    gathered : dict
        For each column that was put together from one for each level, those columns.
    notices : list of str
        What has been skipped or assumed so far.
    file_notices : list of str
        Those of the notices that concern the whole file, and no column.
    questions : list of Question
        What has been left open so far. A job calls `ask_questions` once it has read its columns.
    evidence : dict
        For each column, the phrases that say why it was read as it was.
    declared_target : str, optional
        The target that the schema names.
    """

    def __init__(
        self,
        source: Any,
        options: ReadOptions = DETECT,
        *,
        name: str = "the table",
        may_lack_columns: bool = False,
    ) -> None:
        """With `may_lack_columns`, the schema may be that of a wider table."""
        sheet, header, separator = options.sheet, options.header, options.delimiter
        is_file = isinstance(source, str | os.PathLike)
        self.name = Path(source).name if is_file else name
        file: Any = source
        if is_file:
            file = read_file(Path(source), sheet, options.encoding, separator)
        elif not isinstance(source, Frame | FoundTable):  # as a file's chunks are
            file = read_frame(source, name)
        if isinstance(file, Grid):
            file = find_table(file, self.name, header, keeps_bad_rows=options.keeps_bad_rows)
        self._typed = isinstance(file, Frame)
        self.masked = file.masked if isinstance(file, Frame) else {}
        self._titles: dict[str, str] = {}
        self.header: list[str] | None
        self.columns: dict[str, Column]
        self.notices: list[str]
        self.bad_rows: Mapping[int, str] = {}
        if isinstance(file, Frame):
            self.columns, self.labels = file.columns, file.labels
            self.header, self._separator = list(file.columns), None
            for column, codes in file.missing:
                self.columns[column].missing_codes += codes
            for column, ranges in file.missing_ranges.items():
                self.columns[column].missing_ranges = ranges
        else:
            self.columns, self.header, self._titles = file.columns, file.header, file.titles
            self.bad_rows = file.bad_rows
            self.labels, self._separator = {}, file.separator
        self.rows, self.notices = next(iter(self.columns.values())).rows, file.notices
        self.file_notices = list(file.notices)
        self.gathered: dict[str, list[str]] = {}
        self.built_in = False
        if self._typed and (header is not None or separator or (not is_file and sheet is not None)):
            ignored = advice(
                " has named columns, so `header`, `separator` and `sheet` have no effect."
            )
            self.notices.append(self.name + ignored)
        self._marks = DecimalMarks(self.columns, options.decimal_mark, self._separator)
        self.questions: list[Question] = []
        self.evidence: dict[str, list[str]] = {}
        declarations = read_declarations(options.schema)
        self.declared_target = declarations.target
        self._declarations = matched_declarations(self, declarations.columns, may_lack_columns)
        self._settled = apply_user_codes(self, options, self._declarations)

    def declaration(self, name: str) -> Declaration:
        """Return what the schema declares about a column, which may be nothing."""
        return self._declarations.get(name, Declaration())

    def declared_kind(self, name: str) -> str | None:
        """Return the kind that the schema gives a column, by name or by its other keys."""
        declared = self.declaration(name)
        if declared.kind:
            return declared.kind
        if declared.separator:
            return "multiple response"
        return "ordered category" if declared.levels else None

    def add_evidence(self, name: str, phrase: str) -> None:
        """Record a reason for how a column is read, for `inspect` to show."""
        if phrase not in (phrases := self.evidence.setdefault(name, [])):
            phrases.append(phrase)

    def add_question(self, question: Question) -> None:
        """Record a question, and let the reading go on, so that all can be asked together."""
        if question not in self.questions:
            self.questions.append(question)

    def ask_questions(self, about: Collection[str] | None = None) -> None:
        """Raise the open questions, if there are any `about` the columns that a job uses."""
        if asked := [q for q in self.questions if about is None or q.column in about]:
            raise OpenQuestions(asked)

    def match(self, name: str) -> str | None:
        """Return the column that `name` means, whatever its letter case and spacing."""
        if name in self.columns:
            return name
        if (found := self._names.match(name)) is not None:
            return found
        titles = ((*self._titles.get(own, own).rpartition(" - "), own) for own in self.columns)
        parts = [title for title in titles if title[0] and key(title[0]) == key(name)]
        if len(parts) > 1 and (name := parts[0][0]) not in self.columns:
            self.columns[name] = gather(
                name, {level: self.columns[own] for *_, level, own in parts}
            )
            self.gathered[name] = [own for *_, own in parts]
            self.notices.append(f"Gathered {name!r} from {listing(self.gathered[name], 3)}.")
        return name if len(parts) > 1 else None

    def find(self, name: str, given_as: str = "") -> str:
        """Return the column that `name` means. An error names the argument it was `given_as`."""
        if (found := self.match(name)) is None:
            hint = suggestion(name, self.columns) + advice(given_as and f" Check `{given_as}`.")
            raise ValueError(f"{self.name} has no column {name!r}. " + hint)
        return found

    def matching(self, pattern: str, given_as: str, but: Collection[str] = ()) -> list[str]:
        """Return the columns that fit a pattern such as "q*", in its letter case if any do."""
        others = [name for name in self.columns if name not in but]
        found = [name for name in others if fnmatchcase(name, pattern)]
        found = found or [name for name in others if fnmatchcase(name.lower(), pattern.lower())]
        if not found:
            raise ValueError(
                f"No column of {self.name} matches {pattern!r} in "
                + argument(given_as)
                + f", where * stands for any text. {suggestion(pattern, others or but)}"
            )
        return found

    def select(self, names: Any, given_as: str = "") -> list[str]:
        """Return the columns that the names mean, each once."""
        names = names if pd.api.types.is_list_like(names) else [names]
        return list(dict.fromkeys(self.find(name, given_as) for name in names))

    def convention(self) -> dict[str, Any]:
        """Return the separator, and the decimal mark if it was given or proven."""
        mark = self._marks.given or (None if self._typed else self._marks.of_table())
        return {"separator": self._separator, "decimal": mark}

    def follow(self, convention: dict[str, Any]) -> None:
        """Take an earlier table's decimal mark, if this one proves none."""
        mark = convention.get("decimal")
        if mark and convention.get("separator") == self._separator:
            self._marks.assume(mark)

    def derive(self, name: str, values: pd.Series, parts: list[str]) -> None:
        """Add a column that was worked out from some others."""
        self.columns[name] = TypedColumn(name, lambda: values, self.rows)
        self.gathered[name] = parts
        self._settled.add(name)

    def recode(self, name: str, recodes: Recodes) -> None:
        """Read some cells of a column as other values. Doing it again changes nothing."""
        if recodes:
            self.columns[name] = recoded(self.columns[name], recodes)

    def omit_non_answers(
        self, name: str, keeps: str = "", but: Sequence[Any] = (), *, notes: bool = True
    ) -> list[str]:
        """Take labels such as "Don't know" for missing values, `but` for some.

        `keeps` is the argument that would keep them. A schema's list of missing values is complete.
        The labels are returned if any row has one, and noted unless `notes` is false.
        """
        if self.declaration(name).missing is not None:
            return []
        but = [*but, *(self.declaration(name).levels or ())]
        column = self.columns[name]
        n_codes = len(column.missing_codes)
        notices = non_response.omit_non_answers(column, keeps, but)
        if notes:
            self.notices += notices
        omitted = column.missing_codes[n_codes:]
        for phrase in non_response.evidence(omitted):
            self.add_evidence(name, phrase)
        return omitted if notices else []

    def refuse_stray_codes(self, name: str, values: Floats) -> None:
        """Add a question about numbers such as 99 that may mean no answer. Nothing is raised."""
        if name not in self._settled and (
            question := non_response.question_about_codes(self.columns[name], values)
        ):
            self.add_question(question)

    def holds_numbers(self, name: str) -> bool:
        """Tell whether a column is one of numbers, and not of labels, dates or codes."""
        column = self.columns[name]
        if column.declared or column.is_dates():
            return False
        return column.is_numeric() and not column.is_codes()

    def values(self, name: str, *, categorical: bool = False) -> Floats | pd.Categorical:
        """Read a column as numbers or as categories, whichever it seems to hold.

        What is in doubt is added to the `questions`.
        """
        column = self.columns[name]
        if categorical or column.declared:
            return self.categories(name)
        if self.holds_numbers(name):
            if column.holds_only_text():
                self.notices.append(
                    f"Read the text in {name!r} as numbers. If the column holds categories, add "
                    + argument("schema", {name: {"kind": "category"}})
                )
            return self.provisional_numbers(name)
        if column.is_numeric() and column.is_codes():
            self.notices.append(
                f"Read {name!r} as codes, not numbers, for its leading zeros or its length."
            )
        elif words := column.words_among_numbers():
            self.notices.append(
                f"Read {name!r} as categories, for the words {listing(words, 3)}. "
                "If those mean no answer, add " + argument("schema", {name: {"missing": words}})
            )
        return self.categories(name)

    def categories(self, name: str) -> pd.Categorical:
        """Read a column as categories."""
        values, merged = self.columns[name].categories()
        if merged:
            more = f" and {len(merged) - 3} more likewise" if len(merged) > 3 else ""
            self.notices.append(f"In {name!r}, read {', '.join(merged[:3])}{more}.")
        return values

    def by_declared_levels(self, name: str) -> pd.Categorical:
        """Read a column by the schema's `levels`. A cell that a scale lacks is a question."""
        values, question = by_declared_levels(self.columns[name], self.declaration(name))
        if question is not None:
            self.add_question(question)
        return values

    def numbers(self, name: str, remedy: str = "Correct or empty that cell.") -> Floats:
        """Read a column as numbers. The error for a cell that is not one ends with `remedy`."""
        column = self.columns[name]
        values, words, doubts = self._read_numbers(name)
        if words:
            others = [tidy(column.spellings[word]) for word in words[1:]]
            more = f" Nor are {listing(others, 30)}." if others else ""
            message = f"{column.where(words[0])}, which is not a number.{more} " + remedy
            if not column.is_numeric():  # but for its other words, it may be one of truth values
                truths = column.places(["False", "True"])
                words = [word for word in words if truths[word] < 0] or words
            raise UnreadCells(message, name, [column.spellings[i] for i in words], "a number")
        if doubts:
            raise ValueError(doubts[0].text)
        return values

    def provisional_numbers(self, name: str) -> Floats:
        """Read a column as numbers, and add a question where `numbers` would raise an error."""
        values, words, doubts = self._read_numbers(name)
        if words:
            self.add_question(question_about_words(self.columns[name], words))
        for question in doubts:
            self.add_question(question)
        return values

    def _read_numbers(self, name: str) -> NumberReading:
        column = self.columns[name]
        reading = read_numbers(column, partial(self._marks.of_column, column))
        if not (reading.words or reading.doubts):
            self.notices += self._marks.notices(column)
        return reading

    @cached_property
    def _names(self) -> NameIndex:
        return NameIndex(self.columns)
