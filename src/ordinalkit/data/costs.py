"""Read a matrix of costs: the true level down, and the predicted level across."""

import os
from typing import Any

import numpy as np

from ordinalkit.core.costs import cost_matrix
from ordinalkit.core.messages import listing
from ordinalkit.data.problem import open_table
from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.data.spelling import number, places, tidy


def read_costs(source: Any, order: list[Any]) -> dict[Any, dict[Any, float]]:
    """Return ``costs[true][predicted]`` for the levels of `order`, from a file or a matrix.

    A file may name the levels in its first row, its first column, or both, in any order. A side
    with no names is in rank order.
    """
    if isinstance(source, str | os.PathLike):
        source = _from_file(source, order)
    rows = cost_matrix(source, np.array(order, dtype=object)).tolist()
    return {
        level: dict(zip(order, row, strict=True)) for level, row in zip(order, rows, strict=True)
    }


def _from_file(path: str | os.PathLike[str], order: list[Any]) -> list[list[float]]:
    table = open_table(path, ReadOptions(header=0))
    cells = np.array([column.cells for column in table.columns.values()], dtype=object).T
    named_across, named_down = (side > len(order) for side in cells.shape)
    body = cells[int(named_across) :, int(named_down) :]
    across = _found(order, cells[0, int(named_down) :] if named_across else None, body.shape[1])
    down = _found(order, cells[int(named_across) :, 0] if named_down else None, len(body))
    if across is None or down is None:
        raise ValueError(
            f"{table.name} needs a row of costs for each true level and a column for each "
            f"predicted one, either named by the levels or in the order {listing(order)}. It has "
            f"{len(cells)} rows and {cells.shape[1]} columns, and begins {listing(cells[0])}."
        )
    comma = table.convention().get("separator") == ";"
    return [[_cost(str(body[i, j]), comma, table.name) for j in across] for i in down]


def _found(order: list[Any], names: Any, size: int) -> list[int] | None:
    """Return where each level lies along one side, or None if one has no place."""
    if names is None:
        return list(range(size)) if size == len(order) else None
    found = places(order, list(names))
    return found if min(found) >= 0 else None


def _cost(cell: str, comma: bool, name: str) -> float:
    found = number(cell)
    values = [] if found is None else [found.point, found.comma][:: -1 if comma else 1]
    if (value := next((v for v in values if v is not None), None)) is None:
        raise ValueError(
            f"{name} has {tidy(cell)!r} where a cost belongs. Give every cell a number, with 0 "
            "for a right prediction."
        )
    return value
