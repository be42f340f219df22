"""Take many rows down the trees of `packed`, in compiled loops."""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled_in_place

_VISITS = 4_000_000  # rows times trees, between returns to Python
_FEW_SPLITS, _SWEPT_ROWS, _PARTED_ROWS = 64, 512, 16384
_PARTS = "roots", "feature", "threshold", "blank_left", "children", "values"


def summed_leaves(trees: dict[str, Array], X: Array) -> Floats:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches."""
    totals = np.zeros((len(X), trees["values"].shape[1]))
    small = len(trees["feature"]) <= _FEW_SPLITS * len(trees["roots"])
    step = _SWEPT_ROWS if small else int(np.clip(_VISITS // len(trees["roots"]), 1, _PARTED_ROWS))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        columns = np.ascontiguousarray(X[rows].T)
        n_rows = columns.shape[1]
        nodes, lists = np.empty(n_rows, np.int32), np.empty((2, n_rows), np.uint32)
        runs = np.empty((n_rows, 4), np.intp)
        sums = np.zeros((totals.shape[1], n_rows))
        _add_leaves(columns, sums, nodes, lists, runs, small, *(trees[name] for name in _PARTS))
        totals[rows] = sums.T
    return totals


@compiled_in_place
def _add_leaves(
    columns: Array,
    totals: Floats,
    nodes: Array,
    lists: Array,
    runs: Array,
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
            _part(columns, nodes, lists, runs, feature, threshold, blank_left, children)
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
def _part(
    columns: Array,
    nodes: Array,
    lists: Array,
    runs: Array,
    feature: Array,
    threshold: Floats,
    blank_left: Array,
    children: Array,
) -> None:
    """Take rows from their root to their leaves, by parting each split's rows in two.

    A node's rows are a run of places in one of the two `lists`, and its children's are in the
    other. `runs` is the stack of those still to be parted: the node, the list, the start, the end.
    """
    for i in range(len(nodes)):
        lists[0, i] = i
    node, side, start, end, n_waiting = np.intp(nodes[0]), 0, 0, len(nodes), 0
    while True:
        rows = lists[side, start:end]
        if node < 0:
            for i in rows:
                nodes[i] = node
            if n_waiting == 0:
                return
            n_waiting -= 1
            run = runs[n_waiting]
            node, side, start, end = run[0], run[1], run[2], run[3]
            continue
        side = 1 - side
        x, parted = columns[feature[node]], lists[side, start:end]
        middle = start + _part_run(rows, parted, x, threshold[node], blank_left[node])
        left, right = children[node, 0], children[node, 1]
        if middle == start:
            node = right
            continue
        if middle < end:
            run = runs[n_waiting]
            run[0], run[1], run[2], run[3] = right, side, middle, end
            n_waiting += 1
        node, end = left, middle


@compiled_in_place
def _part_run(rows: Array, parted: Array, x: Array, cut: float, blank_left: bool) -> int:
    """Write the rows that go left from the front and the rest from the back, and count the left.

    Each row is written at both ends, so the loop has no branch to mispredict.
    """
    n_left, last = np.uintp(0), np.uintp(len(rows) - 1)
    if blank_left:
        for i in rows:
            parted[n_left] = parted[last + n_left] = i
            n_left += np.uintp(not x[i] > cut)
            last -= np.uintp(1)
    else:
        for i in rows:
            parted[n_left] = parted[last + n_left] = i
            n_left += np.uintp(x[i] <= cut)
            last -= np.uintp(1)
    return int(np.intp(n_left))
