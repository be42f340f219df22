"""Gaussian process regression with a length for each feature, and its held-out predictions.

The kernel is Matérn's of order 3/2, (1 + r) exp(−r), or Laplace's, exp(−r). Here r is the distance
between two rows whose features are multiplied by their relevance. A row of weight w has the noise
variance `noise` / w.

Rasmussen and Williams (2006), "Gaussian processes for machine learning", chapters 5 and 8.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, get_lapack_funcs
from scipy.optimize import minimize

from ordinalkit.core.types import Array, Floats, Ints

_TUNING_ROWS, _BLOCK_ROWS, _MOST_BLOCKS = 5000, 250, 12
_BLOCK_VALUES = 250_000
_STEPS = 15
# Normal priors on the logarithms of the common squared relevance and of the noise. Each feature's
# departure from the common value has the standard normal prior.
_PRIOR_MEAN, _PRIOR_SPREAD = np.array([-1.0, -2.5]), 2.5
# Single precision halves the time, and needs some noise. Ctrl-C waits for a factorisation to end.
_SINGLE_PRECISION_ROWS, _MOST_DOUBLE_ROWS, _SINGLE_PRECISION_NOISE = 1000, 3000, 0.01


class Process(NamedTuple):
    """The posterior mean K(Z, points) @ coef, and predictions of held-out rows."""

    points: Floats
    coef: Floats
    held_out: Floats


def squared_distances(A: Array, B: Array) -> Array:
    """Return the squared distance from each row of `A` to each of `B`."""
    distances = (-2 * A) @ B.T
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)


def _matern(squared: Array) -> Array:
    r = np.sqrt(squared, out=squared)
    decay = np.exp(-r)
    r += 1
    r *= decay
    return r


#: Each kernel as a function of squared distances, which it may overwrite.
KERNELS: dict[str, Callable[[Array], Array]] = {
    "matern": _matern,
    "laplace": lambda squared: np.exp(-np.sqrt(squared, out=squared)),
    "rbf": lambda squared: np.exp(-squared),
}


def _with_slope(kernel: str, squared: Floats) -> tuple[Floats, Floats]:
    """Return the kernel, and −2 times its derivative in the squared distance."""
    r = np.sqrt(squared)
    decay = np.exp(-r)
    if kernel == "matern":
        return (1 + r) * decay, decay
    return decay, decay / np.where(r > 1e-6, r, np.inf)


def kernel_blocks(
    kernel: str, A: Array, B: Array, least_rows: int = 64
) -> Iterator[tuple[slice, Array]]:
    """Yield the kernel between `A` and `B`, some rows of `A` at a time."""
    step = max(least_rows, _BLOCK_VALUES // max(len(B), 1))
    for start in range(0, len(A), step):
        rows = slice(start, start + step)
        yield rows, KERNELS[kernel](squared_distances(A[rows], B))


def tune(
    kernel: str, X: Floats, target: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return the most probable relevance of each feature, and noise, for a centred `target`.

    The marginal likelihood is that of some independent blocks of rows, so its cost has a bound. A
    block's rows are neighbours, since it is they that show how fine the detail is.
    """
    rows = rng.permutation(len(X))[:_TUNING_ROWS]
    pull = np.sqrt(np.abs((target * weights)[rows] @ X[rows]))
    blocks = [rows] if len(rows) <= 2 * _BLOCK_ROWS else _neighbourhoods(X[rows] * pull, rows)
    blocks = [blocks[number] for number in rng.permutation(len(blocks))[:_MOST_BLOCKS]]
    parts = [(X[block], target[block], weights[block]) for block in blocks]
    found = minimize(
        _negative_log_posterior,
        np.concatenate((_PRIOR_MEAN, np.zeros(X.shape[1]))),
        args=(kernel, parts),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 7), (-11, 4)] + [(-5, 5)] * X.shape[1],
        options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4},
    ).x
    return np.exp((found[0] + found[2:]) / 2), float(np.exp(found[1]))


