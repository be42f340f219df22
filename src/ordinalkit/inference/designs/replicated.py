"""The replicate-weight vcov: the fit is repeated under each set of replicate weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.inference.designs.design import SurveyDesign
from ordinalkit.inference.designs.replicates import Replicates
from ordinalkit.inference.vcov.covariance import Averaged, Covariance
from ordinalkit.solvers.link.batched import refit
from ordinalkit.solvers.link.extended import ExtendedLikelihood
from ordinalkit.solvers.link.fit import LinkFit


@dataclass(frozen=True, eq=False, kw_only=True)
class Replicated(Covariance):
    """V = Σ c_r (θ_r − θ)(θ_r − θ)ᵀ.

    Attributes
    ----------
    shifts : array of shape (n_replicates, n_parameters)
        θ_r − θ.
    weights : float array
        The full sample's.
    linearised : list of str
        The replicates that have no optimum, and so took one Newton step from θ.
    """

    shifts: Floats
    replicates: Replicates
    weights: Floats
    linearised: list[str]

    @classmethod
    def of(
        cls,
        likelihood: ExtendedLikelihood,
        solved: LinkFit,
        bread: Floats,
        to_units: Floats,
        design: SurveyDesign,
    ) -> Self:
        """Fit each replicate. `bread` is a root of H⁻¹, in the likelihood's own parameters."""
        replicates = design.replicates
        assert replicates is not None
        moves, has_optimum = refit(likelihood, solved, bread, replicates.ratios)
        shifts = moves @ to_units.T
        # A triangular root, so that a model file holds no single replicate.
        root = np.transpose(np.linalg.qr(replicates.deviations(shifts), mode="r"))
        return cls(
            root,
            design.df,
            shifts=shifts,
            replicates=replicates,
            weights=likelihood.shares * likelihood.total_weight,
            linearised=[replicates.names[place] for place in np.flatnonzero(~has_optimum)],
        )

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        if averaged is None:
            return super().std_errors(gradients)
        ratios = self.replicates.ratios
        totals = ratios @ self.weights / self.weights.sum()
        by_rows = ratios @ (averaged.deviations * self.weights[:, None])
        by_rows /= np.where(totals > 0, totals, 1)[:, None]
        by_parameters = self.shifts[:, : gradients.shape[-1]] @ gradients.T
        return np.linalg.norm(self.replicates.deviations(by_rows + by_parameters), axis=0)
