"""A feature matrix, centred and scaled, served in blocks of rows that fit the processor's cache."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf

from ordinalkit.core.types import Array, Floats, Matrix

_BLOCK_VALUES = 100_000
_LEAST_BLOCK_ROWS = 512
_SPARSE_BLOCK_VALUES = 2_000_000


class ScaledColumns:
    """The rows (x − centre) / scale. A constant column becomes 0, and has the scale 1.

    A large dense matrix is never copied whole. A sparse one stays sparse: only the columns that
    are mostly filled get centred, and the others have a mean near 0 as they are.

    `extra_width` is the number of values that the caller will keep for each row of a block.
    """

    def __init__(self, X: Matrix, weights: Floats, extra_width: int) -> None:
        n_rows, n_columns = X.shape
        if sparse.issparse(X) and n_rows * n_columns <= _BLOCK_VALUES:
            X = X.toarray()
        self.is_sparse = sparse.issparse(X)
        #: The relative rounding error to allow in products of columns. Sparse sums gather more.
        self.rounding = 1e-9 if self.is_sparse else 1e-12
        if self.is_sparse:
            size = max(_LEAST_BLOCK_ROWS, _SPARSE_BLOCK_VALUES // extra_width)
        else:
            size = max(_LEAST_BLOCK_ROWS, _BLOCK_VALUES // (n_columns + extra_width))
        self._slices = [slice(start, start + size) for start in range(0, n_rows, size)]
        self._X = X
        self._kept: list[tuple[slice, Matrix]] = []

        shares = weights / weights.sum()
        self.centre: Floats = shares @ X
        with np.errstate(over="ignore", invalid="ignore"):
            variance = self._centre_sparse(shares) if self.is_sparse else self._variance(shares)
        if not np.isfinite(variance).all():
            raise ValueError("X has values too large to square. Scale the features.")
        spread = np.sqrt(np.maximum(variance, 0))
        self.constant = spread <= 1e-14 * np.abs(self.centre)
        self.scale: Floats = np.where(self.constant, 1.0, spread)
        self._factor = ~self.constant / self.scale

        if self.is_sparse:
            self._X.data *= self._factor[self._X.indices]
            self._kept = [(rows, self._X[rows]) for rows in self._slices]
            self._X = None
        elif len(self._slices) == 1:
            self._kept = list(self.blocks())

    def blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Yield each block's rows and values. Read the values before asking for the next."""
        if self._kept:
            yield from self._kept
            return
        for rows, block in self._centred_blocks():
            block *= self._factor
            yield rows, block

    def columns(self, numbers: Array) -> Floats:
        """Return a few columns whole, as a dense array."""
        parts = [block[:, numbers] for _, block in self.blocks()]
        return sparse.vstack(parts).toarray() if self.is_sparse else np.vstack(parts)

    def _centred_blocks(self) -> Iterator[tuple[slice, Floats]]:
        buffer = np.empty_like(self._X[self._slices[0]], dtype=float)  # by rows or columns, as X is
        for rows in self._slices:
            values = self._X[rows]
            yield rows, np.subtract(values, self.centre, out=buffer[: len(values)])

    def _variance(self, shares: Floats) -> Floats:
        drift, squares = np.zeros((2, len(self.centre)))
        for rows, block in self._centred_blocks():
            drift += shares[rows] @ block  # the rounding error of the mean
            squares += shares[rows] @ np.square(block, out=block)
        return squares - drift**2

    def _centre_sparse(self, shares: Floats) -> Floats:
        """Replace the matrix by a copy whose filled columns are centred, and return its spread."""
        n_rows, n_columns = self._X.shape
        filled = np.bincount(self._X.indices, minlength=n_columns) > n_rows / 2
        self.centre = np.where(filled, self.centre, 0.0)
        shift = sparse.csr_array(np.ones((n_rows, 1))) @ sparse.csr_array(self.centre[None])
        self._X = sparse.csr_array(self._X - shift)
        return shares @ self._X.power(2) - filled * (shares @ self._X) ** 2


def independent_columns(gram: Floats, rounding: float) -> Array:
    """Mark columns that span those of a Gram matrix, preferring the earlier ones.

    A column is left out if the others explain all but the share `rounding` of its squared length.
    """
    diagonal = gram.diagonal()
    norms = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    gram = gram / norms / norms[:, None]
    factor, failed = dpotrf(gram)
    if not failed and factor.diagonal().min() ** 2 > 1e-7:
        return np.ones(len(gram), dtype=bool)

    # Rank-revealing Cholesky, in column order. Small pivots wait for a later sweep, as dividing
    # by one early would swell the rounding errors until an aliased column looked independent.
    chosen = np.zeros(len(gram), dtype=bool)
    residual = gram.diagonal().copy()
    rank = 0
    for min_pivot in (1e-4, 1e-7, 1e-9, rounding):
        for j in np.flatnonzero(~chosen):
            if residual[j] > min_pivot:
                factor[rank] = (gram[j] - factor[:rank, j] @ factor[:rank]) / np.sqrt(residual[j])
                residual -= factor[rank] ** 2
                chosen[j] = True
                rank += 1
    return chosen
