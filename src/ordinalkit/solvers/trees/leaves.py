"""Take many rows down the trees of `packed`, in compiled loops."""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled_in_place

_VISITS = 4_000_000  # rows times trees, between returns to Python
_FEW_SPLITS, _SWEPT_ROWS, _DESCENDING_ROWS = 64, 512, 4096
_PARTS = "roots", "feature", "threshold", "blank_left", "children", "values"


def summed_leaves(trees: dict[str, Array], X: Array) -> Floats:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches."""
    totals = np.zeros((len(X), trees["values"].shape[1]))
    small = len(trees["feature"]) <= _FEW_SPLITS * len(trees["roots"])
    step = (
        _SWEPT_ROWS if small else int(np.clip(_VISITS // len(trees["roots"]), 1, _DESCENDING_ROWS))
    )
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        columns = np.ascontiguousarray(X[rows].T)
        nodes, moving = (np.empty(columns.shape[1], kind) for kind in (np.int32, np.uint32))
        sums = np.zeros((totals.shape[1], len(nodes)))
        _add_leaves(columns, sums, nodes, moving, small, *(trees[name] for name in _PARTS))
        totals[rows] = sums.T
    return totals


@compiled_in_place
def _add_leaves(
    columns: Array,
    totals: Floats,
    nodes: Array,
    moving: Array,
    small: bool,
    roots: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
    values: Floats,
) -> None:
    for root in roots:
        for i in range(len(nodes)):
            nodes[i] = root
        if small:
            _sweep(columns, nodes, feature, threshold, blank_left, children)
        else:
            _descend(columns, nodes, moving, feature, threshold, blank_left, children)
        for k in range(values.shape[1]):
            for i in range(len(nodes)):
                totals[k, i] += values[np.uintp(~nodes[i]), k]


@compiled_in_place
def _sweep(
    columns: Array,
    nodes: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
) -> None:
    """Take rows from their root to their leaves, by offering each split to all of them at once."""
    split = last = nodes[0]
    while 0 <= split <= last:
        x, cut, blank_right = columns[feature[split]], threshold[split], not blank_left[split]
        here, left, right = np.int32(split), children[split, 0], children[split, 1]
        for i in range(len(nodes)):
            child = right if (x[i] > cut) | ((x[i] != x[i]) & blank_right) else left
            nodes[i] = child if nodes[i] == here else nodes[i]
        split, last = split + 1, max(last, left, right)


@compiled_in_place
def _descend(
    columns: Array,
    nodes: Array,
    moving: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
) -> None:
    """Take all rows a step at a time, with no branch, so that their loads overlap."""
    n_moving = len(nodes) * (nodes[0] >= 0)
    for i in range(len(nodes)):
        moving[i] = i
    while n_moving:
        n_left = np.uintp(0)
        for place in range(n_moving):
            i = moving[place]
            node = np.uintp(nodes[i])
            x = columns[np.uintp(feature[node]), i]
            right = (x > threshold[node]) | ((x != x) & (not blank_left[node]))
            nodes[i] = child = children[node, np.uintp(right)]
            moving[n_left] = i
            n_left += np.uintp(child >= 0)
        n_moving = np.intp(n_left)
