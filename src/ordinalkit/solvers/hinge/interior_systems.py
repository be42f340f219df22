"""The reduced Newton (KKT) system of an interior-point iteration, in two forms.

With the pairs eliminated, the rows' coefficients after a step are β = v − D Δf + Eᵀ Δθ, where D is
diagonal and E links thresholds to rows. A system asks that f + Δf = K β and T Δθ − E Δf = r, and
keeps the coefficients from which f follows.
"""

from typing import Protocol

import numpy as np

from ordinalkit.core.kernels import row_blocks, squared_norms
from ordinalkit.core.types import Array, Floats
from ordinalkit.solvers.cholesky import cholesky, cholesky_solve

# Mixed precision: rows whose total trace is at most this are summed in float32, twice as fast.
# The matrix is at least I, so the step is then off by under 1%, which the next step corrects.
_SINGLE_TRACE = 1e5
_FEWEST_SINGLE_FLOPS = 2e7


class NewtonSystem(Protocol):
    largest_kernel: float

    def start_at(self, beta: Floats) -> None:
        """Take the coefficients that give f = K β."""

    def values(self) -> Floats:
        """Return f."""

    def factorise(self, D: Floats, E: Floats, T: Floats, regularisation: float) -> None:
        """Prepare to solve, with the diagonal raised by the fraction `regularisation`.

        Raises LinAlgError if rounding has made the system indefinite.
        """

    def solve(self, v: Floats, r: Floats) -> tuple[Floats, Floats]:
        """Return Δf and Δθ."""

    def advance(self, step: float) -> None:
        """Move the coefficients along the last solution."""

    def squared_norm(self, f: Floats) -> float:
        """Return βᵀKβ."""


class FeatureSystem:
    """For K = L Lᵀ + jitter I, with f = L w + jitter u. An iteration costs rows × rank²."""

    def __init__(self, L: Floats, jitter: float, largest_kernel: float) -> None:
        self.L, self.jitter, self.largest_kernel = L, jitter, largest_kernel
        self.w, self._u = np.zeros(L.shape[1]), np.zeros(len(L))
        large = L.shape[1] >= 64 and L.size * L.shape[1] >= _FEWEST_SINGLE_FLOPS
        self._norms = squared_norms(L) if large else None

    def start_at(self, beta: Floats) -> None:
        self.w, self._u = beta @ self.L, beta

    def values(self) -> Floats:
        return self.L @ self.w + self.jitter * self._u

    def factorise(self, D: Floats, E: Floats, T: Floats, regularisation: float) -> None:
        L, rank = self.L, self.L.shape[1]
        if self.jitter:
            self._share = 1 / (1 + self.jitter * D)
            T = T - self.jitter * (E * self._share) @ E.T
            D, E = D * self._share, E * self._share
        self._D, self._E = D, E
        matrix = np.zeros((rank + len(T), rank + len(T)))
        matrix.flat[:: len(matrix) + 1] = 1.0
        matrix[rank:, rank:] = T
        root, needs_double = np.sqrt(D)[:, None], self._double_precision_rows(D)
        for rows in row_blocks(*L.shape):
            if needs_double is None:
                scaled = L[rows] * root[rows]
            else:
                single = L[rows].astype(np.float32)
                single *= (root[rows] * ~needs_double[rows, None]).astype(np.float32)
                matrix[:rank, :rank] += single.T @ single
                scaled = L[rows][needs_double[rows]] * root[rows][needs_double[rows]]
            if len(scaled):
                matrix[:rank, :rank] += scaled.T @ scaled
            matrix[rank:, :rank] -= E[:, rows] @ L[rows]
        if regularisation:
            matrix.flat[:: len(matrix) + 1] *= 1 + regularisation
        self._factor = cholesky(matrix)

    def _double_precision_rows(self, D: Floats) -> Array | None:
        """Mark the rows that need double precision, or return None if too many do."""
        if self._norms is None:
            return None
        traces = D * self._norms
        ordered = np.sort(traces)
        n_single = np.searchsorted(np.cumsum(ordered), _SINGLE_TRACE)
        return traces > ordered[n_single - 1] if n_single > 0.7 * len(D) else None

    def solve(self, v: Floats, r: Floats) -> tuple[Floats, Floats]:
        if self.jitter:
            excess = v - self._u
            v, r = self._u + self._share * excess, r + self.jitter * (self._E @ excess)
        solution = cholesky_solve(self._factor, np.concatenate((np.dot(v, self.L) - self.w, r)))
        self._d_w, d_theta = solution[: len(self.w)], solution[len(self.w) :]
        d_f = self.L @ self._d_w
        if self.jitter:
            self._d_u = self._share * excess + d_theta @ self._E - self._D * d_f
            d_f += self.jitter * self._d_u
        return d_f, d_theta

    def advance(self, step: float) -> None:
        self.w += step * self._d_w
        if self.jitter:
            self._u += step * self._d_u

    def squared_norm(self, f: Floats) -> float:
        return float(self.w @ self.w + self.jitter * (self._u @ self._u))


class KernelSystem:
    """For K itself, with f = K u. An iteration costs rows³ / 3, whatever the rank."""

    def __init__(self, K: Floats, largest_kernel: float) -> None:
        self._K, self.largest_kernel = K, largest_kernel
        self._u, self._matrix = np.zeros(len(K)), np.empty_like(K)

    def start_at(self, beta: Floats) -> None:
        self._u = beta

    def values(self) -> Floats:
        return self._K @ self._u

    def factorise(self, D: Floats, E: Floats, T: Floats, regularisation: float) -> None:
        self._inverse = 1 / D
        np.copyto(self._matrix, self._K)
        self._matrix.flat[:: len(D) + 1] += self._inverse + regularisation * self.largest_kernel
        self._factor = cholesky(self._matrix)
        self._shares = E * self._inverse
        self._solved = cholesky_solve(self._factor, self._shares.T)
        self._schur = cholesky(
            T * (1 + regularisation * np.eye(len(T)))
            - self._shares @ E.T
            + self._shares @ self._solved
        )

    def solve(self, v: Floats, r: Floats) -> tuple[Floats, Floats]:
        excess = v - self._u
        partial = cholesky_solve(self._factor, self._inverse * excess)
        d_theta = cholesky_solve(self._schur, r + self._shares @ (excess - partial))
        self._d_u = partial + self._solved @ d_theta
        return self._K @ self._d_u, d_theta

    def advance(self, step: float) -> None:
        self._u += step * self._d_u

    def squared_norm(self, f: Floats) -> float:
        return abs(float(self._u @ f))
