"""The inner loops of a sparse LDLᵀ factorisation whose last block is dense.

Effects are eliminated from the last to the first, and the first `dense` of them are left to LAPACK.
One array of values holds that block, row by row, and then a short list for each other effect j:
``values[starts[j]:starts[j + 1]]`` is its pivot and then its multipliers, for the effects
``indices[starts[j] - dense**2:...]``, in decreasing order from j.

`effects[i]` lists, in order, the effects that act on data row i. `slots[i]` has the place among the
values of each pair of them, a lower triangle row by row.
"""

import numpy as np

from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.jit import compiled


@compiled
def symbolic_factorise(
    effects: Array,
    row_starts: Array,
    rows: Array,
    dense: int,
    ends: Array,
    scratch: Array,
    max_entries: int,
    indices: Array,
    uses: Array,
    use_starts: Array,
    slots: Array,
) -> int:
    """Visit each multiplier of the sparse effects by the elimination tree, and count them.

    `rows[row_starts[c]:row_starts[c + 1]]` are the data rows of effect c. Each visit advances the
    `ends` of an effect's list. If `indices` has room, the visits are recorded: `uses` gets the list
    and the place of each mention of c, up to `use_starts[c]`. It stops soon after `max_entries`.
    """
    parents, seen = scratch[0], scratch[1]
    width, dense_size, total = effects.shape[1], dense * dense, 0
    for c in range(len(ends) - 1, -1, -1):
        seen[c] = c
        for t in range(row_starts[c], row_starts[c + 1]):
            i, b = rows[t], 0
            while effects[i, b] != c:
                b += 1
            for a in range(b, width):
                j = first = np.int64(effects[i, a])
                while j >= dense and seen[j] != c:
                    seen[j] = c
                    ends[j] += 1
                    if len(indices):
                        indices[ends[j] - dense_size] = c
                        uses[total, 0], uses[total, 1] = j, ends[j]
                    total += 1
                    if parents[j] < 0:
                        parents[j] = c
                    j = parents[j]
                if len(indices):
                    slots[i, a * (a + 1) // 2 + b] = (
                        ends[first] if first >= dense else first * dense + c
                    )
        use_starts[c] = total
        if total > max_entries:
            break
    return total


@compiled
def multiply(
    effects: Array, loadings: Floats, vector: Floats, out: Floats, transposed: bool
) -> None:
    """Add to `out` the product of A with a vector or, if `transposed`, that of Aᵀ."""
    for i in range(len(effects)):
        for a in range(effects.shape[1]):
            if transposed:
                out[effects[i, a]] += loadings[i, a] * vector[i]
            else:
                out[i] += loadings[i, a] * vector[effects[i, a]]


@compiled
def add_products(values: Floats, slots: Array, loadings: Floats, weights: Floats) -> None:
    """Add AᵀWA to the values."""
    for i in range(len(slots)):
        pair = 0
        for a in range(loadings.shape[1]):
            weighted = weights[i] * loadings[i, a]
            for b in range(a + 1):
                values[slots[i, pair]] += weighted * loadings[i, b]
                pair += 1


@compiled
def eliminate(
    values: Floats,
    work: Floats,
    dense: int,
    starts: Array,
    indices: Array,
    uses: Array,
    use_starts: Array,
    first: int,
    last: int,
) -> None:
    """Compute the columns `last` − 1 down to `first` of the factor, by left-looking updates."""
    dense_size = dense * dense
    for c in range(last - 1, first - 1, -1):
        target = values[c * dense : (c + 1) * dense] if c < dense else work
        for t in range(starts[c], starts[c + 1]):
            work[indices[t - dense_size]] = values[t]
        for use in range(use_starts[c + 1], use_starts[c]):
            j, place = uses[use, 0], uses[use, 1]
            factor = values[place] * values[starts[j]]
            for t in range(place, starts[j + 1]):
                target[indices[np.uint32(t - dense_size)]] -= factor * values[t]
        if c >= dense:
            values[starts[c]] = work[c]
            for t in range(starts[c] + 1, starts[c + 1]):
                values[t] = work[indices[t - dense_size]] / work[c]


@compiled
def invert(
    values: Floats,
    inverse: Floats,
    work: Floats,
    dense: int,
    starts: Array,
    indices: Array,
    uses: Array,
    use_starts: Array,
    first: int,
    last: int,
) -> None:
    """Extend the dense block's inverse to the places of the factor, by Takahashi's recurrence."""
    dense_size = dense * dense
    for c in range(first, last):
        source = inverse[c * dense : (c + 1) * dense] if c < dense else work
        if c >= dense:
            diagonal = 1 / values[starts[c]]
            for t in range(starts[c] + 1, starts[c + 1]):
                work[indices[t - dense_size]] = inverse[t]
                diagonal -= values[t] * inverse[t]
            work[c] = inverse[starts[c]] = diagonal
        for use in range(use_starts[c + 1], use_starts[c]):
            j, place = uses[use, 0], uses[use, 1]
            factor = values[place]
            total = source[c] * factor
            for t in range(place + 1, starts[j + 1]):
                entry = source[indices[np.uint32(t - dense_size)]]
                inverse[t] -= entry * factor
                total += entry * values[t]
            inverse[place] -= total


@compiled
def substitute(
    values: Floats, vector: Floats, dense: int, starts: Array, indices: Array, backward: bool
) -> None:
    """Substitute in place: forward before the dense block, or `backward` after it."""
    dense_size = dense * dense
    if backward:
        for j in range(dense, len(vector)):
            for t in range(starts[j] + 1, starts[j + 1]):
                vector[j] -= values[t] * vector[indices[t - dense_size]]
    else:
        for j in range(len(vector) - 1, dense - 1, -1):
            for t in range(starts[j] + 1, starts[j + 1]):
                vector[indices[t - dense_size]] -= values[t] * vector[j]
            vector[j] /= values[starts[j]]


@compiled
def row_products(inverse: Floats, slots: Array, loadings: Floats, out: Floats, h: Floats) -> None:
    """Add to `out[i]` the entries of H⁻¹a_i at row i's own effects, and to `h[i]` a_iᵀH⁻¹a_i."""
    for i in range(len(slots)):
        pair = 0
        for a in range(loadings.shape[1]):
            for b in range(a):
                out[i, a] += inverse[slots[i, pair]] * loadings[i, b]
                out[i, b] += inverse[slots[i, pair]] * loadings[i, a]
                pair += 1
            out[i, a] += inverse[slots[i, pair]] * loadings[i, a]
            pair += 1
        for a in range(loadings.shape[1]):
            h[i] += out[i, a] * loadings[i, a]
