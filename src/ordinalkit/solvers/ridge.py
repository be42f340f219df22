"""Ridge regression on very many features, with every row's prediction held out.

It solves the dual, (X Xᵀ + α W⁻¹) a = y, by conjugate gradients, for all parts and targets in one
block. It needs only products with X and Xᵀ, so X may be sparse, or a product of sparse matrices.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints

#: For rows of length 1, from the strongest. Each starts from the solution of the one before.
_PENALTIES = (32.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.1)
_SQUARED_TOLERANCE, _MOST_STEPS = 1e-3, 25


class Ridge(NamedTuple):
    """A new row's predictions are ``x @ coef + intercept``. The training rows' are `held_out`.

    `coef_without` has the shape (features, parts, targets), for the fits that lack each part.
    """

    coef: Array
    intercept: Floats
    held_out: Floats
    coef_without: Array


def held_out_ridge(factors: Sequence[Any], targets: Floats, weights: Floats, parts: Ints) -> Ridge:
    """Fit without each of the `parts`, at each target's best penalty, and average those fits.

    X is the product of the `factors`, in 32-bit floats. The `targets` are centred.
    """
    parts = np.unique(parts, return_inverse=True)[1]
    shares = (weights / weights.sum()).astype(np.float32)
    n_rows, n_targets = targets.shape
    n_parts = parts.max() + 1
    trains = parts[:, None] != np.arange(n_parts)
    roots = np.repeat(trains * np.sqrt(n_rows * shares)[:, None], n_targets, axis=1)
    # Each fit has its own centre. A shared one would tell it the mean of the part that it lacks.
    X = _Centred(factors, roots**2 / np.maximum(np.sum(roots**2, axis=0), 1e-30))
    right = roots * X.centred(np.tile(targets.astype(np.float32), n_parts))
    dual, fitted = np.zeros((2, *right.shape), np.float32)
    best_dual = np.zeros((n_rows, n_parts, n_targets), np.float32)
    held_out = np.zeros((n_rows, n_targets))
    least = np.full(n_targets, np.inf)
    for penalty in _PENALTIES:
        _solve(X, roots, right, penalty, dual, fitted)
        predicted = fitted.reshape(n_rows, n_parts, n_targets)[np.arange(n_rows), parts]
        errors = shares @ (predicted - targets) ** 2
        if not (better := errors < least).any():
            break
        best_dual[:, :, better] = (roots * dual).reshape(best_dual.shape)[:, :, better]
        held_out[:, better] = predicted[:, better]
        least = np.minimum(least, errors)
    coef = _Centred(factors, shares[:, None]).transposed_times(best_dual.mean(axis=1))
    intercept = -(shares @ product(factors, coef)).astype(np.float64)
    without = X.transposed_times(best_dual.reshape(n_rows, -1))
    return Ridge(coef, intercept, held_out, without.reshape(len(coef), n_parts, n_targets))


def product(factors: Sequence[Any], columns: Array) -> Array:
    """Return the product of some matrices and then `columns`, from the right."""
    for factor in reversed(factors):
        columns = factor @ columns
    return columns


class _Centred:
    """A product of matrices, less the mean of its rows, by each column of `shares`."""

    def __init__(self, factors: Sequence[Any], shares: Array) -> None:
        self._factors, self._shares = factors, shares
        self._transposed = [factor.T for factor in reversed(factors)]

    def times(self, columns: Array) -> Array:
        return self.centred(product(self._factors, columns))

    def centred(self, columns: Array) -> Array:
        columns -= _dots(self._shares, columns)
        return columns

    def transposed_times(self, columns: Array) -> Array:
        return product(self._transposed, columns - self._shares * columns.sum(axis=0))


def _solve(
    X: _Centred, roots: Array, right: Array, penalty: float, dual: Array, fitted: Array
) -> None:
    """Move each column of `dual` to (R X Xᵀ R + α I)⁻¹ `right`, with R its column of `roots`.

    `fitted` is kept at X Xᵀ R `dual`, which has the predictions of the held-out rows too.
    """
    residual = right - roots * fitted - penalty * dual
    direction, size = residual.copy(), _dots(residual, residual)
    enough = _SQUARED_TOLERANCE * _dots(right, right)
    for _ in range(_MOST_STEPS):
        if not (open_ := size > enough).any():
            break
        change = X.times(X.transposed_times(roots * direction))
        image = roots * change + penalty * direction
        step = np.divide(size, _dots(direction, image), out=np.zeros_like(size), where=open_)
        dual += step * direction
        fitted += step * change
        residual -= step * image
        size, before = _dots(residual, residual), size
        direction *= np.divide(size, before, out=np.zeros_like(size), where=open_)
        direction += residual


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))
