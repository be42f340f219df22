"""Posterior moments of each group's random effects, on a Gauss-Hermite product grid."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ordinalkit.core.links import ShiftedLoss
from ordinalkit.core.types import Floats, Ints

_BLOCK_VALUES = 24_000  # nodes times rows: a block's temporary arrays stay in the cache


class Posterior(NamedTuple):
    """Each group's integral, and expectations over its standardised effects z, given its rows.

    Attributes
    ----------
    totals : array of shape (groups,)
        The integral, over its Laplace approximation.
    means, squares : arrays of shape (groups, k) and (groups, k, k)
        E[z] and E[zzᵀ].
    by_ends : array of shape (2, n)
        The expected derivatives of each row's loss by its two ends.
    by_shift : array of shape (k, n)
        The expectation of z times the sum of those derivatives.
    """

    totals: Floats
    means: Floats
    squares: Floats
    by_ends: Floats
    by_shift: Floats


def posterior_moments(
    at_shift: ShiftedLoss,
    shifts: Floats,
    groups: Ints,
    centres: Floats,
    roots: Floats,
    n_points: int,
) -> Posterior:
    """Sum over the nodes z, at which the effects are `centres` + `roots` z.

    A node moves the rows' latent values by z `shifts`, which has the shape (k, n).
    """
    (n_groups, width), n_rows = centres.shape, len(groups)
    monomials, log_weights = _product_grid(n_points, width)
    linear = slice(1, 1 + width)
    # The fall of the prior's log density from the centre, as a polynomial in z.
    prior = np.vstack(
        (
            np.einsum("ga,gab->bg", centres, roots),
            np.einsum("gab,gac->bcg", roots, roots).reshape(-1, n_groups) / 2,
        )
    )
    step = min(max(_BLOCK_VALUES // n_rows, 1), len(monomials))
    cells = groups + n_groups * np.arange(step)[:, None]
    by_group, by_row = np.zeros((monomials.shape[1], n_groups)), np.zeros((2, 1 + width, n_rows))
    for start in range(0, len(monomials), step):
        block = monomials[start : start + step]
        own_cells = cells[: len(block)]
        loss_change, first_derivatives = at_shift(block[:, linear] @ shifts)
        fall = np.bincount(own_cells.ravel(), loss_change.ravel()).reshape(-1, n_groups)
        mass = np.exp(log_weights[start : start + step, None] - fall - block[:, 1:] @ prior)
        mass[np.isnan(mass)] = 0  # so far in a tail that the loss overflows
        masses = mass.take(own_cells)
        first_derivatives *= masses
        if not mass.all():
            first_derivatives[:, masses == 0] = 0
        by_group += block.T @ mass
        by_row += block[:, : linear.stop].T @ first_derivatives
    totals = by_group[0]
    moments, by_row = (by_group / totals).T, by_row / totals[groups]
    return Posterior(
        totals,
        moments[:, linear],
        moments[:, linear.stop :].reshape(-1, width, width),
        by_row[:, 0],
        by_row[:, linear].sum(axis=0),
    )


@cache
def _product_grid(n_points: int, width: int) -> tuple[Floats, Floats]:
    """Return 1, z and zzᵀ for each node, and the log of its weight over the normal's shape."""
    points, weights = hermegauss(n_points)
    places = np.array(list(product(range(n_points), repeat=width)))
    nodes = points[places]
    squares = (nodes[:, :, None] * nodes[:, None]).reshape(len(nodes), -1)
    log_weights = np.log(weights / weights.sum()) + points**2 / 2
    return np.column_stack((np.ones(len(nodes)), nodes, squares)), log_weights[places].sum(axis=1)
