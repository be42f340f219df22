"""The one problem behind SVORIM, SVOREX, REDSVM and ε-SVR.

Each *pair* p joins a row i and a threshold k, and has a sign s, a target t and a weight c:

    minimise  ½ ‖f‖² + C Σ_p c_p max(0, −s_p (f(x_i) − θ_k − t_p))

The dual has one variable a_p = s_p α_p a pair, between 0 and C s_p c_p. The coefficient β_i of
row i is the sum of its pairs' variables, and a pair's gradient is f(x_i) − t_p.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ordinalkit.core.types import Floats, Ints

# How the thresholds are coupled. Plain integers, since compiled code reads them.
INDEPENDENT = 0  # SVORIM and SVR: the variables of each threshold sum to 0
ORDERED = 1  # SVOREX: θ_k ≤ θ_{k+1}, so the running sum over thresholds is at most 0, and ends at 0
PENALISED = 2  # REDSVM: ½ Σ (θ_k − mean θ)² is added, so only the total is 0


@dataclass(frozen=True)
class Pairs:
    """The pairs, sorted by threshold: those of threshold k are ``start[k]:start[k + 1]``."""

    row: Ints
    start: Ints
    target: Floats
    signed_weight: Floats
    n_rows: int
    coupling: int

    def __len__(self) -> int:
        return len(self.row)

    @property
    def n_thresholds(self) -> int:
        return len(self.start) - 1

    @cached_property
    def threshold(self) -> Ints:
        """Each pair's threshold."""
        return np.repeat(np.arange(self.n_thresholds), np.diff(self.start))

    def by_row(self, values: Floats) -> Floats:
        """Sum over each row's pairs."""
        return np.bincount(self.row, values, self.n_rows).astype(np.float64, copy=False)

    def margins(self, f: Floats, thresholds: Floats) -> Floats:
        """Return how far each pair lies on the right side of its margin."""
        values = f[self.row] - self.target
        values -= thresholds[self.threshold]
        return np.negative(values, out=values, where=self.signed_weight < 0)


class Solution(NamedTuple):
    """`dual` has a variable for each pair, and `coef` a weight for each explicit feature."""

    dual: Floats
    thresholds: Floats
    n_iter: int
    converged: bool
    coef: Floats


def ordinal_pairs(group: Ints, ranks: Ints, weights: Floats, coupling: int) -> Pairs:
    """Make the pairs of an ordinal SVM. Rows with the same `group` are identical, and merge.

    Under `ORDERED` coupling, a threshold has pairs with its two neighbouring classes only.
    """
    n_rows = int(group.max()) + 1
    rows, signed_weights, sizes = [], [], [0]
    for k in range(int(ranks.max())):
        sides = (ranks == k, ranks == k + 1) if coupling == ORDERED else (ranks <= k, ranks > k)
        for sign, side in zip((-1, 1), sides, strict=True):
            merged = np.bincount(group, weights * side, n_rows)
            rows.append(np.flatnonzero(merged))
            signed_weights.append(sign * merged[rows[-1]])
        sizes.append(len(rows[-1]) + len(rows[-2]))
    signed_weight = np.concatenate(signed_weights, dtype=np.float64)
    return Pairs(
        np.concatenate(rows),
        np.cumsum(sizes),
        np.sign(signed_weight),
        signed_weight,
        n_rows,
        coupling if len(sizes) > 2 else INDEPENDENT,  # one threshold has nothing to couple
    )


def regression_pairs(group: Ints, z: Floats, weights: Floats, epsilon: float) -> Pairs:
    """Make the pairs of ε-SVR, whose prediction is f − θ: f − θ ≥ z − ε, and f − θ ≤ z + ε."""
    distinct, member = np.unique(group + 1j * z, return_inverse=True)
    row, value, merged = distinct.real.astype(np.intp), distinct.imag, np.bincount(member, weights)
    return Pairs(
        np.concatenate((row, row)),
        np.array([0, 2 * len(row)], dtype=np.intp),
        np.concatenate((value + epsilon, value - epsilon)),
        np.concatenate((-merged, merged)),
        int(group.max()) + 1,
        INDEPENDENT,
    )
