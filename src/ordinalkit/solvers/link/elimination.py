"""Forward substitution with a tridiagonal matrix's factor, for all of a border's columns."""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled_in_place


@compiled_in_place
def eliminate(
    indptr: Array,
    indices: Array,
    values: Floats,
    X: Floats,
    multipliers: Floats,
    pivots: Floats,
    carry: Floats,
    out: Floats,
) -> None:
    """Write a block of D^−½ L⁻¹ C, where T = L D Lᵀ and C is a CSR matrix times `X`.

    `carry` is what the block before leaves in this one's first row, and is brought up to date.
    """
    for i in range(len(out)):
        for entry in range(indptr[i], indptr[i + 1]):
            value, x = values[entry], X[indices[entry]]
            for j in range(len(carry)):
                carry[j] += value * x[j]
        factor = 1 / np.sqrt(pivots[i])
        for j in range(len(carry)):
            out[i, j] = carry[j] * factor
            carry[j] *= -multipliers[i]
