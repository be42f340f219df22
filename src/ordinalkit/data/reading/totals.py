"""Find the rows among the data that sum other rows. "Total" may also be a category."""

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.grid import Grid
from ordinalkit.data.reading.strings import is_filled, matches, run_together
from ordinalkit.data.spelling import number

_WORDS = ("total", "totaal", "summe", "gesamt")
_LABEL = rf"(?i)^\s*(?:sub-?)?(?:{'|'.join(_WORDS)})|(?:{'|'.join(_WORDS)})[es]?:?\s*$"
_LABEL_COLUMNS = 3
_FIRST_JUDGED = 20
_ROUNDING = 1e-3


def find_totals(grid: Grid, places: Ints, width: int) -> tuple[Ints, Ints]:
    """Return the places of the rows that are totals, and of those that may be but don't add up."""
    labelled = np.zeros(len(places), dtype=bool)
    label_columns = []
    for i in range(min(width, _LABEL_COLUMNS)):
        text = run_together(grid.column(i)).lower()
        if any(word.encode() in text for word in _WORDS):
            labelled |= matches(grid.column(i), _LABEL)[places]
            label_columns.append(i)
    if labelled.all() or not labelled.any():
        return places[:0], places[:0]
    others = [i for i in range(width) if i not in label_columns]
    if labelled.sum() > _FIRST_JUDGED:  # spare a long table with such a category the whole test
        end = np.flatnonzero(labelled)[_FIRST_JUDGED]
        if not _are_summaries(grid, places[:end], labelled[:end], others)[0]:
            return places[:0], places[:0]
    are_summaries, add_up = _are_summaries(grid, places, labelled, others)
    if not are_summaries:
        return places[:0], places[:0]
    return places[labelled][add_up], places[labelled][~add_up]


def _are_summaries(
    grid: Grid, places: Ints, labelled: Array, columns: list[int]
) -> tuple[bool, Array]:
    """Tell whether the labelled rows are unlike data, and which of them add up.

    They are if most add up, or if all lack a cell that every other row has.
    """
    n_numbers, n_sums = np.zeros((2, labelled.sum()), dtype=int)
    lack_cells = False
    for i in columns:
        cells = grid.column(i).take(places)
        filled = is_filled(cells)
        lack_cells |= bool(filled[~labelled].all() and not filled[labelled].any())
        if (values := _numbers(Column("", cells, places))) is not None:
            n_numbers += ~np.isnan(values[labelled])
            n_sums += _are_sums(values, labelled)
    add_up = (n_sums > 0) & (n_sums >= np.minimum(n_numbers / 2, 2))
    return bool(add_up.mean() > 0.5 or (lack_cells and n_numbers.all())), add_up


def _are_sums(values: Floats, labelled: Array) -> Array:
    """Compare each labelled value with the sums of its group, of all above it, and of all."""
    running = np.cumsum(np.where(labelled, 0, np.nan_to_num(values)))
    above, own = running[labelled], values[labelled]
    sums = np.diff(above, prepend=0), np.diff(above, append=running[-1]), above, running[-1]
    agrees = [np.isclose(own, each, rtol=_ROUNDING, atol=0) for each in sums]
    # A value like any other row's may equal a short sum by chance, unless all such values do.
    stands_out = abs(own) > np.nanmax(abs(values[~labelled]), initial=0)
    found = np.any(agrees, axis=0) & (own != 0)
    return np.asarray(found & (stands_out | (found.sum() > 1)))


def _numbers(column: Column) -> Floats | None:
    if (plain := column.plain_values()) is not None or not column.is_numeric():
        return plain
    found = [number(text) for text in column.spellings]
    has_commas = column.decimal_marks == {","}
    values = [read and (read.comma if has_commas else read.point) for read in found]
    return np.array(values, dtype=float)[column.codes]
