"""Kernel functions, for dense or sparse rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ordinalkit.core.types import Array, Floats, Ints, Matrix

KERNELS = ("rbf", "linear", "poly", "sigmoid", "precomputed")

# exp(-80) is as good as 0, and unlike a subnormal number it doesn't slow the arithmetic on it.
LOWEST_EXPONENT = -80.0
_CACHED_VALUES = 1 << 15
_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True)
class Kernel:
    """A kernel with its parameters settled.

    It is a function of a *base* that has no parameters, so that a search can compute the base
    once: squared distances for "rbf", and inner products for the rest.
    """

    name: str
    gamma: float
    degree: int
    coef0: float

    @property
    def may_be_indefinite(self) -> bool:
        """Whether the formula can give a matrix with negative eigenvalues."""
        return self.name == "sigmoid" or (self.name == "poly" and self.coef0 < 0)

    def __call__(self, A: Matrix, B: Matrix) -> Floats:
        """Return the kernel between each row of `A` and each row of `B`."""
        base = self.base(A, B)
        return self.from_base(base, overwrite=True)

    def base(self, A: Matrix, B: Matrix) -> Floats:
        return Targets(B, distances=self.name == "rbf").base(A)

    def blocks(self, A: Matrix, B: Matrix) -> Iterator[tuple[slice, Floats]]:
        """Yield the kernel matrix a few megabytes at a time, with the rows of `A` they are for."""
        targets = Targets(B, distances=self.name == "rbf")
        for rows in row_blocks(A.shape[0], B.shape[0]):
            base = targets.base(A[rows])
            yield rows, self.from_base(base, overwrite=True)

    def times(self, A: Matrix, B: Matrix, coefficients: Floats) -> Floats:
        """Return ``self(A, B) @ coefficients`` without holding the kernel matrix."""
        product = np.zeros((A.shape[0], *coefficients.shape[1:]))
        if B.shape[0]:
            for rows, block in self.blocks(A, B):
                np.matmul(block, coefficients, out=product[rows])
        return product

    def diagonal(self, A: Matrix) -> Floats:
        """Return each row's kernel with itself."""
        base = np.zeros(A.shape[0]) if self.name == "rbf" else squared_norms(A)
        return self.from_base(base[None, :])[0]

    def from_base(self, base: Floats, *, overwrite: bool = False) -> Floats:
        """Return the kernel values of a base matrix. With `overwrite`, it may reuse `base`."""
        if self.name == "linear":
            return base if overwrite else base.copy()
        out = base if overwrite else np.empty_like(base)
        step = max(1, _CACHED_VALUES // max(1, base.shape[1]))
        for start in range(0, len(base), step):
            self._apply(base[start : start + step], out[start : start + step])
        return out

    def store(self, base: Floats, out: Floats, slots: Ints) -> None:
        """Write the kernel values to ``out[slots]``. This may overwrite `base`."""
        out[slots] = self.from_base(base, overwrite=True)

    def _apply(self, base: Floats, out: Floats) -> None:
        if self.name == "rbf":
            np.multiply(base, -self.gamma, out=out)
            np.exp(out.clip(LOWEST_EXPONENT, 0.0, out=out), out=out)
            return
        np.multiply(base, self.gamma, out=out)
        out += self.coef0
        if self.name == "sigmoid":
            np.tanh(out, out=out)
            return
        with np.errstate(over="ignore"):
            out **= self.degree
        if not np.abs(out).max(initial=0) < 1e150:
            raise ValueError(
                "The polynomial kernel overflows. Scale the features, or lower gamma or degree."
            )


class Targets:
    """Rows made ready for many products with other rows: inner products, or squared distances."""

    def __init__(self, B: Matrix, *, distances: bool) -> None:
        self._centre = None
        if distances and not sparse.issparse(B):
            # Centring keeps |a|² + |b|² − 2a·b from cancelling, and two more columns make it one
            # matrix product.
            self._centre = B.mean(axis=0)
            B = B - self._centre
            B = np.column_stack((-2 * B, np.ones(len(B)), squared_norms(B)))
        self._norms = squared_norms(B) if distances and self._centre is None else None
        self._transposed = B.T.tocsr() if sparse.issparse(B) else B.T

    def base(self, A: Matrix) -> Floats:
        """Return a new matrix with a row for each row of `A`, and a column for each target."""
        if self._centre is not None:
            A = dense(A) - self._centre
            return np.column_stack((A, squared_norms(A), np.ones(len(A)))) @ self._transposed
        products = np.ascontiguousarray(dense(A @ self._transposed))
        if self._norms is not None:
            products *= -2
            products += self._norms
            products += squared_norms(A)[:, None]
        return products


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cut the rows of a matrix into blocks of a few megabytes."""
    step = max(16, _BLOCK_VALUES // max(1, n_columns))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def dense(A: Matrix) -> Floats:
    """Return `A` as an array."""
    return A.toarray() if sparse.issparse(A) else A


def squared_norms(A: Matrix) -> Floats:
    """Return the squared length of each row."""
    if sparse.issparse(A):
        return np.asarray(A.multiply(A).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", A, A)


def scale_gamma(X: Matrix, weights: Array) -> float:
    """Return 1 / (n_features × the weighted variance of all values), or 1 if they are constant."""
    shares = weights / weights.sum() / X.shape[1]
    mean = float(np.sum(shares @ X))
    if sparse.issparse(X):
        variance = shares @ squared_norms(X) - mean**2
    else:
        variance = sum(
            shares[rows] @ squared_norms(X[rows] - mean) for rows in row_blocks(*X.shape)
        )
    return float(1 / (X.shape[1] * variance)) if variance > 1e-24 * mean**2 else 1.0
