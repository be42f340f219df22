"""The compiled loops of sequential minimal optimisation. `pairs` describes the problem.

A step raises one dual variable and lowers another by the same amount. A variable that can rise
bounds its threshold from above by its gradient, and one that can fall bounds it from below. At the
optimum no lower bound exceeds an upper bound that it is coupled to.
"""

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.hinge.pairs import INDEPENDENT, ORDERED, PENALISED
from ordinalkit.solvers.jit import compiled, compiled_in_place

#: Each threshold's part of a working set is padded to whole vectors of this many values.
LANES = 8
_INDEX = 2**13 - 1  # a key's last bits number the places of a padded working set
_BINS = 64
_OVER_RELAXATION = 1.5  # any factor below 2 still descends, and this one saves steps
_MAGNITUDE = np.iinfo(np.int64).max


@compiled_in_place
def _packed_key(value: float, index: int) -> int:
    """Pack a value and its index into an integer that sorts as the value does.

    The largest integer is found with vector instructions, which an arg-max of floats is not.
    """
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_INDEX) | index  # type: ignore[return-value]


@compiled_in_place
def _coupled_thresholds(k: int, coupling: int, ties: Floats) -> tuple[int, int]:
    """Return the range of thresholds on which a variable may fall while one on `k` rises."""
    if coupling == INDEPENDENT:
        return k, k + 1
    last = k
    while last < len(ties) and (coupling == PENALISED or ties[last] > 0):
        last += 1
    return 0, last + 1


