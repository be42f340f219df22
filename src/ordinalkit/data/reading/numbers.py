"""Read a column's cells as numbers, and say which cells stand in the way."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordinalkit.core.messages import listing
from ordinalkit.core.types import Floats
from ordinalkit.data.advice import advice
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.spelling import tidy

#: The decimal mark to assume for "1.250" (under ".") and for "1,250" (under ",").
Marks = Callable[[], dict[str, str]]

AS_CATEGORIES = Answer("If the column holds categories", {"kind": "category"})

_MOST_LISTED = 200
_ONE_NUMBER = re.compile(r"[^\d.,-]*(-?\d+(?:\.\d{1,2})?)(?![kKmM]\b)\D*")


class NumberReading(NamedTuple):
    """Each cell's value, and what is in doubt.

    `words` are the spellings that are not numbers, whose cells are NaN. `doubts` are questions
    about the decimal mark, which is taken for a point meanwhile, and about the unit.
    """

    values: Floats
    words: list[int]
    doubts: list[Question]


def read_numbers(column: Column, marks: Marks) -> NumberReading:
    """Return each cell's value, or NaN where it is missing."""
    plain = column.plain_values()
    if plain is not None and (not column.marks or marks().get(column.marks) == column.marks):
        return NumberReading(plain, [], [])
    values = np.full(len(column.spellings), np.nan)
    words, doubts, unit = [], dict[str, Question](), None
    for i in np.flatnonzero(~column.missing).tolist():
        if (found := column.number_readings.get(i)) is None:
            words.append(i)
            continue
        readings = [value for value in (found.point, found.comma) if value is not None]
        values[i] = readings[0]
        if readings[0] != readings[-1]:
            mark = marks().get("," if "," in column.spellings[i] else ".")
            if mark == ",":
                values[i] = readings[1]
            elif mark is None and "mark" not in doubts:
                doubts["mark"] = _question_about_mark(column, i, readings)
        if found.unit or values[i]:
            unit = found.unit if unit is None else unit
            clashes = unit != found.unit and ("%" in (unit, found.unit) or (unit and found.unit))
            if clashes and "unit" not in doubts:
                doubts["unit"] = _question_about_unit(column, i)
            unit = unit or found.unit
    return NumberReading(values[column.codes], words, list(doubts.values()))


def question_about_words(column: Column, words: list[int]) -> Question:
    """Return one question about all the cells of a column of numbers that are not numbers."""
    cells = list(dict.fromkeys(tidy(column.spellings[i])[:200] for i in words))
    text = f"{column.where(words[0])}, which is not a number."
    if len(cells) > 1:
        text += f" Nor are {listing(cells[1:], _MOST_LISTED)}, in {column.counts[words].sum():,} "
        text += "rows in all."
    cells = cells[: _MOST_LISTED + 1]
    known = list(dict.fromkeys(column.missing_codes))
    answers = [Answer("If that means no answer", {"missing": [*known, *cells]}), AS_CATEGORIES]
    typed = {cell: found[1] for cell in cells if (found := _ONE_NUMBER.fullmatch(cell))}
    if typed:
        recode = {cell: float(own) if "." in own else int(own) for cell, own in typed.items()}
        others = [cell for cell in cells if cell not in typed]
        settings = {"recode": recode} | ({"missing": [*known, *others]} if others else {})
        answers.insert(0, Answer("If these are the numbers that were meant", settings))
    return Question(column.name, text, tuple(answers))


def _question_about_mark(column: Column, spelling: int, readings: list[float]) -> Question:
    text = f"{column.where(spelling)}, which could be {min(readings):g} or {max(readings):g}. "
    remedy = advice("Name the decimal mark with `decimal='point'` or `decimal='comma'`.")
    return Question(column.name, text + remedy, ())


def _question_about_unit(column: Column, spelling: int) -> Question:
    return Question(
        column.name,
        f"{column.where(spelling)}, but earlier rows are in another unit. "
        "Write the whole column in one unit.",
        (AS_CATEGORIES, Answer("To leave it out", {"used": False})),
    )