def _neighbourhoods(X: Floats, rows: Ints) -> list[Ints]:
    """Cut some rows across their widest direction, again and again, into blocks of one size."""
    n_blocks = -(-len(rows) // _BLOCK_ROWS)
    if n_blocks == 1:
        return [rows]
    X = X - X.mean(axis=0)
    along = X[:, np.argmax(X.var(axis=0))]
    for _ in range(10):  # the power method
        direction = along @ X
        along = X @ (direction / (np.linalg.norm(direction) or 1))
    halves = np.split(np.argsort(along, kind="stable"), [len(rows) * (n_blocks // 2) // n_blocks])
    return [block for half in halves for block in _neighbourhoods(X[half], rows[half])]


def _negative_log_posterior(
    position: Floats, kernel: str, parts: list[tuple[Floats, Floats, Floats]]
) -> tuple[float, Floats]:
    """Return the value and its gradient, with the kernel's amplitude at its best."""
    relevance, noise = np.exp((position[0] + position[2:]) / 2), np.exp(position[1])
    misfit, log_determinant, n_rows = 1e-12, 0.0, 0
    # The derivatives of −misfit and of the log determinant: in the noise, then in each feature.
    slopes = np.zeros((2, len(position) - 1))
    for X, target, weights in parts:
        Z, variances = X * relevance, _variances(noise, weights)
        covariance, decay = _with_slope(kernel, squared_distances(Z, Z))
        factor = _factor(covariance, variances)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
        inverse = get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)[0]
        inverse = inverse + np.tril(inverse, -1).T
        coef = inverse @ target
        misfit, n_rows = misfit + coef @ target, n_rows + len(X)
        for slope, matrix in zip(slopes, (np.outer(coef, coef), inverse), strict=True):
            slope[0] += matrix.diagonal() @ variances
            matrix *= decay
            slope[1:] += np.sum(Z * (matrix @ Z), axis=0) - matrix.sum(axis=1) @ Z**2
    slope = (slopes[1] - n_rows * slopes[0] / misfit) / 2
    shared, own = (position[:2] - _PRIOR_MEAN) / _PRIOR_SPREAD, position[2:]
    value = (n_rows * np.log(misfit) + log_determinant + shared @ shared + own @ own) / 2
    return value, np.concatenate(
        (np.array([slope[1:].sum(), slope[0]]) + shared / _PRIOR_SPREAD, slope[1:] + own)
    )


@dataclass(frozen=True)
class Regression:
    """Rows with centred `targets`, and the splits whose held-out rows are to be predicted."""

    kernel: str
    Z: Floats
    targets: Floats
    weights: Floats
    noise: float
    splits: Sequence[tuple[Ints, Ints]]

    def exact(self, *, singly: bool) -> Process:
        """Fit every row. With `singly`, each held-out row is predicted from all of the others."""
        variances = _variances(self.noise, self.weights)
        if len(self.Z) > _MOST_DOUBLE_ROWS:
            variances = np.maximum(variances, _SINGLE_PRECISION_NOISE)
        if len(self.Z) > _SINGLE_PRECISION_ROWS and variances.min() >= _SINGLE_PRECISION_NOISE:
            with suppress(LinAlgError):
                return self._exact(variances, singly, np.float32)
        return self._exact(variances, singly, np.float64)

    def _exact(self, variances: Floats, singly: bool, dtype: type) -> Process:
        Z: Array = self.Z.astype(dtype)
        targets: Array = self.targets.astype(dtype)
        held_out = []
        matrix: Array = np.empty((len(Z), len(Z)), dtype=dtype)
        for rows, block in kernel_blocks(self.kernel, Z, Z):
            matrix[rows] = block
        for train, test in [] if singly else self.splits:
            factor = _factor(matrix[np.ix_(train, train)], variances[train])
            coef = cho_solve((factor, True), targets[train], check_finite=False)
            held_out.append(matrix[np.ix_(test, train)] @ coef)
        factor = _factor(matrix, variances)
        coef = cho_solve((factor, True), targets, check_finite=False)
        if singly:
            inverse = get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]
            left_out = targets - coef / np.einsum("ij,ij->j", inverse, inverse)[:, None]
            held_out = [left_out[test] for _, test in self.splits]
        return Process(self.Z, coef.astype(np.float64), np.vstack(held_out, dtype=np.float64))

    def approximate(self, rows: Ints, n_landmarks: int) -> Process:
        """Fit some `rows`, with an expansion on the first few of them."""
        points = self.Z[rows[:n_landmarks]]
        gram, right = self._sums(rows, points)
        penalty = self.noise * KERNELS[self.kernel](squared_distances(points, points))
        gram += penalty + (1e-13 * gram.trace() + 1e-9) * np.eye(len(points))
        held_out = []
        for train, test in self.splits:
            # A split's normal equations are the whole's, less those of the rows that it lacks.
            gram_left, right_left = self._sums(np.setdiff1d(rows, train), points)
            coef = cho_solve(cho_factor(gram - gram_left), right - right_left)
            blocks = kernel_blocks(self.kernel, self.Z[test], points)
            held_out += [block @ coef for _, block in blocks]
        return Process(points, cho_solve(cho_factor(gram), right), np.vstack(held_out))

    def _sums(self, rows: Ints, points: Floats) -> tuple[Floats, Floats]:
        gram = np.zeros((len(points), len(points)))
        right = np.zeros((len(points), self.targets.shape[1]))
        roots = np.sqrt(self.weights[rows])[:, None]
        scaled = self.targets[rows] * roots
        for part, block in kernel_blocks(self.kernel, self.Z[rows], points, 2 * len(points)):
            block *= roots[part]
            gram += block.T @ block
            right += block.T @ scaled[part]
        return gram, right


def _variances(noise: float, weights: Floats) -> Floats:
    return np.clip(noise / weights, 1e-6, 1e12)


def _factor(kernel: Array, variances: Floats) -> Array:
    """Return the lower Cholesky factor of a kernel matrix plus noise, in the matrix's memory."""
    np.fill_diagonal(kernel, 1 + variances)
    factor, failed = get_lapack_funcs("potrf", [kernel])(kernel.T, lower=True, overwrite_a=True)
    if failed:
        raise LinAlgError("The kernel matrix is not positive definite.")
    return factor
