"""Ask about the few cells, such as typing errors, that put a column off the others' scale.

Left alone, one such cell would drop its column from the scale, or add a level to every item.
"""

from difflib import get_close_matches
from typing import Any

import numpy as np

from ordinalkit.analysis.psychometrics.reading import OrderedColumn, is_related
from ordinalkit.core.messages import listing
from ordinalkit.data.questions import Answer, Question
from ordinalkit.data.reading.table import Table

#: Cells are few if they are at most this share of a column's answers, or at most two.
_FEW = 0.05
_FEW_LABELS = 0.5  # since three shared labels are no coincidence
#: The next number may be a real level that is seldom chosen, unless this many other columns have
#: this many answers, and this share of theirs, at the level beside it.
_LEAST_FELLOWS, _LEAST_BESIDE, _LEAST_SHARE_BESIDE = 3, 50, 0.08


def without_off_scale_cells(
    table: Table, columns: list[OrderedColumn], *, are_named: bool
) -> list[OrderedColumn]:
    """Add a question for each column that has such cells, which are blank meanwhile."""
    scales: dict[tuple[Any, ...], list[OrderedColumn]] = {}
    for column in columns:
        if column.has_order and len(used := column.used_levels()) > 1:
            scales.setdefault(tuple(used), []).append(column)
    commonest_first = sorted(scales.values(), key=len, reverse=True)

    def checked(column: OrderedColumn) -> OrderedColumn:
        if column.is_declared or table.declaration(column.name).missing is not None:
            return column
        n_alike = len(scales.get(tuple(column.used_levels()), [column]))
        for fellows in commonest_first:
            if len(fellows) >= n_alike and (cells := _off_scale(column, fellows)):
                on_scale = column.on_scale(fellows[0].levels, fellows[0].values)
                if are_named or not column.is_numeric or is_related(on_scale, fellows):
                    _ask(table, column, cells, fellows)
                    return on_scale
        return column

    return [checked(column) for column in columns]


def _off_scale(column: OrderedColumn, fellows: list[OrderedColumn]) -> list[Any]:
    """Return the column's levels that its fellows lack, if those look like mistakes."""
    scale, counts = fellows[0].levels, column.counts()
    is_off = (counts > 0) & [level not in scale for level in column.levels]
    n_shared = np.count_nonzero(counts[~is_off])
    most = _FEW if column.is_numeric or len(scale) < 3 else _FEW_LABELS
    if counts[is_off].sum() > max(2, most * counts.sum()) or n_shared < min(3, len(scale)):
        return []
    cells = [level for level, off in zip(column.levels, is_off, strict=True) if off]
    if not column.is_numeric:
        return [] if column.has_order else cells
    return cells if any(_is_unlikely_number(cell, fellows) for cell in cells) else []


def _is_unlikely_number(cell: float, fellows: list[OrderedColumn]) -> bool:
    """Tell whether a number is too far from a scale, or too seldom chosen, to be a level of it."""
    used = np.array(fellows[0].used_levels(), dtype=float)
    nearest = np.abs(used - cell).argmin()
    counts = np.sum([own[own > 0] for own in (fellow.counts() for fellow in fellows)], axis=0)
    if counts[nearest] < max(_LEAST_BESIDE, _LEAST_SHARE_BESIDE * counts.sum()):
        return False
    return len(fellows) >= _LEAST_FELLOWS or abs(used[nearest] - cell) > np.diff(used).max()


def _ask(
    table: Table, column: OrderedColumn, cells: list[Any], fellows: list[OrderedColumn]
) -> None:
    if any(question.column == column.name for question in table.questions):
        return
    scale, answers = fellows[0].levels, []
    if not column.is_numeric:
        labels = [str(level) for level in scale]
        near = {cell: get_close_matches(str(cell), labels, n=1, cutoff=0.8) for cell in cells}
        if all(near.values()):
            meant = {cell: found[0] for cell, found in near.items()}
            answers.append(Answer("If that is a typing error", {"recode": meant}))
    missing = [*table.columns[column.name].missing_codes, *cells]
    levels = sorted([*scale, *cells]) if column.is_numeric else [*scale, *cells]
    answers.append(Answer("To take that for no answer", {"missing": missing}))
    answers.append(Answer("If it is a level, list all from lowest to highest", {"levels": levels}))
    n_rows = column.counts()[[column.levels.index(cell) for cell in cells]].sum()
    text = (
        f"The column {column.name!r} has {listing(cells)} in {n_rows:,} of the rows, and is "
        f"otherwise on the scale of {listing((each.name for each in fellows), 2)}."
    )
    table.add_question(Question(column.name, text, tuple(answers)))
