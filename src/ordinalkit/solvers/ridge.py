"""Cross-fitted ridge regression on very many features, with out-of-fold predictions.

It solves the dual, (X Xᵀ + α W⁻¹) a = y, by conjugate gradients, for all folds and targets in one
block. It needs only products with X and Xᵀ, so X may be sparse, or a product of sparse matrices.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ordinalkit.core.types import Array, Floats, Ints

#: For rows of length 1, from the strongest. Each is warm-started from the one before.
_PENALTIES = (32.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.1)
_SQUARED_TOLERANCE, _MAX_STEPS = 1e-3, 25


class CrossFittedRidge(NamedTuple):
    """A new row's predictions are ``x @ coef + intercept``. The training rows' are `held_out`.

    `coef_without` has the shape (features, folds, targets), for the fits without each fold.
    """

    coef: Array
    intercept: Floats
    held_out: Floats
    coef_without: Array


def cross_fitted_ridge(
    factors: Sequence[Any], targets: Floats, weights: Floats, parts: Ints
) -> CrossFittedRidge:
    """Fit without each fold in `parts`, at each target's best penalty, and average those fits.

    X is the product of the `factors`, in 32-bit floats. The `targets` are centred.
    """
    parts = np.unique(parts, return_inverse=True)[1]
    shares = (weights / weights.sum()).astype(np.float32)
    n_rows, n_targets = targets.shape
    n_folds = parts.max() + 1
    in_training = parts[:, None] != np.arange(n_folds)
    root_weights = np.repeat(in_training * np.sqrt(n_rows * shares)[:, None], n_targets, axis=1)
    # Each fit has its own centre. A shared one would tell it the mean of its held-out fold.
    X = _Centred(factors, root_weights**2 / np.maximum(np.sum(root_weights**2, axis=0), 1e-30))
    rhs = root_weights * X.centred(np.tile(targets.astype(np.float32), n_folds))
    dual, fitted = np.zeros((2, *rhs.shape), np.float32)
    best_dual = np.zeros((n_rows, n_folds, n_targets), np.float32)
    held_out = np.zeros((n_rows, n_targets))
    best_errors = np.full(n_targets, np.inf)
    for penalty in _PENALTIES:
        _batched_conjugate_gradients(X, root_weights, rhs, penalty, dual, fitted)
        predicted = fitted.reshape(n_rows, n_folds, n_targets)[np.arange(n_rows), parts]
        errors = shares @ (predicted - targets) ** 2
        if not (better := errors < best_errors).any():
            break
        best_dual[:, :, better] = (root_weights * dual).reshape(best_dual.shape)[:, :, better]
        held_out[:, better] = predicted[:, better]
        best_errors = np.minimum(best_errors, errors)
    coef = _Centred(factors, shares[:, None]).transposed_times(best_dual.mean(axis=1))
    intercept = -(shares @ product(factors, coef)).astype(np.float64)
    without = X.transposed_times(best_dual.reshape(n_rows, -1))
    return CrossFittedRidge(
        coef, intercept, held_out, without.reshape(len(coef), n_folds, n_targets)
    )


def product(factors: Sequence[Any], columns: Array) -> Array:
    """Return the product of some matrices and then `columns`, from the right."""
    for factor in reversed(factors):
        columns = factor @ columns
    return columns


class _Centred:
    """A linear operator: a product of matrices, centred under each column of weights."""

    def __init__(self, factors: Sequence[Any], shares: Array) -> None:
        self._factors, self._shares = factors, shares
        self._transposed = [factor.T for factor in reversed(factors)]

    def times(self, columns: Array) -> Array:
        return self.centred(product(self._factors, columns))

    def centred(self, columns: Array) -> Array:
        columns -= _column_dots(self._shares, columns)
        return columns

    def transposed_times(self, columns: Array) -> Array:
        return product(self._transposed, columns - self._shares * columns.sum(axis=0))


def _batched_conjugate_gradients(
    X: _Centred, root_weights: Array, rhs: Array, penalty: float, dual: Array, fitted: Array
) -> None:
    """Solve (R X Xᵀ R + α I) `dual` = `rhs` in place, with R each column of `root_weights`.

    `fitted` is kept at X Xᵀ R `dual`, which has the predictions of the held-out rows too.
    """
    residual = rhs - root_weights * fitted - penalty * dual
    direction, squared_norm = residual.copy(), _column_dots(residual, residual)
    target = _SQUARED_TOLERANCE * _column_dots(rhs, rhs)
    for _ in range(_MAX_STEPS):
        if not (active := squared_norm > target).any():
            break
        change = X.times(X.transposed_times(root_weights * direction))
        image = root_weights * change + penalty * direction
        step = np.divide(
            squared_norm,
            _column_dots(direction, image),
            out=np.zeros_like(squared_norm),
            where=active,
        )
        dual += step * direction
        fitted += step * change
        residual -= step * image
        squared_norm, previous = _column_dots(residual, residual), squared_norm
        direction *= np.divide(
            squared_norm, previous, out=np.zeros_like(squared_norm), where=active
        )
        direction += residual


def _column_dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))
