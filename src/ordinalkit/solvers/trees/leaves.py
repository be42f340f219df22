"""Compiled traversal of the trees of `packed`, for many rows at once."""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled_in_place

_VISITS = 4_000_000  # rows times trees, between returns to Python
_FEW_SPLITS, _MASKED_ROWS, _PARTITIONED_ROWS = 64, 512, 16384
_ARRAYS = "roots", "feature", "threshold", "blank_left", "children", "values"


def summed_leaves(trees: dict[str, Array], X: Array) -> Floats:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches."""
    totals = np.zeros((len(X), trees["values"].shape[1]))
    small = len(trees["feature"]) <= _FEW_SPLITS * len(trees["roots"])
    step = (
        _MASKED_ROWS
        if small
        else int(np.clip(_VISITS // len(trees["roots"]), 1, _PARTITIONED_ROWS))
    )
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        columns = np.ascontiguousarray(X[rows].T)
        n_rows = columns.shape[1]
        nodes, buffers = np.empty(n_rows, np.int32), np.empty((2, n_rows), np.uint32)
        stack = np.empty((n_rows, 4), np.intp)
        sums = np.zeros((totals.shape[1], n_rows))
        _add_leaves(columns, sums, nodes, buffers, stack, small, *(trees[name] for name in _ARRAYS))
        totals[rows] = sums.T
    return totals


@compiled_in_place
def _add_leaves(
    columns: Array,
    totals: Floats,
    nodes: Array,
    buffers: Array,
    stack: Array,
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
            _traverse_by_masks(columns, nodes, feature, threshold, blank_left, children)
        else:
            _traverse_by_partition(
                columns, nodes, buffers, stack, feature, threshold, blank_left, children
            )
        for k in range(values.shape[1]):
            for i in range(len(nodes)):
                totals[k, i] += values[np.uintp(~nodes[i]), k]


@compiled_in_place
def _traverse_by_masks(
    columns: Array,
    nodes: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
) -> None:
    """Take rows to their leaves by testing every split on all of them, which vectorises."""
    split = last = nodes[0]
    while 0 <= split <= last:
        x, cut, blank_right = columns[feature[split]], threshold[split], not blank_left[split]
        here, left, right = np.int32(split), children[split, 0], children[split, 1]
        for i in range(len(nodes)):
            child = right if (x[i] > cut) | ((x[i] != x[i]) & blank_right) else left
            nodes[i] = child if nodes[i] == here else nodes[i]
        split, last = split + 1, max(last, left, right)


@compiled_in_place
def _traverse_by_partition(
    columns: Array,
    nodes: Array,
    buffers: Array,
    stack: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
) -> None:
    """Take rows to their leaves depth first, by partitioning each split's rows.

    A node's rows are a range of one of the two `buffers`, and its children's are in the other.
    `stack` has the ranges still to do: the node, the buffer, the start and the end.
    """
    for i in range(len(nodes)):
        buffers[0, i] = i
    node, side, start, end, depth = np.intp(nodes[0]), 0, 0, len(nodes), 0
    while True:
        rows = buffers[side, start:end]
        if node < 0:
            for i in rows:
                nodes[i] = node
            if depth == 0:
                return
            depth -= 1
            entry = stack[depth]
            node, side, start, end = entry[0], entry[1], entry[2], entry[3]
            continue
        side = 1 - side
        x, partitioned = columns[feature[node]], buffers[side, start:end]
        middle = start + _partition(rows, partitioned, x, threshold[node], blank_left[node])
        left, right = children[node, 0], children[node, 1]
        if middle == start:
            node = right
            continue
        if middle < end:
            entry = stack[depth]
            entry[0], entry[1], entry[2], entry[3] = right, side, middle, end
            depth += 1
        node, end = left, middle


@compiled_in_place
def _partition(rows: Array, partitioned: Array, x: Array, cut: float, blank_left: bool) -> int:
    """Write the rows that go left from the front and the rest from the back, and count the left.

    Each row is written at both ends, so the loop has no branch to mispredict.
    """
    n_left, last = np.uintp(0), np.uintp(len(rows) - 1)
    if blank_left:
        for i in rows:
            partitioned[n_left] = partitioned[last + n_left] = i
            n_left += np.uintp(not x[i] > cut)
            last -= np.uintp(1)
    else:
        for i in rows:
            partitioned[n_left] = partitioned[last + n_left] = i
            n_left += np.uintp(x[i] <= cut)
            last -= np.uintp(1)
    return int(np.intp(n_left))
