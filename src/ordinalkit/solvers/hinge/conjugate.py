"""An active-set method for the working sets on which SMO zigzags.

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
    goal: float,
    most_steps: int,
) -> tuple[int, float, bool]:
    """Move the variables `a`, whose gradient is `g`, until they violate by at most `goal`.

    Variables trade within a threshold, or across them if `penalised`. A row of `basis` is room for
    a direction of unit curvature, followed by the Hessian times it. Returns the number of steps,
    the values read, and whether the goal was reached.
    """
    size, n_directions, steps, work = len(a), 0, 0, 0.0
    move, spare = np.empty(2 * size), np.empty(2 * size)
    while True:
        i, j = _violating_pair(threshold, penalised, bound, a, g, goal)
        if i < 0:
            return steps, work, True
        row_i, row_j = kernel[slots[i]], kernel[slots[j]]
        for u in range(size):
            move[u] = 0.0
            shared = (threshold[u] == threshold[i]) - (threshold[u] == threshold[j])
            move[size + u] = row_i[rows[u]] - row_j[rows[u]] + shared
        move[i], move[j] = 1.0, -1.0
        flat = _FLAT * (abs(row_i[rows[i]]) + abs(row_j[rows[j]]))
        for m in range(n_directions):
            _add(move, basis[m, size + j] - basis[m, size + i], basis[m])
        work += (2 * n_directions + 30) * size

        while True:
            slope = curvature = 0.0
            for u in range(size):
                slope -= g[u] * move[u]
                curvature += move[size + u] * move[u]
            if steps >= most_steps or not slope > 0:  # rounding can spoil the directions
                return steps, work, False
            step, blocking = slope / max(curvature, 1e-300), -1
            for u in range(size):
                room = (max(bound[u], 0.0) if move[u] > 0 else min(bound[u], 0.0)) - a[u]
                if abs(room) < step * abs(move[u]):
                    step, blocking = room / move[u], u
            if blocking < 0 and (curvature <= flat or n_directions == len(basis)):
                return steps, work, False
            for u in range(size):
                a[u] = min(max(a[u] + step * move[u], min(bound[u], 0.0)), max(bound[u], 0.0))
                g[u] += step * move[size + u]
            steps += 1
            if blocking < 0:
                for u in range(2 * size):
                    basis[n_directions, u] = move[u] / np.sqrt(curvature)
                n_directions += 1
                break
            top, bottom = max(bound[blocking], 0.0), min(bound[blocking], 0.0)
            a[blocking] = top if move[blocking] > 0 else bottom
            if not _release(basis[:n_directions], np.int64(blocking), spare):
                break
            # Go on along the combination that leaves the blocking variable on its bound.
            n_directions -= 1
            work += (4 * n_directions + 10) * size
            _add(move, -move[blocking] / spare[blocking], spare)
            move[blocking] = 0.0
            for u in range(size):  # what cancels in theory must not block later steps
                if abs(move[u]) < 1e-11:
                    move[u] = 0.0


@compiled_in_place
def _violating_pair(
    threshold: Ints, penalised: bool, bound: Floats, a: Floats, g: Floats, goal: float
) -> tuple[int, int]:
    """Return the variables to raise and to lower, or −1 if none violate by more than `goal`."""
    i = j = up = down = -1
    lowest, highest = np.inf, -np.inf
    for u in range(len(a)):
        if g[u] < lowest and a[u] < max(bound[u], 0.0):
            up, lowest = u, g[u]
        if g[u] > highest and a[u] > min(bound[u], 0.0):
            down, highest = u, g[u]
        if u + 1 == len(a) or (threshold[u + 1] != threshold[u] and not penalised):
            if highest - lowest > goal:
                i, j, goal = up, down, highest - lowest
            lowest, highest = np.inf, -np.inf
    return i, j


@compiled_in_place
def _release(basis: Floats, variable: np.int64, spare: Floats) -> bool:
    """Rotate the directions until only `spare` moves `variable`, and close up the others.

    Returns False, and drops none, if they move it by rounding errors at most.
    """
    found, n_directions = False, len(basis)
    for m in range(n_directions - 1, -1, -1):
        direction = basis[m]
        if direction[variable] == 0:
            continue
        if found:
            length = (spare[variable] ** 2 + direction[variable] ** 2) ** 0.5
            cos, sin = spare[variable] / length, direction[variable] / length
            for u in range(len(spare)):
                kept = spare[u]
                spare[u] = cos * kept + sin * direction[u]
                direction[u] = cos * direction[u] - sin * kept
            direction[variable] = 0.0
        else:
            found, last = True, basis[n_directions - 1]
            for u in range(len(spare)):
                spare[u] = direction[u]
            for u in range(len(spare)):
                direction[u] = last[u]
    squares = 0.0
    for u in range(len(spare) // 2):
        squares += spare[u] ** 2
    if found and spare[variable] ** 2 < _RESIDUE**2 * squares:
        found, spare[variable] = False, 0.0
        for u in range(len(spare)):
            basis[n_directions - 1, u] = spare[u]
    return found


@compiled_in_place
def _add(target: Floats, factor: float, source: Floats) -> None:
    for u in range(len(target)):
        target[u] += factor * source[u]
