"""Cholesky factorisation without the GIL; blocked if large, so that Ctrl-C works."""

from ctypes import CFUNCTYPE, byref, c_int64, c_void_p

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg.blas import dtrsm

from ordinalkit.core.types import Floats

_MAX_UNBLOCKED = 3000
_BLOCK_SIZE = 256
# SciPy's Python wrappers of these routines hold the GIL, and NumPy's Cholesky copies the matrix.
# They are given little-endian 64-bit integers, which serve a LAPACK with 32-bit ones too.
_dpotrf, _dpotrs = (
    CFUNCTYPE(None, *[c_void_p] * n_arguments)(
        get_cython_function_address("scipy.linalg.cython_lapack", name)
    )
    for name, n_arguments in (("dpotrf", 5), ("dpotrs", 8))
)


def cholesky(matrix: Floats) -> Floats:
    """Factor a C-ordered matrix in place, from its lower triangle.

    Returns the upper factor in Fortran order, as `cholesky_solve` takes it. The other triangle
    is not meaningful. Raises LinAlgError if the matrix is not positive definite.
    """
    if len(matrix) <= _MAX_UNBLOCKED:
        matrix = np.ascontiguousarray(matrix, dtype=np.float64)
        size, info = byref(c_int64(len(matrix))), c_int64(0)
        _dpotrf(b"U", size, matrix.ctypes.data, size, byref(info))
        if info.value:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
        return matrix.T
    # The left-looking blocked algorithm.
    for start in range(0, len(matrix), _BLOCK_SIZE):
        width = min(_BLOCK_SIZE, len(matrix) - start)
        columns = slice(start, start + width)
        panel = matrix[start:, columns] - matrix[start:, :start] @ matrix[columns, :start].T
        diagonal_factor = cholesky(panel[:width])
        if len(panel) > width:
            panel[width:] = dtrsm(1.0, diagonal_factor, panel[width:].T, trans_a=1).T
        matrix[start:, columns] = panel
    return matrix.T


def cholesky_solve(factor: Floats, rhs: Floats) -> Floats:
    """Solve for a vector, or for each column of a matrix."""
    factor, solution = np.asfortranarray(factor), np.array(rhs, dtype=np.float64, order="F")
    size, columns = byref(c_int64(len(factor))), byref(c_int64(solution.size // len(factor)))
    info = byref(c_int64(0))
    _dpotrs(b"U", size, columns, factor.ctypes.data, size, solution.ctypes.data, size, info)
    return solution
