"""A multilayer perceptron under the all-threshold loss, with its gradient.

The inputs are multiplied by gates, which are learnt. A hidden unit is u (1 + tanh u), the SiLU of
2u. The outputs are f and one f_k for each cut, and the logit of P(y ≤ k) is θ_k − f + 0.2 f_k.

The inputs may be a CSR matrix. All parameters lie in one vector, so that a step is a few passes.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from ordinalkit.core.types import Array
from ordinalkit.solvers.graph.tracing import operation

_NONPROPORTIONAL_SCALE = 0.2  # how freely a cut departs from the common f
_BLOCK_ROWS = 512
_CACHED_ROWS = 128  # of several networks at once


class Parameters(NamedTuple):
    """Views of one vector. The last of the `intercepts` are the cuts θ."""

    vector: Array
    gates: Array
    coefs: list[Array]
    intercepts: list[Array]


class Perceptron:
    """The shape of a network: the numbers of its inputs, of each layer's units, and of its cuts."""

    def __init__(self, n_inputs: int, widths: list[int], n_cuts: int, dtype: Any = np.float32):
        self._shapes = list(pairwise([n_inputs, *widths, n_cuts + 1]))
        self._sizes = [n_inputs, *(a * b for a, b in self._shapes), *widths, n_cuts]
        self._mix = np.vstack((-np.ones(n_cuts), _NONPROPORTIONAL_SCALE * np.eye(n_cuts))).astype(
            dtype
        )

    def zeros(self) -> Parameters:
        """Return new parameters, all 0."""
        vector = np.zeros(sum(self._sizes), self._mix.dtype)
        gates, *parts = np.split(vector, np.cumsum(self._sizes)[:-1])
        coefs = [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=False)]
        return Parameters(vector, gates, coefs, parts[len(coefs) :])

    def start(self, cuts: Array, squared_norm: float, rng: np.random.Generator) -> Parameters:
        """Return random parameters that predict about the `cuts`, for inputs of that norm."""
        start = self.zeros()
        start.gates[:], start.intercepts[-1][:] = 1, cuts
        start.intercepts[0][:] = rng.normal(0, 0.3, len(start.intercepts[0]))
        for number, coef in enumerate(start.coefs):
            gain = 0.1 if coef is start.coefs[-1] else 0.6
            fan_in = len(coef) if number else max(squared_norm, 1)
            coef[:] = rng.normal(0, gain / np.sqrt(fan_in), coef.shape)
        return start

    def folded_layers(self, parameters: Parameters) -> tuple[list[Array], list[Array]]:
        """Return each layer's coefficients and intercepts, with the gates and cuts folded in."""
        first, *middle, last = parameters.coefs
        return [parameters.gates[:, None] * first, *middle, last @ self._mix], parameters.intercepts

    def backpropagate(
        self, parameters: Parameters, X: Any, indicators: Array, weights: Array, out: Parameters
    ) -> None:
        """Set `out` to the gradient of the weighted sum of some rows' losses."""
        coefs, intercepts = self.folded_layers(parameters)
        inputs, doubled_sigmoids = [X], []
        for coef, intercept in zip(coefs[:-1], intercepts, strict=False):
            units, doubled_sigmoid = _layer(inputs[-1], coef, intercept)
            inputs.append(units)
            doubled_sigmoids.append(doubled_sigmoid)
        # By tanh, a sure row's residual is exactly 0. Tiny floats would slow every product.
        deltas = np.tanh((inputs[-1] @ coefs[-1] + intercepts[-1]) / 2)
        deltas += 1 - 2 * indicators
        deltas *= weights[:, None] / 2
        ones = np.ones_like(weights)
        np.matmul(ones, deltas, out=out.intercepts[-1])
        np.matmul(inputs[-1].T @ deltas, self._mix.T, out=out.coefs[-1])
        for layer in reversed(range(len(doubled_sigmoids))):
            derivative = 2 - doubled_sigmoids[layer]
            derivative *= inputs[layer + 1]
            derivative += doubled_sigmoids[layer]
            deltas = deltas @ coefs[layer + 1].T
            deltas *= derivative
            np.matmul(ones, deltas, out=out.intercepts[layer])
            if sparse.issparse(inputs[layer]):
                out.coefs[layer][:] = inputs[layer].T @ deltas
            else:
                np.matmul(inputs[layer].T, deltas, out=out.coefs[layer])
        np.einsum("ij,ij->i", out.coefs[0], parameters.coefs[0], out=out.gates)
        out.coefs[0][:] *= parameters.gates[:, None]


def cumulative(coefs: Sequence[Array], intercepts: Sequence[Array], X: Any) -> Array:
    """Return P(y ≤ k) from the layers that `Perceptron.folded_layers` gives."""
    starts = range(0, X.shape[0], _BLOCK_ROWS)
    return np.vstack([_forward(coefs, intercepts, X[at : at + _BLOCK_ROWS]) for at in starts])


@operation
def mean_cumulative(coefs: Sequence[Array], intercepts: Sequence[Array], X: Any) -> Array:
    """Return the mean of `cumulative` over networks, which lie along each array's first axis."""
    n_networks = len(coefs[0])
    if sparse.issparse(X):
        networks = zip(zip(*coefs, strict=True), zip(*intercepts, strict=True), strict=True)
        return np.mean([cumulative(own, biases, X) for own, biases in networks], axis=0)
    found, by_row = np.empty((len(X), coefs[-1].shape[2])), [each[:, None] for each in intercepts]
    for start in range(0, len(X), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        np.add.reduce(_forward(coefs, by_row, X[rows]), out=found[rows])
    return found / n_networks


def _forward(coefs: Sequence[Array], intercepts: Sequence[Array], units: Any) -> Array:
    for coef, intercept in zip(coefs[:-1], intercepts, strict=False):
        units = _layer(units, coef, intercept)[0]
    logits = units @ coefs[-1] + intercepts[-1]
    logits.sort()
    return expit(logits)


def _layer(inputs: Any, coef: Array, intercept: Array) -> tuple[Array, Array]:
    """Return the units u (1 + tanh u), and their second factor."""
    units = inputs @ coef
    units += intercept
    doubled_sigmoid = np.tanh(units)
    doubled_sigmoid += 1
    units *= doubled_sigmoid
    return units, doubled_sigmoid
