"""Exploratory factor analysis of items: how many factors, and which item belongs to which."""

from dataclasses import dataclass

import numpy as np

from ordinalkit.analysis.psychometrics.scales.responses import Responses
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.factors.extraction import chance_eigenvalues, minimum_residuals
from ordinalkit.solvers.factors.rotation import oblimin

#: The least loading with which an item belongs to a factor.
SALIENT = 0.3
#: With fewer items, one factor's loadings are not identified.
LEAST_ITEMS = 3


@dataclass(frozen=True, eq=False)
class Factors:
    """Rotated factors, in the order of their first items. Most of each one's items load positively.

    Attributes
    ----------
    homes : int array
        The factor of each item's largest loading, or −1 if that is not salient.
    """

    loadings: Floats
    correlations: Floats
    homes: Ints

    @classmethod
    def of(cls, correlations: Floats, count: int, signs: Array) -> "Factors":
        """`signs` is −1 for each item that is known to run the other way, and otherwise 1."""
        loadings, between = minimum_residuals(correlations, count), np.eye(1)
        if count > 1:
            loadings, between = oblimin(loadings)
        homes = np.where(
            np.abs(loadings).max(axis=1) < SALIENT, -1, np.abs(loadings).argmax(axis=1)
        )
        members = [np.flatnonzero(homes == factor) for factor in range(count)]
        turned = loadings * signs[:, None]
        directions = np.array([_direction(turned[:, f], own) for f, own in enumerate(members)])
        order = np.argsort([own[0] if len(own) else len(homes) for own in members], kind="stable")
        return cls(
            (loadings * directions)[:, order],
            (between * np.outer(directions, directions))[np.ix_(order, order)],
            np.append(np.argsort(order), -1)[homes],
        )

    @property
    def count(self) -> int:
        return self.loadings.shape[1]

    @property
    def sizes(self) -> Ints:
        """The number of items that belong to each factor."""
        return np.bincount(self.homes + 1, minlength=self.count + 1)[1:]


def parallel_analysis(responses: Responses) -> tuple[Array, Floats]:
    """Return the eigenvalues of the correlations, and those that unrelated items would give."""
    variances = responses.polychoric.null_variances() * responses.weighting_effect
    return np.linalg.eigvalsh(responses.polychoric.matrix)[::-1], chance_eigenvalues(variances)


def supported_factors(correlations: Floats, most: int, signs: Array) -> Factors:
    """Return as many factors, up to `most`, as each have enough items for a scale."""
    for count in range(min(most, len(correlations) // LEAST_ITEMS), 1, -1):
        if (found := Factors.of(correlations, count, signs)).sizes.min() >= LEAST_ITEMS:
            return found
    return Factors.of(correlations, 1, signs)


def _direction(loadings: Floats, members: Ints) -> float:
    """Side with most of a factor's items or, in a tie, with its first."""
    signs = np.sign(loadings[members] if len(members) else loadings)
    return float(np.sign(signs.sum()) or signs[0] or 1)
