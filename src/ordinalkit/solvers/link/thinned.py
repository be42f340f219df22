"""A banded fit reduced to a few thresholds, by the Schur complement of the others.

At the optimum, the eliminated thresholds follow the kept ones and the slopes linearly. So the kept
parameters have a small, dense information and scores of their own, which give them the covariance
that the whole model would. All is in the parameters of the `BandedLikelihood`.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.link.banded import BandedLikelihood, BorderedBand, Tridiagonal, blocks
from ordinalkit.solvers.link.newton import Point


class ReducedThresholds:
    """The thresholds at the places `kept`, and the slopes, at a likelihood's best `point`.

    Attributes
    ----------
    position : float array
    information : float array
        Minus the Hessian of the profile log-likelihood.
    """

    def __init__(self, likelihood: BandedLikelihood, point: Point, kept: Ints) -> None:
        hessian, n_cuts = point.hessian, likelihood.n_cuts
        assert isinstance(hessian, BorderedBand)
        self.likelihood, self.kept, self.whole = likelihood, kept, point.position
        self.position = np.append(point.position[kept], point.position[n_cuts:])
        self.size = len(self.position)

        # With the kept thresholds held, the others form separate runs of one tridiagonal system.
        self._eliminated = np.ones(n_cuts)
        self._eliminated[kept] = 0
        self._diagonal = np.where(self._eliminated, hessian.diagonal, 1.0)
        self._off_diagonal = hessian.off_diagonal * self._eliminated[1:] * self._eliminated[:-1]
        self._band = self._factor()
        self._coupling = hessian.coupling.tocsr()
        self._coupling.data *= np.repeat(self._eliminated, np.diff(self._coupling.indptr))
        self._sensitivity = self._threshold_sensitivity(hessian.off_diagonal)

        band = sparse.diags_array(
            [hessian.off_diagonal, hessian.diagonal, hessian.off_diagonal],
            offsets=[-1, 0, 1],
            format="csr",
        )
        cuts = (band[kept] @ self._sensitivity).toarray()
        border = (self._sensitivity.T @ hessian.coupling) @ likelihood.X
        corner = hessian.corner - self._band.inverse_quadratic_form(self._coupling, likelihood.X)
        information = np.block([[cuts, border], [border.T, corner]])
        self.information = (information + information.T) * (likelihood.total_weight / 2)

    def scores(self, position: Floats | None = None) -> Iterator[tuple[slice, Floats]]:
        """Yield each block of rows with their efficient scores at the optimum, unweighted."""
        (by_cut, by_projection), X = self._row_scores, self.likelihood.X
        by_slope = -self._band.solve(self._coupling @ X)
        for rows in blocks(len(X), self.size):
            own = X[self.likelihood.places[rows]] * by_projection[rows, None]
            cuts = by_cut[rows]
            yield rows, np.hstack(((cuts @ self._sensitivity).toarray(), own + cuts @ by_slope))

    def carry(self, by_cut: Floats) -> tuple[Floats, Floats]:
        """Carry gradients by all the thresholds, of shape (m, K), over to the kept parameters.

        Also return T⁻¹ g among the eliminated thresholds. Its product with g is the variance that
        remains once the kept parameters are known, and with a row's score that row's part in it.
        """
        rest = self._band.solve((by_cut * self._eliminated).T).T
        by_slope = -(rest @ self._coupling) @ self.likelihood.X
        return np.hstack(
            (by_cut @ self._sensitivity, by_slope)
        ), rest / self.likelihood.total_weight

    def influence(self, rest: Floats) -> Floats:
        """Return each row's part (n, m) in what `carry` leaves, unweighted."""
        return self._row_scores[0] @ rest.T

    @cached_property
    def _row_scores(self) -> tuple[sparse.csr_array, Floats]:
        return self.likelihood.row_scores(self.whole)

    def _factor(self) -> Tridiagonal:
        """Factor the band. If it is singular, as under separation, add jitter to its diagonal."""
        extra = 1e-14 * (np.abs(self._diagonal) + 1e-100)
        while True:
            try:
                return Tridiagonal(self._diagonal, self._off_diagonal)
            except np.linalg.LinAlgError:
                self._diagonal = self._diagonal + (extra := 10 * extra)

    def _threshold_sensitivity(self, off_diagonal: Floats) -> sparse.csr_array:
        """Return how each threshold moves with the kept ones below and above it, as (K, kept)."""
        n_cuts, is_kept = len(self._eliminated), 1 - self._eliminated
        rhs = np.zeros((n_cuts, 2), order="F")
        rhs[1:, 0], rhs[:-1, 1] = -off_diagonal * is_kept[:-1], -off_diagonal * is_kept[1:]
        moves = self._band.solve(rhs * self._eliminated[:, None])
        moves[self.kept, 0] = 1
        below = np.cumsum(is_kept).astype(np.intp) - 1
        neighbours = np.column_stack((below, below + 1)).clip(0, len(self.kept) - 1)
        starts = np.arange(0, 2 * n_cuts + 1, 2)
        return sparse.csr_array(
            (moves.ravel(), neighbours.ravel(), starts), (n_cuts, len(self.kept))
        )
