"""Trees as plain arrays, and the one predictor that reads them.

A set of trees is a dict of arrays, so that a model file needs no library that grew them:

- ``feature``, ``threshold``, ``blank_left`` and ``children`` have a row for each split. A value at
  or below the threshold goes to ``children[split, 0]``, as NaN does where ``blank_left``.
- A child of 0 or more is a later split. A negative child c is the leaf ``values[~c]``.
- ``roots`` has such a number for each tree.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.graph.tracing import operation

Trees = dict[str, Array]

#: Each array's type and number of dimensions.
_LAYOUT: dict[str, tuple[Any, int]] = {
    "roots": (np.int32, 1),
    "feature": (np.int32, 1),
    "threshold": (np.float64, 1),
    "blank_left": (np.bool_, 1),
    "children": (np.int32, 2),
    "values": (np.float64, 2),
}
#: Rows times trees, up to which NumPy is done before Numba could be imported.
_MAX_NUMPY_VISITS = 600_000


def stacked(
    n_leaves: Any, feature: Any, threshold: Any, blank_left: Any, children: Any, values: Any
) -> Trees:
    """Return trees whose arrays come one after another, each numbering its own nodes from 0."""
    leaves = np.asarray(n_leaves)
    splits = leaves - 1
    splits_before, leaves_before = np.cumsum(splits) - splits, np.cumsum(leaves) - leaves
    roots = np.where(splits > 0, splits_before, ~leaves_before)
    children = _renumbered(children, splits, splits_before, leaves_before)
    parts = roots, feature, threshold, blank_left, children, values
    return {
        name: np.ascontiguousarray(part, dtype=dtype)
        for (name, (dtype, _)), part in zip(_LAYOUT.items(), parts, strict=True)
    }


def joined(sets: Sequence[Trees]) -> Trees:
    """Return one set with the trees of several."""
    trees = {name: np.concatenate([each[name] for each in sets]) for name in _LAYOUT}
    sizes = {name: np.array([len(each[name]) for each in sets]) for name in _LAYOUT}
    before = [np.cumsum(sizes[name]) - sizes[name] for name in ("feature", "values")]
    for name in ("roots", "children"):
        trees[name][:] = _renumbered(trees[name], sizes[name], *before)
    return trees


def _renumbered(links: Array, sizes: Array, splits_before: Array, leaves_before: Array) -> Array:
    """Move each run of `sizes` rows of links past the splits and the leaves that come before it."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return (links.T + np.where(links.T >= 0, splits_before[owner], -leaves_before[owner])).T


def check_trees(trees: Any, n_features: int, n_outputs: int) -> None:
    """Refuse arrays on which `sum_leaf_values` would read out of bounds, or never reach a leaf."""
    if not _is_valid(trees, n_features, n_outputs):
        raise ValueError("the arrays of its trees are inconsistent. Fit and save the model again")


def _is_valid(trees: Any, n_features: int, n_outputs: int) -> bool:
    if not isinstance(trees, dict) or not all(
        isinstance(part := trees.get(name), np.ndarray) and (part.dtype, part.ndim) == layout
        for name, layout in _LAYOUT.items()
    ):
        return False
    roots, feature, threshold, blank_left, children, values = (trees[name] for name in _LAYOUT)
    n_splits = len(feature)
    return bool(
        threshold.shape == blank_left.shape == (n_splits,)
        and children.shape == (n_splits, 2)
        and values.shape[1] == n_outputs
        and len(roots)
        and np.all((feature >= 0) & (feature < n_features))
        and all(np.all((each >= -len(values)) & (each < n_splits)) for each in (roots, children))
        and np.all((children < 0) | (children > np.arange(n_splits)[:, None]))
        and np.isfinite(values).all()
    )


def single_thresholds(trees: Trees) -> Array:
    """Return the thresholds rounded down to float32, which splits float32 values as before."""
    with np.errstate(over="ignore"):
        nearest = trees["threshold"].astype(np.float32)
    above = np.flatnonzero(nearest > trees["threshold"])
    nearest[above] = np.nextafter(nearest[above], np.float32(-np.inf))
    return nearest


@operation
def sum_leaf_values(trees: Trees, X: Array) -> Floats:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches."""
    if len(X) * len(trees["roots"]) > _MAX_NUMPY_VISITS:
        from ordinalkit.solvers.trees.leaves import summed_leaves

        return summed_leaves(trees, X)
    leaves = _leaf_indices(trees, X)
    row_starts = len(trees["roots"]) * np.arange(len(X) + 1)
    indicators = sparse.csr_array(
        (np.ones(len(leaves)), leaves, row_starts), shape=(len(X), len(trees["values"]))
    )
    return np.asarray(indicators @ trees["values"])


def _leaf_indices(trees: Trees, X: Array) -> Array:
    """Return the leaf of each row in each tree, row by row. All descend a level at a time."""
    cells, children = X.ravel(), trees["children"].ravel()
    has_missing = np.isnan(cells).any()
    nodes = np.tile(trees["roots"].astype(np.intp), len(X))
    active = np.flatnonzero(nodes >= 0)
    splits, row_starts = nodes[active], active // len(trees["roots"]) * X.shape[1]
    while len(active):
        x = cells.take(row_starts + trees["feature"].take(splits))
        goes_right = x > trees["threshold"].take(splits)
        if has_missing:
            goes_right |= np.isnan(x) & ~trees["blank_left"].take(splits)
        nodes[active] = splits = children.take(2 * splits + goes_right).astype(np.intp)
        inner = np.flatnonzero(splits >= 0)
        if len(inner) < len(active):
            active, splits, row_starts = active[inner], splits[inner], row_starts[inner]
    return ~nodes
