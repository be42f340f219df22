"""The trees of `packed` in a form that compresses well, for model files. It predicts the same.

- ``threshold`` is the float32 that splits alike. If few differ, ``threshold_places`` picks them.
- ``are_leaves`` replaces ``children`` with a bit for each, if the trees were grown breadth first.
- ``first_steps`` and ``step_changes`` replace ``values`` that are whole steps, as a forest's are.
  They hold each tree's leftmost leaf, and how the leftmost leaves of each split's sides differ.

Values of several bytes are stored a byte at a time, so that their high bytes lie together.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.trees.packed import Trees, single_thresholds

#: A forest's leaf holds P(y ≤ k) in so many steps. That moves no probability by over 1 / _STEPS.
_STEPS = 2**17
_FEW_THRESHOLDS = 2**16


def in_whole_steps(cumulative: Floats, n_trees: int) -> Floats:
    """Return the leaves' P(y ≤ k), rounded to whole steps, divided by the number of trees."""
    return np.rint(cumulative * _STEPS) / (_STEPS * n_trees)


def is_compact(trees: Any) -> bool:
    return isinstance(trees, dict) and "blank_left_bits" in trees


def compacted(trees: Trees) -> Trees:
    """Return the compact form of valid trees."""
    roots, children, feature = trees["roots"], trees["children"], trees["feature"]
    compact = {
        "roots": roots,
        "feature": feature.astype(np.min_scalar_type(feature.max(initial=0))),
        "blank_left_bits": np.packbits(trees["blank_left"]),
    }
    thresholds = single_thresholds(trees)
    distinct, places = np.unique(thresholds, return_inverse=True)
    if len(distinct) <= _FEW_THRESHOLDS:
        thresholds, compact["threshold_places"] = distinct, _by_byte(places.astype("<u2"))
    compact["threshold"] = _by_byte(thresholds.astype("<f4"))

    are_leaves = children < 0
    if not _is_breadth_first(trees):
        return compact | {"children": children, "values": trees["values"]}
    compact["are_leaves"] = np.packbits(are_leaves)
    steps = np.rint(trees["values"] * (_STEPS * len(roots)))
    if np.abs(steps).max() > _STEPS or np.any(steps / (_STEPS * len(roots)) != trees["values"]):
        return compact | {"values": trees["values"]}
    leftmost = np.empty((len(children) + len(steps), steps.shape[1]), np.int32)
    leftmost[len(children) :] = steps[::-1]  # so that a negative child is an index from the end
    for splits in reversed(list(_levels(roots, children))):
        leftmost[splits] = leftmost[children[splits, 0]]
    changes = (leftmost[children[:, 1]] - leftmost[children[:, 0]]).T
    zigzag = (changes << 1) ^ (changes >> 31)  # 0, −1, 1, −2, … as 0, 1, 2, 3, …
    changes_by_byte = _by_byte(zigzag.astype("<i4"))[:3]
    return compact | {"first_steps": leftmost[roots], "step_changes": changes_by_byte}


def expanded(compact: Trees) -> Trees:
    """Undo `compacted`. The result still needs `packed.check_trees`."""
    roots, n_splits = compact["roots"], len(compact["feature"])
    thresholds = _from_bytes(compact["threshold"], "<f4").astype(np.float64)
    if "threshold_places" in compact:
        thresholds = thresholds.take(_from_bytes(compact["threshold_places"], "<u2"))
    if "children" in compact:
        children, values = compact["children"], compact["values"]
    else:
        are_leaves = np.unpackbits(compact["are_leaves"], count=2 * n_splits).view(bool)
        children = _breadth_first_children(roots, are_leaves)
        values = compact["values"] if "values" in compact else _leaf_values(compact, children)
    return {
        "roots": roots,
        "feature": compact["feature"].astype(np.int32),
        "threshold": thresholds,
        "blank_left": np.unpackbits(compact["blank_left_bits"], count=n_splits).view(bool),
        "children": children,
        "values": values,
    }


def _leaf_values(compact: Trees, children: Array) -> Floats:
    roots, zigzag = compact["roots"], _from_bytes(compact["step_changes"], "<i4")
    changes = np.ascontiguousarray(((zigzag >> 1) ^ -(zigzag & 1)).T)
    n_splits, width = changes.shape
    leftmost = np.zeros((2 * n_splits + len(roots), width), np.int32)
    whole_rows = leftmost.view(f"V{4 * width}")[:, 0]  # which NumPy copies far sooner
    leftmost[roots] = compact["first_steps"]
    for splits in _levels(roots, children):
        steps, (left, right) = leftmost.take(splits, 0), children.take(splits, 0).T
        whole_rows[left] = steps.view(whole_rows.dtype)[:, 0]
        steps += changes.take(splits, 0)
        whole_rows[right] = steps.view(whole_rows.dtype)[:, 0]
    return np.ascontiguousarray(leftmost[n_splits:][::-1] / (_STEPS * len(roots)))


def _levels(roots: Ints, children: Array) -> Iterator[Ints]:
    """Yield the splits of all trees at each depth. No split may be the child of two."""
    splits = roots[roots >= 0]
    while len(splits):
        yield splits
        below = children.take(splits, 0).ravel()
        splits = below.compress(below >= 0)


def _is_breadth_first(trees: Trees) -> bool:
    roots, children = trees["roots"], trees["children"]
    if len(trees["values"]) != len(children) + len(roots):
        return False
    try:
        return np.array_equal(_breadth_first_children(roots, children.ravel() < 0), children)
    except ValueError:  # some nodes are shared
        return False


def _breadth_first_children(roots: Ints, are_leaves: Array) -> Array:
    """Number the splits and the leaves that are not roots in the order in which they are met."""
    n_splits, children = len(are_leaves) // 2, np.empty(len(are_leaves), np.int32)
    splits = np.delete(np.arange(n_splits, dtype=np.int32), roots[roots >= 0])
    leaves = np.delete(np.arange(n_splits + len(roots), dtype=np.int32), ~roots[roots < 0])
    children[np.flatnonzero(~are_leaves)], children[np.flatnonzero(are_leaves)] = splits, ~leaves
    return children.reshape(-1, 2)


def _by_byte(values: Array) -> Array:
    """Return each value's first byte, then each one's second, and so on along the first axis."""
    each = np.ascontiguousarray(values)[..., None].view(np.uint8)
    return np.ascontiguousarray(np.moveaxis(each, -1, 0))


def _from_bytes(planes: Array, dtype: str) -> Array:
    """Undo `_by_byte`. High bytes that were left out are 0."""
    each = np.zeros((*planes.shape[1:], np.dtype(dtype).itemsize), np.uint8)
    for place, plane in enumerate(planes):
        each[..., place] = plane
    return each.view(dtype)[..., 0]
