"""Sparse Gaussian process regression with automatic relevance determination (ARD).

The kernel is Matérn's of order 3/2, (1 + r) exp(−r), or Laplace's, exp(−r). Here r is the distance
between two rows whose features are multiplied by their relevance. A row of weight w has the noise
variance `noise` / w.

Rasmussen and Williams (2006), "Gaussian processes for machine learning", chapters 5 and 8;
Snelson and Ghahramani (2006), "Sparse Gaussian processes using pseudo-inputs".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import (
    LinAlgError,
    cho_factor,
    cho_solve,
    cholesky,
    get_lapack_funcs,
    solve_triangular,
)
from scipy.optimize import minimize

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.graph.tracing import operation
from ordinalkit.solvers.kernel.inducing_points import NystroemBasis, lower_times

_TUNING_ROWS, _BLOCK_ROWS, _MAX_BLOCKS = 5000, 250, 12
_BLOCK_VALUES, _CACHED_VALUES = 250_000, 32_000
_COMPILED_VALUES = 5_000_000  # of a kernel, from which the compiled exponential is worth loading
_STEPS = 15
# Normal priors on the logarithms of the common squared relevance and of the noise. Each feature's
# departure from the common value has the standard normal prior.
_PRIOR_MEAN, _PRIOR_STD = np.array([-1.0, -2.5]), 2.5


class Posterior(NamedTuple):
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


def _negative_exp(values: Array) -> Array:
    return np.exp(np.negative(values, out=values), out=values)


def _matern(squared: Array) -> Array:
    r = np.sqrt(squared, out=squared)
    decay = _negative_exp(r.copy())
    r += 1
    r *= decay
    return r


#: Each kernel as a function of squared distances, which it may overwrite.
KERNELS: dict[str, Callable[[Array], Array]] = {
    "matern": _matern,
    "laplace": lambda squared: _negative_exp(np.sqrt(squared, out=squared)),
    "rbf": _negative_exp,
}


def _kernel_and_derivative(kernel: str, squared: Floats) -> tuple[Floats, Floats]:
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


def kernel_expansion(kernel: str, Z: Floats, points: Floats, coef: Floats) -> Floats:
    """Return K(Z, points) @ coef, without holding the kernel matrix."""
    # With these further rows, one product gives the squared distances.
    right = np.vstack((-2 * points.T, np.ones(len(points)), np.einsum("ij,ij->i", points, points)))
    return radial_sum(kernel, Z, right, coef)


@operation
def radial_sum(kernel: str, Z: Floats, right: Floats, coef: Floats) -> Floats:
    """Do the work of `kernel_expansion`, where [z, |z|², 1] @ right are the squared distances."""
    left = np.ones((len(Z), len(right)))
    left[:, :-2], left[:, -2] = Z, np.vecdot(Z, Z)
    found, step = np.empty((len(Z), coef.shape[1])), max(_CACHED_VALUES // len(coef), 32)
    for start in range(0, len(Z), step):
        squared = left[start : start + step] @ right
        found[start : start + step] = _kernel_values(kernel, squared, len(Z) * len(coef)) @ coef
    return found


def _kernel_values(kernel: str, squared: Floats, n_values: int) -> Floats:
    if n_values < _COMPILED_VALUES:
        return KERNELS[kernel](np.abs(squared, out=squared))
    from ordinalkit.solvers.kernel.exponential import radial

    radial(squared.reshape(-1), kernel != "rbf", float(kernel == "matern"))
    return squared


def nystroem_basis(kernel: str, points: Floats) -> NystroemBasis:
    """Return the basis of one of the `KERNELS` on some points."""
    return NystroemBasis.on(points, lambda A, B: KERNELS[kernel](squared_distances(A, B)))


def fit_hyperparameters(
    kernel: str, X: Floats, target: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return MAP estimates of each feature's inverse length scale, and of the noise variance.

    The marginal likelihood is that of some independent blocks of rows, so its cost has a bound. A
    block's rows are neighbours, since it is they that show how fine the detail is.
    """
    rows = rng.permutation(len(X))[:_TUNING_ROWS]
    feature_weights = np.sqrt(np.abs((target * weights)[rows] @ X[rows]))
    blocks = (
        [rows]
        if len(rows) <= 2 * _BLOCK_ROWS
        else _principal_direction_blocks(X[rows] * feature_weights, rows)
    )
    blocks = [blocks[number] for number in rng.permutation(len(blocks))[:_MAX_BLOCKS]]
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


