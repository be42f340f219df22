"""Exact nearest neighbours in few dimensions, by a k-d tree with 32 children to a node.

A node keeps its children's bounding boxes feature by feature, so the distances to all of them
take a few vector instructions. That suits queries from another class, which often lie far from
every target and so visit many nodes.
"""

import numpy as np

from ordinalkit._types import Floats, Ints
from ordinalkit.solvers.jit import compiled

_WIDTH = 32
_VISITED = np.iinfo(np.int64).max
_INFINITY = int(np.float64(np.inf).view(np.int64))
_QUERIES_AT_ONCE = 4096


class BoxTree:
    """The rows of `points`, arranged for `nearest`."""

    def __init__(self, points: Floats) -> None:
        self.order = np.arange(len(points))
        self.points = points.copy()
        _arrange(self.points, self.order)
        self._leaves = _blocks(self.points, np.inf)
        lows: list[Floats] = []
        highs: list[Floats] = []
        low, high = self._leaves, _blocks(self.points, -np.inf)
        while not lows or len(low) > 1:
            low, high = _blocks(low.min(axis=2), np.inf), _blocks(high.max(axis=2), -np.inf)
            lows.insert(0, low)
            highs.insert(0, high)
        self._first = np.cumsum([0, *map(len, lows)])
        self._low, self._high = np.concatenate(lows), np.concatenate(highs)

    def nearest(self, queries: Floats) -> Ints:
        """Return the number of each query's nearest point."""
        found = np.empty(len(queries), dtype=np.intp)
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            _search(queries[part], self._leaves, self._low, self._high, self._first, found[part])
        return self.order[found]


def _blocks(rows: Floats, padding: float) -> Floats:
    """Return the rows as an array of shape (blocks, features, 32)."""
    padded = np.full((-(-len(rows) // _WIDTH) * _WIDTH, rows.shape[1]), padding)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(-1, _WIDTH, rows.shape[1]).transpose(0, 2, 1))


@compiled
def _arrange(points: Floats, order: Ints) -> None:
    """Halve ranges of rows along their widest feature, at the edges between nodes."""
    stack = np.empty((128, 2), np.int64)
    stack[0, 0], stack[0, 1], depth = 0, len(points), 1
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        if stop - start <= _WIDTH:
            continue
        unit = _WIDTH
        while unit * _WIDTH < stop - start:
            unit *= _WIDTH
        middle = start + (stop - start + unit - 1) // unit // 2 * unit
        widest, spread, stride = 0, -1.0, (stop - start) // 32
        for feature in range(points.shape[1]):
            total = squares = count = 0.0
            for i in range(start, stop, stride):
                value = points[i, feature] - points[start, feature]
                total, squares, count = total + value, squares + value * value, count + 1
            if squares - total * total / count > spread:
                widest, spread = feature, squares - total * total / count
        left, right = start, stop - 1
        while left < right:  # Hoare's selection
            pivot, i, j = points[middle, widest], left, right
            while i <= j:
                while points[i, widest] < pivot:
                    i += 1
                while points[j, widest] > pivot:
                    j -= 1
                if i <= j:
                    order[i], order[j] = order[j], order[i]
                    for feature in range(points.shape[1]):
                        kept = points[i, feature]
                        points[i, feature], points[j, feature] = points[j, feature], kept
                    i, j = i + 1, j - 1
            left, right = i if j < middle else left, j if middle < i else right
        stack[depth, 1] = middle
        stack[depth + 1, 0], stack[depth + 1, 1] = middle, stop
        depth += 2


@compiled
def _search(
    queries: Floats, leaves: Floats, low: Floats, high: Floats, first: Ints, found: Ints
) -> None:
    """Go down the tree, nearest box first, while a box is nearer than the best point so far.

    A key is a squared distance's bits, with the child's number in the last five.
    """
    n_levels, n_features, width = len(first) - 1, queries.shape[1], leaves.shape[2]
    squares = np.empty(width)
    bits = squares.view(np.int64)
    keys, node = np.empty((n_levels, width), np.int64), np.zeros(n_levels + 1, np.int64)
    for q in range(len(queries)):
        best, level, entering = _INFINITY, 0, True
        found[q] = 0
        while level >= 0:
            nearest = _VISITED
            if entering:
                for c in range(width):
                    squares[c] = 0.0
            if level == n_levels:
                block = np.uint64(node[level])
                for feature in range(n_features):
                    x = queries[q, feature]
                    for c in range(width):
                        squares[c] += (leaves[block, feature, c] - x) ** 2
                for c in range(width):
                    nearest = min(nearest, (bits[c] & -_WIDTH) | c)
                if nearest < best:
                    best, found[q] = nearest & -_WIDTH, node[level] * _WIDTH + nearest % _WIDTH
                level, entering = level - 1, False
                continue
            at = np.uint64(level)
            if entering:
                block = np.uint64(first[level] + node[level])
                for feature in range(n_features):
                    x = queries[q, feature]
                    for c in range(width):
                        outside = max(low[block, feature, c] - x, x - high[block, feature, c])
                        squares[c] += max(outside, 0.0) ** 2
                for c in range(width):
                    keys[at, c] = (bits[c] & -_WIDTH) | c
            for c in range(width):
                nearest = min(nearest, keys[at, c])
            entering = nearest < best
            if entering:
                keys[at, nearest % _WIDTH] = _VISITED
                node[level + 1] = node[level] * _WIDTH + nearest % _WIDTH
            level += 1 if entering else -1
