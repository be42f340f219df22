"""Grow one multi-output regression tree (CART) on the cumulative indicators, by presorting.

Each feature has the row indices sorted by its values, missing values last. A node is the same range
of every such list, so a split needs no sorting, only a stable partition of each range.
"""

from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.jit import compiled_in_place

_FEATURE, _BLANK_LEFT, _LEFT, _RIGHT, _START, _END = range(6)


class Tree(NamedTuple):
    """A row for each node. A parent comes before its children, and a leaf's children are -1."""

    feature: Ints
    threshold: Floats
    blank_left: Ints
    children: Ints
    sizes: Floats
    means: Floats

    def gains(self, n_features: int) -> Floats:
        """Return each feature's impurity importance: its decrease of the mean squared error."""
        splits = self.children[:, 0] >= 0
        explained = self.sizes * np.sum(self.means**2, axis=1)
        decreases = explained[self.children[splits]].sum(axis=1) - explained[splits]
        return np.bincount(self.feature[splits], decreases, n_features) / self.sizes[0]

    def reached(self, X: Array) -> Ints:
        """Return the leaf of each row."""
        nodes = np.zeros(len(X), dtype=np.intp)
        _traverse(X, nodes, self.feature, self.threshold, self.blank_left, self.children)
        return nodes


def sorted_rows(X: Array) -> Array:
    """Return the row indices sorted by each feature, which serve all the trees of a forest."""
    return np.array([np.argsort(column, kind="stable").astype(np.uint32) for column in X.T])


def presorted_subset(presorted: Array, rows: Ints) -> Array:
    """Return the presorted indices of some rows, numbered among themselves."""
    absent = len(rows)
    new_index = np.full(presorted.shape[1], absent, dtype=np.uint32)
    new_index[rows] = np.arange(len(rows))
    kept = np.empty((len(presorted), len(rows) + 1), dtype=np.uint32)
    _filter_presorted(presorted, new_index, kept)
    return np.ascontiguousarray(kept[:, :absent])


