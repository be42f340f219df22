"""The compiled passes over the pairs in the interior-point method.

A pair's `state` has four rows: its multiplier α, its upper slack ν = C c − α, the slack z of its
margin and its hinge loss ξ, so that s (f − θ − t) + ξ = z. The central path is αz = νξ = μ C c.
"""

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.jit import compiled


@compiled
def eliminate(
    state: Floats,
    direction: Floats,
    bound: Floats,
    row: Ints,
    target: Floats,
    start: Ints,
    f: Floats,
    theta: Floats,
    mu: float,
    damping: float,
    terms: Floats,
    cross_block: Floats,
    by_row: Floats,
    by_threshold: Floats,
) -> None:
    """Write each pair's Newton equation as Δα = d (h − s (Δf − Δθ)), and sum the terms.

    `mu` is the point of the central path to aim for. If it is 0, this is the predictor: d goes to
    `terms[0]`, and its sums to `cross_block`, `by_row[0]` and `by_threshold[0]`. If not, it
    also corrects for the predictor's `direction`. Either way h goes to `terms[1]`, and the sums of
    s (α + d h) go to `by_row[1]` and `by_threshold[1]`.
    """
    alpha, upper_slack, slack, loss = state[0], state[1], state[2], state[3]
    d, h, rhs, row_d, row_rhs = terms[0], terms[1], terms[2], by_row[0], by_row[1]
    d_alpha, d_slack, d_loss = direction[0], direction[1], direction[2]
    for i in range(len(f)):
        row_rhs[i] = 0.0
        if mu == 0:
            row_d[i] = 0.0
    for k in range(len(theta)):
        first, stop, cross_row = np.uint64(start[k]), np.uint64(start[k + 1]), cross_block[k]
        if mu == 0:
            for i in range(len(f)):
                cross_row[i] = 0.0
            for p in range(first, stop):
                both = alpha[p] * upper_slack[p]
                d[p] = both / (slack[p] * upper_slack[p] + loss[p] * alpha[p] + damping * both)
            total = 0.0
            for p in range(first, stop):
                j = np.uint64(row[p])
                margin = f[j] - theta[k] - target[p]
                h[p] = -margin if bound[p] > 0 else margin
                cross_row[j] += d[p]
                row_d[j] += d[p]
                total += d[p]
            by_threshold[0, k] = total
        else:
            for p in range(first, stop):
                centring = mu * abs(bound[p])
                lower, upper = centring - d_alpha[p] * d_slack[p], centring + d_alpha[p] * d_loss[p]
                d_slack[p], d_loss[p] = lower / alpha[p], upper / upper_slack[p]
            for p in range(first, stop):
                h[p] += d_slack[p] - d_loss[p]
        total = 0.0
        for p in range(first, stop):
            value = alpha[p] + d[p] * h[p]
            rhs[p] = value if bound[p] > 0 else -value
            total += rhs[p]
        for p in range(first, stop):
            row_rhs[np.uint64(row[p])] += rhs[p]
        by_threshold[1, k] = total


@compiled
def substitute(
    state: Floats,
    direction: Floats,
    bound: Floats,
    row: Ints,
    start: Ints,
    d_f: Floats,
    d_theta: Floats,
    corrected: bool,
    terms: Floats,
) -> tuple[float, float]:
    """Set `direction` to Δα, Δz and Δξ.

    Returns the reciprocal of the longest step that keeps the state positive, and the second-order
    change of the duality gap.
    """
    alpha, upper_slack, slack, loss = state[0], state[1], state[2], state[3]
    d, h, d_alpha, d_slack, d_loss = terms[0], terms[1], direction[0], direction[1], direction[2]
    for k in range(len(d_theta)):
        for p in range(np.uint64(start[k]), np.uint64(start[k + 1])):
            change = d_f[np.uint64(row[p])] - d_theta[k]
            d_alpha[p] = d[p] * (h[p] - (change if bound[p] > 0 else -change))
    corrector_weight = 1.0 if corrected else 0.0
    steepest, curvature = 0, 0.0
    for p in range(np.uint64(0), np.uint64(len(d))):
        up, down = d_alpha[p] / alpha[p], d_alpha[p] / upper_slack[p]
        d_z = corrector_weight * d_slack[p] - slack[p] * (1 + up)
        d_xi = corrector_weight * d_loss[p] - loss[p] * (1 - down)
        d_slack[p], d_loss[p] = d_z, d_xi
        curvature += d_alpha[p] * (d_z - d_xi)
        rate = max(max(-up, down), max(-d_z / slack[p], -d_xi / loss[p]))
        # Positive floats sort as their bits do, and the largest integer is found faster.
        steepest = max(steepest, np.float64(rate).view(np.int64))  # type: ignore[assignment]
    return np.int64(steepest).view(np.float64), curvature


@compiled
def advance(
    state: Floats, direction: Floats, step: float, floor: float, near: float
) -> tuple[float, float, float]:
    """Take a step, in which no part of the state falls below the share `floor` of its value.

    Returns the duality gap, the weighted hinge loss, and how far the multipliers of the pairs that
    are not `near` their margin are from their bounds, in sum.
    """
    alpha, upper_slack, slack, loss = state[0], state[1], state[2], state[3]
    d_alpha, d_slack, d_loss = direction[0], direction[1], direction[2]
    gap = hinge = bound_distance = 0.0
    for p in range(np.uint64(0), np.uint64(len(alpha))):
        rise = min(max(step * d_alpha[p], (floor - 1) * alpha[p]), (1 - floor) * upper_slack[p])
        a, r = alpha[p] + rise, upper_slack[p] - rise
        z = max(slack[p] + step * d_slack[p], floor * slack[p])
        xi = max(loss[p] + step * d_loss[p], floor * loss[p])
        alpha[p], upper_slack[p], slack[p], loss[p] = a, r, z, xi
        gap += a * z + r * xi
        hinge += (a + r) * xi
        bound_distance += (a if z > near else 0.0) + (r if xi > near else 0.0)
    return gap, hinge, bound_distance
