"""Read some cells of a column as other values, such as "89 or older" as 89."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ordinalkit.core.arguments import argument
from ordinalkit.data.reading.cells import spelt
from ordinalkit.data.reading.columns import Column
from ordinalkit.data.reading.frames import TypedColumn
from ordinalkit.data.reading.labelled import LabelledColumn
from ordinalkit.data.spelling import key, number, places

#: What each cell is read as. Both are spelt as text.
Recodes = dict[str, str]


def recodes_by_column(recode: Any) -> dict[str | None, Recodes]:
    """Return the argument `recode` by its columns, with None for all of them."""
    if recode is None:
        return {}
    if isinstance(recode, Mapping):
        is_nested = any(isinstance(each, Mapping) for each in recode.values())
        found = dict(recode) if is_nested else {None: recode}
        if all(_is_flat(pairs) for pairs in found.values()):
            return {
                name: {spelt(old): spelt(new) for old, new in pairs.items()}
                for name, pairs in found.items()
            }
    raise ValueError(
        argument("recode") + " takes each cell's new number or text, for a column or for all, as "
        f"in {{'age': {{'89 or older': 89}}}}; got {recode!r}. Cells that mean no answer go in "
        + argument("missing")
        + "."
    )


def recoded(column: Column, recodes: Recodes) -> Column:
    """Return the column with its cells changed all at once. Its own earlier recodes come first."""
    source, recodes = column.original or column, {**recodes, **column.recodes}
    if isinstance(source, LabelledColumn):
        changed, recodes = _labelled(source, recodes)
    elif isinstance(source, TypedColumn):
        changed = TypedColumn(source.name, lambda: _series(source, recodes), source.rows)
    else:
        declared = source.declared and list(dict.fromkeys(_replaced(source.declared, recodes)))
        stored = {*source.stored, *(new for new in recodes.values() if _value(new) is not new)}
        changed = source.respelt(_replaced(source.spellings, recodes), declared, stored)
    changed.original, changed.recodes, changed.is_coded = source, recodes, source.is_coded
    changed.missing_codes, changed.missing_ranges = [*column.missing_codes], column.missing_ranges
    return changed


def unmatched(column: Column, recodes: Recodes) -> list[str]:
    """Return the cells to recode that a column lacks."""
    names = [*column.spellings, *column.value_labels, *column.value_labels.values()]
    found = set(_places(names, recodes))
    return [old for place, old in enumerate(recodes) if place not in found]


def _is_flat(pairs: Any) -> bool:
    return isinstance(pairs, Mapping) and all(
        isinstance(new, str | Real) and not pd.isna(new) for new in pairs.values()
    )


def _places(cells: list[str], recodes: Recodes) -> list[int]:
    """Find each cell among those to recode. Of many, only the spelling is compared, to be quick."""
    if len(cells) <= 2000:
        return places(cells, list(recodes))
    known = {key(old): place for place, old in enumerate(recodes)}
    return [known.get(key(cell), -1) for cell in cells]


def _replaced(cells: list[str], recodes: Recodes) -> list[str]:
    new = list(recodes.values())
    found = _places(cells, recodes)
    return [cell if at < 0 else new[at] for cell, at in zip(cells, found, strict=True)]


def _value(text: str) -> float | str:
    """Return the number that some text plainly spells, or else the text."""
    found = number(text)
    return found.point if found and found.point is not None and spelt(found.point) == text else text


def _series(source: TypedColumn, recodes: Recodes) -> pd.Series:
    """Return a frame's cells, changed. They become numbers if they all then are."""
    cells = _replaced(source.spellings, recodes)
    if cells == source.spellings:
        return source.series
    values = [_value(cell) if cell else np.nan for cell in cells]
    if not any(isinstance(value, str) for value in values):
        return pd.Series(np.array(values)[source.codes])
    if source.declared:
        levels = pd.Index(list(dict.fromkeys(_replaced(source.declared, recodes))))
        codes = levels.get_indexer(pd.Index(cells))[source.codes]
        is_ordered = source.own_order() is not None
        return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=is_ordered))
    return pd.Series(np.array([cell or None for cell in cells], dtype=object)[source.codes])


def _labelled(source: LabelledColumn, recodes: Recodes) -> tuple[Column, Recodes]:
    """Change codes, each named by itself or by its label, and return the recodes by both names.

    New text is a label, whether or not a code has it yet. A label that becomes a number is dropped.
    """
    holds_numbers = source.series.dtype.kind in "iuf"
    typed = _value if holds_numbers else str
    before = {typed(code): label for code, label in source.value_labels.items()}
    codes = sorted({*before, *source.series.dropna().unique().tolist()})
    by_label = _places([before.get(code, "") for code in codes], recodes)
    by_code = _places([spelt(code) for code in codes], recodes)
    new, moves, labels = list(recodes.values()), {}, dict(before)
    owners = {key(label): code for code, label in before.items()}
    for code, as_label, as_code in zip(codes, by_label, by_code, strict=True):
        if (at := as_label if as_label >= 0 else as_code) < 0:
            continue
        if isinstance(target := _value(new[at]), float):
            moves[code] = typed(new[at])
            if as_label >= 0:
                del labels[code]
        else:
            moves[code] = owners.setdefault(key(target), code)
            if moves[code] == code:
                labels[code] = target
    kept = {moves.get(code, code) for code in codes}
    labels = {code: label for code, label in labels.items() if code in kept}
    cells = source.series.mask(source.series.isin(moves), source.series.map(moves))
    changed: TypedColumn = TypedColumn(source.name, lambda: cells, source.rows)
    aliases = {spelt(old): spelt(code) for old, code in moves.items()} | {
        before[old]: labels.get(code, spelt(code)) for old, code in moves.items() if old in before
    }
    return LabelledColumn(changed, cells, labels) if labels else changed, recodes | aliases
