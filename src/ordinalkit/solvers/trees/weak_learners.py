"""ORBoost's weak learners. Each takes signed row weights g, and seeks h with a large Σ g h(x).

A learner is one row of numbers, so that an ensemble is a matrix. `learner_outputs`
evaluates such rows.
"""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled

_STEPS = 200
_PROJECTED_VALUES = 2_000_000  # projections held at a time, which bounds a compiled call's time
_ROWS_PER_BUCKET, _MAX_BUCKETS = 4, 4096
_TIE = 1e-12


class Stumps:
    """Finds the best decision stump (column, split) exactly, on presorted columns."""

    def __init__(self, X: Floats) -> None:
        self._X = X
        self._order = np.empty(X.shape[::-1], dtype=np.uint32)
        self._rises = np.empty((X.shape[1], len(X) - 1), dtype=np.bool_)
        for j in range(X.shape[1]):
            column = X[:, j].copy()
            self._order[j] = order = np.argsort(column, kind="stable")
            values = column[order]
            self._rises[j] = values[1:] > values[:-1]

    def fit(self, gains: Floats) -> Floats:
        """Return the stump that agrees or disagrees most with `gains`: its weight has a sign."""
        column, place = _best_split(self._order, self._rises, gains)
        below = self._X[self._order[column, place], column]
        above = self._X[self._order[column, place + 1], column]
        middle = below / 2 + above / 2
        return np.array((column, middle if below <= middle < above else below))


@compiled
def _best_split(order: Array, rises: Array, gains: Floats) -> tuple[int, int]:
    half = 0.0
    for gain in gains:
        half += gain / 2
    best, column, place = -1.0, 0, 0
    for j in range(order.shape[0]):
        rows, edge = order[j], -half
        for i in range(order.shape[1] - 1):
            edge += gains[rows[i]]
            # Seldom true, so the loop runs at the speed of its one addition. The margin lets the
            # first of several equal splits win, whatever the rounding.
            if abs(edge) > best and rises[j, i]:
                best, column, place = abs(edge) * (1 + _TIE), j, i
    return column, place