@compiled_in_place
def coupling_terms(dual: Floats, start: Ints, coupling: int, shift: Floats, ties: Floats) -> None:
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
def check_kkt(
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

    Returns the largest KKT violation, the number of `candidates`, which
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
        first, stop = _coupled_thresholds(k, coupling, ties)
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
def select_working_set(
    candidates: Ints,
    min_size: int,
    max_size: int,
    dual: Floats,
    bound: Floats,
    gradient: Floats,
    threshold: Ints,
    coupling: int,
    ties: Floats,
    limits: Floats,
    recent: Array,
) -> int:
    """Move some of the `candidates` to the front, mark them `recent`, and count them.

    A step costs a pass over the working set, so it has only `min_size` more than it needs for the
    free pairs, and never more than `max_size`.

    They are the maximal violating pair; the free ones of the last round, or the
    rounds would undo each other's work; and equal numbers of the worst on each side of each
    threshold, which a histogram finds without sorting.
    """
    n_sides = 2 * limits.shape[1]
    worst, extreme = np.zeros(n_sides), np.zeros(n_sides, np.int64)
    excess, place = np.empty(len(candidates)), np.empty(len(candidates), np.int64)
    n_staying = 0
    for m in range(len(candidates)):
        p = candidates[m]
        k, rises, falls = threshold[p], dual[p] < max(bound[p], 0.0), dual[p] > min(bound[p], 0.0)
        up = limits[0, k] - gradient[p] if rises else -1.0
        down = gradient[p] - limits[1, k] if falls else -1.0
        excess[m], side = max(up, down, 0.0), 2 * k + (down > up)
        if up > worst[2 * k]:
            worst[2 * k], extreme[2 * k] = up, p
        if down > worst[2 * k + 1]:
            worst[2 * k + 1], extreme[2 * k + 1] = down, p
        stays = recent[p] & rises & falls
        place[m], n_staying = -1 if stays else side, n_staying + stays

    k_i = threshold[candidates[0]]
    for k in range(limits.shape[1]):
        k_i = k if worst[2 * k] > worst[2 * k_i] else k_i
    i, j, highest = extreme[2 * k_i], extreme[2 * k_i], -np.inf
    first, stop = _coupled_thresholds(k_i, coupling, ties)
    for k in range(first, stop):
        if worst[2 * k + 1] > 0 and gradient[extreme[2 * k + 1]] > highest:
            j, highest = extreme[2 * k + 1], gradient[extreme[2 * k + 1]]

    histogram = np.zeros(n_sides * _BINS, np.int64)
    for m in range(len(candidates)):
        if place[m] >= 0:
            share = excess[m] / (worst[place[m]] + 1e-300)
            place[m] = place[m] * _BINS + min(int((1 - share) * _BINS), _BINS - 1)
            histogram[place[m]] += 1
    size = min(min_size + 2 * n_staying, max_size)
    stride = 1 + 4 * n_staying // (3 * size)
    left = size - 2 - (n_staying + stride - 1) // stride
    for side in range(n_sides):
        quota = left // (n_sides - side)
        for at in range(side * _BINS, (side + 1) * _BINS):
            histogram[at] = min(histogram[at], quota)
            quota, left = quota - histogram[at], left - histogram[at]

    for p in range(len(recent)):
        recent[p] = False
    count = seen = 0
    for m in range(len(candidates)):
        p = candidates[m]
        if place[m] < 0:
            chosen, seen = seen % stride == 0, seen + 1
        else:
            histogram[place[m]] -= 1
            chosen = histogram[place[m]] >= 0
        if chosen or p in (i, j):
            candidates[count], recent[p], count = p, True, count + 1
    return count


@compiled
def solve_working_set(
    working_set: Ints,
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
    tol: float,
    max_steps: int,
) -> tuple[int, int]:
    """Take SMO steps on the `working_set`, until its largest KKT violation is at most `tol`.

    The working set is copied into compact arrays, and a row of its Hessian is gathered into
    `scratch` when a step first needs it. `dual` and `f` are brought up to date at the end.
    Returns the number of steps and of rows gathered.
    """
    # Under a penalty any two variables can pair up, so the thresholds form one part.
    penalised = coupling == PENALISED
    n_parts = 1 if penalised else len(ties) + 1
    start, extreme = np.zeros(n_parts + 1, np.int64), np.empty((2, n_parts), np.int64)
    for p in working_set:
        start[1 if penalised else threshold[p] + 1] += 1
    for k in range(n_parts):
        extreme[0, k] = start[k]
        start[k + 1] = start[k] + (start[k + 1] + LANES - 1) // LANES * LANES
    size = start[n_parts]
    work, index = np.zeros((6, size)), np.zeros((3, size), np.int64)
    a, g, curvature, up_mask, down_mask, level = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    pair, rows, place = index[0], index[1], index[2]
    for m in range(size):
        pair[m], up_mask[m], down_mask[m], scratch[m] = -1, np.inf, np.inf, 0.0
    for p in working_set:
        k = 0 if penalised else threshold[p]
        m = extreme[0, k]
        extreme[0, k] += 1
        pair[m], a[m], g[m], rows[m], place[m] = p, dual[p], gradient[p], row[p], -1
        curvature[m], level[m] = diagonal[row[p]] + penalised, threshold[p]
        up_mask[m] = 0.0 if dual[p] < max(bound[p], 0.0) else np.inf
        down_mask[m] = 0.0 if dual[p] > min(bound[p], 0.0) else np.inf

    steps = gathered = 0
    step, extra = 0.0, 1.0 if penalised else 0.0
    at_i = at_j = np.uint64(0)
    while True:
        # Apply the last step to the gradients, and find each part's extremes.
        for k in range(n_parts):
            lowest, highest = _MAGNITUDE, -_MAGNITUDE
            for u in range(np.uint64(start[k]), np.uint64(start[k + 1])):
                value = g[u] + step * (scratch[at_i + u] - scratch[at_j + u])
                g[u] = value
                lowest = min(lowest, _packed_key(value + up_mask[u], np.int64(u)))  # type: ignore[arg-type]
                highest = max(highest, _packed_key(value - down_mask[u], np.int64(u)))  # type: ignore[arg-type]
            extreme[0, k], extreme[1, k] = lowest & _INDEX, highest & _INDEX

        # First-order selection: the variable to raise has the largest violation.
        i, k_i, violation = -1, n_parts, tol
        for k in range(n_parts):
            first, stop = (0, 1) if penalised else _coupled_thresholds(k, coupling, ties)
            for other in range(first, stop):
                if start[k] < start[k + 1] and start[other] < start[other + 1]:
                    up, down = extreme[0, k], extreme[1, other]
                    excess = (g[down] - down_mask[down]) - (g[up] + up_mask[up])
                    if excess > violation:
                        i, k_i, violation = up, k, excess
        if i < 0 or steps >= max_steps:
            break

        # Second-order selection: the variable to lower gives the largest gain.
        j = i
        for side in range(2):
            if place[j] < 0:
                place[j], gathered = gathered * size, gathered + 1
                source, at, own = kernel[slot[rows[j]]], np.uint64(place[j]), level[j]
                for u in range(np.uint64(0), np.uint64(size)):
                    shared = extra if level[u] == own else 0.0
                    scratch[at + u] = source[np.uint64(rows[u])] + shared
            if side == 0:
                at_i, g_i, curvature_i = np.uint64(place[i]), g[i], curvature[i]
                first, stop = (0, 1) if penalised else _coupled_thresholds(k_i, coupling, ties)
                best = 0
                for u in range(np.uint64(start[first]), np.uint64(start[stop])):
                    slope = max(g[u] - down_mask[u] - g_i, 0.0)
                    pair_curvature = max(curvature_i + curvature[u] - 2 * scratch[at_i + u], 1e-15)
                    bits = np.float64(slope * slope / pair_curvature).view(np.int64)
                    best = max(best, (bits & ~_INDEX) | np.int64(u))  # type: ignore[assignment]
                j = best & _INDEX
        at_j, k_j = np.uint64(place[j]), threshold[pair[j]]

        top, bottom = max(bound[pair[i]], 0.0), min(bound[pair[j]], 0.0)
        pair_curvature = max(curvature[i] + curvature[j] - 2 * scratch[place[i] + j], 1e-15)
        step = min(
            _OVER_RELAXATION * (g[j] - g[i]) / pair_curvature, min(top - a[i], a[j] - bottom)
        )
        if coupling == ORDERED:
            for k in range(k_i, k_j):
                step = min(step, ties[k])
            for k in range(min(k_i, k_j), max(k_i, k_j)):
                ties[k] += step if k_j < k_i else -step
        # Land exactly on a bound that rounding would miss, or the variable would count as free.
        a[i] = top if top - a[i] <= step * (1 + 1e-12) else a[i] + step
        a[j] = bottom if a[j] - bottom <= step * (1 + 1e-12) else a[j] - step
        up_mask[i], down_mask[i] = 0.0 if a[i] < top else np.inf, 0.0
        down_mask[j], up_mask[j] = 0.0 if a[j] > bottom else np.inf, 0.0
        steps += 1

    update_dual(pair, a, kernel, slot, row, dual, f)
    return steps, gathered


@compiled
def update_dual(
    working_set: Ints,
    values: Floats,
    kernel: Floats,
    slot: Ints,
    row: Ints,
    dual: Floats,
    f: Floats,
) -> None:
    """Set `dual` to `values` on the `working_set`, and update `f`. Negative indices are padding."""
    change = np.zeros(len(f))
    for m, p in enumerate(working_set):
        if p >= 0:
            change[row[p]] += values[m] - dual[p]
            dual[p] = values[m]
    for p in working_set:
        delta, source = change[row[p]], kernel[slot[row[p]]]
        if delta != 0:
            change[row[p]] = 0.0
            for u in range(np.uint64(0), np.uint64(len(f))):
                f[u] += delta * source[u]
