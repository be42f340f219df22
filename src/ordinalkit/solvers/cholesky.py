"""Cholesky factors, in panels so that other threads run and Ctrl-C is heard between them."""

import numpy as np
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

from ordinalkit._types import Floats

_AT_ONCE = 3000
_PANEL = 256


def cholesky(matrix: Floats) -> Floats:
    """Factor a C-ordered matrix in place, from its lower triangle.

    Returns the upper factor in Fortran order, as LAPACK's ``dpotrs`` takes it. The other triangle
    holds leftovers. Raises LinAlgError if the matrix is not positive definite.
    """
    if len(matrix) <= _AT_ONCE:
        factor, failed = dpotrf(matrix.T, overwrite_a=True, clean=False)
        if failed:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        return factor
    for start in range(0, len(matrix), _PANEL):
        width = min(_PANEL, len(matrix) - start)
        columns = slice(start, start + width)
        panel = matrix[start:, columns] - matrix[start:, :start] @ matrix[columns, :start].T
        corner = cholesky(panel[:width])
        if len(panel) > width:
            panel[width:] = dtrsm(1.0, corner, panel[width:].T, trans_a=1).T
        matrix[start:, columns] = panel
    return matrix.T
