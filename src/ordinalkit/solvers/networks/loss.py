"""The loss and gradient of a network with one hidden sigmoid layer, for NNPOM and NNOP.

The parameters lie in one vector: for each hidden unit its d weights and its bias; for each output
its weights; then Q − 1 offsets. With one output f, the offsets are θ₁ and the roots of the gaps
between thresholds. With an output for each threshold, they are the outputs' biases.
"""

from itertools import pairwise
from math import exp, expm1, log

import numpy as np

from ordinalkit.core.types import Floats, Ints
from ordinalkit.solvers.jit import compiled
from ordinalkit.solvers.kernel.exponential import logistic
from ordinalkit.solvers.labelled_rows import LabelledRows

_MIN_GAP = 1e-12  # keeps a middle class's probability above 0
_SMALL_PRODUCT = 1_000_000  # up to this many multiplications, OpenBLAS skips packing its operands


class NetworkLoss:
    """The mean loss plus α/(2n) times the squared weights, biases and offsets apart.

    The loss is the cross-entropy of a cumulative logit on one output if `proportional`, and else
    half the squared error of Q − 1 sigmoid outputs for y ≤ k.
    """

    def __init__(self, rows: LabelledRows, n_hidden: int, alpha: float, proportional: bool) -> None:
        (n_rows, n_features), n_cuts = rows.X.shape, int(rows.ranks[-1])
        self._proportional = proportional
        self._shapes = (n_hidden, n_features + 1), (1 if proportional else n_cuts, n_hidden)
        self.size = sum(height * width for height, width in self._shapes) + n_cuts
        self._position, self._gradient, self._ridge = np.zeros((3, self.size))
        self._layers, self._layer_gradients = self.split(self._position), self.split(self._gradient)
        hidden, output, _ = self.split(self._ridge)
        hidden[:, :-1] = output[:] = alpha / rows.weights.sum()
        self._product = np.empty_like(hidden)

        most = max(256, min(_SMALL_PRODUCT // hidden.size, 50_000 // n_hidden))
        edges = np.linspace(0, n_rows, -(-n_rows // most) + 1).astype(int)
        units, outputs = np.empty(n_hidden * (most + 1)), np.empty((len(output) + 1) * (most + 1))
        shares = rows.weights / rows.weights.sum()
        self._blocks = []
        for start, stop in pairwise(edges):
            size = stop - start
            inputs = np.ones((n_features + 1, size))
            inputs[:-1] = rows.X[start:stop].T
            work = (
                units[: n_hidden * size].reshape(-1, size),
                outputs[: (len(output) + 1) * size].reshape(-1, size),
            )
            self._blocks.append((inputs, *work, rows.ranks[start:stop], shares[start:stop]))

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        """Return views of a parameter vector's hidden layer, output layer and offsets."""
        hidden, output = self._shapes
        first = hidden[0] * hidden[1]
        second = first + output[0] * output[1]
        return vector[:first].reshape(hidden), vector[first:second].reshape(output), vector[second:]

    def __call__(self, position: Floats) -> tuple[float, Floats]:
        """Return the loss and its gradient, which the next call overwrites."""
        self._position[:] = position
        hidden, output, offsets = self._layers
        hidden_gradient, output_gradient, offsets_gradient = self._layer_gradients
        head = _cumulative_logit if self._proportional else _squared_error
        loss = float(np.multiply(self._ridge, position, out=self._gradient) @ position) / 2
        for inputs, units, outputs, ranks, shares in self._blocks:
            logistic(np.dot(hidden, inputs, out=units))
            _forward(units, output, outputs)
            loss += head(outputs, offsets, ranks, shares, offsets_gradient)
            _backward(units, output, outputs, output_gradient)
            hidden_gradient += np.dot(units, inputs.T, out=self._product)
        return loss, self._gradient


def thresholds(offsets: Floats) -> Floats:
    """Return the thresholds that a proportional network's offsets stand for."""
    return np.cumsum(np.append(offsets[0], offsets[1:] ** 2 + _MIN_GAP))


@compiled
def _forward(units: Floats, weights: Floats, outputs: Floats) -> None:
    """Sum the hidden `units` into `outputs`."""
    n_hidden, n_rows = units.shape
    for k in range(len(weights)):
        for i in range(n_rows):
            outputs[k, i] = 0.0
        for h in range(n_hidden):
            weight = weights[k, h]
            for i in range(n_rows):
                outputs[k, i] += weight * units[h, i]


@compiled
def _backward(units: Floats, weights: Floats, errors: Floats, gradient: Floats) -> None:
    """Add to the output weights' gradient, and turn `units` into derivatives by their input.

    `errors` has the derivatives by the outputs, and one row of workspace.
    """
    n_hidden, n_rows = units.shape
    buffer = errors[len(weights)]
    for h in range(n_hidden):
        for i in range(n_rows):
            buffer[i] = 0.0
        for k in range(len(weights)):
            weight, total = weights[k, h], 0.0
            for i in range(n_rows):
                total += errors[k, i] * units[h, i]
            for i in range(n_rows):
                buffer[i] += weight * errors[k, i]
            gradient[k, h] += total
        for i in range(n_rows):
            units[h, i] *= (1.0 - units[h, i]) * buffer[i]


@compiled
def _cumulative_logit(
    outputs: Floats, offsets: Floats, ranks: Ints, shares: Floats, gradient: Floats
) -> float:
    """Return the cross-entropy, add to the offsets' gradient, and leave derivatives in `outputs`.

    A class's probability is σ(f − lower) σ(upper − f) (1 − exp(lower − upper)). The rows come
    sorted by rank, so what depends on the class alone is computed once.
    """
    n_cuts, loss, i = len(offsets), 0.0, 0
    lower = upper = offsets[0]
    for rank in range(n_cuts + 1):
        middle = 0 < rank < n_cuts
        gap = offsets[rank] ** 2 + _MIN_GAP if middle else 0.0
        lower, upper = upper, upper + gap
        by_lower = by_upper = share = 0.0
        while i < len(ranks) and ranks[i] == rank:
            below = lower - outputs[0, i] if rank > 0 else -200.0
            above = outputs[0, i] - upper if rank < n_cuts else -200.0
            small_below, small_above = exp(-min(abs(below), 200.0)), exp(-min(abs(above), 200.0))
            both = log((1.0 + small_below) * (1.0 + small_above))
            loss += shares[i] * (max(below, 0.0) + max(above, 0.0) + both)
            up = shares[i] * (1.0 if below > 0 else small_below) / (1.0 + small_below)
            down = shares[i] * (1.0 if above > 0 else small_above) / (1.0 + small_above)
            outputs[0, i] = down - up
            by_lower, by_upper, share = by_lower + up, by_upper - down, share + shares[i]
            i += 1
        gradient[0] += by_lower + by_upper
        for k in range(1, rank):
            gradient[k] += 2.0 * offsets[k] * (by_lower + by_upper)
        if middle:
            loss -= share * log(-expm1(-gap))
            gradient[rank] += 2.0 * offsets[rank] * (by_upper - share / expm1(min(gap, 200.0)))
    return loss


@compiled
def _squared_error(
    outputs: Floats, biases: Floats, ranks: Ints, shares: Floats, gradient: Floats
) -> float:
    """Return the loss, add to the biases' gradient, and leave derivatives in `outputs`."""
    loss = 0.0
    for k in range(len(biases)):
        for i in range(len(ranks)):
            value = 1.0 / (1.0 + exp(min(-outputs[k, i] - biases[k], 200.0)))
            error = value - (1.0 if ranks[i] <= k else 0.0)
            loss += 0.5 * shares[i] * error * error
            outputs[k, i] = shares[i] * error * value * (1.0 - value)
            gradient[k] += outputs[k, i]
    return loss
