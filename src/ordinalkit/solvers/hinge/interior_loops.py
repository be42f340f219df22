"""The compiled passes over the pairs in the interior-point method.

A pair's `state` has four rows: its multiplier α, the room ν = C c − α above it, the slack z of its
margin and its hinge loss ξ, so that s (f − θ − t) + ξ = z. The central path is αz = νξ = μ C c.
"""

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.jit import compiled


@compiled
def eliminate(
    state: Floats,
    move: Floats,
    bound: Floats,
    row: Ints,
    target: Floats,
    start: Ints,
    f: Floats,
    theta: Floats,
    mu: float,
    damping: float,
    terms: Floats,
    links: Floats,
    by_row: Floats,
    by_threshold: Floats,
) -> None:
    """Write each pair's Newton equation as Δα = d (h − s (Δf − Δθ)), and sum the terms.

    `mu` is the point of the central path to aim for. If it is 0, this is the predictor: d goes to
    `terms[0]`, and its sums to `links`, `by_row[0]` and `by_threshold[0]`. If not, the equation
    also corrects for the predictor's `move`. Either way h goes to `terms[1]`, and the sums of
    s (α + d h) go to `by_row[1]` and `by_threshold[1]`.
    """
    alpha, room, slack, loss = state[0], state[1], state[2], state[3]
    d, h, pull, row_d, row_pull = terms[0], terms[1], terms[2], by_row[0], by_row[1]
    d_alpha, d_slack, d_loss = move[0], move[1], move[2]
    for i in range(len(f)):
        row_pull[i] = 0.0
        if mu == 0:
            row_d[i] = 0.0
    for k in range(len(theta)):
        first, stop, link = np.uint64(start[k]), np.uint64(start[k + 1]), links[k]
        if mu == 0:
            for i in range(len(f)):
                link[i] = 0.0
            for p in range(first, stop):
                both = alpha[p] * room[p]
                d[p] = both / (slack[p] * room[p] + loss[p] * alpha[p] + damping * both)
            total = 0.0
            for p in range(first, stop):
                j = np.uint64(row[p])
                margin = f[j] - theta[k] - target[p]
                h[p] = -margin if bound[p] > 0 else margin
                link[j] += d[p]
                row_d[j] += d[p]
                total += d[p]
            by_threshold[0, k] = total
        else:
            for p in range(first, stop):
                aim = mu * abs(bound[p])
                lower, upper = aim - d_alpha[p] * d_slack[p], aim + d_alpha[p] * d_loss[p]
                d_slack[p], d_loss[p] = lower / alpha[p], upper / room[p]
            for p in range(first, stop):
                h[p] += d_slack[p] - d_loss[p]
        total = 0.0
        for p in range(first, stop):
            value = alpha[p] + d[p] * h[p]
            pull[p] = value if bound[p] > 0 else -value
            total += pull[p]
        for p in range(first, stop):
            row_pull[np.uint64(row[p])] += pull[p]
        by_threshold[1, k] = total


@compiled
def substitute(
    state: Floats,
    move: Floats,
    bound: Floats,
    row: Ints,
    start: Ints,
    d_f: Floats,
    d_theta: Floats,
    corrected: bool,
    terms: Floats,
) -> tuple[float, float]:
    """Set `move` to Δα, Δz and Δξ.

    Returns the reciprocal of the longest step that keeps the state positive, and the second-order
    change of the duality gap.
    """
    alpha, room, slack, loss = state[0], state[1], state[2], state[3]
    d, h, d_alpha, d_slack, d_loss = terms[0], terms[1], move[0], move[1], move[2]
    for k in range(len(d_theta)):
        for p in range(np.uint64(start[k]), np.uint64(start[k + 1])):
            change = d_f[np.uint64(row[p])] - d_theta[k]
            d_alpha[p] = d[p] * (h[p] - (change if bound[p] > 0 else -change))
    keep = 1.0 if corrected else 0.0
    steepest, curvature = 0, 0.0
    for p in range(np.uint64(0), np.uint64(len(d))):
        up, down = d_alpha[p] / alpha[p], d_alpha[p] / room[p]
        d_z = keep * d_slack[p] - slack[p] * (1 + up)
        d_xi = keep * d_loss[p] - loss[p] * (1 - down)
        d_slack[p], d_loss[p] = d_z, d_xi
        curvature += d_alpha[p] * (d_z - d_xi)
        rate = max(max(-up, down), max(-d_z / slack[p], -d_xi / loss[p]))
        # Positive floats sort as their bits do, and the largest integer is found faster.
        steepest = max(steepest, np.float64(rate).view(np.int64))  # type: ignore[assignment]
    return np.int64(steepest).view(np.float64), curvature


@compiled
def advance(
    state: Floats, move: Floats, step: float, keep: float, near: float
) -> tuple[float, float, float]:
    """Take a step, in which no part of the state falls below the share `keep` of its value.

    Returns the duality gap, the weighted hinge loss, and how far the multipliers of the pairs that
    are not `near` their margin are from their bounds, in sum.
    """
    alpha, room, slack, loss = state[0], state[1], state[2], state[3]
    d_alpha, d_slack, d_loss = move[0], move[1], move[2]
    gap = hinge = unsettled = 0.0
    for p in range(np.uint64(0), np.uint64(len(alpha))):
        rise = min(max(step * d_alpha[p], (keep - 1) * alpha[p]), (1 - keep) * room[p])
        a, r = alpha[p] + rise, room[p] - rise
        z = max(slack[p] + step * d_slack[p], keep * slack[p])
        xi = max(loss[p] + step * d_loss[p], keep * loss[p])
        alpha[p], room[p], slack[p], loss[p] = a, r, z, xi
        gap += a * z + r * xi
        hinge += (a + r) * xi
        unsettled += (a if z > near else 0.0) + (r if xi > near else 0.0)
    return gap, hinge, unsettled
