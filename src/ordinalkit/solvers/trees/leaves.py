"""Take many rows down the trees of `packed`, in compiled loops."""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled

_VISITS = 4_000_000  # rows times trees, between returns to Python
_ABREAST = 16
_FEW_SPLITS, _SWEPT_ROWS = 64, 512
_PARTS = "roots", "feature", "threshold", "blank_left", "children", "values"


def summed_leaves(trees: dict[str, Array], X: Array) -> Floats:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches."""
    totals = np.zeros((len(X), trees["values"].shape[1]))
    small = len(trees["feature"]) <= _FEW_SPLITS * len(trees["roots"])
    step = _SWEPT_ROWS if small else int(np.clip(_VISITS // len(trees["roots"]), 1, 8192))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        columns = np.ascontiguousarray(X[rows].T)
        _add_leaves(columns, totals[rows], small, *(trees[name] for name in _PARTS))
    return totals


@compiled
def _add_leaves(
    columns: Array,
    totals: Floats,
    small: bool,
    roots: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
    values: Floats,
) -> None:
    nodes = np.empty(len(totals), dtype=np.int32)
    for root in roots:
        for i in range(len(nodes)):
            nodes[i] = root
        if small:
            _sweep(columns, nodes, feature, threshold, blank_left, children)
        else:
            _descend(columns, nodes, feature, threshold, blank_left, children)
        for k in range(values.shape[1]):
            for i in range(len(nodes)):
                totals[i, k] += values[np.uintp(~nodes[i]), k]


@compiled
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


@compiled
def _descend(
    columns: Array,
    nodes: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
) -> None:
    """Take rows to their leaves a step at a time, several abreast so that their loads overlap."""
    for start in range(0, len(nodes), _ABREAST):
        moving = True
        while moving:
            moving = False
            for i in range(start, min(start + _ABREAST, len(nodes))):
                node = nodes[i]
                if node >= 0:
                    x = columns[feature[node], i]
                    right = x > threshold[node] if x == x else not blank_left[node]
                    nodes[i] = children[node, np.intp(right)]
                    moving = True
