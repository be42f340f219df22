"""Factors L with K ≈ L Lᵀ: by pivoted Cholesky to a tolerance, or from Nyström landmarks."""

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpstrf

from ordinalkit.core.kernels import Kernel
from ordinalkit.core.types import Floats, Ints, Matrix
from ordinalkit.solvers.kernel.gram import Gram

_BLOCK = 64
_SMALLEST_PIVOT = 1e-4  # of the largest residual: a smaller one would magnify rounding errors
_ROUNDING = 2e-14


class PivotedCholesky:
    """Block randomly pivoted Cholesky of a kernel matrix, less its jitter, grown on demand."""

    def __init__(self, gram: Gram) -> None:
        self._gram = gram
        self._residual = gram.diagonal - gram.jitter
        self._floor = _ROUNDING * float(gram.diagonal.max())
        self._rows = np.empty((0, len(gram)))
        self._errors = [(0, float(self._residual.max()))]  # the largest residual at each rank
        self._rng = np.random.default_rng(0)
        self.indefinite = gram.may_be_indefinite

    def within(self, error: float, max_rank: int) -> Floats | None:
        """Return L with no entry of K − L Lᵀ above `error`, or None if that needs a higher rank."""
        error = max(error, self._floor)
        while not self.indefinite:
            rank, reached = next((e for e in self._errors if e[1] <= error), self._errors[-1])
            if reached <= error:
                return np.ascontiguousarray(self._rows[:rank].T) if rank <= max_rank else None
            if rank >= max_rank:
                break
            self._add_pivots(rank, reached)
        return None

    def _add_pivots(self, rank: int, largest: float) -> None:
        # Sampling in proportion to the residual spreads a block's pivots over the rows.
        priority = self._residual / self._rng.standard_exponential(len(self._residual))
        priority[np.argmax(self._residual)] = np.inf
        candidates = np.argsort(-priority)[:_BLOCK]
        done = self._rows[:rank]
        block = self._gram.rows(candidates)
        block[np.arange(len(candidates)), candidates] -= self._gram.jitter
        block -= done[:, candidates].T @ done
        triangle, kept = _pivoted_cholesky(
            block[:, candidates], max(_SMALLEST_PIVOT * largest, self._floor / 2)
        )
        new = dtrsm(1.0, triangle, np.eye(len(kept)), lower=1) @ block[kept]
        if rank + len(new) > len(self._rows):
            self._rows = np.empty(
                (min(2 * rank + 4 * _BLOCK, len(self._gram) + _BLOCK), block.shape[1])
            )
            self._rows[:rank] = done
        self._rows[rank : rank + len(new)] = new
        self._residual -= np.einsum("ij,ij->j", new, new)
        self._residual[candidates[kept] if len(kept) else candidates] = 0.0
        self.indefinite = bool(self._residual.min() < -1e6 * self._floor)
        self._errors.append((rank + len(new), float(self._residual.max())))


def nystroem(kernel: Kernel, X: Matrix, landmarks: Ints) -> tuple[Floats, Ints, Floats]:
    """Return features L whose products approximate the kernel.

    Also returns the landmarks that are not redundant, and the matrix M with
    L = K(X, X[landmarks]) M, so that weights w of L are the coefficients M w of those landmarks.
    """
    inner = kernel(X[landmarks], X[landmarks])
    triangle, kept = _pivoted_cholesky(inner, 1e-12 * float(inner.diagonal().max()))
    landmarks = landmarks[kept]
    mapping = dtrsm(1.0, triangle, np.eye(len(kept)), lower=1, trans_a=1)
    return kernel.times(X, X[landmarks], mapping), landmarks, mapping


def _pivoted_cholesky(matrix: Floats, tolerance: float) -> tuple[Floats, Ints]:
    """Return the rows that pivoted Cholesky takes above `tolerance`, after their lower factor."""
    factor, order, rank, _ = dpstrf(matrix, tol=tolerance, lower=1)
    return factor[:rank, :rank], order[:rank].astype(np.intp) - 1
