"""Response curves. An item's parameters are its thresholds θ_k, followed by its slope a.

At the trait z, its cuts are θ_k − a z. The cumulative family is then the graded response model
(Samejima, 1969), and the adjacent family the generalized partial credit model (Muraki, 1992).
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.families import FAMILIES

LOGIT = LINKS["logit"]
#: The trait is integrated over this many standard deviations on each side.
REACH = 6.0

_WIDEST_SPACING, _NARROWEST_SPACING = 0.3, 0.04
_STACK_VALUES = 10_000


def stacks(items: list[Floats]) -> Iterator[tuple[Ints, Floats]]:
    """Yield the places of some items that have equally many levels, and their parameters."""
    sizes = np.array([len(item) for item in items])
    for size in np.unique(sizes):
        places, most = np.flatnonzero(sizes == size), max(_STACK_VALUES // size**3, 1)
        for start in range(0, len(places), most):
            own = places[start : start + most]
            yield own, np.array([items[place] for place in own])


def probabilities(family: str, item: Floats, trait: Floats) -> Floats:
    """Return the levels' probabilities, with a row for each value of the trait."""
    return FAMILIES[family].probabilities(LOGIT, _cuts(item[None], trait)[0])


def information(family: str, items: list[Floats], trait: Floats) -> Floats:
    """Return the Fisher information about the trait, with a row for each item."""
    result = np.empty((len(items), len(trait)))
    for places, stack in stacks(items):
        cuts = np.concatenate(_cuts(stack, trait))
        slopes = FAMILIES[family].slopes(LOGIT, cuts).sum(axis=2)
        shares = np.maximum(FAMILIES[family].probabilities(LOGIT, cuts), 1e-300)
        found = np.sum(slopes**2 / shares, axis=1).reshape(len(stack), -1)
        result[places] = found * stack[:, -1:] ** 2
    return result


def derivatives(family: str, stack: Floats, nodes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log-probability, its gradient in the parameters, and its curvature in the cuts.

    The first three axes of each are the items, the levels and the nodes.
    """
    shape, n_cuts = (*stack.shape, len(nodes)), stack.shape[1] - 1
    cuts = np.broadcast_to(_cuts(stack, nodes)[:, None], (*shape, n_cuts)).reshape(-1, n_cuts)
    ranks = np.broadcast_to(np.arange(n_cuts + 1)[:, None], shape).ravel()
    loss, gradient, hessian = FAMILIES[family].derivatives(LOGIT, cuts, ranks)
    score = np.empty((*shape, n_cuts + 1))
    score[..., :-1] = -gradient.reshape(*shape, n_cuts)
    score[..., -1] = (gradient @ np.ones(n_cuts)).reshape(shape) * nodes
    return -loss.reshape(shape), score, hessian.reshape(*shape, n_cuts, n_cuts)


def complete_information(family: str, stack: Floats, nodes: Floats, counts: Floats) -> Floats:
    """Return the information about each item's parameters, given its levels' counts by node."""
    by_node = np.einsum("jkq,jkqab->jqab", counts, derivatives(family, stack, nodes)[2])
    result = np.empty((*stack.shape, stack.shape[1]))
    result[:, :-1, :-1] = by_node.sum(axis=1)
    result[:, -1, :-1] = result[:, :-1, -1] = -nodes @ by_node.sum(axis=3)
    result[:, -1, -1] = by_node.sum(axis=(2, 3)) @ nodes**2
    return result


def starting_values(family: str, shares: Floats, loading: float) -> Floats:
    """Return parameters that suit the levels' shares and the item's factor loading."""
    loading = float(np.clip(loading, -0.95, 0.95))
    stretch = 1 / np.sqrt(1 - loading**2)
    slope = 1.75 * loading * stretch
    if family == "cumulative":
        cuts = FAMILIES[family].start(LOGIT, shares) * stretch**0.9
        return np.append(_matching_margins(cuts, slope, shares), slope)
    slope /= np.sqrt(len(shares) - 1)
    places = LINKS["probit"].quantile(np.cumsum(shares)[:-1].clip(1e-9, 1 - 1e-9))
    return np.append(FAMILIES[family].start(LOGIT, shares) + slope * loading * places, slope)


def quadrature_nodes(family: str, items: list[Floats]) -> Floats:
    """Return equally spaced nodes, about as far apart as the narrowest posterior is wide.

    The rectangle rule's relative error for a normal density is then below 1e-6.
    """
    trait = np.linspace(-4, 4, 33)
    precision = 1 + information(family, items, trait).sum(axis=0).max()
    spacing = np.clip(1.15 / np.sqrt(precision), _NARROWEST_SPACING, _WIDEST_SPACING)
    return np.linspace(-REACH, REACH, int(np.ceil(2 * REACH / spacing)) + 1)


def _matching_margins(cuts: Floats, slope: float, shares: Floats) -> Floats:
    """Move a graded item's thresholds so that its levels get their shares, by Newton's method."""
    trait = np.linspace(-REACH, REACH, 41)
    density = special.softmax(-(trait**2) / 2)
    wanted = special.logit(np.cumsum(shares)[:-1].clip(1e-9, 1 - 1e-9))
    moved = cuts
    for _ in range(2):
        below = special.expit(moved[:, None] - slope * trait)
        share, rate = below @ density, (below * (1 - below)) @ density
        moved = moved + (wanted - special.logit(share)) * share * (1 - share) / rate
    return moved if np.all(np.diff(moved) > 1e-9) else cuts


def _cuts(stack: Floats, trait: Floats) -> Floats:
    return stack[:, None, :-1] - stack[:, None, -1:] * trait[:, None]
