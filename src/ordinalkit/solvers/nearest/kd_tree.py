"""Exact nearest neighbours in few dimensions, by a k-d tree with 32 children to a node.

A node keeps its children's bounding boxes feature by feature, so the distances to all of them
take a few vector instructions. That suits queries from another class, which often lie far from
every target and so visit many nodes.
"""

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.jit import compiled

_FANOUT = 32
_VISITED = np.iinfo(np.int64).max
_INFINITY = int(np.float64(np.inf).view(np.int64))
_GROUPS_AT_ONCE = 128


class KDTree:
    """The rows of `points`, arranged for `nearest`."""

    def __init__(self, points: Floats) -> None:
        self.order = np.arange(len(points))
        self.points = points.copy()
        _split_at_medians(self.points, self.order)
        self._leaves = _blocks(self.points, np.inf)
        lows: list[Floats] = []
        highs: list[Floats] = []
        low = high = self.points
        while not lows or len(low) > _FANOUT:
            low, high = _bounding_boxes(low, high)
            lows.insert(0, _blocks(low, np.inf))
            highs.insert(0, _blocks(high, -np.inf))
        self._first = np.cumsum([0, *map(len, lows)])
        self._low, self._high = np.concatenate(lows), np.concatenate(highs)

    def nearest(self, queries: Floats) -> Ints:
        """Return the index of each query's nearest point. Consecutive queries should lie close."""
        groups, features = _blocks(queries, queries[-1]), tuple(range(queries.shape[1]))
        found = np.empty((len(groups), _FANOUT), dtype=np.intp)
        for start in range(0, len(groups), _GROUPS_AT_ONCE):
            part = slice(start, start + _GROUPS_AT_ONCE)
            _search(
                groups[part],
                self._leaves,
                self._low,
                self._high,
                self._first,
                found[part],
                features,
            )
        return self.order[found.ravel()[: len(queries)]]


