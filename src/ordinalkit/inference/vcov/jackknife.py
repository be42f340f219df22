"""The CR3 cluster jackknife, whose tests keep their size when clusters are few or uneven.

With s and H_g a cluster's score and information, leaving it out moves the estimates by about
d = (H − H_g)⁻¹ s, and V = (G − 1)/G Σ d dᵀ. The work is done in coordinates where H = I. There the
eigenvalues of H_g are the cluster's leverages, which lie between 0 and 1.

References
----------
Bell and McCaffrey (2002), Bias reduction in standard errors for linear regression with multi-stage
samples. Tipton and Pustejovsky (2015), Small-sample adjustments for tests of moderators and model
fit using robust variance estimation in meta-regression.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ordinalkit.core.types import Floats, Ints
from ordinalkit.inference.vcov.covariance import Averaged, Covariance, without_error
from ordinalkit.inference.vcov.leverages import RowInformation
from ordinalkit.inference.vcov.sandwich import ScoreContributions, root_of_variance

#: A cluster's total leverage that needs no correction. At least 50 such clusters share an answer.
_NEGLIGIBLE = 0.02
_WHOLE = 1 - 1e-6  # a leverage at which the other clusters know nothing
_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusterJackknife(Covariance):
    """The one-step jackknife. Each answer has degrees of freedom of its own, at most G − 1.

    Attributes
    ----------
    to_units : array of shape (n_parameters, r)
        Takes the coordinates where H = I to the parameters.
    moves : array of shape (G, r)
        Each cluster's d.
    spreads : list of arrays of shape (g, m, r)
        For batches of the clusters with some leverage, roots of (I − H_g)⁻¹ H_g (I − H_g)⁻¹.
    rest : array of shape (r, r)
        A root of the other clusters' information.
    carried : array of shape (k, r)
        The directions that one cluster alone determines.
    totals : sparse array of shape (G, n_rows)
        Takes the rows' own parts in an average to the change in it when a cluster is left out.
    """

    to_units: Floats
    moves: Floats
    spreads: list[Floats]
    rest: Floats
    carried: Floats
    totals: sparse.csc_array

    @classmethod
    def of(cls, scores: ScoreContributions, information: RowInformation, clusters: Ints) -> Self:
        """Work it out, for each row's cluster."""
        clusters, weights = np.unique(clusters, return_inverse=True)[1], information.weights
        n_rows, n_clusters, rank = len(clusters), int(clusters.max()) + 1, scores.bread.shape[1]
        moves = _cluster_scores(scores, weights, clusters) @ scores.bread

        # The rows' information need not be the observed one, so its sum is only near to I.
        total, row_leverages = information.total(scores.root)
        values, vectors = np.linalg.eigh(total)
        sizes = np.sqrt(np.maximum(values, 1e-12))
        to_units, moves = scores.root @ (vectors / sizes), moves @ vectors * sizes

        spreads, carried, rest = [], [np.empty((0, rank))], np.eye(rank)
        matters = np.bincount(clusters, row_leverages) > _NEGLIGIBLE
        for members, leverages, axes in information.by_cluster(to_units, clusters, matters):
            is_whole = leverages > _WHOLE
            gains = np.where(is_whole, 0, 1 / np.maximum(1 - leverages, 1 - _WHOLE))
            along = np.einsum("gmr,gr->gm", axes, moves[members])
            moves[members] += np.einsum("gm,gmr->gr", along * (gains - 1), axes)
            roots = axes * np.sqrt(leverages)[:, :, None]
            spreads.append(roots * gains[:, :, None])
            carried.append(axes[is_whole])
            rest -= roots.reshape(-1, rank).T @ roots.reshape(-1, rank)

        shrink = np.sqrt(1 - 1 / n_clusters)
        parts = weights / (1 - np.bincount(clusters, weights) / weights.sum())[clusters]
        return cls(
            to_units @ root_of_variance(moves.T @ moves) * shrink,
            n_clusters - 1.0,
            to_units=to_units,
            moves=moves,
            spreads=spreads,
            rest=np.zeros((rank, 0)) if matters.all() else root_of_variance(rest),
            carried=np.vstack(carried),
            totals=sparse.csc_array((parts, clusters, np.arange(n_rows + 1))),
        )

    def std_errors(self, gradients: Floats, averaged: Averaged | None = None) -> Floats:
        white = self._whitened(gradients)
        if averaged is None:
            errors = super().std_errors(gradients)
        else:
            changes = self.moves @ white.T + self.totals @ averaged.deviations
            errors = np.linalg.norm(changes, axis=0) * np.sqrt(self.df / (self.df + 1))
        return without_error(errors, white @ self.carried.T, white)

    def degrees(self, gradients: Floats) -> Floats:
        """Return (Σ a)² / Σ a² − 1, where a is each cluster's expected part in the variance."""
        white = self._whitened(gradients).reshape(-1, self.moves.shape[1])
        total, squares = np.sum((white @ self.rest) ** 2, axis=1), np.zeros(len(white))
        for batch in self.spreads:
            step = max(1, _BLOCK_VALUES // (batch.shape[0] * batch.shape[1]))
            for start in range(0, len(white), step):
                span = slice(start, start + step)
                parts = np.sum((batch @ white[span].T) ** 2, axis=1)
                total[span] += parts.sum(axis=0)
                squares[span] += np.sum(parts**2, axis=0)
        effective = np.divide(total**2, squares, out=np.full(len(white), np.inf), where=squares > 0)
        return self._within_bounds(effective).reshape(gradients.shape[:-1])

    def joint_degrees(self, gradients: Floats) -> float:
        """Match the total variance of a Wishart matrix. For one function, this is `degrees`."""
        white = self._whitened(gradients)
        white = white / np.maximum(np.linalg.norm(white, axis=1, keepdims=True), 1e-300)
        parts, rest = [batch @ white.T for batch in self.spreads], white @ self.rest
        flats = [part.reshape(-1, len(white)) for part in parts]
        values, vectors = np.linalg.eigh(sum((f.T @ f for f in flats), rest @ rest.T))
        kept = values > 1e-12 * max(values[-1], 1)
        squares, count = 0.0, int(kept.sum())
        for part in parts:
            roots = part @ (vectors[:, kept] / np.sqrt(values[kept]))
            roots = roots if roots.shape[1] < count else roots.swapaxes(1, 2)
            grams = roots @ roots.swapaxes(1, 2)
            squares += np.sum(grams**2) + np.sum(np.trace(grams, axis1=1, axis2=2) ** 2)
        return float(self._within_bounds(count * (count + 1) / squares if squares else np.inf))

    def _whitened(self, gradients: Floats) -> Floats:
        return gradients @ self.to_units[: gradients.shape[-1]]

    def _within_bounds(self, effective_clusters: Floats | float) -> Floats:
        return np.asarray(np.clip(effective_clusters - 1, 1, self.df))


def _cluster_scores(scores: ScoreContributions, weights: Floats, clusters: Ints) -> Floats:
    totals = np.zeros((clusters.max() + 1, len(scores.bread)))
    for rows, u in scores.blocks():
        codes, present = pd.factorize(clusters[rows])
        totals[present] += sparse.csc_array((weights[rows], codes, np.arange(len(u) + 1))) @ u
    return totals
