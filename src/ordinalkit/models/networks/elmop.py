"""The extreme learning machine with ordered partitions."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags, check_random_state

from ordinalkit._types import Floats, Ints
from ordinalkit.models.networks.hidden_layer import BLOCK_ROWS, HiddenLayerClassifier
from ordinalkit.models.rules import Rule, whole
from ordinalkit.models.training import TrainingData
from ordinalkit.solvers.labelled_rows import LabelledRows


class ELMOP(HiddenLayerClassifier):
    """An extreme learning machine with ordered partitions.

    A hidden sigmoid layer is drawn at random, with weights in [−1, 1] and biases in [0, 1]. Its
    outputs o_k are fitted by least squares to the code t_k = +1 if y > k, else −1. The prediction
    is the level whose code has the least Σ exp(−t_k o_k). Scale the features first. There is no
    penalty, so keep `n_hidden` well below the number of rows.

    Parameters
    ----------
    n_hidden : int, default 50
    random_state : int, optional
    order : list, optional
        The levels, from lowest to highest.
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    hidden_coef_ : array of shape (n_features, n_hidden)
    hidden_intercept_ : array of shape (n_hidden,)
    output_coef_ : array of shape (n_hidden, n_classes - 1)

    References
    ----------
    Deng, Zheng, Lian, Chen and Wang (2010), Ordinal extreme learning machine.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {"n_hidden": whole(1)}

    def __init__(
        self,
        *,
        n_hidden: int = 50,
        random_state: Any = None,
        order: Any = None,
        class_weight: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.random_state = random_state
        self.order = order
        self.class_weight = class_weight

    def _fit(self, data: TrainingData) -> None:
        generator = check_random_state(self.random_state)
        self.hidden_coef_ = generator.uniform(-1, 1, (data.X.shape[1], self.n_hidden))
        self.hidden_intercept_ = generator.uniform(0, 1, self.n_hidden)
        X, ranks, weights = data.fold.get(
            LabelledRows, lambda: LabelledRows.merged(data.X, data.ranks, data.weights)
        )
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