class Perceptrons:
    """Finds (w, b) of length 1 by random coordinate descent on the weighted 0/1 error.

    Li and Lin (2007), Optimizing 0/1 loss for perceptrons by random coordinate descent.
    """

    def __init__(self, X: Floats, generator: np.random.Generator) -> None:
        n_rows, n_features = X.shape
        self._generator = generator
        self._inputs = np.ones((n_features + 1, n_rows))
        self._inputs[:-1] = X.T
        self._directions = np.empty((_STEPS, n_features + 1))
        self._bias_period = min(n_features + 1, 20)
        self._slopes = np.empty((int(np.clip(_PROJECTED_VALUES // n_rows, 4, _STEPS)), n_rows))

    def fit(self, gains: Floats) -> Floats:
        """Return a perceptron whose sign agrees with that of `gains` on much of their weight."""
        directions = self._generator.random(out=self._directions)
        directions -= 0.5
        directions[:: self._bias_period, :-1] = 0
        gains = gains / max(np.abs(gains).sum(), 1e-300)
        weights = self._inputs @ gains  # the difference between the two sides' means
        values = weights @ self._inputs
        for start in range(0, _STEPS, len(self._slopes)):
            some = directions[start : start + len(self._slopes)]
            slopes = np.dot(some, self._inputs, out=self._slopes[: len(some)])
            _coordinate_descent(weights, values, some, slopes, gains)
        weights /= max(np.abs(weights).max(), 1e-300)
        return weights / max(float(np.linalg.norm(weights)), 1e-300)


@compiled
def _coordinate_descent(
    weights: Floats, values: Floats, directions: Floats, slopes: Floats, gains: Floats
) -> None:
    """Do an exact line search along each direction u in turn, keeping `values` equal to X w.

    With w and u scaled alike, the line through w is (1 − |k|) w + k u for k in (−1, 1). Each row
    changes sides at one k, its breakpoint, and those spread about evenly over that range.
    """
    n_rows = len(values)
    n_buckets = min(n_rows // _ROWS_PER_BUCKET + 1, _MAX_BUCKETS)
    breakpoints, jumps = np.empty(n_rows), np.empty(n_rows)
    sums, links = np.empty(2 * n_buckets), np.empty(2 * n_rows + n_buckets, np.int64)
    heads, next_in_bucket, members = links[2 * n_rows :], links[:n_rows], links[n_rows : 2 * n_rows]
    for step in range(len(directions)):
        slope = slopes[step]
        value_size = slope_size = 1e-150
        for i in range(n_rows):
            value_size += abs(values[i])
            slope_size += abs(slope[i])
        keep, add = 1 / value_size, 1 / slope_size
        for i in range(n_rows):
            value, side = keep * values[i], 1.0 if slope[i] > 0 else -1.0
            key = -side * value / (abs(value) + add * abs(slope[i]))
            breakpoints[i] = key if abs(key) < 1 else 1.0  # also where 0 / 0 gave NaN
            jumps[i] = side * gains[i] if abs(key) < 1 else 0.0
        key = _best_breakpoint(breakpoints, jumps, sums, heads, next_in_bucket, members)
        keep, add = keep * (1 - abs(key)), add * key
        for i in range(n_rows):
            values[i] = keep * values[i] + add * slope[i]
        for j in range(len(weights)):
            weights[j] = keep * weights[j] + add * directions[step, j]


@compiled
def _best_breakpoint(
    breakpoints: Floats,
    jumps: Floats,
    sums: Floats,
    heads: Array,
    next_in_bucket: Array,
    members: Array,
) -> float:
    """Return the middle of the interval between breakpoints where the jumps' sum peaks.

    Rows are bucketed by breakpoint. The sums at the buckets' edges bound the peak from below,
    and a bucket's positive jumps from above, so only a few buckets need sorting: branch and bound.
    """
    n_buckets = len(heads)
    net, positive = sums[:n_buckets], sums[n_buckets:]
    for b in range(n_buckets):
        net[b], positive[b], heads[b] = 0.0, 0.0, -1
    width = (n_buckets - 1e-6) / 2
    for i in range(len(breakpoints)):
        bucket = np.uint32((breakpoints[i] + 1) * width)
        net[bucket] += jumps[i]
        positive[bucket] += max(jumps[i], 0.0)
        next_in_bucket[i], heads[bucket] = heads[bucket], i

    total = bound = 0.0
    for b in range(n_buckets):
        total, net[b] = total + net[b], total
        bound = max(bound, total)

    best, left, best_bucket = 0.0, -1.0, 0
    for b in range(n_buckets):
        if net[b] + positive[b] < bound - _TIE or positive[b] == 0:
            continue
        count, row = 0, heads[b]
        while row >= 0:
            members[count], row, count = row, next_in_bucket[row], count + 1
        _shellsort(members, count, breakpoints)
        total = net[b]
        for place in range(count):
            key = breakpoints[members[place]]
            total += jumps[members[place]]
            if total > best and (
                place == count - 1 or breakpoints[members[place + 1]] > key + _TIE
            ):
                best, left, best_bucket = total, key, b
        bound = max(bound, best)

    right = 1.0
    while right == 1.0 and best_bucket < n_buckets:
        row = heads[best_bucket]
        while row >= 0:
            if left < breakpoints[row] < right:
                right = breakpoints[row]
            row = next_in_bucket[row]
        best_bucket += 1
    return (left + right) / 2


@compiled
def _shellsort(rows: Array, count: int, breakpoints: Floats) -> None:
    """Shellsort: insertion sort for the usual few rows, and not quadratic for many."""
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for start in range(gap, count):
            row, place = rows[start], start
            while place >= gap and breakpoints[rows[place - gap]] > breakpoints[row]:
                rows[place] = rows[place - gap]
                place -= gap
            rows[place] = row
        gap //= 3
