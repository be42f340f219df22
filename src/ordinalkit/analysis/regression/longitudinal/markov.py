"""Carry the probabilities of the levels through a transition model, with their gradients.

With P_t the transition matrix of visit t, the occupancy is π_t = π_{t−1} P_t, and so
dπ_t = dπ_{t−1} P_t + π_{t−1} dP_t. Subjects who share their columns' values share each P_t.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.record import FitRecord
from ordinalkit.solvers.link.families import FAMILIES
from ordinalkit.solvers.link.layout import Covariates, ParameterLayout


class States(NamedTuple):
    """Places among all the levels that a subject can have.

    Attributes
    ----------
    transient : int array
        The levels that a subject can leave. The others are absorbing.
    modelled : int array
        The levels to which the model gives a probability.
    """

    n_levels: int
    transient: Ints
    modelled: Ints


def propagate(
    fit: FitRecord, states: States, visits: Iterator[Covariates], starts: Floats
) -> tuple[Floats, Floats]:
    """Follow some groups of subjects through the visits.

    Parameters
    ----------
    visits : iterator of Covariates
        For each visit, a row for each group and, within that, each transient level.
    starts : array of shape (groups, levels)
        The weight of each group's subjects at each first level.

    Returns
    -------
    reached : array of shape (visits, groups, levels, levels)
        The probability of each level, from each first level.
    gradient : array of shape (visits, levels, parameters)
        That of the total weight at each level.
    """
    layout, n_groups = fit.layout, len(starts)
    matrices = np.tile(np.eye(states.n_levels), (n_groups, 1, 1))
    reached, gradients = [matrices.copy()], []
    weights, moves = starts, np.zeros((n_groups, states.n_levels, layout.size))
    matrices[:, states.transient] = 0
    for rows in visits:
        chances, direct = _step(layout, fit.estimates, rows, weights[:, states.transient])
        matrices[:, states.transient[:, None], states.modelled] = chances
        moves = matrices.swapaxes(1, 2) @ moves
        moves[:, states.modelled] += direct
        weights = np.einsum("gj,gjk->gk", weights, matrices)
        reached.append(reached[-1] @ matrices)
        gradients.append(moves.sum(axis=0))
    return np.array(reached[1:]), np.array(gradients)


def _step(
    layout: ParameterLayout, parameters: Floats, rows: Covariates, weights: Floats
) -> tuple[Floats, Floats]:
    """Return P, of shape (groups, transient, modelled), and Σ_j weights_j dP_j for each group."""
    link, family = LINKS[layout.link], FAMILIES[layout.family]
    cuts, inverse_scale = layout.cuts(parameters, rows)

    def grouped(values: Floats) -> Floats:
        return np.ascontiguousarray(values).reshape(*weights.shape, -1)

    if layout.family != "cumulative" or np.any(cuts[:, 1:] < cuts[:, :-1]):
        by_cut = family.slopes(link, cuts) * weights.reshape(-1, 1, 1)
        parts = [
            (grouped(right).swapaxes(1, 2) @ grouped(left))
            .reshape(len(weights), right.shape[1], *left.shape[1:])
            .swapaxes(1, 2)
            .reshape(len(weights), layout.n_classes, -1)
            for left, right in layout.chain(by_cut, rows, cuts, inverse_scale)
        ]
        return grouped(family.probabilities(link, cuts)), np.concatenate(parts, axis=2)

    # P(y ≤ k) depends on one cut alone, which saves a factor of the number of levels.
    densities = link.pdf(cuts) * weights.reshape(-1, 1)
    unscaled = grouped(densities * inverse_scale).swapaxes(1, 2)
    by_feature = unscaled @ grouped(layout.cut_features(rows))
    parts = [
        (by_feature[..., None] * layout.basis[:, None]).reshape(*by_feature.shape[:2], -1),
        -unscaled @ grouped(rows.X),
    ]
    if rows.scale is not None:
        parts.append(-grouped(densities * cuts).swapaxes(1, 2) @ grouped(rows.scale))
    chances = np.diff(link.cdf(cuts), axis=1, prepend=0, append=1)
    return grouped(chances), np.diff(np.concatenate(parts, axis=2), axis=1, prepend=0, append=0)
