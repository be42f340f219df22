"""Trees as ONNX's TreeEnsemble."""

import numpy as np
from onnx import numpy_helper

from ordinalkit.persistence.onnx.builder import Builder
from ordinalkit.solvers.graph.tracing import NotTraceable, Value, in_order
from ordinalkit.solvers.trees.packed import Trees, single_thresholds

_AT_MOST = 0  # the mode BRANCH_LEQ
_MOST_LEAVES = 2**24  # whose numbers float32 holds exactly
#: The operations whose last bits differ from one library to another, and a bound on that.
_INEXACT, _NOISE = ("arctan", "cos", "log", "matmul", "reduce_add", "sin"), 1e-13


def tolerant_of_rounding(trees: Trees, X: Value) -> Trees:
    """Move the thresholds that lie next to 0 out of the reach of rounding errors.

    A feature's median is exactly 0 to a tree, and boosting splits just above and below that.
    """
    threshold = trees["threshold"]
    are_exposed = _inexact_columns(X)[trees["feature"]] & (np.abs(threshold) < _NOISE)
    moved = np.where(threshold < 0, -_NOISE, _NOISE)
    return trees | {"threshold": np.where(are_exposed, moved, threshold)}


def _inexact_columns(X: Value) -> np.ndarray:
    """Mark the columns that change if each inexact operation is given an error."""

    def computed(error: float) -> np.ndarray:
        found: dict[int, np.ndarray] = {}
        for value in in_order([X]):
            if value.name == "input":
                found[id(value)] = value.example + (value.dtype == np.float64)
                continue
            arguments = (found[id(x)] if isinstance(x, Value) else x for x in value.arguments)
            result = value.kernel(*arguments)
            is_inexact = value.name in _INEXACT and value.dtype == np.float64
            found[id(value)] = result * (1 + error) + error if is_inexact else result
        return found[id(X)][0]

    with np.errstate(all="ignore"):
        return np.abs(computed(0.0) - computed(0.01)) > 0


def summed_leaves(graph: Builder, trees: Trees, X: str) -> str:
    """Return the sum over the trees of the leaf that each row of a float32 matrix reaches.

    The operator gives a leaf one value. A leaf with several therefore gives its own number, in a
    column for its tree, by which the values are looked up.
    """
    roots, values = trees["roots"], trees["values"]
    constant = values[~roots[roots < 0]].sum(axis=0)  # of the trees that have no split
    if not len(roots := roots[roots >= 0]):
        return graph.repeated(constant[None], X)
    if values.shape[1] == 1:
        owners = np.zeros(len(values), np.intp)
        total = _ensemble(graph, trees, roots, graph.cast(X, np.float64), owners, values[:, 0])
    else:
        if len(values) > _MOST_LEAVES:
            raise NotTraceable(f"its trees have over {_MOST_LEAVES:,} leaves")
        numbers = np.arange(len(values), dtype=np.float32)
        leaves = _ensemble(graph, trees, roots, X, _owners(trees, roots), numbers)
        reached = graph.add("Gather", values, graph.cast(leaves, np.int32))
        total = graph.add("ReduceSum", reached, [1], keepdims=0)
    return graph.add("Add", total, constant) if constant.any() else total


def _owners(trees: Trees, roots: np.ndarray) -> np.ndarray:
    """Return the place among the `roots` of each leaf's tree."""
    owners = np.zeros(len(trees["values"]), np.intp)
    nodes, places = roots, np.arange(len(roots))
    while len(nodes):
        nodes, places = trees["children"][nodes].ravel(), places.repeat(2)
        owners[~nodes[nodes < 0]] = places[nodes < 0]
        nodes, places = nodes[nodes >= 0], places[nodes >= 0]
    return owners


def _ensemble(
    graph: Builder, trees: Trees, roots: np.ndarray, X: str, owners: np.ndarray, weights: np.ndarray
) -> str:
    children = trees["children"]
    is_leaf, numbers = children < 0, np.where(children < 0, ~children, children)
    return graph.add(
        "TreeEnsemble",
        X,
        n_targets=int(owners.max()) + 1,
        tree_roots=roots.tolist(),
        nodes_featureids=trees["feature"].tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(children), _AT_MOST, np.uint8)),
        nodes_splits=numpy_helper.from_array(single_thresholds(trees).astype(weights.dtype)),
        nodes_missing_value_tracks_true=trees["blank_left"].astype(int).tolist(),
        nodes_trueleafs=is_leaf[:, 0].astype(int).tolist(),
        nodes_truenodeids=numbers[:, 0].tolist(),
        nodes_falseleafs=is_leaf[:, 1].astype(int).tolist(),
        nodes_falsenodeids=numbers[:, 1].tolist(),
        leaf_targetids=owners.tolist(),
        leaf_weights=numpy_helper.from_array(weights),
    )
