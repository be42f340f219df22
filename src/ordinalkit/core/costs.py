"""Cost matrices: the true level down, and the predicted level across."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ordinalkit.core.frames import as_pandas
from ordinalkit.core.messages import listing
from ordinalkit.core.types import Array, Floats

WORDING = "a square matrix of finite costs, with the true level down and the predicted level across"


def is_costs(costs: Any) -> bool:
    """Say whether a value is a matrix of costs for some scale."""
    try:
        values = _parts(costs)[0]
    except (ValueError, TypeError, KeyError):
        return False
    square = values.ndim == 2 and values.shape[0] == values.shape[1] > 1
    return square and bool(np.isfinite(values).all())


def cost_matrix(costs: Any, levels: Array) -> Floats:
    """Return the costs with a row and a column for each of `levels`, which are in rank order.

    A DataFrame, or a dict of dicts as ``costs[true][predicted]``, is matched by label, and may
    hold further levels. Any other matrix must have the levels' size.

    >>> cost_matrix({"b": {"b": 0, "a": 5}, "a": {"b": 1, "a": 0}}, np.array(["a", "b"])).tolist()
    [[0.0, 1.0], [5.0, 0.0]]
    """
    values, row_labels, column_labels = _checked_parts(costs)
    if row_labels is not None and column_labels is not None:
        return values[
            np.ix_(
                _label_indices(row_labels, levels, "row"),
                _label_indices(column_labels, levels, "column"),
            )
        ]
    if len(values) != len(levels):
        raise ValueError(
            f"The costs are for {len(values)} levels, but there are {len(levels)}: "
            f"{listing(levels)}. Give a row and a column for each. If these rows lack a level, "
            "declare them all in `order`, or label the costs in a DataFrame."
        )
    return values


def plain_costs(costs: Any) -> Any:
    """Return the same costs as a list of lists or, if they have labels, a dict of dicts."""
    values, row_labels, column_labels = _checked_parts(costs)
    if row_labels is None or column_labels is None:
        return values.tolist()
    rows = (dict(zip(column_labels, row, strict=True)) for row in values.tolist())
    return dict(zip(row_labels, rows, strict=True))


def _checked_parts(costs: Any) -> tuple[Floats, list[Any] | None, list[Any] | None]:
    if not is_costs(costs):
        raise ValueError(f"The costs must be {WORDING}; got {costs!r}.")
    values, row_labels, column_labels = _parts(costs)
    for labels in (row_labels or [], column_labels or []):
        if repeated := [label for i, label in enumerate(labels) if label in labels[:i]]:
            raise ValueError(f"The costs repeat the level {listing(repeated)}. List each once.")
    return values, row_labels, column_labels


def _parts(costs: Any) -> tuple[Floats, list[Any] | None, list[Any] | None]:
    """Return the numbers, and any labels of their rows and columns."""
    if isinstance(costs, Mapping):
        column_labels = list(dict.fromkeys(key for row in costs.values() for key in row))
        rows = [[dict(row)[key] for key in column_labels] for row in costs.values()]
        return np.array(rows, dtype=float), list(costs), column_labels
    frame = as_pandas(costs)
    if not hasattr(frame, "columns"):
        return np.array(frame, dtype=float), None, None
    column_labels = frame.columns.tolist()
    # Other libraries' frames have no row labels, so their rows follow their columns.
    return (
        frame.to_numpy(dtype=float),
        frame.index.tolist() if frame is costs else column_labels,
        column_labels,
    )


def _label_indices(labels: list[Any], levels: Array, side: str) -> list[int]:
    """Find each level among the labels, which a file's header may have turned into text."""
    index_of = {str(label): i for i, label in enumerate(labels)}
    index_of |= {label: i for i, label in enumerate(labels)}
    wanted = [level if level in index_of else str(level) for level in levels.tolist()]
    if missing := [level for level, key in zip(levels, wanted, strict=True) if key not in index_of]:
        raise ValueError(
            f"The costs have no {side} for {listing(missing)}: their {side}s are labelled "
            f"{listing(labels)}. Label them with the levels, or give a plain array in rank order."
        )
    return [index_of[key] for key in wanted]
