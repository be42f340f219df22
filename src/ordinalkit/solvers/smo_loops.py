"""The compiled loops of sequential minimal optimisation. `pairs` describes the problem.

A step raises one dual variable and lowers another by the same amount. A variable that can rise
bounds its threshold from above by its gradient, and one that can fall bounds it from below. At the
optimum no lower bound exceeds an upper bound that it is coupled to.
"""

import numpy as np

from ordinalkit._types import Floats, Ints
from ordinalkit.solvers.jit import compiled
from ordinalkit.solvers.pairs import INDEPENDENT, ORDERED, PENALISED

#: A working set holds at most this many pairs, so that a pair's number fits in a key's last bits.
MOST_PAIRS = 2048
_INDEX = MOST_PAIRS - 1
_MAGNITUDE = np.iinfo(np.int64).max


@compiled
def _key(value: float, index: int) -> int:
    """Pack a value and its index into an integer that sorts as the value does.

    The largest integer is found with vector instructions, which an arg-max of floats is not.
    """
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_INDEX) | index  # type: ignore[return-value]


@compiled
def _partners(k: int, coupling: int, ties: Floats) -> tuple[int, int]:
    """Return the range of thresholds on which a variable may fall while one on `k` rises."""
    if coupling == INDEPENDENT:
        return k, k + 1
    last = k
    while last < len(ties) and (coupling == PENALISED or ties[last] > 0):
        last += 1
    return 0, last + 1


@compiled
def couple(dual: Floats, start: Ints, coupling: int, shift: Floats, ties: Floats) -> None:
    """Set what the thresholds' coupling adds: a `shift` of gradients, or multipliers of `ties`."""
    running = size = 0.0
    for k in range(len(shift)):
        total = 0.0
        for p in range(start[k], start[k + 1]):
            total += dual[p]
            size += abs(dual[p])
        running -= total
        shift[k] = total if coupling == PENALISED else 0.0
        if k < len(ties):
            ties[k] = running if coupling == ORDERED and running > 1e-13 * size else 0.0


@compiled
def bracket(
    f: Floats,
    dual: Floats,
    bound: Floats,
    row: Ints,
    target: Floats,
    start: Ints,
    coupling: int,
    shift: Floats,
    ties: Floats,
    gradient: Floats,
    limits: Floats,
    candidates: Ints,
) -> tuple[float, int, float]:
    """Set each pair's `gradient`, and the lower and upper `limits` of each shifted threshold.

    Returns the largest violation of the optimality conditions, the number of `candidates`, which
    are the pairs that are free or take part in a violation, and the spread of `f`.
    """
    n_thresholds = len(shift)
    own = np.empty((2, n_thresholds))
    for k in range(n_thresholds):
        lower, upper = -np.inf, np.inf
        for p in range(np.uint64(start[k]), np.uint64(start[k + 1])):
            g = f[np.uint64(row[p])] - target[p] + shift[k]
            gradient[p] = g
            rising = g if dual[p] < max(bound[p], 0.0) else np.inf
            falling = g if dual[p] > min(bound[p], 0.0) else -np.inf
            lower, upper = max(lower, falling), min(upper, rising)
        own[0, k], own[1, k] = lower, upper
        limits[0, k], limits[1, k] = -np.inf, np.inf
    for k in range(n_thresholds):
        first, stop = _partners(k, coupling, ties)
        for other in range(first, stop):
            limits[0, k] = max(limits[0, k], own[0, other])
            limits[1, other] = min(limits[1, other], own[1, k])

    violation, count = -np.inf, 0
    for k in range(n_thresholds):
        lower, upper = limits[0, k], limits[1, k]
        violation = max(violation, lower - own[1, k])
        for p in range(np.uint64(start[k]), np.uint64(start[k + 1])):
            rises = (dual[p] < max(bound[p], 0.0)) & (gradient[p] <= lower)
            falls = (dual[p] > min(bound[p], 0.0)) & (gradient[p] >= upper)
            candidates[np.uint64(count)] = p
            count += rises | falls
    least = most = f[0]
    for value in f:
        least, most = min(least, value), max(most, value)
    return violation, count, most - least