def _principal_direction_blocks(X: Floats, rows: Ints) -> list[Ints]:
    """Bisect rows recursively along their first principal component, into equal blocks."""
    n_blocks = -(-len(rows) // _BLOCK_ROWS)
    if n_blocks == 1:
        return [rows]
    X = X - X.mean(axis=0)
    along = X[:, np.argmax(X.var(axis=0))]
    for _ in range(10):  # the power method
        direction = along @ X
        along = X @ (direction / (np.linalg.norm(direction) or 1))
    halves = np.split(np.argsort(along, kind="stable"), [len(rows) * (n_blocks // 2) // n_blocks])
    return [block for half in halves for block in _principal_direction_blocks(X[half], rows[half])]


def _negative_log_posterior(
    position: Floats, kernel: str, parts: list[tuple[Floats, Floats, Floats]]
) -> tuple[float, Floats]:
    """Return the value and its gradient, with the kernel's amplitude profiled out."""
    relevance, noise = np.exp((position[0] + position[2:]) / 2), np.exp(position[1])
    data_fit, log_determinant, n_rows = 1e-12, 0.0, 0
    # The derivatives of −misfit and of the log determinant: in the noise, then in each feature.
    gradients = np.zeros((2, len(position) - 1))
    for X, target, weights in parts:
        Z, variances = X * relevance, _noise_variances(noise, weights)
        covariance, decay = _kernel_and_derivative(kernel, squared_distances(Z, Z))
        factor = _noisy_cholesky(covariance, variances)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
        inverse = get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)[0]
        inverse = inverse + np.tril(inverse, -1).T
        coef = inverse @ target
        data_fit, n_rows = data_fit + coef @ target, n_rows + len(X)
        for gradient, matrix in zip(gradients, (np.outer(coef, coef), inverse), strict=True):
            gradient[0] += matrix.diagonal() @ variances
            matrix *= decay
            gradient[1:] += np.sum(Z * (matrix @ Z), axis=0) - matrix.sum(axis=1) @ Z**2
    gradient = (gradients[1] - n_rows * gradients[0] / data_fit) / 2
    shared, own = (position[:2] - _PRIOR_MEAN) / _PRIOR_STD, position[2:]
    value = (n_rows * np.log(data_fit) + log_determinant + shared @ shared + own @ own) / 2
    return value, np.concatenate(
        (np.array([gradient[1:].sum(), gradient[0]]) + shared / _PRIOR_STD, gradient[1:] + own)
    )


@dataclass(frozen=True)
class SparseGaussianProcess:
    """A sparse Gaussian process for centred `targets`, on synthetic inducing points.

    The part of a row's prior variance that the basis can't express counts as noise of that row:
    the fully independent training conditional (FITC). With the rows as the points, it is exact.
    """

    kernel: str
    Z: Floats
    targets: Floats
    weights: Floats
    noise: float
    basis: NystroemBasis

    def fit(
        self, rows: Ints, splits: Sequence[tuple[Ints, Ints]], *, leave_one_out: bool
    ) -> Posterior:
        """Fit some `rows`, and predict each split's test rows from its training rows among them.

        With `leave_one_out`, each test row is predicted from all of the other `rows`.
        """
        variances = np.full(len(self.Z), np.inf)  # a row that is not fitted tells nothing
        gram, right = self._normal_equations(rows, variances)
        precision = gram + np.eye(len(gram))
        factor = cholesky(precision, lower=True, check_finite=False)
        solution = cho_solve((factor, True), right, check_finite=False)
        coef = self.basis.coefficients(solution)
        if leave_one_out:
            tested = np.concatenate([test for _, test in splits])
            held_out = self._leave_one_out(tested, coef, factor, variances)
            return Posterior(self.basis.points, coef, held_out)
        predictions = []
        for train, test in splits:
            # A split's normal equations are the whole's, less those of the rows that it lacks.
            gram_left, right_left = self._normal_equations(np.setdiff1d(rows, train), variances)
            solution = cho_solve(cho_factor(precision - gram_left), right - right_left)
            split_coef = self.basis.coefficients(solution)
            predictions.append(
                kernel_expansion(self.kernel, self.Z[test], self.basis.points, split_coef)
            )
        return Posterior(self.basis.points, coef, np.vstack(predictions))

    def _blocks(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Yield some of the `rows` at a time, with K(those, points)."""
        points = self.basis.points
        for part, block in kernel_blocks(self.kernel, self.Z[rows], points, 2 * len(points)):
            yield rows[part], block

    def _normal_equations(self, rows: Ints, variances: Floats) -> tuple[Floats, Floats]:
        """Return the rows' share of the normal equations, and fill in their `variances`."""
        size = len(self.basis.points)
        gram, right = np.zeros((size, size)), np.zeros((size, self.targets.shape[1]))
        for some, block in self._blocks(rows):
            features = self.basis.features(block)
            unexplained = np.maximum(1 - np.einsum("ij,ij->i", features, features), 0)
            variances[some] = _noise_variances(self.noise, self.weights[some]) + unexplained
            deviations = np.sqrt(variances[some])[:, None]
            features /= deviations
            gram += features.T @ features
            right += features.T @ (self.targets[some] / deviations)
        return gram, right

    def _leave_one_out(self, rows: Ints, coef: Floats, factor: Floats, variances: Floats) -> Floats:
        """Return leave-one-out predictions: a row's residual grows by 1 / (1 − its leverage)."""
        whitening = solve_triangular(factor, self.basis.whitening, lower=True, check_finite=False)
        predictions = []
        for some, block in self._blocks(rows):
            whitened = lower_times(whitening, block.T)
            leverages = np.einsum("ij,ij->j", whitened, whitened) / variances[some]
            residuals = self.targets[some] - block @ coef
            remaining = np.maximum(1 - leverages, np.finfo(float).eps)
            predictions.append(self.targets[some] - residuals / remaining[:, None])
        return np.vstack(predictions)


def _noise_variances(noise: float, weights: Floats) -> Floats:
    return np.clip(noise / weights, 1e-6, 1e12)


def _noisy_cholesky(kernel: Array, variances: Floats) -> Array:
    """Return the lower Cholesky factor of a kernel matrix plus noise, in the matrix's memory."""
    np.fill_diagonal(kernel, 1 + variances)
    factor, failed = get_lapack_funcs("potrf", [kernel])(kernel.T, lower=True, overwrite_a=True)
    if failed:
        raise LinAlgError("The kernel matrix is not positive definite.")
    return factor
