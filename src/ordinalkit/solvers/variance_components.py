"""Ridge regression on blocks of sparse columns, with a penalty learnt for each block.

This is the linear mixed model y = Σ_b Z_b u_b + e, with u_b ~ N(0, σ²/λ_b). Conjugate gradients
solve its normal equations, so time and memory are linear in the number of entries.

MacKay (1992), "Bayesian interpolation", gives the update λ_b = σ² df_b / ‖u_b‖². The degrees of
freedom df_b come from fits to data simulated from the model, as in García-Cortés and others (1992),
"Variance component estimation by resampling".
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from ordinalkit.core.types import Floats, Matrix

_FIRST_PENALTY, _LEAST_PENALTY, _MOST_PENALTY = 10.0, 0.05, 1e5
_N_UPDATES = 8
_SIMULATED_ROWS, _MOST_SIMULATIONS = 10_000, 4
_TOLERANCE, _MOST_STEPS = 1e-3, 60


class BlockRidge:
    """The columns of a fit, as blocks that are each dense or sparse."""

    def __init__(self, blocks: Sequence[Matrix]) -> None:
        self._sizes = [block.shape[1] for block in blocks]
        self._block_of = np.repeat(np.arange(len(blocks)), self._sizes)
        is_sparse = [sparse.issparse(block) for block in blocks]
        self._is_sparse = np.repeat(is_sparse, self._sizes)
        n_rows = blocks[0].shape[0]
        self._sparse = sparse.hstack([each for each in blocks if sparse.issparse(each)], "csr")
        dense = [each for each in blocks if not sparse.issparse(each)]
        self._dense = np.hstack([np.empty((n_rows, 0)), *dense])
        self._transposed = self._sparse.T

    def fit(self, target: Floats, weights: Floats, penalties: Floats) -> list[Floats]:
        """Return each block's coefficients. A row of weight 0 has no bearing on them."""
        coef = self._solve(target, weights, penalties, self._squares(weights))
        return np.split(coef, np.cumsum(self._sizes)[:-1])

    def learn_penalties(self, target: Floats, weights: Floats) -> Floats:
        """Return the penalties that about maximise the marginal likelihood."""
        rng, n_rows = np.random.default_rng(0), len(target)
        n_simulations = int(np.clip(_SIMULATED_ROWS // n_rows, 1, _MOST_SIMULATIONS))
        effects = rng.choice([-1.0, 1.0], (n_simulations, len(self._block_of)))
        noises = rng.choice([-1.0, 1.0], (n_simulations, n_rows)) / np.sqrt(weights)
        penalties, squares = np.full(len(self._sizes), _FIRST_PENALTY), self._squares(weights)
        fits = np.zeros((n_simulations + 1, len(self._block_of)))
        for _ in range(_N_UPDATES):
            spreads = 1 / np.sqrt(penalties[self._block_of])
            simulated = [
                self._predict(u * spreads) + e for u, e in zip(effects, noises, strict=True)
            ]
            norms, errors = [], []
            for coef, y in zip(fits, [target, *simulated], strict=True):
                coef[:] = self._solve(y, weights, penalties, squares, start=coef)
                norms.append(np.bincount(self._block_of, coef**2, len(penalties)))
                errors.append(weights @ (y - self._predict(coef)) ** 2)
            variance = errors[0] / np.mean(errors[1:])
            ratios = variance * np.mean(norms[1:], axis=0) / np.maximum(norms[0], 1e-300)
            penalties = np.clip(penalties * ratios, _LEAST_PENALTY, _MOST_PENALTY)
        return penalties

    def _solve(
        self,
        target: Floats,
        weights: Floats,
        penalties: Floats,
        squares: Floats,
        start: Floats | None = None,
    ) -> Floats:
        ridge = penalties[self._block_of]
        shape, diagonal = (len(ridge), len(ridge)), squares + ridge

        def normal_product(coef: Floats) -> Floats:
            return self._correlate(weights * self._predict(coef)) + ridge * coef

        # A solution that stops short is only shrunk a little more, so the status is not needed.
        coef, _ = cg(
            LinearOperator(shape, normal_product, dtype=float),
            self._correlate(weights * target),
            start,
            rtol=_TOLERANCE,
            maxiter=_MOST_STEPS,
            M=LinearOperator(shape, lambda gradient: gradient / diagonal, dtype=float),
        )
        return np.asarray(coef)

    def _predict(self, coef: Floats) -> Floats:
        of_dense = self._dense @ coef[~self._is_sparse]
        return np.asarray(self._sparse @ coef[self._is_sparse] + of_dense)

    def _correlate(self, values: Floats) -> Floats:
        return self._joined(self._transposed @ values, values @ self._dense)

    def _squares(self, weights: Floats) -> Floats:
        return self._joined(self._transposed.power(2) @ weights, weights @ self._dense**2)

    def _joined(self, of_sparse: Floats, of_dense: Floats) -> Floats:
        joined = np.empty(len(self._is_sparse))
        joined[self._is_sparse], joined[~self._is_sparse] = of_sparse, of_dense
        return joined
