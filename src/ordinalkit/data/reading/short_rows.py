"""Tell rows that omit their trailing blanks from rows that have lost a cell."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ordinalkit.core.types import Ints
from ordinalkit.data.reading.cells import is_date, is_missing
from ordinalkit.data.reading.grid import Grid
from ordinalkit.data.spelling import key, number

_MOST_JUDGED = 2000
_FEWEST_FOR_A_HABIT = 3
_FEWEST_FOR_A_RANGE = 20
_FOREIGN, _POSSIBLE, _SEEN = range(3)


def first_damaged(grid: Grid, places: Ints, widths: Ints, width: int) -> int | None:
    """Return the place of a short row that may lack more than trailing blanks, if there is one.

    A lost cell moves the row's last one to the left. So that cell must suit its own column better
    than a later one or, if the file often omits blanks, must suit it at all. The last line may be
    cut anywhere, so another row must be as short.
    """
    is_short = widths < width
    if is_short[-1] and np.sum(widths <= widths[-1]) == 1:
        return int(places[-1])
    is_habit = is_short.sum() >= max(_FEWEST_FOR_A_HABIT, len(places) / 100)
    full = places[~is_short][:_MOST_JUDGED]
    suits = cache(lambda i: _suitability(grid.column(i).take(full).drop_null().to_pylist()))
    short = places[is_short][:_MOST_JUDGED]
    for place, row in zip(short, grid.take(short), strict=True):
        if is_missing(row[-1]):
            if not is_habit:
                return int(place)
            continue
        own, later = suits(len(row) - 1)(row[-1]), suits(width - 1)(row[-1])
        if own == _FOREIGN or not is_habit:
            later = max(later, suits(len(row))(row[-1]))
            if later != _FOREIGN and later >= own:
                return int(place)
    return None


def _suitability(cells: list[str]) -> Callable[[str], int]:
    """Return a function that says how well a cell suits a column."""
    cells = [cell for cell in cells if not is_missing(cell)]
    seen = set(map(key, cells))
    kinds = set(map(_kind, seen))
    values = [value for value in map(_value, seen) if value is not None]
    lowest, highest = min(values, default=0), max(values, default=0)
    is_known = len(cells) >= _FEWEST_FOR_A_RANGE
    has_levels = is_known and 4 * len(seen) <= len(cells)
    margin = (highest - lowest) / 4 if is_known else np.inf

    def suitability(cell: str) -> int:
        if has_levels and key(cell) in seen:
            return _SEEN
        if _kind(cell) not in kinds:
            return _FOREIGN
        if (value := _value(cell)) is not None:
            return _POSSIBLE if lowest - margin <= value <= highest + margin else _FOREIGN
        return _FOREIGN if has_levels and _kind(cell) == "word" else _POSSIBLE

    return suitability


def _value(cell: str) -> float | None:
    found = number(cell)
    return None if found is None else found.comma if found.point is None else found.point


def _kind(cell: str) -> str:
    return "number" if number(cell) else "date" if is_date(cell) else "word"
