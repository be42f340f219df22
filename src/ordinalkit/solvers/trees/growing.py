"""Grow one regression tree on the cumulative indicators, down to pure or smallest leaves.

Each feature has a list of the rows in its own order, blanks last. A node is the same run of places
in every list, so a split needs no sorting: it parts each run, and keeps the order on both sides.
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
        """Return each feature's part in the fall of the mean squared error."""
        splits = self.children[:, 0] >= 0
        explained = self.sizes * np.sum(self.means**2, axis=1)
        falls = explained[self.children[splits]].sum(axis=1) - explained[splits]
        return np.bincount(self.feature[splits], falls, n_features) / self.sizes[0]

    def reached(self, X: Array) -> Ints:
        """Return the leaf of each row."""
        nodes = np.zeros(len(X), dtype=np.intp)
        _follow(X, nodes, self.feature, self.threshold, self.blank_left, self.children)
        return nodes


def sorted_rows(X: Array) -> Array:
    """Return each feature's list of the rows, which serves all the trees of a forest."""
    return np.array([np.argsort(column, kind="stable").astype(np.uint32) for column in X.T])


def lists_of(lists: Array, rows: Ints) -> Array:
    """Return the lists of some rows, numbered among themselves."""
    absent = len(rows)
    places = np.full(lists.shape[1], absent, dtype=np.uint32)
    places[rows] = np.arange(len(rows))
    kept = np.empty((len(lists), len(rows) + 1), dtype=np.uint32)
    _keep(lists, places, kept)
    return np.ascontiguousarray(kept[:, :absent])


