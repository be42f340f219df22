"""Gaussian process regression with a length for each feature, and its held-out predictions.

The kernel is Matérn's of order 3/2, (1 + r) exp(−r), where r is the distance between two rows whose
features are multiplied by their `relevance`. A row of weight w has the noise variance `noise` / w.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, get_lapack_funcs
from scipy.optimize import minimize

from ordinalkit._types import Array, Floats, Ints

MOST_EXACT_ROWS = 5000
_LANDMARKS, _MOST_APPROXIMATED_ROWS = 1000, 100_000
_BLOCK_ROWS, _MOST_BLOCKS = 400, 6
_BLOCK_VALUES = 250_000
_STEPS = 15
# Normal priors on the logarithms of the common squared relevance and of the noise. Each feature's
# departure from the common value has the standard normal prior.
_PRIOR_MEAN, _PRIOR_SPREAD = np.array([-0.4, -2.5]), 2.5
_SINGLE_PRECISION_ROWS, _SINGLE_PRECISION_NOISE = 1000, 0.01


class Process(NamedTuple):
    """The posterior mean ``matern(Z, points) @ coef``, and predictions of held-out rows."""

    points: Floats
    coef: Floats
    held_out: Floats


def squared_distances(A: Array, B: Array) -> Array:
    """Return the squared distance from each row of `A` to each of `B`."""
    distances = (-2 * A) @ B.T
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)


def matern(squared: Array) -> Array:
    """Return the kernel at some squared distances, which it overwrites."""
    r = np.sqrt(squared, out=squared)
    decay = np.exp(-r)
    r += 1
    r *= decay
    return r


def kernel_blocks(
    kernel: Callable[[Array], Array], A: Array, B: Array
) -> Iterator[tuple[slice, Array]]:
    """Yield the kernel between `A` and `B`, some rows of `A` at a time."""
    step = max(64, _BLOCK_VALUES // max(len(B), 1))
    for start in range(0, len(A), step):
        rows = slice(start, start + step)
        yield rows, kernel(squared_distances(A[rows], B))


def tune(
    X: Floats, target: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return the most probable relevance of each feature, and noise, for a centred `target`.

    The marginal likelihood is that of independent blocks of rows, so its cost has a bound.
    """
    rows = rng.permutation(len(X))[: _BLOCK_ROWS * _MOST_BLOCKS]
    blocks = np.array_split(rows, -(-len(rows) // _BLOCK_ROWS))
    parts = [(X[block], target[block], weights[block]) for block in blocks]
    found = minimize(
        _negative_log_posterior,
        np.concatenate((_PRIOR_MEAN, np.zeros(X.shape[1]))),
        args=(parts,),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 7), (-11, 4)] + [(-5, 5)] * X.shape[1],
        options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4},
    ).x
    return np.exp((found[0] + found[2:]) / 2), float(np.exp(found[1]))


def _negative_log_posterior(
    position: Floats, parts: list[tuple[Floats, Floats, Floats]]
) -> tuple[float, Floats]:
    """Return the value and its gradient, with the kernel's amplitude at its best."""
    relevance, noise = np.exp((position[0] + position[2:]) / 2), np.exp(position[1])
    misfit, log_determinant, n_rows = 1e-12, 0.0, 0
    # The derivatives of −misfit and of the log determinant: in the noise, then in each feature.
    slopes = np.zeros((2, len(position) - 1))
    for X, target, weights in parts:
        Z, variances = X * relevance, _variances(noise, weights)
        r = np.sqrt(squared_distances(Z, Z))
        decay = np.exp(-r)
        factor = _factor((1 + r) * decay, variances)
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


def regress(
    Z: Floats,
    targets: Floats,
    weights: Floats,
    noise: float,
    splits: Sequence[tuple[Ints, Ints]],
    *,
    singly: bool,
    rng: np.random.Generator,
) -> Process:
    """Fit centred `targets`, and predict the rows that the splits hold out, split after split.

    With `singly`, rows are independent, and each may be predicted from all of the others.
    """
    if len(Z) > MOST_EXACT_ROWS:
        return _approximate(Z, targets, weights, noise, splits, rng)
    variances = _variances(noise, weights)
    if len(Z) > _SINGLE_PRECISION_ROWS and variances.min() >= _SINGLE_PRECISION_NOISE:
        try:
            return _exact(Z, targets, variances, splits, singly, np.float32)
        except LinAlgError:
            pass
    return _exact(Z, targets, variances, splits, singly, np.float64)


def _exact(
    Z: Floats,
    targets: Floats,
    variances: Floats,
    splits: Sequence[tuple[Ints, Ints]],
    singly: bool,
    dtype: type,
) -> Process:
    kernel: Array = np.empty((len(Z), len(Z)), dtype=dtype)
    for rows, block in kernel_blocks(matern, Z.astype(dtype), Z.astype(dtype)):
        kernel[rows] = block
    targets, held_out = targets.astype(dtype), []
    for train, test in [] if singly else splits:
        factor = _factor(kernel[np.ix_(train, train)], variances[train])
        coef = cho_solve((factor, True), targets[train], check_finite=False)
        held_out.append(kernel[np.ix_(test, train)] @ coef)
    factor = _factor(kernel, variances)
    coef = cho_solve((factor, True), targets, check_finite=False)
    if singly:
        inverse = get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]
        left_out = targets - coef / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        held_out = [left_out[test] for _, test in splits]
    return Process(Z, coef.astype(np.float64), np.vstack(held_out, dtype=np.float64))


def _approximate(
    Z: Floats,
    targets: Floats,
    weights: Floats,
    noise: float,
    splits: Sequence[tuple[Ints, Ints]],
    rng: np.random.Generator,
) -> Process:
    """Expand on random landmarks. A fold's normal equations are the whole's less its rows'."""
    used = rng.permutation(len(Z))[:_MOST_APPROXIMATED_ROWS]
    points = Z[used[:_LANDMARKS]]

    def sums(rows: Ints) -> tuple[Floats, Floats]:
        gram, right = (
            np.zeros((len(points), len(points))),
            np.zeros((len(points), targets.shape[1])),
        )
        roots = np.sqrt(weights[rows])[:, None]
        scaled = targets[rows] * roots
        for part, block in kernel_blocks(matern, Z[rows], points):
            block *= roots[part]
            gram += block.T @ block
            right += block.T @ scaled[part]
        return gram, right

    def solve(gram: Floats, right: Floats) -> Floats:
        return cho_solve(cho_factor(gram + penalty), right)

    gram, right = sums(used)
    penalty = noise * matern(squared_distances(points, points))
    penalty += (1e-12 * gram.trace() + 1e-9) * np.eye(len(points))
    held_out = []
    for train, test in splits:
        gram_left, right_left = sums(np.setdiff1d(used, train))
        coef = solve(gram - gram_left, right - right_left)
        held_out += [block @ coef for _, block in kernel_blocks(matern, Z[test], points)]
    return Process(points, solve(gram, right), np.vstack(held_out))


def _variances(noise: float, weights: Floats) -> Floats:
    return np.clip(noise / weights, 1e-8, 1e12)


def _factor(kernel: Array, variances: Floats) -> Array:
    """Return the lower Cholesky factor of a kernel matrix plus noise, in the matrix's memory."""
    np.fill_diagonal(kernel, 1 + variances)
    factor, failed = get_lapack_funcs("potrf", [kernel])(kernel.T, lower=True, overwrite_a=True)
    if failed:
        raise LinAlgError("The kernel matrix is not positive definite.")
    return factor
