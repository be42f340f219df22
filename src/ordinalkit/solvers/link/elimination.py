"""Forward elimination by a tridiagonal matrix's factor, for all the columns of a border at once."""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled_in_place


@compiled_in_place
def eliminate(
    starts: Array,
    rows: Array,
    values: Floats,
    X: Floats,
    ratios: Floats,
    pivots: Floats,
    carried: Floats,
    out: Floats,
) -> None:
    """Write a block of D^−½ L⁻¹ C, where T = L D Lᵀ and C is a CSR matrix times `X`.

    `carried` is what the block before leaves in this one's first row, and is brought up to date.
    """
    for i in range(len(out)):
        for entry in range(starts[i], starts[i + 1]):
            value, x = values[entry], X[rows[entry]]
            for j in range(len(carried)):
                carried[j] += value * x[j]
        factor = 1 / np.sqrt(pivots[i])
        for j in range(len(carried)):
            out[i, j] = carried[j] * factor
            carried[j] *= -ratios[i]
