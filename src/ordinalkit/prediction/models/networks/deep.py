"""A deep network for ordered classes, which scales its own features and tunes its own epochs."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Any, ClassVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.utils import Tags, check_random_state

from ordinalkit.core.threads import single_blas_thread
from ordinalkit.core.types import Floats, Matrix
from ordinalkit.data.rows import Rows
from ordinalkit.data.splits import Split, folds_or_hold_out
from ordinalkit.prediction.models.base import ProbabilisticClassifier, from_cumulative
from ordinalkit.prediction.models.held_out import tested_rows
from ordinalkit.prediction.models.rules import (
    CV,
    DECISION,
    FRACTION,
    JOBS,
    NON_NEGATIVE,
    Rule,
    either,
    one_of,
    whole,
)
from ordinalkit.prediction.models.seeding import draw_seed
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.prediction.models.trees.base import SIZE, or_default
from ordinalkit.solvers.graph.operations import in_blocks
from ordinalkit.solvers.networks.adam import AdamTrainer, Schedule, TrainedNetwork
from ordinalkit.solvers.networks.inputs import as_inputs, learn_inputs
from ordinalkit.solvers.networks.perceptron import mean_cumulative

_WIDE_ROWS, _WIDEST_ROWS = 20_000, 300_000
_THREADED_WIDTH = 128  # narrower layers spend their time in Python, where threads take turns
_FEWEST_STEPS = 300
_PREDICTED_ROWS = 16_384


class OrdinalNetwork(ProbabilisticClassifier):
    """A multilayer perceptron, with P(y ≤ k) = σ(θ_k − f(x) + 0.2 f_k(x)).

    It suits smooth, curved effects on thousands of rows or more. Each feature is standardized and
    multiplied by a learnt gate, and the hidden units are SiLU. AdamW minimises the all-threshold
    loss on batches, at a rate that falls as a cosine. One network is trained on each fold, and kept
    where the running mean of its weights has the least held-out ranked probability score. Their
    probabilities are averaged. Features need no scaling, may have blanks (NaN), and may be sparse.

    Rennie and Srebro (2005), "Loss functions for preference levels"; Loshchilov and Hutter (2019),
    "Decoupled weight decay regularization".

    Parameters
    ----------
    width : int or "auto", default="auto"
        The units in a hidden layer: by default 64, then 128 from 20,000 rows and 192 from 300,000.
    depth : int, default=3
        The number of hidden layers.
    n_epochs : int or "auto", default="auto"
        The most passes over the rows: by default 60, fewer beyond 5,000 rows, and more on a few
        hundred. A network that has begun to overfit stops sooner.
    batch_size : int or "auto", default="auto"
        By default nine times the cube root of the rows.
    learning_rate : float or "auto", default="auto"
        The highest rate: by default 1.28 over the width, and at most 0.02.
    weight_decay : float or "auto", default="auto"
        By default 0.22 for 24 batches an epoch, and less for more.
    cv : int, splitter or list of (train, test) row numbers or masks, default=5
        With a number, a table of more than 100,000 rows gets one hold-out in place of the folds,
        and one network, which is trained for twice as long.
    decision : {"auto", "median", "mode", "kappa", "qwk"} or matrix of costs
        "auto" follows the metric of a search, and is otherwise the median.
    n_jobs : int, optional
        The number of threads. It does not change the result.
    random_state : int, RandomState or None
    order : list, optional
        The labels from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    coefs_ : list of arrays of shape (n_networks, n_inputs, n_units)
        One for each layer. The last layer's units are the logits of P(y ≤ k).
    intercepts_ : list of arrays of shape (n_networks, n_units)
    n_epochs_ : float
        The mean of the epochs at which the networks were kept.
    order_, classes_ : ndarray
        The levels in rank order, and the labels seen, sorted.

    Examples
    --------
    >>> X, y = [[x] for x in range(30)], ["low"] * 10 + ["mid"] * 10 + ["high"] * 10
    >>> model = OrdinalNetwork(order=["low", "mid", "high"], cv=2, random_state=0).fit(X, y)
    >>> model.predict([[3], [15], [27]]).tolist()
    ['low', 'mid', 'high']
    """

    usual_decision: ClassVar = "median"
    _keeps_sparse: ClassVar = True
    _rules: ClassVar[Mapping[str, Rule]] = {
        "width": SIZE,
        "depth": whole(1),
        "n_epochs": SIZE,
        "batch_size": SIZE,
        "learning_rate": either(FRACTION, one_of("auto")),
        "weight_decay": either(NON_NEGATIVE, one_of("auto")),
        "cv": CV,
        "decision": DECISION,
        "n_jobs": JOBS,
    }

    def __init__(
        self,
        *,
        width: int | str = "auto",
        depth: int = 3,
        n_epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        weight_decay: float | str = "auto",
        cv: Any = 5,
        decision: Any = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.width = width
        self.depth = depth
        self.n_epochs = n_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.cv = cv
        self.decision = decision
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def fit_held_out(
        self,
        rows: Rows,
        splits: list[Split],
        seed: int,
        seconds_left: Callable[[], float] = lambda: inf,
        is_promising: Callable[[Floats], bool] = lambda _: True,
    ) -> Floats | None:
        """Fit to rows of ranks, and return P(y ≤ k) for those that the `splits` hold out.

        The weights must have the mean 1. The networks share ``seconds_left()``. If the first
        split's predictions are not promising, the fit is given up, and the result is None.

        :meta private:
        """
        self._training_data(rows.X, rows.ranks, None)
        return self._train(rows, splits, seed, seconds_left, is_promising)

    def _fit(self, data: TrainingData) -> None:
        seed = draw_seed(check_random_state(self.random_state))
        cases = (data.as_cases() if isinstance(self.cv, int) else data).with_unit_weights()
        splits = folds_or_hold_out(self.cv, cases, seed, data.n_given)
        held_out = self._train(cases, splits, seed, lambda: inf, lambda _: True)
        assert held_out is not None
        if self._tunes_cuts:
            self._tune_cuts(from_cumulative(held_out) @ self._positions, cases, tested_rows(splits))

    def _fit_with_decision(self, data: TrainingData) -> None:
        self._fit(data)  # its own folds tune any cuts

    def _train(
        self,
        rows: Rows,
        splits: list[Split],
        seed: int,
        seconds_left: Callable[[], float],
        is_promising: Callable[[Floats], bool],
    ) -> Floats | None:
        self._inputs = learn_inputs(rows.X)
        schedule = self._schedule(max(len(train) for train, _ in splits), len(splits))
        trainer = AdamTrainer(
            as_inputs(self._inputs, rows.X, np.float32),
            rows.indicators.astype(np.float32),
            rows.row_weights.astype(np.float32),
            schedule,
        )
        n_threads = effective_n_jobs(self.n_jobs) if schedule.widths[0] >= _THREADED_WIDTH else 1

        def train(number: int) -> TrainedNetwork:
            n_turns = -(-(len(splits) - number) // n_threads) + (number == 0 and n_threads > 1)
            return trainer.train(*splits[number], [seed, number], _timer(seconds_left, n_turns))

        with single_blas_thread():
            networks = [train(0)]
            if len(splits) > 1 and not is_promising(networks[0].held_out):
                return None
            tasks = (delayed(train)(number) for number in range(1, len(splits)))
            networks += Parallel(n_threads, backend="threading")(tasks)
        coefs, intercepts, held_out, epochs = zip(*networks, strict=True)
        self.coefs_ = [np.array(layer) for layer in zip(*coefs, strict=True)]
        self.intercepts_ = [np.array(layer) for layer in zip(*intercepts, strict=True)]
        self.n_epochs_ = float(np.mean(epochs))
        return np.vstack(held_out)

    def _schedule(self, n_rows: int, n_networks: int) -> Schedule:
        """Return the settings for networks that each train on so many rows."""
        usual_width = 64 * (1 + (n_rows >= _WIDE_ROWS) + (n_rows >= _WIDEST_ROWS))
        width = or_default(self.width, usual_width)
        batch_size = or_default(self.batch_size, round(9 * n_rows ** (1 / 3)))
        n_batches = -(-n_rows // batch_size)
        epochs = 60 * min(5_000 / n_rows, 1) ** (1 / 3) * (2 if n_networks == 1 else 1)
        return Schedule(
            [width] * self.depth,
            or_default(self.n_epochs, round(max(epochs, _FEWEST_STEPS / n_batches))),
            batch_size,
            float(or_default(self.learning_rate, min(1.28 / width, 0.02))),
            float(or_default(self.weight_decay, 0.22 * (24 / n_batches) ** 0.5)),
        )

    def _probabilities(self, X: Matrix) -> Floats:
        """Predict in 64 bits, so that rounding does not make a row depend on the others."""
        coefs = [layer.astype(np.float64) for layer in self.coefs_]
        intercepts = [layer.astype(np.float64) for layer in self.intercepts_]

        def of_block(block: Matrix) -> Floats:
            return mean_cumulative(coefs, intercepts, as_inputs(self._inputs, block, np.float64))

        with single_blas_thread():
            return from_cumulative(in_blocks(of_block, X, _PREDICTED_ROWS))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _timer(seconds_left: Callable[[], float], n_turns: int) -> Callable[[], float]:
    """Return what tells the share that is spent of the next of so many turns in the time left."""
    first = seconds_left()
    if first == inf:
        return lambda: 0.0
    return lambda: n_turns * (1 - seconds_left() / first) if first > 0 else 1.0