def _blocks(rows: Floats, padding: float | Floats) -> Floats:
    """Return the rows as an array of shape (blocks, features, 32)."""
    padded = np.full((-(-len(rows) // _FANOUT) * _FANOUT, rows.shape[1]), padding)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(-1, _FANOUT, rows.shape[1]).transpose(0, 2, 1))


@compiled
def _bounding_boxes(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return the corners of the box around each 32 boxes."""
    corners = np.empty((2, (len(low) + _FANOUT - 1) // _FANOUT, low.shape[1]))
    for box in range(corners.shape[1]):
        for k in range(low.shape[1]):
            least, most = np.inf, -np.inf
            for i in range(np.uint64(box * _FANOUT), np.uint64(min((box + 1) * _FANOUT, len(low)))):
                least, most = min(least, low[i, k]), max(most, high[i, k])
            corners[0, box, k], corners[1, box, k] = least, most
    return corners[0], corners[1]


@compiled
def _split_at_medians(points: Floats, order: Ints) -> None:
    """Halve ranges of rows along their widest feature, at the edges between nodes."""
    stack = np.empty((128, 2), np.int64)
    stack[0, 0], stack[0, 1], depth = 0, len(points), 1
    while depth:
        depth -= 1
        start, stop = stack[depth, 0], stack[depth, 1]
        if stop - start <= _FANOUT:
            continue
        unit = _FANOUT
        while unit * _FANOUT < stop - start:
            unit *= _FANOUT
        middle = start + (stop - start + unit - 1) // unit // 2 * unit
        widest, largest_variance, stride = 0, -1.0, (stop - start) // 32
        for feature in range(points.shape[1]):
            total = squares = count = 0.0
            for i in range(start, stop, stride):
                value = points[i, feature] - points[start, feature]
                total, squares, count = total + value, squares + value * value, count + 1
            if squares - total * total / count > largest_variance:
                widest, largest_variance = feature, squares - total * total / count
        left, right = start, stop - 1
        while left < right:  # quickselect, with Hoare's partition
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
    queries: Floats,
    leaves: Floats,
    low: Floats,
    high: Floats,
    first: Ints,
    found: Ints,
    features: tuple[int, ...],
) -> None:
    """Search by branch and bound for 32 queries at once, which should lie close together.

    The boxes nearest their centre come first. A box is entered if it is nearer to some query than
    that query's best point so far, and a leaf is searched for those queries alone. Most are pruned
    sooner, by their gap from the box around the queries.

    A key is a squared distance's bits, with the child's number in the last five. The length of
    `features` is known when compiling, so the sums over them unroll and stay in registers.
    """
    n_levels, width = len(first) - 1, leaves.shape[2]
    keys, gaps = np.empty((n_levels, width), np.int64), np.empty((n_levels, width), np.int64)
    best, scanned = np.empty(width, np.int64), np.empty(width, np.int64)
    node = np.zeros(n_levels + 1, np.int64)
    centre, least, most = np.empty(len(features)), np.empty(len(features)), np.empty(len(features))
    last, waiting = np.empty(n_levels, np.int64), np.empty(width + 1, np.uint64)
    for group in range(len(queries)):
        for k in range(len(features)):
            total, bottom, top = 0.0, np.inf, -np.inf
            for q in range(width):
                x = queries[group, k, q]
                total, bottom, top = total + x, min(bottom, x), max(top, x)
            centre[k], least[k], most[k] = total / width, bottom, top
        for q in range(width):
            best[q], scanned[q], found[group, q] = _INFINITY, _INFINITY, 0
        level, entering, worst = 0, True, _INFINITY
        while level >= 0:
            at, nearest = np.uint64(level), _VISITED
            block = np.uint64(first[at] + node[at])
            if entering:
                last[at] = -1
                for c in range(width):
                    square = 0.0
                    for k in range(len(features)):
                        square += _squared_gap(centre[k], low[block, k, c], high[block, k, c])
                    keys[at, c] = _packed_key(square, c)
                for c in range(width):
                    square = 0.0
                    for k in range(len(features)):
                        gap = max(low[block, k, c] - most[k], least[k] - high[block, k, c])
                        square += max(gap, 0.0) ** 2
                    gaps[at, c] = _packed_key(square, 0)
            for c in range(width):
                pending = (keys[at, c] > last[at]) & (gaps[at, c] < worst)
                nearest = min(nearest, keys[at, c] if pending else _VISITED)
            if nearest >= _INFINITY:
                level, entering = level - 1, False
                continue
            last[at], child, wanted = nearest, np.uint64(nearest % _FANOUT), 0
            for q in range(width):
                square = 0.0
                for k in range(len(features)):
                    x = queries[group, k, q]
                    square += _squared_gap(x, low[block, k, child], high[block, k, child])
                wanted |= (1 if _packed_key(square, q) < best[q] else 0) << q
            node[level + 1] = node[at] * _FANOUT + nearest % _FANOUT
            entering = wanted != 0 and level + 1 < n_levels
            if entering:
                level += 1
                continue
            if not wanted:
                continue
            leaf, count = np.uint64(node[n_levels]), 0
            for q in range(width):  # listing them first saves mispredicted branches
                waiting[np.uint64(count)] = q
                count += (wanted >> q) & 1
            for m in range(count):
                u, nearest = waiting[m], _VISITED
                for c in range(width):
                    square = 0.0
                    for k in range(len(features)):
                        square += (leaves[leaf, k, c] - queries[group, k, u]) ** 2
                    nearest = min(nearest, _packed_key(square, c))
                scanned[u] = nearest
            worst = 0
            for q in range(width):
                number = node[n_levels] * _FANOUT + scanned[q] % _FANOUT
                found[group, q] = number if scanned[q] < best[q] else found[group, q]
                best[q] = min(best[q], scanned[q] & -_FANOUT)
                worst = max(worst, best[q])


@compiled
def _squared_gap(x: float, low: float, high: float) -> float:
    return (x - min(max(low, x), high)) ** 2


@compiled
def _packed_key(square: float, child: int) -> int:
    return (np.float64(square).view(np.int64) & -_FANOUT) | child  # type: ignore[return-value]