def grow_tree(
    X: Array,
    presorted: Array,
    targets: Floats,
    weights: Floats,
    rng: np.random.Generator,
    *,
    splitter: str,
    max_features: int,
    min_samples_leaf: int,
) -> Tree:
    """Grow a tree on a float32 matrix, with positive weights. It overwrites `presorted`."""
    (n_rows, n_features), columns = X.shape, np.ascontiguousarray(X.T)
    max_nodes = 2 * max(n_rows // min_samples_leaf, 1)
    nodes, threshold = np.full((max_nodes, 6), -1, dtype=np.intp), np.zeros(max_nodes)
    nodes[0, [_START, _END]] = 0, n_rows
    # The last of a row's terms is its weight, so the last of a node's totals is its size.
    terms = np.ascontiguousarray(np.column_stack((targets, np.ones(n_rows))) * weights[:, None])
    totals = np.zeros((max_nodes, terms.shape[1]))
    n_nodes = _grow(
        columns,
        presorted,
        terms,
        nodes,
        threshold,
        totals,
        np.arange(n_features),
        np.empty((2, n_rows), np.uint32),
        np.empty((2, terms.shape[1])),
        rng.integers(1, 2**63, 1, np.uint64),
        splitter == "random",
        max_features,
        min_samples_leaf,
    )
    sizes = totals[:n_nodes, -1].copy()
    return Tree(
        feature=nodes[:n_nodes, _FEATURE].copy(),
        threshold=threshold[:n_nodes],
        blank_left=nodes[:n_nodes, _BLANK_LEFT].copy(),
        children=nodes[:n_nodes, [_LEFT, _RIGHT]].copy(order="C"),
        sizes=sizes,
        means=np.divide(totals[:n_nodes, :-1], sizes[:, None]),
    )


@compiled_in_place
def _filter_presorted(presorted: Array, new_index: Array, kept: Array) -> None:
    """Write the new indices of the rows that have one. The last column of `kept` is padding."""
    for feature in range(len(presorted)):
        count = 0
        for row in presorted[feature]:
            kept[feature, count] = new_index[row]
            count += new_index[row] < kept.shape[1] - 1


@compiled_in_place
def _grow(
    columns: Array,
    presorted: Array,
    terms: Floats,
    nodes: Ints,
    threshold: Floats,
    totals: Floats,
    features: Ints,
    row_buffers: Array,
    sum_buffers: Floats,
    rng_state: Array,
    random_splits: bool,
    max_features: int,
    min_samples_leaf: int,
) -> int:
    """Fill in the nodes, breadth first, and return how many there are."""
    goes_left, buffer = row_buffers[0], row_buffers[1]
    node, n_nodes = -1, 1
    while node + 1 < n_nodes:
        node += 1
        start, end, total = nodes[node, _START], nodes[node, _END], totals[node]
        is_pure = _accumulate(terms, presorted[0, start:end], total)
        if is_pure or end - start < 2 * min_samples_leaf:
            continue

        best, n_tried, has_varied = 0.0, 0, False
        while n_tried < len(features) and (n_tried < max_features or not has_varied):
            drawn = n_tried + int(_uniform(rng_state) * (len(features) - n_tried))
            feature = features[drawn]
            features[drawn], features[n_tried] = features[n_tried], feature
            n_tried += 1
            x, rows = columns[feature], presorted[feature, start:end]
            if x[rows[0]] == x[rows[-1]] or x[rows[0]] != x[rows[0]]:
                continue
            has_varied = True
            random_fraction = _uniform(rng_state) if random_splits else -1.0
            score, cut, blank_left = _find_split(
                x, rows, terms, total, sum_buffers, random_fraction, min_samples_leaf
            )
            if score > best:
                best, threshold[node] = score, cut
                nodes[node, _FEATURE], nodes[node, _BLANK_LEFT] = feature, blank_left
        if best == 0:
            continue

        x, middle = columns[nodes[node, _FEATURE]], start
        for row in presorted[0, start:end]:
            is_left = (
                x[row] <= threshold[node] if x[row] == x[row] else nodes[node, _BLANK_LEFT] > 0
            )
            goes_left[row] = is_left
            middle += is_left
        for feature in range(len(presorted)):
            _stable_partition(presorted[feature, start:end], goes_left, buffer)
        nodes[node, _LEFT], nodes[node, _RIGHT] = n_nodes, n_nodes + 1
        nodes[n_nodes, _START], nodes[n_nodes, _END] = start, middle
        nodes[n_nodes + 1, _START], nodes[n_nodes + 1, _END] = middle, end
        n_nodes += 2
    return n_nodes


@compiled_in_place
def _accumulate(terms: Floats, rows: Array, total: Floats) -> bool:
    """Add the rows' terms to `total`, and tell whether they all have the same indicators."""
    is_pure, first = True, rows[0]
    for row in rows:
        for k in range(len(total)):
            total[k] += terms[row, k]
            is_pure &= (terms[row, k] == 0) == (terms[first, k] == 0)
    return is_pure


@compiled_in_place
def _find_split(
    x: Array,
    rows: Array,
    terms: Floats,
    total: Floats,
    sums: Floats,
    random_fraction: float,
    min_samples_leaf: int,
) -> tuple[float, float, bool]:
    """Return a feature's best split or, if `random_fraction` ≥ 0, that so far along its range.

    The result is the score, which is 0 for no split; the threshold; and whether missing values go
    left. The score is Σ sum² / size over the two sides, which rises as the squared error falls. If
    no value is missing here, later ones go to the side with more rows.
    """
    n_rows = n_known = len(rows)
    last, left, missing_sums = len(total) - 1, sums[0], sums[1]
    for k in range(len(total)):
        missing_sums[k] = 0
    while x[rows[n_known - 1]] != x[rows[n_known - 1]]:
        n_known -= 1
        for k in range(len(total)):
            missing_sums[k] += terms[rows[n_known], k]
    lowest, highest = np.float64(x[rows[0]]), np.float64(x[rows[n_known - 1]])
    drawn = lowest + random_fraction * (highest - lowest)

    best, best_cut, best_blank_left = 0.0, 0.0, False
    for blank_left in range(1 + (n_known < n_rows)):
        for k in range(len(total)):
            left[k] = missing_sums[k] * blank_left
        for position in range(n_known):
            row, n_left = rows[position], position + 1 + blank_left * (n_rows - n_known)
            for k in range(len(total)):
                left[k] += terms[row, k]
            here = np.float64(x[row])
            following = np.float64(x[rows[position + 1]]) if position + 1 < n_known else np.inf
            if following == here or (random_fraction >= 0 and following <= drawn):
                continue
            right_size = total[last] - left[last]
            if min(n_left, n_rows - n_left) >= min_samples_leaf and right_size > 0:
                left_squares = right_squares = 0.0
                for k in range(last):
                    left_squares += left[k] ** 2
                    right_squares += (total[k] - left[k]) ** 2
                score = left_squares / left[last] + right_squares / right_size
                if score > best:
                    best = score
                    best_cut = drawn if random_fraction >= 0 else (here + following) / 2
                    best_blank_left = blank_left > 0 if n_known < n_rows else 2 * n_left > n_rows
            if random_fraction >= 0:
                break
    return best, best_cut, best_blank_left


@compiled_in_place
def _stable_partition(rows: Array, goes_left: Array, buffer: Array) -> None:
    """Put the rows that go left first. Writing each to both sides makes the loop branchless."""
    n_left = n_right = np.uint32(0)
    for position in range(len(rows)):
        row = rows[position]
        rows[n_left] = buffer[n_right] = row
        n_left += goes_left[row]
        n_right += np.uint32(1) - goes_left[row]
    right = rows[n_left:]
    for position in range(len(right)):
        right[position] = buffer[position]


@compiled_in_place
def _uniform(rng_state: Array) -> float:
    """Return the next number in [0, 1) of Knuth's 64-bit linear congruential generator."""
    rng_state[0] = rng_state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(rng_state[0] >> np.uint64(11)) / 2.0**53


@compiled_in_place
def _traverse(
    X: Array, nodes: Ints, feature: Ints, threshold: Floats, blank_left: Ints, children: Ints
) -> None:
    for i in range(len(nodes)):
        node = 0
        while children[node, 0] >= 0:
            x = X[i, feature[node]]
            node = children[node, np.intp(x > threshold[node] if x == x else blank_left[node] == 0)]
        nodes[i] = node
