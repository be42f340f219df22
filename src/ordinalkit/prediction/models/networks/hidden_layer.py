"""The base of the models with one hidden layer of sigmoid units."""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.models.base import OrdinalClassifier

#: Rows whose hidden units are held in memory at a time.
BLOCK_ROWS = 4096


class HiddenLayerClassifier(OrdinalClassifier):
    """A model whose outputs are linear in σ(Wx + b)."""

    hidden_coef_: Floats
    hidden_intercept_: Floats
    output_coef_: Floats

    def _hidden_units(self, X: Floats) -> Floats:
        return 0.5 + 0.5 * np.tanh(0.5 * (X @ self.hidden_coef_ + self.hidden_intercept_))

    def _outputs(self, X: Floats) -> Floats:
        blocks = (X[start : start + BLOCK_ROWS] for start in range(0, len(X), BLOCK_ROWS))
        return np.concatenate([self._hidden_units(block) @ self.output_coef_ for block in blocks])
