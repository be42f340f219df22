"""The operations that ONNX lacks, or that runtimes lack for doubles, in terms of simpler ones."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from ordinalkit.core.kernels import Kernel, dense
from ordinalkit.core.links import LINKS
from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.graph.operations import look_up
from ordinalkit.solvers.graph.tracing import Value, operation, record
from ordinalkit.solvers.kernel.gaussian_process import kernel_expansion


def _arctan(x: Any) -> Any:
    """Refine the angle in 32 bits by the tangent of its error, so that no tree's split flips."""
    x = np.clip(x, -1e30, 1e30)
    rough = record("single_arctan", np.arctan, x.astype(np.float32)).astype(np.float64)
    sine, cosine = np.sin(rough), np.cos(rough)
    return rough + (x * cosine - sine) / (cosine + x * sine)


def _normal_cdf(x: Any) -> Any:
    return 0.5 + 0.5 * special.erf((x * np.sqrt(0.5)).astype(np.float32)).astype(np.float64)


def _remainder(x: Any, divisor: Any) -> Any:
    rest = np.fmod(x, divisor)
    return np.where(rest * divisor < 0, rest + divisor, rest)


def _floor_divide(x: Any, divisor: Any) -> Any:
    return np.floor((x - x % divisor) / divisor + 0.5)


def _running(reduction: Callable[..., Any], neutral: float) -> Callable[[Any, int], Any]:
    """Accumulate along each row, by reducing a triangle of its copies."""

    def accumulate(x: Any, axis: int) -> Any:
        return reduction(np.where(np.tri(x.shape[1], dtype=bool), x[:, None, :], neutral), axis=2)

    return accumulate


def _link_probabilities(link: str, cuts: Any) -> Any:
    return np.maximum(np.diff(LINKS[link].cdf(cuts), axis=1, prepend=0, append=1), 0)


def _radial_sum(kernel: str, Z: Any, right: Floats, coef: Floats) -> Any:
    norms = np.sum(Z * Z, axis=1, keepdims=True)
    squared = np.abs(Z @ right[:-2] + right[-1] + norms)
    if kernel == "rbf":
        return np.exp(-squared) @ coef
    distances = np.sqrt(squared)
    decay = np.exp(-distances)
    return (decay * (distances + 1) if kernel == "matern" else decay) @ coef


def _kernel_product(kernel: Kernel, X: Any, points: Any, coef: Floats) -> Any:
    points = dense(points)
    if not len(points):
        return X @ np.zeros(X.shape[1])
    if kernel.name == "rbf":
        centre, root = points.mean(axis=0), np.sqrt(kernel.gamma)
        Z = (X - centre) * root
        return kernel_expansion("rbf", Z, (points - centre) * root, coef[:, None])[:, 0]
    products = X @ (kernel.gamma * points.T) + kernel.coef0
    return (np.tanh(products) if kernel.name == "sigmoid" else products**kernel.degree) @ coef


@operation
def true_cells(marks: Array) -> Ints:
    """Return the row and the column of each true cell."""
    return np.argwhere(marks)


def copies_of_marked_rows(
    codes: Any, marks: Any, candidates: Ints, shares: Floats, n_tried: Ints
) -> Value:
    """Return what `copies.stand_ins` does where some code is marked."""
    n_columns, width = shares.shape
    starts, totals = width * np.arange(n_columns), np.cumsum(shares, axis=1).ravel()
    most = look_up(n_tried.astype(np.float64), np.sum(marks, axis=1, keepdims=True))
    counts = np.where(marks, np.minimum(most, np.count_nonzero(shares, axis=1)), 1)
    strides = np.cumprod(counts, axis=1)
    cells = true_cells(strides[:, -1:] > np.arange(n_tried.max()))
    origin = cells[:, 0]
    counts, strides, marks, codes = (look_up(x, origin) for x in (counts, strides, marks, codes))
    tried = (np.floor(cells[:, 1:] / (strides / counts)) % counts).astype(np.intp) + starts
    parts = look_up(shares.ravel(), tried) / look_up(totals, counts.astype(np.intp) + starts - 1)
    weights = np.prod(np.where(marks, parts, 1), axis=1)
    replaced = np.where(marks, look_up(candidates.ravel(), tried), codes)
    return np.column_stack((replaced, origin, weights))  # type: ignore[return-value]


DECOMPOSITIONS: dict[str, Callable[..., Any]] = {
    "accumulate_maximum": _running(np.max, -np.inf),
    "accumulate_multiply": _running(np.prod, 1.0),
    "arctan": _arctan,
    "arctan2": lambda y, x: np.pi / 2 - np.arctan(x / y),  # for y > 0, as in the cauchit link
    "ceil": lambda x: -np.floor(-x),
    "cos": lambda x: np.sin(x + np.pi / 2),
    "expm1": lambda x: np.exp(x) - 1,
    "floor_divide": _floor_divide,
    "isfinite": lambda x: np.abs(x) < np.inf,
    "kernel_product": _kernel_product,
    "link_probabilities": _link_probabilities,
    "log10": lambda x: np.log(x) / np.log(10),
    "log1p": lambda x: np.log(1 + x),
    "log2": lambda x: np.log(x) / np.log(2),
    "ndtr": _normal_cdf,
    "not_equal": lambda x, y: ~(x == y),
    "radial_sum": _radial_sum,
    "remainder": _remainder,
    "square": lambda x: x * x,
    "trunc": lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
}
