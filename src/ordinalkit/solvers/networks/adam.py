"""Mini-batch AdamW with a cosine schedule, weight averaging and early stopping.

Loshchilov and Hutter (2019), "Decoupled weight decay regularization".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import cos, pi, sqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from ordinalkit.core.types import Array, Floats, Ints
from ordinalkit.solvers.networks.perceptron import Parameters, Perceptron, cumulative

_BETA_1, _BETA_2 = 0.9, 0.99
_GATE_RATE, _CUT_RATE = 6, 3  # times the learning rate; quick gates shut out useless inputs early
_WARM_UP, _AVERAGED = 0.05, 0.05  # shares of the run
_AVERAGING_PERIOD = 4
_CHECKS = 15
_PATIENCE, _OVERFITTED = 3, 1.02  # checks since the best one, and the error over that one's
_NEGLIGIBLE = 1e-15


class Schedule(NamedTuple):
    """The sizes of the hidden layers, and how to train them."""

    widths: list[int]
    n_epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float


class TrainedNetwork(NamedTuple):
    """A network's layers, its P(y ≤ k) for the held-out rows, and the epochs that it took."""

    coefs: list[Array]
    intercepts: list[Array]
    held_out: Floats
    n_epochs: float


@dataclass(frozen=True)
class AdamTrainer:
    """Rows in 32-bit floats, dense or CSR, whose weights have about the mean 1."""

    X: Any
    indicators: Array
    weights: Array
    schedule: Schedule

    def train(
        self, train: Ints, test: Ints, seed: Any, spent: Callable[[], float]
    ) -> TrainedNetwork:
        """Fit the `train` rows, and return the state with the least RPS on the `test` rows.

        ``spent()`` is the share of its time that the run has used. If that is ahead of the steps,
        the learning rate follows it instead, so that a short run still ends on small steps.
        """
        rng, schedule = np.random.default_rng(seed), self.schedule
        network = Perceptron(self.X.shape[1], schedule.widths, self.indicators.shape[1])
        parameters = network.start(self._initial_cuts(train), self._mean_squared_norm(train), rng)
        gradient, averaged = network.zeros(), network.zeros()
        optimiser = _AdamW(network, parameters, schedule.weight_decay)
        n_batches = -(-len(train) // schedule.batch_size)
        n_steps, X_test = n_batches * schedule.n_epochs, self.X[test]
        best, best_error, best_check, checks = None, np.inf, 0, 0
        for step, batch in enumerate(_batches(train, n_batches, rng), 1):
            weights = self.weights[batch] / len(batch)
            rows = self.X[batch], self.indicators[batch], weights
            network.backpropagate(parameters, *rows, gradient)
            progress = min(max(step / n_steps, spent()), 1)
            optimiser.step(gradient.vector, schedule.learning_rate * _cosine_schedule(progress))
            is_checked = progress * _CHECKS >= checks + 1
            if is_checked or step % _AVERAGING_PERIOD == 0:
                share = min(_AVERAGING_PERIOD * max(progress / _AVERAGED, 4) / step, 1)
                averaged.vector[:] += share * (parameters.vector - averaged.vector)
            if not is_checked:
                continue
            checks = int(progress * _CHECKS)
            layers = [[part.copy() for part in parts] for parts in network.folded_layers(averaged)]
            held_out = cumulative(layers[0], layers[1], X_test).astype(np.float64)
            error = self.weights[test] @ np.sum((held_out - self.indicators[test]) ** 2, axis=1)
            if best is None or error < best_error:
                best = TrainedNetwork(layers[0], layers[1], held_out, step / n_batches)
                best_error, best_check = error, checks
            if progress == 1 or (
                checks - best_check >= _PATIENCE and error > _OVERFITTED * best_error
            ):
                break
        assert best is not None
        return best

    def _initial_cuts(self, train: Ints) -> Floats:
        weights = self.weights[train]
        return logit((weights @ self.indicators[train] + 0.5) / (weights.sum() + 1))

    def _mean_squared_norm(self, train: Ints) -> float:
        sample = self.X[train[:: -(-len(train) // 1000)]]
        return float((sample * sample).sum() / sample.shape[0])


class _AdamW:
    def __init__(self, network: Perceptron, parameters: Parameters, weight_decay: float) -> None:
        rates, decays = network.zeros(), network.zeros()
        rates.vector[:], rates.gates[:], rates.intercepts[-1][:] = 1, _GATE_RATE, _CUT_RATE
        for part in decays.gates, *decays.coefs:
            part[:] = weight_decay
        self._position, self._rates = parameters.vector, rates.vector
        self._decays = decays.vector * rates.vector
        self._first_moment, self._second_moment, self._work = np.zeros(
            (3, len(rates.vector)), np.float32
        )
        self._steps = 0

    def step(self, gradient: Array, rate: float) -> None:
        """Move the parameters. The moments are kept as sums, and scaled only in the move."""
        self._steps += 1
        position, work = self._position, self._work
        gradient += _NEGLIGIBLE  # so that no moment decays into the slow, subnormal floats
        self._first_moment *= _BETA_1
        self._first_moment += gradient
        self._second_moment *= _BETA_2
        self._second_moment += np.square(gradient, out=work)
        np.multiply(self._decays, -rate, out=work)
        position *= np.exp(work, out=work)
        np.sqrt(self._second_moment, out=work)
        work += 1e-7
        np.divide(self._first_moment, work, out=work)
        work *= self._rates
        work *= rate * sqrt(self._bias_correction(_BETA_2)) / self._bias_correction(_BETA_1)
        position -= work

    def _bias_correction(self, beta: float) -> float:
        """Return the sum of the weights in a moment."""
        return (1 - beta**self._steps) / (1 - beta)


def _cosine_schedule(progress: float) -> float:
    """Return the share of the learning rate: linear warm-up, then cosine decay."""
    return min(progress / _WARM_UP, 1) * (1 + cos(pi * progress)) / 2


def _batches(rows: Ints, n_batches: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from np.array_split(rng.permutation(rows), n_batches)
