"""The extreme learning machine with ordered partitions."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import Tags, check_random_state

from ordinalkit.core.types import Floats, Ints
from ordinalkit.prediction.models.networks.hidden_layer import BLOCK_ROWS, HiddenLayerClassifier
from ordinalkit.prediction.models.rules import Rule, one_of, whole
from ordinalkit.prediction.models.training import TrainingData
from ordinalkit.solvers.labelled_rows import LabelledRows

#: The units that are a function of w·x + b, besides the sigmoid.
_OF_A_SUM: dict[str, Callable[[Floats], Floats]] = {
    "sine": np.sin,
    "step": lambda z: (z >= 0).astype(float),
    "triangle": lambda z: np.maximum(1 - np.abs(z), 0),
    "gaussian": lambda z: np.exp(-np.square(z)),
}
_RADIAL = ("rbf", "generalized-rbf")


class ELMOP(HiddenLayerClassifier):
    """An extreme learning machine with ordered partitions.

    A hidden layer is drawn at random, with weights w in [−1, 1] and biases b in [0, 1]. Its
    outputs o_k are fitted by least squares to the code t_k = +1 if y > k, else −1. The prediction
    is the level whose code has the least Σ exp(−t_k o_k). Scale the features first. There is no
    penalty, so keep `n_hidden` well below the number of rows.

    Parameters
    ----------
    n_hidden : int, default 50
    activation : str, default "sigmoid"
        With z = w·x + b, a unit is "sigmoid", 1 / (1 + exp(−z)); "sine", sin z; "step", [z ≥ 0];
        "triangle", max(1 − |z|, 0); or "gaussian", exp(−z²). A "product" unit is Π u_j^w_j, where
        u_j is feature j, with its training range mapped to [1, 2], and at least ½.

        A radial unit is exp(−(d / r)^τ), where d is the distance to a random training row, and r
        is that row's root mean square distance from all of them. "rbf" has τ = 2, and
        "generalized-rbf" draws each τ from [1, 4].
    random_state : int, optional
    order : list, optional
        The levels, from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    hidden_coef_ : array of shape (n_features, n_hidden)
        The weights, or the centres of radial units.
    hidden_intercept_ : array of shape (n_hidden,)
    output_coef_ : array of shape (n_hidden, n_classes - 1)

    References
    ----------
    Deng, Zheng, Lian, Chen and Wang (2010), Ordinal extreme learning machine.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {
        "n_hidden": whole(1),
        "activation": one_of("sigmoid", *_OF_A_SUM, "product", *_RADIAL),
    }

    def __init__(
        self,
        *,
        n_hidden: int = 50,
        activation: str = "sigmoid",
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.activation = activation
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _fit(self, data: TrainingData) -> None:
        X, ranks, weights = data.fold.get(
            LabelledRows, lambda: LabelledRows.merged(data.X, data.ranks, data.weights)
        )
        self._draw_units(X, weights)
        # The units are nearly collinear, too much so for the normal equations. The triangle of a
        # QR factorisation, updated block by block, stands for all the rows so far.
        system: Any = np.empty((0, self.n_hidden + data.n_classes - 1))
        for start in range(0, len(X), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            code = np.where(ranks[rows, None] > np.arange(data.n_classes - 1), 1.0, -1.0)
            block = np.hstack((self._hidden_units(X[rows]), code)) * np.sqrt(weights[rows, None])
            system = np.linalg.qr(np.vstack((system, block)), mode="r")
        units, code = np.hsplit(system, [self.n_hidden])
        self.output_coef_ = np.linalg.lstsq(units, code, rcond=1e-10)[0]

    def _draw_units(self, X: Floats, weights: Floats) -> None:
        generator, size = check_random_state(self.random_state), self.n_hidden
        self.hidden_coef_ = generator.uniform(-1, 1, (X.shape[1], size))
        self.hidden_intercept_ = generator.uniform(0, 1, size)
        if self.activation == "product":
            spans = np.ptp(X, axis=0)
            self._lows, self._spans = X.min(axis=0), np.where(spans > 0, spans, np.inf)
        elif self.activation in _RADIAL:
            centres = X[np.resize(generator.permutation(len(X)), size)]
            mean = np.average(X, axis=0, weights=weights)
            spread = np.average(np.square(X - mean).sum(axis=1), weights=weights) or 1.0
            self.hidden_coef_, self.hidden_intercept_ = centres.T, np.zeros(size)
            self._radii = np.sqrt(np.square(centres - mean).sum(axis=1) + spread)
            self._powers = 2.0 if self.activation == "rbf" else generator.uniform(1, 4, size)

    def _hidden_units(self, X: Floats) -> Floats:
        if self.activation in _OF_A_SUM:
            return _OF_A_SUM[self.activation](X @ self.hidden_coef_ + self.hidden_intercept_)
        if self.activation in _RADIAL:
            return np.exp(-((cdist(X, self.hidden_coef_.T) / self._radii) ** self._powers))
        if self.activation == "product":
            bases = np.maximum(1 + (X - self._lows) / self._spans, 0.5)
            return np.exp(np.minimum(np.log(bases) @ self.hidden_coef_, 100))
        return super()._hidden_units(X)

    def _predict_ranks(self, X: Floats) -> Ints:
        outputs = np.clip(self._outputs(X), -600, 600)
        losses = np.zeros((len(X), outputs.shape[1] + 1))
        losses[:, 1:] += np.cumsum(np.exp(-outputs), axis=1)
        losses[:, :-1] += np.cumsum(np.exp(outputs[:, ::-1]), axis=1)[:, ::-1]
        return np.argmin(losses, axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # With as many units as rows, least squares passes through every row whatever its weight.
        tags.classifier_tags.poor_score = True
        return tags
