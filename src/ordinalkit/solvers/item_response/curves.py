"""One item's response curves. Its parameters are its thresholds θ_k, followed by its slope a.

At the trait z, its cuts are θ_k − a z. The cumulative family is then the graded response model
(Samejima, 1969), and the adjacent family the generalized partial credit model (Muraki, 1992).
"""

import numpy as np

from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Floats
from ordinalkit.solvers.link.families import FAMILIES

LOGIT = LINKS["logit"]
#: The trait is integrated over this many standard deviations on each side.
REACH = 6.0

_WIDEST_SPACING, _NARROWEST_SPACING = 0.3, 0.04


def probabilities(family: str, item: Floats, trait: Floats) -> Floats:
    """Return the levels' probabilities, with a row for each value of the trait."""
    return FAMILIES[family].probabilities(LOGIT, _cuts(item, trait))


def information(family: str, item: Floats, trait: Floats) -> Floats:
    """Return the item's Fisher information about the trait."""
    slopes = FAMILIES[family].slopes(LOGIT, _cuts(item, trait)).sum(axis=2) * item[-1]
    return np.sum(slopes**2 / np.maximum(probabilities(family, item, trait), 1e-300), axis=1)


def derivatives(family: str, item: Floats, nodes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log-probability, its gradient in the parameters, and its curvature in the cuts.

    The first two axes of each are the levels and the nodes.
    """
    shape = len(item), len(nodes)
    cuts, ranks = np.tile(_cuts(item, nodes), (shape[0], 1)), np.arange(shape[0]).repeat(shape[1])
    loss, gradient, hessian = FAMILIES[family].derivatives(LOGIT, cuts, ranks)
    by_cuts = gradient.reshape(*shape, -1)
    score = np.dstack([-by_cuts, by_cuts.sum(axis=2) * nodes])
    return -loss.reshape(shape), score, hessian.reshape(*shape, *hessian.shape[1:])


def complete_information(family: str, item: Floats, nodes: Floats, counts: Floats) -> Floats:
    """Return the information about the parameters, for counts of each level at each node."""
    by_node = np.einsum("kq,kqab->qab", counts, derivatives(family, item, nodes)[2])
    result = np.empty((len(item), len(item)))
    result[:-1, :-1] = by_node.sum(axis=0)
    result[-1, :-1] = result[:-1, -1] = -nodes @ by_node.sum(axis=2)
    result[-1, -1] = nodes**2 @ by_node.sum(axis=(1, 2))
    return result


def starting_values(family: str, shares: Floats, loading: float) -> Floats:
    """Return parameters that suit the levels' shares and the item's factor loading."""
    loading = float(np.clip(loading, -0.95, 0.95))
    stretch = 1 / np.sqrt(1 - loading**2)
    slope = 1.75 * loading * stretch
    if family == "cumulative":
        return np.append(FAMILIES[family].start(LOGIT, shares) * stretch**0.9, slope)
    slope /= np.sqrt(len(shares) - 1)
    places = LINKS["probit"].quantile(np.cumsum(shares)[:-1].clip(1e-9, 1 - 1e-9))
    return np.append(FAMILIES[family].start(LOGIT, shares) + slope * loading * places, slope)


def quadrature_nodes(family: str, items: list[Floats]) -> Floats:
    """Return equally spaced nodes, about as far apart as the narrowest posterior is wide.

    The rectangle rule's relative error for a normal density is then below 1e-6.
    """
    trait = np.linspace(-4, 4, 33)
    precision = 1 + np.max(sum(information(family, item, trait) for item in items))
    spacing = np.clip(1.15 / np.sqrt(precision), _NARROWEST_SPACING, _WIDEST_SPACING)
    return np.linspace(-REACH, REACH, int(np.ceil(2 * REACH / spacing)) + 1)


def _cuts(item: Floats, trait: Floats) -> Floats:
    return item[:-1] - item[-1] * trait[:, None]
