"""What the workflows share: their table, their numbers, and whom they tell."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ordinalkit.core.arguments import split_list
from ordinalkit.data.problem import Problem, open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import Schema
from ordinalkit.data.write import with_columns
from ordinalkit.features.kinds.text import embed_once
from ordinalkit.prediction.column_roles import assign_roles, open_test

Notify = Callable[[str], Any]
Names = str | Iterable[str] | None


class Notes(list[str]):
    """Remarks, each kept once and passed on as it is made. With nobody to tell, some warn."""

    def __init__(self, notify: Notify | None = None) -> None:
        self._notify = notify

    def add(self, *remarks: str, warn: bool = True) -> None:
        for remark in remarks:
            if remark not in self:
                self.append(remark)
                if self._notify is not None:
                    self._notify(remark)
                elif warn:
                    warnings.warn(remark, stacklevel=3)


def read_problem(data: Any, notes: Notes, **options: Any) -> tuple[Table, Problem]:
    """Read a table and give its columns their roles. What was assumed is noted, even on failure."""
    reading = ReadOptions.pop_from(options)
    table, options["test"] = open_table(data, reading), open_test(options.get("test"), reading)
    try:
        for role in "features", "drop", "categorical", "overrule":
            options[role] = column_names(table, options.get(role))
        return table, assign_roles(table, **options)
    finally:
        notes.add(*table.notices)


def column_names(table: Table, names: Names) -> list[str]:
    """Return the names in one text or several. Each is a column's name, or a list with commas."""
    lines = [names] if isinstance(names, str) else [] if names is None else map(str, names)
    parts = ([line] if table.match(line) else split_list(line) for line in lines)
    return [name for names in parts for name in names if name]


def extended(data: Any, table: Table, added: dict[str, Any]) -> pd.DataFrame:
    """Return the rows of a table with new columns. A pandas frame's own stay as they are."""
    frame = with_columns(table, added)
    if not isinstance(data, pd.DataFrame) or len(data) != len(frame):
        return frame
    return pd.concat([data, frame.iloc[:, -len(added) :].set_axis(data.index)], axis="columns")


def headline(problem: Problem) -> str:
    """Return a line that says what is predicted, and from how much."""
    rows, width = problem.X.shape
    levels = sorted(set(problem.labels)) if problem.counted else problem.order
    shown = levels if len(levels) <= 12 else [*levels[:3], "...", levels[-1]]
    return (
        f"{problem.name}: {rows:,} rows, {width:,} column{'' if width == 1 else 's'} to predict "
        f"{problem.target} ({' < '.join(map(str, shown))})"
    )


def embedded(problem: Problem, text_model: Any) -> str | None:
    """Embed a table's texts once, for every fit on its rows, and return the model's exact name."""
    if text_model is None:
        return None
    tables = [each.X for each in (problem, problem.test) if each is not None]
    return embed_once(tables, Schema.carried_by(problem.X) or Schema([]), text_model)
