"""The base of the models with one hidden layer of sigmoid units."""

import numpy as np

from ordinalkit.core.types import Floats
from ordinalkit.prediction.models.base import OrdinalClassifier
from ordinalkit.solvers.graph.operations import in_blocks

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
        return in_blocks(lambda block: self._hidden_units(block) @ self.output_coef_, X, BLOCK_ROWS)
