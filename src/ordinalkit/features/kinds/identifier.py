"""A column whose values name the rows, and so don't repeat. A model can learn nothing from it."""

from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.types import Floats
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.table import Table
from ordinalkit.data.schema import AN_IDENTIFIER, ColumnSchema
from ordinalkit.features.base import Kind, words_in
from ordinalkit.features.kinds.naming import (
    is_named_as_a_measure,
    is_named_as_a_numbering,
    is_named_as_an_id,
)
from ordinalkit.features.kinds.numbering import AS_A_NUMBER, MOSTLY_DISTINCT, whole_numbers
from ordinalkit.features.kinds.text import reads_as_prose

#: The repeats that chance would give, from which their absence shows that numbers were assigned.
_EXPECTED_REPEATS = 9
_FEWEST_ROWS = 10
_YEARS = 1500, 2200


class Identifier(Kind):
    name = "identifier"
    is_left_out = True

    def claims(self, table: Table, name: str) -> bool:
        column = table.columns[name]
        if column.declared or column.is_dates():
            return False
        if table.holds_numbers(name):
            evidence = _evidence_of_numbering(table, name)
        else:
            are_names = _do_not_repeat(column.count_answers(), column.count_filled())
            are_names = are_names and not reads_as_prose(column)
            evidence = "its values are codes or names that don't repeat" if are_names else None
        if evidence is not None:
            table.add_evidence(name, evidence)
        return evidence is not None

    def learn(self, table: Table, name: str) -> tuple[ColumnSchema, Any]:
        return ColumnSchema(name, self.name, left_out=AN_IDENTIFIER), None


def _do_not_repeat(n_distinct: int, n_filled: int) -> bool:
    """Allow for a few duplicate rows and namesakes."""
    return n_distinct == n_filled >= 5 or n_distinct > max(MOSTLY_DISTINCT * n_filled, 15)


def _evidence_of_numbering(table: Table, name: str) -> str | None:
    """Say why whole numbers are an identifier, if they are. If it is a toss-up, add a question."""
    if (values := whole_numbers(table.columns[name].plain_values())) is None:
        return None
    is_an_id = is_named_as_an_id(name)
    if not is_an_id and np.ptp(values) + 1 < len(values):
        return None
    n_distinct = len(pd.unique(values))
    if is_an_id and (n_distinct == len(values) > 2 or _do_not_repeat(n_distinct, len(values))):
        return "its whole numbers don't repeat, and its name is that of an identifier"
    if n_distinct < max(len(values), _FEWEST_ROWS):
        return None

    return _judge_unique_numbers(table, name, values)


def _judge_unique_numbers(table: Table, name: str, values: Floats) -> str | None:
    low, high = values.min(), values.max()
    n_possible = high - low + 1
    is_a_run, is_dense = n_possible == len(values), n_possible <= 2 * len(values)
    are_assigned, are_rising = _would_repeat_by_chance(values), bool(np.all(np.diff(values) > 0))
    are_long = low >= 10_000 and len(f"{low:.0f}") == len(f"{high:.0f}")
    if is_named_as_a_numbering(name) and (are_assigned or are_rising or are_long or is_a_run):
        return "each row has a whole number of its own, and its name is that of a numbering"

    are_years = _YEARS[0] <= low and high <= _YEARS[1]
    if is_named_as_a_measure(name) or are_years or _step(values) > 1:
        return None
    if not (are_assigned or is_a_run):
        return None
    if are_long:
        return "each row has a code of its own, and all have one length"

    is_first = name == next(iter(table.columns))
    if not (are_rising or (is_first and is_dense)):  # such as ranks
        table.add_evidence(name, "its numbers all differ, but don't follow the rows")
        return None
    if is_a_run and low % 1000 <= 1:
        return "it counts the rows"
    starts_a_count = low % 1000 <= 1 + 0.02 * n_possible
    is_filtered = are_rising and not is_a_run
    if (starts_a_count or is_filtered) and len(words_in(name)) <= 1:
        return "it counts the rows, with gaps"
    table.add_question(
        Question(
            name,
            f"The column {name!r} runs from {low:.0f} to {high:.0f}, with a number for each row. "
            "It may be a quantity, or only number the rows.",
            (AS_A_NUMBER, Answer("If it numbers the rows", {"kind": "identifier"})),
        )
    )
    return None


def _would_repeat_by_chance(values: Floats) -> bool:
    """Tell whether as many measurements over the same range would have ties."""
    return bool(len(values) ** 2 / (2 * (np.ptp(values) + 1)) >= _EXPECTED_REPEATS)


def _step(values: Floats) -> int:
    """Return the spacing of the grid that the values lie on. Rows are numbered in steps of one."""
    return int(np.gcd.reduce((values - values.min()).astype(np.int64)))


def could_number_rows(values: Floats, name: str, *, leaks: bool = False) -> bool:
    """Tell whether each row was given a whole number of its own. The name is only a hint.

    `leaks` says that the column leaks the target. Numbers that also run in the rows' order
    were then assigned after the table was sorted by its target.
    """
    whole = whole_numbers(values)
    if whole is None or len(whole) < max(len(values), _FEWEST_ROWS):
        return False
    if np.ptp(values) + 1 < len(values) or len(pd.unique(values)) < len(values):
        return False
    if is_named_as_a_numbering(name):
        return True
    if is_named_as_a_measure(name) or (name and _step(values) > 1):
        return False
    is_sorted = len(np.unique(np.sign(np.diff(values)))) == 1
    return (leaks and is_sorted) or _would_repeat_by_chance(values)


KIND = Identifier()
