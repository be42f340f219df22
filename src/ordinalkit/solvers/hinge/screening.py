"""Sample screening: reduce a problem with very many rows to the pairs near their margins.

A pair far on the wrong side of its margin has a linear loss, and one far on the right side has
none. So all such pairs of one kind can be replaced by a single pair at their mean. That can only
lower the objective, and leaves it equal while they keep their sides: then the smaller problem's
optimum is the whole problem's. Portnoy and Koenker (1997) use this for quantile regression.
"""

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.hinge.pairs import Pairs


def sample(pairs: Pairs, L: Floats, stride: int) -> tuple[Pairs, Floats] | None:
    """Return the problem of every `stride`-th row, or None if it loses a side of a threshold."""
    chosen = np.flatnonzero(pairs.row % stride == 0)
    threshold, weight = pairs.threshold[chosen], stride * pairs.signed_weight[chosen]
    if not np.bincount(2 * threshold + (weight > 0), minlength=2 * pairs.n_thresholds).all():
        return None
    L = np.ascontiguousarray(L[::stride])
    row, target = pairs.row[chosen] // stride, pairs.target[chosen]
    return _sorted_pairs(pairs, row, threshold, target, weight, len(L))[0], L


def condense(pairs: Pairs, L: Floats, kept: Array, violating: Array) -> tuple[Pairs, Floats, Ints]:
    """Return the problem of the `kept` pairs and the others' means, and each pair's place in it."""
    own, others = np.flatnonzero(kept), np.flatnonzero(~kept)
    weight = pairs.signed_weight[others]
    kind = 4 * pairs.threshold[others] + 2 * (weight > 0) + violating[others]
    totals = np.bincount(kind, weight, 4 * pairs.n_thresholds)
    kinds, shares = np.flatnonzero(totals), weight / totals[kind]
    averaging = sparse.coo_array((shares, (kind, pairs.row[others])), (len(totals), len(L)))
    mean_targets = np.bincount(kind, shares * pairs.target[others], len(totals))
    rows, row = np.unique(pairs.row[own], return_inverse=True)
    smaller, places = _sorted_pairs(
        pairs,
        np.concatenate((row, len(rows) + np.arange(len(kinds)))),
        np.concatenate((pairs.threshold[own], kinds // 4)),
        np.concatenate((pairs.target[own], mean_targets[kinds])),
        np.concatenate((pairs.signed_weight[own], totals[kinds])),
        len(rows) + len(kinds),
    )
    of_kind, of_pair = np.zeros(len(totals), dtype=np.intp), np.empty(len(pairs), dtype=np.intp)
    of_kind[kinds] = places[len(own) :]
    of_pair[own], of_pair[others] = places[: len(own)], of_kind[kind]
    return smaller, np.vstack((L[rows], (averaging.tocsc() @ L)[kinds])), of_pair


def _sorted_pairs(
    like: Pairs, row: Ints, threshold: Ints, target: Floats, signed_weight: Floats, n_rows: int
) -> tuple[Pairs, Ints]:
    """Return the pairs sorted by threshold, and the place that each has taken."""
    order = np.argsort(threshold, kind="stable")
    start = np.searchsorted(threshold[order], np.arange(like.n_thresholds + 1))
    pairs = Pairs(row[order], start, target[order], signed_weight[order], n_rows, like.coupling)
    return pairs, np.argsort(order, kind="stable")
