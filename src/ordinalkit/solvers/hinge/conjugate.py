"""An active-set conjugate direction method, for working sets on which SMO zigzags.

It picks two variables as SMO does, but first makes their direction conjugate to all the earlier
ones, so that a step never undoes another. The steps then number about as many as the variables,
whatever the conditioning. Each costs a pass over the directions, so there must be few free
variables at the optimum, as there are when the kernel has low numerical rank.
"""

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.jit import compiled, compiled_in_place

_RESIDUE = 1e-9  # of a direction's length: a smaller part is what cancellation left
_FLAT = 1e-10  # of the kernel's diagonal: a smaller curvature is mostly rounding error


@compiled
def minimise(
    kernel: Floats,
    slots: Ints,
    rows: Ints,
    threshold: Ints,
    penalised: bool,
    bound: Floats,
    a: Floats,
    g: Floats,
    basis: Floats,
    tol: float,
    max_steps: int,
) -> tuple[int, float, bool]:
    """Move the variables `a`, whose gradient is `g`, until the KKT violation is at most `tol`.

    Variables pair up within a threshold, or across them if `penalised`. A row of `basis` holds
    a direction of unit curvature, followed by the Hessian times it. Returns the number of steps,
    the values read, and whether it converged.
    """
    size, n_directions, steps, work = len(a), 0, 0, 0.0
    direction, removed = np.empty(2 * size), np.empty(2 * size)
    while True:
        i, j = _maximal_violating_pair(threshold, penalised, bound, a, g, tol)
        if i < 0:
            return steps, work, True
        row_i, row_j = kernel[slots[i]], kernel[slots[j]]
        for u in range(size):
            direction[u] = 0.0
            shared = (threshold[u] == threshold[i]) - (threshold[u] == threshold[j])
            direction[size + u] = row_i[rows[u]] - row_j[rows[u]] + shared
        direction[i], direction[j] = 1.0, -1.0
        flat = _FLAT * (abs(row_i[rows[i]]) + abs(row_j[rows[j]]))
        for m in range(n_directions):
            _axpy(direction, basis[m, size + j] - basis[m, size + i], basis[m])
        work += (2 * n_directions + 30) * size

        while True:
            slope = curvature = 0.0
            for u in range(size):
                slope -= g[u] * direction[u]
                curvature += direction[size + u] * direction[u]
            if steps >= max_steps or not slope > 0:  # rounding can spoil the directions
                return steps, work, False
            step, blocking = slope / max(curvature, 1e-300), -1
            for u in range(size):
                room = (max(bound[u], 0.0) if direction[u] > 0 else min(bound[u], 0.0)) - a[u]
                if abs(room) < step * abs(direction[u]):
                    step, blocking = room / direction[u], u
            if blocking < 0 and (curvature <= flat or n_directions == len(basis)):
                return steps, work, False
            for u in range(size):
                a[u] = min(max(a[u] + step * direction[u], min(bound[u], 0.0)), max(bound[u], 0.0))
                g[u] += step * direction[size + u]
            steps += 1
            if blocking < 0:
                for u in range(2 * size):
                    basis[n_directions, u] = direction[u] / np.sqrt(curvature)
                n_directions += 1
                break
            top, bottom = max(bound[blocking], 0.0), min(bound[blocking], 0.0)
            a[blocking] = top if direction[blocking] > 0 else bottom
            if not _givens_downdate(basis[:n_directions], np.int64(blocking), removed):
                break
            # Go on along the combination that leaves the blocking variable on its bound.
            n_directions -= 1
            work += (4 * n_directions + 10) * size
            _axpy(direction, -direction[blocking] / removed[blocking], removed)
            direction[blocking] = 0.0
            for u in range(size):  # what cancels in theory must not block later steps
                if abs(direction[u]) < 1e-11:
                    direction[u] = 0.0


@compiled_in_place
def _maximal_violating_pair(
    threshold: Ints, penalised: bool, bound: Floats, a: Floats, g: Floats, tol: float
) -> tuple[int, int]:
    """Return the variables to raise and to lower, or −1 if none violate by more than `tol`."""
    i = j = up = down = -1
    lowest, highest = np.inf, -np.inf
    for u in range(len(a)):
        if g[u] < lowest and a[u] < max(bound[u], 0.0):
            up, lowest = u, g[u]
        if g[u] > highest and a[u] > min(bound[u], 0.0):
            down, highest = u, g[u]
        if u + 1 == len(a) or (threshold[u + 1] != threshold[u] and not penalised):
            if highest - lowest > tol:
                i, j, tol = up, down, highest - lowest
            lowest, highest = np.inf, -np.inf
    return i, j


@compiled_in_place
def _givens_downdate(basis: Floats, variable: np.int64, removed: Floats) -> bool:
    """Apply Givens rotations until only the direction `removed` moves `variable`, and drop it.

    Returns False, and drops none, if they move it by rounding errors at most.
    """
    found, n_directions = False, len(basis)
    for m in range(n_directions - 1, -1, -1):
        direction = basis[m]
        if direction[variable] == 0:
            continue
        if found:
            length = (removed[variable] ** 2 + direction[variable] ** 2) ** 0.5
            cos, sin = removed[variable] / length, direction[variable] / length
            for u in range(len(removed)):
                kept = removed[u]
                removed[u] = cos * kept + sin * direction[u]
                direction[u] = cos * direction[u] - sin * kept
            direction[variable] = 0.0
        else:
            found, last = True, basis[n_directions - 1]
            for u in range(len(removed)):
                removed[u] = direction[u]
            for u in range(len(removed)):
                direction[u] = last[u]
    squares = 0.0
    for u in range(len(removed) // 2):
        squares += removed[u] ** 2
    if found and removed[variable] ** 2 < _RESIDUE**2 * squares:
        found, removed[variable] = False, 0.0
        for u in range(len(removed)):
            basis[n_directions - 1, u] = removed[u]
    return found


@compiled_in_place
def _axpy(target: Floats, factor: float, source: Floats) -> None:
    for u in range(len(target)):
        target[u] += factor * source[u]