@compiled
def descend(
    members: Ints,
    kernel: Floats,
    slot: Ints,
    diagonal: Floats,
    row: Ints,
    threshold: Ints,
    coupling: int,
    bound: Floats,
    gradient: Floats,
    ties: Floats,
    dual: Floats,
    f: Floats,
    scratch: Floats,
    goal: float,
    most_steps: int,
) -> tuple[int, int]:
    """Take steps among the pairs in `members`, until their largest violation is at most `goal`.

    The working set is copied into compact arrays, and a row of its Hessian is gathered into
    `scratch` when a step first needs it. `dual` and `f` are brought up to date at the end.
    Returns the number of steps and of rows gathered.
    """
    size, n_thresholds = len(members), len(ties) + 1
    extra = 1.0 if coupling == PENALISED else 0.0
    work = np.empty((5, size))
    a, g, curvature, no_rise, no_fall = work[0], work[1], work[2], work[3], work[4]
    index = np.empty((3, max(size, n_thresholds + 1)), np.int64)
    rows, place, start = index[0], index[1], index[2]
    extreme = np.empty((2, n_thresholds), np.int64)
    for k in range(n_thresholds + 1):
        start[k] = 0
    for m in range(size):
        p = members[m]
        a[m], g[m], rows[m], place[m] = dual[p], gradient[p], row[p], -1
        curvature[m] = diagonal[row[p]] + extra
        no_rise[m] = 0.0 if dual[p] < max(bound[p], 0.0) else np.inf
        no_fall[m] = 0.0 if dual[p] > min(bound[p], 0.0) else np.inf
        start[threshold[p] + 1] += 1
    for k in range(n_thresholds):
        start[k + 1] += start[k]

    steps = gathered = 0
    step = 0.0
    at_i = at_j = np.uint64(0)
    for m in range(size):
        scratch[m] = 0.0
    while True:
        # Apply the last step to the gradients, and find each threshold's extremes.
        for k in range(n_thresholds):
            lowest, highest = _MAGNITUDE, -_MAGNITUDE
            for u in range(np.uint64(start[k]), np.uint64(start[k + 1])):
                value = g[u] + step * (scratch[at_i + u] - scratch[at_j + u])
                g[u] = value
                lowest = min(lowest, _key(value + no_rise[u], np.int64(u)))  # type: ignore[arg-type]
                highest = max(highest, _key(value - no_fall[u], np.int64(u)))  # type: ignore[arg-type]
            extreme[0, k], extreme[1, k] = lowest & _INDEX, highest & _INDEX

        # The variable to rise is that of the largest violation.
        i, k_i, violation = -1, 0, goal
        for k in range(n_thresholds):
            first, stop = _partners(k, coupling, ties)
            for other in range(first, stop):
                if start[k] < start[k + 1] and start[other] < start[other + 1]:
                    up, down = extreme[0, k], extreme[1, other]
                    excess = (g[down] - no_fall[down]) - (g[up] + no_rise[up])
                    if excess > violation:
                        i, k_i, violation = up, k, excess
        if i < 0 or steps >= most_steps:
            break

        # The variable to fall is that of the largest second-order gain.
        j = i
        for side in range(2):
            if place[j] < 0:
                place[j], gathered = gathered * size, gathered + 1
                source, at = kernel[slot[rows[j]]], np.uint64(place[j])
                for u in range(np.uint64(0), np.uint64(size)):
                    scratch[at + u] = source[np.uint64(rows[u])]
                if coupling == PENALISED:
                    k = threshold[members[j]]
                    for u in range(np.uint64(start[k]), np.uint64(start[k + 1])):
                        scratch[at + u] += 1.0
            if side == 0:
                at_i, g_i, curvature_i = np.uint64(place[i]), g[i], curvature[i]
                first, stop = _partners(k_i, coupling, ties)
                best = 0
                for u in range(np.uint64(start[first]), np.uint64(start[stop])):
                    slope = max(g[u] - no_fall[u] - g_i, 0.0)
                    bend = max(curvature_i + curvature[u] - 2 * scratch[at_i + u], 1e-15)
                    bits = np.float64(slope * slope / bend).view(np.int64)
                    best = max(best, (bits & ~_INDEX) | np.int64(u))  # type: ignore[assignment]
                j = best & _INDEX
        at_j, k_j = np.uint64(place[j]), threshold[members[j]]

        top, bottom = max(bound[members[i]], 0.0), min(bound[members[j]], 0.0)
        bend = max(curvature[i] + curvature[j] - 2 * scratch[place[i] + j], 1e-15)
        step = min((g[j] - g[i]) / bend, min(top - a[i], a[j] - bottom))
        if coupling == ORDERED:
            for k in range(k_i, k_j):
                step = min(step, ties[k])
            for k in range(min(k_i, k_j), max(k_i, k_j)):
                ties[k] += step if k_j < k_i else -step
        # Land exactly on a bound that rounding would miss, or the variable would count as free.
        a[i] = top if top - a[i] <= step * (1 + 1e-12) else a[i] + step
        a[j] = bottom if a[j] - bottom <= step * (1 + 1e-12) else a[j] - step
        no_rise[i], no_fall[i] = 0.0 if a[i] < top else np.inf, 0.0
        no_fall[j], no_rise[j] = 0.0 if a[j] > bottom else np.inf, 0.0
        steps += 1

    change = np.zeros(len(f))
    for m in range(size):
        change[rows[m]] += a[m] - dual[members[m]]
        dual[members[m]] = a[m]
    for m in range(size):
        delta, source = change[rows[m]], kernel[slot[rows[m]]]
        if delta != 0:
            change[rows[m]] = 0.0
            for u in range(np.uint64(0), np.uint64(len(f))):
                f[u] += delta * source[u]
    return steps, gathered
