"""The two-way (or multiway) cluster-robust vcov, V_a + V_b − V_ab, from one-way ones.

Each term is a sandwich, or a cluster jackknife as in MacKinnon, Nielsen and Webb (2024), Jackknife
inference with two-way clustering.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.inference.vcov.covariance import Averaged, Covariance
from ordinalkit.inference.vcov.sandwich import root_of_variance


@dataclass(frozen=True, eq=False, kw_only=True)
class Multiway(Covariance):
    """The sum of `terms` with their `signs`, on the least of their degrees of freedom."""

    terms: list[Covariance]
    signs: list[int]

    @classmethod
    def of(cls, terms: list[Covariance], signs: list[int], model_root: Floats) -> Self:
        """Add them, and set negative eigenvalues to 0.

        The eigenvalues are relative to the likelihood's covariance, of which `model_root` is a
        root. So the errors depend neither on the columns' units nor on the baselines.
        """
        units = np.maximum(np.linalg.norm(model_root, axis=1, keepdims=True), 1e-300)
        roots = [np.linalg.lstsq(model_root / units, term.root / units)[0] for term in terms]
        total = np.tensordot(signs, [root @ root.T for root in roots], 1)
        df = min(term.df for term in terms)
        return cls(model_root @ root_of_variance(total), df, terms=terms, signs=signs)

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        each = np.array([term.std_errors(gradients, averaged) for term in self.terms])
        errors = super().std_errors(gradients)
        if averaged is not None:
            without_rows = np.array([term.std_errors(gradients) for term in self.terms])
            variances = errors**2 + np.tensordot(self.signs, each**2 - without_rows**2, 1)
            errors = np.sqrt(np.maximum(variances, 0))
        # Where nothing is left of the sum, the largest one-way error stands for it.
        largest = each.max(axis=0)
        return np.where(errors > 1e-6 * largest, errors, largest)

    def degrees(self, gradients: Floats) -> Floats:
        return np.min([term.degrees(gradients) for term in self.terms], axis=0)

    def joint_degrees(self, gradients: Floats) -> float:
        return min(term.joint_degrees(gradients) for term in self.terms)