def grow_tree(
    X: Array,
    lists: Array,
    targets: Floats,
    weights: Floats,
    rng: np.random.Generator,
    *,
    splitter: str,
    max_features: int,
    min_samples_leaf: int,
) -> Tree:
    """Grow a tree on a float32 matrix, with positive weights. Its `lists` are used up."""
    (n_rows, n_features), columns = X.shape, np.ascontiguousarray(X.T)
    most_nodes = 2 * max(n_rows // min_samples_leaf, 1)
    nodes, threshold = np.full((most_nodes, 6), -1, dtype=np.intp), np.zeros(most_nodes)
    nodes[0, [_START, _END]] = 0, n_rows
    # The last of a row's terms is its weight, so the last of a node's totals is its size.
    terms = np.ascontiguousarray(np.column_stack((targets, np.ones(n_rows))) * weights[:, None])
    totals = np.zeros((most_nodes, terms.shape[1]))
    scratch = np.arange(n_features), np.empty((2, n_rows), np.uint32), np.empty((2, terms.shape[1]))
    n_nodes = _grow(
        *(columns, lists, terms, nodes, threshold, totals, *scratch),
        *(
            rng.integers(1, 2**63, 1, np.uint64),
            splitter == "random",
            max_features,
            min_samples_leaf,
        ),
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
def _keep(lists: Array, places: Array, kept: Array) -> None:
    """Write the places of the rows that have one. The last column of `kept` takes the others."""
    for feature in range(len(lists)):
        count = 0
        for row in lists[feature]:
            kept[feature, count] = places[row]
            count += places[row] < kept.shape[1] - 1


@compiled_in_place
def _grow(
    columns: Array,
    lists: Array,
    terms: Floats,
    nodes: Ints,
    threshold: Floats,
    totals: Floats,
    features: Ints,
    for_rows: Array,
    for_sums: Floats,
    state: Array,
    at_random: bool,
    max_features: int,
    least: int,
) -> int:
    """Fill in the nodes, in the order of their making, and return how many there are."""
    goes_left, spare = for_rows[0], for_rows[1]
    node, n_nodes = -1, 1
    while node + 1 < n_nodes:
        node += 1
        start, end, total = nodes[node, _START], nodes[node, _END], totals[node]
        is_pure = _add_up(terms, lists[0, start:end], total)
        if is_pure or end - start < 2 * least:
            continue

        best, n_tried, has_varied = 0.0, 0, False
        while n_tried < len(features) and (n_tried < max_features or not has_varied):
            drawn = n_tried + int(_uniform(state) * (len(features) - n_tried))
            feature = features[drawn]
            features[drawn], features[n_tried] = features[n_tried], feature
            n_tried += 1
            x, rows = columns[feature], lists[feature, start:end]
            if x[rows[0]] == x[rows[-1]] or x[rows[0]] != x[rows[0]]:
                continue
            has_varied = True
            chance = _uniform(state) if at_random else -1.0
            score, cut, blank_left = _cut(x, rows, terms, total, for_sums, chance, least)
            if score > best:
                best, threshold[node] = score, cut
                nodes[node, _FEATURE], nodes[node, _BLANK_LEFT] = feature, blank_left
        if best == 0:
            continue

        x, middle = columns[nodes[node, _FEATURE]], start
        for row in lists[0, start:end]:
            is_left = (
                x[row] <= threshold[node] if x[row] == x[row] else nodes[node, _BLANK_LEFT] > 0
            )
            goes_left[row] = is_left
            middle += is_left
        for feature in range(len(lists)):
            _part(lists[feature, start:end], goes_left, spare)
        nodes[node, _LEFT], nodes[node, _RIGHT] = n_nodes, n_nodes + 1
        nodes[n_nodes, _START], nodes[n_nodes, _END] = start, middle
        nodes[n_nodes + 1, _START], nodes[n_nodes + 1, _END] = middle, end
        n_nodes += 2
    return n_nodes


@compiled_in_place
def _add_up(terms: Floats, rows: Array, total: Floats) -> bool:
    """Add the rows' terms to `total`, and tell whether they all have the same indicators."""
    is_pure, first = True, rows[0]
    for row in rows:
        for k in range(len(total)):
            total[k] += terms[row, k]
            is_pure &= (terms[row, k] == 0) == (terms[first, k] == 0)
    return is_pure


@compiled_in_place
def _cut(
    x: Array, rows: Array, terms: Floats, total: Floats, sums: Floats, chance: float, least: int
) -> tuple[float, float, bool]:
    """Return a feature's best cut, or that at the share `chance` of its range if this is 0 or more.

    The answer is the score, which is 0 for no cut; the threshold; and whether blanks go left. The
    score is Σ sum² / size over the two sides, which rises as the squared error falls. Each side
    needs `least` rows. With no blanks here, later ones go to the side of more rows.
    """
    n_rows = n_known = len(rows)
    last, left, of_blanks = len(total) - 1, sums[0], sums[1]
    for k in range(len(total)):
        of_blanks[k] = 0
    while x[rows[n_known - 1]] != x[rows[n_known - 1]]:
        n_known -= 1
        for k in range(len(total)):
            of_blanks[k] += terms[rows[n_known], k]
    lowest, highest = np.float64(x[rows[0]]), np.float64(x[rows[n_known - 1]])
    drawn = lowest + chance * (highest - lowest)

    best, best_cut, best_blank_left = 0.0, 0.0, False
    for blank_left in range(1 + (n_known < n_rows)):
        for k in range(len(total)):
            left[k] = of_blanks[k] * blank_left
        for place in range(n_known):
            row, n_left = rows[place], place + 1 + blank_left * (n_rows - n_known)
            for k in range(len(total)):
                left[k] += terms[row, k]
            here = np.float64(x[row])
            following = np.float64(x[rows[place + 1]]) if place + 1 < n_known else np.inf
            if following == here or (chance >= 0 and following <= drawn):
                continue
            right_size = total[last] - left[last]
            if min(n_left, n_rows - n_left) >= least and right_size > 0:
                of_left = of_right = 0.0
                for k in range(last):
                    of_left += left[k] ** 2
                    of_right += (total[k] - left[k]) ** 2
                score = of_left / left[last] + of_right / right_size
                if score > best:
                    best = score
                    best_cut = drawn if chance >= 0 else (here + following) / 2
                    best_blank_left = blank_left > 0 if n_known < n_rows else 2 * n_left > n_rows
            if chance >= 0:
                break
    return best, best_cut, best_blank_left


@compiled_in_place
def _part(rows: Array, goes_left: Array, spare: Array) -> None:
    """Put the rows that go left first. Writing each to both sides saves a branch that is chance."""
    n_left = n_right = np.uint32(0)
    for place in range(len(rows)):
        row = rows[place]
        rows[n_left] = spare[n_right] = row
        n_left += goes_left[row]
        n_right += np.uint32(1) - goes_left[row]
    right = rows[n_left:]
    for place in range(len(right)):
        right[place] = spare[place]


@compiled_in_place
def _uniform(state: Array) -> float:
    """Return the next number in [0, 1) of Knuth's 64-bit linear congruential generator."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state[0] >> np.uint64(11)) / 2.0**53


@compiled_in_place
def _follow(
    X: Array, nodes: Ints, feature: Ints, threshold: Floats, blank_left: Ints, children: Ints
) -> None:
    for i in range(len(nodes)):
        node = 0
        while children[node, 0] >= 0:
            x = X[i, feature[node]]
            node = children[node, np.intp(x > threshold[node] if x == x else blank_left[node] == 0)]
        nodes[i] = node
