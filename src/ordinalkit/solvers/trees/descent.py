"""Compiled descent of the trees of `packed`, for a few rows.

A deep tree is not in the cache, so each step waits for memory. All trees therefore descend a level
at a time, and the waits overlap.
"""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled
from ordinalkit.solvers.trees.packed import Trees, single_thresholds


def node_table(trees: Trees) -> Array:
    """Return 16 bytes for each split: its children, its threshold's bits, and its feature.

    The feature is doubled, and its last bit says whether a blank goes right.
    """
    tagged = 2 * trees["feature"] + ~trees["blank_left"]
    return np.column_stack((trees["children"], single_thresholds(trees).view(np.int32), tagged))


@compiled
def summed_by_descent(X: Array, roots: Array, nodes: Array, values: Floats) -> Floats:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches."""
    totals = np.zeros((len(X), values.shape[1]))
    reached, active = np.empty_like(roots), np.empty(len(roots), np.uint32)
    for i in range(len(X)):
        n_active = 0
        for tree in range(len(roots)):
            reached[tree], active[n_active] = roots[tree], tree
            n_active += roots[tree] >= 0
        while n_active:
            n_left = 0
            for j in range(n_active):
                tree = active[j]
                split = np.uintp(reached[tree])
                tagged = nodes[split, 3]
                x, cut = X[i, np.uintp(tagged >> 1)], np.int32(nodes[split, 2]).view(np.float32)
                child = nodes[split, np.uintp((x > cut) | ((x != x) & tagged & 1))]
                reached[tree], active[np.uintp(n_left)] = child, tree
                n_left += child >= 0
            n_active = n_left
        for leaf in reached:
            for k in range(values.shape[1]):
                totals[i, k] += values[np.uintp(~leaf), k]
    return totals
